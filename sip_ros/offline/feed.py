"""A bag as the explainer would have heard it: which topics carry beliefs, and how each is decoded."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import fields_decoder, known_types, types_of
from sip_ros.offline.bag.reader import Bag, describe_topics
from sip_ros.offline.bag.records import FOREVER, Topic
from sip_ros.service.batch import Batch, Origin, Unnamed
from sip_ros.service.belief import Belief, BeliefArray, Message, Undecodable
from sip_ros.service.codec.decoding import Decoder
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config

ANY_TOPIC = Config(topics=("*",))  # without a parameter file, a topic is known by its type alone
_BATCH_BYTES = 2**22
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
        times, origins, messages, sizes = list[int](), list[Origin](), list[Message | bytes](), [0]
        for records in filter(None, self.bag.read(self._channels.__contains__, start, end)):
            arrivals, topics, given = zip(*records, strict=True)
            keys = list(map(id, topics))  # far quicker to hash than a Topic
            channels = {
                key: self._channels[topic] for key, topic in dict(zip(keys, topics, strict=True)).items()
            }
            decoded, weights = list(given), list(map(len, given))
            starts = map({key: each.decoder.as_is for key, each in channels.items()}.__getitem__, keys)
            is_as_is = np.fromiter(map(bytes.startswith, given, starts), np.bool_) & (
                np.array(weights) <= self._largest
            )
            for at in np.flatnonzero(~is_as_is).tolist():
                decoded[at] = self._decode(channels[keys[at]].decoder, given[at])
                weights[at] += self._spread(decoded[at])
            sizes[-1:] = accumulate(weights, initial=sizes[-1])
            times += arrivals
            origins += map({key: each.origin for key, each in channels.items()}.__getitem__, keys)
            messages += decoded
            while times:
                full = min(
                    bisect_right(sizes, sizes[0] + _BATCH_BYTES), bisect_right(times, times[0] + self.span)
                )
                if full >= len(times):
                    break
                yield Batch(times[:full], origins[:full], messages[:full])
                del times[:full], origins[:full], messages[:full], sizes[:full]
        if times:
            yield Batch(times, origins, messages)

    def beliefs(self) -> Iterator[tuple[int, Belief]]:
        """Each with the time of its arrival."""
        for batch in self.batches():
            yield from batch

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
