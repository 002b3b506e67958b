"""`Belief` and `BeliefArray` as bytes, and a kernel that finds the fields of many at once.

The functions follow the order of the fields in `msg/`. CDR aligns each number to its size, counting from the end of
a 4-byte preamble, and a string is a length, the text and a zero.
"""

import struct

import numpy as np

from sip_ros.arrays import Bytes, Floats, Ints
from sip_ros.explain.loops import few, signed
from sip_ros.jit import inlined, inner, kernel
from sip_ros.service.belief import SECOND, Belief, BeliefArray, Header
from sip_ros.service.codec.cdr import PREAMBLE, align, count, field
from sip_ros.service.status import NAME_LIMIT

# A message's row. Its beliefs are the rows from FIRST on, and ARRAY_STAMP is its own, if it is an array.
START, END, ORIGIN, ARRIVAL, FORM, FIRST, BELIEFS, ARRAY_STAMP = range(MESSAGE_COLUMNS := 8)
SINGLE, ARRAY, BROKEN = range(3)  # forms; a broken message has one belief, which is blank

# A belief's row. Each span is a start in the bytes and a length. NUMBER is its place as it was decoded, and SALT tells
# apart those that have no instance. The columns from ENGINE on are the service's: see `service.instances`.
INSTANCE, MODEL, HASH, NAMED_ACTION, FRAME, PROBABILITIES, OBSERVATION, ANCHORS = range(0, 16, 2)
MESSAGE, NUMBER, SALT, NAME, KIND, STAMP, STEP, BINDING = range(16, 24)
ENGINE, STATUS, ACTION, TIME, SLOT, ADVANCE, DETAIL, OTHER_DETAIL = range(24, COLUMNS := 32)

FEATURE, OBJECT, PLACED = (
    0,
    2,
    4,
)  # an anchor's spans, and whether it says where: it is not NaN, or absurdly far
_FARTHEST = 5e7  # metres: past any map on Earth
_LEAST_BELIEF, _LEAST_ANCHOR = 52, 32  # bytes
_LONGEST, _SPACE = 8 * NAME_LIMIT, ord(" ")  # bytes of a text that are read: well past the limit of a name
_SPARE = 3  # bytes of padding at the end of a message
_time, _step, _point = (struct.Struct(layout).pack for layout in ("<iI", "<Q", "<3d"))


def encode(message: Belief | BeliefArray) -> bytearray:
    """So that beliefs of every other type take the same path. Their `content` and `problem` are left out."""
    out = bytearray(PREAMBLE)
    if isinstance(message, BeliefArray):
        out += _header(message.header) + count(len(message.beliefs))
    for belief in message.beliefs if isinstance(message, BeliefArray) else [message]:
        out += _header(belief.header) + field(belief.instance) + field(belief.model)
        out += field(belief.model_hash) + count(len(belief.probabilities))
        align(out)
        if len(belief.probabilities):
            out += np.asarray(belief.probabilities, "<f8").tobytes()
        out += _step(belief.step) + field(belief.action) + count(len(belief.observation))
        if len(belief.observation):
            with np.errstate(over="ignore"):
                out += np.asarray(belief.observation, "<f4").tobytes()
        anchors = list(belief.anchors)
        out += count(bool(belief.binding)) + count(len(anchors))
        for anchor in anchors:
            out += field(anchor.feature) + field(anchor.object_id)
            align(out)
            out += _point((at := anchor.position).x, at.y, at.z)
    return out


def _header(header: Header) -> bytes:
    stamp = header.stamp
    return _time(min(max(stamp.sec, -(2**31)), 2**31 - 1), stamp.nanosec % 2**32) + field(header.frame_id)


@inlined
def little_endian(data: Bytes, at: int, size: int) -> int:
    """Zero past the end, where every reader then notices that it has gone too far. From 2⁶³ on it is negative."""
    if at + size > len(data):
        return 0
    number = np.int64(0)
    for byte in range(size):  # with no index to test for its sign, this is one load
        number |= np.int64(data[np.uint64(at) + np.uint64(byte)]) << 8 * byte
    return int(number)


