"""Beliefs by name, as marginals and as particles."""

import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from foreign_bags import pedestrian
from hypothesis import given
from hypothesis import strategies as st
from random_models import random_model
from scipy.stats import norm
from served_models import at_the_light, tables

import sip_ros
from sip_ros.explain.forms.keys import ASSUMED, Chances
from sip_ros.explain.forms.named import Flattener
from sip_ros.model.flat import feature_codes, flatten
from sip_ros.model.simulate import Simulator, final_states

LIGHT = {"ego": "line", "light": {"red": 0.5, "green": 0.5}, "oncoming": [0.7, 0.3]}
KERB = """
name: kerb
discount: 0.9
actions: [wait]
features:
  speed: {values: [10, 20], observed: true, start: 10, next: same}
  exists: {values: [yes, no], start: uniform, next: same}
  gap:
    bins: [0, 0.7, 2, 4.3]
    unit: m
    values: [near, middle, far]
    start: [{when: {exists: no}, then: far}, {then: uniform}]
    next: same
sensors: {camera: {values: [dark], reads: dark}}
rewards: {time: [{value: -1}]}
"""


@pytest.fixture(scope="module")
def kerb(tmp_path_factory):
    """From a belief by name to its weights at the speed 10, by `exists` and `gap`."""
    (path := tmp_path_factory.mktemp("kerb") / "kerb.yaml").write_text(KERB)
    flattener = Flattener(sip_ros.load_model(path))
    return lambda named, speed=0: flattener.flatten(named).probabilities.reshape(2, 2, 3)[speed]


@cache
def tangled(seed):
    model = random_model(seed, hidden=3, observed=1, tangled=True)
    return model, Flattener(model), feature_codes(model)


def marginals_of(model, belief):
    pairs = zip(model.features, feature_codes(model), strict=True)
    return {feature.name: np.bincount(codes, belief) for feature, codes in pairs}


def test_independent_features_give_their_product_and_every_answer_says_that_it_assumed():
    light = tables("light")
    found, flat = light.explain(LIGHT), light.explain(at_the_light())
    assert found.action == flat.action
    assert found.shares == pytest.approx(flat.shares, rel=0.01, abs=0.01)
    assert (found.assumed_joint, flat.assumed_joint) == (True, False)
    assert "assumed" in repr(found)
    assert light.if_it_knew(LIGHT).sentence.endswith(ASSUMED)
    assert ASSUMED in light.why(LIGHT).text
    steps = [[{"belief": belief, "action": "stop"}] for belief in (LIGHT, light.flatten(LIGHT))]
    assert light.influence(steps[0]).total == light.influence(steps[1]).total


@pytest.mark.parametrize(
    "named",
    [
        {"ego": "line", "light": {"red": 5, "green": 5}, "oncoming": "none"},
        {"EGO": "Line", "light": np.array([1, 1, 0]), "oncoming": 0},
        {"ego": [0, 1, 0, 0], "light": Chances(red=0.5, amber=0), "oncoming": False},
        {"ego": "line", "probabilities": [1, 0, 1, 0, 0, 0]},
        {"particles": [{"ego": "line", "light": each, "oncoming": "none"} for each in ("red", "green")]},
        {"ego": 1, "oncoming": "none", "particles": {"light": [0, 1, 1, 2]}, "weights": [2, 1, 1, 0]},
    ],
)
def test_a_form_that_fixes_the_joint_is_exact_and_assumes_nothing(named):
    assert tables("light").flatten(named) == pytest.approx(at_the_light(0.5, 0), abs=1e-15)
    assert not tables("light").explain(named).assumed_joint


def test_what_is_left_out_is_as_at_the_start_or_typical():
    light = tables("light")
    found = marginals_of(light.model, light.flatten({"light": "green"}))
    assert found["ego"] == pytest.approx([1, 0, 0, 0])
    runs = Simulator(flatten(light.model)).run(
        lambda _, beliefs, __: light.explain(beliefs).action_index, 2000, 15, np.random.default_rng(0)
    )
    simulated = sum(step.beliefs.sum(axis=0) for step in runs).reshape(4, 3, 2)[0, 1]
    assert found["oncoming"] == pytest.approx(simulated / simulated.sum(), abs=0.02)
    assert light.explain({"light": "green"}).assumed_joint


