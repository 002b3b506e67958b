"""Which car is it best to be told about? On the planner of examples/intersection_planner.py. Needs highway-env.

The planner is told the exit that the simulator has chosen for one car.

    python benchmarks/plans_intersection.py [DRIVES]
"""

import sys
from pathlib import Path

from timing import print_header, print_row  # first, as it limits BLAS's threads

# isort: split
import numpy as np

import sip_ros

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from intersection_drive import drive


def brightest(planner, scored):
    opacity = sip_ros.explain_modes(scored.base, scored.users).opacity
    return [list(scored.users)[opacity.argmax()]] if opacity.any() else []


def by_distance(planner, scored):
    return sorted(
        scored.cars, key=lambda name: np.linalg.norm(scored.cars[name].position - planner.ego.position)
    )


def most_uncertain(planner, scored):
    """Of those with the most entropy, the nearest."""

    def certainty(name):
        chances = scored.users[name][0]
        return round(chances @ np.log(chances.clip(1e-300)), 2)

    return sorted(by_distance(planner, scored), key=certainty)[:1]


RULES = {
    "nobody": lambda planner, scored: [],
    'the brightest "?"': brightest,
    "the nearest": lambda planner, scored: by_distance(planner, scored)[:1],
    "the most uncertain": most_uncertain,
    "everybody": lambda planner, scored: list(scored.users),
}


def told(planner, scored, names):
    users = dict(scored.users)
    for name in names:
        car = scored.cars[name]
        heading_for = int((car.route[-1] if car.route else car.lane_index)[1][-1])
        truth = np.array([path.exit == heading_for for path in planner.track(car)[1]], float)
        users[name] = (truth if truth.any() else users[name][0]), users[name][1]
    return scored._replace(users=users)


def gains_in(seed):
    """Summed over the cycles of an untold drive: the true value of the plan chosen, by what it is told."""
    sums = np.zeros(len(RULES))

    def choose(planner, scored):
        truth = told(planner, scored, scored.users)
        values = truth.base + sum(chances @ terms for chances, terms in truth.users.values())
        sums[:] += [values[told(planner, scored, rule(planner, scored)).best()] for rule in RULES.values()]
        return scored.best()

    drive(seed, choose)
    return sums


def main(drives=60):
    gains = np.array([gains_in(seed) for seed in range(drives)])
    print_header("told about", "gain per drive", "standard error", 'less than the "?" by', "standard error")
    for name, gain in zip(RULES, gains.T, strict=True):
        differences = gain - gains[:, 0], gains[:, 1] - gain
        print_row(name, *(x for one in differences for x in (one.mean(), one.std(ddof=1) / len(one) ** 0.5)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
