"""Nothing that befalls the explainer reaches the planner, and nothing that befalls RViz reaches the explainer."""

import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

pytest.importorskip("sip_ros.msg")
from bystanders import bystanders
from ros_beliefs import belief, topic
from ros_peer import Peer
from ros_processes import ROOT, Process, explainer, own_domain, python
from served_models import tables_folder
from sip_ros.msg import BeliefArray

OTHER_NODE = ROOT / "test" / "support" / "other_node.py"


def uses_shared_memory(process):
    return "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()


def listens_for_multicast(process, domain):
    sockets = (each for each in psutil.net_connections("udp") if each.pid == process.pid)
    return any(each.laddr.port == 7400 + 250 * domain for each in sockets)  # as RTPS numbers its ports


def test_a_frozen_or_killed_explainer_costs_the_planners_other_reader_nothing():
    command = explainer(tables_folder())
    with own_domain() as domain, bystanders(domain) as others, Process(command, domain) as node:
        with Peer(domain) as peer:
            peer.watched = [node]
            peer.until(lambda: len(peer.explained) >= 50)
        assert not uses_shared_memory(node)
        assert not listens_for_multicast(node, domain)
        start = time.monotonic()
        for number, seconds in ((signal.SIGSTOP, 4), (signal.SIGCONT, 0.5), (signal.SIGKILL, 3)):
            node.send(number)
            time.sleep(seconds)
        delivery = others.since(start)
    assert delivery.lost == 0
    assert delivery.received > 100


def test_a_frozen_subscriber_costs_the_others_no_tick():
    with (
        own_domain() as domain,
        Process(explainer(tables_folder()), domain) as node,
        Process(python(OTHER_NODE), domain) as viewer,
        Peer(domain) as peer,
    ):
        peer.watched = [node]
        peer.feed(topic("crowd"), BeliefArray(beliefs=[belief(f"c{number}") for number in range(60)]))
        peer.until(lambda: "heard" in viewer.output and len(peer.explained) == 60)
        viewer.send(signal.SIGSTOP)
        before = int(peer.until(lambda: peer.health)["missed ticks"])
        first, *_, last = (tick.header.stamp for tick in peer.next_ticks(50))
        count = len(peer.ticks)
        peer.next_ticks(12)
        viewer.send(signal.SIGCONT)
        due = round(10 * (last.sec - first.sec + (last.nanosec - first.nanosec) / 1e9))
        assert due - count <= int(peer.health["missed ticks"]) - before


def test_a_planner_on_another_machine_is_heard():
    """Each machine is a network namespace with its own shared memory, and they are joined only to each other."""
    if not shutil.which("ip") or subprocess.run(["unshare", "-n", "-m", "true"], check=False).returncode:
        pytest.skip("this needs iproute2, and the right to make namespaces")
    subnet = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_LOCALHOST_ONLY": "0"}
    commands = (explainer(tables_folder()), python(OTHER_NODE, topic("far"), "far", 3))
    with own_domain() as domain, ExitStack() as stack:
        machines = []
        for number, command in enumerate(commands, 1):
            setup = (
                "mount -t tmpfs tmpfs /dev/shm; until ip link set wire up; do sleep 0.1; done; ip link set lo up; "
                f"ip address add 192.0.2.{number}/24 dev wire; ip route add 224.0.0.0/4 dev wire; "
                'until ip link show wire | grep -q "state UP"; do sleep 0.1; done; exec "$@"'
            )
            isolated = ["unshare", "-n", "-m", "sh", "-ec", setup, "sh", *command]
            machines.append(stack.enter_context(Process(isolated, domain, limit=120, **subnet)))
        node, planner = machines
        while any(Path(f"/proc/{each.pid}/ns/net").samefile("/proc/self/ns/net") for each in machines):
            time.sleep(0.01)
        link = f"ip link add wire netns {node.pid} type veth peer name wire netns {planner.pid}"
        subprocess.run(link.split(), check=True)
        while "instance far" not in node.output:  # its warning about the belief that it heard
            assert node.alive and planner.alive  # noqa: PT018
            time.sleep(0.1)
        assert not uses_shared_memory(node)
