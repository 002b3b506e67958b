"""The typical joint: how the hidden features go together, at each value of the observed ones.

It is derived from the model and the policy when it is first needed, so that tables of any release have one.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices
from sip_ros.jit import kernel, lean
from sip_ros.model.factored import Model
from sip_ros.model.flat import Flat, flatten
from sip_ros.model.simulate import reachable_states
from sip_ros.solve.pomdp.backup import scratch_for
from sip_ros.solve.pomdp.branches import plain_step
from sip_ros.solve.pomdp.trials import Exploration, Search, run_forward
from sip_ros.solve.pomdp.walk import CELL, SIZE, Pool, any_of, begin, path_for
from sip_ros.solve.problem import pose
from sip_ros.solve.vectors.blocks import Blocks, partition
from sip_ros.solve.vectors.layer import COUNT, Layer

STEPS = 100  # of a run, at most
MOST_BELIEFS, MOST_ENTRIES, MOST_WORK = 20_000, 2**22, 2**30  # of the runs: a few tenths of a second
MOST_EXAMPLES = 512  # per home
LITTLE = 1e-3  # of one belief, spread over the reachable states
NEAR = 0.02  # Hellinger distance within which marginals count as the same
_FOLLOWING = Exploration(wander=0.0, peek=0.0, informed=0.0, patience=2.0)


class _Examples(NamedTuple):
    """The simulated beliefs of one home. Those with the same marginals are summed."""

    sums: Floats  # (examples, states of the home)
    roots: Floats  # (examples, values of all hidden features): the square roots of their marginals
    rare: Floats  # a little on each state that they may have missed


class Typical:
    """Without a policy, runs act at random."""

    def __init__(self, model: Model, homes: Blocks, hidden: Indices, policy: Layer | None) -> None:
        flat = flatten(model)
        self._homes, self._hidden = homes, hidden
        self._sizes = [len(feature.values) for feature in model.hidden]
        self._driven = None if policy is None else _driven(model, policy)
        self._examples = cache(self._find_examples)
        self._rare = _per_home(homes, _visits_at_random(flat))
        self._rare += LITTLE * _per_home(homes, reachable_states(flat).astype(np.float64))
        typical = self._rare.copy()
        if self._driven is not None:
            sums = np.zeros((len(homes.heights), self._driven.weights.shape[1]))
            for home in np.unique(self._driven.cells):
                sums[home] = self._driven.weights[self._driven.cells == home].sum(axis=0)
            typical += sums[homes.block_of, homes.row_of]
        alike = partition(model.states, hidden).block_of
        anywhere = np.bincount(alike, _per_home(homes, typical))[alike]
        everywhere = np.ones(model.states)
        for codes in hidden:
            chances = np.bincount(codes, anywhere)
            everywhere *= (chances / chances.max() + LITTLE)[codes]
        _nearness(np.ones(1), 1)  # so that no belief waits for it to load
        self._seeds = np.array([typical, anywhere, everywhere])

    def seeds(self, home: int, marginals: Sequence[Floats] = ()) -> Floats:
        """(3, states of the home): the joints to fit from, each for what those before it cannot satisfy.

        The first is the typical one, on the reachable states. The second ignores the observed features, since a
        real vehicle meets a pedestrian at speeds that its model never reaches. The third has every state.

        How features go together depends on what has been seen, and marginals tell much of that. So given one
        for every hidden feature, simulated beliefs count for more the nearer their own are.
        """
        seeds = self._seeds.take(self._homes.states(home), axis=1)
        if marginals and (examples := self._examples(home)) is not None:
            nearness = _nearness(examples.roots @ np.sqrt(np.concatenate(marginals)), len(marginals))
            seeds[0] = nearness @ examples.sums + examples.rare
        return seeds

    def _find_examples(self, home: int) -> _Examples | None:
        if self._driven is None or home not in self._driven.cells:
            return None
        states = self._homes.states(home)
        beliefs = self._driven.weights[self._driven.cells == home, : len(states)].astype(np.float64)
        pairs = zip(self._hidden[:, states], self._sizes, strict=True)
        roots = np.sqrt(np.hstack([beliefs @ (codes[:, None] == np.arange(size)) for codes, size in pairs]))
        # Any mix that tells rounded marginals apart will do, and sorts far sooner than the rows themselves.
        keys = np.rint(roots / NEAR) @ np.random.default_rng(0).integers(2**36, size=roots.shape[1])
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        sums = np.add.reduceat(beliefs[np.argsort(keys, kind="stable")], counts.cumsum() - counts)
        kept = np.argsort(-counts, kind="stable")[:MOST_EXAMPLES]
        return _Examples(sums[kept], roots[first[kept]], LITTLE * self._rare[states])


@kernel
def _nearness(overlaps: Floats, features: int) -> Floats:
    """In place, from the sums of the Bhattacharyya coefficients. The nearest example counts as 1."""
    least = np.inf
    for overlap in overlaps:
        least = min(least, features - overlap)  # the squared distance
    for k in range(len(overlaps)):
        overlaps[k] = ((least + NEAR**2) / (features - overlaps[k] + NEAR**2)) ** 2
    return overlaps


def _per_home(homes: Blocks, weights: Floats) -> Floats:
    totals = np.bincount(homes.block_of, weights)
    return np.asarray(weights / np.where(totals > 0, totals, 1)[homes.block_of])


def _visits_at_random(flat: Flat) -> Floats:
    """Under random actions. It counts as one belief, so it matters only where the policy seldom goes."""
    actions, forward = len(flat.reward), flat.transition.T
    now, visits = flat.start, flat.start.copy()
    for _ in range(min(STEPS, 1 + MOST_WORK // 8 // forward.nnz)):
        now = forward @ np.tile(now * (flat.discount / actions), actions)
        visits += now
    return visits


def _driven(model: Model, policy: Layer) -> Pool:
    """The beliefs of runs that follow the policy from the start."""
    problem = pose(model)
    homes, step, start = problem.blocks, plain_step(problem), problem.flat.start
    path, height = path_for(homes, STEPS, np.array([48_271**2 % 2**31], np.int64)), int(homes.heights.max())
    cells = homes.block_of[np.random.default_rng(0).choice(len(start), 64, p=start)]
    roots = Pool(cells, np.zeros((len(cells), height), np.float32))
    for home, row in zip(*roots, strict=True):
        row[: homes.heights[home]] = start[homes.states(home)] / start[homes.states(home)].sum()
    outcomes = (len(step.branch) + len(step.motion.targets)) // len(start)
    work = height * (int(policy.cells[:, COUNT].mean()) + outcomes)
    count = max(1, min(MOST_BELIEFS, MOST_ENTRIES // height, MOST_WORK // work))
    out = Pool(np.zeros(count, np.int32), np.zeros((count, height), np.float32))
    search = Search(step, scratch_for(step), path, np.empty(0, np.float32), problem.hidden)
    _drive(search, policy, roots, _FOLLOWING, out)
    return out


@lean
def _drive(search: Search, policy: Layer, roots: Pool, exploration: Exploration, out: Pool) -> None:
    path, filled = search.path, 0
    while filled < len(out.cells):
        begin(path, roots, any_of(len(roots.cells), path.stream))
        for depth in range(min(run_forward(search, policy, exploration, 0.0), len(out.cells) - filled)):
            out.cells[filled] = path.marks[depth, CELL]
            for j in range(path.marks[depth, SIZE]):
                out.weights[filled, path.rows[depth, j]] = path.weights[depth, j]
            filled += 1
