"""Where a belief's entries go for every subset: the blocks of all the subsets, in the order of a level's cells."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Indices
from sip_ros.solve.vectors.blocks import Blocks, split
from sip_ros.tables.game import Game


class Index(NamedTuple):
    """A *home* is a block of the observed features. A belief lies in one, and is held by its rows there."""

    first: Indices  # the blocks of subset G in home x start at first[G·homes + x]
    bounds: Indices  # block b is places[bounds[b]:bounds[b + 1]]
    places: Indices  # rows of the home

    @property
    def heights(self) -> Indices:
        return self.bounds[1:] - self.bounds[:-1]


def revealed(homes: Blocks, hidden: Indices, game: Game) -> Iterator[Blocks]:
    return (split(homes, hidden[list(subset)]) for subset in game.subsets)


def index_of(homes: Blocks, parts: Iterable[Blocks]) -> Index:
    places: list[Indices] = []
    first, bounds, blocks = [], [], 0
    for part in parts:
        first.append(blocks + part.bounds.searchsorted(homes.bounds[:-1]))
        bounds.append(len(places) * len(homes.members) + part.bounds[:-1])
        places.append(homes.row_of[part.members])
        blocks += len(part.bounds) - 1
    return Index(
        np.concatenate([*first, [blocks]]).astype(np.int32),
        np.concatenate([*bounds, [len(places) * len(homes.members)]]).astype(np.int32),
        np.concatenate(places),
    )
