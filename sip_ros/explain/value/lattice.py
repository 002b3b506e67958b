"""max α·b_g for the blocks of every subset at once, where the subsets and the vectors are many.

A block's products are the sums of those of its parts in a larger subset. With n two-valued features that takes
3^n additions per vector, where a product per block takes 4^n multiply-adds.

A *node* is a part of the belief: one of its states, or the sum of two or more nodes.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Indices, Singles
from sip_ros.jit import inner, kernel
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, TILE, Layer, add_tile
from sip_ros.tables.game import DEPTH, SUBSET
from sip_ros.tables.index import Index

SLOT, END = range(2)


class Sums(NamedTuple):
    """The nodes in the order of their computing. The first few are the states."""

    rows: Indices  # of those states
    nodes: Indices  # each one's SLOT in the working space, and the END of its terms
    terms: Indices  # slots
    node_of: (
        Indices  # (subsets, height): by a block's place in its subset; −1 for one that the belief rules out
    )


@kernel
def block_values(layer: Layer, home: int, layout: Index, descent: Indices, belief: Singles) -> Singles:
    """Laid out as `Sums.node_of`, but flat. `belief` is over the rows of its home."""
    sums = _plan(layout, home, descent, belief)
    space = np.empty((sums.nodes[:, SLOT].max() + 2) * TILE, np.float32)
    space = space[-np.int64(space.ctypes.data) // 4 % lanes.WIDTH :]  # a store across cache lines is slow
    tops = np.full(len(sums.nodes) + 1, -np.inf, np.float32)
    tops[-1] = 0
    _run(layer, home, sums, belief, space, tops)
    values = np.empty(sums.node_of.size, np.float32)
    for at, node in enumerate(sums.node_of.flat):
        values[at] = tops[node]
    return values


@kernel
def _plan(layout: Index, home: int, descent: Indices, belief: Singles) -> Sums:
    """Slots are a stack: a subset's follow those of the one that it is summed from."""
    subsets, height, depths = len(descent), len(belief), descent[:, DEPTH].max() + 2
    rows = np.flatnonzero(belief).astype(np.int32)
    nodes, terms = np.empty(((subsets + 1) * len(rows), 2), np.int32), np.empty(subsets * len(rows), np.int32)
    node_of = np.full((subsets, height), -1, np.int32)
    leader = np.full((depths, height), -1, np.int32)  # per depth: a block's node, at one of its rows
    free = np.full(depths, len(rows))
    for node, row in enumerate(rows):
        leader[0, row], nodes[node, SLOT], nodes[node, END] = node, node, 0
    count, used = len(rows), 0
    for turn in range(subsets):
        subset, depth = descent[turn, SUBSET], descent[turn, DEPTH] + 1
        at, free[depth] = subset * ((len(layout.first) - 1) // subsets) + home, free[depth - 1]
        for block in range(layout.first[at], layout.first[at + 1]):
            parts = node = lead = 0
            for row in layout.places[layout.bounds[block] : layout.bounds[block + 1]]:
                leader[depth, row] = -1
                if leader[depth - 1, row] >= 0:
                    node, lead = leader[depth - 1, row], row
                    terms[used + parts] = nodes[node, SLOT]
                    parts += 1
            if parts > 1:
                node, count, used = count, count + 1, used + parts
                nodes[node, SLOT], nodes[node, END] = free[depth], used
                free[depth] += 1
            if parts:
                leader[depth, lead] = node_of[subset, block - layout.first[at]] = node
    return Sums(rows, nodes[:count], terms, node_of)


@inner
def _run(layer: Layer, home: int, sums: Sums, belief: Singles, space: Singles, tops: Singles) -> None:
    stride, count = int(layer.cells[home, STRIDE]), int(layer.cells[home, COUNT])
    for column in range(0, count, TILE):
        term = 0
        for node in range(len(sums.nodes)):
            a = b = c = d = lanes.splat(0.0)
            if node < len(sums.rows):
                at = layer.cells[home, OFFSET] + (1 + sums.rows[node]) * stride + column
                a, b, c, d = add_tile(belief[sums.rows[node]], layer.data, at, a, b, c, d)
                left = count - column  # the columns past the end stay at −∞ in every sum
                a, b = lanes.head(a, left), lanes.head(b, left - 16)
                c, d = lanes.head(c, left - 32), lanes.head(d, left - 48)
            while term < sums.nodes[node, END]:
                a, b, c, d = add_tile(1.0, space, sums.terms[term] * TILE, a, b, c, d)
                term += 1
            at = sums.nodes[node, SLOT] * TILE
            one = lanes.larger(lanes.store(space, at, a), lanes.store(space, at + 16, b))
            other = lanes.larger(lanes.store(space, at + 32, c), lanes.store(space, at + 48, d))
            tops[node] = max(tops[node], lanes.greatest(lanes.larger(one, other)))
