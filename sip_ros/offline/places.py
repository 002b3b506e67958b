"""Anchors in a fixed frame, by a bag's /tf and /tf_static, so that maps and places do not move with the vehicle."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import fields_decoder
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.records import FOREVER, Topic
from sip_ros.offline.transforms import LONGEST_GAP, Pose, Transforms
from sip_ros.service.belief import Anchor, Belief, BeliefArray, Header, Point
from sip_ros.service.config import Config
from sip_ros.service.instance import stamp_of

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
_STILL = ("map", "odom", "world", "earth", "utm")  # by convention, frames that do not move with the vehicle
_MOST_NAMED = 5


@dataclass(slots=True)
class _Moved:
    """Few anchors are ever looked at, so each is moved only then."""

    anchors: Iterable[Anchor]
    pose: Pose

    def __iter__(self) -> Iterator[Anchor]:
        return (Anchor(a.feature, a.object_id, self.pose.place(a.position)) for a in self.anchors)


class Places:
    """The fixed frame is `marker_frame` or, in a tree without it, the root. Transforms are read when first needed."""

    def __init__(self, bag: Bag, config: Config, start: int = -FOREVER, end: int = FOREVER) -> None:
        self._bag, self._config, self._fixed = bag, config, config.frame("")
        self._span = max(start - LONGEST_GAP, -FOREVER), min(end + LONGEST_GAP, FOREVER)
        self._namespaces = {_namespace(topic) for topic in bag.topics if topic.type == TF_MESSAGE}
        self._trees: dict[str | None, Transforms] = {}
        self._moving, self._untimely = Counter[str](), Counter[str]()
        self.locate = lru_cache(64)(self._locate)

    def fixed(self, message: Belief | BeliefArray, topic: str, now: int) -> Belief | BeliefArray:
        if isinstance(message, Belief):
            return self._moved(message, Header(), topic, now)
        return message._replace(
            beliefs=[self._moved(each, message.header, topic, now) for each in message.beliefs]
        )

    def warnings(self) -> list[str]:
        return [
            *(
                f"no transform from {frame} to {self._fixed} is in the bag, so the places of {count:,} beliefs are "
                f"in {frame}: if that moves, they are not places on a map. Record /tf and /tf_static, or set "
                "marker_frame to your fixed frame"
                for frame, count in self._moving.most_common(_MOST_NAMED)
            ),
            *(
                f"{count:,} beliefs in {frame} have no place, as the bag has no transform for the time of their stamps"
                for frame, count in self._untimely.most_common(_MOST_NAMED)
            ),
        ]

    def _moved(self, belief: Belief, outer: Header, topic: str, now: int) -> Belief:
        named = belief.header.frame_id or outer.frame_id
        if named == self._fixed or (frame := self._config.frame(named)) == self._fixed:
            return belief
        if next(iter(belief.anchors), None) is None:
            return belief
        fixed, pose = self.locate(frame, stamp_of(belief.header) or stamp_of(outer) or now, topic)
        if pose is None:
            self._untimely[frame] += 1
        elif fixed != self._fixed and fixed.rpartition("/")[2] not in _STILL:
            self._moving[fixed] += 1
        if fixed == frame:
            return belief
        anchors = () if pose is None else _Moved(belief.anchors, pose)
        return belief._replace(header=Header(belief.header.stamp, fixed), anchors=anchors)

    def _locate(self, frame: str, stamp: int, topic: str = "") -> tuple[str, Pose | None]:
        """The fixed frame, and this one's pose in it: None if that is not known at the time.

        Where vehicles have a /tf each, the one in the topic's namespace counts.
        """
        near = [space for space in self._namespaces if topic.startswith(space) or len(self._namespaces) == 1]
        space = max(near, key=len, default=None)
        if space not in self._trees:
            self._trees[space] = self._read(space)
        return self._trees[space].locate(frame, stamp, self._fixed)

    def _read(self, namespace: str | None) -> Transforms:
        tree, bag = Transforms(), self._bag
        for topic in bag.topics:
            if topic.type == TF_MESSAGE and _namespace(topic) == namespace:
                try:
                    self._add(tree, topic)
                except InputError as error:
                    bag.lose(topic.name, f"not read, because {error}")
        return tree

    def _add(self, tree: Transforms, topic: Topic) -> None:
        decode, clock, is_static = fields_decoder(topic), self._bag.clock, topic.name.endswith("tf_static")
        span = (-FOREVER, FOREVER) if is_static else self._span
        for time, _, data in chain.from_iterable(self._bag.read(topic.__eq__, *span)):
            with suppress(SerdeError, ValueError, IndexError, AttributeError):  # one is bridged like any gap
                for each in decode(data).transforms:
                    stamp, at, turn = (
                        stamp_of(each.header),
                        each.transform.translation,
                        each.transform.rotation,
                    )
                    tree.add(
                        each.header.frame_id.strip("/ "),
                        each.child_frame_id.strip("/ "),
                        None if is_static else clock.steady(stamp, time) if clock.stepped else stamp,
                        Pose(Point(at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)),
                    )


def _namespace(topic: Topic) -> str:
    return topic.name.rpartition("/")[0] + "/"
