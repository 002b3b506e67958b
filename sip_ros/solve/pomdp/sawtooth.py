"""The kernels that lower the upper bound, by heuristic search (Smith and Simmons, 2005).

    U(b) = b·c + min_i (v_i − b_i·c) · min_s b(s) / b_i(s)

c holds a bound at each corner of the simplex, and v_i one at the belief b_i. These *teeth* are kept in a
layer: row 0 is the drop v_i − b_i·c, the next rows are 1 / b_i(s), and the last names the likeliest state.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.jit import inlined, inner, lean
from sip_ros.solve.pomdp.backup import (
    FILL,
    LIVE,
    NOISE,
    Scratch,
    SparseBelief,
    look_ahead,
    past,
    reward,
    spread,
)
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.trials import Search, back_up
from sip_ros.solve.pomdp.walk import CELL, SIZE, Pool, begin, consult, enter, point_at, uniform
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.blocks import Blocks, mass
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, TOTAL, Layer, best, entry, put

ABSENT = 1e35  # 1 / b_i(s) outside the support
TRACE = 1e-30  # stands in for b(s) = 0, so that 0 / 0 does not bind
TALL = 64  # states, past which it pays to read a few rows out of turn
STRETCH = 16  # rows between tests of whether a tooth can still count


class Ceiling(NamedTuple):
    informed: Layer  # the fast informed bound: a vector per action
    corners: Floats
    teeth: Layer
    dense: Singles  # TRACE between uses
    column: Singles


@lean
def inform(step: Branches, work: Scratch, homes: Blocks, ceiling: Ceiling, one: SparseBelief) -> float:
    """One sweep of the fast informed bound, which is a backup at every corner. Returns the largest fall."""
    change, layer = 0.0, ceiling.informed
    for k in range(len(homes.members) - 1, -1, -1):
        one.rows[0], state = k, homes.members[k]
        cell, row = homes.block_of[state], homes.row_of[state]
        ceiling.corners[k] = -np.inf
        for action in range(len(step.motion.reward)):
            value = look_ahead(step, layer, work, one, action)
            change = max(change, entry(layer, cell, row, action) - past(value, 0.0))
            layer.data[layer.cells[cell, OFFSET] + (row + 1) * layer.cells[cell, STRIDE] + action] = value
            ceiling.corners[k] = max(ceiling.corners[k], value)
    return change


@inlined
def _narrowed(ceiling: Ceiling, at: int, stride: int, row: int, ratio: Singles) -> Singles:
    """The ratios of the teeth from `at` on, with this row counted too. They are negated, as the drops are."""
    inverse = lanes.load(ceiling.teeth.data, at + (row + 1) * stride)
    return lanes.larger(
        ratio, lanes.multiply_add(lanes.splat(-ceiling.dense[row]), inverse, lanes.splat(0.0))
    )


@inlined
def _depth(ratio: Singles, drops: Singles, count: int) -> float:
    return lanes.greatest(lanes.head(lanes.multiply_add(ratio, drops, lanes.splat(0.0)), count))


@inner
def _deepest(ceiling: Ceiling, cell: int, height: int, support: Indices, deepest: float) -> float:
    """How far below the corners' plane the teeth reach at `dense`, or `deepest` if that is more.

    Each row can only make a tooth less deep. So those that say most come first, and few teeth are read in full.
    """
    teeth = ceiling.teeth
    offset, stride, count = teeth.cells[cell, OFFSET], teeth.cells[cell, STRIDE], teeth.cells[cell, COUNT]
    for column in range((count - 1) // lanes.WIDTH * lanes.WIDTH, -1, -lanes.WIDTH):  # the latest are deepest
        at, left = offset + column, min(count - column, lanes.WIDTH)
        ratio, drops = lanes.splat(-np.inf), lanes.load(teeth.data, at)
        if height > TALL:
            for k in range(left):
                ratio = _narrowed(ceiling, at, stride, int(entry(teeth, cell, height, column + k)), ratio)
            if _depth(ratio, drops, left) <= deepest:
                continue
            for row in support[: TALL if 2 * len(support) < height else 0]:
                ratio = _narrowed(ceiling, at, stride, row, ratio)
        depth, passes = 0.0, (height + STRETCH - 1) // STRETCH
        for first in range(passes):
            for row in range(first, height, passes):
                ratio = _narrowed(ceiling, at, stride, row, ratio)
            depth = _depth(ratio, drops, left)
            if depth <= deepest:
                break
        deepest = max(deepest, depth)
    return deepest


@inner
def above(
    ceiling: Ceiling, homes: Blocks, cell: int, rows: Indices, weights: Singles, lo: int, hi: int
) -> float:
    """U at a sparse belief."""
    plane, origin = 0.0, homes.bounds[cell]
    for j in range(lo, hi):
        plane += weights[j] * ceiling.corners[origin + rows[j]]
        ceiling.dense[rows[j]] = weights[j]
    known = max(plane - best(ceiling.informed, cell, rows, weights, lo, hi)[0], 0.0)
    depth = _deepest(ceiling, cell, homes.bounds[cell + 1] - origin, rows[lo:hi], known)
    for j in range(lo, hi):
        ceiling.dense[rows[j]] = TRACE
    return plane - depth


@lean
def bound_at(ceiling: Ceiling, homes: Blocks, cell: int, rows: Indices, weights: Singles) -> float:
    return above(ceiling, homes, cell, rows, weights, 0, len(rows))


@inner
def tighten(search: Search, ceiling: Ceiling, depth: int, tolerance: float) -> tuple[float, int]:
    """Back the bound up at this depth, and keep the result. Returns it, and the most promising action."""
    step, work, path = search.step, search.work, search.path
    point, cell, homes = point_at(path, depth), path.marks[depth, CELL], path.blocks
    top, choice = -np.inf, 0
    for action in range(len(step.motion.reward)):
        value = reward(step, point, action)
        for k in range(spread(step, work, point, action) if value > top else 0):
            branch = work.notes[k, LIVE]
            lo, hi = step.slots[branch], work.notes[branch, FILL]
            value += step.motion.discount * above(
                ceiling, homes, step.cell[branch], work.rows, work.weights, lo, hi
            )
        if value > top:
            top, choice = value, action
    teeth, origin = ceiling.teeth, homes.bounds[cell]
    if point.size == 1:
        row, offset = point.rows[0], teeth.cells[cell, OFFSET]
        fall = max(ceiling.corners[origin + row] - top, 0.0)
        ceiling.corners[origin + row] -= fall
        for column in range(teeth.cells[cell, COUNT]):
            teeth.data[offset + column] += fall / entry(teeth, cell, row, column)
    elif (
        teeth.cells[cell, TOTAL] < teeth.cells[cell, STRIDE]
        and top < above(ceiling, homes, cell, point.rows, point.weights, 0, point.size) - tolerance
    ):
        drop, likeliest = top, 0
        for row in range(len(point.states)):
            ceiling.column[1 + row] = ABSENT
        for j in range(point.size):
            drop -= point.weights[j] * ceiling.corners[origin + point.rows[j]]
            ceiling.column[1 + point.rows[j]] = 1 / point.weights[j]
            likeliest = j if point.weights[j] > point.weights[likeliest] else likeliest
        ceiling.column[0], ceiling.column[1 + len(point.states)] = drop, point.rows[likeliest]
        put(teeth, cell, ceiling.column, 2 + len(point.states))
    return top, choice


@lean
def descend(search: Search, ceiling: Ceiling, lower: Layer, roots: Pool, root: int, gain: float) -> int:
    """One trial, which aims to halve the gap at a root. Both bounds are backed up. Returns its length."""
    step, work, path = search.step, search.work, search.path
    begin(path, roots, root)
    depth, aim = 0, np.inf
    while depth < len(path.marks) - 2:
        top, action = tighten(search, ceiling, depth, 0.0 if depth == 0 else aim * 1e-3)
        if depth == 0:
            aim = (0.3 + 0.6 * uniform(path.stream)) * max(top - consult(lower, path, 0)[0], 0.0)
        aim /= step.motion.discount
        widest, choice = 0.0, -1
        for k in range(spread(step, work, point_at(path, depth), action)):
            branch = work.notes[k, LIVE]
            lo, hi, cell = step.slots[branch], work.notes[branch, FILL], step.cell[branch]
            excess = above(ceiling, path.blocks, cell, work.rows, work.weights, lo, hi)
            excess -= best(lower, cell, work.rows, work.weights, lo, hi)[0] + aim * mass(work.weights, lo, hi)
            if excess > widest:
                widest, choice = excess, branch
        if choice < 0:
            break
        depth += 1
        enter(step, work, path, depth, choice)
    for back in range(depth, -1, -1):
        tighten(search, ceiling, back, aim * 1e-3)
        back_up(search, lower, back, min(gain, aim * 1e-2))
        aim *= step.motion.discount
        # The corners that a belief leans on are backed up too, one at random per visit.
        path.rows[back, 0] = path.rows[back, int(uniform(path.stream) * path.marks[back, SIZE])]
        path.weights[back, 0], path.marks[back, SIZE] = 1.0, 1
        tighten(search, ceiling, back, 0.0)
    return 1 + depth


@lean
def prune_teeth(ceiling: Ceiling, cell: int, height: int) -> None:
    """Remove the teeth that the others make needless."""
    teeth = ceiling.teeth
    offset, stride = teeth.cells[cell, OFFSET], teeth.cells[cell, STRIDE]
    for column in range(teeth.cells[cell, COUNT] - 1, -1, -1):
        for row in range(height):
            ceiling.dense[row] = max(1 / entry(teeth, cell, row, column), TRACE)
        drop, teeth.data[offset + column] = teeth.data[offset + column], 0
        if _deepest(ceiling, cell, height, teeth.cells[cell, :0], -drop * (1 - NOISE)) < -drop:
            teeth.data[offset + column] = drop
            continue
        last = teeth.cells[cell, COUNT] = teeth.cells[cell, TOTAL] = teeth.cells[cell, COUNT] - 1
        for row in range(2 + height):
            teeth.data[offset + row * stride + column] = teeth.data[offset + row * stride + last]
    for row in range(height):
        ceiling.dense[row] = TRACE
