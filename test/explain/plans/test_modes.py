import pickle

import numpy as np
import pytest
from plan_problems import Traffic, brute_force

from sip_ros.errors import InputError
from sip_ros.explain.plans import modes
from sip_ros.explain.plans.explain import explain_modes
from sip_ros.explain.result import Explanation

NAMES = {"plans": ["go", "wait"], "modes": {"the_child": ["crossing", "staying"]}}


def crosswalk(chance, crash=-100.0, **options):
    return explain_modes(
        [10, 0], {"the_child": ([chance, 1 - chance], [[crash, 0], [0, 0]])}, **NAMES, **options
    )


@pytest.mark.parametrize("mattering", range(1, 7))
def test_shares_equal_brute_force(mattering):
    for seed in range(5):
        traffic = Traffic(seed, mattering=mattering)
        found = explain_modes(traffic.base, traffic.users)
        assert isinstance(found, Explanation)
        assert found.shares == pytest.approx(traffic.shares(), abs=1e-12)
        assert not np.delete(found.shares, traffic.mattering).any()
        assert (found.error, found.total) == (0, pytest.approx(found.shares.sum()))


def test_users_may_differ_in_their_modes_and_have_impossible_ones():
    rng = np.random.default_rng(0)
    chances = [np.array(row) for row in ([1.0], [0.2, 0.8], [0.5, 0, 0.1, 0.4])]
    a, b, c = values = [rng.normal(size=(len(row), 5)) for row in chances]
    c[1] *= 1e9
    found = explain_modes(np.zeros(5), dict(zip("abc", zip(chances, values, strict=True), strict=True)))
    joint = np.einsum("a,b,c->abc", *chances)
    assert found.shares == pytest.approx(brute_force(joint, a[:, None, None] + b[:, None] + c), abs=1e-12)
    assert found.subsets[1] == pytest.approx(brute_force(chances[1], a + b + chances[2] @ c)[0])


def test_past_six_users_it_samples_alike_each_time_and_the_error_covers(monkeypatch):
    problems = [Traffic(seed, mattering=8, plans=6) for seed in range(20)]
    sampled = [explain_modes(one.base, one.users) for one in problems]
    assert (explain_modes(problems[0].base, problems[0].users).rows == sampled[0].rows).all()
    monkeypatch.setattr(modes, "_MOST_EXACT", 8)
    exact = [explain_modes(one.base, one.users) for one in problems]
    assert all(0 < one.error < 0.15 * one.shares.max() for one in sampled)
    assert (
        sum(np.abs(a.shares - b.shares).max() <= a.error for a, b in zip(sampled, exact, strict=True)) >= 19
    )


def test_the_sentence_and_the_cases_use_the_names():
    found = crosswalk(0.3)
    assert (found.action, found.shares.tolist(), found.q.tolist()) == ("wait", [pytest.approx(7)], [-20, 0])
    assert found.sentence == "Waiting. If it knew the child was staying (70% likely), it would go."
    assert [case.action for case in found.if_it_knew().cases["the_child"]] == ["wait", "go"]


@pytest.mark.parametrize("crash", [-1e2, -3e3, -1e9])
def test_the_size_of_a_crash_does_not_dim_the_mark(crash):
    assert crosswalk(0.3, crash).opacity[0] == 1
    assert crosswalk(5 / -crash, crash).opacity[0] == 1


def test_it_stays_dark_when_next_to_nothing_is_at_stake():
    twins = explain_modes([5, 5, 3, 0], {"car": ([0.5, 0.5], [[1e-3, 0, 0, 0], [0, 1e-3, 0, 0]])})
    for found in (crosswalk(1e-4), crosswalk(0.0), twins, explain_modes([1, 2], {})):
        assert not found.opacity.any()
        assert not found.cannot_tell
    assert crosswalk(1e-4, scale=0.02).opacity[0] == pytest.approx(0.45)


def test_opacity_ignores_units_and_plans_that_are_ruled_out():
    traffic = Traffic(0)
    usual = explain_modes(traffic.base, traffic.users).opacity
    rescaled = {name: (chances, 7 * values) for name, (chances, values) in traffic.users.items()}
    assert explain_modes(7 * traffic.base + 1000, rescaled).opacity == pytest.approx(usual)
    wider = {
        name: (chances, np.pad(values, ((0, 0), (0, 20))))
        for name, (chances, values) in traffic.users.items()
    }
    assert explain_modes([*traffic.base, *[-1e9] * 20], wider).opacity == pytest.approx(usual)


def test_many_small_shares_are_not_taken_for_nothing():
    traffic = Traffic(0, users=200, mattering=200, plans=30)
    assert explain_modes(traffic.base, traffic.users).opacity.any()


def test_a_result_can_go_to_another_process():
    assert pickle.loads(pickle.dumps(crosswalk(0.3))).sentence == crosswalk(0.3).sentence


def test_a_single_plan_leaves_nothing_to_know():
    found = explain_modes([1.0], {"car": ([0.5, 0.5], [[0], [-9]])})
    assert (found.total, found.cannot_tell) == (0, False)
    assert "only one plan" in found.sentence


@pytest.mark.parametrize(
    ("base", "user", "message"),
    [
        ([0, 0], ([0.5, 0.5], [[0, 1], [1]]), "values of 'car'.*ragged"),
        ([0, 0], ([0.5, 0.5], [[0, 1], [1, np.nan]]), r"values of 'car': found nan at \[1, 1\]"),
        ([0, -np.inf], ([1], [[0, 1]]), "base: found -inf.*penalty"),
        ([0, 0], ([0.5, 0.3], [[0, 1], [1, 0]]), "chances of 'car' sum to 0.8"),
        ([0, 0], ([1.5, -0.5], [[0, 1], [1, 0]]), "negative"),
        ([0, 0, 0], ([0.5, 0.5], [[0, 1], [1, 0]]), r"shape \(2, 2\); expected \(2, 3\)"),
        ([0, 0], [0.5], "a pair"),
        ([], ([1], [[]]), "no plans"),
        (np.zeros(5000), ([1], np.zeros((1, 5000))), "5,000 plans; the limit is 4,096"),
    ],
)
def test_bad_input_is_named(base, user, message):
    with pytest.raises(InputError, match=message):
        explain_modes(base, {"car": user})
