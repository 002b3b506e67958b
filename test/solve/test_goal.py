"""Models with a goal and no discount, against closed forms and a simulation that shares no code with the solver."""

from functools import cache

import numpy as np
import pytest

import sip_ros
from sip_ros import InputError
from sip_ros.explain.why.plan import Plan
from sip_ros.solve.base import solve

# Wait, creep or cross: the kerb, the middle and the far side. The lane is clear or busy, and changes.
LANE = np.array([[0.9, 0.1], [0.3, 0.7]])
ONWARD = np.array([[0.2, 0.8, 0], [0, 0.2, 0.8], [0, 0, 1]])
MOVES = np.array([np.kron(np.eye(3), LANE), np.kron(ONWARD, LANE)])
SIGHT = np.array([np.tile([[right, 1 - right], [1 - right, right]], (3, 1)) for right in (0.85, 0.5)])
START = np.array([0.6, 0.4, 0, 0, 0, 0])


def pay(crash=40.0):
    return np.array([[-1, -1, -2, -2, 0, 0], [-1, -1 - crash, -2, -2 - crash, 0, 0]])


def crossing(reward, moves=MOVES, observed=("place",), sight=SIGHT):
    features = {"place": 3, "lane": 2}
    return sip_ros.model_from_arrays(
        moves, sight, reward, discount=1, start=START, features=features, observed=observed
    )


@cache
def tables():
    return sip_ros.build(crossing(pay()), ["ks:3", "ge:0.5"])


def simulated(choose, told=0, runs=10_000):
    """The mean total, and its standard error. The lane is revealed before the first `told` decisions."""
    rng, places = np.random.default_rng(0), np.arange(6) // 2

    def draw(chances):
        return (chances.cumsum(axis=1) > rng.random((len(chances), 1))).argmax(axis=1)

    beliefs, totals, going = np.tile(START, (runs, 1)), np.zeros(runs), np.arange(runs)
    states = draw(beliefs)
    for step in range(2000):
        actions = choose(np.eye(6)[states] if step < told else beliefs, step)
        beliefs = np.eye(6)[states] if step < told else beliefs
        totals[going] += pay()[actions, states]
        states = draw(MOVES[actions, states])
        likelihood = SIGHT[actions, :, draw(SIGHT[actions, states])] * (places == places[states, None])
        beliefs = np.einsum("ns,nst->nt", beliefs, MOVES[actions]) * likelihood
        going, states, beliefs = (part[states < 4] for part in (going, states, beliefs))
        if not len(going):
            return totals.mean(), totals.std() / np.sqrt(runs)
        beliefs /= beliefs.sum(axis=1, keepdims=True)
    raise AssertionError("some runs did not end")


@pytest.mark.parametrize("told", [0, 1, 3])
def test_values_are_what_runs_earn(told):
    def choose(beliefs, step):
        if step < told:
            return tables().probed_q(beliefs, ["lane"], f"ks:{told - step}").argmax(axis=1)
        return tables().explain(beliefs, "ks:1").action_index

    mean, error = simulated(choose, told)
    found = tables().explain(START, f"ks:{told or 1}")
    assert tables().packed.record.stopped_by == "precision"
    assert found.total > 6 * error
    assert found.value + found.total * (told > 0) == pytest.approx(mean, abs=3 * error + found.error)


@pytest.mark.parametrize(
    ("crash", "options"),
    [(40, {}), (40, {"observed": ()}), (1e4, {}), (1e9, {"sight": np.array([SIGHT[0].round(), SIGHT[1]])})],
)
def test_bounds_meet_the_tables_and_why_adds_up(crash, options):
    model = crossing(pay(crash), **options)
    solution, built = solve(model, seconds=0.3), sip_ros.build(model, "ks:1", seconds=5)
    found, why = built.explain(START), built.why(START, brief=True)
    assert solution.lower - found.error <= found.value <= solution.upper + found.error
    assert (why.verdict, why.action) == ("best", found.action)
    assert why.value == pytest.approx(found.value, rel=0.02)


def test_an_mdp_is_explained_by_its_expected_totals():
    moves = np.array([[[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0, 1]]])
    model = sip_ros.model_from_arrays(moves, None, np.array([[-3, 0], [-1, 0]]), discount=1, start=[1, 0])
    why = Plan(model).why(brief=True)
    assert (why.value, why.runner_up_value) == pytest.approx((-6, -1 - 0.9 * 6))


TRAP = np.array([np.kron(np.eye(3), LANE), np.kron([[0, 0.1, 0.9], [0, 1, 0], [0, 0, 1]], LANE)])


@pytest.mark.parametrize("explain", [sip_ros.build, solve, Plan])
@pytest.mark.parametrize(
    ("reward", "moves", "words"),
    [
        (pay() - 1, MOVES, "can never end, since more rewards can follow every state"),
        (pay(), TRAP, r"can never end from \w+=\w+.*way to the goal"),
        (pay() * [[0], [1]], MOVES, "for ever at no cost"),
        (pay() * [[-1], [1]], MOVES, "for ever at no cost"),
    ],
)
def test_one_that_need_never_end_is_refused_with_the_reason(explain, reward, moves, words):
    with pytest.raises(InputError, match=words):
        explain(crossing(reward, moves, ("place", "lane") if explain is Plan else ("place",)))
