"""Which beliefs of a batch are read together, and in what order."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Singles, Unsigned
from sip_ros.explain.belief import HOME, WEIGHTS
from sip_ros.explain.loops import few, signed
from sip_ros.jit import inlined
from sip_ros.solve.vectors.blocks import Blocks

ROOM = 6  # places per belief that `in_groups` needs


class Grouping(NamedTuple):
    most: int  # beliefs in a group: `lanes.WIDTH`, or 1 where their working space would be too large
    vectors: float  # that a state meets in one subset, on average
    zeros: int  # or a quarter of the home: reading so many costs less than listing the cases without them
    growth: float  # of the work per state with the states held, as a power: the lattice's cases multiply


@inlined
def is_dense(grouping: Grouping, height: int, held: int) -> bool:
    return height - held <= max(grouping.zeros, height // 4)


@inlined
def states_held(admitted: Singles, members: Unsigned, height: int, union: Singles) -> int:
    """By any of these beliefs. `union` is left positive at those."""
    for member in few(0, len(members)):
        local = admitted[members[member], WEIGHTS:]
        for row in range(height):
            union[row] = local[row] + (union[row] if member else np.float32(0))
    held = 0
    for row in range(height):
        held += union[row] > 0
    return held


@inlined
def height_of(homes: Blocks, admitted: Singles, k: int) -> int:
    """Zero for a bad belief."""
    home = int(admitted[k, HOME])
    return int(homes.bounds[home + 1] - homes.bounds[home]) if home >= 0 else 0


@inlined
def _pays(grouping: Grouping, members: int, height: int, held: int, union: int) -> bool:
    """Whether to read them together, by the cycles for one subset. `held` is the sum of their states."""
    listing = 0 if is_dense(grouping, height, held // members) else 4 * height
    alone = members * listing + held * (6 + grouping.vectors / 12)
    growth = (union * members / held) ** grouping.growth
    return bool(listing + union * (3 + grouping.vectors / 2) * growth < alone)


@inlined
def in_groups(homes: Blocks, grouping: Grouping, admitted: Singles, union: Singles, order: Unsigned) -> None:
    """Write the beliefs by their homes, and then at each group's place among them, its size. A bad one is alone."""
    count, kinds = len(admitted), 1
    while kinds < min(count, 2 * len(homes.bounds)):
        kinds *= 2
    sizes, keys, held, ends = count, 2 * count, 3 * count, 4 * count
    for kind in few(0, kinds):
        order[ends + kind] = 0
    for k in few(0, count):
        height, states = height_of(homes, admitted, signed(k)), 0
        for row in range(height if height > grouping.zeros else 0):
            states += admitted[k, WEIGHTS + row] > 0
        key = 2 * int(admitted[k, HOME]) + 1 + is_dense(grouping, height, states) if height else 0
        order[keys + k], order[held + k] = (
            key,
            height if is_dense(grouping, height, states) else max(states, 1),
        )
        order[ends + (key & (kinds - 1))] += 1
    for kind in few(1, kinds):
        order[ends + kind] += order[ends + kind - 1]
    for k in range(count - 1, -1, -1):  # a counting sort
        end = ends + (order[keys + k] & (kinds - 1))
        order[end] -= 1
        order[order[end]] = k
    at = 0
    while at < count:
        key, size, states = order[keys + order[at]], 1, signed(order[held + order[at]])
        while key and size < min(grouping.most, count - at) and order[keys + order[at + size]] == key:
            size, states = size + 1, states + order[held + order[at + size]]
        height, group = height_of(homes, admitted, signed(order[at])), order[at : at + size]
        joint = height if key % 2 == 0 or size == 1 else states_held(admitted, group, height, union)
        together = size > 1 and _pays(grouping, size, height, states, joint)
        for place in few(at, at + size):
            order[sizes + place] = size if together else 1
        at += size
