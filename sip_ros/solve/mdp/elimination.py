"""Variable elimination on given states: a transition as a chain of sparse matrices, one per factor.

A *batch* is some partial assignments, as one column of values per slot. Applying a factor branches each
assignment on the factor's outputs. Slots that no later factor reads are then dropped, and assignments that
have become equal are merged. So the cost follows what is reachable and how the factors couple, not the
number of states or of joint outcomes.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Array, Floats, Indices, Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Model, Slot

MAX_BYTES = 1_500_000_000  # of one batch while it is merged, or of its rows


class Partial(NamedTuple):
    size: int
    columns: dict[Slot, Array]


class Elimination(NamedTuple):
    """A factor, and the slots that are still wanted after it."""

    factor: Factor
    kept: tuple[Slot, ...]


def plan_stages(model: Model, factors: Sequence[Factor], wanted: Sequence[Slot]) -> list[Elimination]:
    """Order the factors on which `wanted` depends, always taking the one that leaves least to carry."""
    needed = set(wanted)
    todo: list[Factor] = []
    for factor in reversed(factors):
        if needed.intersection(factor.outputs):
            needed.update(factor.parents)
            todo.insert(0, factor)
    readers = Counter([*wanted, *(slot for factor in todo for slot in set(factor.parents))])
    live = needed.difference(*(factor.outputs for factor in todo))

    def growth(factor: Factor) -> float:
        gained = tuple(slot for slot in factor.outputs if readers[slot])
        freed = tuple(slot for slot in factor.parents if readers[slot] == 1)
        return math.prod(model.shape(gained)) / math.prod(model.shape(freed))

    stages = []
    while todo:
        factor = min((factor for factor in todo if live.issuperset(factor.parents)), key=growth)
        todo.remove(factor)
        readers.subtract(set(factor.parents))
        live = {slot for slot in live.union(factor.outputs) if readers[slot]}
        stages.append(Elimination(factor, tuple(sorted(live))))
    return stages


def run_stages(
    model: Model, stages: Sequence[Elimination], batch: Partial
) -> Iterator[tuple[csr_array, Partial]]:
    """Each stage's matrix, from the batch before it to the batch after it, and that batch."""
    for factor, kept in stages:
        rows = joint_values(model, factor.parents, batch)
        counts = np.diff(factor.table.indptr)[rows]
        if (branches := int(counts.sum(dtype=np.int64))) * (50 + 2 * len(kept)) > MAX_BYTES:
            raise too_large(model, f"one step branches at least {branches:,} ways")
        picked = factor.table[rows]
        columns = {slot: np.repeat(batch.columns[slot], counts) for slot in kept if slot in batch.columns}
        shape = model.shape(factor.outputs)
        for slot, values in zip(factor.outputs, np.unravel_index(picked.indices, shape), strict=True):
            if slot in kept:
                columns[slot] = values.astype(column_type(model, slot))
        batch, merged = _merge(model, Partial(picked.nnz, columns))
        yield csr_array((picked.data, merged, picked.indptr), shape=(len(rows), batch.size)), batch


def outcomes(model: Model, stages: Sequence[Elimination], batch: Partial, wanted: Sequence[Slot]) -> Indices:
    """The distinct values of `wanted` to which the stages can lead, a row each."""
    for _, after in run_stages(model, stages, batch):
        batch = after
    if batch.size * (150 + 12 * len(wanted)) > MAX_BYTES:
        raise too_large(model, f"one step leads to {batch.size:,} states")
    return as_rows(batch, wanted)


def as_rows(batch: Partial, slots: Sequence[Slot]) -> Indices:
    rows = np.empty((batch.size, len(slots)), np.int32)
    for place, slot in enumerate(slots):
        rows[:, place] = batch.columns[slot]
    return rows


def joint_values(model: Model, slots: Sequence[Slot], batch: Partial) -> Ints:
    joint = np.zeros(batch.size, np.int64)
    for slot in slots:
        joint *= len(model.values(slot))
        joint += batch.columns[slot]
    return joint


def column_type(model: Model, slot: Slot) -> np.dtype[np.generic]:
    return np.min_scalar_type(len(model.values(slot)) - 1)


def too_large(model: Model, finding: str) -> InputError:
    return InputError(
        f"{model.name}: too much is reachable from here: {finding}; look fewer steps ahead (--steps-left)"
    )


def _merge(model: Model, batch: Partial) -> tuple[Partial, Indices]:
    """The distinct assignments, and the place of each given one among them."""
    keys, bound = np.zeros(batch.size, np.int64), 1
    for slot, column in batch.columns.items():
        values = len(model.values(slot))
        if bound * values >= 2**63:
            places, bound = _rank(keys, bound)
            keys = places.astype(np.int64)
        keys *= values
        keys += column
        bound *= values
    places, size = _rank(keys, bound)
    example = np.empty(size, np.int32)
    example[places] = np.arange(batch.size, dtype=np.int32)
    return Partial(size, {slot: column[example] for slot, column in batch.columns.items()}), places


def _rank(keys: Array, bound: int) -> tuple[Indices, int]:
    """Each key's rank among the distinct keys, all below `bound`, and how many those are."""
    if bound > 4 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return places.astype(np.int32), len(distinct)
    seen = np.zeros(bound, np.bool_)
    seen[keys] = True
    ranks = np.cumsum(seen, dtype=np.int32)
    return ranks[keys] - np.int32(1), int(ranks[-1])


class MatrixProduct:
    """A product of sparse matrices, multiplied out only where that makes it smaller."""

    def __init__(self, matrices: Sequence[csr_array]) -> None:
        self.matrices = [matrices[0]]
        for matrix in matrices[1:]:
            last = self.matrices[-1]
            if np.diff(matrix.indptr)[last.indices].sum() <= last.nnz + matrix.nnz:
                self.matrices[-1] = last @ matrix
            else:
                self.matrices.append(matrix)

    @property
    def entries(self) -> int:
        return sum(matrix.nnz for matrix in self.matrices)

    def pull(self, values: Floats) -> Floats:
        """Each row's expectation of `values`."""
        for matrix in reversed(self.matrices):
            values = matrix @ values
        return values

    def restricted(self, rows: Ints) -> MatrixProduct:
        """These rows only, without the assignments that they never pass through."""
        matrices = []
        for matrix in self.matrices[:-1]:
            picked = matrix[rows]
            used = np.zeros(matrix.shape[1], np.bool_)
            used[picked.indices] = True
            rows = np.flatnonzero(used)
            columns = (np.cumsum(used, dtype=np.int32) - np.int32(1))[picked.indices]
            matrices.append(csr_array((picked.data, columns, picked.indptr), (picked.shape[0], len(rows))))
        return MatrixProduct([*matrices, self.matrices[-1][rows]])
