"""Between the solver's layers, which hold regrets, and policies in reward units."""

import numpy as np
from scipy.sparse import block_diag, csr_array

from sip_ros.errors import InputError
from sip_ros.model.policy import Policy
from sip_ros.solve.problem import Problem
from sip_ros.solve.vectors.layer import Layer, from_matrices, matrix


def to_policy(problem: Problem, layer: Layer) -> Policy:
    blocks = problem.blocks
    cells = [matrix(layer, cell, 1 + height) for cell, height in enumerate(blocks.heights)]
    parts = [csr_array(cell[1:].T + problem.potential[blocks.states(k)]) for k, cell in enumerate(cells)]
    by_block = csr_array(block_diag(parts, format="csr"))
    vectors = csr_array((by_block.data, blocks.members[by_block.indices], by_block.indptr), by_block.shape)
    observed = problem.flat.observed[blocks.members[blocks.bounds[:-1]]]
    actions = np.concatenate([cell[0] for cell in cells]).astype(np.int64)
    return Policy(vectors, actions, np.repeat(observed, [cell.shape[1] for cell in cells]).astype(np.int64))


def to_layer(problem: Problem, policy: Policy) -> Layer:
    actions, states = problem.motion.reward.shape
    if policy.vectors.shape[1] != states or policy.actions.max() >= actions:
        raise InputError("the policy does not fit the model: read it with the model for which it was solved")
    cells = []
    for block in range(len(problem.blocks.heights)):
        states = problem.blocks.states(block)
        own = np.flatnonzero((policy.observed == problem.flat.observed[states[0]]) | (policy.observed < 0))
        if not len(own):
            raise InputError(f"the policy has no vector for state {states[0]}: solve the model again")
        regrets = policy.vectors[own][:, states].toarray() - problem.potential[states]
        cells.append(np.vstack([policy.actions[own], regrets.T]))
    return from_matrices(cells)
