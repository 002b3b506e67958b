"""The node on particles in our messages, and on an array in another type."""

import pytest

pytest.importorskip("sip_ros.msg")
from ros_peer import Peer
from ros_processes import Process, explainer, own_domain
from sensor_msgs.msg import JointState
from served_models import tables, tables_folder
from sip_ros.msg import Explanation, FeatureBelief, NamedBelief, NamedBeliefArray

PARAMETERS = """
explainer:
  ros__parameters:
    stale_after: 30.0
    forget_after: 30.0
    inputs:
      lamps:
        topic: /lamps
        model: light
        instance: name[*]
        features:
          ego: header.frame_id
        chances:
          light:
            green: position[*]
            amber: velocity[*]
"""


def particles(instance, weights):
    features = [FeatureBelief(name=name, particles=[0.0, 1.0]) for name in ("light", "oncoming")]
    ego = FeatureBelief(name="ego", value="line")
    return NamedBelief(instance=instance, model="light", features=[ego, *features], weights=weights)


def lamps(*names):
    message = JointState(name=names, position=[0.5] * len(names), velocity=[0.0] * len(names))
    message.header.frame_id = "line"
    return message


def test_each_element_is_an_instance_and_a_bad_one_leaves_the_others(tmp_path):
    (config := tmp_path / "parameters.yaml").write_text(PARAMETERS)
    with (
        own_domain() as domain,
        Process(explainer(tables_folder(), "--config", config), domain) as node,
        Peer(domain) as peer,
    ):
        peer.watched = [node]
        beliefs = [particles("bad", [0.0, 0.0]), particles("good", [3.0, 1.0])]
        peer.feed("/pomdp/all/belief", NamedBeliefArray(beliefs=beliefs))
        peer.feed("/lamps", lamps("north", "south"))
        histogram = tables("light").explain({"ego": "line", "probabilities": [3, 0, 0, 1, 0, 0]})
        assert list(peer.explanation("good").shares) == histogram.shares.tolist()
        assert "assumed" not in peer.explanation("good").status_text
        refused = peer.explanation("bad", Explanation.INVALID_BELIEF)
        assert "particles of light, oncoming are all zero" in refused.status_text
        marginals = tables("light").explain({"ego": "line", "light": [1, 1, 0]})
        assert list(peer.explanation("north").shares) == pytest.approx(marginals.shares)
        assert "joint was assumed" in peer.explanation("south").status_text
        peer.feed("/lamps", lamps("south"))
        peer.until(lambda: peer.explained.keys() == {"bad", "good", "south"}, seconds=20)
