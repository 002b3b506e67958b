"""`ks:3` on a large model, twice: do two seeds agree on the beliefs of simulated runs?

    python benchmarks/large.py FILE [--seconds 600] [--sarsop PATH/pomdpsol]

With SARSOP, also compares the base's value at the start with its lower bound after 60 s.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from sarsop import pomdpsol
from timing import fastest, load, print_header, print_row

import sip_ros
from sip_ros.advise.rollouts import live_steps, planner
from sip_ros.model.flat import flatten


def driven(tables, seed):
    """The beliefs of forty runs of the tables' own policy, up to their ends."""
    steps = live_steps(flatten(tables.model), planner(tables), 40, 60, np.random.default_rng(seed))
    return np.vstack([step.beliefs[live] for step, live in steps])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--sarsop", metavar="PATH")
    options = parser.parse_args()
    model, builds = load(options.file), []
    sip_ros.build(load("tiger"))
    print_header(
        "seed", "build, s", "peak GB so far", "value at the start", "error of ks:3", "ks:1, ms", "ks:3, ms"
    )
    for seed in range(2):
        began = time.perf_counter()
        builds.append(tables := sip_ros.build(model, seconds=options.seconds, seed=seed))
        taken, start = time.perf_counter() - began, flatten(model).start
        found, peak = tables.explain(start), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        lookups = [
            1e3 * fastest(lambda t=tables, p=probe, b=start: t.explain(b, p)) for probe in ("ks:1", "ks:3")
        ]
        print_row(seed, round(taken), peak, f"{found.value:.3f}", found.error, *lookups)
    beliefs = np.vstack([driven(tables, seed) for seed, tables in enumerate(builds)])
    first, second = (tables.explain(beliefs) for tables in builds)
    totals, apart = (first.total + second.total) / 2, np.abs(first.shares - second.shares)
    counted = totals > 0.01 * totals.max()
    print_header(
        f"of the total, on {counted.sum()} beliefs", "median", "95th percentile", "worst", "within 5%"
    )
    for name, gaps in (
        ("a share", apart),
        ("the worst share", apart.max(axis=1)),
        ("the total", abs(first.total - second.total)),
    ):
        relative = (gaps[counted].T / totals[counted]).ravel()
        print_row(
            name, *(f"{x:.1%}" for x in (*np.quantile(relative, [0.5, 0.95, 1]), np.mean(relative <= 0.05)))
        )
    print(f"\nWithin the stated error: {np.mean(apart <= first.error[:, None]):.1%} of the shares.")
    for seed, found in enumerate((first, second)):
        lit, unsure = found.opacity.any(axis=1).mean(), found.cannot_tell.mean()
        print(
            f"Of all {len(beliefs)} beliefs, seed {seed} draws a '?' at {lit:.1%} and cannot tell at {unsure:.1%}."
        )
    slowest = max(fastest(lambda b=belief: builds[0].explain(b, "ks:1"), 2) for belief in beliefs[::8])
    print(f"The slowest ks:1 lookup among them takes {1e3 * slowest:.1f} ms.")
    if options.sarsop:
        with tempfile.TemporaryDirectory() as folder:
            run = pomdpsol(options.sarsop, options.file, Path(folder) / "out.policy", seconds=60)
        print(f"SARSOP's lower bound after 60 s: {run.trace[-1][1]:.3f}")
