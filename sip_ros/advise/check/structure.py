"""What a model's tables say without solving it: which states can occur, and which features do nothing."""

import math

import numpy as np

from sip_ros.arrays import Flags, Floats
from sip_ros.model.factored import Feature, Model, Role, Slot
from sip_ros.model.flat import flatten, strides

_SAME = 1e-10


def unreachable_values(model: Model, reachable: Flags) -> dict[str, list[str]]:
    """By feature, the values that it has in no reachable state."""
    found = {}
    for feature, codes in zip(model.features, flatten(model).codes, strict=True):
        missing = np.flatnonzero(np.bincount(codes[reachable], minlength=len(feature.values)) == 0)
        if len(missing):
            found[feature.name] = [feature.values[value] for value in missing]
    return found


def idle_features(model: Model) -> list[str]:
    """Those that, given the rest, change no reward, no reading and no other feature's transition.

    A distribution is compared by its mean of random scores, which distinct ones share with probability 0.
    """
    rng = np.random.default_rng(0)
    return [
        feature.name
        for index, feature in enumerate(model.features)
        if (
            _idle_variables(model, feature, rng) if feature.codes is None else _idle_aspect(model, index, rng)
        )
    ]


def _idle_variables(model: Model, feature: Feature, rng: np.random.Generator) -> bool:
    """Factor by factor, so the number of states is no limit."""
    own = {Slot(role, position) for role in (Role.NOW, Role.NEXT) for position in feature.variables}
    if any(_varies(model, term.parents, term.values, own) for term in model.rewards):
        return False
    for factor in model.transitions + model.readings:
        if own.isdisjoint(factor.parents) or own.issuperset(factor.outputs):
            continue
        sizes = model.shape(factor.outputs)
        columns = others = np.arange(math.prod(sizes))
        for slot, size, stride in zip(factor.outputs, sizes, strides(sizes), strict=True):
            if slot in own:
                others = others - columns // stride % size * stride
        if _varies(model, factor.parents, factor.table @ rng.random(len(columns))[others], own):
            return False
    return True


def _varies(model: Model, parents: tuple[Slot, ...], values: Floats, along: set[Slot]) -> bool:
    sizes = model.shape(parents)
    return any(
        np.ptp(values.reshape(-1, size, stride), axis=1).max() > _SAME * np.abs(values).max()
        for slot, size, stride in zip(parents, sizes, strides(sizes), strict=True)
        if slot in along
    )


def _idle_aspect(model: Model, index: int, rng: np.random.Generator) -> bool:
    """Of a flat model: compare each state with the first one that agrees with it on every other feature."""
    flat = flatten(model)
    kinds = np.zeros(model.states, np.int64)
    for codes in np.delete(flat.codes, index, axis=0):
        kinds = np.unique(kinds * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
    twins = np.unique(kinds, return_index=True)[1][kinds]
    if (flat.codes[index] == flat.codes[index, twins]).all():
        return False  # the others determine it, so it is as telling as they are
    moves = flat.transition @ rng.random(model.states)[kinds]
    readings = flat.sensing @ rng.random(flat.sensing.shape[1])
    return all(
        np.abs(table - table[:, twins]).max() <= _SAME * np.abs(table).max()
        for table in (flat.reward, moves.reshape(flat.reward.shape), readings.reshape(flat.reward.shape))
    )
