"""What a model's tables say without solving it: which states can occur, and which features do nothing."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from sip_ros.arrays import Flags, Floats
from sip_ros.model.factored import Feature, Model, Role, Slot
from sip_ros.model.flat import Flat, flatten, strides

_SAME = 1e-10


def reachable_states(flat: Flat) -> Flags:
    """(S,): whether some sequence of actions can lead there from the start belief."""
    states, moves = len(flat.start), flat.transition
    # The nodes are the states, then the pairs of an action and a state, then one before the start.
    pairs = states + np.arange(moves.shape[0], dtype=np.int32).reshape(-1, states).T.ravel()
    heads = np.concatenate([pairs, moves.indices, np.flatnonzero(flat.start).astype(np.int32)])
    starts = np.concatenate([np.arange(states) * len(flat.reward), len(pairs) + moves.indptr, [len(heads)]])
    nodes = len(starts) - 1
    graph = csr_array((np.ones(len(heads)), heads, starts.astype(np.int32)), shape=(nodes, nodes))
    reached = np.zeros(nodes, np.bool_)
    reached[breadth_first_order(graph, nodes - 1, return_predecessors=False)] = True
    return reached[:states]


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
