"""`sip-ros replay`, end to end."""

import csv
import json
import os
import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest
from belief_messages import at, belief, header
from mcap.reader import make_reader
from recordings import CAMERA, blank, noisy_drive, record, serialised, sip_ros_command
from rosbags.highlevel import AnyReader
from served_models import at_the_light, random_at_the_light, tables

import sip_ros
from sip_ros.learn.network import load_network
from sip_ros.offline import feed
from sip_ros.offline.bag.definitions import known_topic, known_types
from sip_ros.offline.bag.records import Topic
from sip_ros.offline.bag.writer import writing
from sip_ros.service.belief import BeliefArray
from sip_ros.service.config import BELIEF, BELIEF_ARRAY

TOPIC = "/pomdp/a/belief"


@pytest.fixture
def replay(folder):
    return lambda bag, *more, **options: sip_ros_command("replay", bag, "--tables", folder, *more, **options)


@pytest.fixture
def table(replay, tmp_path):
    def rows(bag, *more):
        replay(bag, "-o", tmp_path / "table.parquet", *more)
        return pyarrow.parquet.read_table(tmp_path / "table.parquet").to_pylist()

    return rows


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    messages = noisy_drive([tables("light"), tables("signal")], 30, instances=4, lifetime=12)
    return record(tmp_path_factory.mktemp("busy") / "busy", messages)


def lines(result):
    """Those about single instances."""
    return [
        line
        for line in map(json.loads, result.stdout.splitlines())
        if line["kind"] not in ("hold", "vehicle")
    ]


def messages_of(path, topic):
    with AnyReader([path]) as reader:
        wanted = [connection for connection in reader.connections if connection.topic == topic]
        return [(time, reader.deserialize(data, c.msgtype)) for c, time, data in reader.messages(wanted)]


@pytest.mark.parametrize("name", ["bag.mcap", "bag.db3"])
def test_the_table_has_the_numbers_of_the_python_api(table, tmp_path, name):
    generator = np.random.default_rng(0)
    beliefs = [random_at_the_light(generator) for _ in range(30)]
    sent = [belief(f"i{k % 3}", at(k / 30), probabilities=row) for k, row in enumerate(beliefs)]
    messages = [
        *((at(k / 30), TOPIC, serialised(sent[k], little_endian=k % 2)) for k in range(27)),
        (at(1), "/anywhere", BeliefArray([b._replace(instance=f"j{k}") for k, b in enumerate(sent[27:])])),
    ]
    rows = table(record(tmp_path / name, messages))
    expected = tables("light").explain(np.array(beliefs))
    assert [(row["stamp"], row["feature"]) for row in rows] == [
        (at(k / 30), feature) for k in range(30) for feature in ("light", "oncoming")
    ]
    assert [row["share"] for row in rows] == pytest.approx(expected.shares.ravel(), abs=1e-9)
    assert [row["opacity"] for row in rows] == pytest.approx(expected.opacity.ravel(), abs=1e-9)
    assert [row["action"] for row in rows[::2]] == list(expected.action)


def test_every_format_has_the_same_bytes_when_run_twice(replay, junction, tmp_path):
    suffixes = (".mcap", ".db3", ".parquet", ".csv")
    for run in "ab":
        replay(junction, *(part for suffix in suffixes for part in ("-o", tmp_path / run / f"out{suffix}")))
    for suffix in suffixes:
        assert (tmp_path / f"a/out{suffix}").read_bytes() == (tmp_path / f"b/out{suffix}").read_bytes()


def test_the_size_of_a_chunk_changes_nothing(replay, table, busy, monkeypatch):
    rows, found = table(busy), lines(replay(busy, "--json", "--all-instances"))
    monkeypatch.setattr(feed, "_BATCH_BYTES", 9000)
    monkeypatch.setattr(feed, "_BATCH_TICKS", 7)
    assert table(busy) == [pytest.approx(row) for row in rows]
    again = lines(replay(busy, "--json", "--all-instances"))
    assert len(found) > 3
    for before, after in zip(found[:-1], again[:-1], strict=True):
        assert after.pop("position") == before.pop("position")
        assert after == pytest.approx(before)


