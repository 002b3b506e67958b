import itertools

import numpy as np
import pytest
import reference_values as reference
from known_faults import CASES
from random_models import random_beliefs, random_model

import sip_ros
from sip_ros import InputError
from sip_ros.precompute.base import Base
from sip_ros.precompute.rounds import Rounds
from sip_ros.precompute.tuning import FEWEST_AUDITED
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.vectors.layer import COUNT
from sip_ros.tables.game import MAX_EXACT


def saved(tables, path):
    tables.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("shared_from", [0, 2**16])
def test_the_same_seed_gives_the_same_bytes_on_any_number_of_cores(tmp_path, monkeypatch, shared_from):
    monkeypatch.setattr("sip_ros.solve.pomdp.lower.SHARED_FROM", shared_from)
    monkeypatch.setattr("sip_ros.solve.pomdp.workers.LONGEST", 32)  # so that workers are added
    files = []
    for cores, seed in ((1, 0), (3, 0), (3, 1)):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, cores=cores: range(cores))
        tables = sip_ros.build(reference.model("signal"), ["ks:3", "ge:0.5", "my:2"], seed=seed)
        files.append(saved(tables, tmp_path / "signal.tables"))
        found = tables.explain(reference.beliefs("signal")).shares
        assert reference.matches(
            found, reference.expected("signal", "ks:3", "shapley", tables.features), "signal"
        ).all()
    assert files[0] == files[1] != files[2]


def test_a_slower_machine_gives_the_same_bytes(tmp_path, monkeypatch):
    quick = saved(sip_ros.build(reference.model("signal")), tmp_path / "quick")
    monkeypatch.setattr("time.monotonic", itertools.count(step=0.1).__next__)
    assert saved(sip_ros.build(reference.model("signal")), tmp_path / "slow") == quick


def test_a_rough_base_on_a_vast_model_loses_nothing_in_the_tables(monkeypatch, tmp_path):
    monkeypatch.setattr("sip_ros.precompute.beliefs.VAST", 0)
    audit = Base.audit  # as if rare beliefs were far off
    monkeypatch.setattr(Base, "audit", lambda base: audit(base)._replace(error=20.0))
    sip_ros.build(reference.model("signal"), "ks:1", reasons=False).save(tmp_path / "t")
    tables = sip_ros.load_tables(tmp_path / "t")
    found = tables.explain(reference.beliefs("signal"))
    assert np.isfinite(found.q).all()
    expected = reference.expected("signal", "ks:1", "shapley", tables.features)
    assert reference.matches(found.shares, expected, "signal").all()


def test_an_unfinished_base_states_the_error_of_a_share(monkeypatch):
    model = random_model(5, hidden=4, observed=0, values=(2,), discount=0.8)
    beliefs = random_beliefs(model, 200)
    exact = sip_ros.build(model, "ks:2", reasons=False).explain(beliefs).shares
    monkeypatch.setattr("sip_ros.solve.pomdp.lower.MAX_BYTES", 2**11)
    tables = sip_ros.build(model, "ks:2", reasons=False)
    record, found = tables.packed.record, tables.explain(beliefs)
    assert record.stopped_by == "size"
    assert record.base_error / 4 <= tables.packed.ratings["ks:1"].error < record.base_error
    assert (np.abs(found.shares - exact) <= found.error[:, None]).mean() >= 0.95


def test_tiger_tends_to_its_ceiling_which_qmdp_would_forbid():
    tables = sip_ros.build(reference.model("tiger"), ["ks:200", "ge:0.995"])
    found = tables.explain([0.5, 0.5], "ks:200")
    assert found.total == pytest.approx(180.63, abs=0.05)
    assert found.ceiling == pytest.approx(180.63, abs=0.05)
    # Told once, it opens the right door; and again each time that it is told.
    once = 10 + 0.95 * 19.3714 - 19.3714
    assert tables.explain([0.5, 0.5], "ge:0.995").total == pytest.approx(once / (1 - 0.95 * 0.995), abs=0.1)


