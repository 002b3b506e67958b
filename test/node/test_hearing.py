"""The node is never green while it is deaf."""

import array
import os
import signal
import socket

import pytest

pytest.importorskip("sip_ros.msg")
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from ros_beliefs import belief, topic
from ros_peer import Peer
from ros_processes import Process, explainer, own_domain
from served_models import tables_folder
from sip_ros.msg import Belief

from sip_ros.node.hearing import datagram_sockets, dropped_datagrams

FOR_ANOTHER = "/car2/explainer: {ros__parameters: {rate: 5.0}}"


def test_datagrams_that_find_a_socket_full_are_counted():
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        own.bind(("127.0.0.1", 0))
        assert (own.fileno() in datagram_sockets(), dropped_datagrams([own.fileno()])) == (True, 0)
        for _ in range(20):
            own.sendto(bytes(2000), own.getsockname())
        assert 10 < dropped_datagrams([own.fileno()]) < 20


def test_looking_at_the_middlewares_sockets_leaves_them_blocking():
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        socket.setdefaulttimeout(5)
        try:
            dropped_datagrams([own.fileno()])
        finally:
            socket.setdefaulttimeout(None)
        assert os.get_blocking(own.fileno())


def test_in_a_vehicles_namespace_it_hears_its_own_planner_and_names_what_it_cannot(tmp_path):
    (others := tmp_path / "car2.yaml").write_text(FOR_ANOTHER)
    command = explainer(tables_folder(), reliability="reliable", wheel_radius=0.38)
    command += ["-r", "__ns:=/car1", "--params-file", others]
    with own_domain() as domain, Process(command, domain) as node, Peer(domain, "/car1/explainer") as peer:
        peer.watched = [node]

        def warned(text):
            peer.until(lambda: text in peer.status.message)
            assert peer.status.level == peer.status.WARN

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        peer.feed(topic("a"), belief("at the root"))
        warned(f"{topic('a')} carries beliefs")
        warned("has parameters for /car2/explainer, but this node is /car1/explainer")

        peer.feed("/car1" + topic("a"), belief("reliable"))
        peer.feed("/car1" + topic("b"), belief("best effort"), qos_profile_sensor_data)
        peer.until(lambda: peer.explained.keys() == {"reliable", "best effort"})
        late = peer.node.create_publisher(Belief, "/car1" + topic("a"), qos_profile_sensor_data)
        peer.feeds["late"] = (late, lambda: belief("late"))
        peer.explanation("late")

        assert peer.change_state("deactivate")
        once = peer.node.create_publisher(Belief, "/car1" + topic("once"), latched)
        once.publish(belief("once"))
        assert peer.change_state("activate")
        warned(f"/car1{topic('once')} is latched")
        once.publish(belief("once"))
        peer.explanation("once")
        peer.until(lambda: "pomdp" not in peer.status.message)


def test_messages_that_never_arrive_whole_are_named():
    with own_domain() as domain, Process(explainer(tables_folder()), domain) as node, Peer(domain) as peer:
        publisher = peer.connect(topic("a"), Belief)
        peer.until(lambda: peer.status.message == "waiting for beliefs")
        node.send(signal.SIGSTOP)
        publisher.publish(Belief(probabilities=array.array("d", bytes(40_000_000))))
        node.send(signal.SIGCONT)
        peer.until(lambda: "net.core.rmem_max" in peer.status.message, seconds=30)


@pytest.mark.parametrize("text", [FOR_ANOTHER, "explainer: {ros__parameters: {rate: 5.0}}"])
def test_a_config_for_another_node_is_refused(tmp_path, text):
    (config := tmp_path / "other.yaml").write_text(text)
    command = [*explainer(tables_folder(), "--config", config), "-r", "__ns:=/car1"]
    with own_domain() as domain, Process(command, domain) as node:
        assert node.wait() == 2
        assert "nothing for '/car1/explainer'" in node.output
