"""Partitions of the states into blocks, within which the known features agree."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.jit import inlined


class Blocks(NamedTuple):
    members: Indices  # the states, block by block
    bounds: Indices  # block b is members[bounds[b]:bounds[b + 1]]
    block_of: Indices
    row_of: Indices  # a state's place within its block

    @property
    def heights(self) -> Indices:
        return self.bounds[1:] - self.bounds[:-1]

    def states(self, block: int) -> Indices:
        return self.members[self.bounds[block] : self.bounds[block + 1]]


def partition(states: int, codes: Iterable[Indices]) -> Blocks:
    """The blocks of equal codes, numbered with the first code varying slowest."""
    key, kinds = np.zeros(states, np.int64), 1
    for code in codes:
        if kinds > 2**31:
            key, kinds = np.unique(key, return_inverse=True)[1], states
        values = int(code.max()) + 1
        key, kinds = key * values + code, kinds * values
    order = np.argsort(key.astype(np.uint16) if kinds <= 2**16 else key, kind="stable").astype(np.int32)
    ordered, opens = key[order], np.ones(states + 1, np.bool_)
    opens[1:-1] = ordered[1:] != ordered[:-1]
    bounds, numbers = np.flatnonzero(opens).astype(np.int32), opens[:-1].cumsum() - 1
    block_of, row_of = np.empty(states, np.int32), np.empty(states, np.int32)
    block_of[order], row_of[order] = numbers, np.arange(states) - bounds[numbers]
    return Blocks(order, bounds, block_of, row_of)


def split(blocks: Blocks, codes: Iterable[Indices]) -> Blocks:
    """The blocks that result when these features are revealed too."""
    return partition(len(blocks.members), [blocks.block_of, *codes])


@inlined
def gather(
    belief: Singles | Floats, places: Indices, lo: int, hi: int, rows: Indices, weights: Singles
) -> int:
    """b_g: the non-zero entries of `belief[places[lo:hi]]`, as rows and weights. Returns how many."""
    size = 0
    for row in range(hi - lo):
        weight = belief[places[lo + row]]
        rows[size], weights[size] = row, weight
        size += weight > 0
    return size


@inlined
def mass(weights: Singles, lo: int, hi: int) -> float:
    total = 0.0
    for j in range(lo, hi):
        total += weights[j]
    return total
