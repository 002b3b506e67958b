"""The Python API for models and tables, on very different shapes, to show where time grows faster than the job.

    python benchmarks/functions.py [--seconds 5] [MODEL...]

A model is a file, a built-in name, or one of the random shapes below. Figures are milliseconds, after a first call.
`Plan` is timed in why.py, and learned policies in learned.py.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from timing import fastest, load, print_header, print_row

import sip_ros
from sip_ros.advise.rollouts import planner
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator
from sip_ros.solve.base import solve

# The number of values of each feature, of which the first is observed; of actions; and of readings.
SHAPES = {
    "actions": ((3, 3, 4), 100, 4),
    "readings": ((3, 3, 4), 4, 500),
    "values": ((1, 300, 2), 4, 4),
    "places": ((2000, 2, 2), 4, 4),
    "features": ((1, *[2] * 12), 3, 4),
}
BATCH = 100


def random_arrays(sizes, actions, readings):
    """The arguments of `model_from_arrays`. A state has three successors, and no two rewards are equal."""
    rng, states = np.random.default_rng(0), int(np.prod(sizes))
    rows = np.repeat(np.arange(actions * states), 3)
    moves = rng.dirichlet(np.ones(3), actions * states).ravel(), (rows, rng.integers(states, size=len(rows)))
    return {
        "transitions": csr_array(moves, shape=(actions * states, states)),
        "observations": rng.dirichlet(np.full(readings, 0.3), (actions, states)),
        "rewards": rng.normal(size=(actions, states)),
        "discount": 0.9,
        "features": {f"f{k}": size for k, size in enumerate(sizes)},
        "observed": ["f0"],
    }


def driven(tables):
    steps = list(Simulator(flatten(tables.model)).run(planner(tables), 1, BATCH, np.random.default_rng(0)))
    return np.vstack([step.beliefs for step in steps]), np.hstack([step.actions for step in steps])


def measure(name, seconds, folder):
    found = {}

    def timed(what, job):
        result, began = job(), time.perf_counter()
        job()
        once = time.perf_counter() - began
        found[what] = 1e3 * (min(once, fastest(job)) if once < 0.1 else once)
        return result

    arrays = random_arrays(*SHAPES[name]) if name in SHAPES else None
    model = timed(
        "load_model, model_from_arrays", lambda: sip_ros.model_from_arrays(**arrays) if arrays else load(name)
    )
    timed("write_pomdpx", lambda: sip_ros.write_pomdpx(model, folder / "m.pomdpx"))
    policy = solve(model, seconds=0.2).policy
    timed("write_policy", lambda: sip_ros.write_policy(policy, model, folder / "m.policy"))
    timed("read_policy", lambda: sip_ros.read_policy(folder / "m.policy", model))
    began = time.perf_counter()
    built = sip_ros.build(model, seconds=seconds)
    found["build"] = 1e3 * (time.perf_counter() - began)
    timed("save", lambda: built.save(folder / "m.tables"))
    tables = timed("load_tables", lambda: sip_ros.load_tables(folder / "m.tables"))
    timed("load_tables and warm", lambda: sip_ros.load_tables(folder / "m.tables").warm())
    beliefs, actions = driven(tables)
    steps = [{"belief": b, "action": tables.actions[a]} for b, a in zip(beliefs, actions, strict=True)]
    one = beliefs[1]
    timed("explain", lambda: tables.explain(one))
    timed(f"explain, {BATCH} beliefs", lambda: tables.explain(beliefs))
    timed("explain, my:2", lambda: tables.explain(one, "my:2"))
    timed("if_it_knew", lambda: tables.if_it_knew(one))
    timed("interactions", lambda: tables.interactions(one))
    timed("why", lambda: tables.why(one))
    timed(f"influence, {BATCH} steps", lambda: tables.influence(steps))
    return {"states": model.states} | {what: round(ms) if ms >= 100 else ms for what, ms in found.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=["light", *SHAPES])
    parser.add_argument("--seconds", type=float, default=5, help="the limit of each build")
    options = parser.parse_args()
    sip_ros.build(load("left"))  # loads the kernels
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(name, options.seconds, Path(scratch)) for name in options.models]
    print_header("ms", *(Path(name).stem for name in options.models))
    for row in columns[0]:
        print_row(row, *(column[row] for column in columns))
