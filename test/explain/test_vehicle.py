"""The vehicle's answer at one moment."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from belief_messages import anchor
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import random_model
from served_models import APPROACH, DONE, INSIDE, LINE, at_the_light, tables
from vehicles import Part, answer, at_the_crossing, brute_force, built_in

import sip_ros
from sip_ros.explain.vehicle.answer import Cause
from sip_ros.model.flat import flatten
from sip_ros.model.formats.native.features_file import with_keys


@cache
def fleet():
    ranked = [
        replace(random_model(seed, observed=1, actions=3), caution={"a0": 0, "a1": 1, "a2": 2})
        for seed in (1, 4, 9)
    ]
    return [
        built_in("light"),
        built_in("left"),
        built_in("pedestrian"),
        *(sip_ros.build(model, ["ks:1"], precision=1.0) for model in ranked),
    ]


def random_part(rng):
    served = fleet()[rng.integers(len(fleet()))]
    observed = flatten(served.model).observed
    belief = rng.dirichlet(np.full(len(observed), 0.5)) * (observed == rng.choice(observed))
    action = str(rng.choice(served.actions)) if rng.random() < 0.2 else ""
    return Part(served, belief / belief.sum(), action, rng.random() < 0.1)


def light(green, near=0.02, ego=LINE, action="", binding=False):
    return Part(tables("light"), at_the_light(green, near, ego), action, binding)


def test_release_and_shares_equal_brute_force():
    rng, shared = np.random.default_rng(0), 0
    for _ in range(120):
        parts = [random_part(rng) for _ in range(rng.integers(1, 4))]
        (held, holders, release, shares), found = brute_force(parts), answer(*parts)
        assert (found.held, list(found.holders)) == (held, holders)
        assert found.release == pytest.approx(release, abs=1e-6)
        assert found.shares == {name: pytest.approx(own, abs=1e-6) for name, own in shares.items()}
        shared += len(holders) > 1 and release > 0
    assert shared >= 10


@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_the_facts_of_a_doubt_are_as_likely_as_it_says_and_do_release_it(seed):
    part = random_part(np.random.default_rng(seed))
    found = answer(part)
    if found.cause is Cause.DOUBT:
        belief, model = part.belief, part.tables.model
        for fact in found.facts:
            at = part.tables.features.index(fact.feature)
            agrees = part.tables.packed.hidden[at] == model.hidden[at].values.index(fact.value)
            assert fact.chance == pytest.approx(part.belief[agrees].sum(), abs=1e-6)
            belief = belief * agrees
        told = part._replace(belief=belief / belief.sum(), action=found.action)
        assert answer(told).cause is Cause.PLANNER


@pytest.mark.parametrize(
    ("parts", "cause", "text"),
    [
        (lambda: [light(0.02)], "belief", "Waiting: it believes that the traffic light is red (98%)."),
        (
            lambda: [light(0.5)],
            "doubt",
            "Waiting: unsure whether the traffic light is green. If it knew that (50% likely), it would go.",
        ),
        (
            lambda: [light(0.5), light(0.01)],
            "belief",
            "Waiting: it believes that the traffic light is red (99%).",
        ),
        (lambda: [light(1, action="stop")], "planner", "Waiting, though its model asks only to go."),
        (lambda: [light(1)], "", "Going. Nothing holds it back."),
        (
            lambda: [light(1, binding=True), light(0)],
            "",
            "Going. It overrules i1, which asks to stop.",
        ),
        (
            lambda: [light(0, ego=DONE, action="stop")],
            "",
            "Nothing holds it back: there is no decision to make here.",
        ),
        (
            lambda: [Part(built_in("left"), np.eye(12)[0])],
            "",
            "Edging forward, as is usual here.",
        ),
    ],
)
def test_each_cause_has_its_sentence(parts, cause, text):
    found = answer(*parts())
    assert (found.cause, found.text) == (cause, text)


def test_two_doubtful_pedestrians_are_one_answer():
    found = answer(*(Part(built_in("pedestrian"), at_the_crossing(road)) for road in (0.3, 0.4)))
    assert found.text == (
        "Waiting: unsure whether the pedestrian is out of the way, in 2 cases (i0 and i1). If it knew both "
        "(42% likely), it would go. Knowing about one would not help."
    )
    assert found.release == pytest.approx(0.42)
    assert [own["place"] for own in found.shares.values()] == pytest.approx([0.21, 0.21])


def test_a_fact_about_one_object_is_said_once():
    assert answer(light(0.5), light(0.6), anchors=[anchor("light", 0, "signal")]).text == (
        "Waiting: unsure whether the traffic light is green. If it knew that (50% likely), it would go."
    )


def test_a_dependent_feature_is_named_and_paid_only_after_the_one_that_it_depends_on():
    keys = {
        "features": {"intent": {"only_if": {"place": "kerb"}}, "attention": {"only_if": {"place": "kerb"}}}
    }
    served = sip_ros.build(with_keys(sip_ros.load_model("pedestrian"), keys), ["ks:1"])
    found = answer(*(Part(served, at_the_crossing(road)) for road in (0.3, 0.4)))
    assert [fact.feature for fact in found.facts] == ["place", "place"]
    assert list(found.shares.values()) == [pytest.approx({"place": 0.21, "intent": 0, "attention": 0})] * 2
    # Knowing the attention alone would release it, but that means nothing until the place is known.
    on_the_kerb = answer(Part(served, at_the_crossing(0, 1)))
    assert [fact.value for fact in on_the_kerb.facts] == ["kerb", "attentive"]
    assert [fact.value for fact in answer(Part(served, at_the_crossing(0.97))).facts] == ["road"]


def test_a_sentence_cuts_a_uuid_short():
    found = answer(light(1, binding=True), light(0)._replace(name="track/" + "0123abcd" * 4))
    assert found.text == "Going. It overrules track/0123abcd, which asks to stop."


def test_actions_that_move_the_vehicle_alike_are_one():
    inside = light(1, 0.98, INSIDE, "edge")
    assert answer(inside, light(0.02, action="edge")).holders == ("i0", "i1")
    assert answer(light(0.02, action="edge"), light(1, ego=APPROACH)).overruled == ("i0",)


def test_tables_without_caution_are_held_by_the_binding_instances_hesitation():
    old = tables("signal")
    doubtful, red = (Part(old, at_the_light(green, 0.02), "stop") for green in (0.5, 0))
    found = answer(red, doubtful)
    assert (found.cause, found.holders, found.release) == ("doubt", ("i1",), pytest.approx(0.5))
    assert not answer(red._replace(binding=True), doubtful).held
    assert "caution" in answer(red).text
    # The planner is not blamed for a stop that they ask for.
    assert answer(red, light(1, action="stop")).cause is Cause.BELIEF
