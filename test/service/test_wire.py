import pytest
from hypothesis import given
from hypothesis import strategies as st

from sip_ros.service.codec.wire import decode
from sip_ros.service.config import BELIEF, BELIEF_ARRAY

msg = pytest.importorskip("sip_ros.msg")
from geometry_msgs.msg import Point  # noqa: E402
from rclpy.serialization import serialize_message  # noqa: E402
from std_msgs.msg import Header  # noqa: E402

TEXT = st.text("ab/é", max_size=9)
NUMBERS = st.lists(st.floats(allow_nan=False, width=32), max_size=3)
HEADERS = st.builds(Header, frame_id=TEXT)
ANCHORS = st.builds(msg.Anchor, feature=TEXT, object_id=TEXT, position=st.builds(Point, y=st.floats(-9, 9)))
TEXTS = ("instance", "model", "model_hash", "action")
BELIEFS = st.builds(
    msg.Belief,
    header=HEADERS,
    probabilities=NUMBERS,
    observation=NUMBERS,
    step=st.integers(0, 2**64 - 1),
    binding=st.booleans(),
    anchors=st.lists(ANCHORS, max_size=3),
    **dict.fromkeys(TEXTS, TEXT),
)


def plain(belief):
    anchors = [(anchor.feature, anchor.object_id, anchor.position.y) for anchor in belief.anchors]
    scalars = [getattr(belief, name) for name in (*TEXTS, "step", "binding")]
    return belief.header.frame_id, scalars, list(belief.probabilities), list(belief.observation), anchors


@given(HEADERS, st.lists(BELIEFS, max_size=3))
def test_it_reads_what_rclpy_writes(header, beliefs):
    array = decode(serialize_message(msg.BeliefArray(header=header, beliefs=beliefs)), BELIEF_ARRAY)
    singles = [decode(serialize_message(belief), BELIEF) for belief in beliefs]
    assert list(map(plain, array.beliefs)) == list(map(plain, singles)) == list(map(plain, beliefs))


@given(BELIEFS)
def test_damaged_bytes_raise_a_value_error_or_decode_to_the_end(belief):
    data = serialize_message(belief)
    for at in range(4, len(data) - 3):
        with pytest.raises(ValueError):  # noqa: PT011
            decode(data[:at], BELIEF)
        try:
            found = decode(data[:at] + b"\xff" + data[at + 1 :], BELIEF)
        except ValueError:
            continue
        plain(found)
