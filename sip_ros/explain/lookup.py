"""The lookup: V^G(b) = Σ_g max_α α·b_g for every subset G, and from those the shares and their opacity.

Each belief fills one row of the output: the columns named here, then its shares, opacities, Q and subsets.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.explain.belief import admit
from sip_ros.explain.handle import Handle, wrap
from sip_ros.explain.lattice import block_values
from sip_ros.jit import inlined, inner, kernel, lean
from sip_ros.solve.blocks import Blocks, gather
from sip_ros.solve.layer import Layer, action_of, best, raise_q
from sip_ros.tables.game import FEATURE, LARGER, SMALLER
from sip_ros.tables.index import Index

FAULT, ACTION, VALUE, CEILING, TOTAL, ERROR, STANDARD_ERROR, POLICY_GAP, CANNOT_TELL, SHARES = range(10)
CERTAIN = 0.999  # a feature in more doubt than this is never settled
SLIGHT = 0.05  # of the scale: the most that a settled feature is worth now, and that an error may hide
ROUNDING = 4e-6  # of float32 sums, relative to the regrets


class Accuracy(NamedTuple):
    """A `Rating`'s error in the kernels' terms."""

    most: float
    least: float  # the precision, which does not shrink with the ceiling
    slope: float  # negative if `most` holds everywhere
    reach: float


class Reader(NamedTuple):
    """One probe's tables."""

    homes: Blocks
    layout: Index
    hidden: Indices
    potential: Floats
    edges: Indices
    edge_weights: Floats
    base: Layer
    policy: Layer
    level: Layer  # the probe's own vectors, with a cell per block
    floor: Layer  # the base's or the policy's, with a cell per home
    actions: int
    subsets: int
    tallest: int  # home
    width: int  # of a row of the output
    orders: int  # sampled orders of the features; 0 when the shares are exact
    imported: bool  # the policy is not the base
    per_block: bool  # the level counts
    per_home: bool  # the floor counts
    bounded: bool  # the level describes the problem, not an imported policy: the ceiling holds
    accuracy: Accuracy
    scale: float


class Desk(NamedTuple):
    """Working space for one belief."""

    local: Singles  # by the rows of its home
    rows: Indices
    weights: Singles


@inlined
def block_range(reader: Reader, subset: int, home: int) -> tuple[int, int]:
    at = subset * (len(reader.homes.bounds) - 1) + home
    return int(reader.layout.first[at]), int(reader.layout.first[at + 1])


@inlined
def reveal(reader: Reader, desk: Desk, block: int) -> int:
    """Put b_g on the desk, in the rows of its block. Returns its size."""
    lo, hi = reader.layout.bounds[block], reader.layout.bounds[block + 1]
    return gather(desk.local, reader.layout.places, lo, hi, desk.rows, desk.weights)


@inlined
def rehome(reader: Reader, desk: Desk, block: int, size: int) -> None:
    """Change the rows of b_g to those of its home."""
    for j in range(size):
        desk.rows[j] = reader.layout.places[reader.layout.bounds[block] + desk.rows[j]]


