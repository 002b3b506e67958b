"""Sets of α-vectors, packed for lookup.

A layer has one *cell* per block of states. A cell is a matrix with a column per vector, so that one
instruction works on many vectors: row 0 holds each vector's action, and row 1 + r its entry for the block's
r-th state. The first `COUNT` columns give the value. The others, up to `TOTAL`, only complete each action's Q.

A belief arrives sparse, as `weights[lo:hi]` on `rows[lo:hi]` of the block.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.jit import inlined, lean
from sip_ros.solve.vectors import lanes

OFFSET, STRIDE, COUNT, TOTAL = range(4)
TILE = 4 * lanes.WIDTH  # four sums at once hide the latency of the multiply-add
PADDING = TILE  # loads run this far past the last column, and are masked
MANY_ACTIONS = 20  # past which one pass, lane by lane, beats a pass for every four


class Layer(NamedTuple):
    data: Singles
    cells: Indices  # (cells, 4): OFFSET, STRIDE, COUNT, TOTAL


@inlined
def _products(
    data: Singles, at: int, stride: int, rows: Indices, weights: Singles, lo: int, hi: int
) -> Singles:
    total = lanes.splat(0.0)
    for j in range(lo, hi):
        total = lanes.multiply_add(lanes.splat(weights[j]), lanes.load(data, at + rows[j] * stride), total)
    return total


@inlined
def add_tile(
    weight: float, data: Singles, at: int, a: Singles, b: Singles, c: Singles, d: Singles
) -> tuple[Singles, Singles, Singles, Singles]:
    """The four sums, plus the weight times `data[at : at + TILE]`."""
    times = lanes.splat(weight)
    return (
        lanes.multiply_add(times, lanes.load(data, at), a),
        lanes.multiply_add(times, lanes.load(data, at + 16), b),
        lanes.multiply_add(times, lanes.load(data, at + 32), c),
        lanes.multiply_add(times, lanes.load(data, at + 48), d),
    )


@inlined
def best(layer: Layer, cell: int, rows: Indices, weights: Singles, lo: int, hi: int) -> tuple[float, int]:
    """max α·b over the cell's value vectors, and the first column that reaches it."""
    stride, count = int(layer.cells[cell, STRIDE]), int(layer.cells[cell, COUNT])
    return best_in(layer.data, int(layer.cells[cell, OFFSET]) + stride, stride, count, rows, weights, lo, hi)


@inlined
def best_in(
    data: Singles, origin: int, stride: int, count: int, rows: Indices, weights: Singles, lo: int, hi: int
) -> tuple[float, int]:
    """The same for any matrix, whose first row starts at `origin`."""
    top, winners, start = -np.inf, lanes.splat(0.0), 0
    column = 0
    while count - column > 2 * lanes.WIDTH:
        a = b = c = d = lanes.splat(0.0)
        for j in range(lo, hi):
            a, b, c, d = add_tile(weights[j], data, origin + column + rows[j] * stride, a, b, c, d)
        c, d = lanes.head(c, count - column - 32), lanes.head(d, count - column - 48)
        value = lanes.greatest(lanes.larger(lanes.larger(a, b), lanes.larger(c, d)))
        if value > top:
            top, winners, start = value, d, column + 48
            if lanes.find(c, value) < lanes.WIDTH:
                winners, start = c, column + 32
            if lanes.find(b, value) < lanes.WIDTH:
                winners, start = b, column + 16
            if lanes.find(a, value) < lanes.WIDTH:
                winners, start = a, column
        column += TILE
    while column < count:
        a = lanes.head(_products(data, origin + column, stride, rows, weights, lo, hi), count - column)
        value = lanes.greatest(a)
        if value > top:
            top, winners, start = value, a, column
        column += lanes.WIDTH
    return top, start + lanes.find(winners, top)


@inlined
def raise_q(layer: Layer, cell: int, rows: Indices, weights: Singles, size: int, q: Floats) -> float:
    """Raise each `q[a]` to max α·b over the cell's vectors for action a. Returns the value, as `best` does."""
    offset, stride = int(layer.cells[cell, OFFSET]), int(layer.cells[cell, STRIDE])
    count, total = int(layer.cells[cell, COUNT]), int(layer.cells[cell, TOTAL])
    top = lanes.splat(-np.inf)
    if len(q) > MANY_ACTIONS:
        for column in range(0, total, lanes.WIDTH):
            values = _products(layer.data, offset + stride + column, stride, rows, weights, 0, size)
            top = lanes.larger(top, lanes.head(values, count - column))
            for at in range(min(lanes.WIDTH, total - column)):
                action = action_of(layer, cell, column + at)
                if lanes.lane(values, at) > q[action]:
                    q[action] = lanes.lane(values, at)
        return lanes.greatest(top)
    for first in range(0, len(q), 4):  # four actions' maxima stay in registers
        a = b = c = d = lanes.splat(-np.inf)
        for column in range(0, total, lanes.WIDTH):
            values = _products(layer.data, offset + stride + column, stride, rows, weights, 0, size)
            values, actions = lanes.head(values, total - column), lanes.load(layer.data, offset + column)
            top = lanes.larger(top, lanes.head(values, count - column))
            a = lanes.larger(a, lanes.where_equal(values, actions, lanes.splat(first)))
            b = lanes.larger(b, lanes.where_equal(values, actions, lanes.splat(first + 1)))
            c = lanes.larger(c, lanes.where_equal(values, actions, lanes.splat(first + 2)))
            d = lanes.larger(d, lanes.where_equal(values, actions, lanes.splat(first + 3)))
        tops = (lanes.greatest(a), lanes.greatest(b), lanes.greatest(c), lanes.greatest(d))
        for action in range(first, min(first + 4, len(q))):
            q[action] = max(q[action], tops[action - first])
    return lanes.greatest(top)


