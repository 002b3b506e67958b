"""A small planner that scores speed profiles against the paths that each other car may take.

It turns left across highway-env's four-way intersection. `intersection_drive.py` runs it, and records it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

TOP_SPEED = 9.0  # m/s
STEP, HORIZON = 0.25, 6.0  # seconds
LAG = 0.6  # seconds in which the simulator's car closes most of the gap to its target speed
CRASH = 20.0  # values are in seconds of driving at top speed
RANGE = 50.0  # metres within which other cars are seen
TURNS = {"turning right": -1, "going straight": 2, "turning left": 1}  # corners from the entry to the exit

# A speed, and the seconds for which it is kept before going on.
PLANS = {
    "go": (TOP_SPEED, 0.0),
    "slow down briefly": (4.5, 1.0),
    "slow down": (4.5, 2.0),
    "slow down longer": (4.5, 3.0),
    "wait briefly": (0.0, 1.0),
    "wait": (0.0, 2.0),
    "wait longer": (0.0, 3.0),
    "wait much longer": (0.0, 4.0),
    "stop": (0.0, HORIZON),
}
CAUTION = [{TOP_SPEED: 0, 4.5: 1, 0.0: 2}[speed] for speed, _ in PLANS.values()]
TIMES = np.arange(STEP, HORIZON + STEP / 2, STEP)


class Path:
    """The centre line from one corner's entry to another's exit."""

    def __init__(self, network, entry, turn):
        self.exit = (entry + turn) % 4
        nodes = f"o{entry}", f"ir{entry}", f"il{self.exit}", f"o{self.exit}"
        lanes = [network.get_lane((start, end, 0)) for start, end in pairwise(nodes)]
        points = np.array([lane.position(s, 0) for lane in lanes for s in np.arange(0, lane.length, 0.25)])
        self.points = points @ [1, 1j]
        self.lengths = np.append(0, np.abs(np.diff(self.points)).cumsum())
        self.headings = np.gradient(self.points) / np.abs(np.gradient(self.points))

    def match(self, car):
        """How far along the car is, and the log-likelihood of its pose."""
        offsets = np.abs(self.points - car.position @ [1, 1j])
        at = offsets.argmin()
        angle = np.angle(self.headings[at] * np.exp(-1j * car.heading))
        return self.lengths[at], -((offsets[at] / 0.7) ** 2 + (angle / 0.25) ** 2) / 2

    def poses(self, distances):
        at = self.lengths.searchsorted(distances).clip(max=len(self.points) - 1)
        return self.points[at], self.headings[at]


class Scored(NamedTuple):
    """One cycle: the arguments of `sip_ros.explain_modes`, and the car behind each name."""

    base: np.ndarray
    users: dict
    cars: dict

    def best(self):
        return int(np.argmax(self.base + sum(chances @ values for chances, values in self.users.values())))


class Planner:
    def __init__(self, road, ego):
        self.road, self.ego = road, ego
        self.paths = [[Path(road.network, entry, turn) for turn in TURNS.values()] for entry in range(4)]
        self.tracks = {}  # by car: its name, and the paths from the corner where it was first seen

    def score(self):
        speed, speeds = np.full(len(PLANS), float(self.ego.speed)), []
        for time in TIMES:
            target = np.array([low if time <= seconds else TOP_SPEED for low, seconds in PLANS.values()])
            speeds.append(speed := target + (speed - target) * np.exp(-STEP / LAG))
        driven, route = STEP * np.cumsum(speeds, axis=0).T, self.paths[0][2]
        ours = route.poses(route.match(self.ego)[0] + driven)
        users, cars = {}, {}
        for car in self.road.vehicles:
            if car is not self.ego and np.linalg.norm(car.position - self.ego.position) < RANGE:
                name, paths = self.track(car)
                starts, fits = np.transpose([path.match(car) for path in paths])
                chances = np.exp(fits - fits.max())
                futures = (
                    path.poses(s + max(car.speed, 0) * TIMES) for path, s in zip(paths, starts, strict=True)
                )
                users[name] = chances / chances.sum(), np.array([-CRASH * risk(ours, its) for its in futures])
                cars[name] = car
        return Scored(driven[:, -1] / TOP_SPEED, users, cars)

    def track(self, car):
        if car not in self.tracks:
            paths = max(self.paths, key=lambda paths: max(path.match(car)[1] for path in paths))
            self.tracks[car] = f"car {len(self.tracks) + 1}", paths
        return self.tracks[car]

    def follow(self, plan):
        self.ego.target_speed = list(PLANS.values())[plan][0]


def risk(ours, theirs):
    """Of each plan, from 0 to 1. A car is three discs, and the margin grows with time."""
    discs = [point[..., None] + heading[..., None] * [-1.6, 0, 1.6] for point, heading in (ours, theirs)]
    gaps = np.abs(discs[0][..., :, None] - discs[1][..., None, :]).min(axis=(-1, -2)) - 2.4
    return (np.exp(-((gaps.clip(0) / (0.4 + 0.1 * TIMES)) ** 2)) * np.exp(-TIMES / HORIZON)).max(axis=1)
