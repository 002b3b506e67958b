"""A replay as a bag: what the node would have published, beside a copy of the original if that is wanted."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import defined, known_topic, known_types, types_of
from sip_ros.offline.bag.origin import ORIGIN, described, origin_of
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.records import Row, Topic
from sip_ros.offline.bag.writer import BagWriter
from sip_ros.service.codec.encoding import encode_markers, encode_vehicle
from sip_ros.service.codec.explanations import encode_explanations
from sip_ros.service.config import Config
from sip_ros.service.display.markers import Painter
from sip_ros.service.display.sentences import Narrator
from sip_ros.service.entry import Chunk

EXPLANATIONS, MARKERS, VEHICLE = "/explainer/explanations", "/explainer/markers", "/explainer/vehicle"
_EXPLANATION_ARRAY, MARKER_ARRAY = "sip_ros/msg/ExplanationArray", "visualization_msgs/msg/MarkerArray"
_MOST_LATCHED = 100  # per topic; /tf_static has one from each publisher
_MOST_NAMED = 10


class Republisher:
    """Our messages get the times that the recorder's clock showed, as the originals have them."""

    def __init__(
        self, writer: BagWriter, config: Config, bag: Bag, start: int, end: int, original: bool
    ) -> None:
        self._writer, self._config, self._clock = writer, config, bag.clock
        # A marker lives for some periods, and 0 stands for ever: pausing the player then freezes the picture.
        self._lasting = replace(config, rate=math.inf)
        self._narrator, self._painter = Narrator(), Painter()
        self._foreign: list[str] = []
        self._keys: dict[int, int] = {}  # by the identity of a Topic, which is far quicker to hash
        self._copies: dict[Topic, int] = {}
        self._originals: Iterator[Row] = iter(())
        if original:
            self._copy_all_but_messages(bag)
            self._originals = _originals(bag, start, end)
        self._explanations = self._add_ours(EXPLANATIONS, _EXPLANATION_ARRAY)
        self._vehicle = self._add_ours(VEHICLE, "sip_ros/msg/Vehicle")
        self._markers = self._add_ours(MARKERS, MARKER_ARRAY) if config.markers else None
        writer.custom_data[ORIGIN] = origin_of(bag).part(start - bag.start, end - bag.start).text
        self._original = next(self._originals, None)

    def add(self, chunk: Chunk) -> None:
        for tick in chunk.ticks:
            self._copy_until(tick.time)
            spoken = self._narrator.narrate(tick) if self._config.sentences else None
            shift = self._clock.era(tick.time).shift
            self._writer.write(
                self._explanations, tick.time - shift, encode_explanations(tick, spoken, shift)
            )
            self._writer.write(self._vehicle, tick.time - shift, encode_vehicle(tick, shift))
            if self._markers is not None and any(drawing := self._painter.draw(tick, self._config)):
                markers = encode_markers(drawing, tick.time, self._lasting, shift=shift)
                self._writer.write(self._markers, tick.time - shift, markers)

    def warnings(self) -> list[str]:
        """What the copy lacks."""
        found = []
        for lacking, advice in ((self._writer.left_out, "; an .mcap file keeps them"), (self._foreign, "")):
            if lacking:
                more = f" and {len(lacking) - _MOST_NAMED:,} more" if lacking[_MOST_NAMED:] else ""
                found.append(
                    f"{self._writer.path} has no place for {', '.join(lacking[:_MOST_NAMED])}{more}{advice}"
                )
        return found

    def _add_ours(self, name: str, type_name: str) -> int:
        """SQLite holds one definition of a type, so the bag's is used where it means the same as ours."""
        ours = known_topic(name, type_name)
        for theirs in (defined(topic) for topic in self._copies if topic.type == type_name):
            with suppress(InputError):
                if types_of(theirs) is known_types():
                    ours = replace(
                        ours, definition=theirs.definition, definition_encoding=theirs.definition_encoding
                    )
                    break
        return self._writer.add(ours)

    def _copy_all_but_messages(self, bag: Bag) -> None:
        names, writer = {topic.name for topic in bag.topics}, self._writer
        for topic in bag.topics:
            name = topic.name
            while topic.name in (EXPLANATIONS, MARKERS, VEHICLE) and name in names:
                name = f"/recorded{name}"  # what the live node said stays, under another name
            self._copies[topic] = writer.add(replace(defined(topic), name=name))
        extras = bag.extras()
        for record in chain.from_iterable(of_file.records for of_file in extras):
            writer.attach(record)
        self._foreign = list(dict.fromkeys(chain.from_iterable(of_file.foreign for of_file in extras)))
        writer.ros_distro, writer.custom_data = described(extras)

    def _copy_until(self, time: int) -> None:
        while self._original is not None and self._original[0] <= time:
            _, topic, data, logged, published, sequence = self._original
            if id(topic) not in self._keys:
                self._keys[id(topic)] = self._copies.get(topic) or self._writer.add(topic)
            self._writer.write(self._keys[id(topic)], logged, data, published, sequence)
            self._original = next(self._originals, None)


def _originals(bag: Bag, start: int, end: int) -> Iterator[Row]:
    """The bag's own messages. Latched ones from before `start`, such as /tf_static, are moved up to it."""
    latched: dict[Topic, deque[Row]] = defaultdict(lambda: deque(maxlen=_MOST_LATCHED))
    logged = start - bag.clock.era(start).shift
    earlier = bag.read(lambda topic: topic.latched, end=start - 1, for_copy=True)
    for _, topic, data, was_logged, published, sequence in chain.from_iterable(earlier):
        latched[topic].append(
            (start, topic, data, logged, logged if published == was_logged else published, sequence)
        )
    yield from chain.from_iterable(latched.values())
    yield from chain.from_iterable(bag.read(start=start, end=end, for_copy=True))
