"""A bag as the explainer would have heard it: which topics carry beliefs, and how each is decoded."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import fields_decoder, known_types, types_of
from sip_ros.offline.bag.reader import Bag, describe_topics
from sip_ros.offline.bag.records import END, FOREVER, START, TIME, TOPIC, Records, Topic
from sip_ros.service.batch import Batch, Origin, Unnamed
from sip_ros.service.belief import Belief, BeliefArray, Message, Undecodable
from sip_ros.service.codec.cdr import LITTLE_ENDIAN
from sip_ros.service.codec.decoding import Decoder
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config

ANY_TOPIC = Config(topics=("*",))  # without a parameter file, a topic is known by its type alone
_BATCH_BYTES = 2**21
_BATCH_TICKS = 1024


class NoBeliefsError(InputError):
    """The bag is sound, but there is nothing in it to explain."""


class Channel(NamedTuple):
    origin: Origin
    decoder: Decoder


class Feed:
    def __init__(self, bag: Bag, config: Config, names: Mapping[str, Names]) -> None:
        self.bag, self.config, self._names = bag, config, names
        self.period = round(1e9 / self.config.rate)
        self.span = _BATCH_TICKS * self.period  # the most from a batch's first message to its last
        self._largest = self.config.max_message_mb * 1e6
        self._channels: dict[Topic, Channel] = {}
        unusable = []
        for topic in bag.topics:
            if self.config.topic_matches(topic.name, topic.type):
                try:
                    # rosbag2 lists a profile for each publisher, but does not say which of them sent what.
                    publisher, decoder = (
                        Unnamed() if topic.qos.count("durability:") > 1 else None,
                        self._decoder(topic),
                    )
                    origin = Origin(topic.name, publisher, decoder.has_arrays)
                    self._channels[topic] = Channel(origin, decoder)
                except InputError as error:
                    bag.lose(topic.name, f"not read, because {error}")
                    unusable.append(f"{topic.name}: {error}")
        if unusable and not self._channels:
            raise InputError(f"{bag.path}: {unusable[0]}")
        if not self._channels:
            wanted = " or ".join((*self.config.topics, *(entry.topic for entry in self.config.inputs)))
            advice = (
                f"none matches {wanted} with a type that can be read; change `topics` or `inputs`"
                if config.topics != ANY_TOPIC.topics or config.inputs
                else "none is a sip_ros/Belief, NamedBelief or an array of them; "
                "name another type under `inputs` in --config"
            )
            topics = describe_topics(bag.topics)
            raise NoBeliefsError(f"{bag.path}: no belief topic: {advice}. Its topics are:\n{topics}")

    def batches(self, start: int = -FOREVER, end: int = FOREVER) -> Iterator[Batch]:
        """None is empty. No other topic is decoded."""
        waiting, size = [], 0
        for records in filter(None, self.bag.read(self._channels.__contains__, start, end)):
            waiting.append(records)
            if (size := size + int((records.rows[:, END] - records.rows[:, START]).sum())) >= _BATCH_BYTES:
                yield from self._split(Records.joined(waiting))
                waiting, size = [], 0
        if waiting:
            yield from self._split(Records.joined(waiting))

    def beliefs(self) -> Iterator[tuple[int, Belief]]:
        """Each with the time of its arrival."""
        for batch in self.batches():
            yield from batch

    def _split(self, records: Records) -> Iterator[Batch]:
        """Into batches that last at most `span`, and take at most twice `_BATCH_BYTES` once their beliefs are flat."""
        channels, rows = [self._channels[topic] for topic in records.topics], records.rows
        origins, sizes = [each.origin for each in channels], rows[:, END] - rows[:, START]
        is_flat = np.array([each.decoder.is_flat for each in channels])[rows[:, TOPIC]]
        is_flat &= (sizes >= len(LITTLE_ENDIAN)) & (sizes <= self._largest)
        for at, byte in enumerate(LITTLE_ENDIAN):
            is_flat[is_flat] = records.data[rows[is_flat, START] + at] == byte
        others, given = np.flatnonzero(~is_flat), []
        for at, (_, _, data) in zip(others.tolist(), records[others], strict=True):
            given.append(self._decode(channels[rows.item(at, TOPIC)].decoder, data))
            sizes[at] += self._spread(given[-1])
        ends, first = np.cumsum(sizes), 0
        while first < len(rows):
            full = int(ends.searchsorted(ends[first] + 2 * _BATCH_BYTES, "right"))
            after = min(full, records.until(rows.item(first, TIME) + self.span))
            listed, own = (
                rows[first:after, [START, END, TOPIC, TIME]],
                slice(*others.searchsorted([first, after])),
            )
            data = records.data[(base := listed[:, 0].min()) : listed[:, 1].max()]
            listed[:, :2] -= base
            yield Batch(
                data, listed, origins, dict(zip((others[own] - first).tolist(), given[own], strict=True))
            )
            first = after

    def _decode(self, decoder: Decoder, data: bytes) -> Message:
        try:
            if len(data) > self._largest:
                raise ValueError(f"it has {len(data) / 1e6:.0f} MB, which is more than max_message_mb")
            return decoder.decode(data, self._names)
        except (SerdeError, ValueError, IndexError) as error:
            return Undecodable(f"the message cannot be decoded as {decoder.type}: {error}")

    def _spread(self, message: Message) -> int:
        """The bytes of its beliefs once they are flat."""
        beliefs = message.beliefs if isinstance(message, BeliefArray) else [message]
        return sum(
            8 * self._names.get(each.model, Names()).size for each in beliefs if isinstance(each, Belief)
        )

    def _decoder(self, topic: Topic) -> Decoder:
        via = self.config.input_for(topic.name, topic.type)
        if via is None and types_of(topic) is not known_types():
            raise InputError(f"the bag's {topic.type} is not this version's; name its fields under `inputs`")
        return Decoder(topic.type, via, fields_decoder(topic))
