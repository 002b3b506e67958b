"""From tables written as entries to a model's factors and reward terms, for POMDPX and .pomdp alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Model, RewardTerm, Role, Slot
from sip_ros.model.formats.overrides import Overrides
from sip_ros.model.formats.source import MistakeError, number, quoted, refusal
from sip_ros.model.validate import MAX_REWARD, ROW_TOLERANCE, time_problem, validated

_MAX_OUTCOMES = 1e9
_OUTCOMES_AT_ONCE = 1 << 20


class Axis(NamedTuple):
    """A slot as the file names it. Several axes in a row can share the ACTION slot, as its digits."""

    name: str
    values: tuple[str, ...]
    slot: Slot


@dataclass
class EntryTable:
    """`blame(place, problem)` makes the error for an entry, or for the whole table if the place is -1."""

    name: str
    axes: tuple[Axis, ...]
    entries: Overrides
    blame: Callable[[int, object], InputError]

    def slots(self, count: int) -> tuple[Slot, ...]:
        """Those among the first `count` axes along which the table can vary."""
        return tuple(
            dict.fromkeys(self.axes[axis].slot for axis in sorted(self.entries.used) if axis < count)
        )

    def axes_of(self, slots: Sequence[Slot]) -> list[int]:
        return [index for index, axis in enumerate(self.axes) if axis.slot in slots]


def chosen_discount(written: str | None, given: float | None) -> float:
    if given is not None:
        return given
    if written is None or not written.strip():
        raise MistakeError("there is no discount; add one to the file, or pass --discount 0.95")
    discount = number(written)
    if problem := time_problem(discount, None):
        raise MistakeError(problem)
    return discount


def to_factor(table: EntryTable) -> Factor:
    """The last axis is the output."""
    entries = table.entries
    _refuse_entries(
        table, (entries.values < 0) | (entries.values > 1 + ROW_TOLERANCE), "a probability, 0 to 1"
    )
    parents = table.slots(len(table.axes) - 1)
    rows = table.axes_of(parents)
    try:
        matrix = entries.matrix(rows)
    except MistakeError as mistake:
        raise table.blame(-1, mistake) from None
    sums = matrix @ np.ones(matrix.shape[1])
    for row in np.flatnonzero(np.abs(sums - 1) > ROW_TOLERANCE + 1e-12)[:1]:
        raise _bad_row(table, rows, int(row), sums[row])
    sizes = [math.prod(entries.shape[axis] for axis in table.axes_of([slot])) for slot in parents]
    for index in reversed(range(len(parents))):
        smaller = _without_parent(matrix, sizes[index], math.prod(sizes[index + 1 :]))
        if smaller is not None:
            matrix, parents = smaller, parents[:index] + parents[index + 1 :]
            del sizes[index]
    return Factor((table.axes[-1].slot,), parents, matrix)


def _refuse_entries(table: EntryTable, wrong: Flags, wanted: str) -> None:
    if wrong.any():
        rank = int(wrong.argmax())
        raise table.blame(table.entries.place(rank), f"found {table.entries.values[rank]:g}; use {wanted}")


def _bad_row(table: EntryTable, rows: Sequence[int], row: int, total: float) -> InputError:
    positions = {}
    for axis in reversed(rows):
        row, positions[axis] = divmod(row, table.entries.shape[axis])
    case = ", ".join(f"{table.axes[i].name} {quoted(table.axes[i].values[positions[i]])}" for i in rows)
    subject = table.name + (f" for {case}" if case else "")
    if total == 0:
        problem = (
            f"no probability is given in {subject}; add that row, and see that the file is not truncated"
        )
    else:
        problem = f"the probabilities in {subject} sum to {total:.6g}; make that 1 ± {ROW_TOLERANCE}"
    return table.blame(table.entries.last_place(positions), problem)


def _without_parent(matrix: csr_array, size: int, stride: int) -> csr_array | None:
    """The table without one parent, if its rows are the same for each of that parent's values."""
    lengths = np.diff(matrix.indptr).reshape(-1, size, stride)
    if (lengths != lengths[:, :1]).any():
        return None
    # The entries for each value of the parent then lie a fixed step after those for the value before.
    step = lengths[:, 0].sum(axis=1)
    first = np.ones((len(step), size), np.bool_)
    first[:, 1:] = False
    later = np.flatnonzero(~np.repeat(first.ravel(), np.repeat(step, size)))
    steps = np.repeat(step, step * (size - 1))
    for part in (slice(None, None, 97), slice(None)):  # a sample settles most cases
        here, before = later[part], later[part] - steps[part]
        if any((array[here] != array[before]).any() for array in (matrix.data, matrix.indices)):
            return None
    return matrix[np.arange(matrix.shape[0]).reshape(-1, size, stride)[:, 0].ravel()]


