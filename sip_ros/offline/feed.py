"""A bag as the explainer would have heard it: which topics carry beliefs, and how each is decoded."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import fields_decoder, known_types, types_of
from sip_ros.offline.bag.reader import Bag, describe_topics
from sip_ros.offline.bag.records import FOREVER, Topic
from sip_ros.service.belief import Belief, BeliefArray, Message, Undecodable
from sip_ros.service.codec.decoding import Decoder
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config
from sip_ros.service.instance import Unnamed

ANY_TOPIC = Config(topics=("*",))  # without a parameter file, a topic is known by its type alone


class NoBeliefsError(InputError):
    """The bag is sound, but there is nothing in it to explain."""


class Channel(NamedTuple):
    name: str
    decoder: Decoder
    publisher: Unnamed | None  # set where the topic had several, for a bag does not say which sent what


class Feed:
    def __init__(self, bag: Bag, config: Config, names: Mapping[str, Names]) -> None:
        self.bag, self.config, self._names = bag, config, names
        self.period = round(1e9 / self.config.rate)
        self._channels: dict[Topic, Channel] = {}
        unusable = []
        for topic in bag.topics:
            if self.config.topic_matches(topic.name, topic.type):
                try:
                    several = topic.qos.count("durability:") > 1  # rosbag2 lists a profile for each publisher
                    self._channels[topic] = Channel(
                        topic.name, self._decoder(topic), Unnamed() if several else None
                    )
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

    def messages(
        self, start: int = -FOREVER, end: int = FOREVER
    ) -> Iterator[tuple[int, Channel, Message, int]]:
        """Time of arrival, channel, message and size. No other topic is decoded."""
        channels: dict[int, Channel] = {}  # by identity, which is far quicker to hash than a Topic
        largest = self.config.max_message_mb * 1e6
        for batch in self.bag.read(self._channels.__contains__, start, end):
            for time, topic, data in batch:
                channel = channels.get(id(topic)) or channels.setdefault(id(topic), self._channels[topic])
                size = len(data)
                try:
                    if size > largest:
                        raise ValueError(f"it has {size / 1e6:.0f} MB, which is more than max_message_mb")
                    message = channel.decoder.decode(data, self._names)
                except (SerdeError, ValueError, IndexError) as error:
                    message = Undecodable(f"the message cannot be decoded as {topic.type}: {error}")
                yield time, channel, message, size

    def beliefs(self, end: int = FOREVER) -> Iterator[Belief]:
        for _, _, message, _ in self.messages(end=end):
            if not isinstance(message, Undecodable):
                yield from message.beliefs if isinstance(message, BeliefArray) else [message]

    def _decoder(self, topic: Topic) -> Decoder:
        via = self.config.input_for(topic.name, topic.type)
        if via is None and types_of(topic) is not known_types():
            raise InputError(f"the bag's {topic.type} is not this version's; name its fields under `inputs`")
        return Decoder(topic.type, via, fields_decoder(topic))
