import numpy as np
import pytest

from sip_ros.precompute.reasons import _gains


@pytest.mark.parametrize("most", [5, 100])
def test_vectors_are_ranked_as_by_trying_them_all_at_each_turn(most):
    values = np.random.default_rng(0).normal(size=(60, 40))
    expected, taken = np.zeros(60), [values.sum(axis=1).argmax()]
    for _ in range(most):
        more = (values - values[taken].max(axis=0)).clip(0).sum(axis=1)
        if more.any():
            expected[more.argmax()] = more.max()
            taken.append(more.argmax())
    expected[taken[0]] = np.inf
    assert _gains(values, most) == pytest.approx(expected)
