"""Drive `intersection_planner.py` in highway-env, and end with a bag and a report. It needs no ROS.

pip install highway-env
python examples/intersection_drive.py FOLDER [DRIVES]
"""

import itertools
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace as Message

import gymnasium
import highway_env  # noqa: F401 (registers the simulator)
import numpy as np
from intersection_planner import CAUTION, PLANS, TURNS, Planner

import sip_ros
from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.bag.writer import writing

RATE = 4  # cycles per second
TYPE = "sip_ros/msg/PlanModes"
KEEP_TARGET = 1  # the simulator's action that leaves the target speed alone


def drive(seed, choose):
    """One left turn, in which `choose(planner, scored)` picks each plan. Returns its seconds, and if it crashed."""
    config = {
        "policy_frequency": RATE,
        "simulation_frequency": 3 * RATE,
        "duration": 20,
        "spawn_probability": 0.15,
    }
    simulator = gymnasium.make(
        "intersection-v2",
        config=config | {"observation": {"type": "AttributesObservation", "attributes": []}},
        disable_env_checker=True,
    ).unwrapped
    simulator.reset(seed=seed)
    planner, is_over = Planner(simulator.road, simulator.vehicle), False
    while not is_over:
        planner.follow(choose(planner, planner.score()))
        is_over = any(simulator.step(KEEP_TARGET)[2:4])
    return simulator.time, simulator.vehicle.crashed


def message(scored, step, time):
    """The fields of a `sip_ros/PlanModes`. On a vehicle, publish the same on pomdp/NAME/belief."""
    return Message(
        header=Message(stamp=Message(sec=time // 10**9, nanosec=time % 10**9), frame_id="map"),
        planner="turn",
        base=scored.base,
        users=[
            Message(name=name, modes=list(TURNS), chances=chances, values=values.ravel())
            for name, (chances, values) in scored.users.items()
        ],
        plans=list(PLANS),
        costs=False,
        caution=np.array(CAUTION, float),
        scale=0.0,
        step=step,
        action=list(PLANS)[scored.best()],
        binding=False,
        anchors=[  # the simulator's y points down
            Message(
                feature=name, object_id=name, position=Message(x=car.position[0], y=-car.position[1], z=0.0)
            )
            for name, car in scored.cars.items()
        ],
    )


def main(folder, drives=5):
    folder.mkdir(parents=True, exist_ok=True)
    with writing(folder / "drive.mcap") as bag:
        topic, steps = bag.topic("/pomdp/turn/belief", TYPE), itertools.count(1)

        def choose(planner, scored):
            time = (step := next(steps)) * 10**9 // RATE
            bag.write(topic, time, bytes(known_types().serialize_cdr(message(scored, step, time), TYPE)))
            modes = dict.fromkeys(scored.users, tuple(TURNS))
            found = sip_ros.explain_modes(scored.base, scored.users, plans=PLANS, modes=modes)
            if found.opacity.any() and step % RATE == 0:
                print(f"{step / RATE:4.0f} s  {found.sentence}")
            return scored.best()

        for seed in range(drives):
            seconds, crashed = drive(seed, choose)
            print(f"Drive {seed + 1}: {'crashed' if crashed else 'ended'} after {seconds:.1f} s.")
    for command in (["replay"], ["report", "-o", folder / "report.html"]):
        subprocess.run([sys.executable, "-m", "sip_ros", *command, folder / "drive.mcap"], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:3]))
