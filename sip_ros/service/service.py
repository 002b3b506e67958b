"""The explainer without ROS: beliefs and the time go in, entries and ticks come out."""

import heapq
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sip_ros.explain.explainer import OWN_ACTION, Explainer
from sip_ros.explain.plans.live.cycle import CyclePart
from sip_ros.service.belief import SECOND, Belief, BeliefArray, Message, Undecodable
from sip_ros.service.codec.cdr import make
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config
from sip_ros.service.engine import Engine
from sip_ros.service.entry import Chunk, Entry, Tick
from sip_ros.service.instance import Instance, Source, Unnamed, is_earlier, stamp_of
from sip_ros.service.learned import LearnedEngine
from sip_ros.service.plans import MOST_PLANNERS, PlansEngine
from sip_ros.service.status import NAME_LIMIT, Refused, Status
from sip_ros.service.vehicle import VehicleWatch

_LATEST_STAMP = 2**31 * SECOND - 1
_OK = Status.OK  # looking a member up is slow


@dataclass
class Counts:
    """Of beliefs since the start."""

    received: int = 0
    out_of_order: int = 0
    skipped: int = 0  # steps that never came
    evicted: int = 0  # instances dropped because there were too many


class _List(NamedTuple):
    """A publisher's latest BeliefArray."""

    stamp: int
    heard: int
    members: set[str]


class _Marked(NamedTuple):
    """A tick whose entries may still wait for their numbers."""

    time: int
    places: list[int]
    refusals: list[tuple[int, Status, str]]  # by position in `places`


