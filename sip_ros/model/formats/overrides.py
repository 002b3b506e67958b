"""A table given as entries with wildcards, where the last entry to cover a cell sets it. The rest are zero.

Entries are stored, never the table, so `* * * 0` costs nothing. Each is a *cell* (a flat index, with 0 along
its wild axes), a *mask* (a bit for each axis that it fixes) and a value; its *rank* is its place in the file.
"""

import itertools
import math
from array import array
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats, Ints
from sip_ros.model.flat import MAX_ENTRIES, strides
from sip_ros.model.formats.source import MistakeError

_MAX_AXES = 60
_COST_OF_ENTRY = 8  # in numbers: what it takes to store and sort one


class _Masked(NamedTuple):
    """The last entry for each cell, among those with one mask. Cells are sorted."""

    axes: tuple[int, ...]
    cells: Ints
    ranks: Ints


class Allowance:
    """The numbers that one file's tables may still come to, since a short file can describe huge ones."""

    def __init__(self, limit: int = MAX_ENTRIES) -> None:
        self._limit = self.left = limit

    def check(self, count: float) -> None:
        if count > self.left:
            raise MistakeError(
                f"with this one, the file's tables come to more than the limit of {self._limit:,} numbers; "
                "give them fewer parents, or the model fewer states"
            )

    def take(self, count: int) -> None:
        self.check(count)
        self.left -= count


