"""α-vectors one after another, the form in which they can be picked and regrouped without a loop."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, OFFSET, PADDING, STRIDE, Layer, tight


class Vectors(NamedTuple):
    """Each has a *place* in `entries` for every state of its home."""

    homes: Indices
    actions: Indices
    entries: Floats | Singles

    def take(self, blocks: Blocks, which: Ints) -> "Vectors":
        heights = blocks.heights[self.homes]
        owners, rows = ragged(heights[which])
        chosen = (np.cumsum(heights) - heights)[which][owners] + rows
        return Vectors(self.homes[which], self.actions[which], self.entries[chosen])


def ragged(sizes: Indices | Ints) -> tuple[Ints, Ints]:
    """For runs of these sizes, back to back: each item's run, and its position in that run."""
    owners, ends = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes, dtype=np.int64)
    return owners, np.arange(len(owners)) - (ends - sizes)[owners]


def places(blocks: Blocks, homes: Indices) -> tuple[Ints, Ints]:
    """For vectors in these homes: the vector and the state of each place."""
    owners, rows = ragged(blocks.heights[homes])
    return owners, blocks.members[blocks.bounds[homes][owners] + rows].astype(np.int64)


def unpack(blocks: Blocks, layer: Layer) -> Vectors:
    """The value vectors of a layer with a cell per home."""
    homes, columns = ragged(layer.cells[:, COUNT])
    tops, positions = _positions(layer, homes, columns, blocks.heights[homes])
    return Vectors(homes.astype(np.int32), layer.data[tops].astype(np.int32), layer.data[positions])


def pack(blocks: Blocks, vectors: Vectors, actions: int = 1) -> Layer:
    """A cell per home or, given the number of actions, per home and action. The vectors are in that order."""
    cells = vectors.homes * actions + vectors.actions % actions
    counts = np.bincount(cells, minlength=len(blocks.heights) * actions).astype(np.int32)
    lengths = np.repeat(1 + blocks.heights, actions)
    layer = tight(np.zeros(len(cells) + len(vectors.entries) + PADDING, np.float32), lengths, counts, counts)
    tops, positions = _positions(layer, *ragged(counts), blocks.heights[vectors.homes])
    layer.data[tops], layer.data[positions] = vectors.actions, vectors.entries
    return layer


def _positions(layer: Layer, cells: Ints, columns: Ints, heights: Indices) -> tuple[Ints, Ints]:
    tops, (owners, rows) = layer.cells[cells, OFFSET] + columns, ragged(heights)
    return tops, tops[owners] + (1 + rows) * layer.cells[cells, STRIDE][owners]
