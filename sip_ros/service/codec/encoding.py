"""The vehicle's answer, the markers and the diagnostics, serialised for the node and for a replay's bag.

Filling message objects and converting them would be a third of the node's work. The layouts follow the order
of the fields in `msg/` and in `visualization_msgs/Marker`; `wire` has the rules of CDR. Stamps are `shift` earlier
than the times that they stand for.
"""

import struct
from itertools import chain

from sip_ros.service.belief import SECOND
from sip_ros.service.codec.cdr import PREAMBLE, align, count, field, stamp, string
from sip_ros.service.config import Config
from sip_ros.service.display.fields import ADD, DELETE, DELETE_ALL
from sip_ros.service.display.markers import Drawing, Mark
from sip_ros.service.entry import Tick
from sip_ros.service.health import Report

_TEXT_VIEW_FACING = 9
_LIFETIME_TICKS = 5
_number = struct.Struct("<d").pack
_identity = struct.Struct("<3i").pack
_look = struct.Struct("<10d4f").pack  # position, orientation, scale and colour


def encode_vehicle(tick: Tick, shift: int = 0) -> bytes:
    """A `sip_ros/Vehicle`."""
    found = tick.vehicle
    out = bytearray(
        PREAMBLE + stamp(tick.time - shift) + field("") + field(found.action) + field(found.cause.value)
    )
    for names in (found.acting, found.holders, found.overruled, found.silent):
        out += count(len(names)) + b"".join(map(field, names))
    align(out)
    out += _number(found.release)
    shares = [
        ((name, feature), share) for name, own in found.shares.items() for feature, share in own.items()
    ]
    for rows in (shares, [((each.instance, each.feature, each.value), each.chance) for each in found.facts]):
        out += count(len(rows))
        for texts, number in rows:
            out += b"".join(map(field, texts))
            align(out)
            out += _number(number)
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
    now, empty, none = stamp(time - shift), field(""), count(0)
    lifetime = stamp(round(_LIFETIME_TICKS / config.rate * SECOND))
    texture = empty + stamp(0) + empty + empty + none
    # A locked mark is placed by the latest transform, since none may exist yet for the tick's time.
    dated, locked = (lifetime + count(flag) + none + none + texture + none for flag in (0, 1))
    after_text = empty + empty + none + b"\0"  # no mesh
    out = bytearray(PREAMBLE + count(len(changes)))
    for (ns, number, frame, x, y, z, text, size, color, alpha, held), action in changes:
        out += (
            bytes(-len(out) & 3)
            + (stamp(held - shift) if held else now)
            + field(frame)
            + field(ns)
            + _identity(number, _TEXT_VIEW_FACING, action)
        )
        align(out)
        space = size / 2  # RViz takes a text's scale.x as the width of a space
        out += (
            _look(x, y, z, 0, 0, 0, 1, space, size, size, *color, alpha)
            + (dated if held else locked)
            + field(text)
            + after_text
        )
    return bytes(out)