def test_a_part_of_the_bag_gives_the_rows_that_the_whole_gives(table, busy):
    part = table(busy, "--from", "15", "--to", "-5s")
    assert len(part) > 700
    assert part == [pytest.approx(row) for row in table(busy) if 15 <= row["offset"] <= 24.975]
    assert any(row["influence"] for row in part[:8])


def test_the_bag_has_explanations_and_markers_at_the_nodes_rate(replay, junction, tmp_path):
    replay(junction, "-o", tmp_path / "out.mcap", "--no-original")
    with (tmp_path / "out.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        topics = {channel.topic for _, channel, _ in reader.iter_messages()}
    assert topics == {"/explainer/explanations", "/explainer/markers", "/explainer/vehicle"}
    ticks = dict(messages_of(tmp_path / "out.mcap", "/explainer/explanations"))
    assert list(ticks) == [at(k / 10) for k in range(200)]
    statuses = [{e.instance: e.status for e in ticks[at(second)].explanations} for second in (5, 11, 14)]
    assert statuses == [{"main": 0, "other": 0}, {"main": 0, "other": 1}, {"main": 0}]
    assert "If it knew" in ticks[at(5)].explanations[0].if_it_knew
    shown, asked = {}, {}
    for time, array in messages_of(tmp_path / "out.mcap", "/explainer/markers"):
        shown |= {(marker.ns, marker.id): marker for marker in array.markers}
        asked[time] = [m.pose.position.x for m in shown.values() if m.action == 0 and m.text == "?"]
    assert 105 in asked[at(5)]
    assert asked[at(6)] == []


def test_original_topics_are_copied_and_never_decoded(replay, tmp_path):
    latched = replace(known_topic("/tf_static", "tf2_msgs/msg/TFMessage"), qos="- durability: 1")
    with writing(tmp_path / "in.mcap") as bag:
        bag.write(bag.add(latched), at(0), b"\0\1\0\0\0\0\0\0")
        for k in range(30):
            bag.write(bag.topic(TOPIC, BELIEF), at(k), serialised(belief(stamp=at(k)))[1])
            bag.write(bag.topic("/camera", CAMERA), at(k), b"no decoder would accept this")
            bag.write(bag.add(Topic("/lidar", "acme/msg/Unknown")), at(k), b"nor this")
            bag.write(bag.topic("/explainer/markers", "visualization_msgs/msg/MarkerArray"), at(k), b"old")
    assert replay(tmp_path / "in.mcap", "-o", tmp_path / "out.mcap", "--from", "20").stderr == ""
    with (tmp_path / "out.mcap").open("rb") as file:
        found = [
            (c.topic, m.log_time, m.data) for _, c, m in make_reader(file).iter_messages(log_time_order=False)
        ]
    assert [time for _, time, _ in found] == sorted(time for _, time, _ in found)
    assert found[0][:2] == ("/tf_static", at(20))
    assert [data for topic, _, data in found if topic == "/camera"] == [b"no decoder would accept this"] * 10
    assert [data for topic, _, data in found if topic == "/recorded/explainer/markers"] == [b"old"] * 10


def test_at_says_what_was_going_on(replay, junction, zone):
    text = replay(junction, "--at", "00:13:32").stdout
    assert "At 00:13:32.0, 12.0 s into the bag: 2 live." in text
    assert "because it is unsure whether the traffic light is green" in text
    assert "If it knew the traffic light was green (50% likely)" in text
    assert "other (light): stale" in text
    assert "Nothing is worth knowing" in replay(junction, "--at", "2").stdout
    main, _ = lines(replay(junction, "--at", "12", "--json"))
    assert main["shares"] == pytest.approx(tables("light").explain(at_the_light(0.5, 0.05)).shares)


def test_hesitations_are_ranked_by_their_influence(replay, junction):
    longer, shorter, _ = lines(replay(junction, "--json"))
    step = tables("light").what_if(at_the_light(0.5, 0.05), [tables("light").actions.index("stop")]).influence
    assert (longer["start"], longer["end"], shorter["start"]) == (at(10), at(14.9), at(4))
    assert (longer["influence"], shorter["influence"]) == pytest.approx((50 * step[0, 0], 20 * step[0, 0]))
    assert longer["text"] == "Waiting for 5.0 s because it was unsure whether the traffic light was green."
    assert longer["position"] == [105, 0]


def test_a_repeated_step_counts_once_and_only_a_binding_instance_counts(replay, tmp_path):
    doubt = {"probabilities": at_the_light(0.5, 0.05), "action": "stop"}
    messages = [
        (at(k / 10), TOPIC, belief(name, at(k / 10), step=1 + k // every, binding=name == "slow", **doubt))
        for k in range(40)
        for name, every in (("slow", 4), ("fast", 1))
    ]
    bag = record(tmp_path / "bag.mcap", messages)
    fast, slow, _ = lines(replay(bag, "--json", "--all-instances"))
    assert fast["influence"] == pytest.approx(4 * slow["influence"])
    assert lines(replay(bag, "--json"))[:-1] == [slow]


def test_beliefs_that_cannot_be_explained_get_a_status_and_the_rest_go_on(replay, table, tmp_path):
    messages = [
        belief("nan", probabilities=np.full(24, np.nan)),
        belief("short", probabilities=[1.0]),
        belief("unknown", model="roundabout"),
        belief("hash", model_hash="f00"),
        (BELIEF, serialised(belief())[1][:-9]),
        belief("good"),
    ]
    bag = record(tmp_path / "bag.mcap", [(at(k), TOPIC, message) for k, message in enumerate(messages)])
    rows = table(bag)
    assert [row["status"] for row in rows] == [
        *("invalid belief", "invalid belief", "unknown model", "wrong hash", "invalid belief", "ok", "ok")
    ]
    assert all((row["share"] is None) == bool(row["problem"]) for row in rows)
    assert "1 not explained (unknown model)" in replay(bag, "-o", tmp_path / "out.mcap").stderr


def test_a_bag_that_was_cut_off_is_explained_up_to_the_cut(replay, table, busy, tmp_path):
    whole, cut = table(busy), shutil.copytree(busy, tmp_path / "busy")
    (cut / "metadata.yaml").unlink()
    file = cut / "busy_0.mcap"
    os.truncate(file, int(file.stat().st_size * 0.7))
    rows = table(cut)
    assert len(rows) > len(whole) / 2
    assert rows == [pytest.approx(row) for row in whole[: len(rows)]]
    assert "busy_0.mcap: cut off" in replay(cut).stderr


def test_a_bag_from_before_definitions_were_recorded(table, tmp_path):
    bag = record(tmp_path / "old.db3", [(at(0), TOPIC, belief())])
    expected = table(bag)
    database = sqlite3.connect(bag)
    database.executescript("DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata;")
    database.executescript("ALTER TABLE topics DROP COLUMN type_description_hash;")
    database.close()
    assert table(bag) == expected
    assert len(expected) == 2


@pytest.mark.parametrize(
    ("encoding", "definition"),
    [
        ("ros2msg", "float64[] p"),
        (
            "ros2idl",
            "=" * 80
            + "\nIDL: acme/msg/B\nmodule acme { module msg { struct B { sequence<double> p; }; }; };",
        ),
    ],
)
def test_the_nodes_config_picks_topics_and_reads_other_types(table, tmp_path, encoding, definition):
    with writing(tmp_path / "bag.mcap") as bag:
        data = b"\0\1\0\0" + np.array([24, 0], "<u4").tobytes() + at_the_light().tobytes()
        bag.write(bag.add(Topic("/planner", "acme/msg/B", definition, encoding)), at(0), data)
        bag.write(bag.topic("/elsewhere", BELIEF), at(0), serialised(belief())[1])
    (tmp_path / "node.yaml").write_text(
        "/**/explainer: {ros__parameters: {probe: 'ks:1', "
        "inputs: {mine: {topic: /planner, model: light, probabilities: p}}}}"
    )
    rows = table(tmp_path / "bag.mcap", "--config", tmp_path / "node.yaml")
    assert [(row["instance"], row["probe"]) for row in rows] == [("/planner", "ks:1")] * 2
    assert [row["share"] for row in rows] == pytest.approx(
        tables("light").explain(at_the_light(), "ks:1").shares
    )


def test_a_learned_policy_is_replayed_from_its_first_step(tmp_path):
    pytest.importorskip("torch")
    from tiny_network import tiny_history, tiny_network

    network = load_network(tiny_network())
    observations, actions = tiny_history(6)
    fields = [
        {"model": network.name, "probabilities": (), "observation": seen, "action": network.actions[action]}
        for seen, action in zip(observations, actions, strict=True)
    ]
    bag = record(
        tmp_path / "bag.mcap", [(at(3 * k), TOPIC, belief(step=k + 1, **fields[k])) for k in range(6)]
    )
    state = network.start(1)
    for seen, action in zip(observations, actions, strict=True):
        stepped = network.step(state, np.array([seen]), np.array([action]))
        state = stepped.state
    (found,) = lines(sip_ros_command("replay", bag, "--tables", tiny_network(), "--at", "15", "--json"))
    assert found["shares"] == pytest.approx(stepped.shares[0], abs=1e-5)
    assert lines(sip_ros_command("replay", bag, "--tables", tiny_network(), "--json"))[-1]["explained"] == 6


def test_two_publishers_of_lists_on_one_topic_are_both_explained(replay, tmp_path):
    shared = replace(known_topic(TOPIC, BELIEF_ARRAY), qos="- durability: 2\n- durability: 2")
    with writing(tmp_path / "bag.mcap") as bag:
        for k in range(20):
            bag.write(bag.add(shared), at(k / 10), serialised(BeliefArray([belief("ab"[k % 2])]))[1])
    assert "2 live" in replay(tmp_path / "bag.mcap", "--at", "1.5").stdout


def test_a_long_silence_and_simulated_time_cost_nothing(replay, tmp_path):
    messages = [(time, TOPIC, belief()._replace(header=header(0))) for time in (0, at(0))]
    replay(record(tmp_path / "bag.mcap", messages), "-o", tmp_path / "out.mcap")
    assert len(messages_of(tmp_path / "out.mcap", "/explainer/explanations")) < 60


def test_a_bag_with_no_belief_topic_lists_its_topics(replay, tmp_path):
    image = (CAMERA, bytes(known_types().serialize_cdr(blank(CAMERA), CAMERA)))
    bag = record(tmp_path / "bag.mcap", [(at(0), "/camera/front", image)])
    assert "/camera/front  (sensor_msgs/msg/Image)" in replay(bag, "-o", tmp_path / "x.csv", status=2).stderr
    assert not (tmp_path / "x.csv").exists()


def test_an_input_is_never_overwritten(replay, busy, tmp_path):
    file = busy / "busy_0.mcap"
    before = {path: path.read_bytes() for path in busy.iterdir()}
    (tmp_path / "link.csv").symlink_to(file)
    os.link(file, tmp_path / "hard.mcap")
    for output in (busy, file, busy / "busy_1.mcap", tmp_path / "link.csv", tmp_path / "hard.mcap"):
        assert "being read" in replay(busy, "-o", output, status=2).stderr
    replay(file, "-o", busy, status=2)
    assert {path: path.read_bytes() for path in busy.iterdir()} == before


def test_names_stay_text_in_csv_and_in_the_terminal(replay, tmp_path):
    names = ['=HYPERLINK("x")', "@a", "-1+2", 'a,"b"\nc', "[red]é\x1b[2J"]
    bag = record(tmp_path / "bag.mcap", [(at(0), TOPIC, belief(name, action="+x")) for name in names])
    replay(bag, "-o", tmp_path / "out.CSV")
    with (tmp_path / "out.CSV").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["instance"] for row in rows[::2]] == ["'" + name for name in names[:3]] + names[3:]
    assert {row["planner_action"] for row in rows} == {"'+x"}
    assert "[red]é\\x1b[2J" in replay(bag, "--at", "0").stdout


def test_compare_finds_where_a_bolder_model_differs(replay, table, junction, folder, tmp_path):
    model = tables("light").model
    rewards = tuple(replace(term, values=np.maximum(term.values, -1.0)) for term in model.rewards)
    bold = sip_ros.build(replace(model, rewards=rewards))
    bold.save(tmp_path / "bold.tables")
    *differences, summary = lines(replay(junction, "--compare", tmp_path / "bold.tables", "--json"))
    assert summary["compared"]["beliefs"] == 280
    assert summary["compared"]["wonders"] >= 70
    assert any(found["kind"] == "acts" and "It would go" in found["text"] for found in differences)
    assert any(
        found["start"] == at(10) and "less about the traffic light" in found["text"] for found in differences
    )
    row = table(junction, "--compare", tmp_path / "bold.tables", "--from", "12")[0]
    assert row["other_share"] == pytest.approx(bold.explain(at_the_light(0.5, 0.05)).shares[0])
    (same,) = lines(replay(junction, "--compare", folder, "--json"))
    assert same["compared"] == {"beliefs": 280, "acts": 0, "wonders": 0}


@pytest.mark.parametrize("precision", [0.02, 1.0, 30.0])
def test_one_model_built_at_two_precisions_does_not_differ(replay, tmp_path, precision):
    rng = np.random.default_rng(0)
    messages = (
        (at(k / 10), "/pomdp/a/belief", belief("a", at(k / 10), probabilities=random_at_the_light(rng)))
        for k in range(300)
    )
    sip_ros.build(tables("light").model, precision=precision, seed=5).save(tmp_path / "other.tables")
    bag = record(tmp_path / "random.mcap", messages)
    (same,) = lines(replay(bag, "--compare", tmp_path / "other.tables", "--json"))
    assert same["compared"] == {"beliefs": 300, "acts": 0, "wonders": 0}


def test_rough_tables_never_pass_for_a_drive_without_doubt(junction, rough, tmp_path):
    result = sip_ros_command("replay", junction, "--tables", rough, "--at", "12", "-o", tmp_path / "t.csv")
    assert "main (light): stop" in result.stdout
    assert "Cannot tell whether anything is worth knowing" in result.stdout
    assert "the error is too large to tell" in result.stderr
    assert '"cannot tell"' in (tmp_path / "t.csv").read_text()
    mined = sip_ros_command(
        "mine", junction.parent, "--tables", rough, "--state", tmp_path / "state", "--jobs", 1
    )
    assert "Cannot tell whether anything was worth knowing" in mined.stdout


def test_compare_refuses_tables_with_other_states(junction, folder):
    arguments = ("--tables", folder / "light.tables", "--compare", folder / "tiger.tables")
    assert "do not fit" in sip_ros_command("replay", junction, *arguments, status=2).stderr


def test_tables_beside_the_bag_are_the_default(junction, folder, tmp_path):
    bag = shutil.copy(junction, tmp_path)
    assert "give --tables DIR" in sip_ros_command("replay", bag, status=2).stderr
    shutil.copytree(folder, tmp_path / "tables")
    assert "Explained 280 beliefs" in sip_ros_command("replay", bag).stdout
