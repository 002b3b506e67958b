"""Twenty crosswalk instances at 10 Hz, live, in each form of belief. Usage: particles.py TABLES [FORM…]

TABLES is a file from `sip-ros build crosswalk`. The node runs at its default settings, and is measured from outside.
`markers` is `particles` with a subscriber to the markers. `poses` is a type that is not ours, with a particle in each
pose. `flat` is the baseline.
"""

import itertools
import os
import struct
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion
from rclpy.serialization import serialize_message
from run import Bench, Process, describe, environment, explainer, own_domain, python
from sip_ros.msg import Anchor, Belief, FeatureBelief, NamedBelief, NamedBeliefArray

import sip_ros
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator, final_states

INSTANCES, PARTICLES, STEPS, SECONDS = 20, 200, 30, 10
FORMS = ("particles", "markers", "array", "marginals", "poses", "flat")
POSES = """
/**/explainer:
  ros__parameters:
    inputs:
      poses:
        topic: /filters/*
        model: crosswalk
        anchor: poses[0]
        features:
          ego_x: poses[0].position.x
          ego_v: poses[0].position.z
        particles:
          ped_y: poses[*].position.y
          exists: poses[*].orientation.x
          ped_v: poses[*].orientation.y
          intent: poses[*].orientation.z
        weights: poses[*].orientation.w
"""


def message(tables, form, number, step, belief, rng):
    features, codes = tables.model.features, flatten(tables.model).codes
    drawn = codes[:, rng.choice(len(belief), PARTICLES, p=belief)].astype(float)
    if form == "poses":
        return PoseArray(
            poses=[
                Pose(position=Point(x=x, y=y, z=v), orientation=Quaternion(x=exists, y=pace, z=intent, w=1.0))
                for x, v, exists, y, pace, intent in drawn.T.tolist()
            ]
        )
    anchors = [
        Anchor(feature=name, object_id=str(number), position=Point(x=5.0 * number))
        for name in tables.features
    ]
    fields = {
        "instance": f"p{number}",
        "model": tables.name,
        "action": tables.explain(belief).action,
        "anchors": anchors,
        "step": step,
    }
    if form == "flat":
        return Belief(probabilities=belief.tolist(), **fields)
    parts = [
        FeatureBelief(name=feature.name, value=feature.values[int(values[0])])
        if feature.observed
        else FeatureBelief(name=feature.name, probabilities=np.bincount(code, belief).tolist())
        if form == "marginals"
        else FeatureBelief(name=feature.name, particles=values.tolist())
        for feature, code, values in zip(features, codes, drawn, strict=True)
    ]
    weights = [] if form == "marginals" else rng.uniform(0.5, 1, PARTICLES).tolist()
    return NamedBelief(features=parts, weights=weights, **fields)


def publish(path, form):
    """Driven beliefs, none of a run that has ended. They are serialised once, and restamped."""
    tables, rng = sip_ros.load_tables(path), np.random.default_rng(0)
    flat = flatten(tables.model)
    steps = list(
        Simulator(flat).run(lambda _, beliefs, __: tables.explain(beliefs).action_index, 100, 12, rng)
    )
    ended = final_states(flat)
    beliefs = [
        (number, step.beliefs[run])
        for run in range(100)
        for number, step in enumerate(steps, 1)
        if not ended[step.states[run]]
    ]
    rows = [
        [message(tables, form, n, *beliefs[(n * STEPS + step) % len(beliefs)], rng) for n in range(INSTANCES)]
        for step in range(STEPS)
    ]
    rows = [[NamedBeliefArray(beliefs=row)] for row in rows] if form == "array" else rows
    rclpy.init()
    node, topic = rclpy.create_node("planners"), "/filters/p{}" if form == "poses" else "/pomdp/p{}/belief"
    publishers = [node.create_publisher(type(each), topic.format(n), 10) for n, each in enumerate(rows[0])]
    rows, start = [[serialize_message(each) for each in row] for row in rows], time.monotonic()
    for step in itertools.count():
        time.sleep(max(start + step / 10 - time.monotonic(), 0))
        for publisher, data in zip(publishers, rows[step % STEPS], strict=True):
            publisher.publish(data[:4] + struct.pack("<iI", *divmod(time.time_ns(), 10**9)) + data[12:])


def measure(path, form, domain):
    with ExitStack() as stack:
        (config := Path(stack.enter_context(tempfile.TemporaryDirectory()), "poses.yaml")).write_text(POSES)
        command = explainer(path, *(["--config", config] if form == "poses" else []))
        process = stack.enter_context(Process(command, domain, limit=600))
        planner = stack.enter_context(Process(python(__file__, "--publish", path, form), domain, limit=600))
        running, deadline = Bench(process, planner, markers=form == "markers"), time.monotonic() + 120
        stack.callback(running.node.destroy_node)
        while running.listen(1).sizes.max(initial=0) < INSTANCES:
            assert planner.alive, planner.output
            assert time.monotonic() < deadline, (running.health, process.output)
        before = running.listen(3).health
        found = running.listen(SECONDS)
        received = int(found.health["received"]) - int(before["received"])
        print(f"{form}: {describe(found)}; {received / SECONDS:.0f} beliefs/s", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--publish":
        publish(*sys.argv[2:])
    with own_domain() as domain:
        os.environ.update(environment(domain))
        rclpy.init(args=[])
        for form in sys.argv[2:] or FORMS:
            measure(Path(sys.argv[1]).resolve(), form, domain)
