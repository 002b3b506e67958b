"""max α·b_g for the cases of every subset at once, where the subsets are many and read the same vectors.

A case's products are the sums of those of its parts in a larger subset. With n two-valued features that takes
3^n additions per vector, where a product per case takes 4^n multiply-adds.

A *node* is a part of the belief: one of its states, or the sum of two or more nodes.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Indices, Singles, Unsigned
from sip_ros.explain.loops import few, signed, unsigned
from sip_ros.explain.value import across
from sip_ros.explain.value.cases import CaseList, Weights, aligned
from sip_ros.jit import inlined, inner
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, TILE, Layer, from_matrices, matrix
from sip_ros.tables.game import DEPTH, SUBSET


class Lattice(NamedTuple):
    """The nodes in the order of their computing. The first are the entries of the first case: its states."""

    size: Unsigned  # one number: that of the nodes
    slots: Unsigned  # each node's place in `space`
    starts: Unsigned  # of each node's terms
    terms: Unsigned  # slots
    node_of: Unsigned  # each case
    case_at: Unsigned  # working space: the case of each place, in one subset
    lists: Unsigned  # and for each case of that subset, then each of the larger one: 1 + the next part, or 0
    stack: Unsigned  # and for each depth: its subset, then its first free slot
    space: Singles  # a tile of products in each slot
    tops: Singles  # of each node, in every lane


def lattice_for(descent: Indices, height: int, cases: int) -> Lattice:
    depths = int(descent[:, DEPTH].max(initial=0)) + 2
    height, nodes = (height, cases + height) if len(descent) else (0, 0)
    sizes = 1, nodes, nodes + 1, len(descent) * height, nodes, height, 2 * height, 2 * depths
    numbers = [np.zeros(size, np.uint32) for size in sizes]
    return Lattice._make([*numbers, aligned(depths * height * TILE), aligned(nodes * lanes.WIDTH)])


def by_action(layer: Layer, homes: Blocks, actions: int) -> Layer:
    """A cell per home and action, since a tile's maximum serves only one."""
    cells = (matrix(layer, home, 1 + height) for home, height in enumerate(homes.heights.tolist()))
    return from_matrices([cell[:, cell[0] == action] for cell in cells for action in range(actions)])


@inner
def arrange(cases: CaseList, descent: Indices, lattice: Lattice) -> None:
    """Slots are a stack: a subset's follow those of the one that it is summed from.

    Terms are in the order of their blocks, so that listing a part that is zero changes no sum.
    """
    lists, stack, height = lattice.lists, lattice.stack, len(lattice.case_at)
    count, used = signed(cases.bounds[1]), 0
    for node in few(0, count):
        lattice.slots[node], lattice.starts[node + 1] = node * TILE, 0
    stack[1] = count
    for turn in few(0, len(descent)):
        subset, depth = unsigned(descent[turn, SUBSET]), unsigned(descent[turn, DEPTH])
        first, after, free = cases.first[subset], cases.first[subset + 1], signed(stack[2 * depth + 1])
        for case in few(first, after):
            lists[unsigned(case - first)] = 0
            for entry in few(cases.bounds[case], cases.bounds[case + 1]):
                lattice.case_at[cases.places[entry]] = case - first
        larger = stack[2 * depth]  # the parts are its cases or, for the whole, the states
        origin = cases.first[larger] if depth else unsigned(0)
        for part in few(0, cases.first[larger + 1] - origin if depth else cases.bounds[1]):
            own = lattice.case_at[cases.places[cases.bounds[origin + part] if depth else part]]
            lists[unsigned(height + part)], lists[own] = lists[own], 1 + part
        for case in few(first, after):
            before, following, node = used, lists[unsigned(case - first)], unsigned(0)
            while following:
                node = lattice.node_of[unsigned(origin + following - 1)] if depth else unsigned(following - 1)
                lattice.terms[unsigned(used)], used = lattice.slots[node], used + 1
                following = lists[unsigned(height + following - 1)]
            if used - before > 1:
                node, count, free = unsigned(count), count + 1, free + 1
                lattice.slots[node], lattice.starts[node + 1] = (free - 1) * TILE, used
            else:
                used = before
            lattice.node_of[case] = node
        stack[2 * depth + 2], stack[2 * depth + 3] = subset, free
    lattice.size[0] = count


@inlined
def _run(
    layer: Layer, cell: int, cases: CaseList, lattice: Lattice, by_place: Singles, together: bool
) -> None:
    stride, columns = signed(layer.cells[cell, STRIDE]), layer.cells[cell, COUNT]
    nodes, states, one = signed(lattice.size[0]), cases.bounds[1], lanes.splat(1.0)
    across.clear(lattice.tops, 0, nodes, True)
    for column in range(0, columns, 4 * across.vectors_in(together)):
        blank, origin = (
            across.blank_tile(columns - column, together),
            layer.cells[cell, OFFSET] + stride + column,
        )
        for node in few(0, nodes):
            tile = blank
            if node < states:
                weight = across.per_belief(by_place, cases.places[node], together)
                tile = across.add_row(
                    tile, weight, layer.data, origin + cases.places[node] * stride, together
                )
            for term in few(lattice.starts[node], lattice.starts[node + 1]):
                tile = across.add_row(tile, one, lattice.space, signed(lattice.terms[term]), False)
            across.store_tile(lattice.space, signed(lattice.slots[node]), tile)
            across.raise_to(lattice.tops, node, across.top_of(tile), True)


@inner
def raise_all(
    layer: Layer, cell: int, cases: CaseList, count: int, lattice: Lattice, weights: Weights, values: Singles
) -> None:
    """Raise the values of all `count` cases to max α·b_g over the value vectors of one cell."""
    if weights.together:  # with a constant, as in `cases`
        _run(layer, cell, cases, lattice, weights.by_place, True)
    else:
        _run(layer, cell, cases, lattice, weights.by_place, False)
    for case in few(0, count):
        top = across.greatest(across.per_belief(lattice.tops, lattice.node_of[case], True), weights.together)
        across.raise_to(values, case, top, weights.together)
