"""Models from Python functions, and MODEL as file.py:function."""

import enum
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from sip_ros import InputError, load_model
from sip_ros.cli import check, export
from sip_ros.model.built_in import crosswalk
from sip_ros.model.flat import flatten
from sip_ros.model.formats.native.features_file import with_keys
from sip_ros.model.functions import model_from_functions
from sip_ros.model.wording import phrase

CASES = Path(__file__).parents[1] / "cases"
GATE = {
    "features": {"ego": {"values": ["before", "through"], "observed": True}, "busy": [False, True]},
    "actions": ["wait", "go"],
    "step": lambda s, action: {"ego": "through"} if action == "go" else {},
    "sensors": {"eye": {"values": [False, True], "reads": lambda s, _: {s.busy: 0.8, not s.busy: 0.2}}},
    "rewards": {"crash": lambda s, action: (-100 * (s.busy and action == "go"), "a crash")},
    "discount": 0.9,
}
FILE = """
from sip_ros.model.functions import model_from_functions
print("loading")

def step(s, action):
    return {"lane": {"clear": 0.5, "busy": 0.5}}

def make():
    return model_from_functions(
        features={"lane": ["clear", "busy"]}, actions=["wait", "go"], step=step, discount=0.9, name="own",
        rewards={"crash": lambda s, action: -(s.lane == "busy" and action == "go")},
    )
"""


def gate(**changes):
    return model_from_functions(**GATE | changes)


def test_the_crosswalk_is_the_yaml_model_in_under_60_lines():
    dependent = {name: {"only_if": {"exists": "yes"}} for name in ("ped_y", "ped_v", "intent")}
    ours, yaml = (
        load_model("crosswalk"),
        with_keys(load_model(CASES / "crosswalk.yaml"), {"features": dependent}),
    )
    for part in ("transition", "sensing", "reward", "start", "codes", "observed"):
        assert abs(getattr(flatten(ours), part) - getattr(flatten(yaml), part)).max() < 1e-15
    assert [vars(one) for one in ours.features] == [vars(one) for one in yaml.features]
    assert (ours.actions, ours.doing, ours.discount) == (yaml.actions, yaml.doing, yaml.discount)
    for one, other in zip(ours.rewards, yaml.rewards, strict=True):
        assert (one.name, one.parents, one.says) == (other.name, other.parents, other.says)
    assert len(Path(crosswalk.__file__).read_text().splitlines()) < 60


def test_a_feature_that_is_left_out_starts_uniform_and_keeps_its_value():
    model = gate(start=lambda: {"ego": "before"})
    flat = flatten(model)
    assert flat.start.tolist() == [0.5, 0.5, 0, 0]
    assert flat.transition.indices.tolist() == [0, 1, 2, 3, 2, 3, 2, 3]
    assert flat.sensing.toarray()[:2].tolist() == [[0.8, 0.2], [0.2, 0.8]]
    assert model.rewards[0].says == {-100: "a crash"}


def test_alternatives_give_the_joint_distribution_that_a_loop_over_states_gives():
    def step(s, action):
        drift = {"a": [(s.a, 0.25), (min(s.a + action, 2), 0.75)], "b": {0: 0.1, 1: 0.9}}
        return [(drift, 0.6), (s._replace(b=s.a % 2), 0.4)]

    model = model_from_functions(
        features={"a": range(3), "b": iter([0, 1])}, actions=[0, 1], step=step, rewards={}, discount=0.9
    )
    expected = np.zeros((2, 3, 2, 3, 2))
    for action, a, b in np.ndindex(2, 3, 2):
        expected[action, a, b, a] += 0.6 * 0.25 * np.array([0.1, 0.9])
        expected[action, a, b, min(a + action, 2)] += 0.6 * 0.75 * np.array([0.1, 0.9])
        expected[action, a, b, a, a % 2] += 0.4
    np.testing.assert_allclose(flatten(model).transition.toarray(), expected.reshape(12, 6))
    assert not model.hidden


def test_a_step_shorter_than_a_bin_still_moves_at_the_right_speed():
    model = model_from_functions(
        features={"gap": {"bins": [0, 2, 4, 6, math.inf], "unit": "m"}},
        actions=["go"],
        start=lambda: {"gap": 3.7},
        step=lambda s, _: {"gap": s.gap - 0.5},
        sensors={"range": {"bins": [0, 4, 10], "reads": lambda s, _: s.gap}},
        rewards={"room": lambda s, _: s.gap},
        discount=0.9,
    )
    flat = flatten(model)
    assert flat.reward.tolist() == [[1, 3, 5, 7]]
    assert phrase(model.features[0], flat.start.argmax()) == "between 2 and 4 m"
    assert (flat.transition @ flat.reward[0]).tolist() == [1, 2.5, 4.5, 6.5]
    assert flat.sensing.indices.tolist() == [0, 0, 1, 1]


