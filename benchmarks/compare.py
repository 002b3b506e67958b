"""`compare`: its speed, and whether what it predicts from a bag comes true.

    python benchmarks/compare.py speed [MODEL [TABLES]]
    python benchmarks/compare.py demo [HOURS]

`speed` drives one model with `compare`'s kernel and with NumPy loops over `explain`, in CPU time.
`demo` records an hour of the demo's drive, predicts what a better sensor in each model would save, and then
drives for HOURS with the old sensors and with the new.
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event
from unittest.mock import patch

import numpy as np
from timing import print_header, print_row

import sip_ros
from sip_ros.advise.compare.closed_loop import ClosedLoop
from sip_ros.advise.compare.encounters import read_encounters
from sip_ros.advise.compare.planning import plan
from sip_ros.advise.compare.situations import at_once, roots_of
from sip_ros.advise.compare.tree import STEPS
from sip_ros.advise.compare.upgrades import upgrades
from sip_ros.advise.rollouts import planner
from sip_ros.drive.drive import Drive, topic
from sip_ros.drive.geometry import RATE
from sip_ros.model.load import BUILT_IN
from sip_ros.model.simulate import Simulator, final_states
from sip_ros.solve.problem import pose

TEST = Path(__file__).parents[1] / "test"
sys.path.append(str(TEST / "support"))


def timed(job):
    began = time.process_time()
    return job(), time.process_time() - began


def speed(source=TEST / "cases" / "crosswalk.yaml", built=None):
    model, rng = sip_ros.load_model(source), np.random.default_rng(0)
    tables = sip_ros.load_tables(built) if built else sip_ros.build(model, "ks:1")
    problem = pose(model)
    situations = at_once(problem.flat.start[None])
    roots = roots_of(situations.beliefs, problem.blocks, problem.blocks, problem.is_final)
    policy = plan(problem, roots, 30.0, 0, False, Event()).policy
    loop = ClosedLoop(model, problem, problem.blocks, situations, 1000, Event())
    loop.drive(policy, 1, 0)
    totals, ours = timed(lambda: loop.drive(policy, 2**15, 0))
    print_header("simulator", "runs", "steps", "error", "µs per run", "times as long", "for the same error")
    error = float(totals.error[STEPS])
    print_row("compare", totals.runs, f"{totals.mean[STEPS]:.3f}", error, 1e6 * ours / totals.runs, 1, 1)
    simulator, is_final = Simulator(problem.flat), final_states(problem.flat)

    def plainly(batches, size):
        steps = np.zeros((batches, size))
        for batch in steps:
            for step in simulator.run(planner(tables), size, 1000, rng):
                batch += ~is_final[step.states]
                if is_final[step.next_states].all():
                    break
        return steps.ravel()

    plainly(10, 1)
    for name, *sizes in (("NumPy, a run at a time", 1000, 1), ("NumPy, in batches", 50, 20)):
        steps, theirs = timed(partial(plainly, *sizes))
        each, spread = theirs / len(steps), steps.std() / len(steps) ** 0.5
        ratios = each * totals.runs / ours, theirs / ours * (spread / error) ** 2
        print_row(name, len(steps), f"{steps.mean():.3f}", spread, *(round(x) for x in (1e6 * each, *ratios)))


def driven(tables, seed):
    with patch(
        "sip_ros.drive.drive._built_in", lambda tables, name: tables[name]
    ):  # it wants the built-in hashes
        return Drive(tables, seed)


def hour_of_beliefs(tables):
    """Without the repeats between two steps, which `compare` skips."""
    from belief_messages import at, header

    drive, last = driven(tables, 11), {}
    for tick in range(3600 * RATE):
        for belief in drive.beliefs(header(at(tick / RATE))):
            if last.get(belief.instance) is not belief.probabilities:
                last[belief.instance] = belief.probabilities
                yield at(tick / RATE), topic(belief.instance), belief._replace(anchors=())
        drive.advance()


def seconds_per_site(tables, hours, seed):
    """By model: the time from leaving one site to leaving the next."""
    drive, seconds, began = driven(tables, seed), {name: [] for name in BUILT_IN}, 0
    for tick in range(round(hours * 3600 * RATE)):
        passed = drive.passed
        drive.advance()
        if drive.passed > passed:
            seconds[drive.sites[passed % len(drive.sites)].model].append((tick - began) / RATE)
            began = tick
    return {name: np.array(some) for name, some in seconds.items()}


def demo(hours=15):
    from recordings import record

    models = {name: sip_ros.load_model(name) for name in BUILT_IN}
    better = {name: next(upgrades(model)) for name, model in models.items()}
    old = {name: sip_ros.build(model, "ks:1") for name, model in models.items()}
    new = {name: sip_ros.build(replace(model, name=name), "ks:1") for name, model in better.items()}
    with tempfile.TemporaryDirectory() as folder:
        bag = record(Path(folder) / "hour.mcap", hour_of_beliefs(old))
        met = {name: read_encounters(bag, model) for name, model in models.items()}
    before, after = seconds_per_site(old, float(hours), 12), seconds_per_site(new, float(hours), 13)
    print_header("model", "upgrade", "steps: recorded", "modelled", "s saved per hour: predicted", "driven")
    for name, model in models.items():
        base, row = sip_ros.compare(model, [better[name]], encounters=met[name])
        rate, sides = len(before[name]) / float(hours), (before[name], after[name])
        saved, error = (
            rate * (sides[0].mean() - sides[1].mean()),
            rate * sum(s.var() / len(s) for s in sides) ** 0.5,
        )
        predicted = f"{row.seconds_saved_per_hour:.0f} ± {row.seconds_saved_per_hour_error:.0f}"
        steps = met[name].steps
        recorded = f"{steps.mean():.1f} ± {steps.std() / len(steps) ** 0.5:.1f}"
        print_row(name, row.name, recorded, base.steps, predicted, f"{saved:.0f} ± {error:.0f}")


if __name__ == "__main__":
    {"speed": speed, "demo": demo}[sys.argv[1]](*sys.argv[2:])
