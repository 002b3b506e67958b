"""The keys that only explanations use: step_seconds, caution, only_if, unit and bins."""

import json
import math

import numpy as np
import pytest

from sip_ros import InputError, load_model, model_from_arrays
from sip_ros.model.archive import from_arrays, model_hash, to_arrays
from sip_ros.model.load import BUILT_IN
from sip_ros.model.wording import phrase

TEXT = """\
discount: 0.9
actions: [stop, go]
step_seconds: 1/2
caution: {stop: 2, go: 0}
features:
  gap:
    bins: [-inf, 2, 4, .inf]
    unit: m
    only_if: {exists: yes}
    next: same
  exists: {values: [no, yes], next: same}
  mood: {values: [calm, rushed], only_if: {exists: {not: no}}, next: same}
sensors:
  eye: {values: [dark], reads: dark}
rewards:
  risk: [{when: {gap: 2..4, action: go}, value: -1}]
"""
KEYS = {"step_seconds": 0.5, "caution": {"stop": 2, "go": 0}}
FEATURES = {
    "gap": {"bins": [-math.inf, 2, 4, math.inf], "unit": "m", "only_if": {"exists": "yes"}},
    "exists": ["no", "yes"],
    "mood": {"values": ["calm", "rushed"], "only_if": {"exists": ["yes"]}},
}


@pytest.fixture
def read(tmp_path):
    def load(text, model=None):
        (path := tmp_path / "m.yaml").write_text(text)
        return load_model(path) if model is None else load_model(model, features=path)

    return load


def from_python(features=FEATURES, **keys):
    same, rewards = [np.eye(12)] * 2, np.zeros((2, 12))
    return model_from_arrays(
        same, np.ones((12, 1)), rewards, discount=0.9, actions=["stop", "go"], features=features, **keys
    )


def test_yaml_a_features_file_python_and_the_archive_all_keep_the_keys(read, tmp_path):
    flat = tmp_path / "flat.pomdp"
    flat.write_text(
        "discount: 0.9\nstates: 12\nactions: stop go\nobservations: 1\nT: * identity\nO: * uniform\nR: * : * : * : * 1"
    )
    file = json.dumps(KEYS | {"features": FEATURES}).replace("Infinity", "inf")
    header, arrays = to_arrays(read(TEXT))
    stored = from_arrays(json.loads(json.dumps(header, allow_nan=False)), arrays)
    for model in (read(TEXT), read(file, flat), from_python(**KEYS), stored):
        gap, exists, mood = model.features
        assert (model.step_seconds, model.caution) == (0.5, {"stop": 2, "go": 0})
        assert gap.only_if == mood.only_if == {"exists": ("yes",)}
        assert not exists.only_if
        assert gap.values == ("-inf..2", "2..4", "4..inf")
        assert [phrase(gap, at) for at in range(3)] == ["under 2 m", "between 2 and 4 m", "at least 4 m"]


def test_a_number_finds_its_bin_or_is_refused_by_name(read):
    gap, exists, _ = read(TEXT.replace("-inf", "0").replace(".inf", "8")).features
    assert gap.bin_of([0, 1.99, 2, 3.7, 4, 8]).tolist() == [0, 0, 1, 1, 2, 2]
    assert gap.bin_of(3.7) == 1
    for outside in (-0.1, 8.5, math.nan):
        with pytest.raises(InputError, match=f"gap is {outside}, outside its bins, which cover 0 to 8 m"):
            gap.bin_of(outside)
    with pytest.raises(InputError, match="exists has no bins"):
        exists.bin_of(1)


def test_the_keys_leave_the_hash_alone_and_an_archive_without_them_opens(read):
    model = read(TEXT)
    header, arrays = to_arrays(model)
    del header["step_seconds"], header["caution"]
    for feature in header["features"]:
        del feature["only_if"], feature["unit"], feature["bins"]
    old = from_arrays(header, arrays)
    assert (old.step_seconds, old.caution, old.features[0].only_if) == (None, {}, {})
    assert model_hash(old) == model_hash(model)


def test_the_driving_models_share_one_scale_of_caution():
    for model in map(load_model, BUILT_IN):
        assert (model.caution[model.actions[0]], model.caution[model.actions[-1]]) == (2, 0)
        assert model.step_seconds == 0.8


def test_a_group_takes_over_the_conditions_of_its_members_and_those_on_them(read):
    gap, both = read(TEXT + "groups: {both: [exists, mood]}").features
    assert (gap.only_if, both.only_if) == ({"both": ("yes/calm", "yes/rushed")}, {})
    assert read(TEXT + "groups: {both: [gap, mood]}").features[0].only_if == {"exists": ("yes",)}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("1/2", "0", 3, "step_seconds is 0"),
        ("1/2", "1e999", 3, "step_seconds is inf"),
        ("stop: 2, go: 0", "stop: 2", 4, "caution leaves out go"),
        ("stop: 2", "stopp: 2", 4, "did you mean 'stop'"),
        ("stop: 2", "stop: high", 4, "it needs a number"),
        ("2, 4,", "4, 2,", 7, "bins of gap must be two or more rising"),
        ("2, 4,", "2 m, 4,", 7, "it needs a number, -inf or inf"),
        ("unit: m", "values: [near, 2..4]", 7, "need 3 edges, not 4"),
        ("bins: [-inf, 2, 4, .inf]", "label: x", 6, "gap has no 'values'"),
        ("{exists: yes}", "{exist: yes}", 9, "did you mean 'exists'"),
        ("{exists: yes}", "{exists: true}", 9, "'true' is not a value of exists"),
        ("{exists: yes}", "{exists: {not: [no, yes]}}", 9, "no values of exists"),
        ("{exists: yes}", "{gap: 2..4}", 9, "circular (gap on gap)"),
        ("[no, yes],", "[no, yes], only_if: {mood: calm},", 12, "circular"),
    ],
)
def test_a_mistake_is_refused_at_its_line(read, old, new, line, words):
    with pytest.raises(InputError, match=f"line {line}:") as refusal:
        read(TEXT.replace(old, new))
    assert words in str(refusal.value)


def test_an_unknown_argument_is_refused():
    with pytest.raises(InputError, match="unknown key 'cation' in the arguments; did you mean 'caution'"):
        from_python(cation={})
