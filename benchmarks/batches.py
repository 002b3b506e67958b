"""Batches of lookups, and influence, against 0.1.1. Each release reads the tables that it builds by default.

    python benchmarks/batches.py FOLDER [MODEL...]

A model is a file, a built-in name, or a shape of functions.py. Tables are kept in FOLDER, since large ones take
minutes: delete them to build again. Both releases get the same beliefs, at which something is at stake: *mixed* ones
as a build draws them, and *driven* ones from simulated runs. Figures are µs of CPU per belief, on one core.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import sip_ros

MODELS = ("tiger", "left", "pedestrian", "test/cases/crosswalk.yaml", "test/cases/eight_cars.yaml")
BATCH, STEPS, ROUNDS = 2000, 100, 2
MANY_SUBSETS = 100  # from which a batch is no longer than a trajectory


def least_cpu(job, seconds=0.3):
    job()
    times, end = [], time.thread_time() + seconds
    while not times or time.thread_time() < end:
        began = time.thread_time()
        job()
        times.append(time.thread_time() - began)
    return 1e6 * min(times)


def build(source, path):
    """Under either release, as is `measure`."""
    if source.endswith(".npz"):
        arrays = np.load(source, allow_pickle=True)["arrays"].item()  # written by `compare`
        sip_ros.build(sip_ros.model_from_arrays(**arrays)).save(path)
    else:
        sip_ros.build(sip_ros.load_model(source)).save(path)


def measure(path, beliefs):
    tables, given = sip_ros.load_tables(path), dict(np.load(beliefs))
    count = STEPS if len(tables.subsets) >= MANY_SUBSETS else BATCH
    mixed, driven = (np.resize(given[kind], (count, tables.states)) for kind in ("mixed", "driven"))
    pairs = zip(driven[:STEPS], np.resize(given["actions"], STEPS), strict=True)
    steps, rows = (
        [{"belief": belief, "action": tables.actions[at]} for belief, at in pairs],
        [*driven[:STEPS]],
    )
    found = {
        "batch, mixed": least_cpu(lambda: tables.explain(mixed)) / count,
        "batch, driven": least_cpu(lambda: tables.explain(driven)) / count,
        "one at a time": least_cpu(lambda: [tables.explain(row) for row in rows]) / STEPS,
        f"influence, {STEPS} steps": least_cpu(lambda: tables.influence(steps)) / STEPS,
    }
    print(json.dumps(found))


def draw(path, out):
    from marginals import driven

    tables, rng = sip_ros.load_tables(path), np.random.default_rng(0)
    kinds = {
        "mixed": tables.packed.beliefs(tables.packed.sample),
        "driven": rng.permutation(driven(tables, rng)),
    }
    kinds = {kind: beliefs[tables.explain(beliefs, "ks:1").ceiling > 0] for kind, beliefs in kinds.items()}
    np.savez_compressed(out, **kinds, actions=tables.explain(kinds["driven"], "ks:1").action_index)


def compare(folder, models):
    import os

    from baseline import TODAY, earlier, for_earlier, python
    from functions import SHAPES, random_arrays
    from timing import REFERENCE, print_header, print_row, use_one_core

    releases, cores, script = (
        {"0.1.1": earlier(), "today": TODAY},
        os.sched_getaffinity(0),
        Path(__file__).resolve(),
    )
    print_header("model", "work", *releases, "ratio")
    for model in models:
        name, files = Path(model).stem, (TODAY / model, Path(model).resolve(), REFERENCE / f"{model}.pomdpx")
        source = next((file for file in files if file.is_file()), model)
        if model in SHAPES:
            np.savez(source := folder / f"{name}.npz", arrays=random_arrays(*SHAPES[model]))
        source = for_earlier(source, folder)
        paths, beliefs = {one: folder / f"{name}-{one}.tables" for one in releases}, folder / "beliefs.npz"
        os.sched_setaffinity(0, cores)
        for release, path in paths.items():
            if not path.exists():
                python(releases[release], script, "--build", source, path)
        draw(paths["today"], beliefs)
        use_one_core()
        runs = [
            [
                json.loads(python(releases[one], script, "--measure", paths[one], beliefs).output)
                for one in releases
            ]
            for _ in range(ROUNDS)
        ]
        for work in runs[0][0]:
            before, now = (min(run[side][work] for run in runs) for side in range(2))
            print_row(name, work, before, now, before / now)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    if job := {"--build": build, "--measure": measure}.get(sys.argv[1]):
        job(*sys.argv[2:])
    else:
        (kept := Path(sys.argv[1]).resolve()).mkdir(parents=True, exist_ok=True)
        compare(kept, sys.argv[2:] or MODELS)
