"""One planning cycle, valued once for all of its road users."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.explain.plans.result import ScoredExplanation
from sip_ros.explain.plans.valuation import Choices, Joint, game_of
from sip_ros.explain.vehicle.stance import UNTOLD, Cases

_MOST_PLAYERS, _MOST_CASES = 6, 4096  # in the game for the vehicle's release


class PlanningCycle:
    def __init__(self, found: ScoredExplanation, caution: Floats | None, size: int) -> None:
        """`size` is the count of the numbers that it keeps."""
        self.found, self.caution, self.size = found, caution, size
        self.plans, self.users = found.actions, found.features

    @cached_property
    def cases(self) -> Choices:
        return self.found.valuation.cases()

    @cached_property
    def caution_by_name(self) -> dict[str, float]:
        return {} if self.caution is None else dict(zip(self.plans, self.caution.tolist(), strict=True))

    @cached_property
    def players(self) -> list[int]:
        """The users that may be said to hold the vehicle: a few with the largest shares, if they move its caution."""
        shares, sway = self.found.shares, self.found.valuation.sway
        users = [user for user in np.lexsort((-sway, -shares))[:_MOST_PLAYERS].tolist() if sway[user] > 0]
        counts = np.cumprod([1.0 + len(self.cases.values[user]) for user in users])
        users = users[: np.count_nonzero(counts <= _MOST_CASES)]
        choices = self._joint(users).choices
        levels = choices if self.caution is None else self.caution[choices]

        def matters(axis: int, user: int) -> bool:
            """One without a share must stand in the way: another of its modes would ease the plan."""
            changes = levels - levels.take([self.cases.chances[user].argmax()], axis)
            return bool(
                changes.any() if shares[user] > 0 else self.caution is not None and (changes < 0).any()
            )

        return [user for axis, user in enumerate(users) if matters(axis, user)]

    @cached_property
    def joint(self) -> Joint:
        return self._joint(self.players)

    @cached_property
    def informed(self) -> Floats:
        """The chance of each plan, if the players were known."""
        choices, chances = np.ravel(self.joint.choices), np.ravel(self.joint.chances)
        return np.bincount(choices, chances, len(self.plans)).astype(np.float64)

    @cached_property
    def told(self) -> Cases:
        """For each subset of the players and each of its joint modes. The actions are the cycle's plans."""
        chances, regrets, plans = self.joint
        sums = np.concatenate((chances[..., None], chances[..., None] * regrets), axis=-1)
        for axis in range(chances.ndim):  # the first place along an axis is for a player that is not told
            sums = np.concatenate((sums.sum(axis, keepdims=True), sums), axis)
        order, subsets, values = _layout(chances.shape)
        sums = sums.reshape(len(order), -1)[order]
        choices = plans[sums[:, 1:].argmax(axis=1)].astype(np.int32)
        return Cases((0,) * chances.ndim, game_of(chances.ndim), subsets, values, sums[:, 0].copy(), choices)

    def _joint(self, users: list[int]) -> Joint:
        assert self.found.valuation.joint is not None
        return self.found.valuation.joint(users)


@lru_cache(maxsize=64)
def _layout(shape: tuple[int, ...]) -> tuple[Ints, Indices, Indices]:
    """Of the cases of players with this many modes: their order by subset, and then their subsets and values."""
    values = np.indices([1 + modes for modes in shape], np.int32).reshape(len(shape), -1).T + np.int32(UNTOLD)
    masks = [sum(1 << player for player in subset) for subset in game_of(len(shape)).subsets]
    subsets = np.argsort(masks).astype(np.int32)[(values != UNTOLD) @ (1 << np.arange(len(shape)))]
    order = subsets.argsort(kind="stable")
    return order, subsets[order], np.ascontiguousarray(values[order])


class CyclePart(NamedTuple):
    """One user's part of a cycle. A cycle with no user has one part, for the planner itself."""

    cycle: PlanningCycle | None  # None where the message was refused
    user: int = 0
