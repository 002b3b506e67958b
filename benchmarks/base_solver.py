"""The base solver, against SARSOP: how soon does it reach the lower bound that SARSOP has after 10 s, and
whose upper bound is then tighter?

    python benchmarks/base_solver.py --sarsop PATH/pomdpsol FILE...

Both get one core, and neither is timed while it reads the file. The race is run for several seeds. Then our
policy is simulated, to check that it earns its lower bound.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from sarsop import pomdpsol
from timing import load, print_header, print_row, use_one_core

from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator
from sip_ros.solve.base import solve


class ReachedError(Exception):
    pass


def time_to_reach(model, bound, seconds, seed):
    def watch(elapsed, lower, _upper):
        if lower >= bound:
            raise ReachedError(elapsed)

    try:
        solve(model, seconds=seconds, seed=seed, watch=watch)
    except ReachedError as reached:
        return reached.args[0]
    return np.inf


def simulate(flat, policy, runs):
    """Each run's discounted return. Rewards are taken in expectation over the belief, which only lessens noise."""

    def choose(_step, beliefs, states):
        actions = np.empty(len(states), np.int64)
        for seen in np.unique(flat.observed[states]):
            here, own, inside = flat.observed[states] == seen, policy.observed == seen, flat.observed == seen
            vectors = policy.vectors[np.flatnonzero(own)][:, np.flatnonzero(inside)].toarray()
            actions[here] = policy.actions[own][(beliefs[here][:, inside] @ vectors.T).argmax(axis=1)]
        return actions

    steps = Simulator(flat).run(choose, runs, int(7 / (1 - flat.discount)), np.random.default_rng(0))
    return sum(
        flat.discount**t * (step.beliefs * flat.reward[step.actions]).sum(axis=1)
        for t, step in enumerate(steps)
    )


def race(path, arguments, folder):
    model, seconds = load(path), arguments.seconds
    _, lower, upper = pomdpsol(arguments.sarsop, path, folder / "out.policy", seconds=seconds).trace[-1]
    times = [time_to_reach(model, lower, seconds, seed) for seed in range(arguments.seeds)]
    ours = solve(model, seconds=seconds)
    earned = simulate(flatten(model), ours.policy, arguments.runs)
    simulated = f"{earned.mean():.3f} ± {2 * earned.std() / len(earned) ** 0.5:.3f}"
    median, bounds = (
        statistics.median(times),
        (f"{lower:.3f} to {upper:.3f}", f"{ours.lower:.3f} to {ours.upper:.3f}"),
    )
    name, tighter = Path(path).name, upper - ours.upper
    print_row(name, bounds[0], median, max(times), seconds / median, bounds[1], tighter, simulated)
    return seconds / median


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n\n")[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--sarsop", required=True, metavar="PATH")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=500)
    options = parser.parse_args()
    use_one_core()
    print_header(
        "file",
        "SARSOP's bounds",
        "we reach its lower in, s",
        "worst seed",
        "ratio",
        "our bounds",
        "upper tighter by",
        "simulated",
    )
    with tempfile.TemporaryDirectory() as scratch:
        ratios = [race(file, options, Path(scratch)) for file in options.files]
    print(f"\nGeometric mean of the ratios: {np.prod(ratios) ** (1 / len(ratios)):.3g}")
