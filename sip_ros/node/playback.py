"""Starts the paused `ros2 bag play` of replay.launch.py, once the explainer listens to it.

The player skips all before its start offset, latched topics such as /tf_static too. Those are published here.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import suppress

import click
import rclpy
import rosbag2_py
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbag2_interfaces.srv import Resume
from rosidl_runtime_py.utilities import get_message

from sip_ros.node.startup import start_ros

_PLAYER = "rosbag2_player"
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_REPORTS = 2  # a second apart, so that the explainer has looked at the graph between them


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("bag")
@click.option("--explainer", required=True, help="The node's full name.")
@click.option("--start-offset", default=0.0)
@click.option("--delay", default=0.0)
def command(bag: str, explainer: str, start_offset: float, delay: float) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt_once)
    start_ros("playback")
    with suppress(KeyboardInterrupt):
        node = rclpy.create_node("playback")
        resume = node.create_client(Resume, f"/{_PLAYER}/resume")
        while not resume.service_is_ready():
            time.sleep(0.1)
        _await_explainer(node, explainer)
        if start_offset > 0:
            _publish_skipped(node, bag, start_offset)
        time.sleep(delay)
        resume.call_async(Resume.Request())
        while True:  # latched messages last as long as their publisher
            rclpy.spin_once(node, timeout_sec=0.2)
    rclpy.try_shutdown()


def _interrupt_once(number: int, frame: object) -> None:
    """Ctrl-C comes both from the terminal and from launch."""
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _await_explainer(node: Node, name: str) -> None:
    """Until it is active, and has stopped finding topics."""
    counts: list[str] = []

    def note(message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name.startswith(f"{name.lstrip('/')}:"):
                counts.extend(pair.value for pair in status.values if pair.key == "topics")

    subscription = node.create_subscription(DiagnosticArray, "/diagnostics", note, 10)
    while len(counts) < _REPORTS or len(set(counts[-_REPORTS:])) > 1:
        rclpy.spin_once(node, timeout_sec=0.2)
    node.destroy_subscription(subscription)


def _publish_skipped(node: Node, bag: str, seconds: float) -> None:
    publishers = {
        topic: node.create_publisher(get_message(each.topic_type), topic, _LATCHED)
        for topic, _ in node.get_publisher_names_and_types_by_node(_PLAYER, "/")
        for each in node.get_publishers_info_by_topic(topic)
        if each.node_name == _PLAYER
        and each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        and topic != "/rosout"
    }
    if publishers:
        for topic, data in _first(bag, list(publishers), seconds):
            publishers[topic].publish(data)


def _first(bag: str, topics: list[str], seconds: float) -> Iterator[tuple[str, bytes]]:
    about = rosbag2_py.Info().read_metadata(bag, "")
    reader = (
        rosbag2_py.SequentialCompressionReader() if about.compression_mode else rosbag2_py.SequentialReader()
    )
    reader.open(rosbag2_py.StorageOptions(bag, about.storage_identifier), rosbag2_py.ConverterOptions("", ""))
    reader.set_filter(rosbag2_py.StorageFilter(topics=topics))
    start = about.starting_time  # a datetime on Humble
    end = (start.nanoseconds if hasattr(start, "nanoseconds") else start.timestamp() * 1e9) + seconds * 1e9
    while reader.has_next():
        topic, data, moment = reader.read_next()
        if moment >= end:
            return
        yield topic, data
