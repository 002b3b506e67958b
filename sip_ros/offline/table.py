"""A replay as a table, in Parquet or CSV: a row for each belief and feature.

A belief that could not be explained has one row, with its status and no numbers.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from sip_ros.arrays import Array, Indices, Ints
from sip_ros.atomic import failure, replacing
from sip_ros.offline.clock import Clock
from sip_ros.offline.compare import Comparison, Other
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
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
_LONGEST_PROBLEM = 4096
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class _Words(defaultdict[str, int]):
    """The texts of one column, numbered."""

    def __init__(self) -> None:
        super().__init__(itertools.count().__next__)

    def numbers(self, words: Iterable[str]) -> Indices:
        return np.array(list(map(self.__getitem__, words)), np.int32)


class TableWriter:
    """Its tables have the schema, but for their text, which is dictionary-encoded."""

    def __init__(self, schema: pa.Schema, write: Callable[[pa.Table], None], clock: Clock, csv: bool) -> None:
        self._schema, self._write, self._clock, self._csv = schema, write, clock, csv

    def add(self, chunk: Chunk, comparison: Comparison | None = None) -> None:
        if not (count := len(chunk.entries)):
            return
        words: dict[str, _Words] = defaultdict(_Words)
        widths, groups = np.ones(count, np.int64), chunk.entries.groups
        for group in groups:
            widths[group.places] = max(len(group.results.explainer.features), 1)
        starts, owners = np.cumsum(widths) - widths, np.repeat(np.arange(count), widths)
        # Each part gives some columns at some places: of the beliefs, or of the table's rows.
        parts: list[tuple[bool, Ints, dict[str, Array]]] = [
            (True, np.arange(count), self._of_beliefs(chunk, words))
        ]
        if places := chunk.entries.unexplained:
            entries = [chunk.entries[place] for place in places]
            statuses = words["status"].numbers(entry.status.words for entry in entries)
            problems = words["problem"].numbers(map(status_text, entries))
            parts.append((True, np.array(places), {"status": statuses, "problem": problems}))
        for group in groups:
            other = comparison.look_up(group.results) if comparison else None
            parts.append((True, group.places, _explained(group, words)))
            if features := len(group.results.explainer.features):
                at = (starts[group.places, None] + np.arange(features)).ravel()
                parts.append((False, at, _of_features(group, other, words)))
        columns = [self._column(field, parts, owners, words[field.name]) for field in self._schema]
        self._write(pa.Table.from_arrays(columns, self._schema.names))

    def _column(
        self, field: pa.Field, parts: list[tuple[bool, Ints, dict[str, Array]]], owners: Ints, words: _Words
    ) -> pa.Array:
        own = [(of_beliefs, at, part[field.name]) for of_beliefs, at, part in parts if field.name in part]
        of_beliefs = not own or own[0][0]
        size = owners[-1] + 1 if of_beliefs else len(owners)
        values = np.zeros(size, np.int32 if field.type == _TEXT else field.type.to_pandas_dtype())
        is_null = np.ones(size, np.bool_) if sum(len(at) for _, at, _ in own) < size else None
        for _, at, given in own:
            values[at] = given.ravel()
            if is_null is not None:
                is_null[at] = False
        if of_beliefs:
            values, is_null = values.take(owners), None if is_null is None else is_null.take(owners)
        if field.type != _TEXT:
            return pa.array(values, mask=is_null)
        limit = _LONGEST_PROBLEM if field.name == "problem" else NAME_LIMIT
        # In CSV, an apostrophe goes before what a spreadsheet would run as a formula.
        texts = [
            "'" * (self._csv and word.lstrip(" ").startswith(_FORMULA_STARTS)) + word[:limit]
            for word in words
        ]
        return pa.DictionaryArray.from_arrays(
            pa.array(values, mask=is_null), pa.array(texts, _TEXT), safe=False
        )

    def _of_beliefs(self, chunk: Chunk, words: Mapping[str, _Words]) -> dict[str, Array]:
        rows, kinds = chunk.batch.rows, chunk.batch.kinds
        return {
            "stamp": rows[:, wire.TIME],
            "offset": (chunk.arrivals - self._clock.start) / SECOND,
            "instance": words["instance"].numbers(chunk.batch.names)[rows[:, wire.NAME]],
            "model": words["model"].numbers(kind.model for kind in kinds)[rows[:, wire.KIND]],
            "planner_action": words["planner_action"].numbers(kind.action for kind in kinds)[
                rows[:, wire.KIND]
            ],
            "binding": rows[:, wire.BINDING],
            "step": rows[:, wire.STEP],
        }


def _explained(group: Group, words: Mapping[str, _Words]) -> dict[str, Array]:
    results, _, rows = group
    found = results.answer
    return {
        "action": words["action"].numbers(results.explainer.actions)[found.action_index[rows]],
        "action_differs": results.action_differs[rows],
        "assumed_joint": found.assumed_joint[rows],
        **{name: getattr(found, name)[rows] for name in ("value", "total", "ceiling", "error")},
        "probe": words["probe"].numbers([found.probe]),
        "status": words["status"].numbers(status.words for status in Status)[results.status[rows]],
    }


def _of_features(group: Group, other: Other | None, words: Mapping[str, _Words]) -> dict[str, Array]:
    results, _, rows = group
    found, explainer = results.answer, results.explainer
    part: dict[str, Array] = {
        "feature": np.tile(words["feature"].numbers(explainer.features), len(rows)),
        "share": found.shares.take(rows, axis=0),
        "opacity": found.opacity.take(rows, axis=0),
        "influence": results.window.influence.take(rows, axis=0),
        "likely_action": words["likely_action"].numbers(explainer.actions)[
            found.outcomes.likely.take(rows, axis=0)
        ],
    }
    if other:
        actions = words["other_action"].numbers(other.actions)[other.action_index[rows]]
        part["other_action"] = np.repeat(actions, len(explainer.features))
        part["other_share"], part["other_opacity"] = other.shares[rows], other.opacity[rows]
    return part


@contextmanager
def writing_table(path: Path, clock: Clock, compared: bool) -> Iterator[TableWriter]:
    schema, csv = pa.schema(_COLUMNS | (_COMPARED if compared else {})), path.suffix.lower() == ".csv"
    text = [field.name for field in schema if field.type == _TEXT]
    coded = pa.schema(
        [
            (each.name, pa.dictionary(pa.int32(), _TEXT) if each.type == _TEXT else each.type)
            for each in schema
        ]
    )
    with (
        replacing(path) as draft,
        pyarrow.csv.CSVWriter(str(draft), schema)
        if csv
        else pyarrow.parquet.ParquetWriter(
            draft, coded, use_dictionary=text, write_statistics=["stamp", "offset"], store_schema=False
        ) as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        # Arrow encodes without the GIL, so one group of rows is written while the next is replayed.
        latest, waiting = thread.submit(lambda: None), list[pa.Table]()

        def encode(rows: pa.Table) -> None:
            try:
                writer.write_table(rows.cast(schema) if csv else rows.unify_dictionaries())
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
