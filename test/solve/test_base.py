import numpy as np
import pytest
import reference_values as reference
from belief_tree import tree_value
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import random_model

from sip_ros.model.flat import flatten
from sip_ros.model.matrices import model_from_arrays
from sip_ros.model.simulate import Simulator
from sip_ros.solve.base import solve
from sip_ros.solve.pomdp.backup import LONG_RUN


def test_tiger_converges_to_its_known_value():
    solution = solve(reference.model("tiger"), seconds=60)
    assert solution.stopped_by == "precision"
    assert 19.370 < solution.lower <= 19.3714 <= solution.upper < 19.373


@settings(max_examples=12)
@given(st.integers(0, 500), st.booleans())
def test_the_bounds_hold_the_true_value_at_every_moment(seed, tangled):
    model = random_model(seed, actions=2, sensors=1, observed=0, discount=0.4, tangled=tangled)
    truth, slack = tree_value(model, flatten(model).start[None], (), 0, 10)[0], 0.4**10 * 20 / 0.6 + 1e-5
    seen = []
    solution = solve(model, seconds=60, precision=1e-2, watch=lambda _, *bounds: seen.append(bounds))
    assert all(lower - slack <= truth <= upper + slack for lower, upper in seen)
    assert solution.upper - solution.lower <= 1e-2


def test_moves_to_long_runs_of_states_are_backed_up_as_any_others():
    rng, states = np.random.default_rng(0), 2 * LONG_RUN + 3
    moves = rng.random((2, states, states)) ** 8
    moves[:, :9, LONG_RUN + 1 :] = moves[:, 9:20, :5] = moves[:, 20:23, 7] = 0  # two runs, and one with a gap
    readings, rewards = rng.dirichlet([0.2, 0.2], (2, states)), rng.normal(size=(2, states))
    model = model_from_arrays(moves / moves.sum(2, keepdims=True), readings, rewards, discount=0.25)
    truth = tree_value(model, flatten(model).start[None], (), 0, 8)[0]
    solution = solve(model, seconds=60, precision=1e-3)
    assert solution.lower - 1e-4 <= truth <= solution.upper + 1e-4 <= truth + 2e-3


@pytest.mark.parametrize("name", ["two_lanes", "signal"])
def test_the_policy_earns_its_lower_bound(name):
    flat, solution = flatten(reference.model(name)), solve(reference.model(name), seconds=60, precision=2.5)
    policy, vectors = solution.policy, solution.policy.vectors.toarray()

    def choose(_step, beliefs, states):
        competing = policy.observed == flat.observed[states, None]
        return policy.actions[np.where(competing, beliefs @ vectors.T, -np.inf).argmax(axis=1)]

    steps = Simulator(flat).run(choose, 3000, 60, np.random.default_rng(0))
    earned = sum(0.95**t * (s.beliefs * flat.reward[s.actions]).sum(axis=1) for t, s in enumerate(steps))
    noise = 3 * earned.std() / len(earned) ** 0.5
    assert solution.lower - noise <= earned.mean() <= solution.upper + noise
    assert solution.lower - 0.02 <= reference.known(name)["cases"][0]["value"] <= solution.upper + 0.02
