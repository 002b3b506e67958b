"""Hears what the two nodes publish, as any other subscriber would."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from visualization_msgs.msg import MarkerArray

from sip_ros.drive.drive import topic
from sip_ros.msg import Belief, Explanation, ExplanationArray, Vehicle
from sip_ros.node.inbox import take
from sip_ros.node.scenario import LATCHED
from sip_ros.service.belief import stamp_of

EXPLANATIONS, VEHICLE = "/explainer/explanations", "/explainer/vehicle"
ROAD, POSE = "/scenario/road", "/scenario/pose"


class Heard(NamedTuple):
    topic: str
    type_name: str
    time: int
    data: bytes

    def tick(self) -> tuple[int, list[Explanation]]:
        """The explainer's own time, as ticks may arrive in a bunch, and its explanations; none on other topics."""
        if self.topic != EXPLANATIONS:
            return self.time, []
        array = deserialize_message(self.data, ExplanationArray)
        return stamp_of(array.header), list(array.explanations)

    def sentence(self) -> str:
        """What the explainer says of the vehicle; nothing on other topics."""
        return deserialize_message(self.data, Vehicle).text if self.topic == VEHICLE else ""


class Listener:
    def __init__(self, instances: Iterable[str]) -> None:
        self._node = rclpy.create_node("demo", start_parameter_services=False)
        self._has_beliefs = False
        # In the order of cause and effect, which a recording then keeps.
        topics = {
            ROAD: MarkerArray,
            POSE: TransformStamped,
            **dict.fromkeys(map(topic, instances), Belief),
            "/scenario/traffic": MarkerArray,
            VEHICLE: Vehicle,
            EXPLANATIONS: ExplanationArray,
            "/explainer/markers": MarkerArray,
        }
        self._subscriptions = [
            (name, f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}", self._subscribe(name, kind))
            for name, kind in topics.items()
        ]

    def drain(self) -> Iterator[Heard]:
        for name, type_name, subscription in self._subscriptions:
            if name == EXPLANATIONS and not self._has_beliefs:
                return  # a drive that ends at its first tick must have something to replay
            while taken := take(subscription):
                self._has_beliefs |= subscription.msg_type is Belief
                yield Heard(name, type_name, self._node.get_clock().now().nanoseconds, taken[0])

    def close(self) -> None:
        self._node.destroy_node()

    def _subscribe(self, name: str, kind: type) -> Subscription:
        quality = LATCHED if name == ROAD else QoSProfile(depth=100)
        return self._node.create_subscription(kind, name, lambda _: None, quality, raw=True)
