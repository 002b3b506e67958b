"""`my:K`: the value of being told for K steps, to a policy that does not plan on it.

    VoI(G) = Σ_{t<K} γ^t E[VoI_1(b_t)],    VoI_1(b) = Σ_g V(b_g) − V(b)

The walk keeps a frontier of revealed beliefs, unnormalised so that their mass is their chance, and merges equal
ones. If a frontier outgrows its room, the subset is sampled instead: several narrow walks, whose spread gives
the standard error.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.explain.belief import WEIGHTS
from sip_ros.explain.loops import unsigned
from sip_ros.explain.shares import CEILING, FAULT, STANDARD_ERROR
from sip_ros.explain.value.cases import Weights
from sip_ros.explain.value.handle import Handle, content
from sip_ros.explain.value.lookup import describe, open_rows, read_base, share_out
from sip_ros.explain.value.reading import ProbeTables, open_group
from sip_ros.jit import inlined, inner, kernel
from sip_ros.solve.pomdp.backup import FILL, LIVE, Scratch, SparseBelief, scratch_for, spread
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.walk import MODULUS, uniform
from sip_ros.solve.vectors.blocks import gather, mass
from sip_ros.solve.vectors.layer import action_of, best

ROOM = 256  # beliefs in an exact frontier
WALKS, BREADTH = 8, 16  # when sampling
GRAIN = 2.0**16  # beliefs that agree to one part in this many are merged
HOME, SIZE, ACTION = range(3)


class Frontiers(NamedTuple):
    """Two frontiers of `ROOM` nodes each, for even and odd depths."""

    marks: Indices  # HOME, SIZE, ACTION
    rows: Indices
    weights: Singles
    keys: Ints  # of the frontier being filled
    slots: Indices  # its hash table: a node, or −1
    filled: Ints
    stream: Ints
    spacing: Floats  # of the systematic sample (0 keeps everything), and the mass until its next pick


class Point(NamedTuple):
    """Working space for one belief."""

    local: Singles  # by the rows of its home
    rows: Indices  # of the home, at which b_g has `weights`
    weights: Singles


@inlined
def _reveal(tables: ProbeTables, space: Point, block: int) -> int:
    """Write b_g. Returns its size."""
    places, lo, hi = tables.layout.places, tables.layout.bounds[block], tables.layout.bounds[block + 1]
    size = gather(space.local, places, lo, hi, space.rows, space.weights)
    for j in range(size):
        space.rows[j] = places[lo + space.rows[j]]
    return size


@inlined
def _key(rows: Indices, weights: Singles, size: int, scale: float, key: int) -> int:
    for j in range(size):
        key = (key * 1000003 + (int(rows[j]) << 20) + int(weights[j] * scale + 0.5)) & (2**62 - 1)
        key ^= key >> 29
    return key


@inlined
def _keep(nodes: Frontiers, side: int, space: Point, size: int, home: int, action: int) -> bool:
    """Add the revealed belief in the workspace to a frontier. False if there is no room."""
    chance, boost = mass(space.weights, 0, size), 1.0
    if chance < nodes.spacing[0]:
        nodes.spacing[1] -= chance
        if nodes.spacing[1] >= 0:
            return True
        nodes.spacing[1] += nodes.spacing[0]
        boost = nodes.spacing[0] / chance
    key = _key(space.rows, space.weights, size, GRAIN / chance, home + (action << 32))
    slot = key % (len(nodes.slots) - 1)
    while nodes.slots[slot] >= 0 and nodes.keys[nodes.slots[slot]] != key:
        slot = (slot + 1) % len(nodes.slots)
    if nodes.slots[slot] < 0:
        if nodes.filled[0] == ROOM:
            return False
        nodes.slots[slot], nodes.keys[nodes.filled[0]] = nodes.filled[0], key
        node = side + nodes.filled[0]
        nodes.filled[0] += 1
        nodes.marks[node, HOME], nodes.marks[node, SIZE], nodes.marks[node, ACTION] = home, size, action
        for j in range(size):
            nodes.rows[node, j], nodes.weights[node, j] = space.rows[j], 0
    for j in range(size):
        nodes.weights[side + nodes.slots[slot], j] += space.weights[j] * boost
    return True


@inlined
def _tell(tables: ProbeTables, space: Point, nodes: Frontiers, side: int, home: int, subset: int) -> float:
    """Σ_g V(b_g) for the belief in the workspace. Each b_g joins that side's frontier, if any; NaN if that is full."""
    total = 0.0
    at = subset * (len(tables.homes.bounds) - 1) + home
    for block in range(tables.layout.first[at], tables.layout.first[at + 1]):
        size = _reveal(tables, space, block)
        if size:
            value, column = best(tables.fallback, home, space.rows, space.weights, 0, size)
            total += value
            action = action_of(tables.fallback, home, column)
            # With no regret left, nothing later can be worth knowing.
            if side >= 0 and value != 0 and not _keep(nodes, side, space, size, home, action):
                return np.nan
    return total


