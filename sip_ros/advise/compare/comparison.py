"""Solve some models, drive each in closed loop, and say how it went."""

from collections.abc import Callable, Sequence

import numpy as np

from sip_ros.advise.compare.closed_loop import ClosedLoop, Totals
from sip_ros.advise.compare.performance import Performance
from sip_ros.advise.compare.planning import Solved, plan
from sip_ros.advise.compare.situations import at_once, roots_of
from sip_ros.advise.compare.tree import STEPS, TERMS, UNFINISHED, VALUE
from sip_ros.advise.compare.upgrades import upgrades
from sip_ros.errors import InputError
from sip_ros.model.archive import model_hash
from sip_ros.model.factored import Model
from sip_ros.solve.problem import Problem, pose, require_settings

SECONDS = 30.0
MAX_STEPS = 1000


def compare(
    model: Model,
    others: Sequence[Model] = (),
    *,
    keep_policy: bool = False,
    runs: int | None = None,
    max_steps: int = MAX_STEPS,
    seconds: float = SECONDS,
    seed: int = 0,
    progress: Callable[[str, float], None] = lambda doing, done: None,
) -> list[Performance]:
    """A row for the model, then one for each other; with none, for each upgrade of its sensing, best first.

    With `keep_policy`, the others are driven by the first model's policy, on the beliefs of their own filters.
    `seconds` limits the solving of each model.
    """
    for each in (model, *others):
        require_settings(each, None, seconds, seed)
    if max_steps < 1 or (runs is not None and runs < 1):
        raise InputError("the numbers of runs and of steps must be at least 1")
    models = [model, *(others or upgrades(model))]
    base = pose(model)
    if keep_policy:
        for other in others:
            _require_same_states(model, other)
    policies: dict[str, Solved] = {}  # by hash, so that equal models drive alike even if time runs out
    rows = []
    for at, each in enumerate(models):
        progress(each.name, at / len(models))
        problem = pose(each) if at else base
        situations = at_once(problem.flat.start[None])
        planned, planned_for = (model, base) if keep_policy else (each, problem)
        if (key := model_hash(planned)) not in policies:
            roots = roots_of(situations.beliefs, problem.blocks, problem.blocks, problem.is_final)
            policies[key] = plan(problem, roots, seconds, seed, roaming=keep_policy)
        _require_as_much_observed(each, problem, planned_for)
        loop = ClosedLoop(each, problem, planned_for.blocks, situations, max_steps)
        rows.append(_performance(each, _driven(loop, policies[key], runs, seed), policies[key]))
    return rows if others else [rows[0], *sorted(rows[1:], key=lambda row: -row.value)]


def _driven(loop: ClosedLoop, solved: Solved, runs: int | None, seed: int) -> Totals:
    totals = loop.drive(solved.policy, runs, seed)
    # On the same random numbers, a policy that has not changed gives the same totals.
    change = loop.drive(solved.earlier, totals.runs, seed).mean - totals.mean
    return totals._replace(error=np.hypot(totals.error, change))


def _performance(model: Model, totals: Totals, solved: Solved) -> Performance:
    mean, error, step = totals.mean.tolist(), totals.error.tolist(), model.step_seconds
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


def _require_same_states(model: Model, other: Model) -> None:
    for what, ours, theirs in (
        ("actions", model.actions, other.actions),
        ("features and values", model.variables, other.variables),
    ):
        if ours != theirs:
            raise InputError(
                f"the policy of {model.name} cannot drive {other.name}, whose {what} differ; "
                "give both the same, in the same order, or let each have its own policy"
            )


def _require_as_much_observed(model: Model, problem: Problem, planned_for: Problem) -> None:
    blocks, homes = problem.blocks, planned_for.blocks.block_of
    if (homes != homes[blocks.members[blocks.bounds[blocks.block_of]]]).any():
        raise InputError(
            f"the kept policy needs a feature that {model.name} does not observe; let each have its own policy"
        )
