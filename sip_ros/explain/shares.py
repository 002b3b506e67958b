"""From the values of the subsets to shares, opacities and "cannot tell": one rule for every explainer.

An answer is one row of numbers: the columns named here, then its shares, opacities, Q and subsets.
"""

import numpy as np

from sip_ros.arrays import Floats, Indices, Unsigned
from sip_ros.explain.loops import few
from sip_ros.jit import inlined, kernel, lean
from sip_ros.tables.game import FEATURE, LARGER, SMALLER

FAULT, ACTION, VALUE, CEILING, TOTAL, ERROR, STANDARD_ERROR, POLICY_GAP, CANNOT_TELL, SHARES = range(10)
FLOOR = 0.05  # the least opacity that is drawn, by default
CERTAIN = 0.999  # a feature in more doubt than this is never settled
SLIGHT = 0.05  # of the scale: the most that a settled feature is worth now, and that an error may hide


@lean
def opacity_of(share: float, error: float, scale: float, floor: float) -> float:
    """For a feature that is not settled."""
    return min(share / scale, 1.0) if share > error and share >= floor * scale else 0.0


@lean
def may_matter(most: float, scale: float, floor: float) -> bool:
    """Whether a share that may be as much as `most` is too far above the floor to be called nothing."""
    return most > (floor + SLIGHT) * scale


@inlined
def split(edges: Indices | Unsigned, weights: Floats, monotone: bool, values: Floats, shares: Floats) -> None:
    """Add each feature's Shapley share of the subsets' values (eq. 1)."""
    for e in few(0, len(edges) if monotone else 0):  # knowing more is never worth less
        values[edges[e, LARGER]] = max(values[edges[e, LARGER]], values[edges[e, SMALLER]])
    for e in few(0, len(edges)):
        shares[edges[e, FEATURE]] += weights[e] * (values[edges[e, LARGER]] - values[edges[e, SMALLER]])


@inlined
def judge(features: int, scale: float, floor: float, ceiling: float, row: Floats) -> None:
    """Write the opacities. If all are zero, also whether the error may be hiding one.

    Their columns must hold each feature's *stake*: what being told now is worth if it is all but certain, −∞ if
    it is certain, and ∞ otherwise. One with a slight stake is settled.
    """
    error, is_lit, is_open = row[ERROR], False, False
    for feature in few(SHARES, SHARES + features):
        share, stake = row[feature], row[feature + features]
        opacity = opacity_of(share, error, scale, floor) if stake >= SLIGHT * scale else 0.0
        row[feature + features], is_lit = opacity, is_lit | (opacity > 0)
        is_open |= (stake + error >= SLIGHT * scale) & may_matter(min(share + error, ceiling), scale, floor)
    row[CANNOT_TELL] = is_open and not is_lit


@kernel
def share_out_rows(
    edges: Indices, weights: Floats, monotone: bool, scale: float, floor: float, stakes: Floats, rows: Floats
) -> None:
    """For rows that hold their subsets' values and their error."""
    features, subsets = stakes.shape[1], edges[-1, LARGER] + 1
    for k in range(len(rows)):
        row = rows[k]
        split(edges, weights, monotone, row[len(row) - subsets :], row[SHARES:])
        row[TOTAL] = row[-1]
        for feature in range(features):
            row[SHARES + features + feature] = stakes[k, feature]
        judge(features, scale, floor, np.inf, row)
