"""The time that a build takes however it hurries, from the model's size. A shorter limit is refused.

The rates are seconds on a core of 2.6 GHz, with a quarter to spare. benchmarks/builds.py checks them.
"""

import math
from typing import NamedTuple

from sip_ros.errors import InputError
from sip_ros.model.factored import Model
from sip_ros.model.flat import flatten
from sip_ros.precompute.tuning import BRIEF_SECONDS, CHECKED, FEWEST_AUDITED
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.tables.file import COMPRESSED_BYTES


class LeastTime(NamedTuple):
    before: float  # the base is worked on
    after: float


def least_time(model: Model, subsets: int, levels: int) -> LeastTime:
    flat, height = flatten(model), math.prod(len(feature.values) for feature in model.hidden)
    homes, places, entries = (
        model.states // height,
        subsets * model.states,
        flat.transition.nnz + flat.sensing.nnz,
    )
    backup = (
        flat.transition.nnz / homes * flat.sensing.nnz / flat.reward.size
    )  # a belief's, over all its blocks
    looking_up = 1.25e-6 * subsets * height
    per_level = 2.5e-8 * places + min(subsets, CHECKED) * (3e-8 * entries + 3e-8 * backup) + looking_up / 2
    return LeastTime(
        9e-8 * places + 3e-7 * entries, 0.2 + 2e-7 * entries + 2e-4 * homes + looking_up + levels * per_level
    )


def measuring_time(lower: LowerBound) -> float:
    """For the fewest backups that tell the error of these vectors: those of the audit's runs, and of the tests."""
    return 1.3e-9 * lower.cost() * (2 * FEWEST_AUDITED * min(lower.problem.horizon, 30) + 512)


def rating_time(lower: LowerBound, subsets: int) -> float:
    """For the fewest lookups that set the opacity scales."""
    return 3e-9 * subsets * lower.entries / len(lower.heights)


def writing_time(size: int) -> float:
    """For tables of about this many bytes. Compressing is the slow part."""
    return 2e-8 * min(size, COMPRESSED_BYTES) + 1e-9 * size


def require_time(model: Model, least: LeastTime, seconds: float, spent: float) -> None:
    """A small model is built in any case, though it may then take longer than a very short limit."""
    if sum(least) > max(seconds - spent, BRIEF_SECONDS):
        enough = math.ceil(sum(least) + 3 * spent)  # on a busy machine, the next start can take twice as long
        raise InputError(
            f"model {model.name!r} takes longer than {seconds:g} s to build even roughly: "
            f"give --time {enough} or more"
        )
