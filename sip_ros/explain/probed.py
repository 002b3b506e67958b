"""One probe of some tables, with its kernels bound and ready."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.lookup import ERROR, Reader, hold, look_up
from sip_ros.explain.myopic import Walker, frontiers_for, look_up_myopic
from sip_ros.explain.result import Columns
from sip_ros.explain.what_if import Outcomes, probed_q
from sip_ros.jit import without_dispatch
from sip_ros.solve.backup import scratch_for
from sip_ros.solve.branches import Step, plain_step
from sip_ros.solve.layer import COUNT
from sip_ros.solve.problem import pose
from sip_ros.tables.packed import Packed, Rating
from sip_ros.tables.probe import Probe

SCALE_PERCENTILE = 95
MYOPIC_SAMPLE = 128
MANY_SUBSETS, MANY_VECTORS = 32, 256  # from which `lattice` is the quicker way


class Probed:
    def __init__(self, packed: Packed, probe: Probe) -> None:
        self.packed, self.probe, self.name = packed, probe, str(probe)
        game, myopic = packed.game, probe.kind == "my"
        self.columns = Columns.of(packed, self.name)
        self.width = self.columns.subsets.stop
        self.reader = Reader(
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
            *map(float, packed.ratings.get(self.name) or self._unscaled()),
        )
        if self.reader.scale == 0:
            self.reader = self.reader._replace(scale=self._scale())
            del self.look_up  # it holds the reader without a scale

    @property
    def rating(self) -> Rating:
        return Rating(self.reader.error, self.reader.scale)

    @cached_property
    def look_up(self) -> Callable[[Floats, float, Floats], int]:
        """The kernel, of beliefs, floor and output. Its arrays are contiguous float64, and nothing checks that."""
        if self.probe.kind == "my" and self.probe.steps > 1:
            return self._walk
        reader = self.reader
        is_wide = reader.subsets >= MANY_SUBSETS and reader.floor.cells[:, COUNT].max() >= MANY_VECTORS
        bound = hold(reader), self.packed.game.descent if is_wide and reader.per_home else None
        return partial(without_dispatch(look_up, *bound, np.empty(0), 0.0, np.empty(0)), *bound)

    def outcomes(self, count: int) -> Outcomes:
        """Blank, for `influences` and `cases` to fill."""
        shape = count, self.packed.game.features, self._values
        return Outcomes(
            np.zeros((count, self.reader.subsets)),
            np.zeros(shape[:2]),
            np.zeros(shape[:2], np.int64),
            np.zeros(shape),
            np.zeros(shape, np.int32),
        )

    def q(self, beliefs: Floats, subset: int) -> Floats:
        regrets = np.zeros((len(beliefs), self.reader.actions))
        probed_q(self.reader, beliefs, subset, regrets)
        return np.asarray(regrets + (beliefs @ self.packed.potential / beliefs.sum(axis=1))[:, None])

    @cached_property
    def _values(self) -> int:
        return int(self.packed.hidden.max(initial=0)) + 1

    @cached_property
    def _step(self) -> Step:
        return plain_step(pose(self.packed.model))

    def _walk(self, beliefs: Floats, floor: float, out: Floats) -> int:
        nodes = frontiers_for(self.reader.tallest)
        walker = Walker(self._step, scratch_for(self._step), nodes, self.probe.steps)
        return look_up_myopic(self.reader, walker, beliefs, floor, out)

    def _unscaled(self) -> Rating:
        """For a probe with no level: each term of the telescoped sum errs as the base vectors do."""
        packed, myopic = self.packed, self.probe.kind == "my"
        once = packed.ratings["ks:1"].error if "ks:1" in packed.ratings else packed.record.base_error
        if myopic and packed.imported:
            once = packed.record.policy_error
        return Rating(once * sum(packed.outline.discount**t for t in range(self.probe.steps)), 0.0)

    def _scale(self) -> float:
        packed = self.packed
        count = len(packed.sample.cells)
        if self.probe.kind == "my" and self.probe.steps > 1:
            count = min(count, MYOPIC_SAMPLE, max(8, count * 16 // self.reader.subsets))
        rows = np.empty((count, self.width))
        for first in range(0, count, batch := 1 + 2**20 // len(packed.potential)):
            part = slice(first, min(count, first + batch))
            beliefs = packed.beliefs(packed.sample.take(part))
            self.look_up(beliefs.ravel(), 0.0, rows[part].ravel())
        largest = rows[:, self.columns.shares].max(axis=1, initial=0)
        return opacity_scale(largest, rows[:, ERROR])


def opacity_scale(largest: Floats, errors: Floats) -> float:
    """A high percentile of the beliefs' largest shares, over those that exceed their error.

    Where few do, they may be noise, and a share must stand well above the error to look bright.
    """
    telling = np.sort(largest[largest > errors])
    typical = telling[round(SCALE_PERCENTILE / 100 * (len(telling) - 1))] if len(telling) else 0.0
    return float(max(typical, (3 if len(telling) else 10) * errors.mean(), 1e-30))