def test_a_finer_precision_gives_a_smaller_error_and_larger_tables(tmp_path):
    coarse, fine = (sip_ros.build(reference.model("signal"), precision=p) for p in (0.5, 0.02))
    assert fine.packed.ratings["ks:3"].error <= 0.021 < coarse.packed.ratings["ks:3"].error <= 0.51
    assert 3 * len(saved(coarse, tmp_path / "a")) < len(saved(fine, tmp_path / "b"))


def test_with_no_time_it_says_so_and_its_error_is_honest():
    tables = sip_ros.build(reference.model("signal"), ["ks:3", "ge:0.75"], seconds=1e-6)
    assert tables.packed.record.stopped_by == "time"
    for probe in ("ks:1", "ks:3", "ge:0.75"):
        found = tables.explain(reference.beliefs("signal"), probe)
        wrong = np.abs(found.shares - reference.expected("signal", probe, "shapley", tables.features))
        assert (wrong <= found.error[:, None]).mean() >= 0.95


def test_with_no_time_most_of_many_subsets_are_skipped_and_the_error_stays_honest(tmp_path):
    model, probes = random_model(3, hidden=5, observed=1, values=(2,), discount=0.7), ["ks:3", "ge:0.5"]
    beliefs, exact = random_beliefs(model, 200), sip_ros.build(model, probes, seconds=5, reasons=False)
    sip_ros.build(model, probes, precision=1e-5, seconds=1e-6, reasons=False).save(tmp_path / "t")
    tables = sip_ros.load_tables(tmp_path / "t")
    packed = tables.packed
    for probe in probes:
        vectors = np.add.reduceat(packed.levels[probe].cells[:, COUNT], packed.index.first[:-1:2])
        assert 0 < np.count_nonzero(vectors) <= 10
        found = tables.explain(beliefs, probe)
        wrong = np.abs(found.shares - exact.explain(beliefs, probe).shares)
        assert (wrong <= found.error[:, None]).mean() >= 0.95


def test_with_no_time_only_a_few_beliefs_are_audited(monkeypatch):
    audited, gaps = [], LowerBound.gaps
    monkeypatch.setattr(
        LowerBound,
        "gaps",
        lambda self, roots, *more: audited.append(len(roots.cells)) or gaps(self, roots, *more),
    )
    sip_ros.build(reference.model("tiger"))  # the first build of a process also builds a small model
    audited.clear()
    sip_ros.build(reference.model("signal"), seconds=1e-6)
    assert sum(audited) == FEWEST_AUDITED


def test_recorded_beliefs_are_learnt_exactly():
    beliefs, model = reference.beliefs("signal")[1:2], reference.model("signal")
    errors = [
        abs(sip_ros.build(model, precision=1, seed=seed, beliefs=given).explain(beliefs).value[0] + 1.2465)
        for given in (beliefs, None)
        for seed in range(8)
    ]
    assert np.mean(errors[:8]) < np.mean(errors[8:])


def test_recorded_beliefs_may_be_given_by_name(tmp_path):
    model = sip_ros.load_model(CASES / "gate_penalty.yaml")
    named, flat = [{"ego": "before", "lane": "busy"}], [[0, 1, 0, 0]]
    files = [saved(sip_ros.build(model, beliefs=given), tmp_path / "t") for given in (named, flat, None)]
    assert files[0] == files[1] != files[2]


def test_a_model_with_nothing_hidden_has_nothing_to_ask():
    model = sip_ros.model_from_arrays(np.array([np.eye(2), np.eye(2)[::-1]]), None, np.eye(2), discount=0.9)
    found = sip_ros.build(model, ["ks:3", "my:2", "ge:0.5"]).explain([0, 1])
    assert (found.shares.shape, found.total, found.ceiling) == ((0,), 0, 0)
    assert found.value == pytest.approx(10)


