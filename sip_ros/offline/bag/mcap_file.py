"""One MCAP file, whole or damaged.

The `mcap` library parses the summary and the definitions. The walk over chunks and messages is here: the
library gives up a whole chunk at a cut, cannot seek in a file with no summary, and copies every message of a
chunk, camera frames included.
"""

import io
import mmap
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

import lz4.frame
import numpy as np
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Attachment, Channel, Metadata, Schema

from sip_ros.arrays import Bytes, Ints
from sip_ros.offline.bag.mcap_outline import outline
from sip_ros.offline.bag.mcap_walk import MESSAGE_HEAD, walk
from sip_ros.offline.bag.records import (
    FOREVER,
    LARGEST_BLOCK,
    ROS_NOTES,
    START,
    TIME,
    TOPIC,
    Batches,
    Extras,
    Records,
    Selection,
    Span,
    Topic,
    UnreadableError,
    read_spans,
    written_size,
)

MAGIC = b"\x89MCAP0\r\n"
_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<BQHIQQ")  # the head, channel, sequence, log time, publish time
_CHUNK = struct.Struct("<BQQQQII")  # the head, start, end, plain size, CRC, length of the compression's name
_LOOSE_SPAN = 2**20  # messages outside any chunk are grouped by about this many bytes
_DAMAGE = (McapError, struct.error, ValueError, OverflowError, RuntimeError, zstandard.ZstdError)

Buffer: TypeAlias = bytes | mmap.mmap


