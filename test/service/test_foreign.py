from types import SimpleNamespace as Message

from belief_messages import at, header, heard, service
from served_models import at_the_light

from sip_ros.service.belief import Point
from sip_ros.service.codec.foreign import as_message
from sip_ros.service.display.fields import explanation_fields

ENTRY = {
    "topic": "/planner/*",
    "type": "my_msgs/State",
    "model": "light",
    "probabilities": "filters[1].weights",
    "action": "decision",
    "instance": "id",
    "anchors.light": [1, 2, 3],
    "anchors.oncoming": "car",
}


def receive(**fields):
    served = service(**{f"inputs.mine.{key}": value for key, value in ENTRY.items()})
    assert served.config.input_for("/planner/state", "my_msgs/msg/Other") is None
    message = Message(
        header=header(at(0), "odom"), filters=[None, Message(weights=at_the_light())], id=7, decision=2
    )
    message.car = Message(pose=Message(position=Point(4.0, 5.0, 6.0)))
    vars(message).update(fields)
    via = served.config.input_for("/planner/state", "my_msgs/msg/State")
    return heard(served, "/planner/state", as_message(message, via, served.actions), at(0.1))[0]


def test_fields_are_found_by_their_paths():
    entry = receive()
    assert (entry.instance, entry.stamp, entry.frame, entry.status) == ("7", at(0), "odom", 0)
    assert entry.belief.action == "go"
    assert [anchor.position for anchor in entry.belief.anchors] == [(1, 2, 3), (4, 5, 6)]


def test_a_field_that_does_not_fit_is_a_status_that_names_it():
    for filters in ([], [None, None], [None, Message(weights="text")], [None, Message(weights=0.5)]):
        fields = explanation_fields(receive(filters=filters))
        assert fields["status"] == 4
        assert "filters[1].weights" in fields["status_text"]
