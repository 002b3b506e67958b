import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.bag.writer import writing

TYPE = "sip_ros/msg/Anchor"


def write(path, count=3):
    types = known_types()
    with writing(path) as bag:
        for i in range(count):
            anchor = types.types[TYPE](f"f{i}", "", types.types["geometry_msgs/msg/Point"](i, 0.0, 0.0))
            bag.write(bag.topic("/anchors", TYPE), 100 + i, bytes(types.serialize_cdr(anchor, TYPE)))
    return path


@pytest.mark.parametrize("name", ["out.mcap", "out.db3", "out"])
def test_rosbags_reads_it_from_its_own_definitions(tmp_path, name):
    with AnyReader([write(tmp_path / name)]) as reader:
        found = [(t, reader.deserialize(data, c.msgtype).feature) for c, t, data in reader.messages()]
    assert found == [(100, "f0"), (101, "f1"), (102, "f2")]


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
def test_the_same_messages_give_the_same_bytes(tmp_path, suffix):
    first = write(tmp_path / "a" / f"out{suffix}").read_bytes()
    write(tmp_path / "b" / f"out{suffix}", count=1)
    assert write(tmp_path / "b" / f"out{suffix}").read_bytes() == first


def test_a_recording_by_another_program_is_never_replaced(tmp_path):
    with Writer(tmp_path / "drive", version=9) as writer:
        writer.add_connection("/a", TYPE, typestore=known_types())
    file = next((tmp_path / "drive").glob("*.db3"))
    before = file.read_bytes()
    for target in (file, file.parent):
        with pytest.raises(InputError, match="never overwritten"):
            write(target)
    assert file.read_bytes() == before


def test_a_folder_of_other_things_is_not_made_into_a_bag(tmp_path):
    (tmp_path / "metadata.yaml").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        write(tmp_path)


def test_a_failure_leaves_the_earlier_output(tmp_path):
    before = write(tmp_path / "out.mcap").read_bytes()
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "out.mcap"):
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
