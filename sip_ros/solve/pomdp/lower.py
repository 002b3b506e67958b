"""A lower bound on the optimal value that rises as it is worked on. Every vector is the value of a plan."""

import numpy as np

from sip_ros import clock
from sip_ros.arrays import Floats, Singles
from sip_ros.solve.goal import total_time
from sip_ros.solve.pomdp.backup import FALLBACK, scratch_for
from sip_ros.solve.pomdp.branches import plain_step
from sip_ros.solve.pomdp.trials import Exploration, Search, audit, best_at, prune, run_trials
from sip_ros.solve.pomdp.walk import MODULUS, Pool, path_for
from sip_ros.solve.pomdp.workers import FEWEST, NO_GAINS, SHORTEST, work_together, workers_for
from sip_ros.solve.problem import Problem, iterate
from sip_ros.solve.vectors.layer import (
    COUNT,
    OFFSET,
    STRIDE,
    Layer,
    crowded,
    from_matrices,
    matrix,
    relaid,
    widened,
)

MAX_DEPTH = 2000
MAX_BYTES = 2**29  # of vectors and witnesses, before spare room
SEEKING = Exploration(wander=0.3, peek=0.0, informed=0.5, patience=2.0)  # for runs from the start
SHARED_FROM = 2**16  # entries of vectors, from which backups are slow enough to share between cores
PER_CELL = 100  # backups in a batch, from which it outweighs copying every cell for each worker
SETTLED = 0.22  # the share of backups that still gain when the tolerance is tightened


