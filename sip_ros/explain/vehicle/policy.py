"""The stance of a policy that is held in tables."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.explain.belief import admit
from sip_ros.explain.influence.what_if import revealed_q
from sip_ros.explain.value.handle import Handle
from sip_ros.explain.value.lookup import ProbeTables, block_range, hold, workspace_for
from sip_ros.explain.vehicle.caution import home_cautions
from sip_ros.explain.vehicle.stance import UNTOLD, Cases, Cautions, Stance
from sip_ros.explain.vehicle.surprise import Predictor
from sip_ros.jit import kernel, without_dispatch
from sip_ros.model.flat import flatten
from sip_ros.solve.vectors.layer import COUNT, matrix
from sip_ros.tables.packed import Packed


class _HomeCases(NamedTuple):
    """What the cases of all beliefs in one home have in common. There is one per block."""

    subset: Indices
    values: Indices
    action: Indices  # at the block's first state: it stands where a belief rules the block out


class TablePolicy:
    """`tables` are those of the policy as it is, which is not promised to be told again."""

    def __init__(self, packed: Packed, tables: ProbeTables) -> None:
        model, flat = packed.model, flatten(packed.model)
        caution = np.array([model.caution[action] for action in model.actions]) if model.caution else None
        self.packed, handle = packed, hold(tables)
        self._certain = _certain_actions(packed)
        self.cautions = home_cautions(flat, packed.homes, caution, self._certain)
        self.predictor = Predictor(flat, packed.homes, self.cautions.same.max(axis=1) > 0)
        self._players = tuple(range(packed.game.features))
        self._homes: dict[int, _HomeCases] = {}
        example = np.empty(0), np.empty(0), np.empty(0, np.int32)
        self._tell = partial(without_dispatch(_tell, handle, *example), handle)
        example_all = np.empty((0, 0)), np.empty(0, np.int64), np.empty((0, 0))
        self.tell_all = partial(without_dispatch(_tell_all, handle, *example_all), handle)

    def cases(self, belief: Floats, home: int) -> Cases:
        """The belief is contiguous, and one that a lookup accepts."""
        if home not in self._homes:
            self._homes[home] = self._list_cases(home)
        subset, values, action = self._homes[home]
        chance, action = np.zeros(len(subset)), action.copy()
        self._tell(belief, chance, action)
        return Cases(self._players, self.packed.game, subset, values, chance, action)

    def _list_cases(self, home: int) -> _HomeCases:
        homes, index, subsets = self.packed.homes, self.packed.index, self.packed.game.subsets
        cells = home + np.arange(len(subsets)) * len(homes.heights)
        firsts, afters = index.first[cells], index.first[cells + 1]
        blocks = np.concatenate([np.arange(*ends) for ends in zip(firsts, afters, strict=True)])
        states = homes.states(home)[index.places[index.bounds[blocks]]]
        subset = np.repeat(np.arange(len(subsets), dtype=np.int32), afters - firsts)
        told = np.array([[player in players for player in self._players] for players in subsets], np.bool_)
        meant = True if self.packed.applies is None else self.packed.applies[:, states].T
        values = np.where(told[subset] & meant, self.packed.hidden[:, states].T, UNTOLD).astype(np.int32)
        return _HomeCases(subset, values, self._certain[states])


class TableStance(Stance):
    def __init__(self, policy: TablePolicy, beliefs: Floats) -> None:
        self._policy, self._beliefs = policy, np.ascontiguousarray(beliefs, np.float64)

    @cached_property
    def cautions(self) -> Cautions:
        return Cautions._make(part.take(self._homes, axis=0) for part in self._policy.cautions)

    def informed(self, rows: Ints) -> Floats:
        chances = np.zeros((len(rows), len(self._policy.packed.outline.actions)))
        self._policy.tell_all(self._beliefs, np.ascontiguousarray(rows, np.int64), chances)
        return chances

    def cases(self, row: int) -> Cases:
        return self._policy.cases(self._beliefs[row], int(self._homes[row]))

    @cached_property
    def _homes(self) -> Indices:
        return np.asarray(self._policy.packed.homes.block_of[self._beliefs.argmax(axis=1)])


def _certain_actions(packed: Packed) -> Indices:
    """As a lookup chooses: by the best Q, with the first action in a tie; for an imported policy, by its vectors."""
    layer, homes = packed.policy, packed.homes
    certain = np.empty(len(homes.members), np.int32)
    for home, height in enumerate(homes.heights.tolist()):
        cell = matrix(layer, home, 1 + height)
        actions, values = cell[0], cell[1:]
        if packed.imported:
            chosen = actions[values[:, : layer.cells[home, COUNT]].argmax(axis=1)]
        else:
            chosen = np.where(values == values.max(axis=1, keepdims=True), actions, np.inf).min(axis=1)
        certain[homes.states(home)] = chosen
    return certain


@kernel
def _tell(held: Handle, belief: Floats, chances: Floats, actions: Indices) -> None:
    tables: ProbeTables = held.content
    space, q = workspace_for(tables), np.empty(tables.actions)
    home, case = admit(tables.homes, belief, space.local), 0
    for subset in range(tables.subsets if home >= 0 else 0):
        first, last = block_range(tables, subset, home)
        for block in range(first, last):
            chance, action = revealed_q(tables, space, home, block, q)
            if chance > 0:
                chances[case], actions[case] = chance, action
            case += 1


@kernel
def _tell_all(held: Handle, beliefs: Floats, rows: Ints, chances: Floats) -> None:
    tables: ProbeTables = held.content
    space, q = workspace_for(tables), np.empty(tables.actions)
    for k in range(len(rows)):
        home = admit(tables.homes, beliefs[rows[k]], space.local)
        first, last = block_range(tables, tables.subsets - 1, home) if home >= 0 else (0, 0)
        for block in range(first, last):
            chance, action = revealed_q(tables, space, home, block, q)
            chances[k, action] += chance
