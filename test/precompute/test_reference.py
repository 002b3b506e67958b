"""Known values, at default settings."""

import numpy as np
import pytest
import reference_values as reference

import sip_ros

pytestmark = pytest.mark.parametrize("name", reference.NAMES)


@pytest.mark.parametrize("seed", range(5))
def test_a_default_build_matches_every_ks_value(name, seed):
    tables, cases = sip_ros.build(reference.model(name), seed=seed), reference.known(name)["cases"]
    assert tables.packed.record.stopped_by == "precision"
    for probe in ("ks:1", "ks:2", "ks:3"):
        found = tables.explain(reference.beliefs(name), probe)
        for numbers, known in (
            (found.value, [case["value"] for case in cases]),
            (found.ceiling, [case["ceiling"] for case in cases]),
            (found.q, [[case["q"][action] for action in tables.actions] for case in cases]),
            (found.subsets, reference.expected(name, probe, "subsets", tables.subsets)),
            (found.shares, reference.expected(name, probe, "shapley", tables.features)),
        ):
            assert reference.matches(numbers, known, name).all()


@pytest.mark.parametrize(("probe", "least"), [("ge:0.75", 1.0), ("my:3", 0.9)])
def test_the_other_strategies_match(name, probe, least):
    tables = reference.tables(name)
    found = tables.explain(reference.beliefs(name), probe)
    subsets = reference.matches(
        found.subsets, reference.expected(name, probe, "subsets", tables.subsets), name
    )
    shares = reference.matches(
        found.shares, reference.expected(name, probe, "shapley", tables.features), name
    )
    assert min(subsets.mean(), shares.mean()) >= least


@pytest.mark.parametrize("probe", ["ks:1", "ks:2", "ks:3", "ge:0.75", "my:3"])
def test_the_stated_error_covers_the_true_one_and_is_not_huge(name, probe):
    tables = reference.tables(name)
    found = tables.explain(reference.beliefs(name), probe)
    wrong = np.abs(found.shares - reference.expected(name, probe, "shapley", tables.features))
    assert (wrong <= found.error[:, None]).mean() >= 0.95
    assert found.error.max() <= 0.001 * reference.known(name)["reward_span"]


@pytest.mark.parametrize("probe", ["ks:3", "my:3"])
@pytest.mark.parametrize("states", ["belief", "hindsight"])
def test_influence_matches(name, probe, states):
    tables = reference.tables(name)
    for trajectory in reference.known(name)["trajectories"]:
        found = tables.influence(trajectory["steps"], probe, hindsight=states == "hindsight")
        known, of_span = trajectory["ioi"][probe][states], 0.003 * len(trajectory["steps"])
        assert reference.matches(
            found.subsets, [known["subsets"][s] for s in tables.subsets], name, of_span
        ).all()
        assert reference.matches(
            found.shares, [known["shapley"][f] for f in tables.features], name, of_span
        ).all()


def test_levels_that_stand_on_the_base_match_too(name, monkeypatch, tmp_path):
    monkeypatch.setattr("sip_ros.precompute.tuning.WHOLE_BYTES", 0)
    sip_ros.build(reference.model(name), ["ks:3", "ge:0.75"]).save(tmp_path / "t.tables")
    tables = sip_ros.load_tables(tmp_path / "t.tables")
    assert tables.packed.falls_back
    for probe in ("ks:2", "ks:3", "ge:0.75"):
        found = tables.explain(reference.beliefs(name), probe).subsets
        assert reference.matches(
            found, reference.expected(name, probe, "subsets", tables.subsets), name
        ).all()
    trajectory = reference.known(name)["trajectories"][0]
    known = [trajectory["ioi"]["ks:3"]["belief"]["shapley"][feature] for feature in tables.features]
    assert reference.matches(tables.influence(trajectory["steps"]).shares, known, name, 0.003).all()
