"""What users call. None needs a model or tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from numpy.typing import ArrayLike

from sip_ros.cores import cores
from sip_ros.errors import InputError
from sip_ros.explain.plans.asking.caller import Planner
from sip_ros.explain.plans.asking.value import read_particles, value_planner
from sip_ros.explain.plans.checks import names_of
from sip_ros.explain.plans.modes import read_modes, value_modes
from sip_ros.explain.plans.result import ScoredExplanation
from sip_ros.explain.plans.scenarios.sample import read_sample
from sip_ros.explain.plans.scenarios.value import value_scenarios
from sip_ros.explain.shares import FLOOR

Particle = TypeVar("Particle")


def explain_modes(
    base: ArrayLike,
    users: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    plans: Iterable[str] | None = None,
    modes: Mapping[str, Sequence[str]] | None = None,
    scale: float | None = None,
    floor: float = FLOOR,
) -> ScoredExplanation:
    """For a planner that adds up a term for each road user. Higher values are better.

    `base` is (plans,), and each user has its modes' chances (modes,) and values (modes, plans). `plans` and `modes`
    name them. `scale` is the share that is fully opaque; by default it follows what is at stake between the plans.
    """
    read = read_modes(base, users, modes)
    names = names_of(plans, len(read.q), "plans", "plan")
    return ScoredExplanation(value_modes(read), read.users, names, scale, floor)


def explain_scenarios(
    values: ArrayLike,
    features: Mapping[str, ArrayLike],
    weights: ArrayLike | None = None,
    *,
    plans: Iterable[str] | None = None,
    scale: float | None = None,
    floor: float = FLOOR,
) -> ScoredExplanation:
    """For a planner that scores its plans in sampled futures. Higher values are better.

    `values` is (scenarios, plans), and each feature has a label or a number for each scenario.
    """
    sample = read_sample(values, features, weights)
    names = names_of(plans, sample.values.shape[1], "plans", "plan")
    return ScoredExplanation(value_scenarios(sample), tuple(sample.features), names, scale, floor)


def explain_planner(
    plan: Planner,
    particles: Iterable[Particle],
    features: Mapping[str, Callable[[Particle], object]],
    *,
    budget: int = 1000,
    workers: int | None = None,
    scale: float | None = None,
    floor: float = FLOOR,
) -> ScoredExplanation:
    """For a planner that can only be called: `plan(some particles)` returns the value of each action.

    It is called at most `budget` times and, if it is slow, in `workers` processes: one for each core by default.
    """
    if not callable(plan):
        raise InputError("plan: expected a function from a list of particles to {action: value}")
    listed, labels = read_particles(particles, features)
    actions, valuation = value_planner(plan, listed, list(labels.values()), budget, workers or cores())
    return ScoredExplanation(valuation, tuple(labels), actions, scale, floor)
