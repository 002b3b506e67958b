"""A model's arrays over all of its states, derived from the factors on demand.

A is the number of actions, S of states and O of joint sensor values. Memory follows the non-zero entries.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Floats, Indices
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Model, RewardTerm, Role, Slot

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_STATES = 5_000_000
MAX_ENTRIES = 200_000_000  # per sparse array, at 12 bytes each
_Scalar = TypeVar("_Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Flat:
    """Sparse arrays have sorted indices and no stored zeros. Callers share them, so none may be changed."""

    transition: csr_array  # (A·S, S), row a·S + s
    sensing: csr_array  # (A·S, O), row a·S + s'; the observed features are always seen as well
    reward: Floats  # (A, S)
    start: Floats  # (S,)
    codes: Indices  # (features, S): each feature's value in each state
    observed: Indices  # (S,): the joint value of the observed features
    discount: float


_FLATTENED: WeakKeyDictionary[Model, Flat] = WeakKeyDictionary()


def flatten(model: Model) -> Flat:
    if model not in _FLATTENED:
        _FLATTENED[model] = _flatten(model)
    return _FLATTENED[model]


def require_flat_size(model: Model) -> None:
    """Refuse a model whose states cannot be listed."""
    if model.states > MAX_STATES:
        raise InputError(
            f"{model.name} has {model.states:,} states, and this needs a list of them, for which the limit "
            f"is {MAX_STATES:,}; remove a feature or merge some values"
        )
    _require_entries(model, len(model.actions) * model.states, "transition")


def feature_codes(model: Model) -> Indices:
    """(features, S): the value of each feature in each state."""
    require_flat_size(model)
    codes = np.empty((len(model.features), model.states), np.int32)
    for row, feature in zip(codes, model.features, strict=True):
        joint = _index(model, tuple(Slot(Role.NOW, position) for position in feature.variables), Role.NOW)
        row[:] = _listed(model, joint if feature.codes is None else feature.codes[joint])
    return codes


def term_rewards(model: Model, term: RewardTerm) -> Floats:
    """(A, S): one term's part of the reward."""
    require_flat_size(model)
    values, index = np.ravel(term.values), _index(model, term.parents, Role.NOW)
    step = _action_stride(model, term.parents)
    rewards = np.empty((len(model.actions), model.states))
    for action, row in enumerate(rewards):
        row[:] = _listed(model, values[action * step :][index])
    return rewards


