"""The messages of a damaged SQLite file, read straight from its leaf pages.

SQLite reaches rows through interior pages, which are written later than the rows that they point to. When a
file loses its end, SQLite can lose the way to rows that are still there. The layout is that of
https://www.sqlite.org/fileformat2.html.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sip_ros.offline.bag.records import Batches, Records, Selection, Span, Topic, read_spans, written_size

_TABLE_LEAF = 0x0D
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 and 9 are 0 and 1
_SPAN = 2**20


class LeafPages:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.spans: list[Span] = []
        found = [np.zeros((0, 3), np.int64)]
        with path.open("rb") as file:
            header = file.read(100)
            self.page = 2**16 if header[16:18] == b"\0\1" else int.from_bytes(header[16:18], "big")
            self.usable = self.page - header[20]
            self.size = written_size(file) if self.page >= 512 else 0
            for offset in range(0, self.size, _SPAN):
                if rows := [row[:3] for row in self._rows(file, offset, None)]:
                    found.append(np.array(rows, np.int64))
                    self.spans.append(
                        Span(int(found[-1][:, 1].min()), int(found[-1][:, 1].max()), offset, _SPAN)
                    )
        marks = np.concatenate(found)
        self.marks = marks[np.argsort(marks[:, 0], kind="stable")]  # see `Storage.outline`

    def read(self, topics: dict[int, Topic], selection: Selection) -> Batches:
        return read_spans(self.spans, partial(self._load, topics, selection), selection.start, selection.end)

    def _load(self, topics: dict[int, Topic], selection: Selection, span: Span) -> Records:
        with self.path.open("rb") as file:
            return Records.of(
                [
                    (time, topics[topic], data)
                    for key, time, topic, data in self._rows(file, span.offset, topics)
                    if selection.first <= key < selection.after
                ]
            )

    def _rows(
        self, file: BinaryIO, offset: int, topics: dict[int, Topic] | None
    ) -> Iterator[tuple[int, int, int, bytes]]:
        """Id, time, topic and data of the rows on these topics; with None, of all rows, without their data."""
        for begin in range(offset, min(offset + _SPAN, self.size), self.page):
            file.seek(begin)
            page = file.read(min(self.page, self.size - begin))
            if page[0] != _TABLE_LEAF:
                continue
            for cell in range(int.from_bytes(page[3:5], "big")):
                try:
                    row = self._row(
                        file, page, int.from_bytes(page[8 + 2 * cell : 10 + 2 * cell], "big"), topics
                    )
                except (IndexError, KeyError, EOFError):  # a row of another table, or one that was cut
                    continue
                if row:
                    yield row

    def _row(
        self, file: BinaryIO, page: bytes, at: int, topics: dict[int, Topic] | None
    ) -> tuple[int, int, int, bytes] | None:
        size, at = _varint(page, at)
        row, payload = _varint(page, at)
        header_size, key, topic_type, time_type = page[payload : payload + 4].ljust(4, b"\xff")
        data_type, at = _varint(page, payload + 4)
        if key != 0 or at != payload + header_size or data_type < 12 or data_type % 2 or row >= 2**63:
            return None  # not (id, topic_id, timestamp, data)
        topic, at = _integer(page, at, topic_type)
        time, at = _integer(page, at, time_type)
        if topics is None:
            return row, time, topic, b""
        return (
            (row, time, topic, self._payload(file, page, payload, size)[at - payload :])
            if topic in topics
            else None
        )

    def _payload(self, file: BinaryIO, page: bytes, at: int, size: int) -> bytes:
        """What does not fit in its page goes on in a chain of overflow pages."""
        most, least = self.usable - 35, (self.usable - 12) * 32 // 255 - 23
        local = least + (size - least) % (self.usable - 4)
        local = size if size <= most else local if local <= most else least
        payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        if len(payload) < local or size > self.size:
            raise EOFError
        while count := min(self.usable - 4, size - len(payload)):
            offset = (int.from_bytes(link, "big") - 1) * self.page
            if not 0 <= offset <= self.size - 4 - count:
                raise EOFError
            file.seek(offset)
            link = file.read(4)
            payload += file.read(count)
        return bytes(payload)


def _varint(page: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | page[place] & 0x7F
        if page[place] < 0x80:
            return value, place + 1
    return value << 8 | page[at + 8], at + 9


def _integer(page: bytes, at: int, serial_type: int) -> tuple[int, int]:
    width = _INTEGER_BYTES[serial_type]
    return (
        int.from_bytes(page[at : at + width], "big", signed=True) if width else serial_type - 8
    ), at + width
