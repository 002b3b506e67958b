"""The vehicle's answer, the markers and the diagnostics, serialised for the node and for a replay's bag.

Filling message objects and converting them would be a third of the node's work. The layouts follow the order
of the fields in `msg/` and in `visualization_msgs/Marker`; `wire` has the rules of CDR. Stamps are `shift` earlier
than the times that they stand for.
"""

import struct
from functools import lru_cache
from itertools import chain

from sip_ros.service.belief import SECOND
from sip_ros.service.codec.cdr import PREAMBLE, count, field, stamp, string
from sip_ros.service.config import Config
from sip_ros.service.display.fields import ADD, DELETE, DELETE_ALL
from sip_ros.service.display.markers import Drawing, Mark
from sip_ros.service.entry import Tick
from sip_ros.service.health import Report

_TEXT_VIEW_FACING = 9
_LIFETIME_TICKS = 5
# By the bit 4 of where they start, which decides their padding.
_NUMBER = {0: struct.Struct("<4xd").pack, 4: struct.Struct("<d").pack}
_LOOK = {  # id, type and action; position, orientation, scale and colour
    0: struct.Struct("<3i3d24x4d4f").pack,
    4: struct.Struct("<3i4x3d24x4d4f").pack,
}


def encode_vehicle(tick: Tick, shift: int = 0) -> bytes:
    """A `sip_ros/Vehicle`."""
    found = tick.vehicle
    out = bytearray(
        PREAMBLE + stamp(tick.time - shift) + field("") + field(found.action) + field(found.cause.value)
    )
    for names in (found.acting, found.holders, found.overruled, found.silent):
        out += count(len(names)) + b"".join(map(field, names))
    out += _NUMBER[len(out) & 4](found.release) + count(sum(map(len, found.shares.values())))
    for name, own in found.shares.items():
        for feature, share in own.items():
            out += field(name) + field(feature)
            out += _NUMBER[len(out) & 4](share)
    out += count(len(found.facts))
    for instance, feature, value, chance, _, _ in found.facts:
        out += field(instance) + field(feature) + field(value)
        out += _NUMBER[len(out) & 4](chance)
    return bytes(out + string(found.text))


def encode_diagnostics(report: Report, name: str, time: int) -> bytes:
    """A `diagnostic_msgs/DiagnosticArray`, with one status."""
    texts = name, report.message, "none"  # the last is the hardware
    head = PREAMBLE + stamp(time) + field("") + count(1) + count(report.level) + b"".join(map(field, texts))
    return head + count(len(report.values)) + b"".join(map(field, chain.from_iterable(report.values.items())))


def encode_markers(
    drawing: Drawing, time: int, config: Config, *, delete_all: bool = False, shift: int = 0
) -> bytes:
    """A `visualization_msgs/MarkerArray`."""
    changes = [(mark, DELETE) for mark in drawing.deleted] + [(mark, ADD) for mark in drawing.marks]
    if delete_all:
        changes.append((Mark("", 0, config.marker_frame, 0, 0, 0, "", 0, (0, 0, 0), 0), DELETE_ALL))
    now, lifetime = stamp(time - shift), round(_LIFETIME_TICKS / config.rate * SECOND)
    out = bytearray(PREAMBLE + count(len(changes)))
    for (ns, number, frame, x, y, z, text, size, (red, green, blue), alpha, held), action in changes:
        out += stamp(held - shift) if held else now
        out += field(frame)
        out += field(ns)
        # RViz takes a text's scale.x as the width of a space.
        out += _LOOK[len(out) & 4](
            number, _TEXT_VIEW_FACING, action, x, y, z, 1, size / 2, size, size, red, green, blue, alpha
        )
        out += _after_color(text, lifetime, not held)
    return bytes(out[:-3] if changes else out)  # the last field is one byte, with nothing to be padded for


@lru_cache(maxsize=2048)
def _after_color(text: str, lifetime: int, is_locked: bool) -> bytes:
    """A locked mark is placed by the latest transform, since none may exist yet for the tick's time."""
    empty, none = field(""), count(0)
    texture, mesh = empty + stamp(0) + empty + empty + none, empty + empty + none + none
    return stamp(lifetime) + count(is_locked) + none + none + texture + none + field(text) + mesh
