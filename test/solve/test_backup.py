"""A backup against plain NumPy, with more vectors than it reads at once."""

import numpy as np
import pytest
from numba import njit
from random_models import random_model

from sip_ros.solve.pomdp.backup import CHUNK, SparseBelief, assemble, look_ahead, scratch_for
from sip_ros.solve.pomdp.branches import Outlook, branch
from sip_ros.solve.problem import pose
from sip_ros.solve.vectors.blocks import split
from sip_ros.solve.vectors.layer import from_matrices


@njit
def back_up(step, layer, work, point, action, column):
    value = look_ahead(step, layer, work, point, action)
    assemble(step, layer, work, point.states, action, column)
    return value


@pytest.mark.parametrize("seed", range(6))
def test_states_that_look_the_same_are_read_together_and_change_no_value(seed):
    problem, rng = pose(random_model(seed, hidden=3, observed=1)), np.random.default_rng(seed)
    homes, told = problem.blocks, split(problem.blocks, problem.hidden[:1])
    outlooks = Outlook(0.3, told, told), Outlook(0.7, homes, homes)
    step, states = branch(problem, outlooks), len(homes.members)
    assert len(np.unique(step.peer[1, :states])) < states
    parts = [(chance, seen.states(k)) for chance, seen, _ in outlooks for k in range(len(seen.heights))]
    cells = [-rng.random((1 + len(members), rng.integers(1, 3 * CHUNK))) for _, members in parts]
    own = homes.states(0)
    weights, column = rng.dirichlet(np.ones(len(own))).astype(np.float32), np.zeros(1 + len(own), np.float32)
    point, work = SparseBelief(own, np.arange(len(own), dtype=np.int32), weights, len(own)), scratch_for(step)
    for action, reward in enumerate(problem.motion.reward):
        rows = slice(action * states, (action + 1) * states)
        reached = weights @ problem.flat.transition[rows].toarray()[own]
        seen = reached[:, None] * problem.flat.sensing[rows].toarray()
        future = sum(
            chance * (seen[members].T @ cell[1:]).max(axis=1).sum()
            for (chance, members), cell in zip(parts, cells, strict=True)
        )
        expected = pytest.approx(weights @ reward[own] + problem.motion.discount * future, rel=1e-5)
        assert back_up(step, from_matrices(cells), work, point, action, column) == expected
        assert weights @ column[1:] == expected
