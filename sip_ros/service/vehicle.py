"""The vehicle's answer on each tick. It remembers who was acting, so that a silence is not taken for an end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.explain.vehicle.answer import NO_BELIEFS, Cause, VehicleAnswer
from sip_ros.explain.vehicle.demands import Actor, Demands, Silence
from sip_ros.explain.vehicle.facts import warm
from sip_ros.explain.vehicle.judge import judge
from sip_ros.service.belief import SECOND
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import UNKNOWN_ACTION, Results

LONGEST_SILENCE = 120 * SECOND  # after which the planner is taken to have been switched off


class _Missing(NamedTuple):
    since: int
    until: int  # when it is given up, once the service has forgotten it
    binding: bool
    decisive: bool
    may_have_ended: bool


class Vehicle:
    def __init__(self, patience: int) -> None:
        """`patience` is how long a belief stays fresh."""
        warm()
        self._patience = patience
        self._actors: list[Actor] = []
        self._entries: Sequence[Entry] = ()
        self._missing: dict[str, _Missing] = {}
        self._unheard: set[str] = set()  # of those, the ones whose last belief was usable
        self._was_heard = True
        self._plain: VehicleAnswer | None = None  # the last answer, if all its input was usable

    @property
    def misses_input(self) -> bool:
        return bool(self._missing)

    def answer(self, time: int, entries: Sequence[Entry]) -> VehicleAnswer:
        """Ticks must come in order. One with an entry that still waits for its lookup is passed over."""
        actors, unusable, batch = [], [], None
        for entry in entries:
            instance, _, _, belief, _, _, results, row = entry
            if results is None:
                unusable.append(entry)
                continue
            if results is not batch:
                batch, demands = results, results.derived(demands_of)
            if demands and demands.acts[row]:
                actors.append(Actor(instance, belief.binding, demands, row, belief.anchors))
        if any(entry.waiting for entry in unusable):
            return NO_BELIEFS
        is_heard = len(unusable) < len(entries)
        had_missing = bool(self._missing)
        if unusable or had_missing:
            answer = self._with_silences(time, entries, actors, unusable, is_heard)
        elif actors == self._actors and is_heard and self._plain is not None:
            answer = self._plain  # ticks may be quicker than beliefs
        else:
            answer = judge(actors, (), is_heard)
        self._plain = answer if is_heard and not (unusable or had_missing) else None
        self._actors, self._entries, self._was_heard = actors, entries, is_heard
        return answer

    def _with_silences(
        self, time: int, entries: Sequence[Entry], actors: list[Actor], unusable: list[Entry], is_heard: bool
    ) -> VehicleAnswer:
        self._note_missing(time, entries, unusable, is_heard)
        faults = {
            entry.instance: "" if entry.instance in self._unheard else entry.status.words
            for entry in unusable
        }
        # An instance that never had a usable belief may still be the one that decides.
        silences = [
            Silence(entry.instance, 0.0, entry.status.words, entry.belief.binding, False)
            for entry in unusable
            if entry.instance not in self._missing and (entry.belief.binding or not is_heard)
        ]
        # Once the service has forgotten one that did not bind, those that act speak for the vehicle without it.
        silences += [
            Silence(
                name,
                (time - since) / SECOND,
                faults.get(name, ""),
                decisive and (binding or name in faults or not actors),
                may_have_ended,
            )
            for name, (since, _, binding, decisive, may_have_ended) in self._missing.items()
        ]
        answer = judge(actors, silences, is_heard)
        if answer.cause is not Cause.NO_INPUT:
            self._missing = {name: missing for name, missing in self._missing.items() if name in faults}
        return answer

    def _note_missing(
        self, time: int, entries: Sequence[Entry], unusable: list[Entry], is_heard: bool
    ) -> None:
        before = {entry.instance: entry.belief for entry in self._entries}
        were_acting = {actor.instance: actor for actor in self._actors}
        for entry in unusable:
            name, is_new = entry.instance, entry.belief is not before.get(entry.instance)
            if actor := were_acting.get(name):
                decisive = actor.holds_back or (actor.binding and not actor.may_end)
                since = time if is_new else time - self._patience
                until = since + LONGEST_SILENCE * bool(
                    before[name].action
                )  # an assumed action shows no planner
                self._missing[name] = _Missing(since, until, actor.binding, decisive, actor.may_end)
                self._unheard.add(name)
            if is_new:
                self._unheard.discard(name)
        live = {entry.instance: entry.results is None for entry in entries}
        has_resumed = is_heard and not self._was_heard  # a planner that is back has said who is left
        self._missing = {
            name: missing
            for name, missing in self._missing.items()
            if live.get(name, not has_resumed and missing.since <= time < missing.until)
        }
        self._unheard &= self._missing.keys()


def is_self_contained(tick: Tick) -> bool:
    """Whether the answers from this tick on are the same, whatever fell silent long before it."""
    found = tick.vehicle
    is_usable = all(entry.results is not None for entry in tick.entries)
    is_bound = any(entry.belief.binding and entry.instance in found.acting for entry in tick.entries)
    return is_usable and (bool(found.holders) or (is_bound and not found.held))


def demands_of(results: Results) -> Demands | None:
    """None if no belief of the batch acts. One that names an unknown action does."""
    acting = results.acting | (results.planner_action == UNKNOWN_ACTION)
    if not np.count_nonzero(acting):
        return None
    hesitating = np.asarray(results.hesitating.any(axis=1))
    return Demands(results.stance, results.words, results.answer, results.acted, acting, hesitating)
