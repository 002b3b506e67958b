"""One probe of some tables, with its kernels bound and ready."""

import threading
from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

from sip_ros.arrays import Floats, Ints, Singles
from sip_ros.explain.belief import BAD_SUM, HOME, WEIGHTS
from sip_ros.explain.influence.outcomes import find_outcomes, tell_subsets
from sip_ros.explain.influence.what_if import Outcomes, Smoothing
from sip_ros.explain.result import Columns, Explanation
from sip_ros.explain.value.handle import Handle
from sip_ros.explain.value.lattice import by_action
from sip_ros.explain.value.lookup import look_up
from sip_ros.explain.value.myopic import look_up_myopic, walker_for
from sip_ros.explain.value.reading import Accuracy, ProbeTables, hold
from sip_ros.jit import without_dispatch
from sip_ros.solve.goal import LEAST_HORIZON
from sip_ros.solve.pomdp.branches import Branches, plain_step
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.problem import pose
from sip_ros.tables.packed import Packed, Rating, Solved
from sip_ros.tables.probe import ONCE, Probe

SCALE_PERCENTILE = 95
MYOPIC_SAMPLE = 128
MANY_SUBSETS = 16  # from which the lattice is the quicker way; from half as many, if the base is large
ADMITTED = np.empty(0)  # in place of beliefs that have been
NO_ROWS, NO_TRUTHS = np.empty((0, 0)), np.empty((0, 0), np.float32)


class Reader(threading.local):
    """Kernels bound to a probe's tables and to working space, of which each thread has its own.

    Their arrays are contiguous and of the declared types, and nothing checks that.
    """

    def __init__(
        self, tables: ProbeTables, steps: int = 1, step: Callable[[], Branches] | None = None
    ) -> None:
        self._tables, self._steps, self._step = tables, steps, step

    @cached_property
    def held(self) -> Handle:
        return hold(self._tables)

    @cached_property
    def look_up(self) -> Callable[[Singles, Floats, float, Floats], int]:
        """See the kernel."""
        walker = [walker_for(self._step(), self._steps, self._tables.tallest)] if self._step else []
        example = self.held, *walker, NO_TRUTHS, ADMITTED, 0.0, ADMITTED
        kernel: Callable[..., int] = look_up_myopic if walker else look_up
        return partial(without_dispatch(kernel, *example), self.held, *walker)

    @cached_property
    def look_up_one(self) -> Callable[[Floats, float, Floats], int]:
        return partial(self.look_up, np.zeros((1, WEIGHTS + self._tables.tallest), np.float32))


