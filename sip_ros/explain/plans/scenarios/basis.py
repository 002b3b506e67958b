"""The functions of each feature that a fit may use. Those of one feature are orthonormal, with zero mean.

They come in *blocks*, which are kept or left out whole. Labels make one block. A number makes a straight line,
then bends at its quartiles, then, if those mattered, at its eighths and so on.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.plans.scenarios.sample import Labels, Quantities, Sample

_PER_PIECE = 16  # scenarios between two bends, at least
_MOST_NUMBERS = 20_000_000  # scenarios × columns
_LONG = 100  # rows from which a product with a matrix adds them up faster than `reduceat`
_BENDS = [[1 / 4, 1 / 2, 3 / 4], *([k / pieces for k in range(1, pieces, 2)] for pieces in (8, 16, 32, 64))]


class BlockRows:
    """Functions of the scenario, a row each, in runs of these sizes."""

    def __init__(self, rows: Floats, sizes: Ints) -> None:
        self.rows, self.sizes = rows, sizes
        self._starts = sizes.cumsum() - sizes

    @classmethod
    def of(cls, blocks: list[Floats]) -> "BlockRows":
        return cls(np.concatenate(blocks), np.array([len(block) for block in blocks]))

    def __getitem__(self, block: int) -> Floats:
        return self.rows[self._starts[block] : self._starts[block] + self.sizes[block]]

    def where(self, kept: Flags) -> "BlockRows":
        return BlockRows(self.rows[kept.repeat(self.sizes)], self.sizes[kept])

    def sums(self, of_rows: Floats) -> Floats:
        if len(self.sizes) == len(self.rows):
            return of_rows
        if of_rows.shape[1] < _LONG:
            return np.add.reduceat(of_rows, self._starts)
        return np.asarray(np.eye(len(self.sizes)).repeat(self.sizes, axis=1) @ of_rows)


class Basis(NamedTuple):
    blocks: BlockRows
    features: Ints  # of each block; a feature that never varies has none
    is_first: Flags  # of each block, whether it is its feature's labels or straight line


def basis_of(sample: Sample) -> Basis | None:
    """With bends at the quartiles. None if no feature varies."""
    return _basis(sample, range(len(sample.features)), 1)


def refined(basis: Basis, sample: Sample, features: Collection[int]) -> Basis:
    """With further blocks at its end, in which these numbers bend as finely as the sample allows."""
    count = len(sample.weights)
    pieces = min(count // _PER_PIECE, (_MOST_NUMBERS - basis.blocks.rows.size) // (count * len(features)))
    levels = sum(4 << level <= pieces for level in range(len(_BENDS)))
    if levels < 2 or (fine := _basis(sample, features, levels)) is None:
        return basis
    # A feature's first blocks are the same as before.
    rank = np.arange(len(fine.features)) - np.flatnonzero(fine.is_first)[fine.is_first.cumsum() - 1]
    is_new = rank >= np.bincount(basis.features)[fine.features]
    old, new = basis.blocks, fine.blocks.where(is_new)
    return Basis(
        BlockRows(np.concatenate((old.rows, new.rows)), np.append(old.sizes, new.sizes)),
        np.append(basis.features, fine.features[is_new]),
        np.append(basis.is_first, fine.is_first[is_new]),
    )


def _basis(sample: Sample, chosen: Collection[int], levels: int) -> Basis | None:
    count, given = len(sample.weights), list(sample.features.values())
    places = [[round(quantile * (count - 1)) for quantile in quantiles] for quantiles in _BENDS[:levels]]
    alike: dict[tuple[bool, tuple[int, ...]], list[tuple[int, Floats | Ints, list[float]]]] = defaultdict(
        list
    )
    for feature in chosen:
        if isinstance(column := given[feature], Labels):
            alike[True, (len(column.values) - 1,)].append((feature, column.codes, []))
        else:
            knots, sizes = _knots(column, places)
            alike[False, sizes].append((feature, column.values, knots))
    parts, owners = [], []
    for (is_labels, sizes), members in alike.items():
        if sizes[0]:
            features, columns, bends = (np.array(part) for part in zip(*members, strict=True))
            if is_labels:
                rows = (columns[:, None] == np.arange(1, sizes[0] + 1)[:, None]).astype(np.float64)
            else:
                rows = np.maximum(columns[:, None] - bends[:, :, None], 0.0)
            parts.append(_orthonormal(rows, sample.weights).reshape(-1, count))
            owners += [(size, k, level == 0) for k in features.tolist() for level, size in enumerate(sizes)]
    if not parts:
        return None
    widths, features, is_first = np.array(owners).T
    return Basis(BlockRows(np.concatenate(parts), widths), features, is_first > 0)


def _knots(column: Quantities, places: list[list[int]]) -> tuple[list[float], tuple[int, ...]]:
    """Where each function starts to rise, and the sizes of their blocks. Equal numbers make one knot."""
    number = column.ordered.item
    knots, sizes, highest = {number(0): None}, [1], number(-1)
    for level in places:
        before = len(knots)
        knots |= {knot: None for knot in map(number, level) if knot < highest}
        sizes += [len(knots) - before] * (len(knots) > before)
    return list(knots), tuple(sizes)


def _orthonormal(rows: Floats, weights: Floats) -> Floats:
    """Gram-Schmidt on each feature's functions: (features, functions, scenarios)."""
    rows -= (rows @ weights)[:, :, None]
    gram = (rows * weights) @ rows.transpose(0, 2, 1)
    gram *= 1 + 1e-11 * np.eye(rows.shape[1])  # for a function that the others all but make up
    return np.asarray(np.linalg.inv(np.linalg.cholesky(gram + 1e-300 * np.eye(rows.shape[1]))) @ rows)
