"""A drive of ten instances with five planted holds, and drives on which the beliefs follow a model's filter."""

import numpy as np
from belief_messages import anchor, at, belief
from served_models import at_the_light
from vehicles import at_the_crossing, built_in

from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator

SECONDS = 90
RED, DOUBT, GHOST, STALL, SILENCE = (5, 13), (20, 25), (32, 47), (54, 60), (67, 79)
_RED_UNTIL_HEARD = (66, 80)  # it falls silent at a red light


def planted_drive(executed):
    """Each instance names its own proposal or, if `executed`, what the vehicle does. None is binding."""
    for tick in range(10 * SECONDS):
        now = tick / 10
        if _within(now, SILENCE):
            continue
        is_red = _within(now, RED) or _within(now, _RED_UNTIL_HEARD)
        beliefs = {f"light{k}": at_the_light(0.02 if is_red and k == 0 else 1, 0.02) for k in range(4)}
        roads = [0.3 * _within(now, DOUBT), 0.4 * _within(now, DOUBT), 0.97 * _within(now, GHOST), 0, 0, 0]
        beliefs |= {f"pedestrian{k}": at_the_crossing(road) for k, road in enumerate(roads)}
        asked = {name: built_in(name[:-1]).explain(row).action for name, row in beliefs.items()}
        done = "go" if set(asked.values()) == {"go"} else "stop"
        for number, (name, row) in enumerate(beliefs.items()):
            # A light that comes into view, and a new pedestrian, start a new count of steps.
            starts = {"light0": (0, RED[0], _RED_UNTIL_HEARD[0]), "pedestrian0": (0, DOUBT[0])}
            starts["pedestrian1"] = starts["pedestrian0"]
            step = 1 + tick - 10 * max(start for start in starts.get(name, (0,)) if start <= now)
            action = "stop" if _within(now, STALL) else done if executed else asked[name]
            anchors = [anchor(built_in(name[:-1]).features[0], 100.0 * number + 5, f"object{number}")]
            fields = {
                "model": name[:-1],
                "probabilities": row,
                "step": step,
                "action": action,
                "anchors": anchors,
            }
            yield at(now), f"/pomdp/{name}/belief", belief(name, at(now), **fields)


def filtered(name, instances, steps, reorder=lambda beliefs: beliefs, seed=0):
    """The beliefs of each step, in runs of 20 steps under the policy of the tables."""
    tables, rng = built_in(name), np.random.default_rng(seed)
    simulator = Simulator(flatten(tables.model))
    for _ in range(steps // 20):
        run = simulator.run(lambda _, beliefs, __: tables.explain(beliefs).action_index, instances, 20, rng)
        for number, step in enumerate(run):
            yield [
                belief(
                    f"{name}{k}",
                    model=name,
                    probabilities=row,
                    step=number + 1,
                    action=tables.actions[action],
                )
                for k, (row, action) in enumerate(zip(reorder(step.beliefs), step.actions, strict=True))
            ]


def _within(now, span):
    return span[0] <= now < span[1]
