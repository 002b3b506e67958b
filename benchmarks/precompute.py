"""Precomputing `ks:K`, against the published method: SARSOP on one augmented model per subset (§5.1).

    python benchmarks/precompute.py --sarsop PATH/pomdpsol [--steps K...] [MODEL...]

Both sides get one core, and are judged by the 95th percentile of their shares' errors on the same fresh beliefs.
The truth is a build twenty times finer, with another seed; it is checked against SARSOP's bounds.

SARSOP only covers what its start belief reaches, so as published it stays inaccurate however long it runs. To
make a race of it, its model opens with a step that leads to one of many training beliefs. It is run at ever finer
precisions, and only the first run that is as accurate as ours is counted. Writing its model files is not timed,
and nor are our vectors for `why`, which the published method does not make.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from augmented import Pipeline
from timing import SMALL, fastest, load, print_header, print_row, unseen_beliefs, use_one_core

import sip_ros
from sip_ros.model.flat import flatten
from sip_ros.tables.index import revealed

TESTED, TRAINING = 200, 64


def race(name, steps, program, folder, patience, within):
    model, probe = load(name), f"ks:{steps}"
    tables = sip_ros.build(model, [probe])
    seconds = fastest(lambda: sip_ros.build(model, [probe], reasons=False))
    packed, precision = tables.packed, tables.packed.record.precision
    truth = sip_ros.build(model, [probe], precision=precision / 20, seed=1, seconds=10)
    beliefs = unseen_beliefs(tables, TESTED + TRAINING)
    tested, training = beliefs[:TESTED], beliefs[TESTED:]
    exact = truth.explain(tested, probe).shares

    def error(shares):
        return float(np.quantile(np.abs(shares - exact), 0.95))

    def attempt(starts, precisions):
        parts = revealed(packed.homes, packed.hidden, packed.game)
        pipelines = [
            Pipeline(tables, part, steps, starts, folder / f"{k}.pomdpx") for k, part in enumerate(parts)
        ]
        for aim in precisions:
            limit = max(1, patience * seconds) / len(pipelines)
            runs = [pipeline.solve(program, limit, aim) for pipeline in pipelines]
            theirs = error(np.column_stack([each.values(tested) for each in pipelines]) @ packed.game.shapley)
            if theirs <= bar or sum(run.seconds for run in runs) > 0.7 * patience * max(seconds, 0.02):
                break
        return (
            sum(run.seconds for run in runs),
            theirs,
            np.array([run.trace[-1][1:] for run in runs]) / model.discount,
        )

    ours = error(tables.explain(tested, probe).shares)
    bar = max(ours, within * exact.sum(axis=1).mean())
    published = attempt(flatten(model).start[None], [precision / 4])
    taken, theirs, bounds = attempt(training, precision * 512 / 2.0 ** np.arange(16))
    found = tables.explain(training, probe)
    values = found.value.mean() + np.append(0, found.subsets.mean(axis=0))
    inside = (np.abs(values - np.clip(values, *bounds.T)) <= found.error[0]).all()
    ratio = f"{'' if theirs <= bar else '> '}{taken / seconds:.0f}"
    print_row(
        name,
        steps,
        1e3 * seconds,
        ours,
        round(1e3 * taken),
        theirs,
        ratio,
        published[1],
        "yes" if inside else "NO",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=SMALL)
    parser.add_argument("--sarsop", required=True, metavar="PATH")
    parser.add_argument("--steps", type=int, nargs="+", default=[3], metavar="K")
    parser.add_argument("--patience", type=float, default=100, help="give up at this many times our time")
    parser.add_argument(
        "--within", type=float, default=0, help="let SARSOP stop at an error of this part of the mean total"
    )
    arguments = parser.parse_args()
    use_one_core()
    print_header(
        "model",
        "K",
        "ours, ms",
        "error",
        "SARSOP, ms",
        "error",
        "ratio",
        "error as published",
        "in its bounds",
    )
    with tempfile.TemporaryDirectory() as scratch:
        for model_name in arguments.models:
            for k in arguments.steps:
                race(model_name, k, arguments.sarsop, Path(scratch), arguments.patience, arguments.within)
