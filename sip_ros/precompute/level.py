"""One backup of a whole layer: from the next step's vectors to those of every block of one subset.

    V_k(b) = Σ_g max_a Q_k(b_g, a),    Q_k(c, a) = R(c, a) + γ Σ_o V_{k−1}(c')

Each block meets fresh beliefs one by one. It gains a vector only where it fails by more than the tolerance,
which keeps it small, and it is finished when it has all but stopped failing. A later round goes on from there.

On a large model there is no time for every block of every subset to learn all that the base knows. Its levels
stand on a *fallback*, the base vectors, and hold only what beats those.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.cores import in_threads
from sip_ros.jit import inlined, inner, kernel
from sip_ros.precompute.tuning import PIECES, SHARED_ENTRIES, SLIGHT, THOROUGH
from sip_ros.solve.pomdp.backup import (
    NEGLIGIBLE,
    Scratch,
    SparseBelief,
    assemble,
    improve,
    look_ahead,
    past,
    scratch_for,
)
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks, gather, mass
from sip_ros.solve.vectors.layer import (
    COUNT,
    OFFSET,
    PADDING,
    STRIDE,
    TOTAL,
    Layer,
    best,
    copy,
    entry,
    joined,
    put,
    raise_q,
    room_for,
    tight,
)

VALUE, EXTRA = 0, 1  # the two cells of the block being fitted
BARE = Layer(np.zeros(0, np.float32), np.zeros((0, 4), np.int32))  # no fallback, or no earlier round


class Effort(NamedTuple):
    tolerance: float
    loose: float  # times the tolerance, for the other actions, whose error no level inherits
    slack: float  # the Q of a worse action may also be off by this share of its disadvantage
    patience: int  # passes in a row that finish a block, per state in it; a failure takes back a quarter
    values: int  # the most value vectors per block
    extras: int  # the most other vectors; with 0, Q is not learnt
    visits: float  # a block learns from a belief with the chance of this many times its mass
    grain: float  # entries are rounded down to multiples of it, which compress well; 0 for none


class SortedBeliefs(NamedTuple):
    """Beliefs in order of their home: those of home x start at `first[x]`."""

    first: Indices
    weights: Singles


class Source(NamedTuple):
    """What a level is backed up from."""

    step: Branches
    below: Layer
    homes: Blocks
    fallback: Layer
    earlier: Layer  # the same level, as the last round left it


class Backup(NamedTuple):
    source: Source
    work: Scratch
    fitted: Layer  # the vectors of one block so far
    column: Singles
    home_rows: Indices
    previous: Singles  # the last belief's best column, then its weight on every row
    q: Floats  # (2, actions): as those vectors have it, and as the backup has it


class Level(NamedTuple):
    layer: Layer
    values: Floats  # at each test belief
    residuals: Floats  # how much a backup at that belief would have added
    tolerance: float


def sorted_by_home(pool: Pool, homes: Blocks) -> SortedBeliefs:
    order = np.argsort(pool.cells, kind="stable")
    first = pool.cells[order].searchsorted(np.arange(len(homes.bounds)))
    return SortedBeliefs(first.astype(np.int32), pool.weights[order])


def back_up_level(
    source: Source, blocks: Blocks, train: SortedBeliefs, test: SortedBeliefs, effort: Effort
) -> Level:
    actions, length = len(source.step.motion.reward), 1 + int(blocks.heights.max())
    points = 1 + int(np.diff(train.first).max())
    values, totals = source.earlier.cells[:, COUNT], source.earlier.cells[:, TOTAL]
    strides = (
        room_for(int(values.max(initial=0)) + min(effort.values, 2 * points)),
        room_for(int((totals - values).max(initial=0)) + max(actions, min(effort.extras, points * actions))),
    )
    cells = np.array([[0, strides[0], 0, 0], [strides[0] * length, strides[1], 0, 0]], np.int32)
    fitted = Layer(np.zeros(sum(strides) * length + PADDING, np.float32), cells)
    column, previous = np.zeros((2, length), np.float32)
    rows, q = np.zeros(length, np.int32), np.zeros((2, actions))
    backup = Backup(source, scratch_for(source.step), fitted, column, rows, previous, q)
    counts, scores = np.zeros((2, len(blocks.heights)), np.int32), np.zeros((2, len(test.weights)))
    data = _fill(backup, blocks, train, test, effort, counts, scores)
    return Level(tight(data, 1 + blocks.heights, *counts), scores[0], scores[1], effort.tolerance)


def back_up_together(
    source: Source, blocks: Blocks, train: SortedBeliefs, test: SortedBeliefs, effort: Effort
) -> Level:
    """The same, with the blocks shared out between the cores. None depends on another."""
    count, earlier = len(blocks.heights), source.earlier
    size = -(-count // PIECES) if train.weights.size > SHARED_ENTRIES else count

    def some(first: int) -> Level:
        own = source._replace(earlier=earlier._replace(cells=earlier.cells[first : first + size]))
        return back_up_level(
            own, blocks._replace(bounds=blocks.bounds[first : first + size + 1]), train, test, effort
        )

    layers, values, residuals, _ = zip(*in_threads(some, range(0, count, size)), strict=True)
    return Level(joined(layers), np.sum(values, axis=0), np.sum(residuals, axis=0), effort.tolerance)


@inlined
def put_rounded(layer: Layer, cell: int, column: Singles, length: int, grain: float) -> None:
    for row in range(1, length if grain else 0):
        column[row] = np.floor(column[row] / grain) * grain
    put(layer, cell, column, length)


@inlined
def _known(backup: Backup, point: SparseBelief, with_q: bool) -> float:
    """The value by the fitted vectors and the fallback. If asked, also their Q."""
    fallback, homes, q = backup.source.fallback, backup.source.homes, backup.q[0]
    for action in range(len(q)):
        q[action] = -np.inf
    value = -np.inf
    for part in range(2 if len(fallback.cells) else 1):
        layer, cell, rows = backup.fitted, VALUE, point.rows
        if part:
            layer, cell, rows = fallback, int(homes.block_of[point.states[0]]), backup.home_rows
            for j in range(point.size):
                rows[j] = homes.row_of[point.states[point.rows[j]]]
        if with_q:
            value = max(value, raise_q(layer, cell, rows, point.weights, point.size, q))
        else:
            value = max(value, best(layer, cell, rows, point.weights, 0, point.size)[0])
    if with_q:
        raise_q(backup.fitted, EXTRA, point.rows, point.weights, point.size, q)
    return value


@inlined
def _learn(backup: Backup, point: SparseBelief, effort: Effort, with_q: bool) -> bool:
    """Add the vectors that the block lacks at this point. False if it lacks none."""
    (step, below, _, _, _), work, fitted, column, _, _, q = backup
    bar, length = effort.tolerance * mass(point.weights, 0, point.size), 1 + len(point.states)
    with_q = with_q and fitted.cells[EXTRA, TOTAL] + q.shape[1] <= max(effort.extras, q.shape[1])
    value, choice = _known(backup, point, with_q), 0
    for action in range(q.shape[1]):
        q[1, action] = look_ahead(step, below, work, point, action) if with_q else -np.inf
        choice = action if q[1, action] > q[1, choice] else choice
    top, choice = (q[1, choice], choice) if with_q else improve(step, below, work, point, past(value, bar))
    failed = False
    for action in range(q.shape[1]):
        if action == choice and top > past(value, bar) and fitted.cells[VALUE, TOTAL] < effort.values:
            cell = VALUE
        elif with_q and q[1, action] - effort.slack * (top - q[1, action]) > past(
            q[0, action], effort.loose * bar
        ):
            cell = EXTRA
        else:
            continue
        assemble(step, below, work, point.states, action, column)
        put_rounded(fitted, cell, column, length, effort.grain)
        failed = True
    return failed


@inlined
def _resume(fitted: Layer, length: int, earlier: Layer, block: int) -> None:
    """Begin with the block's vectors from the last round; with none, if `block` is past the end."""
    column = 0
    for cell in range(2):
        count = earlier.cells[block, COUNT + cell] - column if block < len(earlier.cells) else 0
        for row in range(length if count else 0):
            source = earlier.cells[block, OFFSET] + row * earlier.cells[block, STRIDE] + column
            at = fitted.cells[cell, OFFSET] + row * fitted.cells[cell, STRIDE]
            copy(earlier.data, source, fitted.data, at, count)
        fitted.cells[cell, COUNT] = fitted.cells[cell, TOTAL] = column = count


