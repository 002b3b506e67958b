"""The point-based backup, which the base solver and every probe share.

    Q(c, a) = R(c, a) + γ Σ_branches max_α α·c'

`look_ahead` gives the number and remembers which α each branch chose; `assemble` then gives the vector.
The next beliefs c' of all observations are mixtures of the same few parts, one for each set of peers. So each vector is
multiplied with those parts, and is read once however many observations there are.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.jit import inlined, inner
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.problem import Motion
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, Layer, best, best_in, entry

NEGLIGIBLE = 1e-20  # smaller weights are dropped, before they become slow denormal numbers
NOISE = 3e-7  # of a regret: a smaller gain may be float32's rounding
LONG_RUN = 16  # consecutive next states, from which one test for them all pays
CHUNK = 256  # vectors whose products with the parts stay in the cache
APART = CHUNK + lanes.WIDTH  # those of two parts, which then do not compete for one set of it
FILL, CHOICE, FALLBACK, LIVE = range(4)
STAMP, NUMBER = range(2)
START, LENGTH, PART, OPENS = range(4)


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
    parts: Ints  # (outlooks, S, 2): for a state that stands for its peers, a STAMP and a part's NUMBER
    terms: (
        Ints  # per state of a part: its row's START and LENGTH in the layer, the PART, and 1 if it OPENS that
    )
    masses: Singles  # of the terms
    products: Singles  # of each part with a chunk of vectors
    tops: Floats  # of the live branches


def scratch_for(step: Branches) -> Scratch:
    actions, states = step.motion.reward.shape
    outlooks = len(step.peer)
    return Scratch(
        np.zeros(states),
        np.zeros(states, np.int64),
        np.zeros(states, np.int32),
        np.zeros(len(step.branch), np.int32),
        np.zeros(len(step.branch), np.float32),
        np.full((len(step.cell), 4), -1, np.int32),
        np.zeros(len(step.cell), np.int64),
        np.zeros(actions + 1, np.int64),
        np.zeros((outlooks, states, 2), np.int64),
        np.empty((outlooks * states, 4), np.int64),
        np.empty(outlooks * states, np.float32),
        np.empty((1 + step.parts) * APART, np.float32),
        np.empty(len(step.cell)),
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
def _predict(step: Branches, work: Scratch, point: SparseBelief, action: int) -> int:
    """Write the `value` of each state that the action can lead to. Returns how many are `reached`."""
    motion, origin = step.motion, action * len(work.value)
    work.ticks[-1] += 1
    tick = work.ticks[action] = work.ticks[-1]
    reached, stamped = 0, (0, 0)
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
    return reached


@inlined
def _note(step: Branches, work: Scratch, tick: int, branch: int, row: int, weight: float, live: int) -> int:
    """Fill the branch's next slot. Returns how many branches are then LIVE."""
    if work.branch_stamp[branch] != tick:
        work.branch_stamp[branch], work.notes[branch, FILL] = tick, step.slots[branch]
        work.notes[live, LIVE] = branch
        live += 1
    slot = work.notes[branch, FILL]
    work.rows[slot], work.weights[slot], work.notes[branch, FILL] = row, weight, slot + 1
    return live


@inlined
def spread(step: Branches, work: Scratch, point: SparseBelief, action: int) -> int:
    """Write the unnormalised next belief of each branch that can follow. Returns how many are LIVE."""
    reached = _predict(step, work, point, action)
    origin, live, tick = action * len(work.value), 0, work.ticks[action]
    for j in range(reached):
        state = work.reached[j]
        predicted = work.value[state]
        for e in range(step.entries[origin + state], step.entries[origin + state + 1]):
            weight = predicted * step.chance[e]
            if weight > NEGLIGIBLE:
                live = _note(step, work, tick, step.branch[e], step.row[e], weight, live)
    return live


@inlined
def _into_parts(step: Branches, layer: Layer, work: Scratch, reached: int, origin: int) -> tuple[int, int]:
    """As `spread`, but a branch's slots hold parts and their chances. Returns how many terms, and LIVE branches."""
    terms, parts, live, outlooks, tick = 0, 0, 0, len(step.peer), work.ticks[-1]
    for k in range(outlooks):
        for j in range(reached):
            state = work.reached[j]
            if work.value[state] <= NEGLIGIBLE:
                continue
            first, peer = step.entries[origin + state] + k, step.peer[k, origin + state]
            is_new = work.parts[k, peer, STAMP] != tick
            if is_new:
                work.parts[k, peer, STAMP], work.parts[k, peer, NUMBER] = tick, parts
                for e in range(first, step.entries[origin + state + 1], outlooks):
                    live = _note(step, work, tick, step.branch[e], parts, step.chance[e], live)
                parts += 1
            cell = step.cell[step.branch[first]]
            work.terms[terms, START] = (
                layer.cells[cell, OFFSET] + (1 + step.row[first]) * layer.cells[cell, STRIDE]
            )
            work.terms[terms, LENGTH], work.terms[terms, PART] = (
                layer.cells[cell, COUNT],
                work.parts[k, peer, NUMBER],
            )
            work.terms[terms, OPENS], work.masses[terms] = is_new, work.value[state]
            terms += 1
    return terms, live


@inlined
def _multiply(layer: Layer, work: Scratch, terms: int, column: int) -> int:
    """Write the `products` for the chunk from this column on. Returns the most columns that any cell has."""
    widest = 0
    for term in range(terms):
        row, count, own = (
            work.terms[term, START] + column,
            work.terms[term, LENGTH],
            work.terms[term, PART] * APART,
        )
        weight, widest, is_first = lanes.splat(work.masses[term]), max(widest, count), work.terms[term, OPENS]
        at = 0
        while at < min(count - column, CHUNK):
            before = lanes.splat(0.0) if is_first else lanes.load(work.products, own + at)
            lanes.store(
                work.products, own + at, lanes.multiply_add(weight, lanes.load(layer.data, row + at), before)
            )
            at += lanes.WIDTH
    return widest


@inner
def look_ahead(step: Branches, layer: Layer, work: Scratch, point: SparseBelief, action: int) -> float:
    """Q(c, a), with `layer` as the next value."""
    terms, live = _into_parts(
        step, layer, work, _predict(step, work, point, action), action * len(work.value)
    )
    future, column, widest = 0.0, 0, 1
    while column < widest:
        future, widest = 0.0, _multiply(layer, work, terms, column)
        for k in range(live):
            branch = work.notes[k, LIVE]
            count = min(layer.cells[step.cell[branch], COUNT] - column, CHUNK)
            lo, hi = step.slots[branch], work.notes[branch, FILL]
            value, choice = best_in(work.products, 0, APART, count, work.rows, work.weights, lo, hi)
            if not column or value > work.tops[k]:
                work.tops[k], work.notes[branch, CHOICE] = value, column + choice
            future += work.tops[k]
        column += CHUNK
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
