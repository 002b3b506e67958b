"""What counts as a belief, checked once at the edge of every kernel."""

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.arrays import Floats, Singles
from sip_ros.errors import InputError
from sip_ros.jit import inlined, kernel
from sip_ros.solve.pomdp.backup import NEGLIGIBLE
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.tables.packed import Packed

SUM_TOLERANCE = 0.0201  # 0.33 three times is a belief
NOISE = 1e-6  # a negative entry this small is rounding
STRAY = 1e-4  # the most mass that may lie outside the observed features' value
NOT_FINITE, NEGATIVE, BAD_SUM, UNCERTAIN = 1, 2, 3, 4
_RUN = 256  # states that are tested for zero together: a large belief is zero outside its home


@inlined
def _is_zero(run: Floats) -> bool:
    """Unlike a sum of floats, this count can be taken in any order, and so in SIMD."""
    count = 0
    for k in range(len(run)):
        count += run[k] != 0
    return count == 0


@inlined
def admit(homes: Blocks, belief: Floats, local: Singles) -> int:
    """Write the belief, normalised, by the rows of its home, and return that home; or return −fault."""
    total = lowest = highest = 0.0
    likeliest = 0
    for first in range(0, len(belief), _RUN):
        run = belief[first : first + _RUN]
        if len(run) < _RUN or not _is_zero(run):
            for k in range(len(run)):
                total += run[k]
                lowest = min(lowest, run[k])
                if run[k] > highest:
                    highest, likeliest = run[k], first + k
    if not np.isfinite(total):
        return -NOT_FINITE
    if lowest < -NOISE:
        return -NEGATIVE
    if abs(total - 1) > SUM_TOLERANCE:
        return -BAD_SUM
    home = int(homes.block_of[likeliest])
    lo, hi = homes.bounds[home], homes.bounds[home + 1]
    inside = 0.0
    for k in range(lo, hi):
        inside += max(belief[homes.members[k]], 0.0)
    if total - inside > STRAY:
        return -UNCERTAIN
    scale = 1 / inside
    for k in range(lo, hi):
        weight = belief[homes.members[k]] * scale
        local[k - lo] = weight if weight > NEGLIGIBLE else 0.0
    return home


@kernel
def first_fault(homes: Blocks, beliefs: Floats) -> int:
    """The first row that is not a belief, or −1."""
    local = np.empty(beliefs.shape[1], np.float32)
    for k in range(len(beliefs)):
        if admit(homes, beliefs[k], local) < 0:
            return k
    return -1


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