@inlined
def probed_value(reader: Reader, desk: Desk, home: int, subset: int, floors: Singles) -> float:
    """`floors` is empty, or holds `block_values` of the floor."""
    total = 0.0
    first, last = block_range(reader, subset, home)
    for block in range(first, last):
        size = reveal(reader, desk, block)
        if size == 0:
            continue
        value = (
            best(reader.level, block, desk.rows, desk.weights, 0, size)[0] if reader.per_block else -np.inf
        )
        if len(floors):
            value = max(value, floors[subset * (len(floors) // reader.subsets) + block - first])
        elif reader.per_home:
            rehome(reader, desk, block, size)
            value = max(value, best(reader.floor, home, desk.rows, desk.weights, 0, size)[0])
        total += value
    return total


@inlined
def describe(reader: Reader, desk: Desk, home: int, row: Floats) -> float:
    """Write what needs no probe: Q, value, action and ceiling. Returns the regret of the base's value vectors."""
    lo, hi = reader.homes.bounds[home], reader.homes.bounds[home + 1]
    size = gather(desk.local, reader.layout.places, lo, hi, desk.rows, desk.weights)
    at = SHARES + 2 * len(reader.hidden)
    q = row[at : at + reader.actions]
    for action in range(len(q)):
        q[action] = -np.inf
    plain = raise_q(reader.base, home, desk.rows, desk.weights, size, q)
    choice, informed, total = 0, 0.0, 0.0
    for action in range(len(q)):
        if q[action] > q[choice]:
            choice = action
    regret = min(q[choice], 0.0)
    if reader.imported:
        column = best(reader.policy, home, desk.rows, desk.weights, 0, size)[1]
        choice = action_of(reader.policy, home, column)
        row[POLICY_GAP] = regret - min(q[choice], 0.0)
    for j in range(size):
        informed += desk.weights[j] * reader.potential[reader.homes.members[lo + desk.rows[j]]]
        total += desk.weights[j]
    informed /= total
    for action in range(len(q)):
        q[action] = informed + min(q[action], 0.0)
    row[ACTION], row[VALUE], row[CEILING] = choice, informed + regret, 0.0 - regret
    return plain


@inlined
def error_at(reader: Reader, ceiling: float) -> float:
    """Values are lower bounds, so the true share and ours both lie between zero and our ceiling."""
    most, least, slope, reach = reader.accuracy
    if slope < 0:
        return most
    measured = min(most * max(1.0, ceiling / reach), least + slope * ceiling)
    return min(measured, ceiling) + ROUNDING * (ceiling + reader.scale)


@lean
def opacity_of(share: float, error: float, scale: float, floor: float) -> float:
    """For a feature that is not settled."""
    return min(share / scale, 1.0) if share > error and share >= floor * scale else 0.0


@lean
def may_matter(most: float, scale: float, floor: float) -> bool:
    """Whether a share that may be as much as `most` is too far above the floor to be called nothing."""
    return most > (floor + SLIGHT) * scale


@inner
def _share_once(reader: Reader, desk: Desk, home: int, feature: int) -> float:
    """One feature's share under `ks:1`, whatever the reader's probe."""
    share = 0.0
    for e in range(len(reader.edges)):
        if reader.edges[e, FEATURE] == feature:
            for end, sign in ((SMALLER, -1.0), (LARGER, 1.0)):
                first, last = block_range(reader, reader.edges[e, end], home)
                for block in range(first, last):
                    size = reveal(reader, desk, block)
                    if size:
                        rehome(reader, desk, block, size)
                        value = best(reader.floor, home, desk.rows, desk.weights, 0, size)[0]
                        share += sign * reader.edge_weights[e] * value
    return share


@inlined
def _is_settled(reader: Reader, desk: Desk, home: int, feature: int, margin: float) -> bool:
    """All but certain, and with so little at stake that being told now is worth next to nothing."""
    first, last = block_range(reader, 1 + feature, home)
    possible, likeliest = 0, 0.0
    for block in range(first, last):
        chance = 0.0
        for k in range(reader.layout.bounds[block], reader.layout.bounds[block + 1]):
            chance += desk.local[reader.layout.places[k]]
        possible, likeliest = possible + (chance > 0), max(likeliest, chance)
    if likeliest < CERTAIN:
        return False
    return possible == 1 or _share_once(reader, desk, home, feature) + margin < SLIGHT * reader.scale


@inlined
def _judge(reader: Reader, desk: Desk, home: int, floor: float, row: Floats) -> None:
    """Write the opacities. If all are zero, also whether the error may be hiding one."""
    features, error, scale = len(reader.hidden), row[ERROR], reader.scale
    is_lit = False
    for feature in range(features):
        opacity = opacity_of(row[SHARES + feature], error, scale, floor)
        if opacity > 0 and _is_settled(reader, desk, home, feature, 0.0):
            opacity = 0.0
        row[SHARES + features + feature], is_lit = opacity, is_lit or opacity > 0
    for feature in range(0 if is_lit else features):
        most = min(row[SHARES + feature] + error, row[CEILING] if reader.bounded else np.inf)
        if may_matter(most, scale, floor) and not _is_settled(reader, desk, home, feature, error):
            row[CANNOT_TELL] = 1.0
            break


@inlined
def share_out(reader: Reader, desk: Desk, home: int, monotone: bool, floor: float, row: Floats) -> None:
    """From the subsets' VoI, at the end of the row, to the total, the shares, the error and the opacities."""
    features, at = len(reader.hidden), len(row) - reader.subsets
    edges = reader.edges
    if reader.bounded:
        for subset in range(reader.subsets):
            row[at + subset] = min(row[at + subset], row[CEILING])
    if monotone:  # tables are lower bounds, and knowing more is never worth less
        for e in range(len(edges)):
            row[at + edges[e, LARGER]] = max(row[at + edges[e, LARGER]], row[at + edges[e, SMALLER]])
    squares = SHARES + features  # the opacities' columns, until those are known
    for e in range(len(edges)):
        gain = row[at + edges[e, LARGER]] - row[at + edges[e, SMALLER]]
        row[SHARES + edges[e, FEATURE]] += reader.edge_weights[e] * gain
        row[squares + edges[e, FEATURE]] += reader.edge_weights[e] * gain * gain
    if reader.orders:
        variance = 0.0
        for feature in range(features):
            variance = max(variance, row[squares + feature] - row[SHARES + feature] ** 2)
        row[STANDARD_ERROR] = np.sqrt(row[STANDARD_ERROR] ** 2 + variance / (reader.orders - 1))
    row[TOTAL], row[ERROR] = row[-1], error_at(reader, row[CEILING]) + 2 * row[STANDARD_ERROR]
    _judge(reader, desk, home, floor, row)


@kernel
def desk_for(reader: Reader) -> Desk:
    height = reader.tallest
    space = np.empty(3 * height, np.float32)
    return Desk(space[:height], space[height : 2 * height].view(np.int32), space[2 * height :])


@inlined
def open_row(reader: Reader, desk: Desk, belief: Floats, row: Floats) -> int:
    """Clear the row and put the belief on the desk. Returns its home, which is negative for a fault."""
    for column in range(len(row)):
        row[column] = 0.0
    home = admit(reader.homes, belief, desk.local)
    row[FAULT] = max(-home, 0)
    return home


@kernel
def hold(reader: Reader) -> Handle:
    return wrap(reader)


@kernel
def look_up(held: Handle, descent: Indices | None, beliefs: Floats, floor: float, out: Floats) -> int:
    """Explain each belief, for a probe that is one lookup. Both arrays are flat. Returns the number of faults.

    Given the game's `descent`, the floor is read for all subsets at once. With None, that is not even compiled.
    """
    reader: Reader = held.content
    desk, states = desk_for(reader), len(reader.potential)
    faults, width = 0, reader.width
    for k in range(len(out) // width):
        row = out[k * width : (k + 1) * width]
        home = open_row(reader, desk, beliefs[k * states : (k + 1) * states], row)
        if home < 0:
            faults += 1
            continue
        plain = describe(reader, desk, home, row)
        at = width - reader.subsets
        if row[CEILING] > 0 or not reader.bounded:
            floors = desk.local[:0]
            if descent is not None:
                local = desk.local[: reader.homes.bounds[home + 1] - reader.homes.bounds[home]]
                floors = block_values(reader.floor, home, reader.layout, descent, local)
            for subset in range(reader.subsets):
                row[at + subset] = probed_value(reader, desk, home, subset, floors)
            # V^∅ has had the same backups as the rest. The base is as true a bound, where it is higher.
            blind = max(row[at], plain) if reader.bounded else row[at]
            for subset in range(reader.subsets):
                row[at + subset] -= blind
            row[at] = 0.0
        share_out(reader, desk, home, True, floor, row)
    return faults
