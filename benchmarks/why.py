"""`why` on the two large MDPs and at beliefs of the built-in models.

    python benchmarks/why.py

The MDPs' baseline is the textbook way on flat arrays: list every state, then backward induction. Three of its
backups are timed and scaled to the horizon. At a belief, the baseline is NumPy on the same occupancy vectors,
and it stops at the numbers, so it is compared with our lookup alone.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from timing import fastest, print_header, print_row, unseen_beliefs, use_one_core

import sip_ros
from sip_ros.explain.why.reasons import Reasons
from sip_ros.model.flat import flatten
from sip_ros.model.load import BUILT_IN
from sip_ros.solve.scenarios import find_scenarios


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def factored(name):
    model, began = sip_ros.load_model(name), time.process_time()
    plan = sip_ros.Plan(model)
    solving = time.process_time() - began
    return len(plan.solution.reachable.states), solving, fastest(plan.why), peak_megabytes()


def listed(name):
    model, began = sip_ros.load_model(name), time.process_time()
    try:
        flat = flatten(model)
    except sip_ros.InputError:
        return None
    listing, value = time.process_time() - began, np.zeros(model.states)

    def back_up():
        return (flat.reward + flat.discount * (flat.transition @ value).reshape(flat.reward.shape)).max(
            axis=0
        )

    return listing + model.horizon * fastest(back_up, 3), peak_megabytes()


def in_a_fresh_process(job, name):
    with ProcessPoolExecutor(1) as process:
        return process.submit(job, name).result()


def numpy_lookup(tables):
    homes, scenarios, actions = tables.packed.homes, find_scenarios(tables.model), len(tables.actions)
    shelf, cells = Reasons(tables.packed)._shelf, []
    for cell, part in enumerate(np.split(np.hstack([shelf.discounted, shelf.plain]), shelf.first[1:])):
        home = cell // actions
        rows = shelf.rows[homes.bounds[home] : homes.bounds[home + 1]]
        cells.append(part.reshape(-1, shelf.heights[home], part.shape[1])[:, rows])
    alphas = [cell[..., : len(scenarios)] @ scenarios.reward for cell in cells]

    def look_up(belief):
        home = homes.block_of[belief.argmax()]
        local, own = belief[homes.states(home)], range(home * actions, (home + 1) * actions)
        return [local @ cells[k][(alphas[k] @ local).argmax()] for k in own]

    return look_up


def microseconds(job, beliefs):
    return 1e6 * fastest(lambda: [job(belief) and None for belief in beliefs], 40) / len(beliefs)


def at_beliefs(name):
    model = sip_ros.load_model(name)
    tables = sip_ros.build(model)
    beliefs = unseen_beliefs(tables, 300)
    jobs = (
        tables.why,
        lambda b: tables.why(b, brief=True),
        Reasons(tables.packed).occupancies,
        numpy_lookup(tables),
    )
    proof, brief, ours, theirs = (microseconds(job, beliefs) for job in jobs)
    builds = (1e3 * fastest(lambda on=on: sip_ros.build(model, reasons=on)) for on in (False, True))
    kilobytes = sum(array.nbytes for array in tables.packed.reasons.values()) // 1000
    print_row(name, proof, brief, ours, theirs, theirs / ours, *builds, kilobytes)


def main():
    use_one_core()
    print_header(
        "model", "reachable states", "solve s", "explain s", "peak MB", "flat solve s", "flat MB", "speed-up"
    )
    for name in ("courses", "handwashing"):
        ours, flat = in_a_fresh_process(factored, name), in_a_fresh_process(listed, name)
        print_row(name, *ours, *((*flat, flat[0] / ours[1]) if flat else ("too large", "", "")))
    print_header(
        *("model", "proof µs", "comparison µs", "lookup µs", "NumPy µs", "speed-up"),
        *("build ms", "with reasons", "occupancies kB"),
    )
    for name in BUILT_IN:
        at_beliefs(name)


if __name__ == "__main__":
    main()
