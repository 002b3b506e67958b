"""Ruinous penalties, distant payoffs and many features, at default settings unless one is named."""

from collections import Counter

import numpy as np
import pytest
from hard_models import hard_model
from known_faults import built, driven, with_penalty
from verdicts import judge

import sip_ros
from sip_ros.explain.why.named_state import named_belief
from sip_ros.model.flat import flatten
from sip_ros.solve.base import solve

PENALTIES = pytest.mark.parametrize("penalty", [-1e5, -1e7, -1e9])


@PENALTIES
def test_a_ruinous_collision_hides_no_question(penalty, tmp_path):
    tables = sip_ros.build(with_penalty("gate_penalty.yaml", "-100000", penalty, tmp_path))
    assert tables.packed.record.stopped_by == "precision"
    found, slight = tables.explain([[0.7, 0.3, 0, 0], [0.9995, 0.0005, 0, 0]])
    assert (found.shares[0], slight.shares[0]) == pytest.approx((16.0, 19.0), rel=0.01)
    assert min(found.opacity[0], slight.opacity[0]) > 0.8
    for belief, chance in (([0.7, 0.3, 0, 0], "70%"), ([0.9995, 0.0005, 0, 0], "99.95%")):
        sentence = f"Waiting. If it knew the far lane was clear ({chance} likely), it would go."
        assert tables.if_it_knew(belief).sentence == sentence
    assert "Waiting avoids a collision (otherwise a chance of 30%)" in tables.why([0.7, 0.3, 0, 0], "go").text


def test_a_slight_doubt_with_slight_stakes_is_settled():
    belief = np.kron([0, 1, 0, 0], np.kron([0.9995, 0.0005, 0], [1, 0]))
    light = built("light")
    found = light.explain(belief)
    assert found.shares[0] > 0.1 * light.packed.ratings["ks:3"].scale
    assert (found.opacity.any(), found.cannot_tell) == (False, False)


@PENALTIES
def test_a_forbidden_action_changes_nothing(penalty, tmp_path):
    model = with_penalty("forbidden_action.pomdp", "-10000000", penalty, tmp_path)
    found = sip_ros.build(model).explain([0.8, 0.2])
    assert (found.action, found.shares[0]) == ("look", pytest.approx(14.47, rel=0.01))
    assert found.opacity[0] > 0.5
    solution = solve(model, seconds=60)
    assert solution.stopped_by == "precision"
    assert (solution.lower, solution.upper) == pytest.approx((4.67, 4.67), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_distant_sign_is_worth_the_walk(seed):
    tables = built("far_sign.yaml", seed=seed)
    found = tables.explain(flatten(tables.model).start, "ks:1")
    assert (found.action, found.shares[0]) == ("out", pytest.approx(100 - 100 * 0.99**24, abs=0.05))


def test_a_build_whose_search_the_clock_cuts_short_claims_no_precision(monkeypatch):
    model = built("far_sign.yaml", seed=0).model
    monkeypatch.setattr("sip_ros.precompute.far_search.FarSearch.run", lambda *_: False)
    assert sip_ros.build(model, seconds=0.3).packed.record.stopped_by == "time"


def test_eight_cars_get_their_questions():
    tables = built("eight_cars.yaml", precision=0.6)
    found = tables.explain(driven(tables))
    assert found.opacity.any(axis=1).mean() > 0.95


def test_the_crosswalk_says_why_not_drive_at_the_pedestrian():
    tables = built("crosswalk.yaml", probes="ks:1", precision=0.3)
    belief = named_belief(tables.model, {"ego_x": "9", "ego_v": "0", "exists": "yes", "ped_y": "8"})
    why = tables.why(belief, brief=True)
    assert (why.action, why.runner_up, why.terms[0].term) == ("hold", "accelerate", "collision")


def test_with_too_many_vectors_for_why_it_keeps_the_most_useful(monkeypatch):
    whole = built("pedestrian")
    monkeypatch.setattr("sip_ros.precompute.tuning.REASON_BYTES", 2**17)
    thinned = sip_ros.build(whole.model)
    assert thinned.packed.reasons["visits"].size < whole.packed.reasons["visits"].size / 2
    beliefs = driven(whole)
    whys = [thinned.why(belief) for belief in beliefs]
    losses = whole.explain(beliefs).value - [why.value for why in whys]
    assert losses.mean() < 0.05 * whole.packed.ratings["ks:1"].scale
    assert all(
        "a plan that is worth" in why.text for why, loss in zip(whys, losses, strict=True) if loss > 0.6
    )


def test_the_error_is_each_beliefs_own():
    rough = built("gate_penalty.yaml", precision=50)
    unsure, sure, through = rough.explain([[0.7, 0.3, 0, 0], [0, 1, 0, 0], [0, 0, 0.7, 0.3]])
    assert through.error < 1e-3 < sure.error < unsure.error
    assert (unsure.cannot_tell, through.cannot_tell) == (True, False)
    assert rough.packed.record.cannot_tell > 0.5


def test_a_sample_of_hard_models_is_never_confidently_wrong():
    """benchmarks/hard.py takes a thousand."""
    counts = Counter()
    for seed in range(28):
        hard = hard_model(seed, most_features=5)
        counts.update(judge(hard, sip_ros.build(hard.model, seconds=1.5, reasons=False)))
    assert counts["outside"] <= 0.01 * counts["shares"]
    assert (counts["wrong"], counts["silent"]) == (0, 0)
    assert counts["cannot_tell"] < 0.2 * counts["answers"]