@given(st.integers(0, 5), st.integers(0, 1000))
def test_particles_are_their_histogram_and_marginals_are_met(model_seed, seed):
    (model, flattener, codes), rng = tangled(model_seed), np.random.default_rng(seed)
    states, weights = rng.choice(np.flatnonzero(codes[0] == 1), 12), rng.random(12) ** 8
    histogram = np.bincount(states, weights, model.states) / weights.sum()
    particles = [{f.name: f.values[c[s]] for f, c in zip(model.features, codes, strict=True)} for s in states]
    found = flattener.flatten({"particles": particles, "weights": weights})
    assert found.probabilities == pytest.approx(histogram, abs=1e-15)
    assert not found.assumed
    wanted = marginals_of(model, histogram)
    for name, marginal in marginals_of(model, flattener.flatten(wanted).probabilities).items():
        assert marginal == pytest.approx(wanted[name], rel=1e-3, abs=1e-12)


def test_marginals_keep_the_action_and_the_shares_where_their_product_does_not():
    built = pedestrian()
    flat = flatten(built.model)
    runs = Simulator(flat).run(
        lambda _, b, __: built.explain(b).action_index, 60, 10, np.random.default_rng(5)
    )
    beliefs = np.concatenate([step.beliefs[~final_states(flat)[step.states]] for step in runs])
    named = [marginals_of(built.model, belief) for belief in beliefs]
    products = [
        np.prod([m[c] for m, c in zip(each.values(), flat.codes, strict=True)], axis=0) for each in named
    ]
    full, fitted, multiplied = map(built.explain, (beliefs, named, products))
    assert (fitted.action == full.action).mean() >= 0.98
    off = [np.abs(each.shares - full.shares).sum() / full.shares.sum() for each in (fitted, multiplied)]
    assert off[0] < 0.02 < 0.1 < off[1]


def test_tables_of_an_earlier_format_take_marginals():
    old = sip_ros.load_tables(Path(__file__).parents[1] / "tables" / "two_lanes.v1.tables")
    start = flatten(old.model).start
    assert old.flatten(marginals_of(old.model, start)) == pytest.approx(start, abs=0.01)


