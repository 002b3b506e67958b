import itertools

import numpy as np
import pytest
from plan_problems import Traffic, brute_force, linear_gaussian, shapley

from sip_ros.errors import InputError
from sip_ros.explain.plans.explain import explain_modes, explain_scenarios


@pytest.mark.parametrize(("count", "worst"), [(64, False), (256, True)])
def test_no_false_mark_the_right_top_user_and_an_error_that_covers(count, worst):
    false = covered = right = clear = 0
    for seed in range(60):
        traffic = Traffic(seed, worst=worst)
        truth, found = traffic.shares(), explain_scenarios(*traffic.scenarios(count))
        false += np.count_nonzero(np.delete(found.opacity, traffic.mattering))
        covered += np.abs(found.shares - truth).max() <= found.error
        second, top = np.sort(truth)[-2:]
        if second < 0.8 * top:  # the sample's own luck decides a closer race
            clear, right = clear + 1, right + (found.shares.argmax() == truth.argmax())
    assert false <= 0.01 * 60 * 17
    assert covered >= 0.95 * 60
    assert right >= 0.9 * clear


@pytest.mark.parametrize("correlation", [0.0, 0.7])
def test_numbers_match_the_closed_form(correlation):
    rng, slopes, covariance = np.random.default_rng(0), [2.0, 1.0, 0.0, 0.0], np.eye(4)
    covariance[0, 2] = covariance[2, 0] = correlation
    x = rng.multivariate_normal(np.zeros(4), covariance, 20_000)
    values = np.column_stack((np.zeros(len(x)), 0.5 + x @ slopes + rng.normal(size=len(x))))
    found, worth = (
        explain_scenarios(values, dict(zip("abcd", x.T, strict=True))),
        linear_gaussian(slopes, 0.5, covariance),
    )
    assert found.error < 0.03
    assert found.shares == pytest.approx(shapley(worth, 4), abs=found.error)
    assert found.subsets[:4] == pytest.approx([worth((k,)) for k in range(4)], abs=found.error)
    assert (found.opacity[2] > 0, found.shares[3]) == (correlation > 0, 0)


def test_a_number_may_act_through_a_threshold():
    rng = np.random.default_rng(1)
    gap = rng.uniform(0, 10, 2000)
    values = np.column_stack((np.where(gap < 3, -20.0, 5.0), np.zeros(len(gap))))
    found = explain_scenarios(
        values, {"the gap": gap, "other": rng.normal(size=len(gap))}, plans=["go", "wait"]
    )
    assert found.shares == pytest.approx([3.5, 0], abs=found.error)
    assert found.error < 0.3
    (below, above) = found.if_it_knew().cases["the gap"]
    assert (below.action, above.action) == ("wait", "go")
    assert float(above.value.removeprefix("above ")) == pytest.approx(3, abs=0.2)


def test_two_features_that_matter_only_together_are_found():
    rng = np.random.default_rng(2)
    sides = rng.choice(["left", "right"], (10, 128))
    values = np.column_stack((np.where(sides[3] == sides[7], 1.0, -1.0), np.zeros(128))) + rng.normal(
        0, 0.3, (128, 2)
    )
    assert np.flatnonzero(explain_scenarios(values, dict(enumerate(sides))).opacity).tolist() == [3, 7]


def test_with_all_users_mattering_the_error_covers():
    traffic = Traffic(3, mattering=20)
    found, truth = explain_scenarios(*traffic.scenarios(256)), explain_modes(traffic.base, traffic.users)
    assert found.shares == pytest.approx(truth.shares, abs=found.error)
    assert found.total == pytest.approx(truth.total, rel=0.15)


def test_weights_count_and_need_not_sum_to_one():
    traffic = Traffic(4, users=4, mattering=3)
    modes = np.array(list(itertools.product(range(3), repeat=4))).T
    each = np.arange(4)[:, None], modes
    values, weights = traffic.base + traffic.terms[each].sum(axis=0), 9 * traffic.chances[each].prod(axis=0)
    assert explain_scenarios(values, dict(enumerate(modes)), weights).shares == pytest.approx(
        traffic.shares(), abs=1e-8
    )


def test_a_label_tied_to_another_earns_its_share():
    joint, values = np.array([[0.45, 0.05], [0.05, 0.45]]), np.array([[[1.0, 0]] * 2, [[-1.0, 0]] * 2])
    braking, light = np.divmod(np.repeat(np.arange(4), (200 * joint).ravel().astype(int)), 2)
    found = explain_scenarios(values[braking, light], {"braking": braking > 0, "light": light})
    assert found.shares == pytest.approx(brute_force(joint, values))


def test_one_crash_is_not_blamed_on_whatever_was_rare_there():
    rng = np.random.default_rng(5)
    values = np.column_stack((np.full(64, 10.0), np.zeros(64)))
    values[0, 0] = -500
    features = {f"user{k}": rng.choice(["a", "b", "c"], 64, p=[0.7, 0.25, 0.05]) for k in range(40)}
    found = explain_scenarios(values, features)
    assert (found.total, found.cannot_tell) == (0, True)


@pytest.mark.parametrize(
    ("count", "weights", "ending"),
    [(1, None, "it has 1."), (9, None, "it has 9."), (40, [1] + [0.01] * 39, "weights.")],
)
def test_too_few_scenarios_cannot_tell(count, weights, ending):
    found = explain_scenarios(*Traffic(0).scenarios(count), weights)
    assert found.cannot_tell
    assert not found.opacity.any()
    assert found.sentence.endswith(ending)


def test_it_says_when_what_matters_is_not_among_the_features():
    values = np.random.default_rng(0).normal([0, 0.5], size=(20_000, 2))
    assert "something else" in explain_scenarios(values, {"car": np.arange(20_000) % 2}).sentence


def test_a_plan_that_always_wins_or_is_alone_leaves_nothing_to_know():
    values, features = Traffic(0).scenarios(64)
    for found in (
        explain_scenarios(values + 99 * np.eye(12)[3], features),
        explain_scenarios(values[:, :1], features),
    ):
        assert (found.total, found.error, found.cannot_tell) == (0, 0, False)


@pytest.mark.parametrize(
    ("values", "feature", "weights", "message"),
    [
        ([[0, 1], [1]], [0, 1], None, "values.*ragged"),
        ([[0, 1], [1, np.nan]], [0, 1], None, "values: found nan"),
        ([0, 1], [0, 1], None, r"shape \(scenarios, plans\)"),
        (np.eye(2), [0, np.nan], None, "'car': found nan"),
        (np.eye(2), ["left", float("nan")], None, "'car' holds a NaN"),
        (np.eye(2), [0, 1, 2], None, "3 entries for 2 scenarios"),
        (np.eye(2), [[0], [1, 2]], None, "not a flat list"),
        (np.eye(2), [0, 1], [1, -1], "negative"),
        (np.eye(2), [0, 1], [1], "1 weights for 2"),
        (np.eye(99), [f"id{k}" for k in range(99)], None, "99 different labels of 'car'; the limit is 64"),
    ],
)
def test_bad_input_is_named(values, feature, weights, message):
    with pytest.raises(InputError, match=message):
        explain_scenarios(values, {"car": feature}, weights)


def test_the_error_allows_for_numbers_whose_effect_has_steps():
    covered = []
    for seed in range(8000, 8100):
        traffic = Traffic(seed, users=10, modes=4, plans=10, worst=True)
        found = explain_scenarios(*traffic.scenarios(256, 0.3, numeric=True))
        covered.append(np.abs(found.shares - traffic.shares()).max() <= found.error)
    assert sum(covered) >= 93  # 95%, less one standard error of so few