def completed(path: Path, model: Model, rewards: Sequence[EntryTable], sign: float = 1) -> Model:
    """The valid model with its reward terms. Expectations use the rows as they are once renormalised."""
    model = _validated(path, replace(model, rewards=(RewardTerm("reward", (), np.zeros(1)),)))
    terms = []
    for table in rewards:
        _refuse_entries(table, np.abs(table.entries.values) > MAX_REWARD, f"a reward within ±{MAX_REWARD:g}")
        try:
            parents, values = _expected_reward(model, table)
        except MistakeError as mistake:
            raise table.blame(-1, mistake) from None
        sizes = list(model.shape(parents))
        for index in reversed(range(len(parents))):
            cube = values.reshape(-1, sizes[index], math.prod(sizes[index + 1 :]))
            if (cube == cube[:, :1]).all():
                values, parents = cube[:, 0].ravel(), parents[:index] + parents[index + 1 :]
                del sizes[index]
        terms.append(RewardTerm(table.name, parents, sign * values + 0.0))
    return _validated(path, replace(model, rewards=tuple(terms)))


def _validated(path: Path, model: Model) -> Model:
    try:
        return validated(model)
    except InputError as error:
        raise refusal(path, None, error) from None


def _expected_reward(model: Model, table: EntryTable) -> tuple[tuple[Slot, ...], Floats]:
    """Average over the next state and the readings, visiting only the outcomes that can happen."""
    slots = table.slots(len(table.axes))
    needed, chain = set(slots), list[Factor]()
    for factor in reversed(model.transitions + model.readings):
        if needed & set(factor.outputs):
            needed.update(factor.parents)
            chain.insert(0, factor)
    if not chain:
        return slots, table.entries.dense(table.axes_of(slots))
    parents = tuple(sorted(slot for slot in needed if slot.role in (Role.ACTION, Role.NOW)))
    count = math.prod(model.shape(parents))
    table.entries.allowance.take(count)
    lengths = [np.diff(factor.table.indptr) for factor in chain]
    widest = math.prod(int(length.max()) for length in lengths)
    typical = math.prod(float(length.mean()) for length in lengths)
    if widest > 32 * _OUTCOMES_AT_ONCE or count * typical > _MAX_OUTCOMES:
        raise MistakeError(
            f"this reward is an average over more than {_MAX_OUTCOMES:,.0f} outcomes; "
            "split it, or state it for the present state and action"
        )
    values = np.empty(count)
    batch = max(1, int(_OUTCOMES_AT_ONCE / typical / 2))
    for begin in range(0, count, batch):
        rows = np.arange(begin, min(begin + batch, count))
        values[rows] = _average(model, table, chain, parents, rows)
    return parents, values


def _average(
    model: Model, table: EntryTable, chain: Sequence[Factor], parents: tuple[Slot, ...], rows: Ints
) -> Floats:
    known: dict[Slot, Ints] = {}
    rest = rows
    for slot in reversed(parents):
        rest, known[slot] = np.divmod(rest, len(model.values(slot)))
    origin, weight = np.arange(len(rows)), np.ones(len(rows))
    for factor in chain:
        row = np.zeros_like(origin)
        for slot in factor.parents:
            row = row * len(model.values(slot)) + known[slot]
        counts = factor.table.indptr[row + 1] - factor.table.indptr[row]
        if len(rows) > 1 and counts.sum(dtype=np.int64) > _OUTCOMES_AT_ONCE:
            halves = np.array_split(rows, 2)
            return np.concatenate([_average(model, table, chain, parents, half) for half in halves])
        outcomes = factor.table[row]
        known = {slot: np.repeat(values, counts) for slot, values in known.items()}
        known[factor.outputs[0]] = outcomes.indices.astype(np.int64)
        origin, weight = np.repeat(origin, counts), np.repeat(weight, counts) * outcomes.data
    positions = {}
    for axis in reversed(table.axes_of(list(known))):
        slot = table.axes[axis].slot
        known[slot], positions[axis] = np.divmod(known[slot], table.entries.shape[axis])
    rewards = table.entries.at(positions, len(origin))
    # Averaging the differences from one outcome leaves a reward that all outcomes share exactly as written.
    base = rewards[np.searchsorted(origin, np.arange(len(rows)))]
    return base + np.bincount(origin, weight * (rewards - base[origin]), len(rows))
