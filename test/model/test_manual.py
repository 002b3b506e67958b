"""The examples of docs/models.md work."""

import re
from pathlib import Path

import pytest

import sip_ros
from sip_ros.model.flat import flatten

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_model_loads_and_its_error_is_the_one_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, path = blocks("yaml")[0], Path("gate.yaml")
    path.write_text(text)
    assert flatten(sip_ros.load_model(path)).start.tolist() == [0.7, 0.3, 0, 0]
    path.write_text(re.sub(r".*when: \{lane: busy.*\n", "", text))
    with pytest.raises(sip_ros.InputError) as refusal:
        sip_ros.load_model(path)
    assert f"{refusal.value}\n" in blocks("text")


def test_the_features_files_load(tmp_path):
    flat, features = tmp_path / "flat.pomdp", tmp_path / "features.yaml"
    states = " ".join(f"{ego}-{lane}" for ego in "abc" for lane in ("clear", "busy"))
    flat.write_text(
        f"discount: 0.9\nvalues: reward\nstates: {states}\nactions: 1\nobservations: 1\n"
        "T: * identity\nO: * uniform\nR: * : * : * : * 1\n"
    )
    found = []
    models = [Path(__file__).parents[1] / "cases" / "crosswalk.yaml", "pedestrian", flat, flat, "pedestrian"]
    for text, model in zip(blocks("yaml")[1:], models, strict=True):
        features.write_text(text)
        found.append(" ".join(one.name for one in sip_ros.load_model(model, features=features).hidden))
    assert found == ["exists ped_y ped_v intent", "place mind", "lane", "ego lane", "place mind"]


def test_the_functions_make_a_model_and_their_error_is_the_one_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, path = blocks("python")[0], Path("merge.py")
    path.write_text(text)
    assert sip_ros.load_model("merge.py:make").states == 32
    path.write_text(text.replace("else 8", "else 18"))
    with pytest.raises(sip_ros.InputError) as refusal:
        sip_ros.load_model("merge.py:make")
    assert f"{refusal.value}\n" in blocks("text")


def test_the_arrays_are_the_tiger_problem():
    names = {}
    exec(blocks("python")[1], names)
    assert sip_ros.build(names["model"]).explain([0.5, 0.5]).value == pytest.approx(19.37, abs=0.1)
