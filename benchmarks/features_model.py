"""Entering a roundabout, at any resolution: the model of features.py. Nothing was tuned to it."""

import numpy as np

import sip_ros

SIGHT, ENTERED = 48.0, 4  # metres; the vehicle's last place
PACES = {
    "slow": {"slow": 0.9, "even": 0.1},
    "even": {"slow": 0.1, "even": 0.8, "fast": 0.1},
    "fast": {"even": 0.2, "fast": 0.8},
}
METRES = {"slow": 3, "even": 5, "fast": 8}  # in a step
NOBODY = {"gap": SIGHT, "pace": {"slow": 0.3, "even": 0.4, "fast": 0.3}, "exits": {False: 0.6, True: 0.4}}


def step(s, action):
    ego = {"ego": min(s.ego + (action == "go" or (action == "edge" and s.ego < 2)), ENTERED)}
    if not s.car:
        return ego | NOBODY | {"car": {False: 0.85, True: 0.15}}
    if s.gap < (14 if s.exits else METRES[s.pace]):
        return ego | NOBODY | {"car": False}
    return ego | {"gap": s.gap - METRES[s.pace], "pace": PACES[s.pace]}


def radar(s, action):
    return [(s.gap, 0.6), (min(s.gap + 8, SIGHT), 0.1), (99, 0.3)] if s.car else 99


def indicator(s, action):
    return {True: 0.6, False: 0.4} if s.car and s.exits and s.gap < 30 else {True: 0.05, False: 0.95}


def crash(s, action):
    return -80 * (action == "go" and s.ego == 2 and s.car and not s.exits and s.gap < 4 * METRES[s.pace])


def make(size=1):
    """It has 720 states for each unit of size."""
    present = {"only_if": {"car": True}}
    return sip_ros.model_from_functions(
        name="roundabout",
        features={
            "ego": {"values": range(ENTERED + 1), "observed": True},
            "car": [False, True],
            "gap": {"bins": np.linspace(0, SIGHT, 12 * size + 1).tolist(), "unit": "m", **present},
            "pace": {"values": list(PACES), **present},
            "exits": {"values": [False, True], **present},
        },
        actions=["stop", "edge", "go"],
        start=lambda: {"ego": 0},
        step=step,
        sensors={
            "radar": {"bins": [0, 8, 16, 24, 32, 50, 100], "reads": radar},
            "indicator": {"values": [False, True], "reads": indicator},
        },
        rewards={"time": lambda s, action: -(s.ego < ENTERED), "crash": crash},
        discount=0.95,
        caution={"stop": 2, "edge": 1, "go": 0},
        step_seconds=0.1,
    )


def tenfold():
    return make(10)
