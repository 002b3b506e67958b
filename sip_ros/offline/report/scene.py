"""The bag's own markers, such as a road and its traffic, flattened for the view from above.

Decoding markers is slow and they are bulky. Topics that fit the budget are taken whole, and the others only
around the largest hesitations.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from rosbags.serde import SerdeError

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import types_of
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.records import Record, Topic
from sip_ros.offline.replay import Findings
from sip_ros.offline.republish import MARKER_ARRAY, MARKERS
from sip_ros.service.belief import SECOND
from sip_ros.service.display.fields import ADD, DELETE_ALL

_BUDGET = 20_000_000  # bytes of messages
_AROUND = 2 * SECOND
_SOLIDS = {1: "box", 2: "round", 3: "round"}  # by Marker.type
_PATHS = {4: "strip", 5: "lines", 11: "triangles"}

Shape = tuple[Any, ...]  # top, frame, kind, colour, x, y, yaw, length, width, points


def read_scene(bag: Bag, findings: Findings) -> list[Shape]:
    """Each shape with the offsets at which it appears and goes in front. The lowest come first."""
    sizes: Counter[str] = Counter()
    for _, topic, data in chain.from_iterable(bag.read(_is_scenery, end=findings.end)):
        sizes[topic.name] += len(data)
    whole, budget = set(), _BUDGET
    for name, size in sorted(sizes.items(), key=lambda item: item[::-1]):
        if size <= budget:
            whole.add(name)
            budget -= size
    records = bag.read(lambda topic: _is_scenery(topic) and topic.name in whole, end=findings.end)
    shown = list(_follow(chain.from_iterable(records), findings.end + 1))
    for start, end in _windows(findings) if len(whole) < len(sizes) else ():
        near = []
        for record in chain.from_iterable(
            bag.read(lambda t: _is_scenery(t) and t.name not in whole, start, end)
        ):
            near.append(record)
            if (budget := budget - len(record[2])) < 0:
                break
        if budget < 0:
            break
        shown += _follow(near, end)
    offset = findings.clock.offset
    return [
        (round(offset(since), 3), round(offset(until), 3), *shape[1:])
        for since, until, shape in sorted(shown, key=lambda entry: entry[2][0])
        if until > findings.start
    ]


def _is_scenery(topic: Topic) -> bool:
    return topic.type == MARKER_ARRAY and not topic.name.endswith(MARKERS)


def _windows(findings: Findings) -> Iterator[tuple[int, int]]:
    taken: list[int] = []
    for doubt in findings.hesitations:
        if all(abs(doubt.peak - other) > _AROUND for other in taken):
            taken.append(doubt.peak)
            yield doubt.peak - _AROUND, doubt.peak + _AROUND


def _follow(records: Iterable[Record], end: int) -> Iterator[tuple[int, int, Shape]]:
    """As RViz does: a marker stays until it is replaced or deleted, or its lifetime is over."""
    live: dict[tuple[str, str, int], tuple[int, int, Shape]] = {}
    for time, topic, data in records:
        for marker in _markers(topic, data):
            key = (topic.name, marker.ns, marker.id)
            shape, since = _flatten(marker) if marker.action == ADD else None, time
            for gone in [k for k in live if k[0] == topic.name] if marker.action == DELETE_ALL else [key]:
                if (old := live.pop(gone, None)) and old[2] == shape and old[1] >= time:
                    since = old[0]
                elif old:
                    yield old[0], min(old[1], time), old[2]
            if shape:
                lifetime = marker.lifetime.sec * SECOND + marker.lifetime.nanosec
                live[key] = (since, min(time + lifetime, end) if lifetime > 0 else end, shape)
    yield from live.values()


def _markers(topic: Topic, data: bytes) -> Any:
    with suppress(InputError, SerdeError, IndexError):  # scenery is not worth failing for
        message: Any = types_of(topic).deserialize_cdr(data, topic.type)
        return message.markers
    return ()


def _flatten(marker: Any) -> Shape | None:
    kind = _SOLIDS.get(marker.type) or _PATHS.get(marker.type)
    place, turn, scale = marker.pose.position, marker.pose.orientation, marker.scale
    colour = marker.colors[0] if marker.colors and marker.type in _PATHS else marker.color
    channels = (colour.r, colour.g, colour.b, colour.a)
    yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y * turn.y + turn.z * turn.z))
    top = place.z + (scale.z / 2 if marker.type in _SOLIDS else 0)
    points = [round(value, 2) for point in marker.points for value in (point.x, point.y)]
    numbers = [round(value, 2) for value in (place.x, place.y, yaw, abs(scale.x), abs(scale.y))]
    if kind is None or not math.isfinite(top + sum(numbers) + sum(points) + sum(channels)):
        return None
    css = "#" + bytes(round(255 * min(max(channel, 0), 1)) for channel in channels).hex()
    return (top, marker.header.frame_id.strip("/ "), kind, css, *numbers, points)
