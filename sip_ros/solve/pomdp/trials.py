"""The kernels that raise the lower bound: run forward from a root, then back the beliefs up in reverse.

Under each vector, a column also holds its *witness*: the belief for which it was made. Its last row marks
whether it has been of use since the last pruning, for a vector can be needed far from its witness.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.jit import inlined, inner, kernel, lean
from sip_ros.solve.goal import SWEEPS
from sip_ros.solve.pomdp.backup import Scratch, assemble, improve, past
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.walk import (
    CELL,
    STATE,
    Path,
    Pool,
    advance,
    any_of,
    begin,
    consult,
    point_at,
    reveal,
    uniform,
)
from sip_ros.solve.vectors.blocks import gather
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, TOTAL, Layer, best, entry, put

COVERAGE = 0.97  # the share of beliefs at which a stated error holds


class Search(NamedTuple):
    step: Branches
    work: Scratch
    path: Path
    column: Singles
    hidden: Indices


class Exploration(NamedTuple):
    """How runs stray from the policy. Each run draws its own chances per step, up to these."""

    wander: float  # a random action
    peek: float  # a random feature is revealed
    informed: float  # the share of runs that act, in part, as if they saw the state
    patience: float  # runs last this many times the horizon at most


@inlined
def _informed_action(step: Branches, path: Path, depth: int) -> int:
    """One of the MDP's best actions in the true state, as in forward search value iteration."""
    choice = ties = 0
    for action in range(len(step.motion.reward)):
        if step.motion.reward[action, path.marks[depth, STATE]] == 0:
            ties += 1
            if any_of(ties, path.stream) == 0:
                choice = action
    return choice


@inner
def run_forward(search: Search, guide: Layer, exploration: Exploration, tolerance: float) -> int:
    """Extend the path from its root until little regret is left to win back. Returns its length."""
    step, path = search.step, search.path
    wander = exploration.wander * uniform(path.stream) ** 2
    peek = exploration.peek * uniform(path.stream) ** 2 if len(search.hidden) else 0.0
    informed = min(1.0, 2 * uniform(path.stream)) if uniform(path.stream) < exploration.informed else 0.0
    last = min(
        len(path.marks) - 1, 1 + int(exploration.patience * uniform(path.stream) * step.motion.horizon)
    )
    weight = 1.0
    for depth in range(last):
        if depth and uniform(path.stream) < peek:
            reveal(path, depth, search.hidden[any_of(len(search.hidden), path.stream)])
        value, action = consult(guide, path, depth)
        if depth and abs(value) * weight <= tolerance:
            return depth + 1
        if uniform(path.stream) < wander:
            action = any_of(len(step.motion.reward), path.stream)
        elif uniform(path.stream) < informed:
            action = _informed_action(step, path, depth)
        if not advance(step, search.work, path, depth, action, depth + 1):
            return depth + 1
        weight *= step.motion.discount
    return last + 1


@inner
def back_up(search: Search, layer: Layer, depth: int, tolerance: float) -> float:
    """Add the backed-up vector if it gains more than the tolerance. Returns that gain, or else zero."""
    step, work, column = search.step, search.work, search.column
    point, cell = point_at(search.path, depth), search.path.marks[depth, CELL]
    offset, stride, height = layer.cells[cell, OFFSET], layer.cells[cell, STRIDE], len(point.states)
    value, holder = best(layer, cell, point.rows, point.weights, 0, point.size)
    better, action = improve(step, layer, work, point, past(value, tolerance))
    if action < 0:
        layer.data[offset + (1 + 2 * height) * stride + holder] = 1
    elif layer.cells[cell, TOTAL] < stride:
        assemble(step, layer, work, point.states, action, column)
        witness = offset + (1 + height) * stride + layer.cells[cell, TOTAL]
        for j in range(point.size):
            layer.data[witness + point.rows[j] * stride] = point.weights[j]
        put(layer, cell, column, 1 + height)
    return better - value if action >= 0 else 0.0


