"""From a model to tables: solve the base, then back up every subset, in rounds of growing effort."""

import math
import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.explain.probed import Probed
from sip_ros.explain.tables import Tables
from sip_ros.model import archive
from sip_ros.model.factored import Model
from sip_ros.model.policy import Policy
from sip_ros.precompute.beliefs import Sampler, recorded_pool
from sip_ros.precompute.chain import nearly_all
from sip_ros.precompute.job import Job, require_room
from sip_ros.precompute.reasons import find_reasons
from sip_ros.precompute.rounds import Round
from sip_ros.precompute.schedule import Exam, Progress, refine
from sip_ros.solve.lower import LowerBound
from sip_ros.solve.policies import to_layer
from sip_ros.solve.problem import Problem, pose, require_settings
from sip_ros.solve.toy import toy
from sip_ros.tables.game import Game, game_for
from sip_ros.tables.index import index_of, revealed
from sip_ros.tables.packed import Outline, Packed, Rating, Record
from sip_ros.tables.probe import DEFAULT, Probe, parse_probe

SECONDS = 60.0
ROUNDING = 2e-6  # of float32 sums, relative to the regrets


class Order(NamedTuple):
    """The arguments of `build`, checked."""

    probes: tuple[Probe, ...]
    policy: Policy | None
    precision: float | None
    seconds: float
    beliefs: ArrayLike | None
    seed: int
    reasons: bool


def build(
    model: Model,
    probes: Iterable[str] | str = (DEFAULT,),
    *,
    policy: Policy | None = None,
    precision: float | None = None,
    seconds: float = SECONDS,
    beliefs: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    reasons: bool = True,
) -> Tables:
    """Solve the model and precompute its probes, until the error is within `precision` or `seconds` have passed.

    `precision` is in reward units. `policy` is a policy to explain in place of our own, and `beliefs` are
    recorded ones (n, states) at which the tables should be good. A build that reaches its precision gives the
    same bytes for the same seed, on any number of cores. Without `reasons`, the tables cannot say `why`.
    """
    require_settings(model, precision, seconds, seed)
    asked = [probes] if isinstance(probes, str) else [*probes] or [DEFAULT]
    order = Order(
        tuple(dict.fromkeys(map(parse_probe, asked))), policy, precision, seconds, beliefs, seed, reasons
    )
    require_room(model)
    report = progress or (lambda *_: None)
    report("Compiling kernels (once, for about a minute)", 0.0)
    _compile()
    return _build(model, order, report)


@cache
def _compile() -> None:
    """Build a toy, so that a first run does not spend its time limit in the compiler."""
    _build(toy(), Order((Probe("ks", 2),), None, 1.0, math.inf, None, 0, True), lambda *_: None)


def _build(model: Model, order: Order, report: Progress) -> Tables:
    began, rng = time.monotonic(), np.random.default_rng(order.seed)
    problem = pose(model)
    game = game_for(len(problem.hidden), rng)
    job = Job(
        Sampler(
            LowerBound(problem, rng),
            None if order.beliefs is None else recorded_pool(problem, order.beliefs),
            rng,
        ),
        None if order.policy is None else to_layer(problem, order.policy),
        [*revealed(problem.blocks, problem.hidden, game)],
        order.probes,
        math.inf,
        float(order.precision or default_precision(problem)),
        order.seconds,
    )
    result, stopped_by, exam = refine(job, began, report)
    report("Setting the opacity scale", 0.95)
    packed = _pack(model, job, game, result, stopped_by, order.seed)
    packed = packed.but(model=model, homes=problem.blocks, index=index_of(problem.blocks, job.parts))
    if order.reasons:
        packed = packed.but(reasons=find_reasons(packed, model, job.sampler, order.seconds))
    served = {Probe("ks", 1), *result.levels, *order.probes}
    if exam is not None:
        packed.ratings["ks:1"] = Rating(packed.record.base_error, 0.0)
        part = _part_in_a_share(packed, exam)
        packed.ratings.update(
            {probe: Rating(part * error, 0.0) for probe, (error, _) in packed.ratings.items()}
        )
    ordered = sorted(served, key=lambda probe: (("ks", "ge", "my").index(probe.kind), probe.length))
    ratings = {str(probe): Probed(packed, probe).rating for probe in ordered}
    packed.ratings.clear()
    packed.ratings.update(ratings)
    report("Done", 1.0)
    return Tables(packed)


def _part_in_a_share(packed: Packed, exam: Exam) -> float:
    """How much of a value's error shows in one share, for a base that ran out of time.

    A value's error bounds a share's, but with many features it is far too high, as it is spread over them all.
    """
    unrated = {"ks:1": Rating(0.0, 1.0)}
    beliefs = packed.beliefs(exam.beliefs)
    before, after = (
        Tables(packed.but(base=base, ratings=unrated)).explain(beliefs, "ks:1")
        for base in (exam.before, packed.base)
    )
    at_stake = before.ceiling > 0
    if not at_stake.any():
        return 1.0
    shares = nearly_all(np.abs(after.shares - before.shares)[at_stake].ravel())
    # The study may have found only some of the values' error, or some more than the audit did.
    values = min(nearly_all(np.abs(after.value - before.value)[at_stake]), packed.record.base_error)
    part = shares / values if values > 0 else 1.0
    return float(np.clip(part, 1 / packed.game.features, 1.0))


def _pack(model: Model, job: Job, game: Game, result: Round, stopped_by: str, seed: int) -> Packed:
    lower = job.sampler.lower
    problem = lower.problem
    noise = ROUNDING * (problem.span - float(np.median(result.base.layer.data[:100_000])))
    base_error = result.base.error + noise
    gap = float(lower.start_chances @ (lower.at_starts() - lower.at_starts(job.imported)))
    hidden, observed = (tuple(f.name for f in model.features if f.observed == seen) for seen in (False, True))
    sampled = max(
        32,
        min(
            512,
            2**30
            * len(lower.heights)
            // (len(game.subsets) * (len(result.base.layer.data) + 256 * model.states)),
        ),
    )
    policy_error = noise if job.imported else base_error
    return Packed(
        Outline(model.name, archive.model_hash(model), model.discount, model.actions, hidden, observed),
        Record(
            tuple(map(str, job.probes)),
            job.precision,
            stopped_by,
            seed,
            base_error,
            policy_error,
            gap,
            result.floored,
        ),
        archive.to_arrays(model),
        problem.hidden,
        problem.observed,
        problem.potential,
        game,
        result.base.layer,
        result.imported,
        {str(probe): level.layer for probe, level in result.levels.items()},
        job.sampler.draw(sampled, job.imported),
        {str(probe): Rating(level.error + noise, 0.0) for probe, level in result.levels.items()},
    )


def default_precision(problem: Problem) -> float:
    """0.05% of the span of the rewards; less where one huge penalty would make that hide everything else."""
    regrets = -problem.motion.reward[problem.motion.reward < 0]
    typical = float(np.quantile(regrets, 0.25)) if len(regrets) else problem.span
    return float(np.clip(0.1 * typical, 1e-5 * problem.span, 5e-4 * problem.span))
