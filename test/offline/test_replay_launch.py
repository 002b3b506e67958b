"""replay.launch.py, played through a real node. It needs ROS 2's `launch` and `ros2 bag`."""

import os
import shutil
import signal
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest

pytest.importorskip("launch_ros")
pytest.importorskip("ros2bag")
pytest.importorskip("tf2_msgs")
from geometry_msgs.msg import TransformStamped
from rclpy.serialization import serialize_message
from ros_beliefs import belief, time_of, topic
from ros_peer import Peer
from ros_processes import ROOT, Process, own_domain
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from sip_ros.demo.recording import LATCHED
from sip_ros.node import scenario
from sip_ros.node.inbox import take
from sip_ros.offline.bag.definitions import known_topic
from sip_ros.offline.bag.writer import writing

START, STEPS = 1_700_000_000, 40


def drive(path, simulated=False):
    """Four seconds of beliefs. A simulated drive has its own clock, which starts at 100 s."""
    mount = TransformStamped(header=Header(frame_id="map"), child_frame_id="junction")
    with writing(path) as bag:
        static = bag.add(replace(known_topic("/tf_static", "tf2_msgs/msg/TFMessage"), qos=LATCHED))
        bag.write(static, START * 10**9, serialize_message(TFMessage(transforms=[mount])))
        for step in range(STEPS):
            arrival, stamp = START * 10**9 + step * 10**8, time_of((100 if simulated else START) + step / 10)
            if simulated:
                bag.write(
                    bag.topic("/clock", "rosgraph_msgs/msg/Clock"),
                    arrival,
                    serialize_message(Clock(clock=stamp)),
                )
            message = belief("main", stamp=stamp, frame="junction", step=step + 1, action="stop")
            bag.write(bag.topic(topic("a"), "sip_ros/msg/Belief"), arrival, serialize_message(message))
    return path


@contextmanager
def launched(bag, folder, *arguments):
    command = ["ros2", "launch", ROOT / "launch" / "replay.launch.py", f"bag:={bag}", f"tables:={folder}"]
    with own_domain() as domain, Process([*command, *arguments], domain) as launch, Peer(domain) as peer:
        peer.watched.append(launch)
        yield launch, peer


def child(launch, word):
    return next(each for each in psutil.Process(launch.pid).children() if word in " ".join(each.cmdline()))


def test_it_waits_for_the_node_plays_every_belief_and_ends(tmp_path, folder):
    with launched(drive(tmp_path / "drive"), folder) as (launch, peer):
        found = peer.explanation("main", such_that=lambda found: 10 < found.step < 30)
        assert (found.influence_steps, found.influence_missed) == (found.step, 0)
        assert found.header.stamp.sec - START in range(4)
        assert launch.wait() == 0


@pytest.mark.parametrize("simulated", [False, True])
def test_a_loop_from_an_offset_has_one_clock_its_static_transforms_and_nothing_stale(
    tmp_path, folder, simulated
):
    with launched(drive(tmp_path / "drive", simulated), folder, "loop:=true", "start_offset:=1.5") as (
        _,
        peer,
    ):
        assert peer.explanation("main").step > 15
        static = peer.node.create_subscription(TFMessage, "/tf_static", lambda _: None, scenario.LATCHED)
        peer.until(lambda: take(static), seconds=20)
        found = [each for tick in peer.next_ticks(60) for each in tick.explanations]
        assert {each.status for each in found} == {0}
        assert len(found) > 50
        assert peer.node.count_publishers("/clock") == 1
        assert len({each.step for each in found}) < len(found)


def test_it_fails_when_the_player_dies(tmp_path, folder):
    with launched(drive(tmp_path / "drive"), folder, "loop:=true") as (launch, peer):
        peer.explanation("main")
        child(launch, "bag play").send_signal(signal.SIGKILL)
        assert launch.wait() != 0
        assert "ended with status -9" in launch.output


@pytest.mark.skipif(not (shutil.which("rviz2") and os.getenv("DISPLAY")), reason="RViz needs a display")
def test_rviz_stays_open_at_the_end(tmp_path, folder):
    with launched(drive(tmp_path / "drive"), folder, "rviz:=true") as (launch, peer):
        peer.until(lambda: "process has finished cleanly" in launch.output)
        peer.next_ticks(20)
        assert child(launch, "rviz2").is_running()
