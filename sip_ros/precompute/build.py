"""From a model to tables: solve the base, then back up every subset, in rounds of growing effort."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from sip_ros import clock
from sip_ros.explain.forms.named import Flattener
from sip_ros.explain.tables import Tables
from sip_ros.kernels.ahead import compile_for_build
from sip_ros.model.factored import Model
from sip_ros.model.policy import Policy
from sip_ros.precompute.beliefs import Sampler, recorded_pool
from sip_ros.precompute.job import Job, game_within_limits, levels_for
from sip_ros.precompute.least_time import least_time, require_time
from sip_ros.precompute.rating import rated
from sip_ros.precompute.schedule import Progress, refine
from sip_ros.solve.policies import to_layer
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.problem import pose, require_settings
from sip_ros.tables.packed import Packed
from sip_ros.tables.probe import DEFAULT, parse_probe

SECONDS = 60.0

Recorded = ArrayLike | Mapping[str, object] | Sequence[Mapping[str, object]]


def build(
    model: Model,
    probes: Iterable[str] | str = (DEFAULT,),
    *,
    policy: Policy | None = None,
    precision: float | None = None,
    seconds: float = SECONDS,
    beliefs: Recorded | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    reasons: bool = True,
    spent: float = 0.0,
) -> Tables:
    """Solve the model and precompute its probes, until the error is within `precision` or `seconds` have passed.

    `precision` is in reward units; by default it follows the size of the shares. `policy` is a policy to explain
    in place of our own, and `beliefs` are recorded ones, flat or by name, at which the tables should be good. A build
    that reaches its precision gives the same bytes for the same seed, on any number of cores. Without `reasons`,
    the tables cannot say `why`. `spent` is the part of `seconds` that the caller has used already.
    """
    began = clock.now() - spent
    require_settings(model, precision, seconds, seed)
    asked = [probes] if isinstance(probes, str) else [*probes] or [DEFAULT]
    wanted, report = tuple(dict.fromkeys(map(parse_probe, asked))), progress or (lambda *_: None)
    game = game_within_limits(model, rng := np.random.default_rng(seed))
    require_time(
        model, least_time(model, len(game.subsets), len(levels_for(wanted))), seconds, clock.now() - began
    )
    report("Compiling kernels (once)", 0.0)
    compile_for_build()

    problem = pose(model)
    imported = None if policy is None else to_layer(problem, policy)
    recorded = None if beliefs is None else recorded_pool(problem, _flattened(model, beliefs))
    sampler = Sampler(LowerBound(problem, rng), imported, recorded)
    job = Job(model, game, sampler, wanted, precision, seconds)
    refined, found = refine(job, began, report, reasons)
    report("Setting the opacity scale", 0.95)
    base, imported, levels, falls_back, _ = refined.final
    layers, sample = {str(probe): level.layer for probe, level in levels.items()}, job.sample(base.layer)
    solved = job.solved(
        base=base.layer, imported=imported, levels=layers, falls_back=falls_back, sample=sample
    )
    record, ratings = rated(job, refined, solved, seed)
    report("Done", 1.0)
    vectors = {field.name: getattr(solved, field.name) for field in fields(solved)}
    return Tables(Packed(**vectors, record=record, ratings=ratings, reasons=found))


def _flattened(model: Model, beliefs: Recorded) -> ArrayLike:
    given = [beliefs] if isinstance(beliefs, Mapping) else beliefs
    if not (isinstance(given, list | tuple) and any(isinstance(each, Mapping) for each in given)):
        return cast(ArrayLike, given)
    flatten = Flattener(model).flatten
    return [flatten(each).probabilities if isinstance(each, Mapping) else each for each in given]
