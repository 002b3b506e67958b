"""A model in the form that the solver works on.

All values here are *regrets*: V(b) − Σ b(s) V_MDP(s). Shaping the rewards by V_MDP changes no policy and no
value of information. It makes zero an upper bound, which ends hopeless backups and finished runs early, and it
keeps the numbers small enough for float32 whatever constant the rewards carry. Regrets all have one sign, so
nothing cancels: a value is rounded in proportion to itself, however large a penalty it avoids.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices
from sip_ros.errors import InputError
from sip_ros.jit import lean
from sip_ros.model.factored import Model
from sip_ros.model.flat import Flat, flatten
from sip_ros.model.simulate import final_states
from sip_ros.solve.goal import LEAST_HORIZON, SWEEPS, goal_values, state_text, total_time
from sip_ros.solve.vectors.blocks import Blocks, partition

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_DISCOUNT = 0.9999


class Motion(NamedTuple):
    """Transitions as compressed rows, row a·S + s, and the rewards."""

    starts: Indices
    targets: Indices
    chances: Floats
    reward: Floats  # (A, S)
    discount: float
    horizon: float  # the steps that matter: 1/(1 − γ), or with no discount, as long as runs may well be


@dataclass(frozen=True, eq=False)
class Problem:
    flat: Flat
    motion: Motion  # with shaped rewards, which are at most zero
    potential: Floats  # V_MDP
    blocks: Blocks  # by the observed features
    hidden: Indices  # (hidden features, S): their values in each state
    observed: Indices
    span: float  # of the rewards
    grain: float  # the least difference between two rewards of a term, which no huge penalty changes
    is_final: Flags  # per state: no action can cause regret from there on

    @property
    def horizon(self) -> float:
        return self.motion.horizon

    @cached_property
    def sights(self) -> Floats:
        """Per action and next state, a number that is equal only where the chances of all observations are."""
        return np.asarray(self.flat.sensing @ np.random.default_rng(0).random(self.flat.sensing.shape[1]))


def rows_of(table: "csr_array") -> tuple[Indices, Indices, Floats]:
    """Where each row starts, and its columns and numbers, in the types that kernels take. They are not copied."""
    return np.asarray(table.indptr, np.int32), np.asarray(table.indices, np.int32), table.data


def motion_of(flat: Flat) -> Motion:
    return Motion(
        *rows_of(flat.transition), flat.reward, float(flat.discount), float(total_time(flat.discount))
    )


def require_settings(model: Model, precision: float | None, seconds: float, seed: int) -> None:
    if not isinstance(model, Model):
        raise InputError(f"expected a model, not a {type(model).__name__}: use sip_ros.load_model first")
    for name, amount in (("precision", precision), ("time", seconds)):
        if amount is not None and not amount > 0:
            raise InputError(f"the {name} must be a positive number, not {amount}")
    if precision == np.inf or seed < 0:
        raise InputError("the precision must be finite, and the seed must not be negative")
    require_endless(model)


def require_endless(model: Model) -> None:
    if model.horizon is not None or MAX_DISCOUNT < model.discount < 1:
        found = (
            f"a discount of {model.discount:.12g}"
            if model.horizon is None
            else f"a horizon of {model.horizon}"
        )
        raise InputError(
            f"model {model.name!r} has {found}, but policies and tables need an endless horizon and a discount "
            f"of at most {MAX_DISCOUNT}, or of 1 with a goal: give --discount (0.95, say), and set no horizon"
        )


def pose(model: Model) -> Problem:
    require_endless(model)
    flat = flatten(model)
    motion, moves = motion_of(flat), flat.transition
    reward = motion.reward
    span = float(np.ptp(reward)) or 1.0
    grain = min([span, *(_least_difference(term.values) for term in model.rewards)])
    tolerance = min(1e-11 * span, 1e-8 * grain)
    if flat.discount == 1:
        potential = values_to_goal(model)
    else:
        # From below, values spread out from the final states in a few sweeps. From above, every cycle must decay.
        potential = np.full(model.states, reward.max(axis=0).min() * motion.horizon)
        iterate(motion, 0, len(reward), potential, tolerance)
    shaped = reward + flat.discount * (moves @ potential).reshape(reward.shape)
    shaped -= shaped.max(axis=0)
    shaped[shaped > -100 * tolerance - 1e-14 * np.abs(potential)] = 0.0
    if flat.discount == 1:
        steps = np.where(is_live := ~final_states(flat), -motion.horizon, 0.0)
        iterate(
            motion._replace(reward=np.where(shaped == 0, -1.0 * is_live, -np.inf)),
            0,
            len(reward),
            steps,
            0.01,
        )
        motion = motion._replace(horizon=max(LEAST_HORIZON, -2 * float(steps.min())))
    observed = np.array([feature.observed for feature in model.features])
    hidden, seen = (np.ascontiguousarray(flat.codes[kind], np.int32) for kind in (~observed, observed))
    return Problem(
        flat,
        motion._replace(reward=shaped),
        potential,
        partition(model.states, seen),
        hidden,
        seen,
        span,
        grain,
        final_states(replace(flat, reward=shaped)),
    )


def values_to_goal(model: Model) -> Floats:
    """V_MDP of a model with no discount. It raises an `InputError` with the reason if the model can never end."""
    flat, shape = flatten(model), [len(variable.values) for variable in model.variables]
    return goal_values(
        model.name,
        flat.reward,
        lambda values: (flat.transition @ values).reshape(flat.reward.shape),
        lambda state: state_text(model.variables, np.unravel_index(state, shape)),
    )


def without_endings(problem: Problem) -> Problem:
    """For backups alone: moves into final states are left out, since no regret follows them."""
    starts, targets, chances = problem.motion[:3]
    kept = ~problem.is_final[targets]
    starts = np.concatenate([[0], kept.cumsum()]).astype(np.int32)[starts]
    return replace(
        problem, motion=problem.motion._replace(starts=starts, targets=targets[kept], chances=chances[kept])
    )


def _least_difference(rewards: Floats) -> float:
    steps = np.diff(np.unique(rewards))
    return float(steps[steps > 1e-13 * np.abs(rewards).max()].min(initial=np.inf))  # the rest is rounding


@lean
def iterate(motion: Motion, first: int, last: int, values: Floats, tolerance: float) -> None:
    """Gauss-Seidel value iteration over the actions `first` to `last`. It raises a lower bound, and never lowers it."""
    states = len(values)
    for sweep in range(int(SWEEPS * motion.horizon)):
        change = 0.0
        for turn in range(states):
            state = turn if sweep % 2 else states - 1 - turn
            top = values[state]
            for action in range(first, last):
                onward = stay = 0.0
                for k in range(
                    motion.starts[action * states + state], motion.starts[action * states + state + 1]
                ):
                    if motion.targets[k] == state:
                        stay = motion.chances[k]
                    else:
                        onward += motion.chances[k] * values[motion.targets[k]]
                value = motion.reward[action, state] + motion.discount * onward
                if motion.discount * stay < 1:
                    top = max(top, value / (1 - motion.discount * stay) if stay else value)
            change = max(change, top - values[state])
            values[state] = top
        if change <= tolerance:
            return
