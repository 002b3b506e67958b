"""The belief subscriptions: found in the graph, and drained once per tick.

They are kept out of the executor, which would rebuild its wait set for every message.
"""

import heapq
import time
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks  # the latter moves after Humble

from sip_ros.node import hearing
from sip_ros.node.message_types import fields_decoder, message_class
from sip_ros.node.senders import Senders
from sip_ros.service.batch import UNDECODABLE, Batch, Origin, Unnamed
from sip_ros.service.belief import Message, Undecodable
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import LITTLE_ENDIAN
from sip_ros.service.codec.decoding import Decoder
from sip_ros.service.entry import Chunk
from sip_ros.service.service import Service

_SURVEYS = 4  # topics whose publishers are looked at in one discovery, since each look walks the graph
_GRACE = 5.0  # seconds that a new topic has for its first message, at least


class _NeverExecuted(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


@dataclass
class _Subscribed:
    name: str
    subscription: Subscription
    decoder: Decoder
    reliable: bool
    senders: Senders
    subscribed: float
    heard: float
    ever_heard: bool = False
    surveyed: float = 0.0


@dataclass(slots=True)
class _Letter:
    topic: _Subscribed
    sender: Hashable
    data: bytes
    content: Message | bytes | None = None  # once it is to be explained

    def decode(self, service: Service) -> None:
        decoder, data = self.topic.decoder, self.data
        try:
            self.content = (
                data
                if decoder.is_flat and data.startswith(LITTLE_ENDIAN)
                else decoder.decode(data, service.names)
            )
        except (RuntimeError, ValueError, MemoryError):
            self.content = Undecodable(UNDECODABLE)


def take(subscription: Subscription) -> tuple[bytes, bytes | None, int | None] | None:
    """The next message, still serialised, with its publisher's id and sequence number where known.

    This is the node's one use of an interface that rclpy does not document. Humble, Jazzy and Kilted have it.
    """
    taken = subscription.handle.take_message(subscription.msg_type, True)
    if taken is None:
        return None
    data, about = taken
    gid = about.get("publisher_gid")
    return data, bytes(gid["data"]) if gid else None, about.get("publication_sequence_number")


class Inbox:
    def __init__(self, node: Node, service: Service) -> None:
        self._problems: dict[str, str] = {}  # by topic
        self._elsewhere: list[str] = []
        self._dropped = 0
        self._node = node
        self._service = service
        self._group = _NeverExecuted()
        self._topics: dict[str, _Subscribed] = {}
        self._ignored: set[str] = set()
        self._turn = 0
        self._cost = 0.0  # seconds of CPU per byte of input, lately

    @property
    def topics(self) -> int:
        return len(self._topics)

    @property
    def problems(self) -> list[str]:
        return hearing.first_few([*self._problems.values(), *self._elsewhere])

    @property
    def dropped(self) -> int:
        """Messages that were lost on the way, pushed out of a queue, or left out for lack of time."""
        return self._dropped + sum(topic.senders.lost for topic in self._topics.values())

    def discover(self, deadline: float) -> bool:
        """Follow the graph until the deadline, and return whether that is done."""
        config, namespace = self._service.config, self._node.get_namespace()
        now, graph = time.monotonic(), dict(self._node.get_topic_names_and_types())
        for topic in [topic for topic in self._topics.values() if now - topic.heard > config.forget_after]:
            topic.heard = now
            if self._node.count_publishers(topic.name) == 0 or len(graph.get(topic.name, ())) > 1:
                self._unsubscribe(topic)  # it has ended, or has come back with another type
                graph.pop(topic.name, None)
        self._ignored &= graph.keys()
        self._problems = {name: text for name, text in self._problems.items() if name in graph}
        for topic in heapq.nsmallest(_SURVEYS, self._topics.values(), key=lambda topic: topic.surveyed):
            self._survey(topic, now)
        for name in sorted(graph.keys() - self._topics.keys() - self._ignored):
            if not config.listens_to(name, namespace):
                self._ignored.add(name)
            elif self._node.count_publishers(name):
                self._subscribe(name, graph[name])
                if time.monotonic() > deadline:
                    return False
        self._elsewhere = [] if self._topics else hearing.elsewhere(graph, config, namespace)
        return True

    def drain(self, now: int, deadline: float) -> Chunk:
        """One tick, from the newest message of each publisher and, as far as time allows, those before it."""
        start, cpu = time.monotonic(), time.thread_time()
        topics = list(self._topics.values())
        letters: list[_Letter] = []
        for done, topic in enumerate(topics[self._turn :] + topics[: self._turn]):
            if time.monotonic() > deadline:  # the rest wait in their bounded queues, and go first next time
                self._turn = (self._turn + done) % len(topics)
                break
            letters += self._collect(topic, start)
        used = sum(len(letter.data) for letter in letters if letter.content is not None)
        for letter in reversed(letters):
            if letter.content is None and (used + len(letter.data)) * self._cost < deadline - start:
                used += len(letter.data)
                letter.decode(self._service)

        kept, received = [], []
        for letter in letters:
            if letter.content is None:
                letter.topic.senders.leave_out(1)
            else:
                kept.append(letter.topic.senders)
                origin = Origin(letter.topic.name, letter.sender, letter.topic.decoder.has_arrays)
                received.append((now, origin, letter.content))
        chunk = self._service.explain(Batch.of(received), [(now, len(kept))])
        if not all(senders.numbered for senders in kept):
            owners, skipped = chunk.batch.rows[:, wire.MESSAGE], chunk.batch.rows[:, wire.ADVANCE].clip(1) - 1
            steps = np.bincount(owners, skipped) // np.bincount(owners).clip(1)
            for number in np.flatnonzero(steps).tolist():
                if not kept[number].numbered:
                    kept[number].skip(int(steps[number]))
        if used:
            self._cost = (time.thread_time() - cpu) / used
        return chunk

    def close(self) -> None:
        for topic in list(self._topics.values()):
            self._unsubscribe(topic)

    def _collect(self, topic: _Subscribed, clock: float) -> list[_Letter]:
        """The messages that wait, with the newest of each publisher decoded."""
        config = self._service.config
        letters: list[_Letter] = []
        # A second publisher's first list must not end the instances of the first.
        if topic.decoder.has_arrays:
            topic.senders.recount()
        while len(letters) < 2 * config.queue_depth and (taken := take(topic.subscription)):
            data, gid, sequence = taken
            letter = _Letter(topic, topic.senders.identify(gid, sequence), data)
            if len(data) > config.max_message_mb * 1e6:
                reason = f"a message of {len(data) / 1e6:.1f} MB is larger than `max_message_mb` allows"
                letter.data, letter.content = b"", Undecodable(reason)
            letters.append(letter)
        if not letters:
            return letters
        if not topic.ever_heard:
            self._problems.pop(topic.name, None)
        topic.heard, topic.ever_heard = clock, True
        if (excess := len(letters) - config.queue_depth) > 0:
            topic.senders.leave_out(excess)
            del letters[:excess]
        # Among unnamed publishers, the newest of each is not known; the last few most likely hold them.
        newest = {letter.sender: letter for letter in letters if type(letter.sender) is not Unnamed}
        for letter in newest.values() or letters[-topic.senders.publishers :]:
            if letter.content is None:
                letter.decode(self._service)
        return letters

    def _survey(self, topic: _Subscribed, clock: float) -> None:
        """Follow the topic's publishers, and say so if they have never been heard."""
        config, name = self._service.config, topic.name
        topic.surveyed = clock
        topic.senders.recount(publishers := self._node.count_publishers(name))
        describe = partial(self._node.get_publishers_info_by_topic, name)  # which takes far longer
        if topic.reliable and not hearing.can_be_reliable(describe()):
            self._unsubscribe(topic)  # and subscribed to again, by best effort
        elif (
            not topic.ever_heard and publishers and clock - topic.subscribed > max(config.stale_after, _GRACE)
        ):
            self._problems[name] = hearing.why_unheard(name, describe())
        elif not publishers:
            self._problems.pop(name, None)

    def _subscribe(self, name: str, type_names: list[str]) -> None:
        config, namespace = self._service.config, self._node.get_namespace()
        wanted = [type_name for type_name in type_names if config.topic_matches(name, type_name, namespace)]
        if not wanted:
            self._problems[name] = (
                f"{name} carries {', '.join(type_names)}, which no entry of `inputs` describes"
            )
            return
        reliable = config.reliability == "reliable" and hearing.can_be_reliable(
            self._node.get_publishers_info_by_topic(name)
        )
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        try:
            decoder = Decoder(
                wanted[0], config.input_for(name, wanted[0], namespace), fields_decoder(wanted[0])
            )
            subscription = self._node.create_subscription(
                message_class(wanted[0]),
                name,
                lambda _: None,
                QoSProfile(depth=config.queue_depth + 1, reliability=policy),  # so that an overflow shows
                callback_group=self._group,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                raw=True,
            )
        except (ImportError, AttributeError, RuntimeError) as error:
            self._problems[name] = (
                f"cannot subscribe to {name} ({error}); source the workspace that has {wanted[0]}"
            )
            return
        self._problems.pop(name, None)
        senders, now = Senders(partial(self._node.count_publishers, name)), time.monotonic()
        self._topics[name] = _Subscribed(name, subscription, decoder, reliable, senders, now, now)

    def _unsubscribe(self, topic: _Subscribed) -> None:
        self._dropped += topic.senders.lost
        self._node.destroy_subscription(topic.subscription)
        del self._topics[topic.name]
        self._problems.pop(topic.name, None)
        self._turn = 0