def strides(shape: Sequence[int]) -> list[int]:
    """How far one step along each axis moves a joint value's number."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _flatten(model: Model) -> Flat:
    require_flat_size(model)
    if math.prod(len(sensor.values) for sensor in model.sensors) > MAX_ENTRIES:
        raise InputError(
            f"the sensors of {model.name} have more than {MAX_ENTRIES:,} joint values; remove or merge some"
        )
    transitions = [_Extension(model, factor, Role.NOW, Role.NEXT) for factor in model.transitions]
    readings = [_Extension(model, factor, Role.NEXT, Role.SENSOR) for factor in model.readings]
    _require_entries(model, _fewest_entries(model, transitions), "transition")
    _require_entries(model, _fewest_entries(model, readings), "sensor")

    reward = np.zeros((len(model.actions), model.states))
    for term in model.rewards:
        reward += term_rewards(model, term)
    codes, observed = feature_codes(model), np.zeros(model.states, np.int32)
    for feature, row in zip(model.features, codes, strict=True):
        if feature.observed:
            observed = observed * np.int32(len(feature.values)) + row
    _, states, chances = _multiply(
        [_Extension(model, factor, None, Role.NOW) for factor in model.start], 0, 1
    )
    start = np.zeros(model.states)
    start[states] = chances
    outcomes = math.prod(len(sensor.values) for sensor in model.sensors)
    transition, sensing = _stack(model, transitions, model.states), _stack(model, readings, outcomes)
    return Flat(transition, sensing, reward, start, codes, observed, model.discount)


class _Extension:
    """A factor, ready to extend partial outcomes. `given` is the role of the state that names a flat row."""

    def __init__(self, model: Model, factor: Factor, given: Role | None, made: Role) -> None:
        self.model, self.what = model, "sensor" if made == Role.SENSOR else "transition"
        self.first, self.chances = factor.table.indptr, factor.table.data
        self.counts = np.diff(self.first)
        self.action_stride = _action_stride(model, factor.parents)
        self.grid = _index(model, factor.parents, given)
        self.rows = np.zeros(1, np.int32) if given is None else _listed(model, self.grid)

        sizes = [len(one.values) for one in (model.sensors if made == Role.SENSOR else model.variables)]
        place = strides(sizes)
        self.earlier = [
            (place[slot.position], sizes[slot.position], stride)
            for slot, stride in zip(factor.parents, strides(model.shape(factor.parents)), strict=True)
            if slot.role == made
        ]
        self.moves = np.zeros(factor.table.nnz, np.int32)  # what each entry adds to the flat column
        for slot, stride in zip(factor.outputs, strides(model.shape(factor.outputs)), strict=True):
            self.moves += factor.table.indices // stride % sizes[slot.position] * place[slot.position]
        self.certain = bool((self.counts == 1).all() and (self.chances == 1).all())


def _multiply(stages: list[_Extension], action: int, count: int) -> tuple[Indices, Indices, Floats]:
    """The product of the factors for one action: rows (ascending), columns and probabilities."""
    rows, columns, chances = np.arange(count, dtype=np.int32), np.zeros(count, np.int32), np.ones(count)
    for stage in stages:
        keys = stage.rows if len(rows) == count else stage.rows[rows]
        for place, size, stride in stage.earlier:
            keys = keys + columns // place % size * stride
        offset = action * stage.action_stride
        if stage.certain:
            columns += stage.moves[offset:].take(keys)
            continue
        entries, counts = stage.first[offset:].take(keys), stage.counts[offset:].take(keys)
        total = int(counts.sum(dtype=np.int64))
        if total > len(rows):
            _require_entries(stage.model, total, stage.what)
            before = np.cumsum(counts, dtype=np.int32) - counts
            source = np.repeat(np.arange(len(rows)), counts)
            entries = (entries - before).take(source) + np.arange(total, dtype=np.int32)
            rows, columns, chances = rows.take(source), columns.take(source), chances.take(source)
        columns += stage.moves.take(entries)
        chances *= stage.chances.take(entries)
    return rows, columns, chances


def _stack(model: Model, stages: list[_Extension], width: int) -> csr_array:
    from scipy.sparse import csr_array

    # Certain factors first, where their order is free: they then run over the fewest entries.
    if not any(stage.earlier for stage in stages):
        stages = sorted(stages, key=lambda stage: stage.counts.mean())
    states, total = model.states, 0
    first = np.zeros(len(model.actions) * states + 1, np.int32)
    columns, chances = [], []
    for action in range(len(model.actions)):
        rows, some_columns, some_chances = _multiply(stages, action, states)
        total += len(rows)
        _require_entries(model, total, stages[0].what if stages else "sensor")
        first[1 + action * states :][:states] = np.bincount(rows, minlength=states)
        columns.append(some_columns)
        chances.append(some_chances)
    parts = np.concatenate(chances), np.concatenate(columns), np.cumsum(first, dtype=np.int32)
    array = csr_array(parts, shape=(len(first) - 1, width))
    array.sort_indices()
    if not array.data.all():  # a product of tiny probabilities can underflow
        array.eliminate_zeros()
    return array


def _fewest_entries(model: Model, stages: list[_Extension]) -> int:
    """Exact, but for factors with parents among the outputs, which count as their sparsest row."""
    actions, states = len(model.actions), model.states
    most = actions * states * math.prod(int(stage.counts.max()) for stage in stages)
    least = actions * states * math.prod(int(stage.counts.min()) for stage in stages)
    if most <= MAX_ENTRIES or least > MAX_ENTRIES:
        return least
    total = 0.0
    for action in range(actions):
        counts = np.ones(())
        for stage in stages:
            own = stage.counts[action * stage.action_stride :]
            counts = counts * (stage.counts.min() if stage.earlier else own[stage.grid])
        total += float(counts.mean()) * states
    return int(total)


def _require_entries(model: Model, count: int, what: str) -> None:
    if count > MAX_ENTRIES:
        raise InputError(
            f"the {what} table of {model.name} would hold at least {count:,} entries, and the limit is "
            f"{MAX_ENTRIES:,}; remove a feature, merge some values or drop unlikely outcomes"
        )


def _axes(model: Model) -> list[int]:
    """The variables that have a choice of value. NumPy allows too few axes to give one to the others."""
    return [position for position, variable in enumerate(model.variables) if len(variable.values) > 1]


def _index(model: Model, slots: tuple[Slot, ...], role: Role | None) -> Indices:
    """What the slots of one role add to a joint value's number, as an array that broadcasts over states."""
    axes = _axes(model)
    index = np.zeros((1,) * len(axes), np.int32)
    for slot, stride in zip(slots, strides(model.shape(slots)), strict=True):
        if slot.role == role and slot.position in axes:
            steps = np.arange(len(model.values(slot)), dtype=np.int32) * np.int32(stride)
            index = index + steps.reshape([-1 if axis == slot.position else 1 for axis in axes])
    return index


def _listed(model: Model, grid: NDArray[_Scalar]) -> NDArray[_Scalar]:
    return np.broadcast_to(grid, [len(model.variables[axis].values) for axis in _axes(model)]).ravel()


def _action_stride(model: Model, slots: tuple[Slot, ...]) -> int:
    pairs = zip(slots, strides(model.shape(slots)), strict=True)
    return sum(stride for slot, stride in pairs if slot.role == Role.ACTION)