def test_no_weight_goes_to_states_that_cannot_occur_unless_the_marginals_need_it(kerb):
    possible = {"exists": {"yes": 0.4, "no": 0.6}, "gap": [0.1, 0.2, 0.7]}
    for speed in (10, 20):  # the second is never reached
        found = kerb({**possible, "speed": speed}, speed // 20)
        assert found == pytest.approx(np.array([[0.1, 0.2, 0.1], [0, 0, 0.6]]), abs=1e-4)
        assert not found[1, :2].any()
    assert kerb({**possible, "gap": "near"})[:, 0] == pytest.approx([0.4, 0.6])
    assert kerb({"exists": "no", "gap": [1e-9, 0, 1]})[1, 0] == pytest.approx(1e-9)


def test_a_number_finds_its_value(kerb):
    edges = np.array([0, 0.7, 3.7, 4.3], np.float32)
    found = kerb({"speed": 10.0, "particles": {"exists": np.ones(4), "gap": edges}})
    assert found[0].tolist() == [0.25, 0.25, 0.5]
    for yes in (True, 1, "True", "YES"):
        assert kerb({"exists": yes, "gap": "1.5"})[0, 1] == 1
    normal = np.diff(norm.cdf([0, 0.7, 2, 4.3], 1.5, 0.5))
    assert kerb({"exists": "yes", "gap": {"mean": 1.5, "variance": 0.25}})[0] == pytest.approx(
        normal / normal.sum()
    )


def test_a_particle_may_leave_out_what_does_not_apply(kerb):
    found = kerb({"particles": [{"exists": "no"}, {"exists": "yes", "gap": 0.2}], "weights": [3, 1]})
    assert found == pytest.approx(np.array([[0.25, 0, 0], [0, 0, 0.75]]))


@pytest.mark.parametrize(
    ("named", "says"),
    [
        ({"gaps": 1}, "no feature 'gaps': did you mean 'gap'"),
        ({"particles": [{"gaps": 1}]}, "no feature 'gaps'"),
        ({"exists": "maybe"}, "'exists' has no value 'maybe'"),
        ({"exists": 0.3}, "'exists' has no value 0.3"),
        ({"exists": None}, "'exists' has no value None"),
        ({"speed": 12.5}, "'speed' has no value 12.5.*bins"),
        ({"gap": 4.5}, "gap is 4.5, outside its bins, which cover 0 to 4.3 m"),
        ({"particles": {"gap": [1.0, float("nan")]}}, "gap is nan"),
        ({"gap": [0, 0, 0]}, "weights of 'gap' are all zero"),
        ({"gap": {}}, "weights of 'gap' are all zero"),
        ({"gap": [1, -1, 1]}, "weights of 'gap' must be finite and not negative"),
        ({"gap": {"near": float("nan")}}, "weights of 'gap' must be finite"),
        ({"gap": ["near", "far"]}, "weights of 'gap' must be a list of numbers"),
        ({"gap": [1, 1]}, "'gap' has 3 values, but 2 weights"),
        ({"gap": {"mean": 1, "variance": -1}}, "'gap' has the mean 1 and the variance -1"),
        ({"gap": Chances(near=0.2)}, "chances of 'gap' sum to 0.2"),
        ({"exists": Chances(yes=30)}, "chances of 'exists' sum to 30"),
        ({"particles": [{"gap": 1}], "weights": [0]}, "particles of gap are all zero"),
        ({"particles": [{"gap": 1}], "weights": [1, 1]}, "1 particles of gap, but 2 weights"),
        ({"particles": [{"gap": [1, 2]}]}, "one value of 'gap'"),
        ({"particles": {"gap": [1], "exists": []}}, "'gap' has 1 particles, but 'exists' has 0"),
        ({"particles": []}, "no particles"),
        ({"particles": [1, 2]}, "list of values by name"),
        ({"particles": [{"gap": 1}], "gap": 1}, "'gap' is given twice"),
        ({"particles": [{"speed": 10}, {"speed": 20}]}, "'speed' is observed, but the belief is uncertain"),
        ({"weights": [1]}, "no particles"),
        ({"probabilities": [1, 1]}, "exists, gap have 6 joint values"),
        ({"probabilities": [1] * 6, "gap": 1}, "only observed features beside it"),
    ],
)
def test_a_fault_names_its_feature(kerb, named, says):
    with pytest.raises(sip_ros.InputError, match=says):
        kerb(named)


def test_a_batch_may_mix_forms_and_names_the_bad_one():
    light, batch = tables("light"), [LIGHT, at_the_light(), {"light": "blue"}]
    with pytest.raises(sip_ros.InputError, match=r"beliefs\[2\]: 'light' has no value 'blue'"):
        light.explain(batch)
    found = light.lookup(batch)
    assert (found.fault != 0).tolist() == [False, False, True]
    assert [bool(each.assumed_joint) for each in found] == [True, False, False]


def test_a_batch_by_name_is_not_spread_over_all_states():
    arrays = np.eye(2000)[None], np.ones((1, 2000, 1)), np.zeros((1, 2000))
    model = sip_ros.model_from_arrays(
        *arrays, discount=0.5, features={"place": 1000, "light": 2}, observed=["place"]
    )
    served = sip_ros.build(model, "ks:1", reasons=False)
    beliefs = [{"place": place, "light": [1, 3]} for place in range(200)]
    flat = served.explain(served.flatten(beliefs))
    tracemalloc.start()
    found, peak = served.explain(beliefs), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.rows, flat.rows)
    assert peak < 8 * 2000 * len(beliefs) / 10
