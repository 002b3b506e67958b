"""A continuous driving task: crossing two lanes of traffic, one of which a building hides until late.

The vehicle drives along x. The lane `occluded` crosses its path at x = 0, and the lane `open` just after. Each
lane's next car is `gap` metres from the crossing. A hidden feature is the time until that car arrives.
Lengths are in metres and times in seconds; a step takes one second.
"""

from __future__ import annotations

import numpy as np
from gymnasium import spaces

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.learn.vectorised import Array, Vectorised
from sip_ros.learn.wrapper import Task

LANES = {"occluded": 0.0, "open": 4.0}
ACCELERATIONS = {"brake": -3.0, "hold": 0.0, "accelerate": 1.5}
TOP_SPEED, START, EXIT = 12.0, (-55.0, -43.0), 25.0
CORNER = 9.0, 5.0  # of the building: how far before the occluded lane, and how far to the side
RANGE = 70.0  # of the sensors
CAR_SPEEDS, HEADWAY = (8.0, 12.0), (35.0, 110.0)
TOUCHING = 2.5, 6.0  # a collision: the vehicle this near to a lane's centre, and its car to the crossing
CRASH, SECOND = -40.0, -1.0
FORESIGHT = 6.0  # a car further off in time counts as this far
POSITION, SPEED, SIGHT = range(3)  # then per lane: whether a car is seen, its gap and its speed
_NOISE = 0.5, 0.2
_SUBSTEPS = 4

TASK = Task(
    "occlusion",
    dict.fromkeys(LANES, spaces.Box(-1.0, FORESIGHT, (1,))),
    0.97,
    tuple(ACCELERATIONS),
    {name: f"the {name} lane" for name in LANES},
)


class Occlusion(Vectorised):
    """A `blind` vehicle never sees a car."""

    def __init__(self, copies: int = 256, blind: bool = False) -> None:
        space = spaces.Box(-200.0, 200.0, (3 + 3 * len(LANES),), np.float32)
        super().__init__(TASK, space, len(ACCELERATIONS), copies, longest=30)
        self.blind = blind
        self.position, self.speed = np.zeros((2, copies))
        self.gaps, self.car_speeds = np.zeros((2, len(LANES), copies))

    def restart(self, which: Flags) -> None:
        count, uniform = int(which.sum()), self.np_random.uniform
        self.position[which], self.speed[which] = uniform(*START, count), uniform(9, TOP_SPEED, count)
        self.gaps[:, which] = uniform(0, HEADWAY[1], (len(LANES), count))
        self.car_speeds[:, which] = uniform(*CAR_SPEEDS, (len(LANES), count))

    def advance(self, actions: Ints) -> tuple[Floats, Flags]:
        change = np.array([*ACCELERATIONS.values()])[actions] / _SUBSTEPS
        centres, crashed = np.array([*LANES.values()])[:, None], np.zeros(self.num_envs, np.bool_)
        for _ in range(_SUBSTEPS):
            self.speed = (self.speed + change).clip(0, TOP_SPEED)
            self.position += self.speed / _SUBSTEPS
            self.gaps -= self.car_speeds / _SUBSTEPS
            inside = np.abs(self.position - centres) < TOUCHING[0]
            crashed |= (inside & (np.abs(self.gaps) < TOUCHING[1])).any(axis=0)
        gone = self.gaps < -TOUCHING[1]
        self.gaps[gone] += self.np_random.uniform(*HEADWAY, int(gone.sum()))
        self.car_speeds[gone] = self.np_random.uniform(*CAR_SPEEDS, int(gone.sum()))
        return SECOND + CRASH * crashed, crashed | (self.position >= EXIT)

    def observe(self) -> tuple[Array, dict[str, Array]]:
        # The line of sight past the corner, by similar triangles.
        sight = np.minimum(CORNER[1] * -self.position / np.maximum(-self.position - CORNER[0], 1e-9), RANGE)
        sight[self.position >= -CORNER[0]] = RANGE
        columns = [self.position, self.speed, sight]
        for gap, speed, reach in zip(self.gaps, self.car_speeds, (sight, RANGE), strict=True):
            seen = (gap < reach) & (not self.blind)
            gap, speed = self.np_random.normal((gap, speed), np.array(_NOISE)[:, None])
            columns += [seen, np.where(seen, gap, RANGE), np.where(seen, speed, np.mean(CAR_SPEEDS))]
        arrivals = np.minimum(self.gaps / self.car_speeds, FORESIGHT)
        return np.stack(columns, 1).astype(np.float32), dict(zip(LANES, arrivals[..., None], strict=True))
