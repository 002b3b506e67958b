"""Beliefs to back up and to test on: simulated, revealed, random and recorded.

A tracker on a vehicle does not follow the model's filter, so half of them ignore the dynamics altogether. Where
belief space is too vast to cover, an eighth do. None is spent on a run that has ended.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.arrays import Array, Flags, Floats, Indices, Ints, Singles
from sip_ros.errors import InputError
from sip_ros.explain.belief import first_fault
from sip_ros.jit import lean
from sip_ros.precompute.tuning import OBEYING, PER_RUN, POWERS, RIDGE_DEPTH, STRAYING, VAST
from sip_ros.solve.pomdp.backup import NEGLIGIBLE
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.pomdp.trials import Exploration, Search, run_forward
from sip_ros.solve.pomdp.walk import CELL, SIZE, Pool, any_of, begin, uniform
from sip_ros.solve.problem import Problem
from sip_ros.solve.vectors.layer import Layer


def merged(*pools: Pool) -> Pool:
    return Pool(*map(np.concatenate, zip(*pools, strict=True)))


def recorded_pool(problem: Problem, given: ArrayLike) -> Pool:
    beliefs, homes = np.atleast_2d(np.ascontiguousarray(given, np.float64)), problem.blocks
    if beliefs.shape[1:] != (states := len(homes.members),) or not len(beliefs):
        raise InputError(f"recorded beliefs must have the shape (n, {states}), not {beliefs.shape}")
    if (bad := first_fault(homes, beliefs)) >= 0:
        raise InputError(
            f"recorded belief {bad} is not a belief: its entries must be finite and not negative, sum to 1, "
            "and be certain of the observed features"
        )
    cells = homes.block_of[beliefs.argmax(axis=1)]
    weights = np.zeros((len(beliefs), homes.heights.max()))
    which, places = np.nonzero(cells[:, None] == homes.block_of)
    weights[which, homes.row_of[places]] = beliefs[which, places]
    return Pool(cells, normalised(weights))


class Sampler:
    """Its runs follow a `guide` if one is named, or else the `imported` policy, or else the lower bound's."""

    def __init__(self, lower: LowerBound, imported: Layer | None, recorded: Pool | None) -> None:
        self.lower, self.imported, self.recorded, self.rng = lower, imported, recorded, lower.rng
        problem = lower.problem
        blocks, hidden = problem.blocks, problem.hidden
        shape = (len(lower.heights), int(lower.heights.max()))
        self.features, self.height, self.is_vast = len(hidden), shape[1], shape[1] > VAST
        self._exists = np.zeros(shape, np.bool_)
        self._exists[blocks.block_of, blocks.row_of] = True
        self._codes = np.zeros((len(hidden), *shape), np.int32)
        self._codes[:, blocks.block_of, blocks.row_of] = hidden
        self._is_best = np.zeros((len(problem.motion.reward), *shape), np.bool_)
        self._is_best[:, blocks.block_of, blocks.row_of] = problem.motion.reward == 0
        self._values = (hidden.max(axis=1, initial=0) + 1).tolist()
        self._is_live = np.bincount(blocks.block_of, ~problem.is_final) > 0
        self._is_live |= not self._is_live.any()
        self.live_homes = int(self._is_live.sum())

    def draw(self, count: int, guide: Layer | None = None, *, is_wide: bool = False) -> Pool:
        """Fresh beliefs, in random order. With `is_wide`, half are random even on a vast model."""
        scattered = self._scattered(count // (8 if self.is_vast and not is_wide else 2))
        pools = [scattered, *self.recalled(count // 4)]
        wanted = count - sum(len(pool.cells) for pool in pools)
        roots = self.lower.start if self.is_vast else scattered
        simulated = self._simulated(wanted, guide, roots, STRAYING, 1)
        if len(simulated.cells) < wanted:
            pools.append(self._scattered(wanted - len(simulated.cells)))
        pool = self.shuffled(simulated, *pools)
        self._reveal(pool.take(slice(None, None, 3)))
        return pool

    def scattered(self, count: int) -> Pool:
        """Only the random ones of a `draw`."""
        pool = self.shuffled(self._scattered(count))
        self._reveal(pool.take(slice(None, None, 3)))
        return pool

    def shuffled(self, *pools: Pool) -> Pool:
        pool = merged(*pools)
        return pool.take(self.rng.permutation(len(pool.cells)))

    def recalled(self, count: int) -> list[Pool]:
        """This many of the recorded beliefs, if there are any."""
        recorded = self.recorded
        return [] if recorded is None else [recorded.take(self.rng.integers(len(recorded.cells), size=count))]

    def driven(self, count: int, guide: Layer | None = None) -> Pool:
        """Up to this many beliefs of runs that only follow the policy, from the start."""
        return self._simulated(count, guide, self.lower.start, OBEYING, 0)

    def _simulated(
        self, count: int, guide: Layer | None, others: Pool, exploration: Exploration, first: int
    ) -> Pool:
        lower, out = self.lower, Pool(np.zeros(count, np.int32), np.zeros((count, self.height), np.float32))
        policy, roots = guide or self.imported or lower.layer, (lower.start, others)
        return out.take(slice(_simulate(lower.search, policy, roots, exploration, first, self._is_live, out)))

    def faces(self, pool: Pool) -> Pool:
        """What a lookup reads at these beliefs: most have a subset revealed, whose size is as likely to be any.

        Unlikely values are drawn more often than they occur, for they can be all that there is to know.
        """
        faces = Pool(pool.cells, pool.weights.copy())
        self._reveal(faces.take(slice(len(pool.cells) // 5, None)), fewest=0.0, power=0.6)
        return faces

    def ridges(self, pool: Pool) -> Pool:
        """Beliefs at which two vectors tie, on the way from an anchor to another, or to a belief of the pool.

        The true value is convex, so a missing vector stands out most there, however narrow its region.
        """
        cells, rows = pool.cells, np.arange(self.height)
        near, far = ((self._anchors(cells)[:, None] == rows).astype(np.float32) for _ in range(2))
        far[::2], middle = pool.weights[::2], pool.weights
        for _ in range(RIDGE_DEPTH):  # a third vector may win where the two tie
            gain = self.lower.vectors_at(Pool(cells, near)) - self.lower.vectors_at(Pool(cells, far))
            lead, lag = (gain * near).sum(axis=1, keepdims=True), -(gain * far).sum(axis=1, keepdims=True)
            tie = normalised(np.where((lead > 0) & (lag > 0), lag * near + lead * far, middle))
            is_nearer = self.rng.random((len(cells), 1)) < 0.5
            near, far, middle = np.where(is_nearer, near, tie), np.where(is_nearer, tie, far), tie
        return Pool(cells, middle)

    def _anchors(self, cells: Indices) -> Ints:
        """In each home, the row of an *anchor*: a state in which some action is best, each action as often as another.

        With many features, no other random belief comes near the one state in hundreds in which all is clear.
        """
        is_best = self._is_best[self.rng.integers(len(self._is_best), size=len(cells)), cells]
        scores = (is_best + self.rng.random(is_best.shape, np.float32)) * self._exists[cells]
        return np.asarray(scores.argmax(axis=1))

    def _reveal(self, pool: Pool, fewest: float = 0.2, power: float = 1.0) -> None:
        """In place: tell each belief some features of a state drawn from it. A probe takes it to those faces."""
        rng, count = self.rng, len(pool.cells)
        sums = (pool.weights**power).cumsum(axis=1)
        truth = (sums >= sums[:, -1:] * (1 - rng.random((count, 1), np.float32))).argmax(axis=1)
        told = rng.random((self.features, count, 1)) < rng.uniform(fewest, 1.0, (count, 1))
        factors = [
            ~asked | (np.arange(values) == codes[pool.cells, truth, None])
            for codes, values, asked in zip(self._codes, self._values, told, strict=True)
        ]
        pool.weights[:] = normalised(pool.weights * self._product(pool.cells, factors))

    def _scattered(self, count: int) -> Pool:
        """From flat to peaked: over joint states, with independent features, or between anchors."""
        rng = self.rng
        cells = rng.choice(np.flatnonzero(self._is_live), count).astype(np.int32)
        joint, between = (count // 4, count // 3) if self.features > 1 else (count // 2, count // 4)
        power = rng.choice(np.array(POWERS, np.float32), (count, 1))
        middle, last = slice(joint, count - between), slice(count - between, count)
        ends = self._around_anchors(cells[last].repeat(2), power[last].repeat(2, axis=0))
        kinds = (
            self._exists[cells[:joint]] * self._random(power[:joint], self.height),
            self._product(cells[middle], [self._random(power[middle], values) for values in self._values]),
            ends[::2] + ends[1::2],
        )
        return Pool(cells, normalised(np.concatenate(kinds)))

    def _around_anchors(self, cells: Indices, power: Singles) -> Singles:
        anchors, marginals = self._anchors(cells), []
        for codes, values in zip(self._codes, self._values, strict=True):
            doubt = self.rng.random(power.shape, np.float32) ** (2 * power) / max(values - 1, 1)
            marginals.append(np.where(np.arange(values) == codes[cells, anchors, None], 1, doubt))
        return normalised(self._product(cells, marginals)) * self._random(power, 1)

    def _random(self, power: Singles, size: int) -> Singles:
        """A row of that many positive weights for each power."""
        return (self.rng.standard_exponential((len(power), size), np.float32) + np.float32(1e-6)) ** power

    def _product(self, cells: Indices, factors: Sequence[Array]) -> Singles:
        """Over the rows of each home, of a factor for each feature's value. Its largest entry is 1."""
        weights = self._exists[cells].astype(np.float32)
        for codes, factor in zip(self._codes, factors, strict=True):
            _multiply(weights, np.ascontiguousarray(cells, np.int32), codes, factor.astype(np.float32))
        return weights


@lean
def _multiply(weights: Singles, cells: Indices, codes: Indices, factors: Singles) -> None:
    for k in range(len(cells)):
        largest = 0.0
        for row in range(weights.shape[1]):
            weights[k, row] *= factors[k, codes[cells[k], row]]
            largest = max(largest, weights[k, row])
        for row in range(weights.shape[1]):  # or a product of many would leave the range of float32
            weights[k, row] *= 1 / largest


def normalised(weights: Floats | Singles) -> Singles:
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)
    return np.asarray(weights * (weights > NEGLIGIBLE))


@lean
def _simulate(
    search: Search,
    guide: Layer,
    roots: tuple[Pool, Pool],
    exploration: Exploration,
    first: int,
    is_live: Flags,
    out: Pool,
) -> int:
    """Fill `out` with a few beliefs from each of many runs, from depth `first` on. Returns how many it found.

    Most runs begin in the first pool of roots.
    """
    path, filled = search.path, 0
    for _ in range(len(out.cells)):
        if filled == len(out.cells):
            break
        pool = roots[0] if uniform(path.stream) < 0.7 else roots[1]
        begin(path, pool, any_of(len(pool.cells), path.stream))
        length = run_forward(search, guide, exploration, 0.0)
        for depth in range(first, length):
            is_wanted = filled < len(out.cells) and is_live[path.marks[depth, CELL]]
            if is_wanted and uniform(path.stream) * length < PER_RUN:
                out.cells[filled] = path.marks[depth, CELL]
                for j in range(path.marks[depth, SIZE]):
                    out.weights[filled, path.rows[depth, j]] = path.weights[depth, j]
                filled += 1
    return filled