@inlined
def action_of(layer: Layer, cell: int, column: int) -> int:
    return int(layer.data[layer.cells[cell, OFFSET] + column])


@inlined
def entry(layer: Layer, cell: int, row: int, column: int) -> float:
    return float(layer.data[layer.cells[cell, OFFSET] + (row + 1) * layer.cells[cell, STRIDE] + column])


@inlined
def put(layer: Layer, cell: int, column: Singles, length: int) -> None:
    """Add a column (its action, then its entries) to a cell that has room for it."""
    at, stride = layer.cells[cell, OFFSET] + layer.cells[cell, TOTAL], layer.cells[cell, STRIDE]
    for row in range(length):
        layer.data[at + row * stride] = column[row]
    layer.cells[cell, COUNT] += 1
    layer.cells[cell, TOTAL] += 1


def relaid(layer: Layer, lengths: Indices, strides: Indices) -> Layer:
    """A copy with the first `lengths` rows of each cell, and room for `strides` columns."""
    other = blank(lengths, layer.cells[:, COUNT], strides)
    other.cells[:, TOTAL] = layer.cells[:, TOTAL]
    _move(layer, other, lengths)
    return other


@lean
def _move(layer: Layer, other: Layer, lengths: Indices) -> None:
    for cell in range(len(lengths)):
        old, new = layer.cells[cell], other.cells[cell]
        for row in range(lengths[cell]):
            copy(
                layer.data,
                old[OFFSET] + row * old[STRIDE],
                other.data,
                new[OFFSET] + row * new[STRIDE],
                old[TOTAL],
            )


@inlined
def copy(source: Singles, start: int, target: Singles, at: int, size: int) -> None:
    origin, destination = source[start : start + size], target[at : at + size]
    for j in range(size):
        destination[j] = origin[j]


def crowded(layer: Layer, eager: bool = False) -> Indices:
    """The cells that are nearly full: once any is quite full or, if `eager`, at once."""
    totals, strides = layer.cells[:, TOTAL], layer.cells[:, STRIDE]
    return np.flatnonzero(totals >= 0.85 * strides if eager or (totals == strides).any() else []).astype(
        np.int32
    )


def widened(layer: Layer, lengths: Indices, cells: Indices, coming: Indices | None = None) -> Layer:
    """The layer, with about twice the room in those of `cells` that are short of it, or that `coming` would fill."""
    strides, totals = layer.cells[:, STRIDE].copy(), layer.cells[:, TOTAL] + (0 if coming is None else coming)
    cells = cells[totals[cells] >= (0.6 if coming is None else 1.0) * strides[cells]]
    wanted = 2 * totals[cells] + 16 if coming is None else totals[cells]
    strides[cells] = [room_for(columns) for columns in wanted.tolist()]
    return relaid(layer, lengths, strides) if len(cells) else layer


def room_for(columns: int) -> int:
    """An odd number of cache lines, so that a column's entries do not compete for one set of the cache."""
    return (columns // lanes.WIDTH + 1 | 1) * lanes.WIDTH


def matrix(layer: Layer, cell: int, length: int) -> Singles:
    """A view of the first `length` rows of a cell."""
    offset, stride, _, total = layer.cells[cell].tolist()
    return layer.data[offset : offset + length * stride].reshape(length, stride)[:, :total]


def tight(data: Singles, lengths: Indices, counts: Indices, totals: Indices) -> Layer:
    """The layer whose cells lie in `data` back to back, with no spare column. `data` ends in the padding."""
    sizes = lengths.astype(np.int64) * totals
    return Layer(data, np.stack([np.cumsum(sizes) - sizes, totals, counts, totals], axis=1).astype(np.int32))


def blank(lengths: Indices, counts: Indices, totals: Indices) -> Layer:
    """A tight layer of zeros. It is made here, since NumPy asks for huge pages and Numba does not."""
    return tight(np.zeros(lengths.astype(np.int64) @ totals + PADDING, np.float32), lengths, counts, totals)


def from_matrices(matrices: Sequence[Singles | Floats], counts: Sequence[int] | None = None) -> Layer:
    data = np.concatenate([*(cell.ravel() for cell in matrices), np.zeros(PADDING)], dtype=np.float32)
    lengths, totals = np.array([cell.shape for cell in matrices], np.int32).T
    return tight(data, lengths, totals if counts is None else np.array(counts, np.int32), totals)


def joined(layers: Sequence[Layer]) -> Layer:
    """The cells of all the layers, in order."""
    data = np.concatenate([*(layer.data[:-PADDING] for layer in layers), np.zeros(PADDING, np.float32)])
    cells = np.concatenate([layer.cells for layer in layers])
    sizes = np.array([len(layer.data) - PADDING for layer in layers])
    cells[:, OFFSET] += np.repeat(np.cumsum(sizes) - sizes, [len(layer.cells) for layer in layers])
    return Layer(data, cells)
