"""Decoding a message of any type, from a description of its fields; and the pieces of which ours are encoded.

rclpy and rosbags make an object of every particle, which takes many times as long as explaining them. Here a list
of fixed-size messages stays in its bytes, and one field of them all is read as an array. CDR aligns each number to
its size, counting from the end of a 4-byte preamble.
"""

import struct
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sip_ros.service.belief import LATEST_STAMP, SECOND

LITTLE_ENDIAN, PREAMBLE = b"\0\1", b"\0\1\0\0"
ANY_LENGTH = -1
_CODES = {
    **{"bool": "?", "byte": "B", "octet": "B", "char": "B", "float32": "f", "float64": "d"},
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
}
_MOST_NUMBERS = 4096  # in a message of fixed size; a larger one is read like one that varies
_MOST_KEPT, _LONGEST_KEPT = 32_768, 512  # encoded texts, and the bytes of one
_count = struct.Struct("<I").unpack_from
count = struct.Struct("<I").pack
_time = struct.Struct("<iI").pack

Decoded: TypeAlias = Any  # a message or a field of one, whose type is known only when it arrives
NumberPath: TypeAlias = tuple[str | int, ...]  # to one number inside a message
_Reader: TypeAlias = Callable[
    [bytes, int], tuple[Decoded, int]
]  # from a place, to a value and the place after it

make: Callable[..., Decoded] = tuple.__new__  # a third of the cost of a named tuple's own constructor


class Field(NamedTuple):
    name: str
    type: str  # such as float64, string or geometry_msgs/msg/Point
    length: int | None = None  # of a list, or ANY_LENGTH


class _Layout(NamedTuple):
    """Of a message of fixed size. Its padding depends on where it starts."""

    numbers: dict[NumberPath, tuple[int, str]]  # the offset and the code of each
    size: int


class _UnsupportedError(Exception):
    """Middlewares differ on wide strings and long doubles."""


def decoder(
    type_name: str, describe: Callable[[str], Sequence[Field]], general: Callable[[bytes], Decoded]
) -> Callable[[bytes], Decoded]:
    """It raises ValueError for bad bytes. A rare byte order or type of field is left to the `general` decoder."""
    try:
        read = _Types(describe).reader(type_name)
    except _UnsupportedError:
        return general
    # Fast DDS overrates the size of an empty list of doubles, so a serialised message can end in spare bytes.
    return lambda data: _whole(read, data) if data.startswith(LITTLE_ENDIAN) else general(data)


def _whole(read: _Reader, data: bytes) -> Decoded:
    try:
        message, end = read(data, 4)
    except (struct.error, IndexError):
        raise ValueError(f"it has {len(data)} bytes, and its fields take more") from None
    if end > len(data):
        raise ValueError(f"it has {len(data)} bytes, and its fields take {end}")
    return message


class PackedList:
    """Messages of one fixed size, still in their bytes. All but the first have the same padding."""

    __slots__ = ("_at", "_data", "_first", "_length", "_others", "_read")

    def __init__(
        self, data: bytes, at: int, length: int, first: _Layout, others: _Layout, read: _Reader
    ) -> None:
        self._data, self._at, self._length = data, at, length
        self._first, self._others, self._read = first, others, read

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Decoded]:
        return map(self.__getitem__, range(self._length))

    def __getitem__(self, place: int) -> Decoded:
        if not 0 <= place < self._length:
            raise IndexError("list index out of range")
        return self._read(self._data, self.start(place))[0]

    def start(self, place: int) -> int:
        return self._at + (self._first.size + (place - 1) * self._others.size if place else 0)

    def column(self, steps: NumberPath) -> NDArray[np.generic] | None:
        """One number of each message. None if the steps lead to anything else."""
        if steps not in self._first.numbers:
            return None
        offset, code = self._first.numbers[steps]
        column = np.empty(self._length, f"<{code}")
        column[:1] = np.frombuffer(self._data, column.dtype, 1, self._at + offset)
        if self._length > 1:
            at = self.start(1) + self._others.numbers[steps][0]
            column[1:] = np.ndarray(self._length - 1, column.dtype, self._data, at, (self._others.size,))
        return column


