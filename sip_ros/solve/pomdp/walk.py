"""Simulated runs through belief space: the true state moves, and the belief follows it."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.jit import inlined, inner
from sip_ros.solve.pomdp.backup import FILL, Scratch, SparseBelief, spread
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.vectors.blocks import Blocks, mass
from sip_ros.solve.vectors.layer import Layer, action_of, best

MODULUS = 2**31 - 1
CELL, SIZE, STATE = range(3)


class Path(NamedTuple):
    """The beliefs of one run, a row per depth, and the random stream that drives it."""

    blocks: Blocks
    marks: Indices  # (depth, 3): CELL, SIZE, and the true STATE
    rows: Indices
    weights: Singles
    stream: Ints


class Pool(NamedTuple):
    """Beliefs, each over the rows of one block of the observed features."""

    cells: Indices
    weights: Singles  # (beliefs, height of the tallest block)

    def take(self, which: Ints | slice) -> "Pool":
        return Pool(self.cells[which], self.weights[which])


def path_for(blocks: Blocks, depth: int, stream: Ints) -> Path:
    shape = (depth + 1, int(blocks.heights.max()))
    marks = np.zeros((depth + 1, 3), np.int32)
    return Path(blocks, marks, np.zeros(shape, np.int32), np.zeros(shape, np.float32), stream)


@inlined
def uniform(stream: Ints) -> float:
    """Park and Miller's generator. Its state is one number, so each run can have its own."""
    stream[0] = stream[0] * 48271 % MODULUS
    return float(stream[0] / MODULUS)


@inlined
def draw(chances: Floats | Singles, lo: int, hi: int, stream: Ints) -> int:
    left = uniform(stream)
    for k in range(lo, hi - 1):
        left -= chances[k]
        if left < 0:
            return k
    return hi - 1


@inlined
def begin(path: Path, pool: Pool, index: int) -> None:
    """Start at a belief of the pool, in a state drawn from it."""
    cell, size = pool.cells[index], 0
    for row in range(pool.weights.shape[1]):
        if pool.weights[index, row] > 0:
            path.rows[0, size], path.weights[0, size] = row, pool.weights[index, row]
            size += 1
    row = path.rows[0, draw(path.weights[0], 0, size, path.stream)]
    path.marks[0, CELL], path.marks[0, SIZE] = cell, size
    path.marks[0, STATE] = path.blocks.members[path.blocks.bounds[cell] + row]


@inlined
def point_at(path: Path, depth: int) -> SparseBelief:
    cell = path.marks[depth, CELL]
    states = path.blocks.members[path.blocks.bounds[cell] : path.blocks.bounds[cell + 1]]
    size = int(np.int64(path.marks[depth, SIZE]))  # a narrower one would compile the backup a second time
    return SparseBelief(states, path.rows[depth], path.weights[depth], size)


@inlined
def enter(step: Branches, work: Scratch, path: Path, depth: int, branch: int) -> None:
    """Make a branch of the last `spread` the belief at this depth."""
    lo, hi = step.slots[branch], work.notes[branch, FILL]
    scale = 1 / mass(work.weights, lo, hi)
    for j in range(hi - lo):
        path.rows[depth, j], path.weights[depth, j] = work.rows[lo + j], work.weights[lo + j] * scale
    path.marks[depth, CELL], path.marks[depth, SIZE] = step.cell[branch], hi - lo


@inner
def advance(step: Branches, work: Scratch, path: Path, depth: int, action: int, onto: int) -> bool:
    """Act at `depth` and write the outcome at `onto`. False if the belief had ruled the outcome out."""
    motion, origin = step.motion, action * len(work.value)
    source = origin + path.marks[depth, STATE]
    state = motion.targets[
        draw(motion.chances, motion.starts[source], motion.starts[source + 1], path.stream)
    ]
    lo, hi = step.entries[origin + state], step.entries[origin + state + 1]
    branch = step.branch[draw(step.chance, lo, hi, path.stream)]
    spread(step, work, point_at(path, depth), action)
    if work.branch_stamp[branch] != work.ticks[action]:
        return False
    enter(step, work, path, onto, branch)
    path.marks[onto, STATE] = state
    return True


@inlined
def reveal(path: Path, depth: int, codes: Indices) -> None:
    """Tell the belief at this depth the true value of the feature with these codes."""
    point, truth, size = point_at(path, depth), codes[path.marks[depth, STATE]], 0
    for j in range(point.size):
        if codes[point.states[point.rows[j]]] == truth:
            point.rows[size], point.weights[size] = point.rows[j], point.weights[j]
            size += 1
    scale = 1 / mass(point.weights, 0, size)
    for j in range(size):
        point.weights[j] *= scale
    path.marks[depth, SIZE] = size


@inner
def consult(layer: Layer, path: Path, depth: int) -> tuple[float, int]:
    """A policy's value and action at this depth."""
    cell = path.marks[depth, CELL]
    value, column = best(layer, cell, path.rows[depth], path.weights[depth], 0, path.marks[depth, SIZE])
    return value, action_of(layer, cell, column)


@inlined
def any_of(count: int, stream: Ints) -> int:
    return int(uniform(stream) * count)