@inlined
def _word(data: Bytes, at: int) -> int:
    return little_endian(data, at, 4)


@inlined
def _stamp(data: Bytes, at: int) -> int:
    return ((_word(data, at) ^ 2**31) - 2**31) * SECOND + _word(data, at + 4)


@inlined
def _text(data: Bytes, at: int, base: int, row: Ints, column: int) -> int:
    """Each reader returns the place after its field. `base` is where the message lies among all."""
    length = _word(data, at)
    row[column], row[column + 1] = base + at + 4, max(length - 1, 0)
    return at + 7 + length & -4


@inner
def _belief(data: Bytes, at: int, base: int, row: Ints, anchors: Ints, positions: Ints) -> int:
    row[STAMP] = _stamp(data, at)
    at = _text(data, at + 8, base, row, FRAME)
    for column in (INSTANCE, MODEL, HASH):
        at = _text(data, at, base, row, column)
    length, at = _word(data, at), (at + 7 & -8) + 4
    row[PROBABILITIES], row[PROBABILITIES + 1] = base + at, length
    at += 8 * length
    row[STEP] = little_endian(data, at, 8)
    at = _text(data, at + 8, base, row, NAMED_ACTION)
    row[OBSERVATION], row[OBSERVATION + 1] = base + at + 4, _word(data, at)
    at += 4 + 4 * row[OBSERVATION + 1]
    row[BINDING], row[ANCHORS + 1] = _word(data, at) & 255 != 0, _word(data, at + 4)
    at += 8
    if at + _LEAST_ANCHOR * row[ANCHORS + 1] > len(data):
        return len(data) + 1
    for anchor in range(row[ANCHORS], row[ANCHORS] + row[ANCHORS + 1]):
        at = _text(data, _text(data, at, base, anchors[anchor], FEATURE), base, anchors[anchor], OBJECT)
        at = (at + 3 & -8) + 4 + 24
        if at > len(data):
            break
        for axis in range(3):
            positions[3 * anchor + axis] = little_endian(data, at - 24 + 8 * axis, 8)
    return at


@inner
def _message(data: Bytes, message: Ints, rows: Ints, anchors: Ints, positions: Ints, used: int) -> int:
    """Fill `rows`. Return how many anchors are `used` then, or −1 if the bytes are not such a message."""
    base, at, frame, frame_length = message[START], 4, 0, 0
    if message[FORM] == ARRAY:
        at = _text(data, at + 8, base, rows[0], FRAME)
        message[ARRAY_STAMP], message[BELIEFS], at = _stamp(data, 4), _word(data, at), at + 4
        frame, frame_length = rows[0, FRAME], rows[0, FRAME + 1]
    for place in range(message[BELIEFS]):
        if at + _LEAST_BELIEF > len(data):
            return -1
        row = rows[place]
        row[ANCHORS] = used
        at = _belief(data, at, base, row, anchors, positions)
        used += row[ANCHORS + 1]
        row[STAMP] = row[STAMP] or message[ARRAY_STAMP]
        if row[FRAME + 1] == 0:
            row[FRAME], row[FRAME + 1] = frame, frame_length
    return used if 0 <= len(data) - at <= _SPARE else -1


@inlined
def _piece(data: Bytes, at: int, left: int) -> int:
    """Up to eight of the bytes that are `left` of a text."""
    if at + 8 > len(data):
        return little_endian(data, at, min(left, 8))
    return little_endian(data, at, 8) & (-1 if left >= 8 else (1 << 8 * left) - 1)


