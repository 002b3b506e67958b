"""The vehicle's answer on each tick. It remembers who was acting, so that a silence is not taken for an end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.explain.vehicle.answer import NO_BELIEFS, Cause, VehicleAnswer
from sip_ros.explain.vehicle.demands import Actor, Demands, Silence
from sip_ros.explain.vehicle.facts import warm
from sip_ros.explain.vehicle.judge import judge
from sip_ros.service.belief import SECOND, Belief
from sip_ros.service.codec.cdr import make
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import UNKNOWN_ACTION, Results

LONGEST_SILENCE = 120 * SECOND  # after which the planner is taken to have been switched off


class _Missing(NamedTuple):
    last: Belief  # that was usable
    since: int
    until: int  # when it is given up, once the service has forgotten it
    decisive: bool
    may_have_ended: bool


class VehicleWatch:
    def __init__(self, patience: int) -> None:
        """`patience` is how long a belief stays fresh."""
        warm()
        self.is_wanted = True  # false where nothing reads the answers
        self._patience = patience
        self.clear()

    def clear(self) -> None:
        self._actors: list[Actor] = []
        self._entries: Sequence[Entry] = ()
        self._unusable: dict[str, Entry] = {}
        self._missing: dict[str, _Missing] = {}
        self._plain: VehicleAnswer | None = None  # the last answer, if all its input was usable

    @property
    def misses_input(self) -> bool:
        return bool(self._missing)

    def answer(self, time: int, entries: Sequence[Entry]) -> VehicleAnswer:
        """Ticks must come in order. One with an entry that still waits for its lookup is passed over."""
        if not self.is_wanted:
            return NO_BELIEFS
        actors, unusable, batches = [], {}, _Batches()
        for entry in entries:
            instance, _, _, belief, _, _, results, row = entry
            if results is None:
                if entry.waiting:
                    return NO_BELIEFS
                unusable[instance] = entry
            elif (demands := batches[results]) and demands.acts[row]:
                actors.append(make(Actor, (instance, belief.binding, demands, row, belief.anchors)))
        if unusable or self._missing or not entries:
            answer, self._plain = self._with_silences(time, entries, actors, unusable), None
        elif self._plain is not None and actors == self._actors:
            answer = self._plain  # ticks may be quicker than beliefs
        else:
            answer = self._plain = judge(actors)
        self._actors, self._entries, self._unusable = actors, entries, unusable
        return answer

    def _with_silences(
        self, time: int, entries: Sequence[Entry], actors: list[Actor], unusable: dict[str, Entry]
    ) -> VehicleAnswer:
        is_heard, missing, silences = len(unusable) < len(entries), self._missing, []
        if lost := {name: entry for name, entry in unusable.items() if name not in self._unusable}:
            self._note_missing(time, lost)
        for name, entry in unusable.items():
            # An instance that never had a usable belief may still be the one that decides.
            if name not in missing and (entry.belief.binding or not is_heard):
                silences.append(Silence(name, 0.0, entry.status.words, entry.belief.binding, False))
        if absent := missing.keys() - unusable.keys():
            # A planner that is back has said who is left.
            has_resumed = is_heard and len(self._unusable) == len(self._entries)
            back = absent if has_resumed else {entry.instance for entry in entries}
            for name in absent:
                if name in back or not missing[name].since <= time < missing[name].until:
                    del missing[name]
        for name, (last, since, _, decisive, may_have_ended) in missing.items():
            shown = unusable.get(name)
            fault = shown.status.words if shown and shown.belief is not last else ""
            # Once the service has forgotten one that did not bind, those that act speak for the vehicle without it.
            decisive = decisive and (last.binding or shown is not None or not actors)
            silences.append(Silence(name, (time - since) / SECOND, fault, decisive, may_have_ended))
        answer = judge(actors, silences, is_heard)
        if absent and answer.cause is not Cause.NO_INPUT:
            self._missing = {name: each for name, each in missing.items() if name in unusable}
        return answer

    def _note_missing(self, time: int, lost: dict[str, Entry]) -> None:
        before = {entry.instance: entry.belief for entry in self._entries}
        for actor in (each for each in self._actors if each.instance in lost):
            last = before[actor.instance]
            since = time - self._patience if lost[actor.instance].belief is last else time
            until = since + LONGEST_SILENCE if last.action else since  # an assumed action shows no planner
            decisive = actor.holds_back or (actor.binding and not actor.may_end)
            self._missing[actor.instance] = _Missing(last, since, until, decisive, actor.may_end)


class _Batches(dict[Results, Demands | None]):
    def __missing__(self, results: Results) -> Demands | None:
        self[results] = demands = results.derived(demands_of)
        return demands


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
