"""Making whole a level that stands on a fallback, so that the next one can be backed up from it."""

from sip_ros.jit import lean
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, OFFSET, STRIDE, Layer, blank, copy


def with_fallback(level: Layer, blocks: Blocks, fallback: Layer, homes: Blocks) -> Layer:
    """Each block's value vectors, followed by those of the fallback, cut down to the block's states."""
    counts = level.cells[:, COUNT] + fallback.cells[homes.block_of[blocks.members[blocks.bounds[:-1]]], COUNT]
    whole = blank(1 + blocks.heights, counts, counts)
    _stack(level, blocks, fallback, homes, whole)
    return whole


@lean
def _stack(level: Layer, blocks: Blocks, fallback: Layer, homes: Blocks, whole: Layer) -> None:
    for block in range(len(level.cells)):
        states = blocks.members[blocks.bounds[block] : blocks.bounds[block + 1]]
        own, given = level.cells[block], fallback.cells[homes.block_of[states[0]]]
        for row in range(1 + len(states)):
            at = whole.cells[block, OFFSET] + row * whole.cells[block, STRIDE]
            source = given[OFFSET] + (1 + homes.row_of[states[row - 1]] if row else 0) * given[STRIDE]
            copy(level.data, own[OFFSET] + row * own[STRIDE], whole.data, at, own[COUNT])
            copy(fallback.data, source, whole.data, at + own[COUNT], given[COUNT])
