"""The fast way through a long .pomdp file: lines that each set one number are taken thousands at a time."""

import re
from collections.abc import Mapping

import numpy as np

from sip_ros.model.formats.cassandra.statements import Section
from sip_ros.model.formats.source import MistakeError, numbers

_FIELD = r"[ \t]*:[ \t]*[!-9;-~]+"
_FEWEST, _MOST = 24, 4000


class BulkLines:
    def __init__(self, text: str, tables: Mapping[str, Section]) -> None:
        self._text, self._retry = text, 0
        self._tables = [table for table in tables.values() if len(table.keyword) == 1]
        forms = "|".join(table.keyword + _FIELD * len(table.axes) for table in self._tables)
        # A line counts only if another statement follows it, and so nothing else can belong to it.
        line = rf"(?:{forms})[ \t]+[-+.0-9eE]+[ \t\n]*(?<=\n)(?=[TOR][ \t]*:)"
        self._run = re.compile(f"(?:{line}){{1,{_MOST}}}")

    def take(self, begin: int) -> int:
        """Add the run that starts at this offset, and return where it ends: at `begin`, if none was taken."""
        found = self._run.match(self._text, begin) if begin >= self._retry else None
        if found is None:
            return begin
        self._retry = found.end()
        if found[0].count("\n") < _FEWEST:
            return begin
        try:
            self._add(found[0], begin)
        except MistakeError:
            return begin  # read one by one, the lines raise it again with its place
        return found.end()

    def _add(self, run: str, begin: int) -> None:
        letters = np.frombuffer(f"\n{run}".encode(), np.uint8)
        starts = np.flatnonzero((letters[:-1] == ord("\n")) & (letters[1:] > ord(" ")))
        kinds = [letters[starts + 1] == ord(table.keyword) for table in self._tables]
        widths = np.select(kinds, [len(table.axes) + 2 for table in self._tables])
        words, first = np.array(run.replace(":", " ").split(), object), np.cumsum(widths) - widths
        for table, own in zip(self._tables, kinds, strict=True):
            *fields, values = (words[first[own] + 1 + at].tolist() for at in range(len(table.axes) + 1))
            positions = [
                np.fromiter(map(index.__getitem__, column), np.int64, len(column))
                for index, column in zip(table.indices, fields, strict=True)
            ]
            table.entries.add_many(positions, numbers(" ".join(values)), begin + starts[own])
