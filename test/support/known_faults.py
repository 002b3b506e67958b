"""The models on which a wrong answer was once given with confidence."""

from functools import cache
from pathlib import Path

import numpy as np

import sip_ros
from sip_ros.advise.rollouts import live_steps, planner
from sip_ros.model.flat import flatten

CASES = Path(__file__).parents[1] / "cases"


@cache
def built(name, **options):
    return sip_ros.build(sip_ros.load_model(CASES / name if "." in name else name), **options)


def with_penalty(name, old, new, folder):
    (folder / name).write_text((CASES / name).read_text().replace(old, f"{new:.0f}"))
    return sip_ros.load_model(folder / name)


def driven(tables, runs=20):
    """The beliefs of some runs, up to their ends."""
    steps = live_steps(flatten(tables.model), planner(tables), runs, 40, np.random.default_rng(0))
    return np.concatenate([step.beliefs[live] for step, live in steps])
