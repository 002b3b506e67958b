"""What the vehicle's answer needs to know of a batch of beliefs, whatever explains them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.tables.game import Game

UNTOLD = -1


class Cautions(NamedTuple):
    """Actions that move the vehicle alike are one action."""

    same: Indices  # (n, actions): the first action that is one with each
    levels: Floats  # (n, actions): the greatest caution among those that are one; NaN if the model gives none
    ordinary: Floats  # the least caution that the policy would show here if it were certain
    may_end: Flags  # (n, actions): whether the action can finish the instance's task
    can_hold: Flags  # false for one of several beliefs that share a decision, if it is none of the players
    rows: Ints  # each belief's, in those; negative for a bad belief


class Cases(NamedTuple):
    """What the policy would do if told some features at one belief: a case per subset and joint value of it.

    They are in the order of the subsets. The empty one may be left out, and cases of no chance may be in.
    """

    features: tuple[int, ...]  # the game's players, by their places among the hidden features
    game: Game
    subset: Indices
    values: Indices  # (cases, players); UNTOLD outside the subset, and where `only_if` is not met
    chance: Floats
    action: Indices


class BySubset(NamedTuple):
    """What the policy would do if told each subset, at some beliefs that have the same players."""

    features: tuple[int, ...]
    game: Game
    chances: Floats  # (beliefs, subsets, actions)


class Stance(Protocol):
    cautions: Cautions

    def informed(self, rows: Ints) -> Floats:
        """(rows, actions): the chance of each action, if the policy were told all the players."""

    def cases(self, row: int) -> Cases: ...

    def by_subset(self, rows: Ints) -> Iterator[BySubset]:
        """Of these beliefs in order, some at a time."""
        for cases in map(self.cases, rows.tolist()):
            chances = np.zeros((1, len(cases.game.subsets), self.cautions.levels.shape[1]))
            np.add.at(chances[0], (cases.subset, cases.action), cases.chance)
            yield BySubset(cases.features, cases.game, chances)

    def sharers(self, row: int) -> tuple[int, ...]:
        """Each player's belief, where several of the batch share one decision; otherwise none."""
        return ()


def distinct(beliefs: int, actions: int, caution: Floats | None = None) -> Cautions:
    """For a planner with no model of how the vehicle moves. Its least cautious action is the ordinary one."""
    shape = beliefs, actions
    levels = np.full(shape, np.nan if caution is None else caution)
    same = np.tile(np.arange(actions, dtype=np.int32), (beliefs, 1))
    may_end, can_hold = np.zeros(shape, np.bool_), np.ones(beliefs, np.bool_)
    return Cautions(same, levels, levels.min(axis=1), may_end, can_hold, np.arange(beliefs))


class OneFeatureStance(Stance):
    """For a policy of which only the action under each single feature is known.

    The one player is the feature that is likeliest to change the action.
    """

    def __init__(self, cautions: Cautions, actions: Ints, chance: Floats, choice: Indices) -> None:
        """`chance` and `choice` are (beliefs, features, values), and `actions` the policy's own."""
        self.cautions = cautions
        self._actions, self._chance, self._choice = actions, chance, choice

    def informed(self, rows: Ints) -> Floats:
        picked = rows, self._players[rows]
        taken = self._choice[picked][:, :, None] == np.arange(self.cautions.levels.shape[1])
        return np.asarray((self._chance[picked][:, :, None] * taken).sum(axis=1))

    def cases(self, row: int) -> Cases:
        player = int(self._players[row])
        values = np.flatnonzero(self._chance[row, player]).astype(np.int32)
        chance, choice = self._chance[row, player, values], self._choice[row, player, values]
        return Cases((player,), _ALONE, np.ones_like(values), values[:, None], chance, choice)

    @cached_property
    def _players(self) -> Ints:
        changed = self._chance * (self._choice != self._actions[:, None, None])
        return np.asarray(changed.sum(axis=2).argmax(axis=1))


_ALONE = Game(1)
