from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from small_mdps import dense_occupancies, indicators, mdp, random_mdp

from sip_ros.errors import InputError
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator
from sip_ros.solve.mdp import elimination as stages
from sip_ros.solve.mdp.solution import MdpSolution

STAY, FLIP = np.eye(2), np.eye(2)[::-1]


def solved(model, state=0):
    values = flatten(model).codes[:, state]
    return MdpSolution(model, values[None], model.horizon), values


@pytest.mark.parametrize("horizon", [None, 1, 2, 3, 12])
@pytest.mark.parametrize("seed", range(8))
def test_occupancies_match_dense_algebra_and_sum_to_the_value(seed, horizon):
    model = random_mdp(seed, horizon)
    expected, q = dense_occupancies(model, horizon or 150)
    solution, state = solved(model, seed)
    found = np.array(solution.occupancies(state, horizon).discounted)
    np.testing.assert_allclose(found, expected[:, seed], atol=1e-9)
    np.testing.assert_allclose(found @ solution.scenarios.reward, q[:, seed], atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_a_solution_serves_the_later_states_that_it_covers(seed):
    model = random_mdp(seed, 3)
    solution, _ = solved(model)
    served = 0
    for steps in (1, 2, 3):
        expected, _ = dense_occupancies(model, steps)
        for number, state in enumerate(flatten(model).codes.T):
            if solution.covers(state, steps):
                served += 1
                found = solution.occupancies(state, steps).discounted
                np.testing.assert_allclose(found, expected[:, number], atol=1e-9)
    assert served > 3
    assert not solution.covers(flatten(model).codes[:, 0], 4)


@pytest.mark.parametrize("seed", range(3))
def test_occupancies_agree_with_simulation(seed):
    model, runs, rng = random_mdp(seed), 4000, np.random.default_rng(seed)
    solution, state = solved(model)
    counts = solution.occupancies(state, None)
    policy, holds = dense_occupancies(model, 150)[1].argmax(axis=0), indicators(model)[0]
    simulator, states, actions = Simulator(flatten(model)), np.zeros(runs, int), np.ones(runs, int)
    visits = []
    for _ in range(50):
        visits.append(holds[actions, states].mean(axis=0))
        states = simulator.step(states, actions, rng)[0]
        actions = policy[states]
    np.testing.assert_allclose(counts.discounted[1], model.discount ** np.arange(50) @ visits, atol=0.08)
    np.testing.assert_allclose(counts.plain[1], np.sum(visits[: counts.steps], axis=0), atol=0.4)


def test_a_periodic_chain_has_its_closed_form():
    model = mdp(["go"], {"side": "ab"}, {"side": (["side"], FLIP)}, {"r": (["side"], [1, 0], {})})
    solution, state = solved(model)
    assert solution.occupancies(state, None).discounted[0] == pytest.approx([0.9 / 0.19, 1 / 0.19], abs=1e-10)


def test_two_to_the_hundred_states_are_never_listed():
    """A row of 100 switches, each copying the one before it."""
    names = [f"x{at}" for at in range(100)]
    copies = {name: ([before], STAY) for before, name in pairwise(names)}
    moves = {"x0": (["action"], [[1, 0], [0.5, 0.5]])} | copies
    rewards = {"near": (["x2"], [0, 1], {}), "far": (["x99"], [0, 1], {})}
    model = mdp(["rest", "push"], dict.fromkeys(names, "01"), moves, rewards, discount=1, horizon=5)
    solution = MdpSolution(model, np.zeros((1, 100), np.int32), 5)
    assert len(solution.reachable.states) == 16
    found = solution.occupancies(np.zeros(100, np.int32), 5).discounted
    np.testing.assert_allclose(found, [[4.5, 0.5, 5, 0], [4, 1, 5, 0]])


def coins(count, paid):
    names = [f"x{at}" for at in range(count)]
    moves = {name: ([name], [[0.9, 0.1], [0.2, 0.8]]) for name in names}
    rewards = {name: ([name], [0, 1], {}) for name in names[:paid]}
    return mdp(["a", "b"], dict.fromkeys(names, "01"), moves, rewards, horizon=4), np.zeros(
        (1, count), np.int32
    )


def test_variables_that_no_reward_depends_on_are_left_out():
    assert len(MdpSolution(*coins(60, paid=2), 4).reachable.states) == 4


def test_independent_changes_are_not_multiplied_out():
    solution = MdpSolution(*coins(12, paid=12), 4)
    assert len(solution.reachable.states) == 4096
    assert solution.reachable.chain.entries < 4096 * 4096 / 100


def test_too_many_reachable_states_are_refused(monkeypatch):
    monkeypatch.setattr(stages, "MAX_BYTES", 1_000_000)
    with pytest.raises(InputError, match=r"too much is reachable.*--steps-left"):
        MdpSolution(*coins(40, paid=40), 4)


@pytest.mark.parametrize(("steps", "message"), [(None, "never end"), (0, "from 1 to"), (10**9, "from 1 to")])
def test_an_unusable_horizon_is_refused(steps, message):
    model = replace(random_mdp(0), discount=1.0)
    with pytest.raises(InputError, match=message):
        MdpSolution(model, np.zeros((1, 3), np.int32), steps)
