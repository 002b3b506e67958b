"""The lookup: V^G(b) = Σ_g max_α α·b_g for every subset G, and from those the shares and their opacity.

Each belief fills one row of the output, as `shares` lays it out.
"""

import numpy as np

from sip_ros.arrays import Floats, Singles, Unsigned
from sip_ros.explain.belief import HOME, WEIGHTS, admit_all
from sip_ros.explain.loops import few, unsigned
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
from sip_ros.explain.value import across
from sip_ros.explain.value.cases import Weights, best_product, chance_of, own_action, raise_q
from sip_ros.explain.value.groups import ROOM, in_groups
from sip_ros.explain.value.handle import Handle, content
from sip_ros.explain.value.reading import Accuracy as Accuracy
from sip_ros.explain.value.reading import ProbeTables, Workspace, open_group, read_values, value_of
from sip_ros.jit import inlined, inner, kernel
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.layer import COUNT
from sip_ros.tables.game import FEATURE, LARGER, SMALLER

ROUNDING = 4e-6  # of float32 sums, relative to the regrets
_STAKES = np.array([-np.inf, np.nan, np.inf])  # of a feature that is certain, all but certain, and open


@inlined
def read_base(tables: ProbeTables, space: Workspace, home: int, weights: Weights) -> Singles:
    """Write `doubts`, and the Q of the first case, in which nothing is told. Returns the base's own regret."""
    zero, one, first = lanes.splat(0.0), lanes.splat(1.0), space.cases.first
    for feature in few(0, len(tables.hidden)):
        likeliest = excluded = zero
        for case in few(first[1 + feature], first[2 + feature]):
            chance = chance_of(space.cases, case, weights)
            likeliest = lanes.larger(likeliest, chance)
            excluded = lanes.add(excluded, lanes.larger_where_equal(zero, one, chance, zero))
        possible = lanes.subtract(lanes.splat(first[2 + feature] - first[1 + feature]), excluded)
        lanes.store(space.doubts, 2 * feature * lanes.WIDTH, likeliest)
        lanes.store(space.doubts, (2 * feature + 1) * lanes.WIDTH, possible)
    for action in few(0, tables.actions):
        across.clear(space.told.q[action], 0, 1, weights.together)
    raise_q(tables.base, home, space.cases, 0, 1, weights, space.told.q)
    return best_product(space.cases, tables.base.cells[home, COUNT], weights.together)


@inlined
def describe(
    tables: ProbeTables, space: Workspace, home: int, local: Singles, member: int, row: Floats
) -> None:
    """Write what needs no probe, once the base has been read: Q, value, action and ceiling."""
    cases, q = space.cases, space.told.q
    choice, top = 0, q[0, member]
    for action in few(1, tables.actions):
        choice, top = action if q[action, member] > top else choice, max(top, q[action, member])
    regret = min(np.float64(top), 0.0)
    if tables.imported:
        choice = own_action(tables.policy, home, cases, unsigned(0), local)
        row[POLICY_GAP] = regret - min(np.float64(q[choice, member]), 0.0)
    informed, total, first = 0.0, 0.0, unsigned(tables.homes.bounds[home])
    for entry in few(0, cases.bounds[1]):
        place = cases.places[entry]
        informed += local[place] * tables.potential[first + place]
        total += np.float64(local[place])
    informed /= total
    for action in few(0, tables.actions):
        row[SHARES + 2 * len(tables.hidden) + action] = informed + min(np.float64(q[action, member]), 0.0)
    row[ACTION], row[VALUE], row[CEILING] = choice, informed + regret, 0.0 - regret


@inlined
def error_at(tables: ProbeTables, ceiling: float) -> float:
    """Values are lower bounds, so the true share and ours both lie between zero and our ceiling."""
    most, least, slope, reach = tables.accuracy
    if slope < 0:
        return most
    measured = min(most * max(1.0, ceiling / reach), least + slope * ceiling)
    return min(measured, ceiling) + ROUNDING * (ceiling + tables.scale)


@inner
def _stakes_once(tables: ProbeTables, space: Workspace, home: int, local: Singles, stakes: Floats) -> None:
    """Replace each NaN."""
    read_values(tables, space, home, Weights(local, False), False)
    for feature in few(0, len(tables.hidden)):
        if np.isnan(stakes[feature]):
            stakes[feature] = 0.0
            for subset in few(0, tables.subsets):
                stakes[feature] += tables.shapley[subset, feature] * lanes.lane(
                    value_of(space, subset, False), 0
                )


