"""Entries in words. Wording costs far more than a lookup, so a live display does it only on change."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.explain.words.counterfactual import NOTHING, doubt, sentence
from sip_ros.model.wording import doing, label
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import Results
from sip_ros.service.status import Status

UNREPORTED = "No action was reported; the tables would be"
_REFRESH = SECOND  # after which the figures in a sentence are renewed, though its gist holds
_EXPIRY = 3 * SECOND  # after which they count as wrong
_TURNS = 3  # instances worded per tick: binding ones first, then those that have waited longest
_TICKS_FOR_ALL = 25  # in a crowd, so many more that each has its turn within this many ticks


class Sentences(NamedTuple):
    if_it_knew: str = ""
    together: str = ""
    why: str = ""


_UNSAID = Sentences()


def put_into_words(entry: Entry) -> Sentences:
    results, row = entry.results, entry.row
    if results is None:
        return Sentences()
    explainer, found, outcomes = results.explainer, results.answer[row], results.answer.outcomes
    # "If it knew" opens with the action being taken, and the tables' must not stand in for an unknown one.
    knew = ""
    if (action := results.acted.item(row)) >= 0:
        cases, cannot_tell = (outcomes.chance[row], outcomes.choice[row]), entry.status is Status.CANNOT_TELL
        nothing = of_one_user(results, row) if results.answer.words else NOTHING
        knew = sentence(results.words(row), action, found.opacity, *cases, cannot_tell, nothing)
    return Sentences(knew, *explainer.elaborate(results.inputs[row], found))


def because(results: Results, row: int) -> str:
    """For a row that hesitates."""
    window, action = results.window, results.acted.item(row)
    activity, seconds = doing(results.explainer.words, action), window.held.item(row)
    opening = "It is" if seconds < 0.5 else "It has been"
    if results.planner_action.item(row) == NO_ACTION:
        opening = UNREPORTED
    if seconds >= 0.5:
        activity += f" for {'at least ' if window.held_longer.item(row) else ''}{max(round(seconds), 1)} s"
    return f"{opening} {activity} because it is {unsure(results, row, action, window.cause.item(row))}."


def unsure(results: Results, row: int, action: int, feature: int, verb: str = "is") -> str:
    """Such as "unsure whether the traffic light is green"."""
    about, outcomes = results.words(row).hidden[feature], results.answer.outcomes
    return doubt(about, action, outcomes.chance[row, feature], outcomes.choice[row, feature], verb)


def of_one_user(results: Results, row: int) -> str:
    """For a row that is one of a planner's road users, and so cannot speak for the others."""
    is_worth = results.answer.opacity[row].any()
    return (
        f"It is {'' if is_worth else 'not '}worth knowing more about {label(results.words(row).hidden[0])}."
    )


@dataclass(slots=True)
class _Said:
    time: int  # at which it was worded, or began to wait
    gist: bytes | None = None  # None while the instance waits for its turn
    source: tuple[Explainer, str] | None = None  # with its probe
    inputs: bytes = b""
    sentences: Sentences = _UNSAID

    def holds_for(self, results: Results, row: int) -> bool:
        return not results.explainer.remembers and self.inputs == results.inputs[row].tobytes()


class Narrator:
    """Keeps each live instance's sentences from tick to tick, and words only a few anew on each."""

    def __init__(self) -> None:
        self._said: dict[str, _Said] = {}
        self._turns: list[tuple[_Said, Results, int, int]] = []

    def narrate(self, tick: Tick) -> list[Sentences]:
        """One for each entry. A sentence is never kept once the action or a "?" has changed."""
        self.catch_up()
        before, now, due = self._said, tick.time, []
        self._said = said = {}
        shown = [_Said(now)] * len(tick.entries)
        for results, places, rows in tick.entries.groups:
            names, bindings, gists = results.derived(_gists)
            source = results.explainer, results.answer.probe
            for place, row in zip(places.tolist(), rows.tolist(), strict=True):
                name = names[row]
                shown[place] = said[name] = old = before.get(name) or _Said(now)
                if old.gist is not None:
                    age = abs(now - old.time)
                    is_same = old.gist == gists[row] and old.source == source
                    if not is_same or (age >= _EXPIRY and not old.holds_for(results, row)):
                        old.time, old.gist, old.sentences = now, None, _UNSAID
                    elif age < _REFRESH and not bindings[row]:
                        continue
                    elif age >= _EXPIRY:
                        old.time = now
                        continue
                due.append((not bindings[row], old.gist is not None, old.time, name, results, row))
        heapq.heapify(due)
        while due and len(self._turns) < max(_TURNS, len(said) // _TICKS_FOR_ALL):
            name, results, row = heapq.heappop(due)[3:]
            old = said[name]
            if old.gist is not None and old.holds_for(results, row):
                old.time = now
            else:
                self._turns.append((old, results, row, now))
        self.catch_up(_TURNS)
        return [each.sentences for each in shown]

    def catch_up(self, most: int | None = None) -> None:
        """Word what the last tick left of a crowd. Doing so between ticks keeps it from delaying one."""
        for said, results, row, time in self._turns[:most]:
            said.time, said.source = time, (results.explainer, results.answer.probe)
            said.gist, said.inputs = results.gists[row].tobytes(), results.inputs[row].tobytes()
            said.sentences = put_into_words(Entry.at(results, row))
        del self._turns[:most]


def _gists(results: Results) -> tuple[list[str], list[int], list[bytes]]:
    """For each row: its instance, whether that binds, and what its sentences rest on."""
    data, size = results.gists.tobytes(), results.gists.strides[0]
    gists = [data[at : at + size] for at in range(0, len(data), size)]
    return results.instances, results.rows[:, wire.BINDING].tolist(), gists