@lean
def run_trials(
    search: Search,
    layer: Layer,
    guide: Layer,
    roots: Pool,
    exploration: Exploration,
    tolerance: float,
    gains: Singles,
) -> int:
    """Run until `gains` has no room for another run, or a cell is full. Returns how many backups it holds."""
    done, full = 0, False
    while done + len(search.path.marks) < len(gains) and not full:
        begin(search.path, roots, any_of(len(roots.cells), search.path.stream))
        for depth in range(run_forward(search, guide, exploration, tolerance) - 1, -1, -1):
            gains[done] = back_up(search, layer, depth, tolerance)
            done += 1
            cell = search.path.marks[depth, CELL]
            full |= layer.cells[cell, TOTAL] == layer.cells[cell, STRIDE]
    return done


@kernel
def prune(layer: Layer, cell: int, height: int, keep_for: Singles) -> None:
    """Keep the vectors that are marked, or best at some witness or at one of the beliefs `keep_for`."""
    count, offset, stride = layer.cells[cell, COUNT], layer.cells[cell, OFFSET], layer.cells[cell, STRIDE]
    rows, weights = np.empty(height, np.int32), np.empty(height, np.float32)
    needed = np.zeros(count, np.bool_)
    for column in range(count):
        needed[column] = entry(layer, cell, 2 * height, column) > 0
        layer.data[offset + (1 + 2 * height) * stride + column] = 0
    for point in range(count + len(keep_for)):
        size = 0
        for row in range(height):
            weight = (
                entry(layer, cell, height + row, point) if point < count else keep_for[point - count, row]
            )
            rows[size], weights[size] = row, weight
            size += weight > 0
        needed[best(layer, cell, rows, weights, 0, size)[1]] = True
    kept = 0
    for row in range(1 + 2 * height):
        line, kept = layer.data[offset + row * stride :], 0
        for column in range(count):
            value, line[column] = line[column], 0
            if needed[column]:
                line[kept] = value
                kept += 1
    layer.cells[cell, COUNT] = layer.cells[cell, TOTAL] = kept


@kernel
def best_at(layer: Layer, beliefs: Pool) -> tuple[Floats, Indices]:
    """Each belief's value, and the column that gives it."""
    count, height = beliefs.weights.shape
    values, columns = np.empty(count), np.empty(count, np.int32)
    every, rows = np.empty(height, np.int32), np.empty(height, np.int32)
    weights = np.empty(height, np.float32)
    for row in range(height):
        every[row] = row
    for k in range(count):
        size = gather(beliefs.weights[k], every, 0, height, rows, weights)
        values[k], columns[k] = best(layer, beliefs.cells[k], rows, weights, 0, size)
    return values, columns


@lean
def audit(search: Search, layer: Layer, roots: Pool, tolerance: float, bar: float, gaps: Floats) -> int:
    """By how much one step of lookahead, at every step, beats the layer's value at each root.

    That is the discounted sum of the Bellman residuals along a run, of which each root gets one sample.
    It gives up once the gaps above the bar are over a tenth so far, or too many for `COVERAGE`.
    Returns how many it measured.
    """
    step, path = search.step, search.path
    failures = 0
    for root in range(len(roots.cells)):
        begin(path, roots, root)
        gaps[root], weight = 0.0, 1.0
        for left in range(int(SWEEPS * step.motion.horizon), -1, -1):
            value, action = consult(layer, path, 0)
            if -value * weight <= tolerance:
                break
            if not left:  # with no discount, a poor policy may never end
                gaps[root] -= value * weight
            better, choice = improve(step, layer, search.work, point_at(path, 0), past(value, 0.0))
            gaps[root] += weight * (better - value) if choice >= 0 else 0.0
            # Once the weight is small, a run ends at random in place of being discounted further.
            if weight > 0.5:
                weight *= step.motion.discount
            elif uniform(path.stream) > step.motion.discount:
                break
            if not advance(step, search.work, path, 0, action if choice < 0 else choice, 0):
                break
        failures += gaps[root] > bar
        if failures > min(2 + root // 10, 1 + (1 - COVERAGE) * len(roots.cells)):
            return root + 1
    return len(roots.cells)