@inlined
def _append(fitted: Layer, length: int, data: Singles, at: int) -> int:
    for row in range(length):
        for cell in range(2):
            source = fitted.cells[cell, OFFSET] + row * fitted.cells[cell, STRIDE]
            copy(fitted.data, source, data, at, fitted.cells[cell, TOTAL])
            at += fitted.cells[cell, TOTAL]
    return at


@inlined
def _to_ridge(backup: Backup, rows: Indices, weights: Singles, size: int, height: int) -> int:
    """Move a belief toward the one before it, to where their best vectors tie. Returns its size, or 0 if they agree.

    The true value is convex, so a missing vector stands out most along such ridges, however small its region.
    """
    fitted, previous, here = backup.fitted, backup.previous, backup.column
    theirs, ours = int(previous[0]), best(fitted, VALUE, rows, weights, 0, size)[1]
    for row in range(height):
        here[row] = 0
    for j in range(size):
        here[rows[j]] = weights[j]
    lead = lag = 0.0
    for row in range(height if 0 <= theirs != ours else 0):
        gain = entry(fitted, VALUE, row, ours) - entry(fitted, VALUE, row, theirs)
        lead, lag = lead + gain * here[row], lag - gain * previous[1 + row]
    size, previous[0] = 0, ours
    for row in range(height):
        if lead > 0 and lag > 0:
            rows[size], weights[size] = row, (lag * here[row] + lead * previous[1 + row]) / (lead + lag)
            size += weights[size] > NEGLIGIBLE
        previous[1 + row] = here[row]
    return size


