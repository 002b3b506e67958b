"""The `scenario` node: the demo's drive, published as a planner would, with its pose and markers for the scene."""

import cmath
import signal
import time
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import rclpy
from geometry_msgs.msg import Point, Quaternion, TransformStamped, Vector3
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from visualization_msgs.msg import Marker, MarkerArray

from sip_ros.drive.drive import FRAME, SEED, VEHICLE_FRAME, Drive, topic
from sip_ros.drive.geometry import RATE, Frame
from sip_ros.drive.shapes import Shape, vehicle
from sip_ros.drive.town import scenery
from sip_ros.errors import InputError
from sip_ros.msg import Anchor, Belief
from sip_ros.node.startup import start_ros
from sip_ros.service.belief import Header
from sip_ros.service.display.fields import ADD, DELETE, fill_header
from sip_ros.service.library import load_tables_dir

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_PARAMETERS = {
    "tables": ("", "Folder with the tables of the four built-in models."),
    "seed": (SEED, "Picks the drive."),
    "seconds": (0.0, "How long to drive. 0: until stopped."),
    "listeners": (0, "Set off only once every belief topic has this many subscribers."),
}


class Scenario(Node):
    def __init__(self) -> None:
        super().__init__("scenario")
        folder, seed, self._seconds, self._listeners = (self._read(name) for name in _PARAMETERS)
        self._drive = Drive(load_tables_dir(folder), seed)
        self._outlets = {
            name: (self.create_publisher(Belief, topic(name), 10), Belief()) for name in self._drive.instances
        }
        self._traffic = self.create_publisher(MarkerArray, "~/traffic", 5)
        self._pose = self.create_publisher(TransformStamped, "~/pose", 5)
        self._tf = None
        with suppress(ModuleNotFoundError):  # the wheels lack it, and RViz brings it
            from tf2_msgs.msg import TFMessage  # type: ignore[import-not-found, unused-ignore]

            self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._vehicle = [
            _fill(Marker(ns="vehicle", id=number, frame_locked=True), shape, 0, VEHICLE_FRAME)
            for number, shape in enumerate(vehicle())
        ]
        self._markers: list[Marker] = []
        self._shown = 0
        road = [_fill(Marker(ns="road", id=number), shape, 0) for number, shape in enumerate(scenery())]
        self.create_publisher(MarkerArray, "~/road", LATCHED).publish(MarkerArray(markers=road))

    @property
    def finished(self) -> bool:
        return bool(0 < self._seconds * RATE <= self._drive.ticks)

    def tick(self) -> None:
        counts = (publisher.get_subscription_count() for publisher, _ in self._outlets.values())
        if self._drive.ticks == 0 and min(counts) < self._listeners:
            return
        now = self.get_clock().now().nanoseconds
        self._locate(now)
        for belief in self._drive.beliefs(Header()):
            publisher, message = self._outlets[belief.instance]
            fill_header(message.header, now, FRAME)
            for name in ("instance", "model", "model_hash", "step", "action", "binding"):
                setattr(message, name, getattr(belief, name))
            message.probabilities = array("d", belief.probabilities)
            message.observation = array("f", belief.observation)
            if not message.anchors:
                message.anchors = [Anchor() for _ in belief.anchors]
            for anchor, source in zip(message.anchors, belief.anchors, strict=True):
                anchor.feature, anchor.object_id, position = source
                anchor.position.x, anchor.position.y, anchor.position.z = position
            publisher.publish(message)
        if self._traffic.get_subscription_count():
            self._draw(self._drive.traffic(), now)
        self._drive.advance()

    def _locate(self, now: int) -> None:
        pose = TransformStamped(child_frame_id=VEHICLE_FRAME)
        fill_header(pose.header, now, FRAME)
        _place(pose.transform.translation, pose.transform.rotation, self._drive.vehicle.frame, 0.0)
        self._pose.publish(pose)
        if self._tf is not None:
            self._tf.publish(self._tf.msg_type(transforms=[pose]))

    def _draw(self, shapes: list[Shape], now: int) -> None:
        markers = self._markers
        markers += [Marker(ns="traffic", id=number) for number in range(len(markers), len(shapes))]
        for marker, shape in zip(markers, shapes, strict=False):
            _fill(marker, shape, now).lifetime.sec = 1
        for marker in markers[len(shapes) : self._shown]:
            marker.action = DELETE
        self._traffic.publish(MarkerArray(markers=self._vehicle + markers[: max(len(shapes), self._shown)]))
        self._shown = len(shapes)

    def _read(self, name: str) -> Any:
        default, text = _PARAMETERS[name]
        descriptor = ParameterDescriptor(description=text, read_only=True, dynamic_typing=True)
        value = self.declare_parameter(name, default, descriptor).value
        if isinstance(default, str):
            return str(value)
        if type(value) not in (int, type(default)) or not value >= 0:
            kind = "a whole number" if isinstance(default, int) else "a number"
            raise InputError(f"{name}: found {value!r}; expected {kind}, 0 or more")
        return value


def run(ros_arguments: Sequence[str]) -> None:
    """Drive until the time is up, SIGINT or SIGTERM."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    start_ros("scenario", ros_arguments)
    try:
        node, executor = Scenario(), SingleThreadedExecutor()
        executor.add_node(node)
        due = time.monotonic()
        while not (signals or node.finished):
            executor.spin_once(timeout_sec=0)  # parameter services
            node.tick()
            due = max(due + 1 / RATE, now := time.monotonic())
            time.sleep(due - now)
        node.destroy_node()
    finally:
        rclpy.try_shutdown()


def _fill(marker: Marker, shape: Shape, now: int, frame: str = FRAME) -> Marker:
    fill_header(marker.header, now, frame)
    marker.type, marker.action = shape.kind, ADD
    _place(marker.pose.position, marker.pose.orientation, shape.frame, shape.z)
    scale, color = marker.scale, marker.color
    scale.x, scale.y, scale.z = map(float, shape.size)
    color.r, color.g, color.b = shape.color
    color.a = shape.alpha
    return marker


def _place(position: Point | Vector3, turn: Quaternion, frame: Frame, z: float) -> None:
    position.x, position.y, position.z = float(frame.origin.real), float(frame.origin.imag), z
    half_turn = cmath.sqrt(frame.heading)
    turn.w, turn.z = half_turn.real, half_turn.imag
