"""The lookup: V^G(b) = Σ_g max_α α·b_g for every subset G, and from those the shares and their opacity.

Each belief fills one row of the output, as `shares` lays it out.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.explain.belief import admit
from sip_ros.explain.shares import (
    ACTION,
    CEILING,
    CERTAIN,
    ERROR,
    FAULT,
    POLICY_GAP,
    SHARES,
    STANDARD_ERROR,
    TOTAL,
    VALUE,
    judge,
    split,
)
from sip_ros.explain.value.handle import Handle, wrap
from sip_ros.explain.value.lattice import block_values
from sip_ros.jit import inlined, inner, kernel
from sip_ros.solve.vectors.blocks import Blocks, gather
from sip_ros.solve.vectors.layer import Layer, action_of, best, raise_q
from sip_ros.tables.game import FEATURE, LARGER, SMALLER
from sip_ros.tables.index import Index

ROUNDING = 4e-6  # of float32 sums, relative to the regrets


class Accuracy(NamedTuple):
    """A `Rating`'s error in the kernels' terms."""

    most: float
    least: float  # the precision, which does not shrink with the ceiling
    slope: float  # negative if `most` holds everywhere
    reach: float


class ProbeTables(NamedTuple):
    """One probe's tables."""

    homes: Blocks
    layout: Index
    hidden: Indices  # (features, S): their values, or ~value where `only_if` says that one means nothing
    potential: Floats
    edges: Indices
    edge_weights: Floats
    base: Layer
    policy: Layer
    level: Layer  # the probe's own vectors, with a cell per block
    fallback: Layer  # the base's or the policy's, with a cell per home
    actions: int
    subsets: int
    tallest: int  # home
    width: int  # of a row of the output
    orders: int  # sampled orders of the features; 0 when the shares are exact
    imported: bool  # the policy is not the base
    per_block: bool  # the level counts
    per_home: bool  # the fallback counts
    bounded: bool  # the level describes the problem, not an imported policy: the ceiling holds
    accuracy: Accuracy
    scale: float


class Workspace(NamedTuple):
    """Working space for one belief."""

    local: Singles  # by the rows of its home
    rows: Indices
    weights: Singles


@inlined
def block_range(tables: ProbeTables, subset: int, home: int) -> tuple[int, int]:
    at = subset * (len(tables.homes.bounds) - 1) + home
    return int(tables.layout.first[at]), int(tables.layout.first[at + 1])


@inlined
def reveal(tables: ProbeTables, space: Workspace, block: int) -> int:
    """Put b_g in the workspace, in the rows of its block. Returns its size."""
    lo, hi = tables.layout.bounds[block], tables.layout.bounds[block + 1]
    return gather(space.local, tables.layout.places, lo, hi, space.rows, space.weights)


@inlined
def rehome(tables: ProbeTables, space: Workspace, block: int, size: int) -> None:
    """Change the rows of b_g to those of its home."""
    for j in range(size):
        space.rows[j] = tables.layout.places[tables.layout.bounds[block] + space.rows[j]]


