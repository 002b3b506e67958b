"""The lanes' own exponential and logarithm, which NumPy's stand for when the JIT is off."""

import numpy as np

from sip_ros.jit import lean
from sip_ros.solve.vectors import lanes


@lean
def apply(powers, numbers):
    for at in range(0, len(powers), lanes.WIDTH):
        lanes.store(powers, at, lanes.exp(lanes.load(powers, at)))
        lanes.store(numbers, at, lanes.log(lanes.load(numbers, at)))


def test_they_are_as_good_as_single_precision():
    exponents = np.float32([0, -1e30, -np.inf, *-np.geomspace(1e-9, 200, 1597)])
    numbers = np.geomspace(1, 1e6, len(exponents)).astype(np.float32)
    apply(powers := exponents.copy(), logs := numbers.copy())
    np.testing.assert_allclose(powers, np.exp(exponents.astype(float)), rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(logs, np.log(numbers.astype(float)), rtol=1e-6)
    assert (powers[0], logs[0]) == (1, 0)
