"""The vehicle's answer on each tick. It remembers who was acting, so that a silence is not taken for an end."""

from itertools import repeat
from typing import NamedTuple, cast

import numpy as np

from sip_ros.explain.vehicle.answer import NO_BELIEFS, Cause, VehicleAnswer
from sip_ros.explain.vehicle.demands import Actor, Demands, Silence
from sip_ros.explain.vehicle.facts import warm
from sip_ros.explain.vehicle.judge import judge
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.entry import PART, Entries, Entry, Tick
from sip_ros.service.results import UNKNOWN_ACTION, Results

LONGEST_SILENCE = 120 * SECOND  # after which the planner is taken to have been switched off


class _Missing(NamedTuple):
    last: Entry  # that was usable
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
        self._entries = Entries.of()
        self._parts, self._by_part = self._entries.parts, list[list[Actor | None]]()
        self._unusable: dict[str, Entry] = {}
        self._missing: dict[str, _Missing] = {}
        self._plain: VehicleAnswer | None = None  # the last answer, if all its input was usable

    @property
    def misses_input(self) -> bool:
        return bool(self._missing)

    def answer(self, time: int, entries: Entries) -> VehicleAnswer:
        """Ticks must come in order. One with an entry that still waits for its lookup is passed over."""
        if not self.is_wanted:
            return NO_BELIEFS
        if entries.parts is not self._parts:  # the ticks of a chunk have the same
            self._parts = entries.parts
            self._by_part = [
                each.derived(_actors) if isinstance(each, Results) else [] for each in entries.parts
            ]
        by_part, actors, unusable = self._by_part, [], {}
        for code in entries.codes.tolist():
            if not (own := by_part[code // PART]):
                entry = cast(Entry, entries.parts[code // PART])
                if entry.waiting:
                    return NO_BELIEFS
                unusable[entry.instance] = entry
            elif actor := own[code % PART]:
                actors.append(actor)
        if unusable or self._missing or not entries:
            answer, self._plain = self._with_silences(time, entries, actors, unusable), None
        elif self._plain is not None and actors == self._actors:
            answer = self._plain  # ticks may be quicker than beliefs
        else:
            answer = self._plain = judge(actors)
        self._actors, self._entries, self._unusable = actors, entries, unusable
        return answer

    def _with_silences(
        self, time: int, entries: Entries, actors: list[Actor], unusable: dict[str, Entry]
    ) -> VehicleAnswer:
        is_heard, missing, silences = len(unusable) < len(entries), self._missing, []
        if lost := {name: entry for name, entry in unusable.items() if name not in self._unusable}:
            self._note_missing(time, lost)
        for name, entry in unusable.items():
            # An instance that never had a usable belief may still be the one that decides.
            if name not in missing and (entry.binding or not is_heard):
                silences.append(Silence(name, 0.0, entry.status.words, entry.binding, False))
        if absent := missing.keys() - unusable.keys():
            # A planner that is back has said who is left.
            has_resumed = is_heard and len(self._unusable) == len(self._entries)
            back = absent if has_resumed else {entry.instance for entry in entries}
            for name in absent:
                if name in back or not missing[name].since <= time < missing[name].until:
                    del missing[name]
        for name, (last, since, _, decisive, may_have_ended) in missing.items():
            shown = unusable.get(name)
            fault = shown.status.words if shown and not shown.is_of(last) else ""
            # Once the service has forgotten one that did not bind, those that act speak for the vehicle without it.
            decisive = decisive and (last.binding or shown is not None or not actors)
            silences.append(Silence(name, (time - since) / SECOND, fault, decisive, may_have_ended))
        answer = judge(actors, silences, is_heard)
        if absent and answer.cause is not Cause.NO_INPUT:
            self._missing = {name: each for name, each in missing.items() if name in unusable}
        return answer

    def _note_missing(self, time: int, lost: dict[str, Entry]) -> None:
        before = {entry.instance: entry for entry in self._entries}
        for actor in (each for each in self._actors if each.instance in lost):
            last = before[actor.instance]
            since = time - self._patience if lost[actor.instance].is_of(last) else time
            until = (
                since + LONGEST_SILENCE if last.kind.action else since
            )  # an assumed action shows no planner
            decisive = actor.holds_back or (actor.binding and not actor.may_end)
            self._missing[actor.instance] = _Missing(last, since, until, decisive, actor.may_end)


def is_self_contained(tick: Tick) -> bool:
    """Whether the answers from this tick on are the same, whatever fell silent long before it."""
    found = tick.vehicle
    is_usable = not tick.entries.unexplained
    is_bound = any(entry.binding and entry.instance in found.acting for entry in tick.entries)
    return is_usable and (bool(found.holders) or (is_bound and not found.held))


def _actors(results: Results) -> list[Actor | None]:
    """For each row; None where it does not act. One that names an unknown action does."""
    acting = results.acting | (results.planner_action == UNKNOWN_ACTION)
    if not np.count_nonzero(acting):
        return [None] * len(acting)
    answer, model, batch, places = results.answer, results.explainer.words, results.batch, results.places
    hesitating = np.asarray(results.hesitating.any(axis=1))
    demands = Demands(
        results.stance, answer.words or (lambda _: model), answer, results.acted, acting, hesitating
    )
    demands.anchors = lambda row: batch.anchors_of(places.item(row))
    rows = zip(
        results.instances, (results.rows[:, wire.BINDING] > 0).tolist(), repeat(demands), range(len(acting))
    )
    return [make(Actor, row) if acts else None for row, acts in zip(rows, demands.acts, strict=True)]