@inlined
def probed_value(
    tables: ProbeTables, space: Workspace, home: int, subset: int, with_level: bool, fallbacks: Singles
) -> float:
    """`fallbacks` is empty, or holds `block_values` of the fallback."""
    total = 0.0
    first, last = block_range(tables, subset, home)
    for block in range(first, last):
        size = reveal(tables, space, block)
        if size == 0:
            continue
        value = best(tables.level, block, space.rows, space.weights, 0, size)[0] if with_level else -np.inf
        if len(fallbacks):
            value = max(value, fallbacks[subset * (len(fallbacks) // tables.subsets) + block - first])
        elif tables.per_home or not with_level:
            rehome(tables, space, block, size)
            value = max(value, best(tables.fallback, home, space.rows, space.weights, 0, size)[0])
        total += value
    return total


@inlined
def describe(tables: ProbeTables, space: Workspace, home: int, row: Floats) -> float:
    """Write what needs no probe: Q, value, action and ceiling. Returns the regret of the base's value vectors."""
    lo, hi = tables.homes.bounds[home], tables.homes.bounds[home + 1]
    size = gather(space.local, tables.layout.places, lo, hi, space.rows, space.weights)
    at = SHARES + 2 * len(tables.hidden)
    q = row[at : at + tables.actions]
    for action in range(len(q)):
        q[action] = -np.inf
    plain = raise_q(tables.base, home, space.rows, space.weights, size, q)
    choice, informed, total = 0, 0.0, 0.0
    for action in range(len(q)):
        if q[action] > q[choice]:
            choice = action
    regret = min(q[choice], 0.0)
    if tables.imported:
        column = best(tables.policy, home, space.rows, space.weights, 0, size)[1]
        choice = action_of(tables.policy, home, column)
        row[POLICY_GAP] = regret - min(q[choice], 0.0)
    for j in range(size):
        informed += space.weights[j] * tables.potential[tables.homes.members[lo + space.rows[j]]]
        total += space.weights[j]
    informed /= total
    for action in range(len(q)):
        q[action] = informed + min(q[action], 0.0)
    row[ACTION], row[VALUE], row[CEILING] = choice, informed + regret, 0.0 - regret
    return plain


@inlined
def error_at(tables: ProbeTables, ceiling: float) -> float:
    """Values are lower bounds, so the true share and ours both lie between zero and our ceiling."""
    most, least, slope, reach = tables.accuracy
    if slope < 0:
        return most
    measured = min(most * max(1.0, ceiling / reach), least + slope * ceiling)
    return min(measured, ceiling) + ROUNDING * (ceiling + tables.scale)


@inner
def _share_once(tables: ProbeTables, space: Workspace, home: int, feature: int) -> float:
    """One feature's share under `ks:1`, whatever the probe."""
    share, none = 0.0, space.local[:0]
    for e in range(len(tables.edges)):
        if tables.edges[e, FEATURE] == feature:
            for end, sign in ((SMALLER, -1.0), (LARGER, 1.0)):
                value = probed_value(tables, space, home, tables.edges[e, end], False, none)
                share += sign * tables.edge_weights[e] * value
    return share


@inlined
def _stake(tables: ProbeTables, space: Workspace, home: int, feature: int) -> float:
    """See `judge`."""
    first, last = block_range(tables, 1 + feature, home)
    possible, likeliest = 0, 0.0
    for block in range(first, last):
        chance = 0.0
        for k in range(tables.layout.bounds[block], tables.layout.bounds[block + 1]):
            chance += space.local[tables.layout.places[k]]
        possible, likeliest = possible + (chance > 0), max(likeliest, chance)
    if likeliest < CERTAIN:
        return np.inf
    return -np.inf if possible == 1 else _share_once(tables, space, home, feature)


@inlined
def share_out(
    tables: ProbeTables, space: Workspace, home: int, monotone: bool, floor: float, row: Floats
) -> None:
    """From the subsets' VoI, at the end of the row, to the total, the shares, the error and the opacities."""
    features, edges, values = len(tables.hidden), tables.edges, row[len(row) - tables.subsets :]
    ceiling = row[CEILING] if tables.bounded else np.inf
    for subset in range(tables.subsets):
        values[subset] = min(values[subset], ceiling)
    split(edges, tables.edge_weights, monotone, values, row[SHARES:])
    spare = SHARES + features  # the opacities' columns, until those are known
    if tables.orders:
        for e in range(len(edges)):
            gain = values[edges[e, LARGER]] - values[edges[e, SMALLER]]
            row[spare + edges[e, FEATURE]] += tables.edge_weights[e] * gain * gain
        variance = 0.0
        for feature in range(features):
            variance = max(variance, row[spare + feature] - row[SHARES + feature] ** 2)
        row[STANDARD_ERROR] = np.sqrt(row[STANDARD_ERROR] ** 2 + variance / (tables.orders - 1))
    row[TOTAL], row[ERROR] = row[-1], error_at(tables, row[CEILING]) + 2 * row[STANDARD_ERROR]
    for feature in range(features):
        may_show = row[SHARES + feature] + row[ERROR] >= floor * tables.scale
        row[spare + feature] = _stake(tables, space, home, feature) if may_show else -np.inf
    judge(features, tables.scale, floor, ceiling, row)


@kernel
def workspace_for(tables: ProbeTables) -> Workspace:
    height = tables.tallest
    space = np.empty(3 * height, np.float32)
    return Workspace(space[:height], space[height : 2 * height].view(np.int32), space[2 * height :])


@inlined
def open_row(tables: ProbeTables, space: Workspace, belief: Floats, row: Floats) -> int:
    """Clear the row and put the belief in the workspace. Returns its home, which is negative for a fault."""
    for column in range(len(row)):
        row[column] = 0.0
    home = admit(tables.homes, belief, space.local)
    row[FAULT] = max(-home, 0)
    return home


@kernel
def hold(tables: ProbeTables) -> Handle:
    return wrap(tables)


@kernel
def look_up(held: Handle, descent: Indices | None, beliefs: Floats, floor: float, out: Floats) -> int:
    """Explain each belief, for a probe that is one lookup. Both arrays are flat. Returns the number of faults.

    Given the game's `descent`, the fallback is read for all subsets at once. With None, that is not even compiled.
    """
    tables: ProbeTables = held.content
    space, states = workspace_for(tables), len(tables.potential)
    faults, width = 0, tables.width
    for k in range(len(out) // width):
        row = out[k * width : (k + 1) * width]
        home = open_row(tables, space, beliefs[k * states : (k + 1) * states], row)
        if home < 0:
            faults += 1
            continue
        plain = describe(tables, space, home, row)
        at = width - tables.subsets
        if row[CEILING] > 0 or not tables.bounded:
            fallbacks = space.local[:0]
            if descent is not None:
                local = space.local[: tables.homes.bounds[home + 1] - tables.homes.bounds[home]]
                fallbacks = block_values(tables.fallback, home, tables.layout, descent, local)
            for subset in range(tables.subsets):
                row[at + subset] = probed_value(tables, space, home, subset, tables.per_block, fallbacks)
            # V^∅ has had the same backups as the rest. The base is as true a bound, where it is higher.
            blind = max(row[at], plain) if tables.bounded else row[at]
            for subset in range(tables.subsets):
                row[at + subset] -= blind
            row[at] = 0.0
        share_out(tables, space, home, True, floor, row)
    return faults