class LowerBound:
    """Vectors are added only where they gain more than a tolerance, which starts coarse and then shrinks."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem = problem
        self.heights = problem.blocks.heights
        self.rng, self._step = rng, plain_step(problem)
        self.search = self._new_search()
        self.start, self.start_chances = start_beliefs(problem)
        self.layer = _blind(problem)
        self.tolerance = 0.01 * problem.span
        self.backups = 0
        self._tried = self._gained = 0
        self._workers: list[Search] = []
        self.make_room()

    @property
    def entries(self) -> int:
        return int(self.layer.cells[:, COUNT] @ self.heights.astype(np.int64))

    @property
    def is_full(self) -> bool:
        return 8 * self.entries > MAX_BYTES

    def cost(self, columns: float | None = None) -> float:
        """The instructions of one backup, roughly: from cells of this many vectors, or from our largest."""
        per_reading = 10 + (self.layer.cells[:, COUNT].max() if columns is None else columns) / 16
        return float(
            2 * (len(self._step.motion.targets) + len(self._step.branch) * per_reading) / len(self.heights)
        )

    def work(
        self, roots: Pool, exploration: Exploration, guide: Layer | None = None, deadline: float = np.inf
    ) -> bool:
        """One batch of trials. True when the bound has settled at the present tolerance."""
        workers, budget = workers_for(self.backups)
        if not self._is_shared(workers * budget):
            workers, budget = 1, min(256 + self.backups // 16, 1 + 2**18 // int(self.heights.max()))
        gains = self._batch(roots, exploration, guide, self.tolerance, workers, budget, deadline)
        self.backups += len(gains)
        self._tried += len(gains)
        self._gained += int(np.count_nonzero(gains))
        if self._tried < 128 + self.backups // 16:
            return False
        settled = self._gained < SETTLED * self._tried
        self._tried = self._gained = 0
        return settled

    def mend(
        self, roots: Pool, exploration: Exploration, tolerance: float, backups: int, deadline: float
    ) -> Singles:
        """Back up this many beliefs at a tolerance of their own, as time allows. Returns what each gained."""
        gains, workers = [NO_GAINS], FEWEST if self._is_shared(backups) else 1
        while backups > 0 and clock.now() < deadline:
            gains.append(
                self._batch(roots, exploration, None, tolerance, workers, -(-backups // workers), deadline)
            )
            backups -= len(gains[-1])
        return np.concatenate(gains)

    def _is_shared(self, backups: int) -> bool:
        return self.entries >= SHARED_FROM and backups >= max(PER_CELL * len(self.heights), FEWEST * SHORTEST)

    def _batch(
        self,
        roots: Pool,
        exploration: Exploration,
        guide: Layer | None,
        tolerance: float,
        workers: int,
        budget: int,
        deadline: float,
    ) -> Singles:
        def trials(search: Search, layer: Layer, some: Pool, backups: int) -> Singles:
            gains = np.empty(backups + len(search.path.marks), np.float32)
            return gains[: run_trials(search, layer, guide or layer, some, exploration, tolerance, gains)]

        if workers == 1:
            gains = trials(self.search, self.layer, roots, budget)
        else:
            self._workers += [self._new_search() for _ in range(len(self._workers), workers)]
            gains, self.layer = work_together(
                self._workers[:workers], self.layer, 2 + 2 * self.heights, roots, trials, budget, deadline
            )
        self.make_room(eager=workers > 1)
        return gains

    def tighten(self, factor: float = 2.0) -> None:
        self.tolerance = max(self.tolerance / factor, 1e-12 * self.problem.grain)

    def gaps(self, roots: Pool, bar: float = np.inf) -> Floats:
        """Estimates of V* − V at the roots; at only the first few, if those show that many are above the bar."""
        gaps = np.empty(len(roots.cells))
        return gaps[: audit(self.search, self.layer, roots, self.tolerance / 4, bar, gaps)]

    def at(self, beliefs: Pool) -> Floats:
        return best_at(self.layer, beliefs)[0]

    def vectors_at(self, beliefs: Pool) -> Singles:
        """The best vector of each belief. Past the height of its home, the last entry is repeated."""
        cells, columns = self.layer.cells[beliefs.cells], best_at(self.layer, beliefs)[1]
        rows = np.minimum(1 + np.arange(beliefs.weights.shape[1]), self.heights[beliefs.cells, None])
        return self.layer.data[(cells[:, OFFSET] + columns)[:, None] + rows * cells[:, STRIDE, None]]

    def vectors(self) -> Layer:
        """The vectors, without their witnesses."""
        return relaid(self.layer, 1 + self.heights, self.layer.cells[:, COUNT].copy())

    def witnesses(self, most: int | None = None) -> Pool:
        """The belief for which each vector was made, in the order of the vectors; or the last few of each cell."""
        counts = self.layer.cells[:, COUNT].clip(max=most) if most else self.layer.cells[:, COUNT]
        weights = np.zeros((counts.sum(), self.heights.max()), np.float32)
        for cell, end in enumerate(np.cumsum(counts)):
            count, height = counts[cell], self.heights[cell]
            rows = matrix(self.layer, cell, 1 + 2 * height)[1 + height :]
            weights[end - count : end, :height] = rows[:, -count:].T
        return Pool(np.repeat(np.arange(len(counts), dtype=np.int32), counts), weights)

    def _new_search(self) -> Search:
        depth = min(MAX_DEPTH, int(4 * self.problem.horizon))
        path = path_for(self.problem.blocks, depth, self.rng.integers(1, MODULUS, 1))
        column = np.zeros(1 + self.heights.max(), np.float32)
        return Search(self._step, scratch_for(self._step), path, column, self.problem.hidden)

    def make_room(self, eager: bool = False) -> None:
        if len(cells := crowded(self.layer, eager)):
            for cell in cells.tolist():
                prune(self.layer, cell, int(self.heights[cell]), self.start.weights[self.start.cells == cell])
            self.search.work.notes[:, FALLBACK] = -1
            self.layer = widened(self.layer, 2 + 2 * self.heights, cells)


def start_beliefs(problem: Problem) -> tuple[Pool, Floats]:
    """The start belief once the observed features are seen: each outcome, and its chance."""
    blocks, start = problem.blocks, problem.flat.start
    chances = np.bincount(blocks.block_of, start).astype(np.float64)
    cells = np.flatnonzero(chances).astype(np.int32)
    weights = np.zeros((len(cells), blocks.heights.max()), np.float32)
    possible = np.flatnonzero(start)
    homes = blocks.block_of[possible]
    weights[np.searchsorted(cells, homes), blocks.row_of[possible]] = start[possible] / chances[homes]
    return Pool(cells, weights), chances[cells]


def _blind(problem: Problem) -> Layer:
    """The plans that repeat one action for ever, each witnessed by the uniform belief."""
    reward, discount = problem.motion.reward, problem.motion.discount
    # With no discount, repeating one action may never end. It is then worth what the worst plan that ends may be.
    worst = reward.min(axis=1, keepdims=True) if discount < 1 else reward.min()
    values = np.full(reward.shape, worst * total_time(discount))
    values[:, problem.is_final], tolerance = 0.0, min(1e-7 * problem.span, 1e-4 * problem.grain)
    for action in range(len(reward)):
        iterate(problem.motion, action, action + 1, values[action], tolerance)
    cells = []
    for cell, height in enumerate(problem.blocks.heights):
        uniform, used = np.full((height, len(reward)), 1 / height), np.ones(len(reward))
        cells.append(
            np.vstack([np.arange(len(reward)), values[:, problem.blocks.states(cell)].T, uniform, used])
        )
    return from_matrices(cells)