class Overrides:
    """Add every entry first, then read. `place` is whatever lets the caller find the entry in its file."""

    def __init__(self, shape: Sequence[int], allowance: Allowance) -> None:
        if len(shape) > _MAX_AXES or math.prod(shape) >= 1 << 62:
            raise MistakeError("this table has too many parents to be numbered; split it into smaller ones")
        self.shape, self.allowance = tuple(shape), allowance
        self.strides = strides(shape)
        self._entries = array("q", (0, 0, -1))  # cell, mask, place; rank 0 makes every cell zero
        self._values = array("d", (0.0,))

    def add(self, cell: int, mask: int, value: float, place: int) -> None:
        self._entries.extend((cell, mask, place))
        self._values.append(value)

    def add_many(self, positions: Sequence[Ints], values: Floats, places: Ints) -> None:
        """Entries in order, by their position along each axis: -1 where it is wild."""
        entries = np.zeros((len(values), 3), np.int64)
        for axis, along in enumerate(positions):
            entries[:, 0] += along.clip(min=0) * self.strides[axis]
            entries[:, 1] += (along >= 0) << axis
        entries[:, 2] = places
        self._entries.frombytes(entries.tobytes())
        self._values.frombytes(values.tobytes())

    def add_listed(self, cell: int, mask: int, axes: Sequence[int], values: Floats, place: int) -> None:
        """One value for each joint value of `axes`, the first varying slowest."""
        kept = values.nonzero()[0]
        self._add_over_zeros(cell, mask, axes, self._spread(kept, axes), values[kept], place)

    def add_identity(self, cell: int, mask: int, axes: Sequence[int], place: int) -> None:
        size = self.shape[axes[0]]
        offsets = np.arange(size) * sum(self.strides[axis] for axis in axes)
        self._add_over_zeros(cell, mask, axes, offsets, np.ones(size), place)

    def _add_over_zeros(
        self, cell: int, mask: int, axes: Sequence[int], offsets: Ints, values: Floats, place: int
    ) -> None:
        self.allowance.take(_COST_OF_ENTRY * len(offsets))
        self.add(cell, mask, 0.0, place)
        entries = np.empty((len(offsets), 3), np.int64)
        entries[:] = (cell, mask | sum(1 << axis for axis in axes), place)
        entries[:, 0] += offsets
        self._entries.frombytes(entries.tobytes())
        self._values.frombytes(values.tobytes())

    def _spread(self, joint: Ints, axes: Sequence[int]) -> Ints:
        """The cells of joint values of `axes`."""
        if len(axes) and list(axes) == list(range(axes[0], axes[-1] + 1)):
            return joint * self.strides[axes[-1]]
        cells = np.zeros_like(joint)
        for axis in reversed(axes):
            joint, position = np.divmod(joint, self.shape[axis])
            cells += position * self.strides[axis]
        return cells

    def _positions(self, cells: Ints, axes: Sequence[int]) -> dict[int, Ints]:
        return {axis: cells // self.strides[axis] % self.shape[axis] for axis in axes}

    def _count(self, axes: Sequence[int]) -> int:
        return math.prod(self.shape[axis] for axis in axes)

    @cached_property
    def values(self) -> Floats:
        """By rank."""
        return np.frombuffer(self._values)

    @cached_property
    def _table(self) -> Ints:
        return np.frombuffer(self._entries, np.int64).reshape(-1, 3)

    @cached_property
    def _layers(self) -> list[_Masked]:
        cells, masks = self._table[:, 0], self._table[:, 1]
        order = np.lexsort((cells, masks))
        order = order[np.append((np.diff(cells[order]) != 0) | (np.diff(masks[order]) != 0), True)]
        layers = []
        for ranks in np.split(order, np.flatnonzero(np.diff(masks[order])) + 1):
            mask = int(masks[ranks[0]])
            axes = tuple(axis for axis in range(len(self.shape)) if mask >> axis & 1)
            layers.append(_Masked(axes, cells[ranks], ranks))
        return layers

    @cached_property
    def used(self) -> frozenset[int]:
        """The axes that some entry fixes. The table is constant along the others."""
        return frozenset(axis for layer in self._layers for axis in layer.axes)

    def place(self, rank: int) -> int:
        return int(self._table[rank, 2])

    def last_place(self, positions: Mapping[int, int]) -> int:
        """Of the last entry to touch these positions, or -1 if none does."""
        cells, masks = self._table[:, 0], self._table[:, 1]
        touches = np.ones(len(cells), np.bool_)
        for axis, found in self._positions(cells, list(positions)).items():
            touches &= (masks >> axis & 1 == 0) | (found == positions[axis])
        return self.place(int(np.flatnonzero(touches)[-1]))

    def at(self, positions: Mapping[int, Ints], count: int) -> Floats:
        """The values of `count` cells, given their positions along every used axis."""
        return self.values[self._winners(self._layers, positions, count)]

    def _winners(self, layers: Sequence[_Masked], positions: Mapping[int, Ints], count: int) -> Ints:
        winners = np.zeros(count, np.int64)
        for axes, known, ranks in layers:
            cells = np.zeros(count, np.int64)
            for axis in axes:
                cells += positions[axis] * self.strides[axis]
            found = np.searchsorted(known, cells).clip(max=len(known) - 1)
            np.maximum(winners, np.where(known[found] == cells, ranks[found], 0), out=winners)
        return winners

    def dense(self, axes: Sequence[int]) -> Floats:
        """Over the joint values of `axes`, which ascend and include every used one."""
        self.allowance.take(self._count(axes))
        winners = np.zeros(self._count(axes), np.int32)
        for layer in self._layers:
            # Neighbours that are all fixed, or all wild, act as one axis.
            kinds = [(axis in axes, axis in layer.axes) for axis in range(len(self.shape))]
            groups = itertools.groupby(range(len(kinds)), kinds.__getitem__)
            runs = [list(run) for (kept, _), run in groups if kept]
            fixed = [at for at, run in enumerate(runs) if run[0] in layer.axes]
            view = np.moveaxis(winners.reshape([self._count(run) for run in runs]), fixed, range(len(fixed)))
            index = tuple(layer.cells // self.strides[runs[at][-1]] % self._count(runs[at]) for at in fixed)
            ranks = layer.ranks.astype(np.int32).reshape([-1] * bool(fixed) + [1] * (len(runs) - len(fixed)))
            view[index] = np.maximum(view[index], ranks)
        return self.values[winners]

    def matrix(self, rows: Sequence[int]) -> csr_array:
        """A row per joint value of `rows`, and a column per value of the last axis. No other axis is used."""
        last = len(self.shape) - 1
        height, width = self._count(rows), self.shape[last]
        self.allowance.check(height)
        covered = sum(
            np.count_nonzero(self.values[layer.ranks]) * float(self._count(self._wild(layer, [*rows, last])))
            for layer in self._layers
        )
        if height * width <= min(self.allowance.left, _COST_OF_ENTRY * covered):
            values = self.dense([*rows, last])
            present = (values != 0).reshape(height, width)
            columns = np.broadcast_to(np.arange(width, dtype=np.int32), present.shape)[present]
            starts = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int32)
            return csr_array((values[present.ravel()], columns, starts), shape=(height, width))
        cells = self._candidates(rows)
        self.allowance.take(height)
        positions = self._positions(cells, [*rows, last])
        values = self.at(positions, len(cells))
        row = np.zeros_like(cells)
        for axis in rows:
            row = row * self.shape[axis] + positions[axis]
        kept = values != 0
        where = (row[kept].astype(np.int32), positions[last][kept].astype(np.int32))
        return csr_array((values[kept], where), shape=(height, width))

    @staticmethod
    def _wild(layer: _Masked, axes: Sequence[int]) -> list[int]:
        return [axis for axis in axes if axis not in layer.axes]

    def _candidates(self, rows: Sequence[int]) -> Ints:
        """Every cell that may be non-zero, once."""
        last = len(self.shape) - 1
        whole_rows = [layer for layer in self._layers if last not in layer.axes]
        found = [np.zeros(0, np.int64)]
        for layer in self._layers:
            live = self.values[layer.ranks] != 0
            if not live.any():
                continue
            wild = self._wild(layer, rows)
            self.allowance.check(_COST_OF_ENTRY * int(live.sum()) * self._count(wild))
            cells = (layer.cells[live, None] + self._spread(np.arange(self._count(wild)), wild)).ravel()
            if last not in layer.axes:
                # A uniform default is spread only over the rows that no later entry rewrites.
                winners = self._winners(whole_rows, self._positions(cells, rows), len(cells))
                cells = cells[winners == np.repeat(layer.ranks[live], self._count(wild))]
                self.allowance.check(_COST_OF_ENTRY * len(cells) * self.shape[last])
                cells = (cells[:, None] + np.arange(self.shape[last])).ravel()
            found.append(cells)
            self.allowance.take(_COST_OF_ENTRY * len(cells))
        cells = np.sort(np.concatenate(found))
        return cells.compress(np.diff(cells, prepend=-1) != 0)
