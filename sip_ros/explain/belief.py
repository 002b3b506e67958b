"""What counts as a belief, checked once at the edge of every kernel."""

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.arrays import Floats, Singles
from sip_ros.errors import InputError
from sip_ros.explain.loops import few, unsigned
from sip_ros.jit import inlined, lean
from sip_ros.solve.pomdp.backup import NEGLIGIBLE
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.tables.packed import Packed

SUM_TOLERANCE = 0.0201  # 0.33 three times is a belief
NOISE = 1e-6  # a negative entry this small is rounding
STRAY = 1e-4  # the most mass that may lie outside the observed features' value
NOT_FINITE, NEGATIVE, BAD_SUM, UNCERTAIN = 1, 2, 3, 4
HOME, WEIGHTS = range(2)  # the columns of an *admitted* belief: what `admit` returns, then what it writes
_STATE_BITS = 2**31 - 1


@inlined
def admit(homes: Blocks, belief: Floats, local: Singles) -> int:
    """Write the belief, normalised, by the rows of its home, and return that home; or return −fault."""
    total, negatives, likeliest = 0.0, 0, 0
    for state in range(len(belief)):  # with no branch, so that it runs in SIMD
        total = lanes.add_in_any_order(total, belief[state])
        negatives += belief[state] < -NOISE
        # Positive floats are ordered as their bits are, so the last of those can carry the state.
        likeliest = max(likeliest, int(np.float64(belief[state]).view(np.int64)) & ~_STATE_BITS | state)
    if not np.isfinite(total):
        return -NOT_FINITE
    if negatives:
        return -NEGATIVE
    if abs(total - 1) > SUM_TOLERANCE:
        return -BAD_SUM
    home = int(homes.block_of[likeliest & _STATE_BITS])
    inside, states = 0.0, homes.members[homes.bounds[home] : homes.bounds[home + 1]]
    for row in few(0, len(states)):
        weight = belief[unsigned(states[row])]
        weight *= weight > NEGLIGIBLE  # a branch here is seldom predicted
        inside, local[row] = inside + weight, abs(weight)
    if total - inside > STRAY:
        return -UNCERTAIN
    scale = np.float32(1 / inside)
    for row in few(0, len(states) if scale != 1 else 0):
        local[row] *= scale
    return home


@lean
def admit_all(homes: Blocks, beliefs: Floats, admitted: Singles) -> None:
    """`beliefs` are flat."""
    states = len(homes.members)
    for k in range(len(admitted)):
        admitted[k, HOME] = admit(homes, beliefs[k * states : (k + 1) * states], admitted[k, WEIGHTS:])


def admitted(homes: Blocks, beliefs: Floats) -> Singles:
    """Of an (n, S) array of float64."""
    found = np.zeros((len(beliefs), WEIGHTS + homes.heights.max()), np.float32)
    admit_all(homes, beliefs.ravel(), found)
    return found


def first_fault(homes: Blocks, beliefs: Floats) -> int:
    """The first row that is not a belief, or −1."""
    return next(iter(np.flatnonzero(admitted(homes, beliefs)[:, HOME] < 0).tolist()), -1)


def as_beliefs(given: ArrayLike, packed: Packed) -> Floats:
    """A contiguous float64 array of shape (S,) or (n, S). Its values are left to `admit`."""
    try:
        beliefs = np.asarray(given)
    except (TypeError, ValueError):
        raise InputError(
            "a belief is a list of numbers, and a batch is a list of beliefs of one length"
        ) from None
    if beliefs.dtype.kind not in "fiub":
        entries = np.asarray(given, object).ravel()
        odd = next((entry for entry in entries if not isinstance(entry, int | float)), given)
        raise InputError(f"a belief is a list of numbers, but this one has {repr(odd)[:40]}")
    if beliefs.ndim not in (1, 2):
        raise InputError(f"beliefs must have the shape (states,) or (n, states), not {beliefs.shape}")
    if beliefs.shape[-1] != len(packed.potential):
        raise InputError(_wrong_length(beliefs.shape[-1], packed))
    return (
        np.ascontiguousarray(beliefs, np.float64)
        if beliefs.flags.behaved
        else beliefs.astype(np.float64, "C")
    )


def describe_fault(belief: Floats, packed: Packed) -> str:
    """Why `admit` refuses this belief."""
    if belief.shape != packed.potential.shape:
        return _wrong_length(belief.size, packed)
    for wrong, advice in ((~np.isfinite(belief), "be finite"), (belief < -NOISE, "not be negative")):
        if wrong.any():
            state = wrong.argmax()
            shown = "NaN" if np.isnan(belief[state]) else f"{belief[state]:g}"
            return f"the probability of state {state} is {shown}: probabilities must {advice}"
    if not belief.any():
        return "the belief is all zero: its probabilities must sum to 1"
    with np.errstate(over="ignore"):
        total = belief.sum()
    if abs(total - 1) > SUM_TOLERANCE:
        return f"the probabilities sum to {total:g}: normalise them, so that they sum to 1"
    doubts = [belief[codes != codes[belief.argmax()]].sum() for codes in packed.observed]
    if not doubts:
        return ""
    return (
        f"the feature {packed.outline.observed[np.argmax(doubts)]!r} is observed, but the belief is uncertain of it "
        f"({max(doubts):.3g} lies on other values): check the order of the states with `sip-ros check`"
    )


def _wrong_length(length: int, packed: Packed) -> str:
    return (
        f"the belief has {length} probabilities, but model {packed.outline.name!r} has "
        f"{len(packed.potential)} states: `sip-ros check` lists them in order"
    )
