"""The functions of each feature that a fit may use. Those of one feature are orthonormal, with zero mean.

They come in *blocks*, which are kept or left out whole. Labels make one block. A number makes a straight line,
then bends at its quartiles, then at its eighths, and so on while there are scenarios enough.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.plans.scenarios.sample import Column, Labels, Sample

_PER_PIECE = 16  # scenarios between two bends, at least
_MOST_NUMBERS = 20_000_000  # scenarios × columns
_BENDS = [np.arange(1, 4) / 4, *(np.arange(1, pieces, 2) / pieces for pieces in (8, 16, 32, 64))]


class Blocks:
    """Functions of the scenario, a row each, in runs of these sizes."""

    def __init__(self, rows: Floats, sizes: Ints) -> None:
        self.rows, self.sizes = rows, sizes
        self._starts = sizes.cumsum() - sizes

    @classmethod
    def of(cls, blocks: list[Floats]) -> "Blocks":
        return cls(np.concatenate(blocks), np.array([len(block) for block in blocks]))

    def __getitem__(self, block: int) -> Floats:
        return self.rows[self._starts[block] : self._starts[block] + self.sizes[block]]

    def where(self, kept: Flags) -> "Blocks":
        return Blocks(self.rows[kept.repeat(self.sizes)], self.sizes[kept])

    def sums(self, of_rows: Floats) -> Floats:
        return np.add.reduceat(of_rows, self._starts)


class Basis(NamedTuple):
    blocks: Blocks
    features: Ints  # of each block; a feature that never varies has none
    is_first: Flags  # of each block, whether it is its feature's labels or straight line


def basis_of(sample: Sample) -> Basis | None:
    """None if no feature varies."""
    count = len(sample.weights)
    pieces = min(count // _PER_PIECE, _MOST_NUMBERS // (count * max(len(sample.features), 1)))
    bends = [quantiles for level, quantiles in enumerate(_BENDS) if 4 << level <= max(pieces, 4)]
    places = [(quantiles * (count - 1)).round().astype(int).tolist() for quantiles in bends]
    alike = defaultdict(list)
    for feature, column in enumerate(sample.features.values()):
        rows, sizes = _functions(column, places)
        if len(rows):
            alike[sizes].append((feature, rows))
    if not alike:
        return None
    roots, parts, owners = np.sqrt(sample.weights), [], []
    for sizes, members in alike.items():
        stack = np.array([rows for _, rows in members], np.float64)
        stack -= (stack @ sample.weights)[:, :, None]
        parts.append(
            np.linalg.qr((stack * roots).transpose(0, 2, 1))[0].transpose(0, 2, 1).reshape(-1, count)
        )
        owners += [(size, feature, level == 0) for feature, _ in members for level, size in enumerate(sizes)]
    widths, features, is_first = np.array(owners).T
    return Basis(Blocks(np.concatenate(parts) / roots, widths), features, is_first > 0)


def _functions(column: Column, places: list[list[int]]) -> tuple[Floats, tuple[int, ...]]:
    if isinstance(column, Labels):
        return column.codes == np.arange(1, len(column.values))[:, None], (len(column.values) - 1,)
    ordered = np.sort(column)
    knots, sizes = dict.fromkeys((ordered[0], ordered[-1])), [1]
    for level in places:
        before = len(knots)
        knots.update(dict.fromkeys(ordered[level].tolist()))
        sizes += [len(knots) - before] * (len(knots) > before)
    return np.maximum(column - np.delete(list(knots), 1)[:, None], 0.0), tuple(sizes)
