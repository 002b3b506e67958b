import itertools
from dataclasses import replace

import numpy as np
import pytest
from small_mdps import dense_occupancies, indicators, mdp, named, random_mdp, rescaled

from sip_ros.errors import InputError
from sip_ros.explain.why.plan import Plan

CASES = pytest.mark.parametrize(("seed", "horizon"), list(itertools.product(range(10), [None, 4])))


def slides():
    """One decision, after which the degree's two requirements are met with the slides' frequencies."""
    moves = {
        "courses": (["action"], [[0.33, 0.67], [0.75, 0.25]]),
        "areas": (["action"], [[0.05, 0.95], [0.32, 0.68]]),
    }
    rewards = {
        "courses": (["courses"], [0, 100], {}),
        "areas": (["areas"], [0, 100], {100: "all three areas"}),
    }
    variables = {"courses": ["fewer", "6"], "areas": ["fewer", "3"]}
    return mdp(["take_best", "take_other"], variables, moves, rewards, discount=1, horizon=2)


def junction(crash=(0.0, 0.3), delay=(1, 0), actions=("wait", "go")):
    """Each action's chance of a crash and its cost in time; after one step it is all over."""
    moves = {"ego": (["action", "ego"], [[[0, p, 1 - p], [0, 0, 1], [0, 0, 1]] for p in crash])}
    rewards = {
        "crash": (["ego"], [0, -100, 0], {-100: "a collision"}),
        "time": (["action", "ego"], [[-cost, 0, 0] for cost in delay], {-1: "a delay"}),
    }
    return mdp(actions, {"ego": ["line", "hit", "done"]}, moves, rewards, discount=0.95)


def test_the_worked_example_of_the_slides():
    why = Plan(slides()).why()
    assert (why.action, why.runner_up) == ("take_best", "take_other")
    assert (why.value, why.runner_up_value, why.worth) == pytest.approx((162, 93, 95))
    assert [reason[:3] for reason in why.terms] == [("areas", 100, pytest.approx(0.95))]
    assert why.text == (
        "The best action is to take best. The chance of all three areas is 95%, higher than with any other "
        "action. Figures cover the next 2 steps."
    )


@CASES
def test_an_explanation_is_sufficient_and_no_smaller_set_is(seed, horizon):
    model = random_mdp(seed, horizon)
    (visits, q), listed = dense_occupancies(model, horizon or 150), indicators(model)[1]
    lowest = {term.name: term.values.min() for term in model.rewards}
    base = sum(model.discount**step for step in range(horizon or 150)) * sum(lowest.values())
    plan = Plan(model)
    for state in range(0, model.states, 3):
        why, second = plan.why(named(model, state)), np.sort(q[:, state])[-2]
        assert (why.value, why.runner_up_value) == pytest.approx((q[:, state].max(), second))
        if why.verdict == "tie":
            assert why.value == pytest.approx(second)
            continue
        gains = visits[q[:, state].argmax(), state] * [value - lowest[term] for term, value in listed]
        worth = base + sum(gains[listed.index(reason[:2])] for reason in why.terms)
        assert why.worth == pytest.approx(worth)
        assert worth > second
        assert all(
            base + sum(some) <= second + 1e-9 for some in itertools.combinations(gains, len(why.terms) - 1)
        )


@CASES
def test_a_comparison_outweighs_the_other_side_and_no_smaller_set_does(seed, horizon):
    model = random_mdp(seed, horizon)
    (visits, q), listed = dense_occupancies(model, horizon or 150), indicators(model)[1]
    plan, best = Plan(model, [named(model, 1)]), q[:, 1].argmax()
    for other in np.flatnonzero(q[:, 1] < q[best, 1] - 1e-9):
        why, gains = plan.why(named(model, 1), model.actions[other]), dict.fromkeys(dict(listed), 0.0)
        for (term, value), more in zip(listed, visits[best, 1] - visits[other, 1], strict=True):
            gains[term] += value * more
        against = -sum(gain for gain in gains.values() if gain < 0)
        assert (why.runner_up, why.runner_up_value) == (model.actions[other], pytest.approx(q[other, 1]))
        assert [reason.gain for reason in why.terms] == pytest.approx([gains[r.term] for r in why.terms])
        assert sum(reason.gain for reason in why.terms) > against
        assert all(
            sum(some) <= against + 1e-9 for some in itertools.combinations(gains.values(), len(why.terms) - 1)
        )


@CASES
@pytest.mark.parametrize(("scale", "shifts"), [(1e-6, (0, 0, 0)), (37.5, (1000, -3.3, 12))])
def test_scaling_and_shifting_the_rewards_changes_nothing(seed, horizon, scale, shifts):
    model = random_mdp(seed, horizon)
    plans = [Plan(one, [named(model, 2)]) for one in (model, rescaled(model, scale, shifts))]
    for brief in (False, True):
        before, after = (plan.why(named(model, 2), brief=brief) for plan in plans)
        assert (after.verdict, after.action, after.runner_up) == (
            before.verdict,
            before.action,
            before.runner_up,
        )
        assert [reason.term for reason in after.terms] == [reason.term for reason in before.terms]
        assert [r.occupancy for r in after.terms] == pytest.approx([r.occupancy for r in before.terms])


def test_a_worded_model_keeps_its_very_words_under_a_shift():
    plans = Plan(junction()), Plan(rescaled(junction(), 3, (500, -7)))
    assert (
        len({plan.why().text for plan in plans}) == len({plan.why(versus="go").text for plan in plans}) == 1
    )


def test_a_penalty_is_worded_as_avoided_only_if_it_is():
    assert Plan(junction()).why().lines[1] == "It avoids a collision altogether, which no other action does."
    assert Plan(junction(crash=(0.02, 0.3))).why().lines[1] == (
        "The chance of a collision is 2%, lower than with any other action."
    )


