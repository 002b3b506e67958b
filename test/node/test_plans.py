import pytest

pytest.importorskip("sip_ros.msg")
from plan_messages import modes, scenarios
from rclpy.serialization import deserialize_message
from ros_beliefs import belief, topic
from ros_peer import Peer
from ros_processes import Process, own_domain, python
from sip_ros.msg import Explanation, PlanModes, PlanScenarios


def test_a_node_with_no_tables_explains_scored_plans():
    with (
        own_domain() as domain,
        Process(python("-m", "sip_ros", "node"), domain) as node,
        Peer(domain) as peer,
    ):
        peer.watched = [node]
        peer.feed(topic("turn"), deserialize_message(modes({"the child": 0.3})[1], PlanModes))
        peer.feed(topic("merge"), deserialize_message(scenarios(planner="merge")[1], PlanScenarios))
        peer.feed(topic("light"), belief("light"))
        assert list(peer.explanation("turn/the child").shares) == pytest.approx([7])
        assert list(peer.explanation("merge/the child").shares) == pytest.approx([20 / 3])
        assert "`tables` names no folder" in peer.explanation("light", Explanation.UNKNOWN_MODEL).status_text
        assert "only scored plans are explained" in node.output
