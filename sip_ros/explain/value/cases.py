"""The *cases* of some beliefs: for each subset, the blocks g that they do not rule out, and max α·b_g at each.

Listing them costs about as much as reading them. So beliefs that have few zeros get all the blocks of their home,
and the next such beliefs there keep that list.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Ints, Singles, Unsigned
from sip_ros.explain.loops import few, signed, unsigned
from sip_ros.explain.value import across
from sip_ros.jit import inlined, inner
from sip_ros.solve.vectors import lanes
from sip_ros.solve.vectors.layer import COUNT, MANY_ACTIONS, OFFSET, STRIDE, TILE, TOTAL, Layer
from sip_ros.tables.index import Index

OWN_CELLS = -1  # in place of a home, for a layer with a cell per block

Entries = tuple[
    int, int, Unsigned, Unsigned
]  # a case's first and the one after its last; all rows; all places


class CaseList(NamedTuple):
    """An *entry* is one state of one case."""

    key: Ints  # one number, for the home and the subsets whose blocks are all listed; otherwise 0
    first: Unsigned  # the cases of subset G start at first[G]
    blocks: Unsigned
    bounds: Unsigned  # the entries of case c start at bounds[c]
    rows: Unsigned  # of each entry, in its block
    places: Unsigned  # and in its home
    products: Singles  # working space for one case: α·b_g for each vector, per belief


class Weights(NamedTuple):
    by_place: Singles  # per belief
    together: bool


def case_list_for(subsets: int, height: int, cases: int, products: int) -> CaseList:
    blocks, bounds = np.zeros((2, cases + 1), np.uint32)
    rows, places = np.zeros((2, subsets * height + 1), np.uint32)
    first = np.zeros(subsets + 1, np.uint32)
    return CaseList(np.zeros(1, np.int64), first, blocks, bounds, rows, places, aligned(products + TILE))


def aligned(size: int) -> Singles:
    """Working space that starts with a cache line, as a store across two is slow, and has room for a last load."""
    space = np.zeros(size + 2 * lanes.WIDTH, np.float32)
    return space[-space.ctypes.data // 4 % lanes.WIDTH :]


@inlined
def list_cases(
    index: Index, home: int, subsets: range, held: Singles, is_dense: bool, cases: CaseList
) -> bool:
    """Of these subsets, for the states at which `held` is positive, or all. False if the list is as it was."""
    key = (home * len(cases.first) + subsets.start) * len(cases.first) + subsets.stop
    if is_dense and cases.key[0] == key:
        return False
    cases.key[0], homes = key * is_dense, (len(index.first) - 1) // (len(cases.first) - 1)
    for row in few(0, len(held) if is_dense else 0):
        held[row] = 1
    case, entry = np.uint64(0), np.uint64(0)
    for subset in subsets:
        at, cases.first[subset] = subset * homes + home, case
        for block in few(index.first[at], index.first[at + 1]):
            origin, before = unsigned(index.bounds[block]), entry
            for row in few(0, index.bounds[block + 1] - origin):
                place = unsigned(index.places[unsigned(origin + row)])
                cases.rows[entry], cases.places[entry] = row, place
                entry += np.uint64(held[place] > 0)
            cases.blocks[case], cases.bounds[case + np.uint64(1)] = block, entry
            case += np.uint64(entry > before)
        cases.first[subset + 1] = case
    return True


@inlined
def chance_of(cases: CaseList, case: int, weights: Weights) -> Singles:
    total = lanes.splat(0.0)
    for entry in few(cases.bounds[case], cases.bounds[case + 1]):
        total = lanes.add(total, across.per_belief(weights.by_place, cases.places[entry], weights.together))
    return total


@inlined
def _entries(cases: CaseList, case: int, rows: Unsigned) -> Entries:
    return cases.bounds[case], cases.bounds[case + 1], rows, cases.places


@inlined
def _multiply(
    layer: Layer, cell: int, columns: int, entries: Entries, weights: Weights, kept: Singles
) -> Singles:
    """α·b_g for the cell's first columns. Returns the greatest in each lane. Unless `kept` is empty, it gets all."""
    if weights.together:  # with a constant, LLVM takes the choice out of the loops
        return _sum_rows(layer, cell, columns, entries, weights.by_place, True, kept)
    return _sum_rows(layer, cell, columns, entries, weights.by_place, False, kept)