class _Types:
    def __init__(self, describe: Callable[[str], Sequence[Field]]) -> None:
        self._describe = cache(lambda name: describe(name) or [Field("nothing", "uint8")])
        self._layout = cache(self._find_layout)

    def reader(self, kind: str) -> _Reader:
        """A call for each field would take twice as long as one function for them all, which is written here."""
        program = _Program()
        return program.finish(self._value(program, kind, None))

    def _value(self, program: "_Program", kind: str, length: int | None) -> str:
        if length is not None:
            return program.call(
                _numbers(_CODES[kind], length) if kind in _CODES else self._messages(kind, length)
            )
        if kind in _CODES:
            return program.number(_CODES[kind])
        if kind == "string":
            return program.text()
        if "/" not in kind:
            raise _UnsupportedError
        fields = self._describe(kind)
        message = namedtuple("message", [each.name for each in fields], rename=True)  # type: ignore[misc]
        return program.message(message, [self._value(program, each.type, each.length) for each in fields])

    def _messages(self, kind: str, fixed: int) -> _Reader:
        one, is_fixed = self.reader(kind), self._layout(kind, 0) is not None

        def read(data: bytes, at: int) -> tuple[Decoded, int]:
            length = _count(data, (at := at + 7 & -4) - 4)[0] if fixed == ANY_LENGTH else fixed
            first = self._layout(kind, at & 7) if length and is_fixed else None
            if first and (others := self._layout(kind, at + first.size & 7)):
                rows = PackedList(data, at, length, first, others, one)
                return rows, rows.start(length)
            values = []
            for _ in range(length):
                value, at = one(data, at)
                values.append(value)
            return values, at

        return read

    def _find_layout(self, kind: str, start: int) -> _Layout | None:
        numbers: dict[NumberPath, tuple[int, str]] = {}
        at, waiting = start, list[tuple[NumberPath, str, int | None]]([((), kind, None)])
        while waiting:
            steps, kind, length = waiting.pop()
            if kind == "string" or length == ANY_LENGTH or len(numbers) + (length or 0) > _MOST_NUMBERS:
                return None
            if length is not None:
                waiting += [((*steps, place), kind, None) for place in reversed(range(length))]
            elif kind in _CODES:
                size = _size(_CODES[kind])
                at += (4 - at) % size
                numbers[steps], at = (at - start, _CODES[kind]), at + size
            else:
                waiting += [((*steps, f.name), f.type, f.length) for f in reversed(self._describe(kind))]
        return _Layout(numbers, at - start)


class _Program:
    """The source of a `_Reader`. Each method returns the variable of its value. No text of a type's goes into it."""

    def __init__(self) -> None:
        self._scope: dict[str, Decoded] = {"make": make, "count": _count}
        self._reads, self._makes, self._variables = list[str](), list[str](), 0
        self._run: dict[str, str] = {}  # numbers with no padding between them, which are read at once

    def number(self, code: str) -> str:
        if self._run and _size(code) > _size(next(reversed(self._run.values()))):
            self._end_run()
        self._run[name := self._variable()] = code
        return name

    def text(self) -> str:
        self._end_run()
        name = self._variable()
        self._reads += ["start = at + 7 & -4", "at = start + count(data, start - 4)[0]"]
        self._reads.append(f"{name} = data[start : at - 1].decode()")
        return name

    def call(self, reader: _Reader) -> str:
        self._end_run()
        self._reads.append(f"{(name := self._variable())}, at = {self._constant(reader)}(data, at)")
        return name

    def message(self, kind: type, fields: list[str]) -> str:
        self._makes.append(
            f"{(name := self._variable())} = make({self._constant(kind)}, ({', '.join(fields)},))"
        )
        return name

    def finish(self, result: str) -> _Reader:
        self._end_run()
        lines = "def read(data, at):", *self._reads, *self._makes, f"return {result}, at"
        exec("\n    ".join(lines), self._scope)
        read: _Reader = self._scope["read"]
        return read

    def _end_run(self) -> None:
        if codes := "".join(self._run.values()):
            unpack = self._constant(struct.Struct(f"<{codes}").unpack_from)
            self._reads += [
                f"at += (4 - at) % {_size(codes[0])}",
                f"{', '.join(self._run)}, = {unpack}(data, at)",
            ]
            self._reads.append(f"at += {_size(codes)}")
            self._run = {}

    def _variable(self) -> str:
        self._variables += 1
        return f"v{self._variables}"

    def _constant(self, value: object) -> str:
        self._scope[name := f"c{len(self._scope)}"] = value
        return name


def _size(codes: str) -> int:
    return struct.calcsize(f"<{codes}")


def _numbers(code: str, fixed: int) -> _Reader:
    kind = np.dtype(f"<{code}")
    size, none = kind.itemsize, np.frombuffer(b"", kind)

    def read(data: bytes, at: int) -> tuple[Decoded, int]:
        length = _count(data, (at := at + 7 & -4) - 4)[0] if fixed == ANY_LENGTH else fixed
        if not length:  # and no padding
            return none, at
        at += (4 - at) % size
        return np.frombuffer(data, kind, length, at), at + length * size

    return read


def stamp(time: int) -> bytes:
    """The nearest that a message can hold."""
    return _time(*divmod(0 if time < 0 else LATEST_STAMP if time > LATEST_STAMP else time, SECOND))


def string(text: str) -> bytes:
    data = text.replace("\0", " ").encode(errors="replace")
    return count(len(data) + 1) + data + b"\0"


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) & 3)


class _Fields(dict[str, bytes]):
    """Texts, each padded for the field that follows. Most come again on the next tick."""

    def __missing__(self, text: str) -> bytes:
        if len(self) >= _MOST_KEPT:
            self.clear()
        data = padded(string(text))
        if len(data) <= _LONGEST_KEPT:  # a publisher's may be of any length
            self[text] = data
        return data


field: Callable[[str], bytes] = _Fields().__getitem__


def align(out: bytearray) -> None:
    """From a multiple of four bytes to one of eight, after the preamble."""
    if not len(out) & 4:
        out += b"\0\0\0\0"
