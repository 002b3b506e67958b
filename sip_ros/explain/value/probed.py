"""One probe of some tables, with its kernels bound and ready."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.influence.what_if import Outcomes, probed_q
from sip_ros.explain.result import Columns
from sip_ros.explain.shares import CEILING, ERROR
from sip_ros.explain.value.lookup import Accuracy, ProbeTables, hold, look_up
from sip_ros.explain.value.myopic import Walker, frontiers_for, look_up_myopic
from sip_ros.jit import without_dispatch
from sip_ros.solve.pomdp.backup import scratch_for
from sip_ros.solve.pomdp.branches import Step, plain_step
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.problem import pose
from sip_ros.solve.vectors.layer import COUNT
from sip_ros.tables.packed import Packed, Rating
from sip_ros.tables.probe import Probe

SCALE_PERCENTILE = 95
MYOPIC_SAMPLE = 128
MANY_SUBSETS, MANY_VECTORS = 32, 256  # from which `lattice` is the quicker way


class Probed:
    def __init__(self, packed: Packed, probe: Probe) -> None:
        self.packed, self.probe, self.name = packed, probe, str(probe)
        game, myopic = packed.game, probe.kind == "my"
        once = packed.ratings.get("ks:1")
        self.columns = Columns.of(packed.outline, game, self.name, once.error if once else 0.0)
        self.width = self.columns.subsets.stop
        self.rating = rating = packed.ratings.get(self.name) or self._unscaled()
        least = packed.record.precision * self._terms
        self.tables = ProbeTables(
            packed.homes,
            packed.index,
            packed.hidden,
            packed.potential,
            *game.edges,
            packed.base,
            packed.policy,
            packed.levels[self.name] if probe.has_level else packed.base,
            packed.policy if myopic else packed.base,
            len(packed.outline.actions),
            len(game.subsets),
            int(packed.homes.heights.max()),
            self.width,
            len(game.orders),
            packed.imported is not None,
            probe.has_level,
            not probe.has_level or packed.record.floored,
            not (myopic and packed.imported),
            Accuracy(
                *map(float, (rating.error, least, -1 if rating.slope is None else rating.slope, rating.reach))
            ),
            float(rating.scale or 1.0),
        )
        if rating.scale == 0:
            self.rating = rating._replace(scale=self._scale())
            self.tables = self.tables._replace(scale=self.rating.scale)
            del self.look_up  # it holds the tables without a scale

    @cached_property
    def look_up(self) -> Callable[[Floats, float, Floats], int]:
        """The kernel, of beliefs, floor and output. Its arrays are contiguous float64, and nothing checks that."""
        if self.probe.kind == "my" and self.probe.steps > 1:
            return self._walk
        tables = self.tables
        is_wide = tables.subsets >= MANY_SUBSETS and tables.fallback.cells[:, COUNT].max() >= MANY_VECTORS
        bound = hold(tables), self.packed.game.descent if is_wide and tables.per_home else None
        return partial(without_dispatch(look_up, *bound, np.empty(0), 0.0, np.empty(0)), *bound)

    def outcomes(self, count: int) -> Outcomes:
        """Blank, for `influences` and `cases` to fill."""
        return Outcomes.blank(count, self.packed.game, self._values)

    def q(self, beliefs: Floats, subset: int) -> Floats:
        regrets = np.zeros((len(beliefs), self.tables.actions))
        probed_q(self.tables, beliefs, subset, regrets)
        return np.asarray(regrets + (beliefs @ self.packed.potential / beliefs.sum(axis=1))[:, None])

    @cached_property
    def _values(self) -> int:
        return int(self.packed.hidden.max(initial=0)) + 1

    @cached_property
    def _step(self) -> Step:
        return plain_step(pose(self.packed.model))

    def _walk(self, beliefs: Floats, floor: float, out: Floats) -> int:
        nodes = frontiers_for(self.tables.tallest)
        walker = Walker(self._step, scratch_for(self._step), nodes, self.probe.steps)
        return look_up_myopic(self.tables, walker, beliefs, floor, out)

    @property
    def _terms(self) -> float:
        """In the telescoped sum of `my`, each of which errs as `ks:1` does."""
        steps = self.probe.steps if self.probe.kind == "my" else 1
        return sum(self.packed.outline.discount**t for t in range(steps))

    def _unscaled(self) -> Rating:
        """For a probe with no level."""
        if self.probe.kind == "my" and self.packed.imported:
            return Rating(self.packed.record.policy_error * self._terms, 0.0)
        error, _, slope, reach = self.packed.ratings["ks:1"]
        return Rating(error * self._terms, 0.0, slope and slope * self._terms, reach)

    def rows_at(self, pool: Pool, floor: float) -> Floats:
        """The lookups of a pool's beliefs, or of the first few where each is a long walk."""
        packed, count = self.packed, len(pool.cells)
        if self.probe.kind == "my" and self.probe.steps > 1:
            count = min(count, MYOPIC_SAMPLE, max(8, count * 16 // self.tables.subsets))
        rows = np.empty((count, self.width))
        for first in range(0, count, batch := 1 + 2**20 // len(packed.potential)):
            part = slice(first, min(count, first + batch))
            self.look_up(packed.beliefs(pool.take(part)).ravel(), floor, rows[part].ravel())
        return rows

    def _scale(self) -> float:
        rows = self.rows_at(self.packed.sample, np.inf)  # with this floor, no time goes on opacities
        largest = rows[:, self.columns.shares].max(axis=1, initial=0)
        per_step = (1 - self.packed.outline.discount) * rows[:, CEILING]
        return max(opacity_scale(largest, rows[:, ERROR], per_step), self.packed.record.least_scale)


def opacity_scale(largest: Floats, errors: Floats, otherwise: Floats) -> float:
    """A high percentile of the beliefs' largest shares, over those that exceed their error.

    If none does, it is over them all, and at least that of `otherwise`, so that rounding never looks bright.
    """
    is_telling = largest > errors
    if not is_telling.any():
        return max(_high(largest), _high(otherwise), 1e-30)
    return max(_high(largest[is_telling]), 3 * float(np.median(errors[is_telling])))


def _high(numbers: Floats) -> float:
    return float(np.sort(numbers)[round(SCALE_PERCENTILE / 100 * (len(numbers) - 1))])
