"""The output as serialised messages, which the node publishes and a replay writes to its bag.

Filling message objects and converting them would be a third of the node's work. The layouts follow the order
of the fields in `msg/` and in `visualization_msgs/Marker`; `wire` has the rules of CDR.
"""

import struct
from collections.abc import Sequence

from sip_ros.service.belief import SECOND
from sip_ros.service.codec.cdr import PREAMBLE, align, count, field, padded, string
from sip_ros.service.config import Config
from sip_ros.service.display.fields import ADD, DELETE, DELETE_ALL, explanation_fields
from sip_ros.service.display.markers import Drawing, Mark
from sip_ros.service.display.sentences import Sentences
from sip_ros.service.entry import Tick
from sip_ros.service.status import NAME_LIMIT

_TEXT_VIEW_FACING = 9
_LIFETIME_TICKS = 5
_time = struct.Struct("<iI").pack
_step_and_status = struct.Struct("<QB3x").pack
_results = struct.Struct("<5d2Id").pack
_number = struct.Struct("<d").pack
_identity = struct.Struct("<3i").pack
_look = struct.Struct("<10d4f").pack  # position, orientation, scale and colour


def encode_explanations(tick: Tick, spoken: Sequence[Sentences] | None = None, shift: int = 0) -> bytes:
    """A `sip_ros/ExplanationArray`. Here and below, stamps are `shift` earlier than the times that they stand for."""
    out = bytearray(PREAMBLE + _stamp(tick.time - shift) + field("") + count(len(tick.entries)))
    for entry, sentences in zip(tick.entries, spoken or [Sentences()] * len(tick.entries), strict=True):
        f = explanation_fields(entry, sentences)
        out += bytes(-len(out) & 3)
        out += _stamp(entry.stamp - shift) + field(entry.frame[:NAME_LIMIT]) + field(f["instance"])
        out += field(f["model"]) + field(f["model_hash"]) + field(f["probe"])
        align(out)
        out += _step_and_status(f["step"], f["status"]) + field(f["status_text"]) + field(f["action"])
        out += padded(string(f["planner_action"]) + bytes((f["action_differs"], f["binding"])))
        size = len(f["features"])
        out += count(size) + b"".join(map(field, f["features"]))
        for numbers in (f["shares"], f["opacity"], f["influence"]):
            out += count(size)
            if size:
                align(out)
                out += struct.pack(f"<{size}d", *numbers)
        out += count(size) + b"".join(map(field, f["likely_actions"]))
        align(out)
        window = f["influence_steps"], f["influence_missed"], f["influence_seconds"]
        out += _results(f["value"], f["total"], f["ceiling"], f["error"], f["policy_gap"], *window)
        out += field(f["if_it_knew"]) + field(f["together"]) + field(f["because"]) + string(f["why"])
    return bytes(out)


def encode_vehicle(tick: Tick, shift: int = 0) -> bytes:
    """A `sip_ros/Vehicle`."""
    found = tick.vehicle
    out = bytearray(
        PREAMBLE + _stamp(tick.time - shift) + field("") + field(found.action) + field(found.cause.value)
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


def encode_markers(
    drawing: Drawing, time: int, config: Config, *, delete_all: bool = False, shift: int = 0
) -> bytes:
    """A `visualization_msgs/MarkerArray`."""
    changes = [(mark, DELETE) for mark in drawing.deleted] + [(mark, ADD) for mark in drawing.marks]
    if delete_all:
        changes.append((Mark("", 0, config.marker_frame, 0, 0, 0, "", 0, (0, 0, 0), 0), DELETE_ALL))
    stamp, empty, none = _stamp(time - shift), field(""), count(0)
    lifetime = _stamp(round(_LIFETIME_TICKS / config.rate * SECOND))
    texture = empty + _stamp(0) + empty + empty + none
    # A locked mark is placed by the latest transform, since none may exist yet for the tick's time.
    dated, locked = (lifetime + count(flag) + none + none + texture + none for flag in (0, 1))
    after_text = empty + empty + none + b"\0"  # no mesh
    out = bytearray(PREAMBLE + count(len(changes)))
    for (ns, number, frame, x, y, z, text, size, color, alpha, held), action in changes:
        out += (
            bytes(-len(out) & 3)
            + (_stamp(held - shift) if held else stamp)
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


def _stamp(time: int) -> bytes:
    return _time(*divmod(min(max(time, 0), 2**31 * SECOND - 1), SECOND))