@inlined
def _open(nodes: Frontiers, depth: int, steps: int) -> int:
    """Empty the frontier of this depth, and return its first node. The last depth needs none."""
    if depth == steps - 1:
        return -1
    for slot in range(len(nodes.slots)):
        nodes.slots[slot] = -1
    nodes.filled[0], nodes.spacing[1] = 0, nodes.spacing[0] * uniform(nodes.stream)
    return depth % 2 * ROOM


class Walker(NamedTuple):
    step: Branches
    work: Scratch
    nodes: Frontiers
    steps: int
    later: Point


@inner
def _walk(tables: ProbeTables, walker: Walker, root: Point, home: int, subset: int) -> float:
    """V(b) + VoI(G) for the belief on `root`, or NaN if a frontier overflows."""
    step, work, nodes, steps, space = walker
    homes, side = tables.homes, _open(nodes, 0, steps)
    total, weight = _tell(tables, root, nodes, side, home, subset), 1.0
    for depth in range(1, steps):
        parents = range(side, side + nodes.filled[0])
        side = _open(nodes, depth, steps)
        weight *= step.motion.discount
        for node in parents:
            if np.isnan(total):
                return total
            at = nodes.marks[node, HOME]
            states = homes.members[homes.bounds[at] : homes.bounds[at + 1]]
            point = SparseBelief(states, nodes.rows[node], nodes.weights[node], int(nodes.marks[node, SIZE]))
            for k in range(spread(step, work, point, nodes.marks[node, ACTION])):
                branch = work.notes[k, LIVE]
                lo, hi, cell = step.slots[branch], work.notes[branch, FILL], int(step.cell[branch])
                blind = best(tables.fallback, cell, work.rows, work.weights, lo, hi)[0]
                if blind != 0:
                    for row in range(homes.bounds[cell + 1] - homes.bounds[cell]):
                        space.local[row] = 0
                    for j in range(lo, hi):
                        space.local[work.rows[j]] = work.weights[j]
                    total += weight * (_tell(tables, space, nodes, side, cell, subset) - blind)
    return total


@kernel
def look_up_myopic(
    held: Handle, walker: Walker, admitted: Singles, beliefs: Floats, floor: float, out: Floats
) -> int:
    """As `look_up`, for `my:K`."""
    (tables, space), nodes = content(held), walker.nodes
    faults, width, alone = open_rows(tables, admitted, beliefs, out), tables.width, np.empty(1, np.uint32)
    for k in range(len(admitted)):
        row, alone[0] = out[k * width : (k + 1) * width], k
        if row[FAULT]:
            continue
        root = Point(admitted[k, WEIGHTS:], walker.later.rows, walker.later.weights)
        home = open_group(tables, space, admitted, alone, range(tables.subsets))
        read_base(tables, space, home, Weights(space.weights, False))
        describe(tables, space, home, root.local, unsigned(0), row)
        size = _reveal(tables, root, home)
        blind = best(tables.fallback, home, root.rows, root.weights, 0, size)[0]
        seed = 1 + _key(root.rows, root.weights, size, GRAIN, home) % (MODULUS - 1)
        for subset in range(1, tables.subsets if row[CEILING] > 0 or not tables.bounded else 0):
            nodes.stream[0], nodes.spacing[0] = seed, 0.0
            mean = squares = 0.0
            for turn in range(1 + WALKS):  # the exact walk, then if need be the sampled ones
                gain = _walk(tables, walker, root, home, subset) - blind
                if turn:
                    mean, squares = mean + gain / WALKS, squares + gain * gain / WALKS
                elif not np.isnan(gain):
                    mean, squares = gain, gain * gain
                    break
                nodes.spacing[0] = 1 / BREADTH
            row[width - tables.subsets + subset] = mean
            if nodes.spacing[0]:
                row[STANDARD_ERROR] = max(
                    row[STANDARD_ERROR], np.sqrt(max(squares - mean**2, 0) / (WALKS - 1))
                )
        share_out(tables, space, home, root.local, unsigned(0), floor, row)
    return faults


def walker_for(step: Branches, steps: int, height: int) -> Walker:
    nodes = Frontiers(
        np.zeros((2 * ROOM, 3), np.int32),
        np.zeros((2 * ROOM, height), np.int32),
        np.zeros((2 * ROOM, height), np.float32),
        np.zeros(ROOM, np.int64),
        np.zeros(2 * ROOM, np.int32),
        np.zeros(1, np.int64),
        np.ones(1, np.int64),
        np.zeros(2),
    )
    later = Point(np.zeros(height, np.float32), np.zeros(height, np.int32), np.zeros(height, np.float32))
    return Walker(step, scratch_for(step), nodes, steps, later)
