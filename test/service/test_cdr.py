"""The decoder of any type, against the two general ones."""

import numpy as np
import pytest
from foreign_bags import encoded, topic_of, types_with
from hypothesis import given
from hypothesis import strategies as st

from sip_ros.offline.bag.definitions import fields_decoder
from sip_ros.service.codec.paths import follow, parse_path

KIND = "my_msgs/msg/Cloud"
TYPES = types_with("""MSG: my_msgs/Cloud
string name
Grain[] grains
float64[] numbers
string[] words
Grain[2] pair
uint8 last
MSG: my_msgs/Grain
bool alive
float64 weight
int16[3] cell
geometry_msgs/Point32 at
uint8 kind
""")
DECODE = fields_decoder(topic_of(TYPES, "/cloud", KIND))
BYTE, NUMBER = st.integers(0, 255), st.floats(-9, 9, width=32)
GRAIN = st.fixed_dictionaries(
    {
        **{"alive": st.booleans(), "weight": NUMBER, "kind": BYTE},
        **{"cell": st.tuples(BYTE, BYTE, BYTE), "at": st.fixed_dictionaries({"y": NUMBER})},
    }
)
TEXT = st.text("aé", max_size=7)
CLOUD = st.fixed_dictionaries(
    {
        **{"name": TEXT, "grains": st.lists(GRAIN, max_size=4), "numbers": st.lists(NUMBER, max_size=3)},
        **{
            "words": st.lists(TEXT, max_size=2),
            "pair": st.lists(GRAIN, min_size=2, max_size=2),
            "last": BYTE,
        },
    }
)
PATHS = (
    *(
        "name",
        "last",
        "numbers",
        "numbers[1::2]",
        "words[*]",
        "pair[1].weight",
        "pair[*].kind",
        "grains[1:].kind",
    ),
    *("grains[*].alive", "grains[*].weight", "grains[*].cell[2]", "grains[*].at.y", "grains[*].cell[*]"),
)


def read(message, path):
    return np.array(follow(message, parse_path(path))).tolist()


@given(CLOUD, st.booleans())
def test_every_path_reads_what_rosbags_reads(cloud, little_endian):
    data = encoded(TYPES, KIND, cloud, little_endian)
    ours, theirs = DECODE(data), TYPES.deserialize_cdr(data, KIND)
    assert [read(ours, path) for path in PATHS] == [read(theirs, path) for path in PATHS]
    assert read(ours, "grains[*].weight") == [grain["weight"] for grain in cloud["grains"]]


@given(CLOUD)
def test_damaged_bytes_raise_a_value_error_or_can_be_read(cloud):
    data = encoded(TYPES, KIND, cloud)
    for at in range(4, len(data), 3):
        with pytest.raises(ValueError):  # noqa: PT011
            DECODE(data[:at])
        try:
            found = DECODE(data[:at] + b"\xff" + data[at + 1 :])
        except ValueError:
            continue
        assert len(read(found, "grains[*].kind")) == len(found.grains)


def test_it_reads_what_rclpy_writes():
    serialization = pytest.importorskip("rclpy.serialization")
    from geometry_msgs.msg import Point, Pose, PoseArray, PoseWithCovariance
    from rcl_interfaces.msg import (
        IntegerRange,
        Parameter,
        ParameterDescriptor,
        ParameterEvent,
        ParameterValue,
    )

    from sip_ros.node import message_types

    poses = [Pose(position=Point(y=float(y))) for y in range(3)]
    value = ParameterValue(
        type=3, bool_array_value=[True], double_array_value=[2.5], string_array_value=["a"]
    )
    for message, paths in (
        (PoseArray(poses=poses), ("poses[*].position.y", "poses[2].orientation.w")),
        (ParameterEvent(new_parameters=[Parameter(name="abcd")] * 9), ("new_parameters[*].name",)),
        (PoseWithCovariance(covariance=np.arange(36.0)), ("covariance[7]",)),
        (ParameterDescriptor(name="a", integer_range=[IntegerRange(step=4)]), ("integer_range[*].step",)),
        (
            value,
            ("type", "bool_array_value", "integer_array_value", "double_array_value", "string_array_value"),
        ),
    ):
        kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
        ours = message_types.fields_decoder(kind)(serialization.serialize_message(message))
        assert isinstance(ours, tuple)
        assert [read(ours, path) for path in paths] == [read(message, path) for path in paths]