@inlined
def _is_same(data: Bytes, one: Ints, other: Ints, first: int, after: int) -> bool:
    for column in few(first // 2, after // 2):
        size = one[2 * column + 1]
        if size != other[2 * column + 1]:
            return False
        for piece in few(0, (size + 7) // 8):
            done = 8 * signed(piece)
            if _piece(data, one[2 * column] + done, size - done) != _piece(
                data, other[2 * column] + done, size - done
            ):
                return False
    return True


@kernel
def distinct(data: Bytes, rows: Ints, first: int, after: int, salt: int) -> tuple[Ints, Ints]:
    """Number the rows by the texts of their spans from one column to another, and by the column `salt` unless that is
    −1. Return each row's number, and the first row of each number.
    """
    size = 4
    while size < 2 * len(rows):
        size *= 2
    seats, numbers, firsts = (
        np.empty(size, np.int64),
        np.empty(len(rows), np.int64),
        np.empty(len(rows), np.int64),
    )
    for seat in range(size):
        seats[seat] = -1
    found = 0
    for k in range(len(rows)):
        row = rows[k]
        code = row[salt] if salt >= 0 else 0
        for column in few(first // 2, after // 2):
            for piece in few(0, (row[2 * column + 1] + 7) // 8):
                done = 8 * signed(piece)
                text = _piece(data, row[2 * column] + done, row[2 * column + 1] - done)
                code = ((code ^ code >> 31 ^ text ^ text >> 31) & 2**31 - 1) * 1_540_483_477
        seat = ((code ^ code >> 31) & 2**31 - 1) * 1_540_483_477 >> 24 & size - 1
        while seats[seat] >= 0:
            other = rows[firsts[seats[seat]]]
            if (salt < 0 or row[salt] == other[salt]) and _is_same(data, row, other, first, after):
                break
            seat = seat + 1 & size - 1
        if seats[seat] < 0:
            seats[seat], firsts[found] = found, k
            found += 1
        numbers[k] = seats[seat]
    return numbers, firsts[:found]


@kernel
def joined(data: Bytes, rows: Ints, which: Ints, first: int, after: int) -> Bytes:
    """The texts of these rows' spans from one column to another. A zero ends each, so one within it becomes a space."""
    size = 0
    for k in which:
        for column in range(first, after, 2):
            size += min(rows[k, column + 1], _LONGEST) + 1
    out, at = np.zeros(size, np.uint8), 0
    for k in which:
        for column in range(first, after, 2):
            for byte in data[rows[k, column] : rows[k, column] + min(rows[k, column + 1], _LONGEST)]:
                out[at] = byte if byte else _SPACE
                at += 1
            at += 1
    return out


@kernel
def decode(data: Bytes, messages: Ints) -> tuple[Ints, Ints, Floats, Ints, Ints]:
    """Fill in `messages`, none of which overlap. Return the rows of the beliefs, those of the anchors, the anchors'
    positions end to end, and the first belief of each NAME and of each KIND: a model, hash, action and frame.
    """
    rows = np.empty((len(messages) + len(data) // _LEAST_BELIEF + 1, COLUMNS), np.int64)
    anchors = np.empty((len(data) // _LEAST_ANCHOR, 5), np.int64)
    positions = np.empty(3 * len(anchors))
    found = used = 0
    for number in range(len(messages)):
        message = messages[number]
        message[FIRST], message[BELIEFS], message[ARRAY_STAMP] = found, 1, 0
        after = -1
        if message[FORM] != BROKEN:
            own = data[message[START] : message[END]]
            after = _message(own, message, rows[found:], anchors, positions.view(np.int64), used)
        if after < 0:
            message[FORM], message[BELIEFS] = BROKEN, 1
            for column in range(COLUMNS):
                rows[found, column] = 0
        used = max(used, after)
        for place in range(message[BELIEFS]):
            row = rows[found]
            row[MESSAGE], row[NUMBER], row[SALT] = number, found, 0
            if row[INSTANCE + 1] == 0:
                row[SALT] = message[ORIGIN] + 1 << 32 | (place + 1) * (message[FORM] == ARRAY)
            found += 1
    names, named = distinct(data, rows[:found], INSTANCE, MODEL, SALT)
    kinds, kinded = distinct(data, rows[:found], MODEL, PROBABILITIES, -1)
    for k in range(found):
        rows[k, NAME], rows[k, KIND] = names[k], kinds[k]
    for k in range(used):
        anchors[k, PLACED] = (
            abs(positions[3 * k]) + abs(positions[3 * k + 1]) + abs(positions[3 * k + 2]) < _FARTHEST
        )
    return rows[:found], anchors[:used], positions[: 3 * used], named, kinded