def test_why_not_names_what_is_gained_and_what_is_given_up():
    assert Plan(junction()).why(versus="go").lines == (
        "The best action is to wait.",
        "Why not go? Waiting avoids a collision (otherwise a chance of 30%).",
        "On balance that outweighs the case for going, which avoids a delay (otherwise a chance of 100%).",
        "Figures cover the next 100 steps.",
    )


def test_the_other_two_templates():
    chances = {"a": (0.9, 0.5, 0.6), "b": (0.9, 0.6, 0.3), "c": (0.1, 0.1, 0.1)}
    moves = {f"x{at}": (["action"], [[1 - p[at], p[at]] for p in chances.values()]) for at in range(3)}
    rewards = {name: ([name], [0, 1], {1: f"prize {name}"}) for name in moves}
    why = Plan(mdp(chances, dict.fromkeys(moves, "ny"), moves, rewards, discount=1, horizon=2)).why()
    assert why.lines[1] == "The chance of prize x0 is 90%, as high as with any other action."
    assert why.lines[3] == "The chance of prize x1 is 50%."


def corridor():
    """Ten sure steps to a prize that is paid once."""
    ahead = np.eye(12)[np.minimum(np.arange(12) + 1, 11)]
    moves = {"place": (["action", "place"], [ahead, np.eye(12)])}
    rewards = {"goal": (["action", "place"], [np.eye(12)[10], np.zeros(12)], {1: "arriving"})}
    return mdp(["go", "wait"], {"place": list("abcdefghijkl")}, moves, rewards, discount=0.95)


def test_a_sure_thing_is_not_passed_off_as_a_gamble():
    plan = Plan(corridor())
    assert (
        "The chance of arriving is 100%, and that comes sooner than with any other action." in plan.why().text
    )
    assert "Going leads sooner to arriving" in plan.why(versus="wait").text


def test_one_reward_term_gets_a_true_sentence():
    model = junction()
    rewards = replace(model.rewards[0], says={})
    why = Plan(replace(model, rewards=(rewards,))).why()
    assert (
        why.text == 'The best action is to wait. It avoids "ego is hit" altogether, '
        "which no other action does. Figures cover the next 100 steps."
    )


def test_why_not_skips_an_action_that_does_the_same():
    plan = Plan(junction(crash=(0, 0, 0.3), delay=(1, 1.5, 0), actions=("wait", "brake", "go")))
    assert (plan.why().runner_up, plan.why(brief=True).runner_up) == ("brake", "go")


def test_what_can_happen_twice_is_counted_in_steps_and_not_as_a_chance():
    moves = {"ego": (["action", "ego"], [[[0.8, 0.2], [0, 1]], [[0.5, 0.5], [0, 1]]])}
    rewards = {"time": (["ego"], [-1, 0], {-1: "waiting"})}
    why = Plan(mdp(["creep", "go"], {"ego": ["line", "done"]}, moves, rewards, discount=0.95)).why(brief=True)
    assert (
        why.lines[1]
        == "Why not creep? Going leads less often to waiting (2.0 steps on average, against 2.6)."
    )


def test_a_ruinous_penalty_does_not_turn_a_small_difference_into_a_tie():
    model = junction(crash=(0, 0, 0.3), delay=(1, 1.05, 0), actions=("wait", "brake", "go"))
    crash = replace(model.rewards[0], values=model.rewards[0].values * 1e7, says={})
    why = Plan(replace(model, rewards=(crash, model.rewards[1]))).why()
    assert (why.verdict, why.value - why.runner_up_value) == ("best", pytest.approx(0.05, abs=1e-3))


def test_a_tie_is_called_a_tie():
    plan = Plan(junction(crash=(0, 0, 0.3), delay=(1, 1, 0), actions=("wait", "stop", "go")))
    why = plan.why()
    assert (why.verdict, why.runner_up, why.terms) == ("tie", "stop", ())
    assert why.text.startswith(
        "There is a tie: it is equally good to wait and to stop. Why not go? Waiting avoids"
    )
    assert plan.why(versus="stop").text == "There is a tie: it is equally good to wait and to stop."
    assert [reason.term for reason in plan.why(versus="go").terms] == ["crash"]


@pytest.mark.parametrize("keep", [0, 1])
def test_rewards_that_never_vary_make_a_tie(keep):
    model = junction()
    flat = [replace(term, values=np.full(3, 5.0), says={}) for term in model.rewards[:keep]]
    why = Plan(replace(model, rewards=tuple(flat))).why()
    assert (why.verdict, why.value) == ("tie", pytest.approx(100 * keep))


def test_a_single_action_needs_no_reason():
    why = Plan(junction(crash=(0,), delay=(1,), actions=("wait",))).why()
    assert (why.verdict, why.value, why.runner_up, why.terms) == ("only", pytest.approx(-1), None, ())
    assert why.text == "The only action is to wait, so there is no choice to explain."


def test_asking_why_not_the_best_action_gives_its_proof():
    plan = Plan(junction())
    assert plan.why(versus="wait") == plan.why()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"versus": "Go"}, "no action 'Go'; did you mean 'go'"),
        ({"state": {"egg": "hit"}}, "no feature 'egg'; did you mean 'ego'"),
        ({"state": {"ego": "lane"}}, "ego has no value 'lane'"),
        ({"steps_left": 0}, "steps left must be from 1"),
    ],
)
def test_a_bad_question_is_refused(question, message):
    with pytest.raises(InputError, match=message):
        Plan(junction()).why(**question)


def test_a_state_must_name_what_the_start_leaves_open():
    with pytest.raises(InputError, match="needs a value for h0"):
        Plan(random_mdp(0)).why({"h1": "v0", "h2": "v0"})
