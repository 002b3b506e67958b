"""One probe of some tables, with its kernels bound and ready."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from sip_ros.arrays import Floats, Indices
from sip_ros.explain.influence.what_if import Outcomes, probed_q
from sip_ros.explain.result import Columns, Explanation
from sip_ros.explain.value.handle import Handle
from sip_ros.explain.value.lookup import Accuracy, ProbeTables, hold, look_up
from sip_ros.explain.value.myopic import Walker, frontiers_for, look_up_myopic
from sip_ros.jit import without_dispatch
from sip_ros.solve.goal import LEAST_HORIZON
from sip_ros.solve.pomdp.backup import scratch_for
from sip_ros.solve.pomdp.branches import Branches, plain_step
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.problem import pose
from sip_ros.solve.vectors.layer import COUNT
from sip_ros.tables.packed import Packed, Rating, Solved
from sip_ros.tables.probe import ONCE, Probe

SCALE_PERCENTILE = 95
MYOPIC_SAMPLE = 128
MANY_SUBSETS, MANY_VECTORS = 32, 256  # from which `lattice` is the quicker way


class Lookup:
    """Of vectors that need not be rated yet: `build` rates them by looking them up."""

    def __init__(
        self, solved: Solved, probe: Probe, accuracy: Accuracy, scale: float = 1.0, least_q_error: float = 0.0
    ) -> None:
        self._solved, self.probe, self.name = solved, probe, str(probe)
        game, is_myopic = solved.game, probe.kind == "my"
        self._walks = is_myopic and probe.steps > 1
        self.columns = Columns.of(solved.outline, game, self.name, least_q_error)
        self.width = self.columns.subsets.stop
        self.tables = ProbeTables(
            homes=solved.homes,
            layout=solved.index,
            hidden=solved.hidden
            if solved.applies is None
            else np.where(solved.applies, solved.hidden, ~solved.hidden),
            potential=solved.potential,
            edges=game.edges[0],
            edge_weights=game.edges[1],
            base=solved.base,
            policy=solved.policy,
            level=solved.levels[self.name] if probe.has_level else solved.base,
            fallback=solved.policy if is_myopic else solved.base,
            actions=len(solved.outline.actions),
            subsets=len(game.subsets),
            tallest=int(solved.homes.heights.max()),
            width=self.width,
            orders=len(game.orders),
            imported=solved.imported is not None,
            per_block=probe.has_level,
            per_home=not probe.has_level or solved.falls_back,
            bounded=not (is_myopic and solved.imported),
            accuracy=Accuracy(*map(float, accuracy)),
            scale=float(scale),
        )

    @cached_property
    def look_up(self) -> Callable[[Floats, float, Floats], int]:
        """The kernel, of beliefs, floor and output. Its arrays are contiguous float64, and nothing checks that."""
        if self._walks:
            return self._walk
        return partial(without_dispatch(look_up, *self._bound, np.empty(0), 0.0, np.empty(0)), *self._bound)

    def at(self, pool: Pool, floor: float = np.inf) -> Explanation:
        """At a pool's beliefs, or the first few where each is a long walk. By default no time goes on opacities."""
        count = len(pool.cells)
        if self._walks:
            count = min(count, MYOPIC_SAMPLE, max(8, count * 16 // self.tables.subsets))
        look = self._walk if self._walks else partial(look_up, *self._bound)  # too few calls to bind
        rows = np.empty((count, self.width))
        for first in range(0, count, batch := 1 + 2**20 // len(self.tables.potential)):
            part = slice(first, min(count, first + batch))
            look(self._solved.beliefs(pool.take(part)).ravel(), floor, rows[part].ravel())
        return Explanation(self.columns, rows)

    @cached_property
    def _bound(self) -> tuple[Handle, Indices | None]:
        tables = self.tables
        is_wide = tables.subsets >= MANY_SUBSETS and tables.fallback.cells[:, COUNT].max() >= MANY_VECTORS
        return hold(tables), self._solved.game.descent if is_wide and tables.per_home else None

    @cached_property
    def _step(self) -> Branches:
        return plain_step(pose(self._solved.model))

    def _walk(self, beliefs: Floats, floor: float, out: Floats) -> int:
        nodes = frontiers_for(self.tables.tallest)
        walker = Walker(self._step, scratch_for(self._step), nodes, self.probe.steps)
        return look_up_myopic(self.tables, walker, beliefs, floor, out)


class Probed(Lookup):
    """A probe that was not rated with the tables is rated now."""

    def __init__(self, packed: Packed, probe: Probe) -> None:
        stored, once, record = packed.ratings.get(str(probe)), packed.ratings[str(ONCE)], packed.record
        if stored:
            accuracy = _accuracy(stored, record.precision * _terms(packed, probe))
        else:
            accuracy = without_level(packed, probe, _accuracy(once, record.precision), record.policy_error)
        self.packed, self.rating = (
            packed,
            stored if stored and stored.scale else rate(packed, probe, accuracy),
        )
        self._values = int(packed.hidden.max(initial=0)) + 1
        super().__init__(packed, probe, accuracy, self.rating.scale, once.error)

    def outcomes(self, count: int) -> Outcomes:
        """Blank, for `influences` and `cases` to fill."""
        return Outcomes.blank(count, self.packed.game, self._values)

    def q(self, beliefs: Floats, subset: int) -> Floats:
        regrets = np.zeros((len(beliefs), self.tables.actions))
        probed_q(self.tables, beliefs, subset, regrets)
        return np.asarray(regrets + (beliefs @ self.packed.potential / beliefs.sum(axis=1))[:, None])


def without_level(solved: Solved, probe: Probe, once: Accuracy, policy_error: float) -> Accuracy:
    """The accuracy of a probe that has no vectors of its own, from that of `ks:1`."""
    terms = _terms(solved, probe)
    if probe.kind == "my" and solved.imported:
        return Accuracy(policy_error * terms, 0.0, -1.0, 0.0)
    return Accuracy(once.most * terms, once.least * terms, once.slope * terms, once.reach)


def rate(solved: Solved, probe: Probe, accuracy: Accuracy) -> Rating:
    found = Lookup(solved, probe, accuracy, solved.least_scale).at(solved.sample)
    per_step = (1 - solved.outline.discount or 1 / LEAST_HORIZON) * found.ceiling
    scale = max(opacity_scale(found.shares.max(axis=1, initial=0), found.error, per_step), solved.least_scale)
    return Rating(accuracy.most, scale, None if accuracy.slope < 0 else accuracy.slope, accuracy.reach)


def opacity_scale(largest: Floats, errors: Floats, otherwise: Floats) -> float:
    """A high percentile of the beliefs' largest shares, over those that exceed their error.

    If none does, it is over them all, and at least that of `otherwise`, so that rounding never looks bright.
    """
    is_telling = largest > errors
    if not is_telling.any():
        return max(_high(largest), _high(otherwise), 1e-30)
    return max(_high(largest[is_telling]), 3 * float(np.median(errors[is_telling])))


def _accuracy(rating: Rating, least: float) -> Accuracy:
    return Accuracy(rating.error, least, -1.0 if rating.slope is None else rating.slope, rating.reach)


def _terms(solved: Solved, probe: Probe) -> float:
    """In the telescoped sum of `my`, each of which errs as `ks:1` does."""
    return sum(solved.outline.discount**t for t in range(probe.steps if probe.kind == "my" else 1))


def _high(numbers: Floats) -> float:
    return float(np.sort(numbers)[round(SCALE_PERCENTILE / 100 * (len(numbers) - 1))])
