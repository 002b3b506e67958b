"""Readings in words. Wording costs far more than a lookup, so a live display does it only on change."""

import heapq
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sip_ros.explain.value.interaction import interactions
from sip_ros.explain.words.counterfactual import doubt, if_it_knew
from sip_ros.model.wording import doing, label
from sip_ros.service.belief import SECOND
from sip_ros.service.engine import Batch, has_tables
from sip_ros.service.reading import Reading, Tick

_REFRESH = SECOND  # after which the figures in a sentence are renewed, though its gist holds
_EXPIRY = 3 * SECOND  # after which they count as wrong
_TURNS = 3  # instances worded per tick: binding ones first, then those that have waited longest
_TICKS_FOR_ALL = 25  # in a crowd, so many more that each has its turn within this many ticks


class Sentences(NamedTuple):
    if_it_knew: str = ""
    together: str = ""
    why: str = ""


def put_into_words(reading: Reading) -> Sentences:
    if reading.batch is None or not reading.status.is_explained:
        return Sentences()
    batch, row = reading.batch, reading.row
    model, results = batch.model, batch.results
    # "If it knew" opens with the action being taken, and the tables' must not stand in for an unknown one.
    unknown = results.unknown_action[row]
    if not has_tables(model):
        return Sentences("" if unknown else model.if_it_knew(results.explanation, row))
    found, outcomes = results.explanation[row], results.what_if.outcomes
    planned, opacity = int(results.planner_action[row]), found.opacity
    action = planned if planned >= 0 else int(found.action_index)
    several = np.count_nonzero(opacity) > 1
    knew = if_it_knew(
        model.model, action, opacity, outcomes.chance[row], outcomes.choice[row], found.cannot_tell
    )
    return Sentences(
        "" if unknown else knew.sentence,
        interactions(model.packed.game, model.model.hidden, found).sentence if several else "",
        model.why(results.inputs[row], brief=True).text,
    )


def because(batch: Batch, row: int, action: int, cause: int, seconds: float, longer: bool) -> str:
    """From a row of a window that has a cause."""
    model = batch.model
    activity = doing(model.model, action) if has_tables(model) else f"choosing {model.actions[action]}"
    if seconds < 0.5:
        return f"It is {activity} because it is {unsure(batch, row, action, cause)}."
    duration = f"{'at least ' if longer else ''}{max(round(seconds), 1)} s"
    return f"It has been {activity} for {duration} because it is {unsure(batch, row, action, cause)}."


def unsure(batch: Batch, row: int, action: int, feature: int, verb: str = "is") -> str:
    """Such as "unsure whether the traffic light is green"."""
    model, outcomes = batch.model, batch.results.what_if.outcomes
    hidden = (model.model if has_tables(model) else model.words).hidden
    return doubt(hidden[feature], action, outcomes.chance[row, feature], outcomes.choice[row, feature], verb)


def labels(model: Any) -> list[str]:
    return [label(feature) for feature in model.model.hidden] if has_tables(model) else list(model.labels)


class _Said(NamedTuple):
    gist: tuple[Any, ...] | None  # None while the instance waits for its turn
    time: int  # at which it was worded, or began to wait
    inputs: bytes = b""
    sentences: Sentences = Sentences()


class Narrator:
    """Keeps each live instance's sentences from tick to tick, and words only a few anew on each."""

    def __init__(self) -> None:
        self._said: dict[str, _Said] = {}
        self._turns: list[tuple[Reading, _Said]] = []

    def narrate(self, tick: Tick) -> list[Sentences]:
        """One for each reading. A sentence is never kept once the action or a "?" has changed."""
        self.catch_up()
        said: dict[str, _Said] = {}
        due = []
        for reading in tick.readings:
            batch, name = reading.batch, reading.instance
            if batch is None:
                continue
            gist = (batch.engine, batch.probe, batch.derived(_gists)[reading.row])
            old = self._said.get(name) or _Said(None, tick.time)
            age = abs(tick.time - old.time)
            renew = age >= _REFRESH or reading.belief.binding
            if renew and old.gist == gist and has_tables(batch.model) and old.inputs == _inputs(reading):
                old, age, renew = old._replace(time=tick.time), 0, False
            if old.gist is not None and (old.gist != gist or age >= _EXPIRY):
                old = _Said(None, tick.time)
            if old.gist is None or renew:
                due.append(
                    ((not reading.belief.binding, old.gist is not None, old.time, name), gist, reading)
                )
            said[name] = old
        turns = max(_TURNS, len(said) // _TICKS_FOR_ALL)
        chosen = heapq.nsmallest(turns, due, key=itemgetter(0))
        self._turns = [(reading, _Said(gist, tick.time, _inputs(reading))) for _, gist, reading in chosen]
        self._said = said
        self.catch_up(1)
        return [said[each.instance].sentences if each.batch else Sentences() for each in tick.readings]

    def catch_up(self, most: int | None = None) -> None:
        """Word what the last tick left for the next. Doing so between ticks keeps it from delaying one."""
        for reading, said in self._turns[:most]:
            self._said[reading.instance] = said._replace(sentences=put_into_words(reading))
        del self._turns[:most]


def _inputs(reading: Reading) -> bytes:
    assert reading.batch is not None
    return bytes(reading.batch.results.inputs[reading.row])


def _gists(batch: Batch) -> list[bytes]:
    """For each row, what its sentences rest on: the action, and what each "?" would lead to."""
    results = batch.results
    found = results.explanation
    asked = np.where(found.opacity > 0, results.likely_action, -1)
    brightest = found.opacity == found.opacity.max(axis=1, keepdims=True, initial=0)
    parts = np.column_stack(
        (asked, found.action_index, results.planner_action, brightest, results.fault, found.cannot_tell)
    )
    return [row.tobytes() for row in parts]
