"""Entries in words. Wording costs far more than a lookup, so a live display does it only on change."""

import heapq
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.explain.words.counterfactual import NOTHING, doubt, sentence
from sip_ros.model.wording import doing, label
from sip_ros.service.belief import SECOND
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import Results

UNREPORTED = "No action was reported; the tables would be"
_REFRESH = SECOND  # after which the figures in a sentence are renewed, though its gist holds
_EXPIRY = 3 * SECOND  # after which they count as wrong
_TURNS = 3  # instances worded per tick: binding ones first, then those that have waited longest
_TICKS_FOR_ALL = 25  # in a crowd, so many more that each has its turn within this many ticks


class Sentences(NamedTuple):
    if_it_knew: str = ""
    together: str = ""
    why: str = ""


def put_into_words(entry: Entry) -> Sentences:
    results, row = entry.results, entry.row
    if results is None:
        return Sentences()
    explainer, found, outcomes = results.explainer, results.answer[row], results.answer.outcomes
    # "If it knew" opens with the action being taken, and the tables' must not stand in for an unknown one.
    knew = ""
    if (action := int(results.acted[row])) >= 0:
        cases = outcomes.chance[row], outcomes.choice[row]
        nothing = of_one_user(results, row) if results.answer.words else NOTHING
        knew = sentence(results.words(row), action, found.opacity, *cases, bool(found.cannot_tell), nothing)
    return Sentences(knew, *explainer.elaborate(results.inputs[row], found))


def because(results: Results, row: int) -> str:
    """For a row that hesitates."""
    window, action = results.window, int(results.acted[row])
    activity, seconds = doing(results.explainer.words, action), float(window.held[row])
    opening = "It is" if seconds < 0.5 else "It has been"
    if results.planner_action[row] == NO_ACTION:
        opening = UNREPORTED
    if seconds >= 0.5:
        activity += f" for {'at least ' if window.held_longer[row] else ''}{max(round(seconds), 1)} s"
    return f"{opening} {activity} because it is {unsure(results, row, action, int(window.cause[row]))}."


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


def labels(explainer: Explainer) -> list[str]:
    return [label(feature) for feature in explainer.words.hidden]


class _Said(NamedTuple):
    gist: tuple[Explainer, str, bytes] | None  # None while the instance waits for its turn
    time: int  # at which it was worded, or began to wait
    inputs: bytes = b""
    sentences: Sentences = Sentences()


class Narrator:
    """Keeps each live instance's sentences from tick to tick, and words only a few anew on each."""

    def __init__(self) -> None:
        self._said: dict[str, _Said] = {}
        self._turns: list[tuple[Entry, _Said]] = []

    def narrate(self, tick: Tick) -> list[Sentences]:
        """One for each entry. A sentence is never kept once the action or a "?" has changed."""
        self.catch_up()
        said: dict[str, _Said] = {}
        due = []
        for entry in tick.entries:
            results, name = entry.results, entry.instance
            if results is None:
                continue
            gist = (results.explainer, results.answer.probe, results.derived(_gists)[entry.row])
            old = self._said.get(name) or _Said(None, tick.time)
            age = abs(tick.time - old.time)
            renew = age >= _REFRESH or entry.binding
            if (
                renew
                and old.gist == gist
                and not results.explainer.remembers
                and old.inputs == _inputs(entry)
            ):
                old, age, renew = old._replace(time=tick.time), 0, False
            if old.gist is not None and (old.gist != gist or age >= _EXPIRY):
                old = _Said(None, tick.time)
            if old.gist is None or renew:
                due.append(((not entry.binding, old.gist is not None, old.time, name), gist, entry))
            said[name] = old
        turns = max(_TURNS, len(said) // _TICKS_FOR_ALL)
        chosen = heapq.nsmallest(turns, due, key=itemgetter(0))
        self._turns = [(entry, _Said(gist, tick.time, _inputs(entry))) for _, gist, entry in chosen]
        self._said = said
        self.catch_up(1)
        return [said[each.instance].sentences if each.results else Sentences() for each in tick.entries]

    def catch_up(self, most: int | None = None) -> None:
        """Word what the last tick left for the next. Doing so between ticks keeps it from delaying one."""
        for entry, said in self._turns[:most]:
            self._said[entry.instance] = said._replace(sentences=put_into_words(entry))
        del self._turns[:most]


def _inputs(entry: Entry) -> bytes:
    assert entry.results is not None
    return bytes(entry.results.inputs[entry.row])


def _gists(results: Results) -> list[bytes]:
    """For each row, what its sentences rest on: the action, and what each "?" would lead to."""
    found = results.answer
    asked = np.where(found.opacity > 0, found.outcomes.likely, -1)
    brightest = found.opacity == found.opacity.max(axis=1, keepdims=True, initial=0)
    parts = np.column_stack((asked, found.action_index, results.planner_action, brightest, results.status))
    return [row.tobytes() for row in parts]
