import pytest
from belief_messages import anchor, at, belief, service
from hypothesis import given
from hypothesis import strategies as st
from served_models import at_the_light

from sip_ros.service.belief import stamp_of
from sip_ros.service.codec.encoding import encode_markers, encode_vehicle
from sip_ros.service.codec.explanations import encode_explanations
from sip_ros.service.display.fields import explanation_fields, vehicle_fields
from sip_ros.service.display.markers import Painter
from sip_ros.service.display.sentences import Narrator

msg = pytest.importorskip("sip_ros.msg")
from rclpy.serialization import deserialize_message  # noqa: E402
from rviz_display import MarkerDisplay  # noqa: E402
from visualization_msgs.msg import MarkerArray  # noqa: E402

TEXT = st.text("ab/é", max_size=9)
BELIEFS = st.builds(
    belief,
    instance=TEXT,
    frame=TEXT,
    model=st.sampled_from(["light", "light", "tiger", "other"]),
    probabilities=st.sampled_from([at_the_light(), at_the_light(0), [0.5, 0.5]]),
    action=st.sampled_from(["", "stop", "go", "fly"]),
    step=st.integers(0, 2**64 - 1),
    binding=st.booleans(),
    anchors=st.lists(st.builds(anchor, st.just("light"), st.floats(), TEXT), max_size=1),
)


@given(st.lists(BELIEFS, max_size=6))
def test_rclpy_reads_what_is_encoded(beliefs):
    served, painter, display = service(), Painter(), MarkerDisplay()
    for number, message in enumerate(beliefs):
        served.receive(f"/{number}", message, at(0))
    tick = served.tick(at(0.25))
    spoken = Narrator().narrate(tick)
    array = deserialize_message(encode_explanations(tick, spoken), msg.ExplanationArray)
    assert array.header.stamp.nanosec == 250_000_000
    for found, entry, sentences in zip(array.explanations, tick.entries, spoken, strict=True):
        assert (found.header.frame_id, found.header.stamp.sec) == (entry.frame, at(0) // 10**9)
        for name, value in explanation_fields(entry, sentences).items():
            assert (list(getattr(found, name)) if isinstance(value, list) else getattr(found, name)) == value

    found, fields = deserialize_message(encode_vehicle(tick), msg.Vehicle), vehicle_fields(tick.vehicle)
    assert [(one.value, one.chance) for one in found.facts] == [
        (f["value"], f["chance"]) for f in fields.pop("facts")
    ]
    assert [one.share for one in found.shares] == [
        s for own in fields.pop("shares").values() for s in own.values()
    ]
    del fields["assumed_joint"]
    assert {name: getattr(found, name) for name in fields} == fields

    drawing = painter.draw(tick, served.config)
    display.receive(deserialize_message(encode_markers(drawing, tick.time, served.config), MarkerArray))
    for mark, marker in zip(drawing.marks, display.shown.values(), strict=True):
        position, color = marker.pose.position, marker.color
        place = (marker.header.frame_id, position.x, position.y, position.z)
        assert (marker.ns, marker.id, *place, marker.text, marker.scale.z) == mark[:8]
        assert (color.r, color.g, color.b, color.a) == pytest.approx((*mark.color, mark.alpha))
        assert (marker.frame_locked, marker.lifetime.nanosec) == (not mark.time, 500_000_000)
        assert stamp_of(marker.header) == (mark.time or tick.time)
    display.receive(
        deserialize_message(encode_markers(painter.erase(), 0, served.config, delete_all=True), MarkerArray)
    )
    assert display.shown == {}
