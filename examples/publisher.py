"""All that a planner must add: its model's name and its belief, on a topic pomdp/NAME/belief."""

import rclpy
from sip_ros.msg import Belief

rclpy.init()
node = rclpy.create_node("planner")
publisher = node.create_publisher(Belief, "pomdp/junction/belief", 10)

# `sip-ros check light` prints the order of the states. The car is at the line, and the light may be green.
ego, light, oncoming = [0, 1, 0, 0], [0.5, 0.5, 0.0], [0.7, 0.3]
probabilities = [a * b * c for a in ego for b in light for c in oncoming]
node.create_timer(0.1, lambda: publisher.publish(Belief(model="light", probabilities=probabilities)))
rclpy.spin(node)