def test_equal_rewards_raise_no_question():
    even = np.full((2, 2, 2), 0.5)
    found = sip_ros.build(sip_ros.model_from_arrays(even, even, np.full((2, 2), 3.0), discount=0.9)).explain(
        [0.5, 0.5]
    )
    assert (found.total, found.opacity[0]) == (0, 0)
    assert found.value == pytest.approx(30)


def test_past_the_limit_of_features_shares_are_sampled_with_their_error(monkeypatch):
    model = random_model(3, hidden=4, observed=0, values=(2,), discount=0.6)
    beliefs = random_beliefs(model, 50)
    exact = sip_ros.build(model, ["ks:2"]).explain(beliefs)
    monkeypatch.setattr("sip_ros.tables.game.MAX_EXACT", 3)
    sampled = sip_ros.build(model, ["ks:2"]).explain(beliefs)
    assert (sampled.standard_error[exact.total > 0.1] > 0).all()
    assert (np.abs(sampled.shares - exact.shares) <= sampled.error[:, None]).mean() >= 0.95
    np.testing.assert_allclose(sampled.shares.sum(axis=1), sampled.total)


def test_a_model_of_many_features_is_explained(tmp_path):
    """Guess the first of many coins, which stay as they fell. Only that one matters."""
    coins = MAX_EXACT + 1
    lines = ["discount: 0.5", "actions: [heads, tails]", "features:"]
    lines += [f"  c{k}: {{values: [heads, tails], next: same}}" for k in range(coins)]
    lines += ["sensors: {none: {values: [blank], reads: [{then: blank}]}}", "rewards:", "  right:"]
    lines += [f"    - {{when: {{c0: {side}, action: {side}}}, value: 1}}" for side in ("heads", "tails")]
    (tmp_path / "coins.yaml").write_text("\n".join(lines))
    sip_ros.build(sip_ros.load_model(tmp_path / "coins.yaml"), ["ks:1"], reasons=False).save(tmp_path / "t")
    tables = sip_ros.load_tables(tmp_path / "t")
    found = tables.explain(np.full(2**coins, 0.5**coins))
    assert len(tables.subsets) < 2**coins / 4
    np.testing.assert_allclose(found.shares, np.eye(coins)[0], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"probes": ["ks:0"]}, "from 1 to 200"),
        ({"probes": ["ks:2.5"]}, "whole number"),
        ({"probes": ["ge:1"]}, "from 0 to 0.995"),
        ({"probes": ["ks3"]}, "is not a probe"),
        ({"precision": 0}, "precision must be a positive"),
        ({"precision": float("nan")}, "precision must be a positive"),
        ({"seconds": -1}, "time must be a positive"),
        ({"seed": -1}, "seed must not be negative"),
        ({"beliefs": [[1, 0, 0]]}, r"shape \(n, 2\)"),
        ({"beliefs": [[0.5, 0.49], [0.5, 0.4]]}, "recorded belief 1"),
        ({"beliefs": [[1, 0], [np.nan, 1]]}, "recorded belief 1"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(InputError, match=words):
        sip_ros.build(reference.model("tiger"), **options)


def test_a_finite_horizon_is_refused_with_the_fix():
    with pytest.raises(InputError, match=r"horizon of 3.*--discount"):
        sip_ros.build(sip_ros.load_model("courses"))


def test_levels_that_are_pressed_for_time_begin_small_and_stay_honest(monkeypatch):
    monkeypatch.setattr("sip_ros.precompute.schedule.Rounds", lambda job, audit, _: Rounds(job, audit, True))
    tables = sip_ros.build(reference.model("signal"))
    found = tables.explain(reference.beliefs("signal"))
    wrong = np.abs(found.shares - reference.expected("signal", "ks:3", "shapley", tables.features))
    assert tables.packed.record.stopped_by == "time"
    assert (wrong <= found.error[:, None]).all()
    assert found.error[0] < 2 * tables.packed.record.precision