class Lookup:
    """Of vectors that need not be rated yet: `build` rates them by looking them up."""

    def __init__(
        self, solved: Solved, probe: Probe, accuracy: Accuracy, scale: float = 1.0, least_q_error: float = 0.0
    ) -> None:
        self.probe, self.name = probe, str(probe)
        game, is_myopic = solved.game, probe.kind == "my"
        self._walks, per_home = is_myopic and probe.steps > 1, not probe.has_level or solved.falls_back
        self.columns = Columns.of(solved.outline, game, self.name, least_q_error)
        self.width = self.columns.subsets.stop
        is_summed = len(game.subsets) * (2 if solved.falls_back else 1) >= MANY_SUBSETS
        self.tables = ProbeTables(
            homes=solved.homes,
            layout=solved.index,
            hidden=solved.hidden
            if solved.applies is None
            else np.where(solved.applies, solved.hidden, ~solved.hidden),
            potential=solved.potential[solved.homes.members],
            edges=game.edges[0].view(np.uint32),
            edge_weights=game.edges[1],
            shapley=game.shapley,
            descent=game.descent if is_summed else np.empty((0, 2), np.int32),
            base=solved.base,
            policy=solved.policy,
            level=solved.levels[self.name] if probe.has_level else solved.base,
            fallback=solved.policy if is_myopic else solved.base,
            by_action=solved.base,
            actions=len(solved.outline.actions),
            subsets=len(game.subsets),
            tallest=int(solved.homes.heights.max()),
            width=self.width,
            orders=len(game.orders),
            imported=solved.imported is not None,
            per_block=probe.has_level,
            per_home=per_home,
            bounded=not (is_myopic and solved.imported),
            accuracy=Accuracy(*map(float, accuracy)),
            scale=float(scale),
        )
        step = cache(lambda: plain_step(pose(solved.model))) if self._walks else None
        self.reader = Reader(self.tables, probe.steps, step) if step else Reader(self.tables)

    def blank(self, count: int) -> Singles:
        """Room for admitted beliefs."""
        return np.zeros((count, WEIGHTS + self.tables.tallest), np.float32)

    def look_up(self, admitted: Singles, beliefs: Floats, floor: float) -> tuple[Explanation, int]:
        """Of contiguous beliefs, which are written to `admitted`; or given `ADMITTED`, of those that are there.

        Also the number of faults.
        """
        rows = np.empty((len(admitted), self.width))
        faults = self.reader.look_up(admitted, beliefs.ravel(), floor, rows.ravel())
        return Explanation(self.columns, rows), faults

    def at(self, pool: Pool, floor: float = np.inf) -> Explanation:
        """At a pool's beliefs, or the first few where each is a long walk. By default no time goes on opacities."""
        if self._walks:
            pool = pool.take(slice(min(MYOPIC_SAMPLE, max(8, len(pool.cells) * 16 // self.tables.subsets))))
        admitted, homes = self.blank(len(pool.cells)), len(self.tables.homes.heights)
        is_home = (pool.cells >= 0) & (pool.cells < homes)  # a file's sample is not checked before
        admitted[:, HOME], admitted[:, WEIGHTS:] = np.where(is_home, pool.cells, -BAD_SUM), pool.weights
        return self.look_up(admitted, ADMITTED, floor)[0]


class Probed(Lookup):
    """A probe that was not rated with the tables is rated now."""

    _find_outcomes: Callable[..., Ints] | None = None
    _tell_subsets: Callable[..., None] | None = None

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

    @cached_property
    def q_reader(self) -> Reader:
        """Sorting the fallback by action copies it, so that waits until Q is asked for."""
        tables = self.tables
        if not (tables.per_home and len(tables.descent)):
            return self.reader
        return Reader(tables._replace(by_action=by_action(tables.fallback, tables.homes, tables.actions)))

    def outcomes(
        self,
        admitted: Singles,
        actions: Ints,
        smoothing: Smoothing,
        truths: Singles = NO_TRUTHS,
        own: "Probed | None" = None,
        rows: Floats = NO_ROWS,
    ) -> tuple[Ints, Outcomes]:
        """See `find_outcomes`. `own` comes with `rows`."""
        found = Outcomes.blank(len(admitted), self.packed.game, self._values)
        given = self.q_reader.held, (own or self).reader.held, smoothing, truths, admitted, rows
        arguments = *given, np.ascontiguousarray(actions, np.int64).reshape(len(admitted)), found
        if self._find_outcomes is None:
            self._find_outcomes = without_dispatch(find_outcomes, *given, np.empty(0, np.int64), found)
        return self._find_outcomes(*arguments), found

    def told(self, admitted: Singles, which: Ints, subsets: range, each: Floats = NO_ROWS) -> Floats:
        """See `tell_subsets`."""
        sums = np.zeros((2, len(which), len(subsets), self.tables.actions))
        reader = self.q_reader if len(subsets) > 1 else self.reader
        arguments = reader.held, admitted, np.array(which, np.uint32), subsets.start, subsets.stop, sums, each
        if self._tell_subsets is None:
            self._tell_subsets = without_dispatch(tell_subsets, *arguments)
        self._tell_subsets(*arguments)
        return sums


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
