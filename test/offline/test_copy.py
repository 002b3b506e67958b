"""A written bag is the original plus our topics. The files are compared record by record, by other readers."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml
from belief_messages import at, belief
from mcap.records import Attachment, Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import IndexType, Writer
from recordings import serialised, sip_ros_command
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import Writer as FolderWriter

from sip_ros.offline.bag.definitions import known_topic, known_types
from sip_ros.offline.republish import MARKER_ARRAY
from sip_ros.service.config import BELIEF

OURS = ("/explainer/explanations", "/explainer/markers", "/explainer/vehicle")


@pytest.fixture
def replay(folder):
    return lambda bag, *more: sip_ros_command("replay", bag, "--tables", folder, *more)


def rich_mcap(path, **options):
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 3000, **options})
        writer.start("ros2")
        writer.add_metadata("vehicle", {"id": "7"})
        definition = known_topic("", BELIEF).definition.encode()
        schemas = [
            (BELIEF, "ros2msg", definition),
            ("a.Pose", "protobuf", b"\n\xf1\x01\xff\0"),
            ("J", "jsonschema", b"{}"),
        ]
        ros, proto, other = (writer.register_schema(*schema) for schema in schemas)
        channels = [
            writer.register_channel(
                "/belief", "cdr", ros, {"offered_qos_profiles": "- durability: 1", "by": "é"}
            ),
            writer.register_channel("/pose", "protobuf", proto),
            writer.register_channel("/log", "json", 0),
        ]
        writer.register_channel("/empty", "json", other, {"why": "never sent"})
        for k in range(30):
            for channel, data in zip(
                channels, (serialised(belief())[1], b"\x28\xb5\x2f\xfd", b""), strict=True
            ):
                writer.add_message(channel, at(k / 10) + channel, data, at(k / 10) - 5, 1000 + k)
            if k % 20 == 0:
                writer.add_attachment(k, at(k), "calib.yaml", "text/yaml", bytes([k, 255]))
        writer.add_metadata("vehicle", {"id": "8"})
        writer.finish()
    return path


def mcap_records(path):
    """With ids replaced by what they stand for, and without our topics and rosbag2's description."""
    schemas, channels, messages, others = {0: None}, {}, [], []
    with path.open("rb") as file:
        for r in StreamReader(file, validate_crcs=True).records:
            if isinstance(r, Schema):
                schemas[r.id] = (r.name, r.encoding, r.data)
            elif isinstance(r, Channel):
                channels[r.id] = (r.topic, r.message_encoding, r.metadata, schemas[r.schema_id])
            elif isinstance(r, Message) and channels[r.channel_id][0] not in OURS:
                messages.append((r.log_time, channels[r.channel_id], r.publish_time, r.sequence, r.data))
            elif isinstance(r, Attachment) or (isinstance(r, Metadata) and r.name != "rosbag2"):
                others.append(r)
    copied = sorted(channel for channel in channels.values() if channel[0] not in OURS)
    return copied, sorted(messages, key=lambda message: (message[0], message[1][0])), others


def sqlite_records(path):
    mine = f"name NOT IN {OURS}"
    queries = (
        "SELECT name, type, serialization_format, offered_qos_profiles, type_description_hash "
        f"FROM topics WHERE {mine}",
        f"SELECT timestamp, name, data FROM messages JOIN topics ON topic_id = topics.id WHERE {mine}",
        "SELECT topic_type, encoding, encoded_message_definition, message_definitions.type_description_hash "
        f"FROM message_definitions JOIN topics ON topic_type = type WHERE {mine}",
    )
    with closing(sqlite3.connect(path)) as database:
        (metadata,) = database.execute("SELECT metadata FROM metadata").fetchone()
        return [sorted(database.execute(query)) for query in queries], yaml.safe_load(metadata)


@pytest.mark.parametrize(
    "options",
    [{}, {"use_chunking": False}, {"index_types": IndexType.CHUNK}, {"index_types": IndexType.NONE}],
    ids=["indexed", "no chunks", "chunk index alone", "no index"],
)
def test_every_record_of_a_rich_mcap_is_kept(replay, tmp_path, options):
    bag = rich_mcap(tmp_path / "rich.mcap", **options)
    assert replay(bag, "-o", tmp_path / "out.mcap", "-o", tmp_path / "out").stderr == ""
    assert [len(part) for part in mcap_records(bag)] == [4, 90, 4]
    assert (
        mcap_records(tmp_path / "out.mcap") == mcap_records(tmp_path / "out/out_0.mcap") == mcap_records(bag)
    )


