"""From a model to tables: solve the base, then back up every subset, in rounds of growing effort."""

import math
import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.explain.tables import Tables
from sip_ros.model import archive
from sip_ros.model.factored import Model
from sip_ros.model.policy import Policy
from sip_ros.precompute.beliefs import Sampler, recorded_pool
from sip_ros.precompute.job import Job, require_room
from sip_ros.precompute.rating import default_precision, rated, sample_size
from sip_ros.precompute.reasons import find_reasons
from sip_ros.precompute.schedule import Progress, refine
from sip_ros.solve.policies import to_layer
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.pomdp.shortfall import shortfall
from sip_ros.solve.pomdp.warm_up import warm_up_model
from sip_ros.solve.problem import pose, require_settings
from sip_ros.tables.game import Game, game_for
from sip_ros.tables.index import index_of, revealed
from sip_ros.tables.packed import Outline, Packed, Record
from sip_ros.tables.probe import DEFAULT, Probe, parse_probe

SECONDS = 60.0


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

    `precision` is in reward units; by default it follows the size of the shares. `policy` is a policy to explain
    in place of our own, and `beliefs` are recorded ones (n, states) at which the tables should be good. A build
    that reaches its precision gives the same bytes for the same seed, on any number of cores. Without `reasons`,
    the tables cannot say `why`.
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
    """Build a small model, so that a first run does not spend its time limit in the compiler."""
    _build(warm_up_model(), Order((Probe("ks", 2),), None, 1.0, math.inf, None, 0, True), lambda *_: None)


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
        order.seconds,
    )
    blank = _outline(model, job, game, order.seed)

    def aim(is_informed: bool) -> float:
        return float(order.precision or default_precision(blank, job, is_informed))

    refined = refine(job, aim, began, report)
    report("Setting the opacity scale", 0.95)
    final, sampler = refined.final, job.sampler
    record = blank.record._replace(
        precision=refined.precision,
        stopped_by=refined.stopped_by,
        base_error=final.base.error,
        policy_error=final.base.error,
        policy_gap=0.0 if job.imported is None else shortfall(sampler.lower, job.imported),
        floored=final.falls_back,
    )
    packed = blank.but(
        record=record,
        base=final.base.layer,
        imported=final.imported,
        levels={str(probe): level.layer for probe, level in final.levels.items()},
        sample=sampler.draw(sample_size(blank, final.base.layer), job.imported),
    )
    if order.reasons:
        packed = packed.but(reasons=find_reasons(packed, model, sampler, order.seconds))
    tables = Tables(rated(packed, job, refined))
    report("Done", 1.0)
    return tables


def _outline(model: Model, job: Job, game: Game, seed: int) -> Packed:
    """Tables with all but their vectors and ratings."""
    lower = job.sampler.lower
    problem = lower.problem
    hidden, observed = (tuple(f.name for f in model.features if f.observed == seen) for seen in (False, True))
    least_scale = 1e-9 * problem.grain * problem.horizon
    packed = Packed(
        Outline(model.name, archive.model_hash(model), model.discount, model.actions, hidden, observed),
        Record(tuple(map(str, job.probes)), math.inf, "", seed, 0.0, 0.0, 0.0, False, None, least_scale),
        archive.to_arrays(model),
        problem.hidden,
        problem.observed,
        problem.potential,
        game,
        lower.layer,
        None,
        {},
        lower.start,
    )
    return packed.but(model=model, homes=problem.blocks, index=index_of(problem.blocks, job.parts))
