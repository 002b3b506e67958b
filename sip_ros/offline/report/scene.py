"""The bag's own markers, such as a road and its traffic, flattened for the view from above.

Decoding markers is slow and they are bulky. Topics that fit the budget are taken whole, and the others only
around the listed holds and hesitations.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import types_of
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.records import Record, Topic
from sip_ros.offline.places import Places
from sip_ros.offline.replay import Findings
from sip_ros.offline.republish import MARKER_ARRAY, MARKERS
from sip_ros.offline.transforms import Pose
from sip_ros.service.belief import SECOND, Point, stamp_of
from sip_ros.service.config import Config
from sip_ros.service.display.fields import ADD, DELETE_ALL

_BUDGET = 20_000_000  # bytes of messages
_AROUND = 2 * SECOND
_SOLIDS = {1: "box", 2: "round", 3: "round"}  # by Marker.type
_PATHS = {4: "strip", 5: "lines", 11: "triangles"}
_MOST_FOLLOWED = 4  # frames that markers are locked to; each costs a transform for every sample


class Footprint(NamedTuple):
    top: float
    frame: str
    kind: str
    colour: str
    x: float
    y: float
    yaw: float
    length: float
    width: float
    points: list[float]


Shown: TypeAlias = tuple[int, int, Footprint]  # from when, and until when


class Scenery:
    """A marker is placed in the fixed frame by the transform at its stamp. A locked one moves with its own frame."""

    def __init__(self, bag: Bag, config: Config, findings: Findings) -> None:
        self._bag, self._fixed, self._findings = bag, config.frame(""), findings
        self._frame, self._places = config.frame, Places(bag, config, end=findings.end)
        self._followed: dict[str, str] = {}  # each frame, and a topic whose markers are locked to it

    def read(self, times: Sequence[int]) -> dict[str, object]:
        """For `scene.js`: each shape behind its offsets, the lowest first; and the followed frames at these times."""
        offset, start = self._findings.clock.offset, self._findings.start
        shapes = [
            (round(offset(since), 3), round(offset(until), 3), *shape[1:])
            for since, until, shape in sorted(self._shown(), key=lambda shown: shown[2].top)
            if until > start
        ]
        return {"scene": shapes, "motions": [self._motion(*pair, times) for pair in self._followed.items()]}

    def _shown(self) -> list[Shown]:
        bag, last = self._bag, self._findings.end
        sizes: Counter[str] = Counter()
        for _, topic, data in chain.from_iterable(bag.read(_is_scenery, end=last)):
            sizes[topic.name] += len(data)
        whole, budget = set(), _BUDGET
        for name, size in sorted(sizes.items(), key=lambda item: item[::-1]):
            if size <= budget:
                whole.add(name)
                budget -= size
        records = bag.read(lambda topic: _is_scenery(topic) and topic.name in whole, end=last)
        shown = list(self._follow(chain.from_iterable(records), last + 1))
        for start, end in _windows(self._findings) if len(whole) < len(sizes) else ():
            near = []
            for record in chain.from_iterable(
                bag.read(lambda t: _is_scenery(t) and t.name not in whole, start, end)
            ):
                near.append(record)
                if (budget := budget - len(record[2])) < 0:
                    return shown
            shown += self._follow(near, end)
        return shown

    def _follow(self, records: Iterable[Record], end: int) -> Iterator[Shown]:
        """As RViz does: a marker stays until it is replaced or deleted, or its lifetime is over."""
        live: dict[tuple[str, str, int], Shown] = {}
        for time, topic, data in records:
            for marker in _markers(topic, data):
                key = (topic.name, marker.ns, marker.id)
                shape, since = self._placed(marker, topic.name, time) if marker.action == ADD else None, time
                for gone in [k for k in live if k[0] == topic.name] if marker.action == DELETE_ALL else [key]:
                    if (old := live.pop(gone, None)) and old[2] == shape and old[1] >= time:
                        since = old[0]
                    elif old:
                        yield old[0], min(old[1], time), old[2]
                if shape:
                    lifetime = marker.lifetime.sec * SECOND + marker.lifetime.nanosec
                    live[key] = (since, min(time + lifetime, end) if lifetime > 0 else end, shape)
        yield from live.values()

    def _placed(self, marker: Any, topic: str, time: int) -> Footprint | None:
        frame, place, turn = (
            self._frame(marker.header.frame_id),
            marker.pose.position,
            marker.pose.orientation,
        )
        pose = Pose(Point(place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w))
        if frame == self._fixed:
            return _flatten(marker, frame, pose)
        if marker.frame_locked and (frame in self._followed or len(self._followed) < _MOST_FOLLOWED):
            self._followed[frame] = topic
            return _flatten(marker, frame, pose)
        stamp = stamp_of(marker.header)
        fixed, moved = self._places.locate(
            frame, self._bag.clock.steady(stamp, time) if stamp else time, topic
        )
        return moved and _flatten(marker, fixed, moved.of_child(pose))

    def _motion(self, frame: str, topic: str, times: Sequence[int]) -> dict[str, object]:
        """Wherever it changes: the offset, and the fixed frame with x, y and yaw in it, if they are known."""
        poses: list[tuple[float, tuple[str, float, float, float] | None]] = []
        for time in times:
            fixed, pose = self._places.locate(frame, time, topic)
            flat = pose and (fixed, round(pose.origin.x, 2), round(pose.origin.y, 2), round(_yaw(pose), 3))
            if not poses or poses[-1][1] != flat:
                poses.append((self._findings.clock.offset(time), flat))
        return {"frame": frame, "poses": poses}


def _is_scenery(topic: Topic) -> bool:
    return topic.type == MARKER_ARRAY and not topic.name.endswith(MARKERS)


def _windows(findings: Findings) -> Iterator[tuple[int, int]]:
    taken: list[int] = []
    for peak in (*(hold.peak for hold in findings.holds), *(doubt.peak for doubt in findings.hesitations)):
        if all(abs(peak - other) > _AROUND for other in taken):
            taken.append(peak)
            yield peak - _AROUND, peak + _AROUND


def _markers(topic: Topic, data: bytes) -> Any:
    with suppress(InputError, SerdeError, IndexError):  # scenery is not worth failing for
        message: Any = types_of(topic).deserialize_cdr(data, topic.type)
        return message.markers
    return ()


def _yaw(pose: Pose) -> float:
    x, y, z, w = pose.turn
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def _flatten(marker: Any, frame: str, pose: Pose) -> Footprint | None:
    kind = _SOLIDS.get(marker.type) or _PATHS.get(marker.type)
    place, scale = pose.origin, marker.scale
    colour = marker.colors[0] if marker.colors and marker.type in _PATHS else marker.color
    channels = (colour.r, colour.g, colour.b, colour.a)
    top = place.z + (scale.z / 2 if marker.type in _SOLIDS else 0)
    points = [round(value, 2) for point in marker.points for value in (point.x, point.y)]
    x, y, yaw, length, width = (
        round(n, 2) for n in (place.x, place.y, _yaw(pose), abs(scale.x), abs(scale.y))
    )
    if kind is None or not math.isfinite(sum((top, x, y, yaw, length, width, *points, *channels))):
        return None
    css = "#" + bytes(round(255 * min(max(channel, 0), 1)) for channel in channels).hex()
    return Footprint(top, frame, kind, css, x, y, yaw, length, width, points)
