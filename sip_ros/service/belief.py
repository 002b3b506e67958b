"""A message as plain values, whatever type it arrived in."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from sip_ros.arrays import Floats, Singles

SECOND = 1_000_000_000  # every time in the service is an integer of nanoseconds
LATEST_STAMP = 2**31 * SECOND - 1  # that a message can hold

Numbers: TypeAlias = Sequence[float] | Floats | Singles


class Stamp(NamedTuple):
    sec: int = 0
    nanosec: int = 0


class Header(NamedTuple):
    stamp: Stamp = Stamp()
    frame_id: str = ""


class Point(NamedTuple):
    x: float
    y: float
    z: float


class Anchor(NamedTuple):
    feature: str
    object_id: str
    position: Point


class Belief(NamedTuple):
    model: str = ""
    probabilities: Numbers = ()
    instance: str = ""
    header: Header = Header()
    model_hash: str = ""
    step: int = 0
    action: str = ""
    observation: Numbers = ()
    binding: bool = False
    anchors: Iterable[Anchor] = ()
    content: object = None  # in place of `probabilities`: for tables, a belief by name
    problem: str = ""  # why the message gives this instance no belief


class BeliefArray(NamedTuple):
    beliefs: Sequence[Belief] = ()
    header: Header = Header()


class Undecodable(NamedTuple):
    reason: str


Message: TypeAlias = Belief | BeliefArray | Undecodable


def is_still(frame: str) -> bool:
    """Whether, by convention, a frame of this name does not move with the vehicle."""
    return frame.rpartition("/")[2] in ("map", "odom", "world", "earth", "utm")


def stamp_of(header: Header) -> int:
    return header.stamp.sec * SECOND + header.stamp.nanosec
