"""The sparse table of entries against a dense array that is simply painted in order."""

import numpy as np
import pytest

from sip_ros.model.formats.overrides import Allowance, Overrides
from sip_ros.model.formats.source import MistakeError


def painted(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(1, 5, rng.integers(0, 4)), rng.choice([2, 3, 60]))
    table, expected = Overrides([int(size) for size in shape], Allowance()), np.zeros(shape)
    for place in range(rng.integers(0, 12)):
        kinds = rng.choice(["fixed", "any", "each"], len(shape), p=[0.6, 0.25, 0.15])
        fixed = {axis: int(rng.integers(shape[axis])) for axis in range(len(shape)) if kinds[axis] == "fixed"}
        cell = sum(position * table.strides[axis] for axis, position in fixed.items())
        mask = sum(1 << axis for axis in fixed)
        block = [size if kind == "each" else 1 for size, kind in zip(shape, kinds, strict=True)]
        values = rng.integers(1, 9, block) * (rng.random(block) < rng.choice([0.05, 0.7])) * 1.0
        if "each" in kinds:
            table.add_listed(cell, mask, np.flatnonzero(kinds == "each").tolist(), values.ravel(), place)
        else:
            table.add(cell, mask, values.item(), place)
        where = [
            slice(fixed[axis], fixed[axis] + 1) if axis in fixed else slice(None)
            for axis in range(len(shape))
        ]
        expected[tuple(where)] = values
    return table, expected


def test_every_view_agrees_with_painting():
    for seed in range(300):
        table, expected = painted(seed)
        axes = list(range(expected.ndim))
        np.testing.assert_array_equal(table.dense(axes), expected.ravel())
        everywhere = dict(enumerate(np.indices(expected.shape).reshape(expected.ndim, -1)))
        np.testing.assert_array_equal(table.at(everywhere, expected.size), expected.ravel())
        matrix = table.matrix(axes[:-1])
        np.testing.assert_array_equal(matrix.toarray().ravel(), expected.ravel())
        assert matrix.nnz == np.count_nonzero(expected)


def test_a_default_that_every_row_overrides_costs_nothing():
    table = Overrides((100_000, 100_000), Allowance(5_000_000))
    table.add(0, 0, 1e-5, 0)
    table.add_identity(0, 0, (0, 1), 1)
    assert table.matrix([0]).nnz == 100_000


def test_tables_share_one_allowance():
    allowance = Allowance(150)
    assert len(Overrides((10, 10), allowance).dense([0, 1])) == 100
    with pytest.raises(MistakeError, match="limit of 150"):
        Overrides((10, 10), allowance).dense([0, 1])
