import math

import numpy as np
import pytest
from random_models import random_model

from sip_ros.advise.rollouts import planner, play, probed
from sip_ros.model.flat import flatten
from sip_ros.model.load import BUILT_IN, load_model
from sip_ros.model.simulate import final_states
from sip_ros.study import consistency, counterfactual, driving, measures, paper
from sip_ros.study.results import Table
from sip_ros.study.scenarios import shares_of
from sip_ros.study.setting import Study

MODELS = {name: load_model(name) for name in BUILT_IN}


@pytest.fixture(scope="module")
def study():
    return Study(list(MODELS.values()), samples=100)


def rows(results, name):
    return [row for one in results if isinstance(one, Table) and one.name == name for row in one.rows]


def test_the_built_in_models_have_the_papers_sizes_and_are_worded():
    assert [model.states for model in MODELS.values()] == [12, 12, 24, 36]
    for name, model in MODELS.items():
        assert model.actions == (("wait", "move", "turn") if name == "cross" else ("stop", "edge", "go"))
        assert all(feature.label for feature in model.features)
        assert all(set(term.values) - {0} == set(term.says) for term in model.rewards)


def test_the_policies_drive_sensibly(study):
    found = rows(driving.run(study), "driving")
    for name in BUILT_IN:
        own, informed, reckless, *_ = (row for row in found if row["model"] == name)
        assert informed["collisions"] == 0 <= own["collisions"] < 0.007 < 0.1 < reckless["collisions"]
        assert own["finished"] > 0.99
        assert reckless["steps"] < own["steps"] < 1.8 * informed["steps"]
        assert reckless["return"] < own["return"] < informed["return"]


def test_cross_moves_twice_only_if_it_can_count_on_a_second_look(study):
    found = {
        row["probe"]: row
        for row in rows(counterfactual.run(study), "counterfactual")
        if row["model"] == "cross"
    }
    assert [found[probe]["{move, move}"] for probe in ("none", "ks:1", "my:3")] == [0, 0, 0]
    assert found["ks:2"]["{move, move}"] == pytest.approx(0.6 * 0.6, abs=0.03)  # both lanes are clear in turn
    assert found["none"]["{wait, turn}"] == 1
    assert found["ks:1"]["{turn}"] == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("probe", ["ks:1", "ks:3", "ge:0.85", "my:3"])
def test_a_probed_policy_earns_what_the_tables_say(study, probe):
    model, rng = MODELS["cross"], np.random.default_rng(1)
    tables, flat = study.tables(model), flatten(model)
    returns = play(flat, probed(tables, probe, rng), 40_000, rng).returns
    stated = tables.explain(flat.start, probe)
    assert returns.mean() == pytest.approx(
        stated.value + stated.total, abs=4 * returns.std() / 200 + stated.error
    )


@pytest.mark.parametrize("near", [0.1, 0.3, 0.5])
def test_the_light_is_in_question_only_when_it_may_have_turned_green(study, near):
    beliefs = [
        np.kron([0, 1, 0, 0], np.kron(light, [1 - near, near])) for light in ([1, 0, 0], [0.5, 0.5, 0])
    ]
    red, (light, car) = study.tables(MODELS["light"]).explain(beliefs).opacity
    assert red.tolist() == [0, 0]
    assert light > 0.5 > 0.3 > car > 0.12


def test_shares_agree_over_30_seeds_within_the_stated_error():
    found = rows(consistency.run(Study([MODELS["cross"]], samples=40)), "error")
    assert [row["probe"] for row in found] == ["ks:3", "ge:0.85", "my:3"]
    assert all(row["within_error"] >= 0.99 for row in found)


def test_a_scenarios_influence_is_that_of_its_trajectory(study):
    tables, scenarios = study.tables(MODELS["left"]), study.scenarios(MODELS["left"])
    at = int(np.diff(scenarios.firsts).argmax())
    steps = [
        {"belief": scenarios.beliefs[step], "action": tables.actions[scenarios.actions[step]]}
        for step in range(*scenarios.firsts[at : at + 2])
    ]
    np.testing.assert_allclose(shares_of(tables, scenarios, "ks:3").ioi[at], tables.influence(steps).shares)
    assert not (scenarios.beliefs @ final_states(flatten(tables.model))).any()


def test_a_model_with_no_end_is_played_until_its_discount_runs_out():
    model = random_model(2, observed=0)
    tables, flat = Study([model]).tables(model), flatten(model)
    runs = play(flat, planner(tables), 4000, np.random.default_rng(0))
    assert not runs.finished.any()
    assert runs.returns.mean() == pytest.approx(tables.explain(flat.start).value, abs=runs.returns.std() / 12)


def test_the_measures_have_their_known_values():
    first, second = np.array([[1, 2, 3], [1, 2, 3], [0, 0, 0]]), np.array([[1, 3, 2], [4, 5, 6], [1, 2, 3]])
    assert measures.rank_agreement(first, second) == (pytest.approx(2 / 3), 2)
    assert measures.rank_agreement(first[:, :1], second[:, :1]) == (None, 0)
    assert measures.consistency(np.array([[[0.0, 0.0]], [[0.6, 0.8]]])) == pytest.approx(-math.log(0.25))
    assert measures.consistency(np.full((30, 2, 2), 0.1)) == math.inf


def test_the_papers_figures_go_only_with_the_built_in_models():
    assert paper.published(MODELS["light"], "ks:3", "my:3", quantity="IoI") == 0.79
    assert paper.published(load_model("light", discount=0.5), "ks:3") is None
