"""What is lost by giving marginals in place of the full belief. Usage: marginals.py MODEL|TABLES…

Beliefs come from simulated runs of the tables' policy, on other seeds than those of the typical joint. With
`noisy`, the tracker is not the model's filter: the weight of each state is off by a random factor of about 1.3.
The baseline is the product of the marginals.
"""

import sys
import time

import numpy as np

import sip_ros
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator, final_states

RUNS, STEPS, NOISE = 100, 20, 0.25


def driven(tables, rng):
    flat = flatten(tables.model)
    runs = Simulator(flat).run(
        lambda _, beliefs, __: tables.explain(beliefs, "ks:1").action_index, RUNS, STEPS, rng
    )
    ended = final_states(flat)
    return np.concatenate([step.beliefs[~ended[step.states]] for step in runs])


def compare(tables, beliefs):
    names, codes = [feature.name for feature in tables.model.features], flatten(tables.model).codes
    marginals = [[np.bincount(code, belief) for code in codes] for belief in beliefs]
    products = [
        np.prod([one[code] for one, code in zip(each, codes, strict=True)], axis=0) for each in marginals
    ]
    full, start = tables.explain(beliefs), time.process_time()
    fitted = tables.explain([dict(zip(names, each, strict=True)) for each in marginals])
    seconds, asked = (time.process_time() - start) / len(beliefs), full.opacity.max(axis=1) > 0
    for name, found in (("fitted", fitted), ("product", tables.explain(products))):
        off = np.abs(found.shares - full.shares).sum(axis=1)
        yield (
            f"{name}: action {(found.action == full.action).mean():.1%}, off by {off.sum() / full.total.sum():.1%}"
            f", within 10% at {(off <= 0.1 * full.total)[asked].sum() / max(asked.sum(), 1):.1%} of those with a '?'"
        )
    yield f"{seconds * 1e6:.0f} µs each"


if __name__ == "__main__":
    for source in sys.argv[1:]:
        is_built, rng = source.endswith(".tables"), np.random.default_rng(1)
        tables = (
            sip_ros.load_tables(source) if is_built else sip_ros.build(sip_ros.load_model(source), seconds=10)
        )
        beliefs = driven(tables, rng)
        noisy = beliefs * rng.lognormal(0, NOISE, beliefs.shape)
        tables.flattener.warm()
        for kind, given in (("driven", beliefs), ("noisy", noisy / noisy.sum(axis=1, keepdims=True))):
            print(f"{tables.name}, {len(given)} {kind}: {'; '.join(compare(tables, given))}", flush=True)