@inner
def _fit(backup: Backup, point: SparseBelief, places: Indices, train: Singles, effort: Effort) -> None:
    """Find the vectors of one block, whose states are at `places` of the training beliefs."""
    states, rows, weights, height = point
    backup.previous[0], is_bare, owed = -1, not len(backup.source.fallback.cells), 1.0
    patience = effort.patience * min(height, 16) if height > 1 else 1
    credit = most = (1 + THOROUGH) * patience if height > 1 else patience
    # With no fallback, the uniform belief comes first, so that no block is left without a vector for each action.
    for belief in range(-1 if is_bare else 0, 0 if is_bare and height == 1 else len(train)):
        if belief < 0:
            size = height
            for row in range(height):
                rows[row], weights[row] = row, 1 / height
        elif credit == 0 or backup.fitted.cells[VALUE, TOTAL] == effort.values:
            break
        else:
            size = gather(train[belief], places, 0, height, rows, weights)
        weight = mass(weights, 0, size)
        owed += min(effort.visits * weight, 1.0) if weight > SLIGHT else 0.0
        if weight > SLIGHT and owed >= 1:
            owed -= 1
            is_early, failed = belief < 0 or credit > most - patience, False
            for on_ridge in range(2 if is_bare and not is_early else 1):  # one call, as it is slow to compile
                if on_ridge:
                    size = _to_ridge(backup, rows, weights, size, height)
                if size:
                    failed |= _learn(
                        backup,
                        SparseBelief(states, rows, weights, size),
                        effort,
                        is_early and effort.extras > 0,
                    )
            credit = min(most, credit + patience // 4) if failed else credit - 1


@kernel
def _fill(
    backup: Backup,
    blocks: Blocks,
    train: SortedBeliefs,
    test: SortedBeliefs,
    effort: Effort,
    counts: Indices,
    scores: Floats,
) -> Singles:
    """The level's data. Also writes each block's COUNT and TOTAL, and each test belief's value and residual."""
    (step, below, homes, fallback, earlier), fitted, tallest = (
        backup.source,
        backup.fitted,
        len(backup.column),
    )
    rows, places = np.empty(tallest, np.int32), np.empty(tallest, np.int32)
    weights = np.empty(tallest, np.float32)
    data, used = np.empty(PADDING, np.float32), 0
    for block in range(len(blocks.bounds) - 1):
        states = blocks.members[blocks.bounds[block] : blocks.bounds[block + 1]]
        home, height = homes.block_of[states[0]], len(states)
        for row in range(height):
            places[row] = homes.row_of[states[row]]
        own = train.weights[train.first[home] : train.first[home + 1]]
        _resume(fitted, 1 + height, earlier, block)
        _fit(backup, SparseBelief(states, rows, weights, height), places, own, effort)
        for belief in range(test.first[home], test.first[home + 1]):
            size = gather(test.weights[belief], places, 0, height, rows, weights)
            if size:
                point = SparseBelief(states, rows, weights, size)
                value = _known(backup, point, False)
                scores[0, belief] += value
                if height > 1 or len(fallback.cells):  # else its one belief has been learnt
                    bar = past(value, 0.0)
                    scores[1, belief] += improve(step, below, backup.work, point, bar)[0] - bar
        counts[0, block] = fitted.cells[VALUE, TOTAL]
        counts[1, block] = fitted.cells[VALUE, TOTAL] + fitted.cells[EXTRA, TOTAL]
        needed = used + (1 + height) * counts[1, block] + PADDING
        if needed > len(data):
            larger = np.empty(2 * needed, np.float32)
            copy(data, 0, larger, 0, used)
            data = larger
        used = _append(fitted, 1 + height, data, used)
    exact = np.zeros(used + PADDING, np.float32)
    copy(data, 0, exact, 0, used)
    return exact
