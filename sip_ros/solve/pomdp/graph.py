"""The policy graph behind a set of α-vectors, as a linear map that any reward can be sent through.

A vector does not say which vectors follow it. A backup at a belief where it wins, its *witness*, does. So a
*node* is a witness and an action, and it has a *place* for each state of its block.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.jit import inlined, lean
from sip_ros.solve.mdp.elimination import MatrixProduct
from sip_ros.solve.pomdp.backup import (
    CHOICE,
    FILL,
    LIVE,
    Scratch,
    SparseBelief,
    assemble,
    chosen,
    look_ahead,
    scratch_for,
    spread,
)
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks, gather, mass
from sip_ros.solve.vectors.layer import COUNT, Layer, action_of, best, entry

SURPLUS = 0.1  # how much it counts against a witness that its backup exceeds the vector, not falls short
TRIES = 6  # beliefs of the given pool that are tried as the witness of one vector
FOLLOWERS = 2  # beliefs that are added to the pool because another vector leads to this one there


class Nodes(NamedTuple):
    numbers: Ints  # among the value vectors of the layer that they come from, ascending
    actions: Indices
    witnesses: Pool


class _Context(NamedTuple):
    step: Branches
    following: Layer
    work: Scratch
    homes: Blocks
    every_row: Indices
    rows: Indices
    weights: Singles
    column: Singles


class _Scores(NamedTuple):
    """Per vector; those of a cell start at `first`."""

    first: Indices
    tried: Indices
    followers: Indices
    action: Indices
    witness: Indices
    misfit: Floats


class _Sparse(NamedTuple):
    starts: Indices
    columns: Indices
    chances: Floats


def find_nodes(step: Branches, homes: Blocks, layer: Layer, following: Layer, pool: Pool) -> Nodes:
    """The vectors of `layer` that win somewhere in the pool, each with the witness that reproduces it best.

    `layer` has the same number of cells for every home. If it is `following` itself, the beliefs that follow
    a witness join the pool, so that no vector on which another relies is left out.
    """
    first = np.concatenate([[0], np.cumsum(layer.cells[:, COUNT])]).astype(np.int32)
    vectors, given = int(first[-1]), len(pool.cells)
    spare = FOLLOWERS * vectors if layer is following else 0
    pool = Pool(np.pad(pool.cells, (0, spare)), np.pad(pool.weights, ((0, spare), (0, 0))))
    tried, followers, action, witness = np.zeros((4, vectors), np.int32)
    scores = _Scores(first, tried, followers, action, witness, np.full(vectors, np.inf))
    _try_witnesses(_context(step, following, homes), layer, pool, given, scores)
    kept = np.flatnonzero(scores.tried)
    return Nodes(kept, scores.action[kept], pool.take(scores.witness[kept].astype(np.int64)))


def link(step: Branches, homes: Blocks, nodes: Nodes, following: Layer) -> MatrixProduct:
    """From the places of the nodes to those of the vectors of `following`, numbered cell by cell."""
    heights = homes.heights
    moves, sights = (int(bound[nodes.actions, nodes.witnesses.cells].sum()) for bound in sizes(step, homes))
    places = int(heights[nodes.witnesses.cells].sum())
    first = np.concatenate([[0], np.cumsum(heights * following.cells[:, COUNT])]).astype(np.int32)
    moving, seeing = (
        _Sparse(np.zeros(rows + 1, np.int32), np.empty(size, np.int32), np.empty(size))
        for rows, size in ((places, moves), (min(moves, sights), sights))
    )
    marks = np.full(len(homes.members), -1, np.int32)
    arrivals = _link(_context(step, following, homes), nodes, first, marks, moving, seeing)
    starts = seeing.starts[: arrivals + 1]
    return MatrixProduct(
        [
            csr_array((moving.chances, moving.columns, moving.starts), (places, arrivals)),
            csr_array(
                (seeing.chances[: starts[-1]], seeing.columns[: starts[-1]], starts), (arrivals, first[-1])
            ),
        ]
    )


def sizes(step: Branches, homes: Blocks) -> tuple[Ints, Ints]:
    """(actions, homes): the transitions of one node, and a bound on the observations that can follow them."""
    starts, shape = step.motion.starts, step.motion.reward.shape
    moves, sights = np.diff(starts).astype(np.int64), np.diff(step.entries).astype(np.int64)
    origins = np.repeat(np.arange(moves.size) // shape[1] * shape[1], moves)
    onward = np.add.reduceat(sights[origins + step.motion.targets], starts[:-1])
    by_home = [
        np.add.reduceat(part.reshape(shape)[:, homes.members], homes.bounds[:-1], 1)
        for part in (moves, onward)
    ]
    return by_home[0], np.minimum(by_home[1], sights.reshape(shape).sum(axis=1, keepdims=True))


def _context(step: Branches, following: Layer, homes: Blocks) -> _Context:
    rows = np.arange(1 + homes.heights.max(), dtype=np.int32)
    weights = np.zeros(len(rows), np.float32)
    return _Context(step, following, scratch_for(step), homes, rows, rows.copy(), weights, weights.copy())


@inlined
def _point(context: _Context, pool: Pool, belief: int) -> SparseBelief:
    home = pool.cells[belief]
    states = context.homes.members[context.homes.bounds[home] : context.homes.bounds[home + 1]]
    size = gather(pool.weights[belief], context.every_row, 0, len(states), context.rows, context.weights)
    return SparseBelief(states, context.rows, context.weights, int(size))


@lean
def _try_witnesses(context: _Context, layer: Layer, pool: Pool, filled: int, scores: _Scores) -> None:
    """Try the first `filled` beliefs of the pool, and those that are added after them."""
    per_home, belief = len(layer.cells) // (len(context.homes.bounds) - 1), 0
    given = filled
    while belief < filled:
        point = _point(context, pool, belief)
        for cell in range(pool.cells[belief] * per_home, (pool.cells[belief] + 1) * per_home):
            column = best(layer, cell, point.rows, point.weights, 0, point.size)[1]
            vector, action = scores.first[cell] + column, action_of(layer, cell, column)
            if scores.tried[vector] >= TRIES and belief < given:
                continue
            look_ahead(context.step, context.following, context.work, point, action)
            assemble(context.step, context.following, context.work, point.states, action, context.column)
            misfit = 0.0
            for row in range(len(point.states)):
                short = entry(layer, cell, row, column) - context.column[1 + row]
                misfit += max(short, -SURPLUS * short)
            scores.tried[vector] += 1
            if misfit < scores.misfit[vector]:
                scores.misfit[vector], scores.action[vector], scores.witness[vector] = misfit, action, belief
                if filled < len(pool.cells):
                    filled = _add_followers(
                        context, spread(context.step, context.work, point, action), pool, filled, scores
                    )
        belief += 1


@inlined
def _add_followers(context: _Context, live: int, pool: Pool, filled: int, scores: _Scores) -> int:
    step, work = context.step, context.work
    for k in range(live):
        branch = work.notes[k, LIVE]
        vector = scores.first[step.cell[branch]] + work.notes[branch, CHOICE]
        if scores.followers[vector] < FOLLOWERS:
            scores.followers[vector] += 1
            lo, hi = step.slots[branch], work.notes[branch, FILL]
            scale, pool.cells[filled] = 1 / mass(work.weights, lo, hi), step.cell[branch]
            for slot in range(lo, hi):
                pool.weights[filled, work.rows[slot]] = work.weights[slot] * scale
            filled += 1
    return filled


@lean
def _link(
    context: _Context, nodes: Nodes, first: Indices, marks: Indices, moving: _Sparse, seeing: _Sparse
) -> int:
    """Fill both matrices. Between them lie the arrivals, a node's next states; returns how many there are."""
    step, bounds = context.step, context.homes.bounds
    place = arrivals = moves = sights = 0
    for node in range(len(nodes.actions)):
        point, action, earlier = _point(context, nodes.witnesses, node), int(nodes.actions[node]), arrivals
        look_ahead(step, context.following, context.work, point, action)
        origin = action * len(marks)
        for row in range(len(point.states)):
            source = origin + point.states[row]
            for k in range(step.motion.starts[source], step.motion.starts[source + 1]):
                state = step.motion.targets[k]
                if marks[state] < earlier:
                    for e in range(step.entries[origin + state], step.entries[origin + state + 1]):
                        cell = step.cell[step.branch[e]]
                        column = chosen(step, context.following, context.work, action, step.branch[e])
                        seeing.columns[sights] = (
                            first[cell] + column * (bounds[cell + 1] - bounds[cell]) + step.row[e]
                        )
                        seeing.chances[sights] = step.chance[e]
                        sights += 1
                    marks[state] = arrivals
                    arrivals += 1
                    seeing.starts[arrivals] = sights
                moving.columns[moves], moving.chances[moves] = marks[state], step.motion.chances[k]
                moves += 1
            place += 1
            moving.starts[place] = moves
    return arrivals
