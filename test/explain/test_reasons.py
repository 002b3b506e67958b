import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from random_models import random_beliefs, random_model
from scipy.sparse import csr_array, identity
from small_mdps import as_mdp, indicators, named, rescaled, with_few_values

import sip_ros
from sip_ros.errors import InputError
from sip_ros.explain.tables import Tables
from sip_ros.explain.why.reasons import Reasons
from sip_ros.model.factored import Factor, Role, Slot
from sip_ros.model.flat import flatten
from sip_ros.model.load import BUILT_IN
from sip_ros.model.policy import Policy
from sip_ros.model.simulate import Simulator
from sip_ros.precompute import tuning
from sip_ros.solve.occupancy import Evaluated
from sip_ros.solve.scenarios import find_scenarios

REFERENCE = Path(__file__).parents[1] / "reference"


@cache
def built(name):
    return sip_ros.build(
        sip_ros.load_model(name if name in BUILT_IN else REFERENCE / f"{name}.pomdpx"), "ks:1"
    )


@cache
def random_tables(seed):
    return sip_ros.build(with_few_values(random_model(seed, values=(2,)), seed), "ks:1")


@pytest.mark.parametrize("name", ["tiger", "signal", "two_lanes"])
def test_occupancy_times_reward_gives_the_reference_q(name):
    tables, reference = built(name), json.loads((REFERENCE / f"{name}.json").read_text())
    lookup, reward = Reasons(tables.packed), find_scenarios(tables.model).reward
    for case in reference["cases"]:
        found = np.array(lookup.occupancies(np.array(case["belief"], float)).discounted) @ reward
        expected = [case["q"][action] for action in tables.actions]
        np.testing.assert_allclose(found, expected, atol=1e-3 * reference["reward_span"], rtol=0.02)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_action_is_that_of_explain_and_the_proof_holds(name):
    tables = built(name)
    proved = 0
    for belief in tables.packed.beliefs(tables.packed.sample)[:200]:
        seen = tables.explain(belief)
        for why in (tables.why(belief), tables.why(belief, brief=True)):
            assert why.action == seen.action
            assert why.verdict in ("best", "tie")
            assert why.value == pytest.approx(seen.value, abs=1e-3 * np.ptp(flatten(tables.model).reward))
            if why.verdict == "best":
                proved += 1
                assert why.runner_up_value < why.worth <= why.value + 1e-9
    assert proved > 100


@pytest.mark.parametrize("seed", range(5))
def test_an_explanation_is_sufficient_and_no_smaller_set_is(seed):
    tables = random_tables(seed)
    lookup, scenarios = Reasons(tables.packed), find_scenarios(tables.model)
    for belief in random_beliefs(tables.model, 20):
        why, visits = tables.why(belief), np.array(lookup.occupancies(belief).discounted)
        own = visits[tables.actions.index(why.action)]
        assert own @ scenarios.reward == pytest.approx(why.value)
        assert why.value == pytest.approx(tables.explain(belief).value, abs=0.05)
        if why.verdict == "best":
            floor, gains = why.value - own @ scenarios.excess, np.sort(own * scenarios.excess)[::-1]
            assert floor + sum(reason.gain for reason in why.terms) > why.runner_up_value
            assert floor + gains[: len(why.terms) - 1].sum() <= why.runner_up_value + 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_scaling_and_shifting_the_rewards_changes_nothing(seed):
    tables = random_tables(seed)
    other = sip_ros.build(rescaled(tables.model, 64, (1000, -30, 5)), "ks:1")
    for belief in random_beliefs(tables.model, 10):
        before, after = tables.why(belief), other.why(belief)
        assert (after.action, after.runner_up) == (before.action, before.runner_up)
        assert [reason.term for reason in after.terms] == [reason.term for reason in before.terms]
        assert [r.occupancy for r in after.terms] == pytest.approx(
            [r.occupancy for r in before.terms], abs=0.02
        )


