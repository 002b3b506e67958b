"""The explainer without ROS: beliefs and the time go in, each live instance's latest reading comes out."""

import heapq
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sip_ros.errors import InputError
from sip_ros.service.belief import SECOND, Belief
from sip_ros.service.codec.foreign import Input
from sip_ros.service.config import Config
from sip_ros.service.engine import Engine, has_tables
from sip_ros.service.instance import Instance, Source, Unnamed, is_earlier, stamp_of
from sip_ros.service.learned import LearnedEngine
from sip_ros.service.reading import Reading, Tick
from sip_ros.service.status import NAME_LIMIT, Refused, Status

_LATEST_STAMP = 2**31 * SECOND - 1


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


class Service:
    """Times are integer nanoseconds on the caller's clock, which may pause or step back.

    The latest message of each instance is kept, and never changed.
    """

    def __init__(self, models: Mapping[str, Any], config: Config | None = None) -> None:
        self.config = config or Config()
        self.counts = Counts()
        self._patience = round(self.config.stale_after * SECOND)
        self._memory = round(self.config.forget_after * SECOND)
        self._engines: dict[str, Engine] = {}
        self._instances: dict[str, Instance] = {}
        self._lists: dict[Source, _List] = {}
        self._now = 0
        self.serve(models, self.config)

    @property
    def idle(self) -> bool:
        """No instance is live."""
        return not self._instances

    @property
    def engines(self) -> Mapping[str, Engine]:
        return self._engines

    def serve(self, models: Mapping[str, Any], config: Config) -> None:
        """Change the models and the live parameters, for the beliefs that follow.

        A model that is the same object as before keeps its instances' histories.
        """
        for model in models.values():
            model.resolve(config.probe or None)
        self.evaluate()
        engines = {}
        for name, model in models.items():
            engine = self._engines.get(name)
            if engine is None or engine.model is not model:
                engine = (Engine if has_tables(model) else LearnedEngine)(model, config)
            engine.retune(config)
            engines[name] = engine
        self._engines, self.config = engines, config

    def receive(
        self, topic: str, message: Any, now: int, publisher: Hashable = None, via: Input | None = None
    ) -> list[Reading]:
        """Take a Belief, a BeliefArray or, with `via`, another type. Its content never raises.

        Return a reading for each belief but those that came out of order. Nothing is looked up yet.
        `publisher` tells a topic's publishers apart. It is None if there is only one, and may be `Unnamed`.
        """
        self._set_time(now)
        sequence = publisher.sequence if type(publisher) is Unnamed else None
        source = (topic, publisher if sequence is None else None)
        if via is not None:
            engine = self._engines.get(via.model)
            try:
                message = via.read(message, engine.model.actions if engine else ())
            except InputError as error:
                return [self.reject(topic, str(error), now, publisher)]
        elif hasattr(message, "beliefs"):
            return self._take_array(message, source, sequence, now)
        header = message.header
        reading = self._take(
            message, message.instance or topic, stamp_of(header), header.frame_id, source, sequence, now
        )
        return [] if reading is None else [reading]

    def reject(self, topic: str, reason: str, now: int, publisher: Hashable = None) -> Reading:
        """Show that a message on this topic could not be decoded. The topic names the instance."""
        self._set_time(now)
        self.counts.received += 1
        source = (topic, None if type(publisher) is Unnamed else publisher)
        instance = self._instances.setdefault(topic, Instance(source, now))
        instance.heard = instance.fresh = now
        instance.reading = Reading(topic, now, "", Belief(), None, 0, Status.INVALID_BELIEF, reason)
        return instance.reading

    def tick(self, now: int) -> Tick:
        """End the instances that have fallen silent, and return the others. Nothing is looked up yet."""
        self._set_time(now)
        instances = self._instances
        if (excess := len(instances) - self.config.max_instances) > 0:
            self.counts.evicted += excess
            for name in heapq.nsmallest(excess, instances, key=lambda name: instances[name].heard):
                self._end(name)
        recent, remembered = now - self._patience, now - self._memory
        readings, ended = [], []
        for name, instance in instances.items():
            if instance.fresh >= recent:
                readings.append(instance.reading)
            elif instance.heard >= remembered:
                readings.append(instance.reading.refused(Status.STALE, _age(instance, now, recent)))
            else:
                ended.append(name)
        for name in ended:
            self._end(name)
        self._lists = {source: old for source, old in self._lists.items() if old.heard >= remembered}
        return Tick(now, readings)

    def evaluate(self) -> None:
        """Look up all that waits. Asking a reading for its results does this for its own model."""
        for engine in self._engines.values():
            engine.evaluate()

    def clear(self) -> None:
        for name in list(self._instances):
            self._end(name)
        self._lists.clear()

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

    def _take_array(self, array: Any, source: Source, sequence: int | None, now: int) -> list[Reading]:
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
            self.counts.received += len(
                array.beliefs
            )  # it must not end, or bring back, what a later list settled
            self.counts.out_of_order += len(array.beliefs)
            return []
        members: set[str] = set()
        readings = []
        for name, belief in zip(names, array.beliefs, strict=True):
            header = belief.header
            if name in members:
                reason = f"one list on {source[0]} holds this instance id twice; give each its own"
                instances[name].dispute(reason, now + self._patience)
                instances[name].reading = instances[name].reading.refused(Status.CONFLICT, reason)
            members.add(name)
            reading = self._take(
                belief, name, stamp_of(header) or stamp, header.frame_id or frame, source, sequence, now
            )
            if reading is not None:
                readings.append(reading)
        for name in sorted(before.members - members):
            if name in instances and instances[name].source == source:
                self._end(name)
        self._lists[owner] = _List(stamp, now, members)
        return readings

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
        self, belief: Any, name: str, stamp: int, frame: str, source: Source, sequence: int | None, now: int
    ) -> Reading | None:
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
            return None
        instance.heard = now
        same_time = instance.date(stamp, now)
        time = min(stamp, _LATEST_STAMP) or now
        try:
            engine = self._engines.get(belief.model)
            if (
                engine is None
                or belief.model_hash not in engine.hashes
                or instance.conflict
                or len(name) > NAME_LIMIT
            ):
                engine = self._admit(belief, name, instance, now)
            values = engine.input_of(belief)
            if engine.apart:
                instance.release()
                instance.step = step
                raise Refused(Status.OK, "")
            action = engine.action_index[belief.action]
            advance = instance.advance(engine, step, same_time, time)
            if advance > 1:
                self.counts.skipped += advance - 1
            batch = engine.add(values, step, (instance.slot, time, action, advance))
            instance.reading = Reading(name, time, frame, belief, batch, len(batch.inputs) - 1)
        except Refused as refusal:
            instance.reading = Reading(name, time, frame, belief, None, 0, refusal.status, refusal.text)
        return instance.reading

    def _admit(self, belief: Any, name: str, instance: Instance, now: int) -> Engine:
        if instance.conflict and now < instance.conflict_until <= now + self._patience:
            instance.release()  # two histories have been mixed
            raise Refused(Status.CONFLICT, instance.conflict)
        instance.conflict = ""
        if len(name) > NAME_LIMIT:
            raise Refused(Status.INVALID_BELIEF, f"the instance id is longer than {NAME_LIMIT} characters")
        engine = self._engines.get(belief.model)
        if engine is None:
            found = (
                f"no tables are loaded for {belief.model[:NAME_LIMIT]!r}"
                if belief.model
                else "no model is named"
            )
            raise Refused(Status.UNKNOWN_MODEL, f"{found}; the models are {', '.join(self._engines)}")
        ours = engine.model.model_hash
        if ours and belief.model_hash.strip().lower() not in engine.hashes:
            raise Refused(
                Status.WRONG_HASH,
                f"the belief has the hash {belief.model_hash[:NAME_LIMIT]}, but the tables of "
                f"{belief.model!r} have {ours}; build them from the planner's model",
            )
        return engine


def _age(instance: Instance, now: int, recent: int) -> str:
    age = (now - instance.fresh) / SECOND
    if instance.heard >= recent:
        return f"beliefs arrive, but the latest was stamped {age:.1f} s ago"
    return f"no belief for {age:.1f} s"
