"""The outline of an MCAP file's times, from its message indexes: a sound file has no chunk unpacked for it."""

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.offline.bag.records import FOREVER, LARGEST_BLOCK, LEAST_STEP, SILENCE, Span

_INDEX_HEAD = 15  # opcode, length, channel, and the length of its pairs of a time and an offset
_NEIGHBOURS = 3  # spans on either side of a fall; with camera frames, one holds very few messages

Arrivals = Callable[[Span], list[tuple[int, int, int]]]


def outline(file: BinaryIO, spans: Sequence[Span], arrivals: Arrivals, ends: bool) -> Ints:
    """See `Storage.outline`. `arrivals` gives the marks of a span that has no index."""
    falls = [at for at, (a, b) in enumerate(pairwise(spans), 1) if a.end - b.start > LEAST_STEP]
    falls += [0, len(spans)] if ends else []
    suspect = {at + step for at in falls for step in range(-_NEIGHBOURS, _NEIGHBOURS)}
    parts: list[Ints] = []
    even: list[tuple[int, int, int]] = []
    for number, span in enumerate(spans):
        place, start, end = number * LARGEST_BLOCK, min(span.start, FOREVER), min(span.end, FOREVER)
        if number not in suspect and _is_even(file, span):
            even += [(place, time, -1) for time in (*range(start, end, SILENCE // 2), end)]
            continue
        indexed = [_index(file, span, channel, length) for channel, length in _lengths(span).items()]
        marks = np.concatenate(indexed) if indexed else _marks(arrivals(span))
        marks = marks[np.argsort(marks[:, 0], kind="stable")] if len(marks) else _marks([(0, start, -1)])
        marks[:, 0] += place
        parts += [_marks(even), marks]
        even = []
    return np.concatenate([*parts, _marks(even)])


def _is_even(file: BinaryIO, span: Span) -> bool:
    """Whether its busiest channel shows neither a fall nor a silence."""
    if span.end - span.start <= LEAST_STEP:
        return True
    if not (lengths := _lengths(span)) or span.end > FOREVER:
        return False
    busiest = max(lengths, key=lengths.__getitem__)
    marks = _index(file, span, busiest, lengths[busiest])
    changes = np.diff(np.concatenate(([span.start], marks[marks[:, 0].argsort(), 1], [span.end])))
    return bool(changes.min() >= -LEAST_STEP and changes.max() <= SILENCE)


def _lengths(span: Span) -> dict[int, int]:
    """Of each channel's index."""
    indexes = span.indexes or {}
    following = dict(pairwise([*sorted(indexes.values()), span.after]))
    return {channel: following[offset] - offset for channel, offset in indexes.items()}


def _index(file: BinaryIO, span: Span, channel: int, length: int) -> Ints:
    """An index has no checksum, so what cannot be true is left out."""
    assert span.indexes is not None
    offset, size = span.indexes[channel], os.fstat(file.fileno()).st_size
    data = os.pread(file.fileno(), length, offset) if 0 < length <= size - offset else b""
    body = data[_INDEX_HEAD:][: int.from_bytes(data[_INDEX_HEAD - 4 : _INDEX_HEAD], "little")]
    times, offsets = np.frombuffer(body, "<i8", len(body) // 16 * 2).reshape(-1, 2).T
    marks = np.stack((offsets, times, np.full(len(times), channel)), axis=1)
    start, end = min(span.start, FOREVER), min(span.end, FOREVER)
    kept: Ints = marks[(times >= start) & (times <= end) & (offsets >= 0) & (offsets < LARGEST_BLOCK)]
    return kept


def _marks(rows: list[tuple[int, int, int]]) -> Ints:
    return np.array(rows, np.int64).reshape(-1, 3)
