"""The influence of information on a trajectory (eqs. 7 and 8): the sum of its steps' influences."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sip_ros.arrays import Flags, Floats
from sip_ros.errors import InputError
from sip_ros.explain.influence.trajectory import read_steps, truths
from sip_ros.explain.influence.what_if import Smoothing
from sip_ros.explain.value.probed import Probed


class Influence(NamedTuple):
    """In bits. Positive means that knowing would have lowered the expected log-probability of the actions."""

    probe: str
    total: float
    shares: Floats  # (features,)
    subsets: Floats  # in the order of `Tables.subsets`
    per_step: Floats  # (steps, features): each step's shares
    per_step_subsets: Floats
    discourages: Flags  # (steps, features): knowing it would have made that step's action less likely


def smoothing_of(temperature: float, epsilon: float | None) -> Smoothing:
    if not 1e-9 <= temperature <= 1e30:
        raise InputError(f"the temperature must be a positive number, not {temperature}")
    if epsilon is not None and not 0 < epsilon < 1:
        raise InputError(f"epsilon must lie between 0 and 1, not {epsilon}")
    return Smoothing(float(temperature), float(epsilon or 0))


def influence(
    probed: Probed, steps: Sequence[Mapping[str, object]], hindsight: bool, smoothing: Smoothing
) -> Influence:
    trajectory = read_steps(probed.packed, steps)
    weighed = truths(probed.packed, trajectory, hindsight)
    outcomes = probed.outcomes(trajectory.admitted, trajectory.actions, smoothing, weighed)[1]
    per_step, subsets = outcomes.shares, outcomes.influence.sum(axis=0)
    return Influence(
        probed.name,
        float(subsets[-1]),
        per_step.sum(axis=0),
        subsets[1:],
        per_step,
        outcomes.influence[:, 1:],
        outcomes.discourages,
    )