class Service:
    """Times are integer nanoseconds on the caller's clock, which may pause or step back.

    `receive` and `mark` only take note. `collect` looks everything up, and returns it.
    """

    def __init__(self, explainers: Mapping[str, Explainer], config: Config | None = None) -> None:
        self.config = config or Config()
        self.counts = Counts()
        self._patience = round(self.config.stale_after * SECOND)
        self._memory = round(self.config.forget_after * SECOND)
        self._engines: dict[str, Engine] = {}
        self._instances: dict[str, Instance] = {}
        self._lists: dict[Source, _List] = {}
        self._now = 0
        self.has_actions = False  # some belief has named one. Until then, each explainer's best stands in
        self._entries: list[Entry] = []  # those that live instances bring along, then those that arrived
        self._arrivals: list[int] = []
        self._marked: list[_Marked] = []
        self._ticks: list[Tick] = []
        self.vehicle = VehicleWatch(self._patience)
        self.serve(explainers, self.config)

    @property
    def idle(self) -> bool:
        """No instance is live, and none is missed."""
        if not self._instances:
            self._complete_ticks()
        return not (self._instances or self.vehicle.misses_input)

    @property
    def engines(self) -> Mapping[str, Engine]:
        return self._engines

    def serve(self, explainers: Mapping[str, Explainer], config: Config) -> None:
        """Change the explainers and the live parameters. One that stays keeps its instances' histories."""
        for explainer in explainers.values():
            explainer.resolve(config.probe or None)
        self._look_up()
        engines: dict[str, Engine] = {n: e for n, e in self._engines.items() if isinstance(e, PlansEngine)}
        for name, explainer in explainers.items():
            engine = self._engines.get(name)
            if engine is None or engine.explainer is not explainer:
                engine = (LearnedEngine if explainer.remembers else Engine)(explainer, config)
            engines[name] = engine
        for engine in engines.values():
            engine.retune(config)
        self._engines, self.config = engines, config
        self.names = {name: Names(each.actions, each.features) for name, each in explainers.items()}

    def receive(self, topic: str, message: Message, now: int, publisher: Hashable = None) -> int:
        """Return the number of its beliefs, less those that came out of order. Its content never raises.

        `publisher` tells a topic's publishers apart. It is None if there is only one, and may be `Unnamed`.
        """
        self._set_time(now)
        sequence = publisher.sequence if type(publisher) is Unnamed else None
        source, before = (topic, publisher if sequence is None else None), len(self._arrivals)
        if isinstance(message, Belief):
            header, name = message.header, message.instance or topic
            self._take(message, name, stamp_of(header), header.frame_id, source, sequence, now)
        elif isinstance(message, Undecodable):  # the topic names the instance
            self.counts.received += 1
            instance = self._instances.setdefault(topic, Instance(source, now))
            instance.heard = instance.fresh = now
            self._keep(instance, Entry(topic, now, "", Belief(), Status.INVALID_BELIEF, message.reason), now)
        else:
            self._take_array(message, source, sequence, now)
        return len(self._arrivals) - before

    def mark(self, now: int) -> None:
        """A tick: end the instances that have fallen silent, and note the latest entry of the others."""
        self._set_time(now)
        instances = self._instances
        if (excess := len(instances) - self.config.max_instances) > 0:
            self.counts.evicted += excess
            for name in heapq.nsmallest(excess, instances, key=lambda name: instances[name].heard):
                self._end(name)
        recent, remembered = now - self._patience, now - self._memory
        places: list[int] = []
        refusals, ended = [], []
        for name, instance in instances.items():
            if instance.fresh < recent:
                if instance.heard < remembered:
                    ended.append(name)
                    continue
                refusals.append((len(places), Status.STALE, _age(instance, now, recent)))
            elif instance.conflict and instance.is_disputed(now, self._patience):
                refusals.append((len(places), Status.CONFLICT, instance.conflict))
            places.append(instance.latest)
        for name in ended:
            self._end(name)
        self._lists = {source: old for source, old in self._lists.items() if old.heard >= remembered}
        self._marked.append(_Marked(now, places, refusals))

    def collect(self) -> Chunk:
        """All that was received and marked since the last call."""
        self._complete_ticks()
        entries = self._entries
        chunk = Chunk(entries[len(entries) - len(self._arrivals) :], self._arrivals, self._ticks)
        self._entries, self._arrivals, self._ticks = [], [], []
        for place, instance in enumerate(self._instances.values()):
            self._entries.append(entries[instance.latest])
            instance.latest = place
        return chunk

    def tick(self, now: int) -> Tick:
        self.mark(now)
        return self.collect().ticks[-1]

    @property
    def backlog(self) -> tuple[int, int, int]:
        """The entries and the ticks that `collect` would return, and the numbers in their flat beliefs."""
        ticks = len(self._marked) + len(self._ticks)
        return len(self._arrivals), ticks, sum(each.numbers for each in self._engines.values())

    def clear(self) -> None:
        for name in list(self._instances):
            self._end(name)
        self._lists.clear()
        self.vehicle.clear()

    def _complete_ticks(self) -> None:
        self._look_up()
        entries, marked, self._marked = self._entries, self._marked, []
        for time, places, refusals in marked:
            shown = [entries[place] for place in places]
            for at, status, reason in refusals:
                shown[at] = shown[at].refused(status, reason)
            self._ticks.append(Tick(time, shown, self.vehicle.answer(time, shown)))

    def _look_up(self) -> None:
        entries = self._entries
        for engine in self._engines.values():
            for results, places in engine.finish():
                for row, place in enumerate(places):
                    entries[place] = make(Entry, entries[place][:6] + (results, row))  # noqa: RUF005 (quicker)
                for row in results.status.nonzero()[0].tolist():
                    entry, status = entries[places[row]], Status(results.status[row])
                    reason = entry.reason
                    if status == Status.INVALID_BELIEF:
                        reason = engine.explainer.describe_fault(results.inputs[row])
                    entries[places[row]] = (
                        entry.refused(status, reason) if reason else entry._replace(status=status)
                    )

    def _keep(self, instance: Instance, entry: Entry, now: int) -> None:
        instance.latest, instance.time = len(self._entries), entry.stamp
        self._entries.append(entry)
        self._arrivals.append(now)

    def _set_time(self, now: int) -> None:
        if now < self._now - self._patience:  # a loop or a seek: what was live belongs to another moment
            self.clear()
        elif now < self._now:
            for instance in self._instances.values():
                instance.rewind(now)
            self._lists = {source: _List(0, now, old.members) for source, old in self._lists.items()}
        self._now = now

    def _end(self, name: str) -> None:
        self._instances.pop(name).release()

    def _take_array(self, array: BeliefArray, source: Source, sequence: int | None, now: int) -> None:
        stamp, frame = stamp_of(array.header), array.header.frame_id
        names = [
            belief.instance[: NAME_LIMIT + 1] or f"{source[0]}[{place}]"
            for place, belief in enumerate(array.beliefs)
        ]
        owner = source if sequence is None else self._owner(source[0], names)
        instances, before = self._instances, self._lists.get(owner, _List(0, now, set()))
        if (
            stamp
            and now - before.heard <= self._patience
            and is_earlier(stamp, before.stamp, now, self._patience)
        ):
            # It must not end, or bring back, what a later list settled.
            self.counts.received += len(array.beliefs)
            self.counts.out_of_order += len(array.beliefs)
            return
        members: set[str] = set()
        for name, belief in zip(names, array.beliefs, strict=True):
            header = belief.header
            if name in members:
                reason = f"one list on {source[0]} holds this instance id twice; give each its own"
                instances[name].dispute(reason, now + self._patience)
            members.add(name)
            self._take(
                belief, name, stamp_of(header) or stamp, header.frame_id or frame, source, sequence, now
            )
        for name in sorted(before.members - members):
            if name in instances and instances[name].source == source:
                self._end(name)
        self._lists[owner] = _List(stamp, now, members)

    def _owner(self, topic: str, names: list[str]) -> Source:
        """An unnamed publisher's list follows the one with most of its instances. With none, it ends nothing."""
        shared = {
            owner: len(old.members.intersection(names))
            for owner, old in self._lists.items()
            if owner[0] == topic
        }
        if any(shared.values()):
            return max(shared, key=shared.__getitem__)
        return (topic, object() if names else "")

    def _take(
        self,
        belief: Belief,
        name: str,
        stamp: int,
        frame: str,
        source: Source,
        sequence: int | None,
        now: int,
    ) -> None:
        self.counts.received += 1
        name = name[: NAME_LIMIT + 1]
        step = belief.step
        instance = self._instances.get(name)
        if sequence is not None and instance is not None:
            instance.hear_unnamed(sequence, step, now, self._patience)
        if instance is None:
            instance = self._instances[name] = Instance(source, now)
        elif source != instance.source:
            instance.hear_from(source, now, self._patience)
        elif (stamp < instance.stamp or step < instance.step) and instance.is_overtaken(
            stamp, step, now, self._patience
        ):
            self.counts.out_of_order += 1
            return
        instance.heard = now
        same_time = instance.date(stamp, now)
        time = min(stamp, _LATEST_STAMP) or now
        recent, status = now - self._patience, _OK
        reason = _age(instance, now, recent) if instance.fresh < recent else ""
        if belief.action:
            self.has_actions = True
        try:
            engine = self._engines.get(belief.model)
            if (
                engine is None
                or belief.model_hash not in engine.hashes
                or instance.conflict
                or len(name) > NAME_LIMIT
                or belief.problem
            ):
                engine = self._admit(belief, name, instance, now)
            values = engine.input_of(belief)
            if engine.apart:
                instance.release()
                instance.step = step
                status = Status.STALE if reason else status
            else:
                action = engine.action_index[belief.action] if self.has_actions else OWN_ACTION
                advance = instance.advance(engine, step, same_time, time)
                if advance > 1:
                    self.counts.skipped += advance - 1
                place = len(self._entries)
                engine.add(values, step, (instance.slot, time, action, advance, bool(reason), place))
        except Refused as refusal:
            status, reason = refusal.status, refusal.text
        self._keep(instance, make(Entry, (name, time, frame, belief, status, reason, None, 0)), now)

    def _admit(self, belief: Belief, name: str, instance: Instance, now: int) -> Engine:
        if instance.is_disputed(now, self._patience):
            instance.release()  # two histories have been mixed
            raise Refused(Status.CONFLICT, instance.conflict)
        instance.conflict = ""
        if len(name) > NAME_LIMIT:
            raise Refused(Status.INVALID_BELIEF, f"the instance id is longer than {NAME_LIMIT} characters")
        engine = self._engines.get(belief.model)
        if engine is None and isinstance(belief.content, CyclePart):
            if len(self._engines) - len(self.names) >= MOST_PLANNERS:
                raise Refused(
                    Status.UNKNOWN_MODEL, f"more than {MOST_PLANNERS} planners; keep each one's name"
                )
            engine = self._engines[belief.model] = PlansEngine(belief.model, self.config)
        if engine is None:
            found = (
                f"no tables are loaded for {belief.model[:NAME_LIMIT]!r}"
                if belief.model
                else "no model is named"
            )
            served = f"the models are {', '.join(self.names)}" if self.names else "`tables` names no folder"
            raise Refused(Status.UNKNOWN_MODEL, f"{found}; {served}")
        ours = engine.explainer.model_hash
        if ours and belief.model_hash.strip().lower() not in engine.hashes:
            raise Refused(
                Status.WRONG_HASH,
                f"the belief has the hash {belief.model_hash[:NAME_LIMIT]}, but the tables of "
                f"{belief.model!r} have {ours}; build them from the planner's model",
            )
        if belief.problem:
            raise Refused(Status.INVALID_BELIEF, belief.problem)
        return engine


def _age(instance: Instance, now: int, recent: int) -> str:
    age = (now - instance.fresh) / SECOND
    if instance.heard >= recent:
        return f"beliefs arrive, but the latest was stamped {age:.1f} s ago"
    return f"no belief for {age:.1f} s"