def test_enums_and_rounded_floats_are_values():
    light = enum.Enum("light", "red green")
    model = model_from_functions(
        features={"light": light, "x": np.arange(4) / 10},
        actions=light,
        step=lambda s, action: {"light": action, "x": min(s.x + 0.1, 0.3)},
        rewards={},
        discount=0.9,
    )
    assert [one.values for one in model.features] == [("red", "green"), ("0", "0.1", "0.2", "0.3")]
    assert flatten(model).transition.indices[8:12].tolist() == [5, 6, 7, 7]


FIRST = "given State(ego='before', busy=False) and 'wait'"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"step": lambda s, _: 1 / 0},
            f"step, {FIRST}, failed with ZeroDivisionError: division by zero ({__file__}",
        ),
        ({"step": lambda s, _: s.bussy}, "AttributeError: 'State' object has no attribute 'bussy'"),
        ({"step": lambda s: {}}, "failed with TypeError"),
        ({"step": lambda s, _: None}, f"step, {FIRST}: it returned None; return a dict"),
        ({"step": lambda s, _: {"eggo": "before"}}, "did you mean 'ego'"),
        ({"step": lambda s, _: {"ego": "past"}}, "'past' is not a value of ego; use one of before, through"),
        ({"step": lambda s, _: {"ego": np.ones(2)}}, "ego got a ndarray"),
        ({"step": lambda s, _: {"ego": {"before": 0.5}}}, "the probabilities of ego sum to 0.5"),
        ({"step": lambda s, _: {"ego": [0.5, 0.5]}}, "give pairs of an outcome and its probability"),
        ({"step": lambda s, _: [({}, 1.5), ({}, -0.5)]}, "the alternatives include -0.5"),
        ({"step": lambda s, _: {"busy": random.random() < 0.5}}, "draw none at random"),
        ({"start": lambda: {"busy": random.random() < 0.5}}, "start: two calls gave different answers"),
        ({"start": {"ego": "before"}}, "start must be a function"),
        ({"rewards": {"time": lambda s, _: None}}, f"the reward time, {FIRST}: it returned None"),
        ({"rewards": {"time": lambda s, _: math.nan}}, "return a finite number"),
        ({"rewards": lambda s, _: 0}, "rewards must be a dict"),
        ({"sensors": {"eye": lambda s, _: 0}}, "the sensor eye needs a function"),
        ({"sensors": {"eye": {"bins": [0, 1], "reads": lambda s, _: 3}}}, "eye is 3, outside its bins"),
        ({"features": {"far lane": [0, 1]}}, "'far lane'"),
        ({"features": {"lane": {"clear", "busy"}}}, "are a set"),
        ({"actions": {"wait", "go"}}, "are a set"),
        ({"features": {"lane": {"values": [0, 1], "lable": "x"}}}, "did you mean 'label'"),
        ({"features": dict.fromkeys("abcd", range(100))}, "200,000,000 calls of each function"),
    ],
)
def test_a_mistake_is_named_with_its_function_and_state(change, words):
    with pytest.raises(InputError) as refusal:
        gate(**change)
    assert words in str(refusal.value)


def test_commands_take_a_function_in_a_file_and_keep_its_prints_out_of_their_json(tmp_path):
    (path := tmp_path / "own.py").write_text(FILE)
    ran = CliRunner().invoke(check.command, [f"{path}:make", "--json", "--time", "0", "--discount", "0.5"])
    assert json.loads(ran.stdout)["discount"] == 0.5
    CliRunner().invoke(export.command, [f"{path}:make", "-o", str(tmp_path / "own.pomdpx")])
    assert flatten(load_model(tmp_path / "own.pomdpx")).reward.tolist() == [[0, 0], [0, -1]]
    path.write_text(FILE.replace('"own"', '"new"'))
    assert load_model(f"{path}:make").name == "new"


@pytest.mark.parametrize(
    ("text", "function", "words"),
    [
        (FILE, "", "also name the function"),
        (FILE, ":made", "has no function 'made'"),
        (FILE, ":step", "the function failed with TypeError"),
        (
            FILE.replace('{"lane": {', '{"lane": s.lan or {'),
            ":make",
            r"own.py:make: step, given .*own.py, line 6\)",
        ),
        ("def make(): pass", ":make", "returned nothing; return a model"),
        ("def make(:", ":make", r"SyntaxError.*own.py, line 1"),
        ("import sys\nsys.exit(3)", ":make", r"SystemExit: 3 \(.*own.py, line 2"),
    ],
)
def test_a_file_that_gives_no_model_is_refused(tmp_path, text, function, words):
    (path := tmp_path / "own.py").write_text(text)
    with pytest.raises(InputError, match=words):
        load_model(f"{path}{function}")