@inlined
def share_out(
    tables: ProbeTables,
    space: Workspace,
    home: int,
    local: Singles,
    member: int,
    floor: float,
    row: Floats,
) -> None:
    """From the subsets' VoI, at the end of the row, to the total, the shares, the error and the opacities."""
    features, edges, values = len(tables.hidden), tables.edges, row[len(row) - tables.subsets :]
    ceiling = row[CEILING] if tables.bounded else np.inf
    for subset in few(0, tables.subsets):
        values[subset] = min(values[subset], ceiling)
    split(edges, tables.edge_weights, False, values, row[SHARES:])
    spare = SHARES + features  # the opacities' columns, until those are known
    if tables.orders:
        for e in few(0, len(edges)):
            gain = values[edges[e, LARGER]] - values[edges[e, SMALLER]]
            row[spare + edges[e, FEATURE]] += tables.edge_weights[e] * gain * gain
        variance = 0.0
        for feature in few(0, features):
            variance = max(variance, row[spare + feature] - row[SHARES + feature] ** 2)
        row[STANDARD_ERROR] = np.sqrt(row[STANDARD_ERROR] ** 2 + variance / (tables.orders - 1))
    row[TOTAL], row[ERROR] = row[-1], error_at(tables, row[CEILING]) + 2 * row[STANDARD_ERROR]
    is_close = False
    for feature in few(0, features):  # its stake, which is NaN where it is the share under `ks:1`
        at = 2 * feature * lanes.WIDTH + member
        may_show = row[SHARES + feature] + row[ERROR] >= floor * tables.scale
        is_open, is_possible = space.doubts[at] < CERTAIN, space.doubts[at + lanes.WIDTH] > 1
        row[spare + feature] = _STAKES[may_show * max(2 * is_open, 1 * is_possible)]
        is_close |= may_show & is_possible & (not is_open)
    if is_close:
        _stakes_once(tables, space, home, local, row[spare:])
    judge(features, tables.scale, floor, ceiling, row)


@inlined
def open_rows(tables: ProbeTables, admitted: Singles, beliefs: Floats, out: Floats) -> int:
    """Admit the beliefs, if there are any. Clear their rows but for the faults, whose number is returned."""
    faults, width = 0, tables.width
    if len(beliefs):
        admit_all(tables.homes, beliefs, admitted)
    for at in range(len(out)):
        out[at] = 0.0
    for k in few(0, len(admitted)):
        if admitted[k, HOME] < 0:
            faults, out[k * width + FAULT] = faults + 1, -admitted[k, HOME]
    return faults


@inlined
def _read_subsets(tables: ProbeTables, space: Workspace, home: int, weights: Weights, plain: Singles) -> None:
    """Write their `sums`."""
    read_values(tables, space, home, weights, tables.per_block)
    for subset in few(0, tables.subsets):
        across.put(space.sums, subset, value_of(space, subset, weights.together), True)
    if (
        tables.bounded
    ):  # V^∅ has had the same backups as the rest. The base is as true a bound, where it is higher
        across.raise_to(space.sums, unsigned(0), plain, True)
    for e in few(0, len(tables.edges)):  # knowing more is never worth less
        across.raise_to(
            space.sums,
            tables.edges[e, LARGER],
            across.per_belief(space.sums, tables.edges[e, SMALLER], True),
            True,
        )


@inlined
def _explain(
    tables: ProbeTables, space: Workspace, admitted: Singles, members: Unsigned, floor: float, out: Floats
) -> None:
    weights, is_read = Weights(space.weights, len(members) > 1), False
    home = open_group(tables, space, admitted, members, range(tables.subsets))
    plain = read_base(tables, space, home, weights)
    for member in few(0, len(members)):
        k = members[member]
        row, local = out[k * tables.width : (k + 1) * tables.width], admitted[k, WEIGHTS:]
        describe(tables, space, home, local, member, row)
        if row[CEILING] > 0 or not tables.bounded:
            if not is_read:
                _read_subsets(tables, space, home, weights, plain)
            blind, is_read = np.float64(space.sums[member]), True
            for subset in few(1, tables.subsets):
                gain = space.sums[subset * lanes.WIDTH + member] - blind
                row[unsigned(tables.width - tables.subsets + subset)] = gain
        share_out(tables, space, home, local, member, floor, row)


@inlined
def _look_up(
    held: Handle, admitted: Singles, beliefs: Floats, floor: float, out: Floats, order: Unsigned
) -> int:
    (tables, space), count, at = content(held), len(admitted), 0
    faults = open_rows(tables, admitted, beliefs, out)
    in_groups(tables.homes, space.grouping, admitted, space.spare, order)
    while at < count:
        members, at = order[at : at + order[count + at]], at + order[count + at]
        if admitted[members[0], HOME] >= 0:
            _explain(tables, space, admitted, members, floor, out)
    return faults


@kernel
def look_up(held: Handle, admitted: Singles, beliefs: Floats, floor: float, out: Floats) -> int:
    """Explain each admitted belief, for a probe that is one lookup. Returns the number of faults.

    If there are `beliefs`, they are admitted first. They and the output are flat.
    """
    return _look_up(held, admitted, beliefs, floor, out, np.empty(ROOM * len(admitted), np.uint32))
