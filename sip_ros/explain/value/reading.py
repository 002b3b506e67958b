"""Reading one probe's tables at a belief: the value of each of its cases, or each action's Q."""

import math
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles, Unsigned
from sip_ros.explain.belief import HOME, WEIGHTS
from sip_ros.explain.influence.what_if import Told, told_for
from sip_ros.explain.loops import few, signed, unsigned
from sip_ros.explain.value import across
from sip_ros.explain.value.cases import (
    OWN_CELLS,
    CaseList,
    Weights,
    aligned,
    case_list_for,
    list_cases,
    raise_q,
    raise_values,
)
from sip_ros.explain.value.groups import Grouping, height_of, is_dense, states_held
from sip_ros.explain.value.handle import Handle, wrap
from sip_ros.explain.value.lattice import Lattice, arrange, lattice_for, raise_all
from sip_ros.jit import inlined, inner
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import TOTAL, Layer
from sip_ros.tables.index import Index

WASTED = 2000  # products of zeros in one subset, which cost about as much as a list without them
MOST_SPACE = 2**23  # numbers, for the cases of beliefs that are read together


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
    potential: Floats  # in the order of the homes' members
    edges: Unsigned
    edge_weights: Floats
    shapley: Floats
    descent: Indices  # the game's, if the fallback is read through the lattice; otherwise empty
    base: Layer
    policy: Layer
    level: Layer  # the probe's own vectors, with a cell per block
    fallback: Layer  # the base's or the policy's, with a cell per home
    by_action: Layer  # the same with a cell per home and action, if the lattice is to give Q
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
    """For one group of beliefs at a time. Its numbers are per belief, as in `across`."""

    grouping: Grouping
    cases: CaseList
    lattice: Lattice
    weights: Singles  # by place in the home
    spare: Singles  # as large, for other weights
    values: Singles  # of each case
    sums: Singles  # of each subset, always sixteen apart
    doubts: (
        Singles  # as far apart, for each feature: its likeliest value's chance, and how many values have one
    )
    told: Told
    votes: Floats  # per action


def hold(tables: ProbeTables) -> Handle:
    """Its content is the tables and a workspace, so it serves only one thread."""
    subsets, height, actions = tables.subsets, tables.tallest, tables.actions
    cases = int(np.diff(tables.layout.first).reshape(subsets, -1).sum(axis=0).max())
    vectors = max(int(layer.cells[:, TOTAL].max()) for layer in (tables.base, tables.policy, tables.level))
    most = lanes.WIDTH if lanes.WIDTH * cases * (actions + 8) <= MOST_SPACE else 1
    listed = case_list_for(subsets, height, cases, vectors * most)
    space = Workspace(
        grouping=_grouping(tables, most, cases),
        cases=listed,
        lattice=lattice_for(tables.descent, height, cases),
        weights=aligned(height * most),
        spare=aligned(height * most),
        values=aligned(max(cases * most, height)),
        sums=aligned(subsets * lanes.WIDTH),
        doubts=aligned(2 * len(tables.hidden) * lanes.WIDTH),
        told=told_for(listed.first, actions, cases * most),
        votes=np.zeros(actions),
    )
    return wrap((tables, space))


def _grouping(tables: ProbeTables, most: int, cases: int) -> Grouping:
    is_summed = tables.per_home and len(tables.descent) > 0  # which about halves the fallback's cost
    entries = tables.homes.heights @ tables.fallback.cells[:, TOTAL].astype(float)
    entries *= tables.subsets / (1 + is_summed) if tables.per_home else 1  # the base is always read once
    if tables.per_block:
        entries += tables.layout.heights @ tables.level.cells[:, TOTAL].astype(float)
    growth = math.log(cases, 1 + tables.tallest) - 1 if is_summed else 0.0
    vectors = float(entries) / len(tables.layout.places)
    return Grouping(most, vectors, int(min(lanes.WIDTH, WASTED / vectors)), growth)


@inlined
def spread(source: Singles, first: int, members: Unsigned, height: int, out: Singles) -> None:
    """Lay out these rows of the source per belief, from its column `first`."""
    apart = across.beliefs_in(len(members) > 1)
    for member in few(0, len(members)):
        k = members[member]
        for row in few(0, height):
            out[unsigned(row * apart + member)] = source[k, unsigned(first + row)]


@inlined
def open_group(
    tables: ProbeTables, space: Workspace, admitted: Singles, members: Unsigned, subsets: range
) -> int:
    """Lay out the weights of beliefs that have no fault, and list their cases. Returns their home."""
    home, height = int(admitted[members[0], HOME]), height_of(tables.homes, admitted, signed(members[0]))
    held = states_held(admitted, members, height, space.spare) if height > space.grouping.zeros else height
    is_whole = is_dense(space.grouping, height, held)
    spread(admitted, WEIGHTS, members, height, space.weights)
    if list_cases(tables.layout, home, subsets, space.spare[:height], is_whole, space.cases):
        space.lattice.size[0] = 0
    return home


@inlined
def _sum_up(
    tables: ProbeTables, space: Workspace, layer: Layer, cell: int, weights: Weights, out: Singles
) -> None:
    if not space.lattice.size[0]:
        arrange(space.cases, tables.descent, space.lattice)
    raise_all(layer, cell, space.cases, space.cases.first[tables.subsets], space.lattice, weights, out)


@inner
def read_values(tables: ProbeTables, space: Workspace, home: int, weights: Weights, with_level: bool) -> None:
    """Write the `values` of the cases of all subsets. Without the level, they are those of `ks:1`."""
    count = signed(space.cases.first[tables.subsets])
    across.clear(space.values, 0, count, weights.together)
    for turn in few(0 if with_level else 1, 2 if tables.per_home or not with_level else 1):
        if turn and len(tables.descent):
            _sum_up(tables, space, tables.fallback, home, weights, space.values)
        else:
            layer, cell = (tables.fallback, home) if turn else (tables.level, OWN_CELLS)
            raise_values(layer, cell, space.cases, count, weights, space.values)


@inlined
def value_of(space: Workspace, subset: int, together: bool) -> Singles:
    total = lanes.splat(0.0)
    for case in few(space.cases.first[subset], space.cases.first[subset + 1]):
        total = lanes.add(total, across.per_belief(space.values, case, together))
    return total


@inlined
def read_q(
    tables: ProbeTables, space: Workspace, home: int, weights: Weights, subsets: range
) -> tuple[int, int]:
    """Write `told.q` for these subsets' cases. Returns the first of those, and the one after the last."""
    lo, hi, q = (
        signed(space.cases.first[subsets.start]),
        signed(space.cases.first[subsets.stop]),
        space.told.q,
    )
    for action in few(0, tables.actions):
        across.clear(q[action], lo, hi, weights.together)
    for turn in few(0 if tables.per_block else 1, 2 if tables.per_home else 1):
        if turn and len(tables.descent) and subsets.stop - subsets.start == tables.subsets:
            for action in few(0, tables.actions):
                _sum_up(tables, space, tables.by_action, home * tables.actions + action, weights, q[action])
        else:
            layer, cell = (tables.fallback, home) if turn else (tables.level, OWN_CELLS)
            raise_q(layer, cell, space.cases, lo, hi, weights, q)
    return lo, hi
