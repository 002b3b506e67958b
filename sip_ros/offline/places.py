"""Anchors in a fixed frame, by a bag's /tf and /tf_static, so that maps and places do not move with the vehicle."""

from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import chain

import numpy as np
from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import fields_decoder
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.records import FOREVER, Topic
from sip_ros.offline.transforms import LONGEST_GAP, Pose, Transforms
from sip_ros.service.batch import Batch
from sip_ros.service.belief import Point, is_still, stamp_of
from sip_ros.service.codec import wire
from sip_ros.service.config import Config

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
_MOST_NAMED = 5


class Places:
    """The fixed frame is `marker_frame` or, in a tree without it, the root. Transforms are read when first needed."""

    def __init__(self, bag: Bag, config: Config, start: int = -FOREVER, end: int = FOREVER) -> None:
        self._bag, self._config, self._fixed = bag, config, config.frame("")
        self._span = max(start - LONGEST_GAP, -FOREVER), min(end + LONGEST_GAP, FOREVER)
        self._namespaces = {_namespace(topic) for topic in bag.topics if topic.type == TF_MESSAGE}
        self._trees: dict[str | None, Transforms] = {}
        self._moving, self._untimely = Counter[str](), Counter[str]()
        self.locate = lru_cache(64)(self._locate)

    def fix(self, batch: Batch) -> None:
        """Move its anchors, and name their new frames. Those that cannot be placed are dropped."""
        frames, rows = [self._config.frame(kind.frame) for kind in batch.kinds], batch.rows
        is_other = np.array([frame != self._fixed for frame in frames], np.bool_)
        places = np.flatnonzero(is_other[rows[:, wire.KIND]] & (rows[:, wire.ANCHORS + 1] > 0))
        columns = (
            rows[places, wire.KIND],
            rows[places, wire.STAMP],
            *batch.of_messages([wire.ARRIVAL, wire.ORIGIN])[places].T,
        )
        kinds, moves = dict[tuple[int, str], int](), []
        for place, kind, stamp, now, origin in zip(
            places.tolist(), *(each.tolist() for each in columns), strict=True
        ):
            fixed, pose = self.locate(frames[kind], stamp or now, batch.origins[origin].topic)
            if pose is None:
                self._untimely[frames[kind]] += 1
            elif fixed != self._fixed and not is_still(fixed):
                self._moving[fixed] += 1
            if fixed != frames[kind]:
                if (kind, fixed) not in kinds:
                    kinds[kind, fixed] = len(batch.kinds)
                    batch.kinds.append(batch.kinds[kind]._replace(frame=fixed))
                moves.append((place, kinds[kind, fixed], pose))
        for place, kind, pose in moves:
            rows[place, wire.KIND] = kind
            if pose is None:
                rows[place, wire.ANCHORS + 1] = 0
        if posed := [(place, (*pose.origin, *pose.turn)) for place, _, pose in moves if pose]:
            owners, anchors = batch.anchors_at(np.array([place for place, _ in posed]))
            poses = np.array([numbers for _, numbers in posed])[owners].T
            with np.errstate(all="ignore"):  # an anchor may be NaN or infinite
                moved = Pose(Point(*poses[:3]), tuple(poses[3:])).place(Point(*batch.positions[anchors].T))
            batch.positions[anchors] = np.transpose(moved)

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
