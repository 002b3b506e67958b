"""One SQLite file of a bag, whole or damaged, in any of rosbag2's schemas. It is never written to."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.offline.bag.records import (
    FOREVER,
    LEAST_STEP,
    SILENCE,
    Batches,
    Extras,
    Records,
    Selection,
    Topic,
    UnreadableError,
)
from sip_ros.offline.bag.sqlite_pages import LeafPages

MAGIC = b"SQLite format 3\0"
_FIRST_BATCH, _MOST_ROWS, _BATCH_BYTES = 128, 1024, 2**20  # few enough that camera frames fit in memory
_DAMAGE = (sqlite3.DatabaseError, ValueError, TypeError, KeyError)  # a damaged value can be of any type
_TABLES = ("schema", "metadata", "topics", "message_definitions", "messages")
_PROBE = 200_000_000  # nanoseconds between the rows of an outline, on average
_AROUND = 256  # rows: the most between two probes, and those listed on either side of a jump
_MARKS = "SELECT id, timestamp, topic_id FROM messages WHERE "
_PROBES = (
    "WITH RECURSIVE probe(at) AS (SELECT ?1 UNION ALL SELECT at + ?3 FROM probe WHERE at + ?3 < ?2) "
    "SELECT id, timestamp, -1 FROM probe CROSS JOIN messages ON id = at"
)

Scratch = Callable[[], AbstractContextManager[Path]]  # a new folder to write in


class SqliteFile:
    def __init__(self, path: Path, lose: Callable[[str], None], scratch: Scratch) -> None:
        self.path, self.lose = path, lose
        self._pages: LeafPages | None = None
        self._apply_journal(scratch)
        definitions = {row.get("topic_type"): row for row in self._table("message_definitions")}
        self.topics = {
            row["id"]: _topic(row, definitions.get(row.get("type"), {}))
            for row in self._table("topics")
            if isinstance(row.get("id"), int)
        }
        if not self.topics:
            raise UnreadableError("it has no readable table of topics")
        try:
            with closing(self._connect()) as database:
                query = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
                first, last = database.execute(query).fetchone()
                database.execute("SELECT max(id) FROM messages").fetchone()
            self.start, self.end = (FOREVER, 0) if first is None else (int(first), int(last))
        except _DAMAGE:
            self._salvage()

    def read(self, selection: Selection) -> Batches:
        """A place is the id of a row."""
        topics = {key: topic for key, topic in self.topics.items() if selection.wanted(topic)}
        return self._read(topics, selection)

    def outline(self, ends: bool) -> Ints:
        if self._pages is None:
            with suppress(*_DAMAGE), closing(self._connect()) as database:
                return self._outline(database)
        return self._salvage().marks

    def extras(self) -> Extras:
        names = (str(row.get("name")) for row in self._table("sqlite_master") if row.get("type") == "table")
        foreign = [
            f"the table {name}" for name in names if not (name in _TABLES or name.startswith("sqlite_"))
        ]
        described = [str(row.get("metadata")) for row in self._table("metadata")]
        return Extras((), described[-1] if described else "", foreign)

    def _outline(self, database: sqlite3.Connection) -> Ints:
        """Rows at even steps, and all near the ends, the extreme times, and any two probes that jump."""

        def marks(query: str, *values: int) -> Ints:
            return np.array(database.execute(query, values).fetchall(), np.int64).reshape(-1, 3)

        first, last = (
            database.execute(f"SELECT {end}(id) FROM messages").fetchone()[0] for end in ("min", "max")
        )
        stride = min(max((last - first) * _PROBE // max(self.end - self.start, 1), 1), _AROUND)
        # Ids that lie far apart, as no recorder writes them, would take for ever to probe.
        sparse = last - first > self.path.stat().st_size
        probes = marks(_MARKS + "1") if sparse else marks(_PROBES, first, last, stride)
        changes = np.diff(probes[:, 1])
        jumps = probes[:-1][(changes < -LEAST_STEP) | (changes > SILENCE // 2)]
        extremes = [marks(_MARKS + "timestamp = ? LIMIT 1", time) for time in (self.start, self.end)]
        parts, done = [], first - 1
        for at in sorted({first, last, *np.concatenate([jumps, *extremes])[:, 0].tolist()}):
            parts.append(marks(_MARKS + "id > ? AND id <= ?", max(done, at - _AROUND), at + 2 * _AROUND))
            done = at + 2 * _AROUND
        found = np.concatenate([*parts, probes])
        outline: Ints = found[np.unique(found[:, 0], return_index=True)[1]]
        return outline

    def _read(self, topics: dict[int, Topic], selection: Selection) -> Batches:
        given = 0
        if self._pages is None:
            try:
                for batch in self._query(topics, selection):
                    given += len(batch)
                    yield batch
                return
            except _DAMAGE:
                pass
        for batch in self._salvage().read(topics, selection):
            yield batch[given:]
            given = max(0, given - len(batch))

    def _query(self, topics: dict[int, Topic], selection: Selection) -> Batches:
        query = (
            "SELECT timestamp, topic_id, data FROM messages WHERE timestamp BETWEEN ? AND ? "
            "AND +id >= ? AND +id < ? "  # the plus keeps SQLite on the index of times
            f"AND topic_id IN ({','.join(str(int(key)) for key in topics)}) ORDER BY timestamp, id"
        )
        with closing(self._connect()) as database:
            times = max(selection.start, -FOREVER), min(selection.end, FOREVER)
            cursor = database.execute(query, (*times, selection.first, selection.after))
            size = _FIRST_BATCH
            while rows := cursor.fetchmany(size):
                yield (found := Records.of([(int(time), topics[key], data) for time, key, data in rows]))
                size = min(2 * size, _MOST_ROWS, 1 + size * _BATCH_BYTES // max(len(found.data), 1))

    def _salvage(self) -> LeafPages:
        if self._pages is None:
            self._pages = LeafPages(self.path)
            self.start = min((span.start for span in self._pages.spans), default=FOREVER)
            self.end = max((span.end for span in self._pages.spans), default=0)
            self.lose("cut off or damaged; the messages on its whole pages were read, and the rest are lost")
        return self._pages

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.resolve().as_uri()}?immutable=1", uri=True)

    def _table(self, name: str) -> Iterator[dict[str, Any]]:
        with suppress(*_DAMAGE), closing(self._connect()) as database:
            database.execute("PRAGMA writable_schema=ON")  # accept a file that is shorter than it says
            database.row_factory = sqlite3.Row
            yield from map(dict, database.execute(f"SELECT * FROM {name}"))

    def _apply_journal(self, scratch: Scratch) -> None:
        """A recorder that died leaves its newest messages in a journal. Merge that into a copy."""
        beside = (self.path.with_name(self.path.name + suffix) for suffix in ("-wal", "-journal"))
        journals = [path for path in beside if path.is_file() and path.stat().st_size]
        if journals:
            with scratch() as folder:
                for path in (self.path, *journals):
                    shutil.copyfile(path, folder / path.name)
                self.path = folder / self.path.name
                with suppress(*_DAMAGE), closing(sqlite3.connect(self.path)) as database:
                    database.execute("PRAGMA journal_mode=DELETE")
            self.lose("it was not closed; its journal was read, but its last messages may be lost")


def _topic(row: dict[str, object], definition: dict[str, object]) -> Topic:
    """Older schemas lack some of the columns."""
    return Topic(
        name=str(row.get("name", "")),
        type=str(row.get("type", "")),
        definition=str(definition.get("encoded_message_definition", "")),
        definition_encoding=str(definition.get("encoding", "")),
        serialization=str(row.get("serialization_format", "")),
        qos=str(row.get("offered_qos_profiles") or ""),
        type_hash=str(row.get("type_description_hash") or ""),
    )
