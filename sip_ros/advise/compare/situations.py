"""The beliefs from which runs begin."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks


class Situations(NamedTuple):
    """Equally likely. In each, the vehicle first only watches for some steps, which are not counted."""

    beliefs: csr_array  # (situations, S)
    watched: Ints  # steps
    idle: Ints  # the action meanwhile


class Encounters(NamedTuple):
    """What some bags hold of one model."""

    situations: Situations  # of all the encounters, or a sample
    firsts: csr_array  # the beliefs at which those were first acted on
    parts: Floats  # of the vehicle's time during those: 1/2 where two instances acted at once
    steps: Floats  # that each of all the encounters lasted
    seconds: float  # of recording
    step_seconds: float
    warnings: list[str]


class Roots(NamedTuple):
    """The situations once their observed features are seen: a root for each outcome."""

    beliefs: Pool
    situation: Ints
    chances: Floats  # within the situation


def at_once(beliefs: Floats | csr_array) -> Situations:
    rows = csr_array(beliefs)
    return Situations(rows, np.zeros(rows.shape[0], np.int64), np.zeros(rows.shape[0], np.int64))


def roots_of(beliefs: csr_array, seen: Blocks, homes: Blocks, is_final: Flags) -> Roots:
    """Split by the blocks `seen`, and written over the rows of `homes`. Final states are left out."""
    entries = beliefs.tocoo()
    live = ~is_final[entries.col] & (entries.data > 0)
    rows, states, weights = entries.row[live].astype(np.int64), entries.col[live], entries.data[live]
    _, first, root = np.unique(
        rows * len(seen.bounds) + seen.block_of[states], return_index=True, return_inverse=True
    )
    chances = np.bincount(root, weights).astype(np.float64)
    local = np.zeros((len(first), homes.heights.max()), np.float32)
    local[root, homes.row_of[states]] = weights / chances[root]
    return Roots(Pool(homes.block_of[states[first]], local), rows[first], chances)
