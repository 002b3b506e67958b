"""Decoding `Belief` and `BeliefArray` from their bytes.

The general decoders, rclpy's and rosbags', would take most of the node's time and of a replay's, chiefly on
anchors that only markers use. Here anchors are decoded when asked for. The functions follow the order of the
fields in `msg/`. CDR aligns each number to its size, counting from the end of a 4-byte preamble, and a string
is a length, the text and a zero.
"""

import struct
from collections.abc import Iterator

import numpy as np

from sip_ros.service.belief import Anchor, Belief, BeliefArray, Header, Point, Stamp
from sip_ros.service.codec.cdr import LITTLE_ENDIAN, make, whole
from sip_ros.service.config import BELIEF, BELIEF_ARRAY

_DOUBLE, _SINGLE = np.dtype("<f8"), np.dtype("<f4")
_count = struct.Struct("<I").unpack_from
_stamp = struct.Struct("<iII").unpack_from  # and the length of the frame
_step = struct.Struct("<QI").unpack_from  # and the length of the action
_point = struct.Struct("<3d").unpack_from


def decode(data: bytes, type_name: str) -> Belief | BeliefArray | None:
    """None for another type or byte order. Raise ValueError if it is malformed."""
    if type_name not in (BELIEF, BELIEF_ARRAY) or not data.startswith(LITTLE_ENDIAN):
        return None
    message: Belief | BeliefArray = whole(_belief if type_name == BELIEF else _belief_array, data)
    return message


class _Anchors:
    __slots__ = ("_at", "_data", "_length")

    def __init__(self, data: bytes, at: int, length: int) -> None:
        self._data, self._at, self._length = data, at, length

    def __iter__(self) -> Iterator[Anchor]:
        data, at = self._data, self._at
        for _ in range(self._length):
            end = at + 4 + _count(data, at)[0]
            feature = data[at + 4 : end - 1].decode("utf-8", "replace")
            at = end + 3 & -4
            end = at + 4 + _count(data, at)[0]
            name = data[at + 4 : end - 1].decode("utf-8", "replace")
            at = (end + 3 & -8) + 4
            yield make(Anchor, (feature, name, make(Point, _point(data, at))))
            at += 24


def _belief_array(data: bytes, at: int) -> tuple[BeliefArray, int]:
    sec, nanosec, length = _stamp(data, at)
    header = Header(Stamp(sec, nanosec), data[at + 12 : at + 11 + length].decode())
    at = at + 15 + length & -4
    length, at = _count(data, at)[0], at + 4
    beliefs = []
    for _ in range(length):
        belief, at = _belief(data, at)
        beliefs.append(belief)
    return BeliefArray(beliefs, header), at


def _belief(data: bytes, at: int) -> tuple[Belief, int]:
    """Written out flat: a call for each field would double its time."""
    sec, nanosec, length = _stamp(data, at)
    end = at + 12 + length
    header = make(Header, (make(Stamp, (sec, nanosec)), data[at + 12 : end - 1].decode()))
    at = end + 7 & -4
    end = at + _count(data, at - 4)[0]
    instance = data[at : end - 1].decode()
    at = end + 7 & -4
    end = at + _count(data, at - 4)[0]
    model = data[at : end - 1].decode()
    at = end + 7 & -4
    end = at + _count(data, at - 4)[0]
    model_hash = data[at : end - 1].decode()
    at = end + 7 & -4
    length = _count(data, at - 4)[0]
    at = (at + 3 & -8) + 4
    probabilities = np.frombuffer(data, _DOUBLE, length, at)
    at += 8 * length
    step, length = _step(data, at)
    end = at + 12 + length
    action = data[at + 12 : end - 1].decode()
    at = end + 7 & -4
    length = _count(data, at - 4)[0]
    observation = np.frombuffer(data, _SINGLE, length, at) if length else ()
    at += 4 * length
    binding = data[at] != 0
    length = _count(data, at + 4)[0]
    at += 8
    anchors = _Anchors(data, at, length)
    for _ in range(length):
        at = at + 7 + _count(data, at)[0] & -4
        at = (at + 7 + _count(data, at)[0] & -8) + 28
    return make(
        Belief,
        (
            model,
            probabilities,
            instance,
            header,
            model_hash,
            step,
            action,
            observation,
            binding,
            anchors,
            None,
            "",
        ),
    ), at
