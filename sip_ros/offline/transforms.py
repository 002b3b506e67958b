"""Where frames were, by the rules of tf2: a tree of transforms, each interpolated between its own stamps."""

import math
from array import array
from bisect import bisect_right
from typing import NamedTuple

from sip_ros.service.belief import SECOND, Point

LONGEST_GAP = 10 * SECOND  # between two stamps that are interpolated: as long as tf2 remembers by default
SLACK = SECOND // 10  # tf2 never extrapolates, but a recording starts and ends between two transforms

Quaternion = tuple[float, float, float, float]  # x, y, z, w


class Pose(NamedTuple):
    """Of a child frame in its parent's."""

    origin: Point = Point(0.0, 0.0, 0.0)
    turn: Quaternion = (0.0, 0.0, 0.0, 1.0)

    def place(self, point: Point) -> Point:
        """A point of the child's frame, in the parent's."""
        (x, y, z, w), (ox, oy, oz), px, py, pz = self.turn, self.origin, point.x, point.y, point.z
        tx, ty, tz = 2 * (y * pz - z * py), 2 * (z * px - x * pz), 2 * (x * py - y * px)
        return Point(
            ox + px + w * tx + y * tz - z * ty,
            oy + py + w * ty + z * tx - x * tz,
            oz + pz + w * tz + x * ty - y * tx,
        )

    def of_child(self, child: "Pose") -> "Pose":
        (x, y, z, w), (a, b, c, d) = self.turn, child.turn
        turn = (
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )
        return Pose(self.place(child.origin), turn)

    def inverse(self) -> "Pose":
        x, y, z, w = self.turn
        back = Pose(turn=(-x, -y, -z, w))
        return Pose(back.place(Point(*(-each for each in self.origin))), back.turn)

    def towards(self, other: "Pose", part: float) -> "Pose":
        """Along a straight line, and the shortest arc."""
        cosine = sum(a * b for a, b in zip(self.turn, other.turn, strict=True))
        angle, mine, theirs = math.acos(min(abs(cosine), 1.0)), 1 - part, part
        if angle > 1e-6:
            mine, theirs = (math.sin(each * angle) / math.sin(angle) for each in (mine, theirs))
        theirs = math.copysign(theirs, cosine)
        x, y, z, w = (mine * a + theirs * b for a, b in zip(self.turn, other.turn, strict=True))
        origin = Point(*(a + part * (b - a) for a, b in zip(self.origin, other.origin, strict=True)))
        return Pose(origin, (x, y, z, w))


class _Link:
    """One frame's transforms, in order of their stamps."""

    def __init__(self) -> None:
        self.stamps, self.numbers, self.parents = array("q"), array("d"), list[str]()
        self.is_static = False

    def at(self, stamp: int) -> tuple[str, Pose | None]:
        """The parent, and the pose in it if that is known then."""
        if self.is_static:
            return self.parents[0], self._pose(0)
        after = bisect_right(self.stamps, stamp)
        before, later = max(after - 1, 0), min(after, len(self.stamps) - 1)
        gap = self.stamps[later] - self.stamps[before]
        if 0 < gap <= LONGEST_GAP:
            if self.parents[before] != self.parents[later]:
                return self.parents[before], self._pose(before)
            part = (stamp - self.stamps[before]) / gap
            return self.parents[before], self._pose(before).towards(self._pose(later), part)
        miss, nearest = min((abs(self.stamps[each] - stamp), each) for each in (before, later))
        return self.parents[nearest], self._pose(nearest) if miss <= SLACK else None

    def _pose(self, place: int) -> Pose:
        px, py, pz, x, y, z, w = self.numbers[7 * place : 7 * place + 7]
        return Pose(Point(px, py, pz), (x, y, z, w))


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, parent: str, child: str, stamp: int | None, pose: Pose) -> None:
        """With no stamp it is static, and replaces what came before. One that tf2 would refuse is ignored."""
        length = math.hypot(*pose.turn)
        if not (
            parent
            and child
            and parent != child
            and abs(length - 1) < 0.01
            and math.isfinite(sum(pose.origin))
        ):
            return
        link = self._links.get(child)
        if link is None or link.is_static or stamp is None:
            link = self._links[child] = _Link()
            link.is_static = stamp is None
        place = bisect_right(link.stamps, stamp or 0)
        link.stamps.insert(place, stamp or 0)
        link.parents.insert(place, parent)
        link.numbers[7 * place : 7 * place] = array(
            "d", (*pose.origin, *(each / length for each in pose.turn))
        )

    def locate(self, frame: str, stamp: int, wanted: str) -> tuple[str, Pose | None]:
        """The frame's pose in `wanted` or, if its tree lacks that, in the tree's root; and which of the two.

        The pose is None if a transform on the way is not known at that time.
        """
        mine, theirs = self._ancestors(frame, stamp), self._ancestors(wanted, stamp)
        for name, pose in mine.items():
            if name in theirs:
                other = theirs[name]
                return wanted, pose and other and (pose if name == wanted else other.inverse().of_child(pose))
        return mine.popitem()

    def _ancestors(self, frame: str, stamp: int) -> dict[str, Pose | None]:
        """The frame's pose in itself, in its parent, and so on."""
        pose: Pose | None = Pose()
        found = {frame: pose}
        while link := self._links.get(frame):
            frame, step = link.at(stamp)
            if frame in found:  # a loop
                break
            found[frame] = pose = pose and step and step.of_child(pose)
        return found
