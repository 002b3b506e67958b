from types import SimpleNamespace as Message

import numpy as np
import pytest
from belief_messages import at, header, heard, service
from served_models import at_the_light

from sip_ros.errors import InputError
from sip_ros.service.belief import Point
from sip_ros.service.codec.decoding import Decoder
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
    return heard(
        served, "/planner/state", Decoder("", via, lambda _: message).decode(b"", served.names), at(0.1)
    )[0]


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


def of_array(entry, **fields):
    """The entries of one message, for an `inputs` entry that reads `light`."""
    entry = {"topic": "/t", "model": "light", "instance": "ids[*]", **entry}
    served = service(**{f"inputs.mine.{key}": value for key, value in entry.items()})
    decoder = Decoder("", served.config.inputs[0], lambda _: Message(**fields))
    return heard(served, "/t", decoder.decode(b"", served.names), at(0))


def test_parallel_lists_slices_labels_and_shared_fields():
    entry = {
        "features.ego": "phase",
        "features.light": "lamps[*].scores",
        "labels.light": "lamps[*].colours",
        "particles.oncoming": "lamps[*].data[1::2]",
    }
    lamps = [Message(scores=[1, 1], colours=["GREEN", "red"], data=np.array([9, 0, 9, 0]))] * 2
    entries = of_array(entry, ids=["a", "b"], lamps=lamps, phase="line")
    assert [each.instance for each in entries] == ["a", "b"]
    assert entries[1].results.inputs[1].tolist() == at_the_light(0.5, 0).tolist()
    (refused,) = of_array(entry, ids=["a"], lamps=lamps, phase="line")
    assert "it has 2 elements, for 1 instances" in refused.reason


def test_one_element_that_does_not_fit_leaves_the_others():
    entry = {
        "instance": "things[*]",
        "features.ego": "things[*].phases[0]",
        "probabilities": "things[*].joint",
    }
    things = [Message(phases=phases, joint=at_the_light()[6:12]) for phases in ([], ["line"])]
    bad, good = of_array(entry, things=things)
    assert (bad.instance, bad.status, good.instance, good.status) == ("/t[0]", 4, "/t[1]", 0)
    assert "things[*].phases[0]" in bad.reason
    assert good.results.inputs[good.row] == pytest.approx(at_the_light())


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ({"feature.light": "a"}, "did you mean 'features.FEATURE'"),
        ({"features.light": "a[-1]"}, "features.light: found 'a.-1.'; expected a field path"),
        ({"features.light": "a", "weights": "b"}, "add particles.FEATURE"),
        ({"features.ego": "a", "variances.light": "b"}, "goes with features.light"),
        ({"chances.light": "a"}, "name a value"),
        ({"features.light": "a", "only": "a[*].label"}, "expected PATH=VALUE"),
    ],
)
def test_an_entry_that_cannot_work_is_refused_at_once(entry, says):
    with pytest.raises(InputError, match=says):
        of_array(entry)
