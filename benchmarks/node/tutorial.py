"""The baseline: an explainer written as the ROS 2 tutorials would. Usage: tutorial.py TABLES TOPICS

It spins the default executor, looks each belief up with NumPy in its callback, and publishes an
explanation and markers for it. It has no statuses, influence, sentences or diagnostics.
"""

import contextlib
import sys

import numpy as np
import rclpy
from rclpy.node import Node
from sip_ros.msg import Belief, Explanation, ExplanationArray
from visualization_msgs.msg import Marker, MarkerArray

from sip_ros.service.library import load_tables_dir
from sip_ros.solve.vectors.layer import COUNT, matrix
from sip_ros.tables.index import revealed


class Lookup:
    """All the subsets' values from one matrix product, on the same vectors as the real node's."""

    def __init__(self, tables):
        packed, self.features = tables.packed, list(tables.features)
        level, vectors, blocks = packed.levels["ks:3"], [], []
        for part in revealed(packed.homes, packed.hidden, packed.game):
            blocks.append(len(vectors))
            for block, height in enumerate(part.heights):
                cell = matrix(level, len(vectors), height + 1)[1:, : level.cells[len(vectors), COUNT]]
                vectors.append(np.zeros((cell.shape[1], tables.states)))
                vectors[-1][:, part.states(block)] = cell.T
        self.vectors, self.blocks = np.concatenate(vectors), blocks
        self.starts = np.cumsum([0, *map(len, vectors[:-1])])
        self.shapley, self.scale = packed.game.shapley, packed.ratings["ks:3"].scale

    def shares(self, belief):
        values = np.add.reduceat(np.maximum.reduceat(self.vectors @ belief, self.starts), self.blocks)
        return (values - values[0]) @ self.shapley


class Tutorial(Node):
    def __init__(self, folder, topics):
        super().__init__("explainer")
        self.lookups = {name: Lookup(tables) for name, tables in load_tables_dir(folder).items()}
        self.explanations = self.create_publisher(ExplanationArray, "~/explanations", 10)
        self.markers = self.create_publisher(MarkerArray, "~/markers", 10)
        for number in range(topics):
            self.create_subscription(Belief, f"/pomdp/p{number}/belief", self.on_belief, 10)

    def on_belief(self, belief):
        lookup = self.lookups[belief.model]
        shares = lookup.shares(np.array(belief.probabilities))
        opacity = np.clip(shares / lookup.scale, 0, 1).tolist()
        explanation = Explanation(header=belief.header, instance=belief.instance, features=lookup.features)
        explanation.shares, explanation.opacity = shares.tolist(), opacity
        self.explanations.publish(ExplanationArray(explanations=[explanation]))
        markers = MarkerArray()
        for number, (anchor, alpha) in enumerate(zip(belief.anchors, opacity, strict=True)):
            marker = Marker(header=belief.header, ns=belief.instance, id=number, text="?")
            marker.type, marker.pose.position = Marker.TEXT_VIEW_FACING, anchor.position
            marker.scale.z, marker.color.r, marker.color.a = 2.0, 1.0, alpha
            markers.markers.append(marker)
        self.markers.publish(markers)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt):
        rclpy.spin(Tutorial(sys.argv[1], int(sys.argv[2])))