def test_the_sample_with_extras_is_kept(replay, samples, tmp_path):
    replay(samples / "extras.mcap", "-o", tmp_path / "out.mcap")
    assert mcap_records(tmp_path / "out.mcap") == mcap_records(samples / "extras.mcap")


def test_what_sqlite_has_no_place_for_is_said(replay, tmp_path):
    said = replay(rich_mcap(tmp_path / "rich.mcap"), "-o", tmp_path / "out.db3").stderr
    for lacking in (
        *("out.db3 has no place for", "protobuf schema of /pose", "channel metadata of /belief"),
        *("attachment calib.yaml", "metadata vehicle", "publish times", "sequence numbers"),
    ):
        assert lacking in said
    assert [len(rows) for rows in sqlite_records(tmp_path / "out.db3")[0]] == [4, 90, 1]


@pytest.mark.parametrize("version", [8, 9])
def test_every_record_of_a_sqlite_bag_is_kept_even_by_way_of_mcap(replay, tmp_path, version):
    never = QosTime(0, 0)
    latched = Qos(
        *(QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL),
        *(never, never, QosLiveliness.AUTOMATIC, never, False),
    )
    with FolderWriter(tmp_path / "drive", version=version) as writer:
        writer.set_custom_data("car", "007")
        beliefs = writer.add_connection("/belief", BELIEF, typestore=known_types())
        for name in ("/empty", "/map"):
            text = writer.add_connection(
                name, "std_msgs/msg/String", typestore=known_types(), offered_qos_profiles=[latched]
            )
        marks = known_topic("/road", MARKER_ARRAY)
        writer.add_connection(
            marks.name, marks.type, msgdef=f"# As recorded.\n{marks.definition}", rihs01=marks.type_hash
        )
        writer.write(text, at(0), b"\0\1\0\0\1\0\0\0\0")
        for k in range(30):
            writer.write(beliefs, at(k / 10), serialised(belief())[1])
    out = tmp_path / "odd #?% name.db3"
    assert replay(tmp_path / "drive", "-o", out, "-o", tmp_path / "via.mcap").stderr == ""
    replay(tmp_path / "via.mcap", "-o", tmp_path / "back.db3")
    expected, _ = sqlite_records(tmp_path / "drive" / "drive.db3")
    rows, metadata = sqlite_records(out)
    assert rows == expected
    assert (metadata["version"], metadata["relative_file_paths"]) == (version, [out.name])
    back, described = sqlite_records(tmp_path / "back.db3")
    assert all(set(before) <= set(after) for before, after in zip(expected, back, strict=True))
    assert metadata["custom_data"]["car"] == described["custom_data"]["car"] == "007"


def test_a_table_that_is_not_rosbag2s_is_said_to_be_left_out(replay, samples, tmp_path):
    bag = shutil.copyfile(samples / "no_definitions.db3", tmp_path / "bag.db3")
    with closing(sqlite3.connect(bag)) as database:
        database.execute("CREATE TABLE labels(text)")
    assert "has no place for the table labels" in replay(bag, "-o", tmp_path / "out.mcap").stderr


@pytest.mark.parametrize("name", ["out.mcap", "out.db3"])
def test_known_definitions_are_filled_in_and_markers_never_expire(replay, samples, tmp_path, name):
    replay(samples / "no_definitions.db3", "-o", tmp_path / name)
    with AnyReader([tmp_path / name]) as reader:
        assert all(connection.msgdef.data for connection in reader.connections)
        decoded = [(c.topic, reader.deserialize(data, c.msgtype)) for c, _, data in reader.messages()]
    assert sum(topic == "/pomdp/a/belief" for topic, _ in decoded) == 30
    markers = [marker for topic, array in decoded if topic == OURS[1] for marker in array.markers]
    assert {(marker.lifetime.sec, marker.lifetime.nanosec) for marker in markers} == {(0, 0)}


def test_a_definition_saved_on_windows_is_read(replay, samples):
    assert (
        "Explained 30 beliefs"
        in replay(samples / "crlf.mcap", "--config", samples / "crlf_config.yaml").stdout
    )


def test_a_drive_and_its_replays_are_mined_once(replay, folder, junction, tmp_path):
    def mined():
        result = sip_ros_command("mine", tmp_path, "--tables", folder, "--no-resume", "-j", "1", "--json")
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        return rows[-1], sum(row["kind"] == "copy" for row in rows)

    bag = shutil.copy(junction, tmp_path / "m.mcap")
    alone, _ = mined()
    replay(bag, "-o", tmp_path / "a.mcap", "-o", tmp_path / "z")
    replay(tmp_path / "a.mcap", "-o", tmp_path / "part.db3", "--from", "9")
    assert mined() == (alone, 3)
    bag.unlink()
    assert mined() == (alone, 2)
