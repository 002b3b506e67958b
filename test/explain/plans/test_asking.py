import itertools
import os
import random
import time

import numpy as np
import pytest
from plan_problems import brute_force

from sip_ros.errors import InputError
from sip_ros.explain.plans.asking import caller
from sip_ros.explain.plans.explain import explain_planner

WORTH = np.array([[[4.0, 0], [-2, 0]], [[-6, 0], [-9, 0]]])  # of going and waiting, by the first two features


def problem(features=3, count=256):
    particles = np.array(list(itertools.product((0, 1), repeat=features))).repeat(count >> features, axis=0)
    return particles, {f"f{k}": (lambda particle, k=k: particle[k]) for k in range(features)}


def planner(noise=lambda: 0.0):
    def plan(particles):
        go, wait = WORTH[particles[:, 0], particles[:, 1]].mean(axis=0)
        return {"go": go + noise(), "wait": wait + noise()}

    return plan


def test_an_exact_planner_gets_the_exact_shares():
    found = explain_planner(planner(), *problem(), workers=1)
    assert found.shares == pytest.approx([*brute_force(np.full((2, 2), 0.25), WORTH), 0], abs=0.02)
    assert (found.opacity > 0).tolist() == [True, True, False]
    assert found.sentence == "Waiting. If it knew f0 was 0 (50% likely), it would go."


@pytest.mark.parametrize("features", [3, 7])
def test_noise_is_not_information_and_the_budget_holds(features):
    rng, calls = np.random.default_rng(0), []
    plan = planner(lambda: rng.normal(0, 0.5))
    found = explain_planner(
        lambda some: calls.append(1) or plan(some), *problem(features), budget=1500, workers=1
    )
    assert 1200 < len(calls) <= 1500
    truth = np.pad(brute_force(np.full((2, 2), 0.25), WORTH), (0, features - 2))
    assert found.shares == pytest.approx(truth, abs=found.error)
    assert found.opacity[0] > 0
    assert not found.opacity[2:].any()


def test_it_says_when_noise_leaves_it_unable_to_tell():
    rng = np.random.default_rng(0)
    found = explain_planner(planner(lambda: rng.normal(0, 20)), *problem(), budget=200, workers=1)
    assert found.cannot_tell
    assert "Cannot tell" in found.sentence


def test_a_feature_that_goes_with_the_truth_only_by_luck_gets_no_mark():
    rng = np.random.default_rng(0)

    def plan(some):
        return {"left": some[:, 0].mean(), "right": -some[:, 0].mean()}

    for _ in range(10):
        found = explain_planner(
            plan, rng.normal(size=(60, 2)), {"other": lambda p: p[1]}, budget=200, workers=1
        )
        assert not found.opacity.any()


def test_with_a_particle_for_each_value_it_cannot_tell():
    found = explain_planner(planner(), np.array([[0, 0], [1, 0]]), {"f": lambda p: p[0]}, workers=1)
    assert found.cannot_tell


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_slow_planner_runs_in_several_processes_unless_they_would_repeat_its_noise(tmp_path, monkeypatch):
    monkeypatch.setattr(caller, "_WORTH_FORKING", 0.0)
    monkeypatch.setattr(caller, "_SECONDS_PER_JOB", 1e-6)

    def noise():
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.001)
        return random.gauss(0, 0.01)

    assert explain_planner(planner(noise), *problem(2), budget=100, workers=2).opacity.all()
    assert len(list(tmp_path.iterdir())) == 5  # this one, two trials and two workers
    with pytest.warns(UserWarning, match="keeps a random generator"):
        explain_planner(planner(np.random.default_rng(0).random), *problem(2), budget=100, workers=2)


@pytest.mark.parametrize(
    ("plan", "options", "message"),
    [
        (lambda some: [1, 2], {}, "expected {action: value}"),
        (lambda some: {"go": float("nan")}, {}, "expected finite values"),
        (lambda some: {}, {}, "expected finite values"),
        (planner(), {"budget": 20}, "budget of 20 calls is too small.*at least 54"),
    ],
)
def test_bad_input_is_named(plan, options, message):
    with pytest.raises(InputError, match=message):
        explain_planner(plan, *problem(), **options)
