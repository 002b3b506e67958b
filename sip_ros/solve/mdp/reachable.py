"""What a factored MDP can reach from given states, in the variables that the rewards depend on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Indices, Ints
from sip_ros.model.factored import Model, Role, Slot
from sip_ros.solve.mdp.elimination import (
    Elimination,
    MatrixProduct,
    Partial,
    as_rows,
    column_type,
    outcomes,
    plan_stages,
    run_stages,
    too_large,
)

MAX_PAIRS = 20_000_000  # reachable states × actions
MAX_ENTRIES = 80_000_000  # of the chain, 12 bytes each
ACTION = Slot(Role.ACTION)


@dataclass(frozen=True, eq=False)
class Reachable:
    """States in the order found, so by `depth`. A row of `states` holds the values of `variables`.

    `chain` leads from row s·A + a to the next state. It has rows for the first `expanded` states; the others
    are met only on the last step.
    """

    variables: tuple[int, ...]
    states: Indices
    depth: Ints
    numbers: dict[bytes, int]
    expanded: int
    chain: MatrixProduct

    def find(self, state: Indices) -> int | None:
        """The number of a state that is given in all the model's variables."""
        return self.numbers.get(state[list(self.variables)].astype(np.int32).tobytes())


def explore(model: Model, starts: Indices, horizon: int | None) -> Reachable:
    """Breadth first from `starts` (a row of variable values each), for as many decisions as `horizon`."""
    variables = _relevant(model)
    after = [Slot(Role.NEXT, variable) for variable in variables]
    stages = plan_stages(model, model.transitions, after)
    numbers: dict[bytes, int] = {}
    layers = [_unseen(numbers, starts[:, list(variables)].astype(np.int32))]
    while len(layers[-1]) and len(layers) != horizon:
        layers.append(_unseen(numbers, outcomes(model, stages, pairs(model, variables, layers[-1]), after)))
        if len(numbers) * len(model.actions) > MAX_PAIRS:
            raise too_large(model, f"over {MAX_PAIRS:,} pairs of a state and an action")
    states = np.concatenate(layers)
    depth = np.repeat(np.arange(len(layers)), [len(layer) for layer in layers])
    expanded = len(states) - len(layers[-1])
    chain = _transitions(model, stages, variables, states[:expanded], numbers)
    return Reachable(variables, states, depth, numbers, expanded, chain)


def pairs(model: Model, variables: tuple[int, ...], states: Indices) -> Partial:
    """Every state with every action, the state varying slowest."""
    actions = len(model.actions)
    columns = {ACTION: np.tile(np.arange(actions, dtype=column_type(model, ACTION)), len(states))}
    for variable, values in zip(variables, states.T, strict=True):
        slot = Slot(Role.NOW, variable)
        columns[slot] = np.repeat(values.astype(column_type(model, slot)), actions)
    return Partial(len(states) * actions, columns)


def _relevant(model: Model) -> tuple[int, ...]:
    """The variables that a reward reads, and those that they in turn depend on."""
    found = {slot.position for term in model.rewards for slot in term.parents if slot != ACTION}
    while True:
        factors = [f for f in model.transitions if any(slot.position in found for slot in f.outputs)]
        parents = {slot.position for factor in factors for slot in factor.parents if slot != ACTION}
        if parents <= found:
            return tuple(sorted(found))
        found |= parents


def _unseen(numbers: dict[bytes, int], states: Indices) -> Indices:
    """Number the states that are new, and return them."""
    new = []
    for row, state in enumerate(states):
        count = len(numbers)
        if numbers.setdefault(state.tobytes(), count) == count:
            new.append(row)
    return states[new]


def _transitions(
    model: Model,
    stages: list[Elimination],
    variables: tuple[int, ...],
    states: Indices,
    numbers: dict[bytes, int],
) -> MatrixProduct:
    if not len(states):
        return MatrixProduct([csr_array((0, len(numbers)))])
    batch = pairs(model, variables, states)
    done: list[csr_array] = []
    for matrix, after in run_stages(model, stages, batch):
        batch = after
        chain = MatrixProduct([*done, matrix])
        if chain.entries > MAX_ENTRIES:
            raise too_large(model, f"over {MAX_ENTRIES:,} transitions")
        done = chain.matrices
    arrivals = as_rows(batch, [Slot(Role.NEXT, variable) for variable in variables])
    found = np.array([numbers[state.tobytes()] for state in arrivals], np.int32)
    rows = np.arange(batch.size + 1, dtype=np.int32)
    return MatrixProduct([*done, csr_array((np.ones(batch.size), found, rows), (batch.size, len(numbers)))])
