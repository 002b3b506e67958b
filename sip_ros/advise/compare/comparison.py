"""Solve some models, drive each in closed loop, and say how it went."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
from scipy.sparse import csr_array, vstack

from sip_ros.advise.compare.closed_loop import ClosedLoop, Totals
from sip_ros.advise.compare.performance import Performance
from sip_ros.advise.compare.planning import Planned, plan
from sip_ros.advise.compare.situations import Encounters, Situations, at_once, roots_of
from sip_ros.advise.compare.tree import STEPS, TERMS, UNFINISHED, VALUE
from sip_ros.advise.compare.upgrades import upgrades
from sip_ros.cores import cores
from sip_ros.errors import InputError
from sip_ros.model.archive import model_hash
from sip_ros.model.factored import Model
from sip_ros.solve.problem import Problem, pose, require_settings

SECONDS = 30.0
MAX_STEPS = 1000
_MOST_AT_ONCE = 4  # models; each may take a gigabyte


def compare(
    model: Model,
    others: Sequence[Model] = (),
    *,
    encounters: Encounters | None = None,
    keep_policy: bool = False,
    runs: int | None = None,
    max_steps: int = MAX_STEPS,
    seconds: float = SECONDS,
    seed: int = 0,
    progress: Callable[[str, float], None] = lambda doing, done: None,
) -> list[Performance]:
    """A row for the model, then one for each other; with none, for each upgrade of its sensing, best first.

    Runs begin at each model's start, or in the `encounters` that `read_encounters` found in some bags.
    With `keep_policy`, the others are driven by the first model's policy, on the beliefs of their own filters.
    `seconds` limits the solving of each model.
    """
    for each in (model, *others):
        require_settings(each, None, seconds, seed)
    if max_steps < 1 or (runs is not None and runs < 1):
        raise InputError("the numbers of runs and of steps must be at least 1")
    models = [model, *(others or upgrades(model))]
    for other in others if keep_policy or encounters else ():
        _require_same_states(model, other, "policy" if keep_policy else "recorded beliefs")
    if encounters and encounters.firsts.shape[1] != model.states:
        raise InputError(f"the encounters were not read for {model.name}; read them again with it")
    # By hash, so that equal models drive alike even if time runs out.
    keys = {each: model_hash(each) for each in models}
    alike = {keys[each]: each for each in reversed(models)}
    problems, stop = {key: pose(each) for key, each in alike.items()}, Event()
    planned_for = {each: keys[model if keep_policy else each] for each in models}
    for each in models:
        _require_as_much_observed(each, problems[keys[each]], problems[planned_for[each]])

    def situations(problem: Problem) -> Situations:
        return encounters.situations if encounters else at_once(problem.flat.start[None])

    def solve(key: str) -> Planned:
        problem = problems[key]
        beliefs = csr_array(
            vstack([situations(problem).beliefs, *([encounters.firsts] if encounters else [])])
        )
        roots = roots_of(beliefs, problem.blocks, problem.blocks, problem.is_final)
        return plan(problem, roots, seconds, seed, keep_policy or bool(encounters), stop)

    def drive(each: Model) -> Totals:
        problem, homes = problems[keys[each]], problems[planned_for[each]].blocks
        loop = ClosedLoop(each, problem, homes, situations(problem), max_steps, stop)
        return _driven(loop, policies[planned_for[each]].result(), runs, seed)

    rows, driven = [], []
    with ThreadPoolExecutor(min(cores(), _MOST_AT_ONCE)) as pool:
        try:
            # All solving is queued first, so a drive waits only for some that has begun.
            policies = {key: pool.submit(solve, key) for key in dict.fromkeys(planned_for.values())}
            drives = [pool.submit(drive, each) for each in models]
            for at, (each, totals) in enumerate(zip(models, drives, strict=True)):
                progress(each.name, at / len(models))
                step = each.step_seconds or (encounters.step_seconds if encounters else None)
                driven.append(totals.result())
                rows.append(_performance(each, driven[-1], policies[planned_for[each]].result(), step))
        finally:  # or Ctrl-C would wait for them
            stop.set()
            pool.shutdown(cancel_futures=True)
    if encounters:
        rows = [
            _per_hour(row, rows[0], totals, driven[0], encounters)
            for row, totals in zip(rows, driven, strict=True)
        ]
    return rows if others else [rows[0], *sorted(rows[1:], key=lambda row: -row.value)]


def _driven(loop: ClosedLoop, solved: Planned, runs: int | None, seed: int) -> Totals:
    totals = loop.drive(solved.policy, runs, seed)
    # On the same random numbers, a policy that has not changed gives the same totals.
    change = loop.drive(solved.earlier, totals.runs, seed).mean - totals.mean
    return totals._replace(error=np.hypot(totals.error, change))


def _performance(model: Model, totals: Totals, solved: Planned, step: float | None) -> Performance:
    mean, error = totals.mean.tolist(), totals.error.tolist()
    terms = [term.name for term in model.rewards]
    return Performance(
        name=model.name,
        value=mean[VALUE],
        value_error=error[VALUE],
        steps=mean[STEPS],
        steps_error=error[STEPS],
        seconds=step and step * mean[STEPS],
        seconds_error=step and step * error[STEPS],
        counts=dict(zip(terms, mean[TERMS:], strict=True)),
        counts_error=dict(zip(terms, error[TERMS:], strict=True)),
        unfinished=min(1.0, mean[UNFINISHED]),
        runs=totals.runs,
        settled=solved.is_settled,
    )


def _per_hour(
    row: Performance, base: Performance, totals: Totals, base_totals: Totals, encounters: Encounters
) -> Performance:
    """The error adds to that of the runs how other hours would differ: in the number of encounters, and their kind."""
    if row is base:
        return replace(row, seconds_saved_per_hour=0.0, seconds_saved_per_hour_error=0.0)
    before, after = (
        some.each[:, STEPS] * ((one.seconds or 0.0) / (one.steps or 1.0))
        for one, some in ((base, base_totals), (row, totals))
    )
    saved, count, part = (before - after) * encounters.parts, len(encounters.steps), encounters.parts.mean()
    variance = (
        saved.var() / len(saved) + saved.mean() ** 2 / count
    ) / part  # those that overlap are one case
    variance += part**2 * ((row.seconds_error or 0.0) ** 2 + (base.seconds_error or 0.0) ** 2)
    rate = 3600 * count / encounters.seconds
    return replace(
        row,
        seconds_saved_per_hour=float(rate * saved.mean()),
        seconds_saved_per_hour_error=float(rate * np.sqrt(variance)),
    )


def _require_same_states(model: Model, other: Model, shared: str) -> None:
    for what, ours, theirs in (
        ("actions", model.actions, other.actions),
        ("features and values", model.variables, other.variables),
    ):
        if ours != theirs:
            raise InputError(
                f"the {shared} of {model.name} cannot serve {other.name}, whose {what} differ; "
                "give both the same, in the same order"
            )


def _require_as_much_observed(model: Model, problem: Problem, planned_for: Problem) -> None:
    blocks, homes = problem.blocks, planned_for.blocks.block_of
    if (homes != homes[blocks.members[blocks.bounds[blocks.block_of]]]).any():
        raise InputError(
            f"the kept policy needs a feature that {model.name} does not observe; let each have its own policy"
        )
