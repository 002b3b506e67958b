"""The vector kernels against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from sip_ros.solve.vectors.blocks import partition
from sip_ros.solve.vectors.layer import best, from_matrices, joined, matrix, raise_q, relaid


@njit
def look(layer, cell, rows, weights, q):
    return best(layer, cell, rows, weights, 0, len(rows)), raise_q(layer, cell, rows, weights, len(rows), q)


@settings(max_examples=200)
@given(st.integers(1, 150), st.integers(0, 20), st.integers(1, 9), st.integers(1, 30), st.integers(0, 2**20))
def test_lookups_agree_with_a_matrix_product(count, extras, height, actions, seed):
    rng = np.random.default_rng(seed)
    cell = np.vstack(
        [rng.integers(actions, size=count + extras), rng.integers(-40, 0, (height, count + extras))]
    )
    neighbour = np.full((3, 70), 1e6)  # what lies past a cell's last column must not count
    layer = joined([from_matrices([neighbour, cell], [70, count]), from_matrices([neighbour])])
    rows = rng.permutation(height)[: rng.integers(1, height + 1)].astype(np.int32)
    weights, q = (rng.integers(1, 8, len(rows)) / 8).astype(np.float32), np.full(actions, -np.inf)
    values = weights @ cell[1:][rows]
    assert look(layer, 1, rows, weights, q) == (
        (values[:count].max(), values[:count].argmax()),
        values[:count].max(),
    )
    assert q.tolist() == [values[cell[0] == action].max(initial=-np.inf) for action in range(actions)]


def test_making_room_keeps_the_vectors():
    cells = [np.arange(12.0).reshape(3, 4), np.arange(10.0).reshape(5, 2)]
    wider = relaid(from_matrices(cells), np.array([3, 4], np.int32), np.array([16, 48], np.int32))
    np.testing.assert_array_equal(matrix(wider, 0, 3), cells[0])
    np.testing.assert_array_equal(matrix(wider, 1, 4), cells[1][:4])


@given(st.integers(0, 50), st.integers(0, 2**20))
def test_blocks_hold_the_states_that_agree(features, seed):
    codes = np.random.default_rng(seed).integers(3, size=(features, 20), dtype=np.int32).repeat(2, axis=1)
    blocks, keys = partition(40, codes), [tuple(column) for column in codes.T]
    assert blocks.block_of.tolist() == [sorted(set(keys)).index(key) for key in keys]
    np.testing.assert_array_equal(
        blocks.members[blocks.bounds[blocks.block_of] + blocks.row_of], np.arange(40)
    )


@pytest.mark.skipif(not hasattr(best, "py_func"), reason="the JIT is off")
def test_an_inner_kernel_refuses_a_call_from_python():
    with pytest.raises(TypeError, match="only kernels can call best"):
        best()
