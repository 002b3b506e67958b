"""Models with a goal and no discount: stochastic shortest paths (Bertsekas and Tsitsiklis, 1991).

A run *ends* in a state from which no reward can follow. Values are well defined if every state can reach an
end, and never ending costs without bound. Any other model is refused.
"""

from collections.abc import Callable, Iterable
from typing import SupportsIndex

import numpy as np

from sip_ros.arrays import Flags, Floats
from sip_ros.errors import InputError
from sip_ros.model.factored import Variable

LONGEST_RUN = 10_000  # steps, on average
LEAST_HORIZON = 100.0  # steps to search: a detour to learn something can be far longer than an informed run
SWEEPS = 40  # per step of a run: what is left of the first guess is then below float64's rounding

Expectation = Callable[[Floats], Floats]
"""From a number per state to its expectation after a step, as (actions, states)."""


def total_time(discount: float) -> float:
    """The weights of all steps together. With no discount, a time by which runs have ended."""
    return 1 / (1 - discount) if discount < 1 else LONGEST_RUN


def goal_values(name: str, reward: Floats, ahead: Expectation, describe: Callable[[int], str]) -> Floats:
    """V_MDP. `describe` names a state."""

    def refusal(reason: str, states: Flags, advice: str) -> InputError:
        return InputError(
            f"model {name!r} has a discount of 1, but {reason.format(describe(int(states.argmax())))}: "
            f"{advice}, or give --discount (0.95, say)"
        )

    is_live = _leading_to(np.abs(reward).max(axis=0) > 0, ahead)
    if is_live.all():
        reason = "it can never end, since more rewards can follow every state"
        raise refusal(reason, is_live, "add a goal in which every action's reward is 0 for good")
    if (is_trapped := ~_leading_to(~is_live, ahead)).any():
        raise refusal("it can never end from {}", is_trapped, "give that state a way to the goal")
    # From below, values spread out from the goal. From above, waiting would look best until it had cost as much.
    values = np.where(is_live, min(reward.min(), 0.0) * LONGEST_RUN, 0.0)
    grain = np.abs(reward[reward != 0]).min(initial=np.abs(reward).max())
    for sweep in range(1, SWEEPS * LONGEST_RUN):
        q, rounding = reward + ahead(values), 1e-15 * np.abs(values)
        best = q.max(axis=0)
        is_settled = (np.abs(best - values) <= 1e-12 * grain + 4 * rounding).all()
        if is_settled or sweep.bit_count() == 1:
            # Whatever the values, a cycle's rewards add up to the same as its advantages.
            is_free = q - values >= (-16 if is_settled else 16) * rounding - 1e-7 * grain
            if (is_endless := _staying_in(is_live, is_free, ahead)).any():
                reason = "from {} a run can go on for ever at no cost, so it need never end"
                raise refusal(reason, is_endless, "give every step before the goal a cost")
        if is_settled:
            return np.asarray(best)
        values, change = best, np.abs(best - values)
    raise refusal(
        f"a run from {{}} takes over {LONGEST_RUN:,} steps", change == change.max(), "make steps longer"
    )


def state_text(variables: Iterable[Variable], values: Iterable[SupportsIndex]) -> str:
    return ", ".join(f"{one.name}={one.values[value]}" for one, value in zip(variables, values, strict=True))


def _leading_to(targets: Flags, ahead: Expectation) -> Flags:
    """The states from which some actions may reach a target."""
    while ((more := targets | (ahead(targets.astype(np.float64)) > 0).any(axis=0)) != targets).any():
        targets = more
    return targets


def _staying_in(states: Flags, allowed: Flags, ahead: Expectation) -> Flags:
    """Those of the states that the allowed actions can keep a run among for ever."""
    while (
        (kept := states & (allowed & (ahead(np.where(states, 0.0, 1.0)) == 0)).any(axis=0)) != states
    ).any():
        states = kept
    return states
