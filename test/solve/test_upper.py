"""The upper bound of a block so tall that its teeth are read only in part."""

import numpy as np
import reference_values as reference

from sip_ros.model.flat import flatten
from sip_ros.model.matrices import model_from_arrays
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.pomdp.sawtooth import TALL, TRACE
from sip_ros.solve.pomdp.upper import UpperBound
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.problem import pose
from sip_ros.solve.vectors.layer import matrix

COPIES = TALL // 2 + 3


def searched():
    """Many copies of Tiger, of which the first reading tells one. A belief within a copy has Tiger's value."""
    tiger = flatten(reference.model("tiger"))
    moves, readings = (
        np.array([np.kron(np.eye(COPIES), one) for one in table.toarray().reshape(3, 2, 2)])
        for table in (tiger.transition, tiger.sensing)
    )
    problem = pose(model_from_arrays(moves, readings, np.tile(tiger.reward, COPIES), discount=0.95))
    upper = UpperBound(LowerBound(problem, np.random.default_rng(0)))
    even = Pool(np.zeros(COPIES, np.int32), np.kron(np.eye(COPIES), [0.5, 0.5]).astype(np.float32))
    for turn in range(300):
        upper.search(*((upper.lower.start, 0) if turn % 10 == 0 else (even, turn % 7)))
    return upper, even, problem.potential[0]


def test_it_is_the_sawtooth_of_all_teeth_and_holds_the_true_value():
    upper, even, informed = searched()
    values = informed + upper.at(even)
    assert 19.3713 < values.min() < 21
    assert informed + upper.at(upper.lower.start)[0] > 19.3713

    rng, ceiling = np.random.default_rng(1), upper.ceiling
    sides = rng.dirichlet([1, 1], (90, COPIES)).reshape(90, -1)
    shares = np.vstack([np.eye(COPIES)[rng.integers(7, size=60)], rng.dirichlet(np.full(COPIES, 50), 30)])
    beliefs = (sides * shares.repeat(2, axis=1)).astype(np.float32)
    teeth = matrix(ceiling.teeth, 0, 1 + 2 * COPIES)
    depths = teeth[0] * (np.maximum(beliefs, TRACE)[:, :, None] * teeth[1:]).min(axis=1)
    sawtooth = beliefs @ ceiling.corners + depths.min(axis=1).clip(max=0)
    flat = (beliefs @ matrix(ceiling.informed, 0, 1 + 2 * COPIES)[1:]).max(axis=1)
    assert teeth.shape[1] > 32
    assert (sawtooth < flat).mean() > 0.5
    found = upper.at(Pool(np.zeros(90, np.int32), beliefs))
    np.testing.assert_allclose(found, np.minimum(sawtooth, flat), rtol=1e-5)
