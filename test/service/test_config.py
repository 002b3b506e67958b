from pathlib import Path

import pytest

from sip_ros.errors import InputError
from sip_ros.service.config import BELIEF, RULES, Config, applies, load_config, parse_config, read_parameters

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "config" / "explainer.yaml"


def test_the_shipped_file_and_the_manual_hold_every_parameter():
    assert load_config(SHIPPED) == Config()
    assert read_parameters(SHIPPED).keys() == RULES.keys() - {"tables"}
    manual = (ROOT / "docs" / "node.md").read_text()
    assert [name for name in RULES if f"`{name}`" not in manual] == []


def test_a_bom_and_crlf_change_nothing(tmp_path):
    (path := tmp_path / "p.YAML").write_bytes(b"\xef\xbb\xbf" + SHIPPED.read_bytes().replace(b"\n", b"\r\n"))
    assert load_config(path) == Config()


@pytest.mark.parametrize("section", ["explainer:", "/**:", "/car/explainer:", "car:\n explainer:"])
def test_only_the_explainers_sections_are_read(tmp_path, section):
    text = f"{section}\n  ros__parameters: {{rate: 2e1, use_sim_time: true}}\n"
    text += "other:\n  ros__parameters: {x: 1}"
    (path := tmp_path / "p.yaml").write_text(text)
    assert load_config(path) == Config(rate=20.0)


@pytest.mark.parametrize(
    ("parameters", "says"),
    [
        ({"flor": 0.1}, "did you mean 'floor'"),
        ({"rtae": 5}, "did you mean 'rate'"),
        ({"Marker_Colour": 5}, "did you mean 'marker_color'"),
        ({"input.a.topic": "/x"}, "did you mean 'inputs.NAME.KEY'"),
        ({"floor": 2}, "floor: found 2; expected a number from 0 to 1"),
        ({"rate": float("nan")}, "rate"),
        ({"rate": True}, "rate"),
        ({"queue_depth": 1.5}, "whole number"),
        ({"marker_color": [1.0, 0.0]}, "3 numbers"),
        ({"reliability": "sure"}, "best_effort or reliable"),
        ({"forget_after": 1.0}, "less than stale_after"),
        ({"marker_frame": ""}, "name a frame"),
        ({"inputs.a.topic": "/x"}, "needs topic, model and probabilities"),
        ({"inputs.a.topik": "/x"}, "unknown key 'topik'"),
        ({"inputs.a.probabilities": "a b"}, "field path"),
        ({"inputs.a.anchors.light": [1.0, 2.0]}, r"\[x, y, z\]"),
    ],
)
def test_a_bad_parameter_is_named(parameters, says):
    with pytest.raises(InputError, match=says):
        parse_config(parameters)


@pytest.mark.parametrize("text", [b"", b"rate: 5", b"a: [", b"\xff\xfe", b"a: &a [1]\nb: *a", b"[" * 600])
def test_a_bad_file_is_named(tmp_path, text):
    (path := tmp_path / "bad.yaml").write_bytes(text)
    with pytest.raises(InputError, match=r"bad\.yaml"):
        load_config(path)


def test_parameters_that_a_launch_gives_every_node_are_ignored():
    names = "wheel_radius wheel_base front_overhang vehicle_height max_steer_angle frame_rate map_frame gate qos.depth"
    assert parse_config(dict.fromkeys(names.split(), 1.0)) == Config()


@pytest.mark.parametrize(
    ("section", "fits"),
    [
        ("/**", True),
        ("/**/explainer", True),
        ("/*/explainer", True),
        ("car1/explainer", True),
        ("explainer", False),
        ("/car2/explainer", False),
        ("/*", False),
    ],
)
def test_a_full_name_is_matched_as_ros_does(section, fits):
    assert applies(section, "/car1/explainer") == fits


def test_patterns():
    assert [Config().listens_to(name, "/car1") for name in ("/car1/pomdp/a/belief", "/pomdp/a/belief")] == [
        True,
        False,
    ]
    assert Config().topic_matches("/pomdp/left/belief", BELIEF)
    assert not Config().topic_matches("/pomdp/left/belief", "std_msgs/msg/String")
    assert not Config().topic_matches("/pomdp/left/action", BELIEF)
    assert Config(topics=("*/b",)).topic_matches("/x/b", BELIEF)
    assert [Config(topics=("p/*",)).topic_matches("/car/p/1", BELIEF, ns) for ns in ("/car", "/")] == [
        True,
        False,
    ]