@pytest.mark.parametrize("name", ["tiger", "two_lanes"])
def test_occupancies_agree_with_simulation(name):
    tables, flat = built(name), flatten(built(name).model)
    counts, holds = Reasons(tables.packed).occupancies(flat.start), indicators(tables.model)[0]

    def choose(_, beliefs, __):
        return tables.explain(beliefs).action_index

    run = Simulator(flat).run(choose, 3000, counts.steps, np.random.default_rng(0))
    visits = np.array([holds[step.actions, step.states].mean(axis=0) for step in run])
    first = tables.explain(flat.start).action_index
    discounted = flat.discount ** np.arange(counts.steps) @ visits
    np.testing.assert_allclose(counts.discounted[first], discounted, atol=0.05, rtol=0.02)
    np.testing.assert_allclose(counts.plain[first], visits.sum(axis=0), atol=0.1, rtol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_perfect_sensors_give_the_explanation_of_the_mdp(seed):
    model = with_few_values(random_model(seed, observed=0), seed)
    readings = [
        Factor((Slot(Role.SENSOR, at),), (Slot(Role.NEXT, at),), csr_array(identity(len(one.values))))
        for at, one in enumerate(model.variables)
    ]
    sensors = tuple(replace(one, name=f"see_{one.name}") for one in model.variables)
    tables = sip_ros.build(replace(model, sensors=sensors, readings=tuple(readings)), "ks:1", precision=1e-4)
    plan = sip_ros.Plan(as_mdp(model))
    for state, belief in enumerate(np.eye(model.states)):
        for brief in (False, True):
            found, expected = tables.why(belief, brief=brief), plan.why(named(model, state), brief=brief)
            assert (found.action, found.runner_up) == (expected.action, expected.runner_up)
            assert [reason[:2] for reason in found.terms] == [reason[:2] for reason in expected.terms]
            assert [r.occupancy for r in found.terms] == pytest.approx(
                [r.occupancy for r in expected.terms], abs=1e-3
            )


def test_a_huge_penalty_does_not_turn_small_differences_into_ties():
    model = built("cross").model
    harsh = [replace(term, values=np.where(term.values < -50, -1e6, term.values)) for term in model.rewards]
    tables = sip_ros.build(replace(model, rewards=tuple(harsh)), "ks:1")
    why = tables.why(flatten(model).start)
    assert why.verdict == "best"
    assert why.value >= -20 - 1e-6  # what waiting for ever is worth


def test_an_imported_policy_is_described_and_not_excused():
    """It listens for ever, even when it knows where the tiger is."""
    model = built("tiger").model
    stubborn = Policy(csr_array([[-20.0, -20.0]]), np.array([0]), np.array([-1]))
    tables = sip_ros.build(model, "ks:1", policy=stubborn)
    unsure, sure = tables.why([0.5, 0.5]), tables.why([1, 0])
    assert (unsure.verdict, unsure.action, unsure.value) == ("best", "listen", pytest.approx(-20))
    assert "a plan that is worth 39.3" in unsure.text
    assert (sure.verdict, sure.action, sure.runner_up, sure.terms) == ("unproven", "listen", "open_right", ())
    assert "to open right and then follow the policy is worth 11.00 more" in sure.text


def test_the_end_of_a_run_is_a_tie():
    tables = built("light")
    assert tables.why(np.eye(tables.states)[-1]).text.startswith("There is a tie")


def test_saved_tables_give_the_same_explanation(tmp_path):
    tables, start = built("light"), flatten(built("light").model).start
    tables.save(tmp_path / "light.tables")
    assert sip_ros.load_tables(tmp_path / "light.tables").why(start) == tables.why(start)


def test_tables_without_occupancies_say_so(monkeypatch):
    model = built("tiger").model
    declined = sip_ros.build(model, "ks:1", reasons=False)
    monkeypatch.setattr(tuning, "REASON_BYTES", 100)
    for tables in (declined, sip_ros.build(model, "ks:1")):
        why = tables.why([0.5, 0.5], "open_right")
        assert (why.verdict, why.action, why.runner_up, why.terms) == (
            "unavailable",
            "listen",
            "open_right",
            (),
        )
        assert "cannot say why" in why.text


@pytest.mark.parametrize("name", Evaluated._fields)
def test_damaged_occupancies_are_refused(name):
    packed = built("tiger").packed
    damaged = Tables(replace(packed, reasons={**packed.reasons, name: packed.reasons[name][:-1]}))
    with pytest.raises(InputError, match="damaged occupancies"):
        damaged.why([0.5, 0.5])


def test_a_bad_belief_is_refused():
    with pytest.raises(InputError, match="sum to"):
        built("tiger").why([0.5, 0.2])
