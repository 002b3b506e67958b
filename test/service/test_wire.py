import pytest
from hypothesis import given
from hypothesis import strategies as st

from sip_ros.service.batch import Batch, Origin
from sip_ros.service.belief import BeliefArray
from sip_ros.service.codec.kinds import KINDS
from sip_ros.service.config import BELIEF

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


def plain(belief, name, frame=""):
    anchors = [(anchor.feature, anchor.object_id, anchor.position.y) for anchor in belief.anchors]
    scalars = [belief.instance or name, *(getattr(belief, key) for key in (*TEXTS[1:], "step", "binding"))]
    return (
        belief.header.frame_id or frame,
        scalars,
        list(belief.probabilities),
        list(belief.observation),
        anchors,
    )


def decoded(*messages, has_arrays=False):
    origin = Origin("/t", None, has_arrays)
    return [plain(belief, "") for _, belief in Batch.of([(0, origin, each) for each in messages])]


@given(HEADERS, st.lists(BELIEFS, max_size=3))
def test_it_reads_what_rclpy_writes(header, beliefs):
    assert decoded(*map(serialize_message, beliefs)) == [plain(belief, "/t") for belief in beliefs]
    listed = [plain(belief, f"/t[{at}]", header.frame_id) for at, belief in enumerate(beliefs)]
    array = serialize_message(msg.BeliefArray(header=header, beliefs=beliefs))
    assert decoded(array, array, has_arrays=True) == listed * 2


@given(HEADERS, st.lists(BELIEFS, max_size=3))
def test_beliefs_of_other_types_come_out_as_they_went_in(header, beliefs):
    given = [KINDS[BELIEF](belief) for belief in beliefs]
    listed = [plain(belief, f"/t[{at}]", header.frame_id) for at, belief in enumerate(beliefs)]
    assert decoded(BeliefArray(given, header), *given) == listed + [plain(belief, "/t") for belief in beliefs]


@given(BELIEFS, st.booleans())
def test_damaged_bytes_are_refused_or_decode_to_the_end_and_spare_the_next_message(belief, is_array):
    data = serialize_message(msg.BeliefArray(beliefs=[belief] * 2) if is_array else belief)
    whole = decoded(data, has_arrays=is_array)
    assert decoded(*(data[:at] for at in range(len(data) - 3)), data, has_arrays=is_array) == whole
    damaged = [
        data[:at] + byte + data[at + 1 :] for at in range(4, len(data)) for byte in (b"\xff", b"\0", b"\5")
    ]
    assert decoded(*damaged, data, has_arrays=is_array)[-len(whole) :] == whole
