"""The vehicle's answer on each tick. It remembers who was acting, so that a silence is not taken for an end."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.explain.vehicle.answer import NO_BELIEFS, Cause, VehicleAnswer
from sip_ros.explain.vehicle.demands import Demands, Senders, Silence
from sip_ros.explain.vehicle.judge import judge
from sip_ros.explain.vehicle.verdicts import Verdict, verdicts
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.entry import PART, Entries, Entry, Tick
from sip_ros.service.results import Results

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
        self.is_wanted = True  # false where nothing reads the answers
        self._patience = patience
        self.clear()

    def clear(self) -> None:
        self._verdict, self._entries = Verdict(), Entries.of()
        self._unusable: dict[str, Entry] = {}
        self._missing: dict[str, _Missing] = {}

    def ticks(self, times: Sequence[int], shown: Entries, marks: Ints) -> list[Tick]:
        """`marks` has for each time whether all was cleared before it, and the end of its entries among those `shown`.

        Ticks must come in order. One with an entry that still waits for its lookup is passed over.
        """
        parts, codes, ends = shown.parts, shown.codes, marks[:, 1].copy()
        numbers, rows = np.divmod(codes, PART)
        found, unexplained = [Verdict()] * len(times), list[Entry]()
        if self.is_wanted:
            demands = [each.derived(_demands) if isinstance(each, Results) else None for each in parts]
            found = verdicts(demands, numbers, rows, ends)
        bounds = [0] * len(times)
        if any(is_entry := [isinstance(each, Entry) for each in parts]):
            places = np.flatnonzero(np.array(is_entry)[numbers])
            unexplained = [cast(Entry, parts[number]) for number in numbers[places].tolist()]
            bounds = np.searchsorted(places, ends).tolist()
        made, first, done, waiting = [], 0, 0, [each.waiting for each in unexplained]
        for time, (was_cleared, after), verdict, bound in zip(
            times, marks.tolist(), found, bounds, strict=True
        ):
            if was_cleared:
                self.clear()
            entries, answer = Entries(parts, codes[first:after]), NO_BELIEFS
            if self.is_wanted and not any(waiting[done:bound]):
                unusable = {each.instance: each for each in unexplained[done:bound]}
                is_plain = after > first and not (unusable or self._missing)
                answer = judge(verdict) if is_plain else self._with_silences(time, entries, verdict, unusable)
                self._verdict, self._entries, self._unusable = verdict, entries, unusable
            made.append(make(Tick, (time, entries, answer, after == first and not self._missing)))
            first, done = after, bound
        return made

    def _with_silences(
        self, time: int, entries: Entries, verdict: Verdict, unusable: dict[str, Entry]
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
            back = absent if has_resumed else set(entries.instances)
            for name in absent:
                if name in back or not missing[name].since <= time < missing[name].until:
                    del missing[name]
        for name, (last, since, _, decisive, may_have_ended) in missing.items():
            shown = unusable.get(name)
            fault = shown.status.words if shown and not shown.is_of(last) else ""
            # Once the service has forgotten one that did not bind, those that act speak for the vehicle without it.
            decisive = decisive and (shown is not None or verdict.leading < 0 or last.binding)
            silences.append(make(Silence, (name, (time - since) / SECOND, fault, decisive, may_have_ended)))
        answer = judge(verdict, silences, is_heard)
        if absent and answer.cause is not Cause.NO_INPUT:
            self._missing = {name: each for name, each in missing.items() if name in unusable}
        return answer

    def _note_missing(self, time: int, lost: dict[str, Entry]) -> None:
        places = {name: place for place, name in enumerate(self._entries.instances)}
        for actor in (each for each in self._verdict.actors() if each.instance in lost):
            last = self._entries[places[actor.instance]]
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
    return is_usable and (bool(found.holders) or (found.verdict.is_bound and not found.held))


def _demands(results: Results) -> Demands:
    batch, places, binding = results.batch, results.places, results.rows[:, wire.BINDING].astype(np.bool_)
    senders = Senders(
        results.instances,
        binding,
        results.acted,
        results.acting,
        lambda row: batch.anchors_of(places.item(row)),
    )
    return Demands(results.stance, results.explainer.words, results.answer, results.hesitating, senders)