class McapFile:
    def __init__(self, path: Path, lose: Callable[[str], None]) -> None:
        self.path, self.lose = path, lose
        self.topics: dict[int, Topic] = {}
        self._schemas: dict[int, Schema] = {}
        with path.open("rb") as file:
            spans = self._from_summary(file) or self._from_scan(file)
        # A chunk with definitions alone has the times 0.
        self._spans = [span for span in spans if span.end or span.indexes or self._arrivals(span)]
        self.start = min((span.start for span in self._spans), default=FOREVER)
        self.end = max((span.end for span in self._spans), default=0)

    def read(self, selection: Selection) -> Batches:
        """A place is the number of a span, times `LARGEST_BLOCK`, plus an offset among its records."""
        topics = {channel: topic for channel, topic in self.topics.items() if selection.wanted(topic)}
        places = {
            span.offset: number * LARGEST_BLOCK
            for number, span in enumerate(self._spans)
            if selection.first - LARGEST_BLOCK < number * LARGEST_BLOCK < selection.after
            and (span.indexes is None or not topics.keys().isdisjoint(span.indexes))
        }

        def load(span: Span) -> Records:
            first, after = (place - places[span.offset] for place in (selection.first, selection.after))
            return self._load(topics, span, max(first, 0), after)

        spans = (span for span in self._spans if span.offset in places)
        return read_spans(spans, load, selection.start, selection.end)

    def outline(self, ends: bool) -> Ints:
        with self.path.open("rb", buffering=0) as file:
            return outline(file, self._spans, self._arrivals, ends)

    def extras(self) -> Extras:
        """Found by hopping through the file, since no summary need list them."""
        extras, found = Extras(), []
        with self.path.open("rb") as file:
            for offset, opcode, length, _ in _hops(file, written_size(file)):
                if opcode in (Opcode.ATTACHMENT, Opcode.METADATA):
                    found.append((offset, opcode, length))
                elif opcode > max(Opcode):
                    extras.foreign.append(f"records of the private type {opcode:#x}")
        extras.records = self._extra_records(found)
        for record in self._extra_records([entry for entry in found if entry[1] == Opcode.METADATA]):
            if isinstance(record, Metadata) and record.name == "rosbag2":
                extras.description = record.metadata.get("serialized_metadata", "")
        return extras

    def _extra_records(self, found: list[tuple[int, int, int]]) -> Iterator[Attachment | Metadata]:
        with self.path.open("rb") as file:
            for offset, opcode, length in found:
                file.seek(offset + _HEAD.size)
                kind = Attachment if opcode == Opcode.ATTACHMENT else Metadata
                try:
                    yield kind.read(ReadDataStream(io.BytesIO(file.read(length))))
                except _DAMAGE:
                    self.lose(f"the {kind.__name__.lower()} at byte {offset:,} is damaged, and is lost")

    def _from_summary(self, file: BinaryIO) -> list[Span]:
        try:
            summary = SeekingReader(file, record_size_limit=2**28).get_summary()
            if summary is None or not summary.channels:
                return []
            self._schemas.update(summary.schemas)
            for channel in summary.channels.values():
                self._add(channel)
        except (*_DAMAGE, OSError):
            return []
        return [
            Span(
                *(index.message_start_time, index.message_end_time),
                *(index.chunk_start_offset, index.chunk_length),
                index.message_index_offsets or None,
                index.chunk_start_offset + index.chunk_length + index.message_index_length,
            )
            for index in sorted(summary.chunk_indexes, key=lambda index: index.chunk_start_offset)
        ]

    def _from_scan(self, file: BinaryIO) -> list[Span]:
        """Find the spans by hopping from record to record, which reads little of what is in them."""
        size, finished = written_size(file), False
        spans: list[Span] = []
        loose = False  # whether the last span is of messages outside any chunk
        for offset, opcode, length, head in _hops(file, size):
            after = offset + _HEAD.size + length
            if opcode == Opcode.CHUNK:
                start, end = _CHUNK.unpack(head)[2:4]
                spans.append(Span(start, end, offset, min(after, size) - offset))
                loose = False
            elif opcode == Opcode.MESSAGE_INDEX and spans:
                indexes = {**(spans[-1].indexes or {}), int.from_bytes(head[9:11], "little"): offset}
                spans[-1] = spans[-1]._replace(indexes=indexes, after=after)
            elif opcode == Opcode.MESSAGE:
                time = _MESSAGE.unpack_from(head)[4]
                grows = loose and spans[-1].length < _LOOSE_SPAN
                last = spans.pop() if grows else Span(time, time, offset, 0)
                spans.append(
                    Span(min(last.start, time), max(last.end, time), last.offset, after - last.offset)
                )
                loose = True
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                file.seek(offset + _HEAD.size)
                self._define(opcode, file.read(length))
            finished = opcode == Opcode.DATA_END
        if spans and not finished:
            spans[-1] = spans[-1]._replace(indexes=None)  # its indexes may be among what was lost
        for span in spans:
            if span.indexes is None or not span.indexes.keys() <= self.topics.keys():
                self._load({}, span)  # for the definitions in it
        if not finished:
            if spans and (saved := self._load(self.topics, spans[-1])):
                spans[-1] = spans[-1]._replace(end=int(saved.rows[:, TIME].max()))
            elif spans:
                spans.pop()
            if not self.topics:
                raise UnreadableError("it ends before its first message")
            seconds = (spans[-1].end - spans[0].start) / 1e9 if spans else 0
            self.lose(f"cut off after {seconds:.1f} s; what was recorded after that is lost")
        return spans

    def _load(self, topics: dict[int, Topic], span: Span, first: int = 0, after: int = FOREVER) -> Records:
        try:
            records, is_blank = self._copied(
                _records(self.path, span)[first : min(after, LARGEST_BLOCK)], topics
            )
            fault = "part of it is blank" * is_blank
        except _DAMAGE as error:
            records, fault = Records.of([]), str(error) or repr(error)
        if fault:
            seconds = (span.end - span.start) / 1e9
            self.lose(
                f"the chunk at byte {span.offset:,} is damaged ({fault}); up to {seconds:.1f} s is lost"
            )
        return records

    def _copied(self, data: Bytes, topics: dict[int, Topic]) -> tuple[Records, bool]:
        """With whether a blank part ended them."""
        rows, definitions, is_blank = walk(data)
        for opcode, start, end in definitions.tolist():
            self._define(opcode, data[start:end].tobytes())
        numbers = np.full(max(topics, default=0) + 2, -1)
        numbers[list(topics)] = range(len(topics))
        rows[:, TOPIC] = numbers.take(rows[:, TOPIC], mode="clip")
        rows = rows.compress((rows[:, TOPIC] >= 0) & (rows[:, TIME] >= 0), axis=0)
        rows = rows[: -1 if is_blank else None]  # the zeros may begin in the last
        return Records.joined([Records(rows, list(topics.values()), data)]), is_blank

    def _arrivals(self, span: Span) -> list[tuple[int, int, int]]:
        """What an index would say: the offset, time and channel of each message. Reading reports any damage."""
        with suppress(*_DAMAGE):
            rows = walk(_records(self.path, span))[0][:, [START, TIME, TOPIC]].tolist()
            return [
                (start - MESSAGE_HEAD, FOREVER if time < 0 else time, channel)
                for start, time, channel in rows
            ]
        return []

    def _define(self, opcode: int, body: bytes) -> None:
        stream = ReadDataStream(io.BytesIO(body))
        try:
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(stream)
                self._schemas.setdefault(schema.id, schema)
            else:
                self._add(Channel.read(stream))
        except _DAMAGE:
            self.lose("the description of a topic is damaged; its messages are lost")

    def _add(self, channel: Channel) -> None:
        schema = self._schemas.get(channel.schema_id) or Schema(id=0, data=b"", encoding="", name="")
        qos, type_hash = (channel.metadata.get(key, "") for key in ROS_NOTES)
        topic = Topic(
            name=channel.topic,
            type=schema.name,
            definition=schema.data.decode(errors="surrogateescape"),
            definition_encoding=schema.encoding,
            serialization=channel.message_encoding,
            qos=qos,
            type_hash=type_hash,
            notes=tuple(channel.metadata.items()),
        )
        self.topics.setdefault(channel.id, topic)


