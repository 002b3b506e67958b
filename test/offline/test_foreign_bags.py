"""Bags in a team's own types, read with the configurations that are shipped, and bags of our named beliefs."""

import json
import math
import warnings

import numpy as np
import pyarrow.parquet
import pytest
from belief_messages import at, header
from foreign_bags import CONFIG, TF, pedestrian, record_typed, transform, types_of_config, types_with
from recordings import sip_ros_command

import sip_ros
from sip_ros.cli.inputs import beliefs_to_build_on
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.playback import play
from sip_ros.offline.setup import load_setup

TRACKED, PARTICLES = CONFIG / "tracked_objects.yaml", CONFIG / "particles.yaml"
OBJECTS, SPEED, YAW = 10, 100.0, math.pi / 2  # the vehicle drives north, along the y of `odom`
ODOM = (1000.0, 2000.0)


def on_the_map(number):
    return ODOM[0] - 5.0, ODOM[1] + 50.0 * number + 5


def marginals(number):
    road, cross = 0.03 * (1 + number), 0.9 - 0.05 * number
    return {
        "ego": "crossing",
        "place": [0.9 - road, road, 0.1],
        "intent": [1 - cross, cross],
        "attention": [0.75, 0.25],
    }


def tracked_object(number, seconds):
    named = marginals(number)
    return {
        "object_id": {"uuid": [0] * 15 + [number]},
        "label": 7 if number < OBJECTS else 1,
        "pose": {"pose": {"position": {"x": on_the_map(number)[1] - ODOM[1] - SPEED * seconds, "y": 5.0}}},
        "approach_phase": named["ego"],
        "place_probabilities": [0, 0, 0] if (number, seconds) == (3, 0.5) else named["place"],
        "crossing_probability": named["intent"][1],
        "distracted_probability": 0.25,
        "decision": "stop",
    }


def tracked_bag(path, tf_until=math.inf, space=""):
    """Ten pedestrians and a car in base_link, for 2 s. The first pedestrian goes after 1 s."""

    def messages():
        if tf_until:
            yield at(0), f"{space}/tf_static", TF, {"transforms": [transform(0, "map", "odom", *ODOM)]}
        for step in range(20):
            for seconds in (step / 10 - 0.03, step / 10 + 0.04)[: 2 * (step / 10 < tf_until)]:
                moved = transform(at(seconds), "odom", "base_link", 0.0, SPEED * seconds, YAW)
                yield at(step / 10), f"{space}/tf", TF, {"transforms": [moved]}
            objects = [tracked_object(number, step / 10) for number in range(step >= 10, OBJECTS + 1)]
            fields = {"header": header(at(step / 10), "base_link"), "objects": objects}
            yield at(step / 10), "/planning/tracked_objects", "planner_msgs/msg/TrackedObjects", fields

    return record_typed(path, types_of_config(TRACKED.name), messages())


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    return tracked_bag(tmp_path_factory.mktemp("tracked") / "tracked.mcap")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pedestrian().save((folder := tmp_path_factory.mktemp("tables")) / "pedestrian.tables")
    return folder


def played(path, folder, config=None):
    with Bag(path) as bag:
        (chunk,) = play(bag, load_setup(path, folder, config), bag.start, bag.end)
        return chunk, bag.warnings


def lines(*arguments):
    return [json.loads(line) for line in sip_ros_command(*arguments, "--json").stdout.splitlines()]


def test_each_tracked_object_is_an_instance_at_its_place_on_the_map_until_it_goes(tracked, folder):
    chunk, warned = played(tracked, folder, TRACKED)
    assert not warned
    assert [len(tick.entries) for tick in chunk.ticks[8:12]] == [10, 10, 9, 9]
    expected = pedestrian().explain([marginals(number) for number in range(OBJECTS)])
    for entry in chunk.entries:
        number = int(entry.instance, 16)
        assert entry.frame == "map"
        assert entry.placed()["intent"].position[:2] == pytest.approx(on_the_map(number))
        if entry.results:
            assert entry.results.answer.shares[entry.row] == pytest.approx(expected.shares[number], abs=1e-3)
            assert entry.results.answer.assumed_joint[entry.row]
    (refused,) = (entry for entry in chunk.entries if not entry.results)
    assert (int(refused.instance, 16), refused.reason[:35]) == (3, "the weights of 'place' are all zero")


def test_mining_keeps_the_crossings_apart(tracked, folder):
    found = lines("mine", tracked, "--tables", folder, "--config", TRACKED, "--top", 50)
    places = {(row["frame"], row["x"], row["y"]) for row in found if row["kind"] == "place"}
    assert {frame for frame, _, _ in places} == {"map"}
    assert sorted(y for _, _, y in places) == pytest.approx(
        [on_the_map(n)[1] for n in range(OBJECTS)], abs=15
    )


