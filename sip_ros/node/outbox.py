"""The publishers of the explanations, the vehicle's answer and the markers."""

from rclpy.duration import Duration
from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

from sip_ros.msg import ExplanationArray, Vehicle
from sip_ros.service.codec.encoding import encode_markers, encode_vehicle
from sip_ros.service.codec.explanations import encode_explanations
from sip_ros.service.config import Config
from sip_ros.service.display.markers import Painter
from sip_ros.service.display.sentences import Narrator
from sip_ros.service.entry import Entries, Tick

_DEPTH = 5  # reliable but keep-last: a subscriber that stops reading loses old messages
_FAREWELL = Duration(seconds=0.5)


class Outbox:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._explanations = node.create_publisher(ExplanationArray, "~/explanations", _DEPTH)
        self._vehicle = node.create_publisher(Vehicle, "~/vehicle", _DEPTH)
        self._markers = node.create_publisher(MarkerArray, "~/markers", _DEPTH)
        self._narrator = Narrator()
        self._painter = Painter()

    def explain(self, tick: Tick, config: Config) -> None:
        spoken = self._narrator.narrate(tick) if config.sentences else None
        self._explanations.publish(encode_explanations(tick, spoken))
        if self._vehicle.get_subscription_count():
            self._vehicle.publish(encode_vehicle(tick))

    def draw(self, tick: Tick, config: Config) -> None:
        if config.markers and self._markers.get_subscription_count():
            self._markers.publish(encode_markers(self._painter.draw(tick, config), tick.time, config))
        elif not self._painter.idle:
            self._markers.publish(encode_markers(self._painter.erase(), tick.time, config))

    def word(self) -> None:
        self._narrator.catch_up()

    def clear(self, now: int, config: Config) -> None:
        """Take everything off the screen, and wait briefly until that has been heard."""
        self.explain(Tick(now, Entries.of()), config)
        self._markers.publish(encode_markers(self._painter.erase(), now, config, delete_all=True))
        self._markers.wait_for_all_acked(_FAREWELL)

    def close(self) -> None:
        self._node.destroy_publisher(self._explanations)
        self._node.destroy_publisher(self._vehicle)
        self._node.destroy_publisher(self._markers)