def _hops(file: BinaryIO, size: int) -> Iterator[tuple[int, int, int, bytes]]:
    """Offset, opcode, length and first bytes of each record of the data. Only a chunk may be cut short."""
    offset, opcode = len(MAGIC), 0
    while offset + _HEAD.size <= size and opcode != Opcode.DATA_END:
        file.seek(offset)
        head = file.read(_CHUNK.size).ljust(_CHUNK.size, b"\0")
        opcode, length = _HEAD.unpack_from(head)
        if opcode == 0 or (offset + _HEAD.size + length > size and opcode != Opcode.CHUNK):
            return
        yield offset, opcode, length, head
        offset += _HEAD.size + length


def _records(path: Path, span: Span) -> Bytes:
    """The span's records. The file is mapped for as long as they are kept, so skipped messages are never touched."""
    lead = span.offset % mmap.ALLOCATIONGRANULARITY
    with path.open("rb") as file:
        view = mmap.mmap(
            file.fileno(), lead + span.length, offset=span.offset - lead, access=mmap.ACCESS_READ
        )
    buffer, begin, end = _unpacked(view, lead) if view[lead] == Opcode.CHUNK else (view, lead, len(view))
    return np.frombuffer(buffer, np.uint8)[begin:end]


def _unpacked(buffer: Buffer, at: int) -> tuple[Buffer, int, int]:
    """The records of the chunk at `at`, as far as they were written, with their bounds."""
    _, length, _, _, size, crc, name_length = _CHUNK.unpack_from(buffer, at)
    whole = at + _HEAD.size + length <= len(buffer)
    name = at + _CHUNK.size
    compression, begin = buffer[name : name + name_length], name + name_length + 8
    if size > LARGEST_BLOCK:
        raise ValueError(f"it claims {size:,} bytes")
    if compression == b"zstd":
        buffer, begin = zstandard.ZstdDecompressor().stream_reader(buffer[begin:]).read(size), 0
    elif compression == b"lz4":
        buffer, begin = lz4.frame.LZ4FrameDecompressor().decompress(buffer[begin:], size), 0
    elif compression:
        raise ValueError(f"unknown compression {compression[:20]!r}")
    if whole and (len(buffer) - begin < size or (crc and zlib.crc32(buffer[begin : begin + size]) != crc)):
        raise ValueError("its size or checksum is wrong")
    return buffer, begin, min(len(buffer), begin + size)
