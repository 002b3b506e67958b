from dataclasses import replace

import numpy as np
import pytest
from model_files import SAMPLES, dense, edited, written
from random_models import random_model, with_idle_feature

from sip_ros.advise.check.structure import idle_features, unreachable_values
from sip_ros.model.flat import flatten
from sip_ros.model.formats.pomdpx.form import merged
from sip_ros.model.grouping import product_features
from sip_ros.model.load import load_model
from sip_ros.model.simulate import reachable_states

JUNCTION = (SAMPLES / "junction.yaml").read_text()


def test_reachable_states_are_the_closure_of_the_start(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(10):
        moves = "".join(f"T: {a} : {s} : {rng.integers(30)} 1\n" for a in range(2) for s in range(30))
        text = f"discount: 0.9\nstates: 30\nactions: 2\nstart: 7\n{moves}R: * : * : * 1"
        model = load_model(written(tmp_path, "m.pomdp", text))
        transition, _, _, start = dense(model)
        expected = start @ np.linalg.matrix_power(transition.sum(axis=0) + np.eye(30), 30) > 0
        np.testing.assert_array_equal(reachable_states(flatten(model)), expected)


def test_a_value_that_never_occurs_is_named(tmp_path):
    model = load_model(
        written(
            tmp_path,
            "m.yaml",
            edited(
                JUNCTION,
                "[clear, busy]",
                "[clear, busy, shut]",
                "lane: busy}, then: uniform",
                "lane: busy}, then: same",
            ),
        )
    )
    assert unreachable_values(model, reachable_states(flatten(model))) == {"lane": ["shut"]}


def as_one_variable(model):
    flat = merged(model)
    aspects = product_features(flat.features[0], {one.name: one.values for one in model.features})
    return replace(flat, features=tuple(aspects))


def as_one_factor(model):
    """The variables stay apart, but one table moves them all."""
    flat = merged(model).transitions[0]
    now, after = (
        tuple(slot._replace(position=at) for at in range(len(model.variables)))
        for slot in (flat.parents[1], flat.outputs[0])
    )
    return replace(model, transitions=(replace(flat, outputs=after, parents=(flat.parents[0], *now)),))


@pytest.mark.parametrize("form", [lambda model: model, as_one_variable, as_one_factor])
@pytest.mark.parametrize("seed", range(3))
def test_only_the_idle_feature_is_idle(form, seed):
    assert idle_features(form(with_idle_feature(random_model(seed, observed=0, tangled=seed)))) == ["idle"]


@pytest.mark.parametrize("form", [lambda model: model, as_one_variable, as_one_factor])
@pytest.mark.parametrize(
    ("edits", "idle"),
    [
        ((), ["light"]),
        (("{when: {lane: busy}, then: {safe", "{when: {light: green}, then: {safe"), []),
        (("{action: wait, lane: busy}", "{light: red}"), []),
        (("{action: go, lane: busy}", "{action: go, lane: busy, light: red}"), []),
    ],
    ids=["nothing", "sensor", "transition", "reward"],
)
def test_any_one_effect_keeps_a_feature_from_being_idle(tmp_path, form, edits, idle):
    unused = "".join(line for line in JUNCTION.splitlines(keepends=True) if "light: red" not in line)
    assert idle_features(form(load_model(written(tmp_path, "m.yaml", edited(unused, *edits))))) == idle
