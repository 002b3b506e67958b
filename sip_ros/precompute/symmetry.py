"""Hidden features that are *alike*: swapping two of them changes nothing in the model, as with two cars of one kind.

Subsets that differ only by such swaps have the same vectors in another order of the states. So only one of them,
the *original*, is backed up, and the others are copied from it.
"""

from collections.abc import Sequence

import numpy as np

from sip_ros.arrays import Floats, Indices
from sip_ros.solve.problem import Problem
from sip_ros.solve.vectors.blocks import Blocks, partition
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, TOTAL, Layer, blank
from sip_ros.solve.vectors.stacked import ragged
from sip_ros.tables.game import Subset

ROUNDING = 1e-12  # of sums that are taken in another order


def alike_features(problem: Problem) -> list[list[int]]:
    """The groups of two or more."""
    groups: list[list[int]] = []
    for feature in range(len(problem.hidden)):
        group = next((group for group in groups if _are_alike(problem, group[0], feature)), None)
        if group is None:
            groups.append(group := [])
        group.append(feature)
    return [group for group in groups if len(group) > 1]


def original_of(subset: Subset, alike: Sequence[list[int]]) -> Subset:
    roles = _roles(subset, alike)
    return tuple(sorted(roles.get(feature, feature) for feature in subset))


def states_in_original(problem: Problem, subset: Subset, alike: Sequence[list[int]]) -> Indices:
    """For each state, the one that takes its place in the subset's original."""
    return _moved(problem, _roles(subset, alike))


def copied(level: Layer, original: Blocks, blocks: Blocks, states: Indices) -> Layer:
    """The level of the original's blocks, for those of a subset that has these `states_in_original`."""
    moved, lengths = states[blocks.members], 1 + blocks.heights
    cells = level.cells[original.block_of[moved[blocks.bounds[:-1]]]]
    copy = blank(lengths, cells[:, COUNT], cells[:, TOTAL])
    rows = np.insert(1 + original.row_of[moved], blocks.bounds[:-1], 0)  # the actions' row stays first
    cells = np.repeat(cells, lengths, axis=0)
    owners, columns = ragged(cells[:, TOTAL])
    copy.data[: len(owners)] = level.data[(cells[:, OFFSET] + rows * cells[:, STRIDE])[owners] + columns]
    return copy


def _roles(subset: Subset, alike: Sequence[list[int]]) -> dict[int, int]:
    """The subset's features take the first places of their groups."""
    return {
        feature: role
        for group in alike
        for feature, role in zip(sorted(group, key=lambda one: one not in subset), group, strict=True)
    }


def _moved(problem: Problem, roles: dict[int, int]) -> Indices:
    """For each state, the one in which each of these features has given its value to another."""
    hidden, homes = problem.hidden.copy(), problem.blocks.block_of
    hidden[[*roles.values()]] = problem.hidden[[*roles]]
    before, after = (partition(len(homes), [homes, *codes]).members for codes in (problem.hidden, hidden))
    states = np.empty_like(homes)
    states[after] = before
    return states


def _are_alike(problem: Problem, one: int, other: int) -> bool:
    """The chances are compared by their products with random numbers, in which any difference shows."""
    flat, hidden = problem.flat, problem.hidden
    if not np.array_equal(np.bincount(hidden[one]), np.bincount(hidden[other])):
        return False
    swapped = _moved(problem, {one: other, other: one})
    if not (np.array_equal(hidden[one, swapped], hidden[other]) and _same(flat.start, flat.start[swapped])):
        return False
    if not _same(flat.reward, flat.reward[:, swapped]):
        return False
    marks, states = 1 + np.random.default_rng(0).random(len(swapped)), len(swapped)
    onward = [(flat.transition @ each).reshape(-1, states) for each in (marks, marks[swapped])]
    # Readings may change places, since the two features may each have a sensor.
    readings = (flat.sensing[first : first + states].T for first in range(0, flat.reward.size, states))
    return _same(onward[0][:, swapped], onward[1]) and all(
        _same(np.sort(table @ marks), np.sort(table @ marks[swapped])) for table in readings
    )


def _same(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=ROUNDING, atol=0))
