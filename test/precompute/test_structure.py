"""What a build saves on alike features, on states that no plan can tell apart, and on vast models."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import reference_values as reference
from random_models import random_beliefs, random_model

import sip_ros
from sip_ros.precompute.chain import Measured, in_shares
from sip_ros.precompute.level import BARE
from sip_ros.precompute.symmetry import alike_features
from sip_ros.solve.lumping import find_lumps
from sip_ros.solve.problem import pose
from sip_ros.tables.game import Game

CAR = """
  {name}:
    values: [clear, near, busy]
    start: {{clear: {start}, near: 0.2, busy: {rest}}}
    next:
      - {{when: {{{name}: busy}}, then: {{clear: {leaves}, busy: {stays}}}}}
      - {{when: {{{name}: near}}, then: {{near: 0.5, busy: 0.5}}}}
      - {{then: {{clear: 0.95, near: 0.05}}}}"""


def cars(folder, start=0.6, leaves=0.5, hit=-9, sight=None):
    """Three cars, of which the arguments describe the last. The first has a sensor."""
    text = "discount: 0.7\nactions: [wait, go]\nfeatures:\n  ego:\n    values: [before, through]\n    observed: true\n"
    text += "    start: before\n    next: [{when: {action: go}, then: through}, {then: same}]"
    for name, first, out in (("a", 0.6, 0.5), ("b", 0.6, 0.5), ("c", start, leaves)):
        text += CAR.format(name=name, start=first, rest=0.8 - first, leaves=out, stays=1 - out)
    text += "\nsensors:"
    for name, right in {"a": 0.8, **({"c": sight} if sight else {})}.items():
        reads = f"{{same as {name}: {right}, uniform: {1 - right}}}"
        text += f"\n  see_{name}: {{values: [clear, near, busy], reads: {reads}}}"
    text += "\nrewards:\n  time: [{when: {ego: before}, value: -1}]"
    for name, cost in (("a", -9), ("b", -9), ("c", hit)):
        text += f"\n  hit_{name}: [{{when: {{ego: before, action: go, {name}: busy}}, value: {cost}}}]"
    (folder / "cars.yaml").write_text(text)
    return sip_ros.load_model(folder / "cars.yaml")


@pytest.mark.parametrize(
    ("last", "alike"),
    [
        ({}, [[1, 2]]),
        ({"sight": 0.8}, [[0, 2]]),
        ({"sight": 0.800001}, []),
        ({"start": 0.600001}, []),
        ({"leaves": 0.500001}, []),
        ({"hit": -9.000001}, []),
    ],
)
def test_features_are_alike_only_if_nothing_tells_them_apart(tmp_path, last, alike):
    assert alike_features(pose(cars(tmp_path, **last))) == alike


def test_copied_subsets_answer_as_those_that_are_backed_up(tmp_path, monkeypatch):
    model = cars(tmp_path)
    copied = sip_ros.build(model, ["ks:3", "ge:0.5"], precision=0.02, reasons=False)
    monkeypatch.setattr("sip_ros.precompute.job.alike_features", lambda _: [])
    whole = sip_ros.build(model, ["ks:3", "ge:0.5"], precision=0.02, reasons=False)
    beliefs = random_beliefs(model, 100)
    assert not copied.packed.falls_back
    for probe in ("ks:3", "ge:0.5"):
        expected = whole.explain(beliefs, probe).shares
        assert np.abs(expected[:, 1] - expected[:, 2]).max() > 0.2
        np.testing.assert_allclose(copied.explain(beliefs, probe).shares, expected, atol=0.02)


def test_states_are_lumped_unless_a_later_step_can_tell_them_apart():
    """Two chains of three states lead to a light and to a dark one; a third, to another dark one."""
    onward = np.eye(12)[[1, 2, 3, 3, 5, 6, 7, 7, 9, 10, 11, 11]]
    lit = np.eye(2)[(np.arange(12) == 3).astype(int)]
    problem = pose(sip_ros.model_from_arrays(onward[None], lit[None], np.ones((1, 12)), discount=0.5))
    lumps = find_lumps(problem, [])
    assert len({*lumps[:4]}) == 4 == lumps.max()
    assert len({*lumps[4:]}) == 1
    assert len({*find_lumps(problem, [(np.arange(12) == 7).astype(np.int32)])[4:]}) == 5


def test_the_rules_for_vast_models_meet_the_reference(monkeypatch):
    monkeypatch.setattr("sip_ros.precompute.beliefs.VAST", 0)
    tables = sip_ros.build(reference.model("signal"), reasons=False)
    found, record = tables.explain(reference.beliefs("signal")), tables.packed.record
    expected = reference.expected("signal", "ks:3", "shapley", tables.features)
    assert record.stopped_by == "precision"
    assert tables.packed.ratings["ks:3"].error <= record.precision
    assert reference.matches(found.shares, expected, "signal").all()


@pytest.mark.parametrize(
    ("deep", "shallow", "is_precise"), [(0, 0.005, True), (0, 0.02, False), (0.001, 0, False)]
)
def test_a_vast_base_may_keep_holes_only_if_they_are_rare_and_shallow(monkeypatch, deep, shallow, is_precise):
    monkeypatch.setattr("sip_ros.precompute.beliefs.VAST", 0)
    monkeypatch.setattr("sip_ros.clock.now", itertools.count(step=0.5).__next__)

    def gains(_, roots, exploration, tolerance, backups, deadline):
        places = np.arange(backups) / backups
        return np.where(places < deep, 5.5, np.where(places < shallow, 2.5, 0.5))

    monkeypatch.setattr("sip_ros.solve.pomdp.lower.LowerBound.mend", gains)
    record = sip_ros.build(reference.model("tiger"), "ks:1", precision=1, reasons=False).packed.record
    assert (record.stopped_by == "precision") == is_precise


def test_the_rules_for_vast_models_agree_with_the_usual_ones_within_their_error(monkeypatch):
    model = random_model(3, hidden=4, observed=0, values=(2, 3), discount=0.8)
    beliefs = random_beliefs(model, 2000)
    exact = sip_ros.build(model, "ks:2", reasons=False)
    monkeypatch.setattr("sip_ros.precompute.beliefs.VAST", 0)
    tables = sip_ros.build(model, "ks:2", precision=3 * exact.packed.record.precision, reasons=False)
    found = tables.explain(beliefs)
    assert tables.packed.record.stopped_by == "precision"
    assert np.mean(np.abs(found.shares - exact.explain(beliefs).shares) > found.error[:, None]) < 0.03


def test_the_error_of_a_vast_model_holds_at_beliefs_that_no_run_leads_to():
    """Few training beliefs are random there, and a test like them would pass levels that are far off at the rest."""
    model = sip_ros.load_model(Path(__file__).parents[2] / "benchmarks" / "models" / "roundabout.yaml")
    rng, beliefs = np.random.default_rng(0), np.ones((1000, 1))
    for feature in model.features:
        marginals = rng.dirichlet(np.full(len(feature.values), 0.5), len(beliefs))
        if feature.observed:
            marginals = marginals == marginals.max(axis=1, keepdims=True)
        beliefs = (beliefs[:, :, None] * marginals[:, None]).reshape(len(beliefs), -1)
    one, other = (sip_ros.build(model, seed=seed, reasons=False).explain(beliefs) for seed in (0, 1))
    assert np.mean(np.abs(one.shares - other.shares) > one.error[:, None]) < 0.01


def test_a_subset_counts_by_its_weight_in_a_share():
    exact, wrong = (Measured(BARE, 0.0, 0.0, np.full(100, residual)) for residual in (0.0, 0.6))
    shapley = Game(3, ()).shapley  # of the subsets (), (0,), (1,), (2,), (0, 1) and so on
    assert in_shares([exact, wrong, *[exact] * 6], shapley) == pytest.approx(0.6 / 3)
    assert in_shares([exact, exact._replace(inherited=0.3), *[exact] * 6], shapley) == pytest.approx(0.1)
    assert in_shares([wrong] * 8, shapley) == pytest.approx(0)


def test_levels_stand_on_a_base_that_they_could_not_learn_again(monkeypatch):
    """Whole levels that are trained on too few beliefs lose most of what the base knows."""
    monkeypatch.setattr("sip_ros.precompute.job.Job.affordable", lambda *_, **__: 256.0)
    tables = sip_ros.build(reference.model("signal"), reasons=False)
    expected = reference.expected("signal", "ks:3", "shapley", tables.features)
    assert tables.packed.falls_back
    assert reference.matches(tables.explain(reference.beliefs("signal")).shares, expected, "signal").all()