def test_without_a_transform_it_says_so(tmp_path, folder):
    path = tracked_bag(tmp_path / "none.mcap", tf_until=0)
    for command in (["replay"], ["mine"], ["report", "-o", tmp_path / "r.html"]):
        said = sip_ros_command(*command, path, "--tables", folder, "--config", TRACKED).output
        assert "no transform from base_link to map" in " ".join(said.split())


def test_a_belief_after_the_last_transform_has_no_place_rather_than_a_wrong_one(tmp_path, folder):
    chunk, warned = played(tracked_bag(tmp_path / "cut.mcap", tf_until=1, space="/car1"), folder, TRACKED)
    assert [bool(entry.placed()) for entry in chunk.entries] == [e.stamp <= at(1) for e in chunk.entries]
    assert warned == [
        "81 beliefs in base_link have no place, as the bag has no transform for the time of their stamps"
    ]


def test_particles_give_the_numbers_of_their_histogram(tmp_path, folder):
    rng = np.random.default_rng(0)
    states, weights = rng.integers(12, size=(3, 200)), rng.random((3, 200), np.float32)
    filters = [
        {
            "track_id": track,
            "approach_phase": 1,
            "action": 1,
            "particles": [
                {
                    "weight": weight,
                    "place": state // 4,
                    "will_cross": state // 2 % 2,
                    "is_distracted": state % 2,
                }
                for state, weight in zip(states[track].tolist(), weights[track], strict=True)
            ],
        }
        for track in range(3)
    ]
    message = at(0), "/planning/particle_filters", "planner_msgs/msg/ParticleFilters", {"filters": filters}
    path = record_typed(tmp_path / "particles.mcap", types_of_config(PARTICLES.name), [message])
    histograms = np.array([np.bincount(12 + s, w, 36) for s, w in zip(states, weights, strict=True)])
    histograms /= histograms.sum(axis=1, keepdims=True)
    sip_ros_command("replay", path, "--tables", folder, "--config", PARTICLES, "-o", tmp_path / "t.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "t.parquet").to_pydict()
    assert table["share"] == pedestrian().explain(histograms).shares.ravel().tolist()
    assert table["instance"][::3] == ["pedestrian_0", "pedestrian_1", "pedestrian_2"]
    assert {*table["planner_action"], *table["assumed_joint"]} == {"edge", False}
    recorded = beliefs_to_build_on(path, pedestrian().model, PARTICLES)
    assert np.sort(recorded, axis=0) == pytest.approx(np.sort(histograms, axis=0))


def test_our_named_messages_need_no_configuration(tmp_path, folder):
    def named(instance, *features, **fields):
        return {"model": "pedestrian", "instance": instance, "features": [ego, *features], **fields}

    ego, place = {"name": "ego", "value": "crossing"}, {"name": "place", "probabilities": [8, 1, 1]}
    intent, attention = {"name": "intent", "particles": [0, 1]}, {"name": "attention", "value": "0"}
    beliefs = [
        named("joint", probabilities=np.arange(12)),
        named("mixed", place, intent, attention, weights=[1, 3]),
        named("empty", {"name": "intent"}),
        named("twice", place, place),
        named("unknown", {"name": "plaice", "value": "road"}),
    ]
    messages = [
        (at(0), "/a", "sip_ros/msg/NamedBeliefArray", {"beliefs": beliefs}),
        (at(0), "/b", "sip_ros/msg/NamedBelief", named("", place)),
    ]
    entries = played(record_typed(tmp_path / "named.mcap", types_with(""), messages), folder)[0].entries
    found = {entry.instance: entry.reason or entry.results.inputs[entry.row].tolist() for entry in entries}
    flatten, crossing = pedestrian().flatten, {"ego": "crossing", "place": [8, 1, 1]}
    assert found["joint"][12:24] == pytest.approx(np.arange(12) / 66)
    assert found["mixed"] == pytest.approx(flatten({**crossing, "intent": [1, 3], "attention": 0}), abs=1e-4)
    assert found["/b"] == flatten(crossing).tolist()
    assert "'intent' needs exactly one of" in found["empty"]
    assert "'place' is given twice" in found["twice"]
    assert "did you mean 'place'" in found["unknown"]


def test_a_bag_replays_to_a_data_frame_in_one_call(tracked, folder, tmp_path):
    pytest.importorskip("pandas")
    sip_ros_command("replay", tracked, "--tables", folder, "--config", TRACKED, "-o", tmp_path / "t.parquet")
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        frames = [sip_ros.replay_table(tracked, each, config=TRACKED) for each in (folder, pedestrian())]
        assert sip_ros.replay_table(tracked, folder, config=TRACKED, start=1.5)["offset"].min() == 1.5
    assert "the weights of 'place' are all zero" in str(warned[0].message).lower()
    assert all(
        frame.equals(pyarrow.parquet.read_table(tmp_path / "t.parquet").to_pandas()) for frame in frames
    )
