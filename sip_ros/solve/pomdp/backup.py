"""The point-based backup, which the base solver and every probe share.

    Q(c, a) = R(c, a) + γ Σ_branches max_α α·c'

`look_ahead` gives the number and remembers which α each branch chose; `assemble` then gives the vector.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.jit import inlined, inner
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.problem import Motion
from sip_ros.solve.vectors.layer import Layer, best, entry

NEGLIGIBLE = 1e-20  # smaller weights are dropped, before they become slow denormal numbers
NOISE = 3e-7  # of a regret: a smaller gain may be float32's rounding
LONG_RUN = 16  # consecutive next states, from which one test for them all pays
FILL, CHOICE, FALLBACK, LIVE = range(4)


class SparseBelief(NamedTuple):
    """A belief on one block, not always normalised: `weights[:size]` on `states[rows[:size]]`."""

    states: Indices
    rows: Indices
    weights: Singles
    size: int


class Scratch(NamedTuple):
    """Working space for one thread. A stamp equal to a tick of the clock marks what that tick wrote."""

    value: Floats  # per state: its predicted mass in `spread`, its future value in `assemble`
    state_stamp: Ints
    reached: Indices
    rows: Indices  # per slot: each branch's next belief
    weights: Singles
    notes: Indices  # (branches, 4): FILL, CHOICE, FALLBACK, and the list of LIVE branches
    branch_stamp: Ints
    ticks: Ints  # of each action's last `spread`, then the clock


def scratch_for(step: Branches) -> Scratch:
    actions, states = step.motion.reward.shape
    return Scratch(
        np.zeros(states),
        np.zeros(states, np.int64),
        np.zeros(states, np.int32),
        np.zeros(len(step.branch), np.int32),
        np.zeros(len(step.branch), np.float32),
        np.full((len(step.cell), 4), -1, np.int32),
        np.zeros(len(step.cell), np.int64),
        np.zeros(actions + 1, np.int64),
    )


@inlined
def reward(step: Branches, point: SparseBelief, action: int) -> float:
    """R(c, a). Values are at most zero, so it also bounds Q(c, a) from above."""
    total = 0.0
    for j in range(point.size):
        total += point.weights[j] * step.motion.reward[action, point.states[point.rows[j]]]
    return total


@inlined
def _run_of(motion: Motion, lo: int, hi: int) -> tuple[int, int]:
    """The range of states that these moves lead to, if it is long and has no gap. Otherwise an empty one."""
    if hi - lo >= LONG_RUN and motion.targets[hi - 1] - motion.targets[lo] == hi - lo - 1:
        return int(motion.targets[lo]), int(motion.targets[hi - 1]) + 1
    return 0, 0


@inlined
def _add(weight: float, source: Floats, target: Floats) -> None:
    for k in range(len(source)):
        target[k] += weight * source[k]


@inlined
def _dot(one: Floats, other: Floats) -> float:
    a = b = c = d = 0.0  # four sums at once hide the latency of the multiply-add
    for k in range(len(one) // 4):
        a, b = a + one[4 * k] * other[4 * k], b + one[4 * k + 1] * other[4 * k + 1]
        c, d = c + one[4 * k + 2] * other[4 * k + 2], d + one[4 * k + 3] * other[4 * k + 3]
    for k in range(len(one) // 4 * 4, len(one)):
        a += one[k] * other[k]
    return a + b + c + d


@inlined
def spread(step: Branches, work: Scratch, point: SparseBelief, action: int) -> int:
    """Write the unnormalised next belief of each branch that can follow. Returns how many are LIVE."""
    motion, origin = step.motion, action * len(work.value)
    work.ticks[-1] += 1
    tick = work.ticks[action] = work.ticks[-1]
    reached, live, stamped = 0, 0, (0, 0)
    for j in range(point.size):
        source = origin + point.states[point.rows[j]]
        lo, hi = motion.starts[source], motion.starts[source + 1]
        first, last = run = _run_of(motion, lo, hi)
        if last and run == stamped:
            _add(point.weights[j], motion.chances[lo:hi], work.value[first:last])
            continue
        stamped = run
        for k in range(lo, hi):
            state = motion.targets[k]
            if work.state_stamp[state] != tick:
                work.state_stamp[state], work.value[state], work.reached[reached] = tick, 0.0, state
                reached += 1
            work.value[state] += point.weights[j] * motion.chances[k]
    for j in range(reached):
        state = work.reached[j]
        predicted = work.value[state]
        for e in range(step.entries[origin + state], step.entries[origin + state + 1]):
            branch, weight = step.branch[e], predicted * step.chance[e]
            if weight > NEGLIGIBLE:
                if work.branch_stamp[branch] != tick:
                    work.branch_stamp[branch], work.notes[branch, FILL] = tick, step.slots[branch]
                    work.notes[live, LIVE] = branch
                    live += 1
                slot = work.notes[branch, FILL]
                work.rows[slot], work.weights[slot], work.notes[branch, FILL] = step.row[e], weight, slot + 1
    return live


@inner
def look_ahead(step: Branches, layer: Layer, work: Scratch, point: SparseBelief, action: int) -> float:
    """Q(c, a), with `layer` as the next value."""
    future = 0.0
    for k in range(spread(step, work, point, action)):
        branch = work.notes[k, LIVE]
        lo, hi = step.slots[branch], work.notes[branch, FILL]
        value, work.notes[branch, CHOICE] = best(layer, step.cell[branch], work.rows, work.weights, lo, hi)
        future += value
    return reward(step, point, action) + step.motion.discount * future


@inlined
def past(value: float, margin: float) -> float:
    """What beats a value by this margin, and by more than its rounding."""
    return value * (1 - NOISE if value < 0 else 1 + NOISE) + margin


@inlined
def improve(
    step: Branches, layer: Layer, work: Scratch, point: SparseBelief, bar: float
) -> tuple[float, int]:
    """The best Q above `bar` and its action, or `bar` and −1."""
    choice = -1
    for action in range(len(step.motion.reward)):
        if reward(step, point, action) > bar:
            value = look_ahead(step, layer, work, point, action)
            if value > bar:
                bar, choice = value, action
    return bar, choice


@inlined
def chosen(step: Branches, layer: Layer, work: Scratch, action: int, branch: int) -> int:
    """The column that a branch took in the action's last `look_ahead`.

    A branch that the point cannot reach still needs one, and takes the best for a uniform prediction. That
    choice is kept: reset FALLBACK to −1 when the layer's columns move.
    """
    if work.branch_stamp[branch] == work.ticks[action]:
        return int(work.notes[branch, CHOICE])
    if work.notes[branch, FALLBACK] < 0:
        lo, hi = step.slots[branch], step.slots[branch + 1]
        work.notes[branch, FALLBACK] = best(
            layer, step.cell[branch], step.slot_rows, step.slot_chances, lo, hi
        )[1]
    return int(work.notes[branch, FALLBACK])


@inner
def assemble(
    step: Branches, layer: Layer, work: Scratch, states: Indices, action: int, column: Singles
) -> None:
    """The action, then the α-vector over `states` behind that action's last `look_ahead`."""
    motion, origin = step.motion, action * len(work.value)
    work.ticks[-1] += 1
    tick = work.ticks[-1]
    column[0], stamped = action, (0, 0)
    for row in range(len(states)):
        source, future = origin + states[row], 0.0
        lo, hi = motion.starts[source], motion.starts[source + 1]
        first, last = run = _run_of(motion, lo, hi)
        if last and run == stamped:
            future, hi = _dot(motion.chances[lo:hi], work.value[first:last]), lo
        stamped = run
        for k in range(lo, hi):
            state = motion.targets[k]
            if work.state_stamp[state] != tick:
                value = 0.0
                for e in range(step.entries[origin + state], step.entries[origin + state + 1]):
                    branch = step.branch[e]
                    choice = chosen(step, layer, work, action, branch)
                    value += step.chance[e] * entry(layer, step.cell[branch], step.row[e], choice)
                work.state_stamp[state], work.value[state] = tick, value
            future += motion.chances[k] * work.value[state]
        column[1 + row] = motion.reward[action, states[row]] + motion.discount * future
