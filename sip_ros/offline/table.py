"""A replay as a table, in Parquet or CSV: a row for each belief and feature.

A belief that could not be explained has one row, with its status and no numbers.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from sip_ros.arrays import Floats, Ints
from sip_ros.atomic import failure, replacing
from sip_ros.offline.clock import Clock
from sip_ros.offline.compare import Comparison
from sip_ros.service.belief import SECOND
from sip_ros.service.display.fields import status_text
from sip_ros.service.entry import Chunk, Group
from sip_ros.service.status import NAME_LIMIT, Status

_TEXT = pa.string()
_COLUMNS = {
    "stamp": pa.int64(),
    "offset": pa.float64(),
    **dict.fromkeys(("instance", "model", "feature"), _TEXT),
    **dict.fromkeys(("share", "opacity", "influence"), pa.float64()),
    **dict.fromkeys(("likely_action", "action", "planner_action"), _TEXT),
    **dict.fromkeys(("action_differs", "binding"), pa.bool_()),
    **dict.fromkeys(("value", "total", "ceiling", "error"), pa.float64()),
    "step": pa.uint64(),
    **dict.fromkeys(("probe", "status", "problem"), _TEXT),
    "assumed_joint": pa.bool_(),
}
SCHEMA = pa.schema(_COLUMNS)
_COMPARED = {"other_action": _TEXT, "other_share": pa.float64(), "other_opacity": pa.float64()}
_ROW_GROUP = 100_000  # Parquet holds a description of each group in memory until the end
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class TableWriter:
    def __init__(self, schema: pa.Schema, write: Callable[[pa.Table], None], clock: Clock, csv: bool) -> None:
        self._schema, self._write, self._clock, self._csv = schema, write, clock, csv

    def add(self, chunk: Chunk, comparison: Comparison | None = None) -> None:
        if not chunk.entries:
            return
        parts = [self._explained(group, comparison) for group in chunk.groups]
        parts.append(self._unexplained(chunk))
        places = np.concatenate([places for places, _ in parts])
        order = np.argsort(places, kind="stable")
        shared, beliefs = self._of_beliefs(chunk), pa.array(places[order])
        columns = [
            shared[field.name].take(beliefs)
            if field.name in shared
            else pa.concat_arrays(
                [
                    part[field.name] if field.name in part else pa.nulls(len(at), field.type)
                    for at, part in parts
                ]
            ).take(order)
            for field in self._schema
        ]
        self._write(pa.Table.from_arrays(columns, schema=self._schema))

    def _of_beliefs(self, chunk: Chunk) -> dict[str, pa.Array]:
        beliefs = [entry.belief for entry in chunk.entries]
        return {
            "stamp": pa.array([entry.stamp for entry in chunk.entries], pa.int64()),
            "offset": pa.array((np.array(chunk.arrivals) - self._clock.start) / SECOND),
            "instance": self._text([entry.instance for entry in chunk.entries]),
            "model": self._text([belief.model for belief in beliefs]),
            "planner_action": self._text([belief.action for belief in beliefs]),
            "binding": pa.array([belief.binding for belief in beliefs], pa.bool_()),
            "step": pa.array([belief.step for belief in beliefs], pa.uint64()),
        }

    def _explained(self, group: Group, comparison: Comparison | None) -> tuple[Ints, dict[str, pa.Array]]:
        results = group.results
        found, features = results.answer, results.explainer.features
        rows = np.repeat(group.rows, max(len(features), 1))
        actions, first = self._text(results.explainer.actions), np.zeros(len(rows), np.int32)
        part = {
            "action": actions.take(found.action_index[rows]),
            "action_differs": pa.array(results.action_differs[rows]),
            "assumed_joint": pa.array(found.assumed_joint[rows]),
            **{name: _numbers(getattr(found, name)[rows]) for name in ("value", "total", "ceiling", "error")},
            "probe": self._text([found.probe]).take(first),
            "status": self._text([status.words for status in Status]).take(results.status[rows]),
        }
        if features:
            part["feature"] = self._text(features).take(np.tile(np.arange(len(features)), len(group.rows)))
            part["share"] = _numbers(found.shares[group.rows])
            part["opacity"] = _numbers(found.opacity[group.rows])
            part["influence"] = _numbers(results.window.influence[group.rows])
            part["likely_action"] = actions.take(found.outcomes.likely[group.rows].ravel())
        if comparison and features and (other := comparison.look_up(results)):
            part["other_action"] = self._text(other.actions).take(other.action_index[rows])
            part["other_share"] = _numbers(other.shares[group.rows])
            part["other_opacity"] = _numbers(other.opacity[group.rows])
        return np.repeat(group.places, max(len(features), 1)), part

    def _unexplained(self, chunk: Chunk) -> tuple[Ints, dict[str, pa.Array]]:
        entries = [chunk.entries[place] for place in chunk.unexplained]
        return np.array(chunk.unexplained, np.int64), {
            "status": self._text([entry.status.words for entry in entries]),
            "problem": self._text([status_text(entry) for entry in entries], 4096),
        }

    def _text(self, values: Sequence[str], limit: int = NAME_LIMIT) -> pa.Array:
        """In CSV, an apostrophe goes before what a spreadsheet would run as a formula."""
        encoded = pa.array(values, _TEXT).dictionary_encode()
        words = [
            "'" + word[:limit] if self._csv and word.lstrip(" ").startswith(_FORMULA_STARTS) else word[:limit]
            for word in encoded.dictionary.to_pylist()
        ]
        return pa.array(words, _TEXT).take(encoded.indices)


@contextmanager
def writing_table(path: Path, clock: Clock, compared: bool) -> Iterator[TableWriter]:
    schema, csv = pa.schema(_COLUMNS | (_COMPARED if compared else {})), path.suffix.lower() == ".csv"
    text = [field.name for field in schema if field.type == _TEXT]
    with (
        replacing(path) as draft,
        pyarrow.csv.CSVWriter(str(draft), schema)
        if csv
        else pyarrow.parquet.ParquetWriter(
            draft, schema, use_dictionary=text, write_statistics=["stamp", "offset"]
        ) as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        # Arrow encodes without the GIL, so one group of rows is written while the next is replayed.
        latest, waiting = thread.submit(lambda: None), list[pa.Table]()

        def encode(rows: pa.Table) -> None:
            try:
                writer.write_table(rows)
            except OSError as error:  # with several outputs open, only this one knows that it failed
                raise failure(path, error) from None

        def write(rows: pa.Table, least: int = _ROW_GROUP) -> None:
            nonlocal latest
            if len(rows):  # at an empty part, older releases of Arrow repeat the heading of a CSV
                waiting.append(rows)
            if sum(map(len, waiting)) >= least:
                latest.result()
                latest = thread.submit(encode, pa.concat_tables(waiting))
                waiting.clear()

        yield TableWriter(schema, write, clock, csv)
        write(schema.empty_table(), least=1)
        latest.result()


def _numbers(values: Floats) -> pa.Array:
    return pa.array(np.ravel(values), pa.float64())
