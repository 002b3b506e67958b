"""What a learned policy's ONNX file says about itself, in its metadata."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

FORMAT, DIGEST = "sip_ros", "sha256"  # the metadata's keys
VERSION = 1
UNSEALED = "0" * 64


class Worded(NamedTuple):
    """A hidden feature. `says` words each value, to follow "was"."""

    name: str
    label: str
    says: list[str]


class Component(NamedTuple):
    """One number of an observation. A model's has a name, and a name for each value from 0."""

    low: float
    high: float
    name: str
    values: list[str]


class Metadata(NamedTuple):
    name: str
    model_hash: str
    discount: float
    actions: list[str]
    doing: dict[str, str]
    features: list[Worded]
    entries: list[Component]
    whole: bool  # whether observations are whole numbers
    opening: list[float] | None  # the first step's observation, if it is always the same
    final: list[list[int]]  # a model's observation ends in one of these once no reward can follow
    heads: dict[str, list[int]]  # per probe: the graph's input of that name
    scales: dict[str, float]  # per probe: the share that is drawn fully opaque
    default: str
    state_size: int
    version: int = VERSION


def sealed(data: bytes) -> bytes:
    """With the file's own digest in place of `UNSEALED`: ONNX has no checksum, and a bad weight would mislead."""
    before, _, after = data.rpartition(UNSEALED.encode())
    return before + hashlib.sha256(data).hexdigest().encode() + after


def is_intact(data: bytes, digest: str) -> bool:
    before, _, after = data.rpartition(digest.encode())
    return hashlib.sha256(before + UNSEALED.encode() + after).hexdigest() == digest
