"""The stance of a policy that is held in tables."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.explain.belief import HOME
from sip_ros.explain.value.probed import Probed
from sip_ros.explain.vehicle.caution import home_cautions
from sip_ros.explain.vehicle.stance import UNTOLD, BySubset, Cases, Cautions, Stance
from sip_ros.explain.vehicle.surprise import Predictor
from sip_ros.model.flat import flatten
from sip_ros.solve.vectors.layer import COUNT, matrix
from sip_ros.tables.packed import Packed


class _HomeCases(NamedTuple):
    """What the cases of all beliefs in one home have in common. There is one per block."""

    subset: Indices
    values: Indices
    action: Indices  # at the block's first state: it stands where a belief rules the block out


class TablePolicy:
    """`own` is the probe of the policy as it is, which is not promised to be told again."""

    def __init__(self, own: Probed) -> None:
        self.own, self.packed = own, (packed := own.packed)
        model, flat = packed.model, flatten(packed.model)
        caution = np.array([model.caution[action] for action in model.actions]) if model.caution else None
        self._certain = _certain_actions(packed)
        self.cautions = home_cautions(flat, packed.homes, caution, self._certain)
        self.predictor = Predictor(flat, packed.homes, self.cautions.same.max(axis=1) > 0)
        self.players = tuple(range(packed.game.features))
        self._homes: dict[int, _HomeCases] = {}

    def cases(self, admitted: Singles, row: int) -> Cases:
        """Of a belief that has no fault."""
        home = int(admitted[row, HOME])
        if home not in self._homes:
            self._homes[home] = self._list_cases(home)
        subset, values, action = self._homes[home]
        each = np.zeros((len(subset), 2))
        each[:, 1] = action
        self.own.told(admitted, np.array([row]), range(self.own.tables.subsets), each)
        chance, action = each[:, 0].copy(), each[:, 1].astype(np.int32)
        return Cases(self.players, self.packed.game, subset, values, chance, action)

    def _list_cases(self, home: int) -> _HomeCases:
        homes, index, subsets = self.packed.homes, self.packed.index, self.packed.game.subsets
        cells = home + np.arange(len(subsets)) * len(homes.heights)
        firsts, afters = index.first[cells], index.first[cells + 1]
        blocks = np.concatenate([np.arange(*ends) for ends in zip(firsts, afters, strict=True)])
        states = homes.states(home)[index.places[index.bounds[blocks]]]
        subset = np.repeat(np.arange(len(subsets), dtype=np.int32), afters - firsts)
        told = np.array([[player in players for player in self.players] for players in subsets], np.bool_)
        meant = True if self.packed.applies is None else self.packed.applies[:, states].T
        values = np.where(told[subset] & meant, self.packed.hidden[:, states].T, UNTOLD).astype(np.int32)
        return _HomeCases(subset, values, self._certain[states])


class TableStance(Stance):
    def __init__(self, policy: TablePolicy, admitted: Singles) -> None:
        self._policy, self._admitted = policy, admitted
        self.cautions = Cautions(*policy.cautions[:-1], admitted[:, HOME].astype(np.int64))

    def informed(self, rows: Ints) -> Floats:
        own = self._policy.own
        return np.asarray(own.told(self._admitted, rows, range(own.tables.subsets)[-1:])[0, :, 0])

    def cases(self, row: int) -> Cases:
        return self._policy.cases(self._admitted, row)

    def by_subset(self, rows: Ints) -> Iterator[BySubset]:
        own = self._policy.own
        chances = own.told(self._admitted, rows, range(own.tables.subsets))[0]
        yield BySubset(self._policy.players, own.packed.game, chances)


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
