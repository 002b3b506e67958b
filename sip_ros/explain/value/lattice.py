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
from sip_ros.jit import inner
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
    leaders: Unsigned  # for each depth: 1 + a case's node at one of its places, and 0 at the others
    space: Singles  # a tile of products in each slot
    tops: Singles  # of each node, per belief


def lattice_for(descent: Indices, height: int, cases: int, beliefs: int) -> Lattice:
    depths, height = int(descent[:, DEPTH].max(initial=0)) + 2, height if len(descent) else 0
    slots, starts, node_of = np.zeros((3, cases + height + 1), np.uint32)
    terms, leaders = np.empty(len(descent) * height, np.uint32), np.empty(depths * (height + 1), np.uint32)
    space, tops = aligned(depths * height * TILE), aligned((cases + height) * beliefs)
    return Lattice(np.zeros(1, np.uint32), slots, starts, terms, node_of, leaders, space, tops)


def by_action(layer: Layer, homes: Blocks, actions: int) -> Layer:
    """A cell per home and action, since a tile's maximum serves only one."""
    cells = (matrix(layer, home, 1 + height) for home, height in enumerate(homes.heights.tolist()))
    return from_matrices([cell[:, cell[0] == action] for cell in cells for action in range(actions)])


@inner
def arrange(cases: CaseList, descent: Indices, height: int, lattice: Lattice) -> None:
    """Slots are a stack: a subset's follow those of the one that it is summed from."""
    height += 1
    leaders, count, used = lattice.leaders, int(cases.bounds[1]), 0
    for node in few(0, count):
        leaders[cases.places[node]], lattice.slots[node], lattice.starts[node + 1] = 1 + node, node * TILE, 0
    leaders[height - 1] = count  # the last place of each depth holds its first free slot
    for turn in range(len(descent)):
        subset, above = descent[turn, SUBSET], unsigned(descent[turn, DEPTH] * height)
        here, free = unsigned(above + height), int(leaders[above + height - 1])
        for case in few(cases.first[subset], cases.first[subset + 1]):
            before, leader, lead = used, 0, 0
            for entry in few(cases.bounds[case], cases.bounds[case + 1]):
                place = cases.places[entry]
                leaders[here + place] = 0
                if leaders[above + place]:
                    leader, lead = int(leaders[above + place]), int(place)
                    lattice.terms[used] = lattice.slots[leader - 1]
                    used += 1
            if used - before > 1:
                lattice.slots[count], lattice.starts[count + 1] = free * TILE, used
                count, free, leader = count + 1, free + 1, count + 1
            else:
                used = before
            leaders[here + lead], lattice.node_of[case] = leader, leader - 1
        leaders[here + height - 1] = free
    lattice.size[0] = count


@inner
def raise_all(
    layer: Layer, cell: int, cases: CaseList, count: int, lattice: Lattice, weights: Weights, values: Singles
) -> None:
    """Raise the values of all `count` cases to max α·b_g over the value vectors of one cell."""
    stride, columns = signed(layer.cells[cell, STRIDE]), layer.cells[cell, COUNT]
    (by_place, together), nodes, one = weights, signed(lattice.size[0]), lanes.splat(1.0)
    across.clear(lattice.tops, 0, nodes, together)
    for column in range(0, columns, 4 * across.vectors_in(together)):
        blank = across.blank_tile(columns - column, together)
        for node in few(0, nodes):
            tile = blank
            if node < cases.bounds[1]:
                place = cases.places[node]
                at = layer.cells[cell, OFFSET] + (1 + place) * stride + column
                tile = across.add_row(
                    tile, across.per_belief(by_place, place, together), layer.data, at, together
                )
            for term in few(lattice.starts[node], lattice.starts[node + 1]):
                tile = across.add_row(tile, one, lattice.space, signed(lattice.terms[term]), False)
            across.store_tile(lattice.space, signed(lattice.slots[node]), tile)
            across.raise_to(lattice.tops, node, across.top_of(tile), together)
    for case in few(0, count):
        top = across.per_belief(lattice.tops, lattice.node_of[case], together)
        across.put(values, case, lanes.larger(across.per_belief(values, case, together), top), together)
