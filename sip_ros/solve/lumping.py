"""Joining the states that no plan can tell apart, such as all the positions of a pedestrian who is not there.

They form a *lump*: in each, every action has the same chances of each reading and of each next lump (Givan, Dean
and Greig, 2003). So any plan has the same value, and the same occupancies, in all of them.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats, Indices
from sip_ros.solve.problem import Problem, rows_of
from sip_ros.solve.vectors.blocks import partition, split

ROUNDING = 1e-13  # of sums near 1 that are taken in another order


def find_lumps(problem: Problem, labels: Iterable[Indices]) -> Indices:
    """The lump of each state, numbered home by home. States that differ in a label stay apart.

    Chances are compared by their products with random numbers, in which any difference shows.
    """
    flat, rng = problem.flat, np.random.default_rng(0)
    lumps, count = split(problem.blocks, labels).block_of, 0
    weights = (1 + rng.random(len(flat.reward))) / len(flat.reward)  # of the actions
    marks = flat.sensing @ rng.random(flat.sensing.shape[1])
    lumps = _divided(lumps, weights @ marks.reshape(flat.reward.shape))
    while count < (count := int(lumps.max()) + 1) < len(lumps):
        marks = flat.transition @ rng.random(count)[lumps]
        lumps = _divided(lumps, weights @ marks.reshape(flat.reward.shape))
    return lumps


def lumped(problem: Problem, lumps: Indices) -> tuple[Problem, Indices]:
    """The problem whose states are the lumps, and one state of each."""
    flat, kept = problem.flat, np.unique(lumps, return_index=True)[1].astype(np.int32)
    rows = (len(lumps) * np.arange(len(flat.reward))[:, None] + kept).ravel()
    moves = flat.transition[rows]
    moves = csr_array((moves.data, lumps[moves.indices], moves.indptr), (len(rows), len(kept)))
    moves.sum_duplicates()
    starts, targets, chances = rows_of(moves)
    reward = np.ascontiguousarray(problem.motion.reward[:, kept])
    smaller = replace(
        problem,
        flat=replace(flat, transition=moves, sensing=flat.sensing[rows]),
        motion=problem.motion._replace(starts=starts, targets=targets, chances=chances, reward=reward),
        potential=problem.potential[kept],
        blocks=partition(len(kept), [problem.blocks.block_of[kept]]),
    )
    return smaller, kept


def _divided(lumps: Indices, marks: Floats) -> Indices:
    order = np.lexsort((marks, lumps))
    opens = (np.diff(lumps[order]) != 0) | (np.diff(marks[order]) > ROUNDING)
    divided = np.zeros_like(lumps)
    divided[order[1:]] = opens.cumsum()
    return divided