@inlined
def _sum_rows(
    layer: Layer, cell: int, columns: int, entries: Entries, by_place: Singles, together: bool, kept: Singles
) -> Singles:
    (lo, hi, rows, places), stride, top, column = (
        entries,
        signed(layer.cells[cell, STRIDE]),
        lanes.splat(-np.inf),
        0,
    )
    origin, span = layer.cells[cell, OFFSET] + stride, across.vectors_in(together)
    while columns - column > span:
        tile = across.blank_tile(columns - column, together)
        for entry in few(lo, hi):
            weight = across.per_belief(by_place, places[entry], together)
            tile = across.add_row(tile, weight, layer.data, origin + column + rows[entry] * stride, together)
        if len(kept):
            across.store_tile(kept, column * across.beliefs_in(together), tile)
        top, column = lanes.larger(top, across.top_of(tile)), column + 4 * span
    if column < columns:
        sums = across.only(lanes.splat(0.0), columns - column, together)
        for entry in few(lo, hi):
            weight = across.per_belief(by_place, places[entry], together)
            row = across.per_vector(layer.data, origin + column + rows[entry] * stride, together)
            sums = lanes.multiply_add(weight, row, sums)
        if len(kept):
            lanes.store(kept, column * across.beliefs_in(together), sums)
        top = lanes.larger(top, sums)
    return top


@inlined
def raise_values(
    layer: Layer, home: int, cases: CaseList, count: int, weights: Weights, values: Singles
) -> None:
    """Raise the first cases' values to max α·b_g. The layer has a cell per home, unless given `OWN_CELLS`."""
    rows = cases.rows if home == OWN_CELLS else cases.places
    for case in few(0, count):
        cell = cases.blocks[case] if home == OWN_CELLS else unsigned(home)
        if layer.cells[cell, COUNT]:
            entries = _entries(cases, case, rows)
            top = _multiply(layer, cell, layer.cells[cell, COUNT], entries, weights, cases.products[:0])
            across.raise_to(values, case, across.greatest(top, weights.together), weights.together)


@inner
def raise_q(layer: Layer, home: int, cases: CaseList, lo: int, hi: int, weights: Weights, q: Singles) -> None:
    """The same for each action's vectors: `q` has a row per action. The last case's products are kept."""
    rows, actions, together = cases.rows if home == OWN_CELLS else cases.places, len(q), weights.together
    for case in few(lo, hi):
        cell = cases.blocks[case] if home == OWN_CELLS else unsigned(home)
        labels, total = unsigned(layer.cells[cell, OFFSET]), layer.cells[cell, TOTAL]
        _multiply(layer, cell, total, _entries(cases, case, rows), weights, cases.products)
        if total <= 2 * actions or actions > MANY_ACTIONS:
            for column in few(0, total):
                own = q[unsigned(layer.data[labels + column])]
                across.raise_to(own, case, across.per_belief(cases.products, column, together), together)
            continue
        for four in few(0, (actions + 3) // 4):  # their maxima stay in registers
            first, at = 4 * four, 0
            a = b = c = d = lanes.splat(-np.inf)
            while at < total:
                values = lanes.load(cases.products, at * across.beliefs_in(together))
                given, at = (
                    across.per_vector(layer.data, labels + at, together),
                    at + across.vectors_in(together),
                )
                a = lanes.larger_where_equal(a, values, given, lanes.splat(first))
                b = lanes.larger_where_equal(b, values, given, lanes.splat(first + 1))
                c = lanes.larger_where_equal(c, values, given, lanes.splat(first + 2))
                d = lanes.larger_where_equal(d, values, given, lanes.splat(first + 3))
            for action in few(first, min(first + 4, actions)):
                across.raise_to(q[action], case, across.greatest(a, together), together)
                a, b, c = b, c, d


@inlined
def best_product(cases: CaseList, count: int, together: bool) -> Singles:
    """Each belief's greatest among the first of the products that were kept."""
    last = (count * across.beliefs_in(together) - 1) // lanes.WIDTH * lanes.WIDTH
    tops = lanes.head(lanes.load(cases.products, last), count * across.beliefs_in(together) - last)
    for line in few(0, last // lanes.WIDTH):
        tops = lanes.larger(lanes.load(cases.products, line * lanes.WIDTH), tops)
    return across.greatest(tops, together)


@inner
def own_action(policy: Layer, home: int, cases: CaseList, case: int, local: Singles) -> int:
    """That of the first of its best vectors, by which an imported policy acts."""
    cell, count, column = unsigned(home), policy.cells[home, COUNT], 0
    entries = _entries(cases, case, cases.places)
    top = lanes.greatest(_sum_rows(policy, cell, count, entries, local, False, cases.products))
    while column < count - 1 and cases.products[column] != top:
        column += 1
    return int(policy.data[policy.cells[home, OFFSET] + column])
