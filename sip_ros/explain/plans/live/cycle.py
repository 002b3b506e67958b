"""One planning cycle, valued once for all of its road users."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.plans.result import ScoredExplanation
from sip_ros.explain.plans.valuation import Choices, Joint

_MOST_PLAYERS, _MOST_CASES = 6, 4096  # in the game for the vehicle's release


class PlanningCycle:
    def __init__(self, found: ScoredExplanation, caution: Floats | None, size: int) -> None:
        """`size` is the count of the numbers that it keeps."""
        self.found, self.caution, self.size = found, caution, size
        self.plans, self.users = found.actions, found.features

    @cached_property
    def cases(self) -> list[Choices]:
        return [self.found.valuation.cases(user) for user in range(len(self.users))]

    @cached_property
    def players(self) -> list[int]:
        """The users that may be said to hold the vehicle: a few with the largest shares, if they move its caution."""
        shares, sway = self.found.shares, self.found.valuation.sway
        users = [user for user in np.lexsort((-sway, -shares))[:_MOST_PLAYERS].tolist() if sway[user] > 0]
        counts = np.cumprod([1.0 + len(self.cases[user].values) for user in users])
        users = users[: np.count_nonzero(counts <= _MOST_CASES)]
        choices = self._joint(users).choices
        levels = choices if self.caution is None else self.caution[choices]

        def matters(axis: int, user: int) -> bool:
            """One without a share must stand in the way: another of its modes would ease the plan."""
            changes = levels - levels.take([self.cases[user].chances.argmax()], axis)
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

    def _joint(self, users: list[int]) -> Joint:
        assert self.found.valuation.joint is not None
        return self.found.valuation.joint(users)


class CyclePart(NamedTuple):
    """One user's part of a cycle. A cycle with no user has one part, for the planner itself."""

    cycle: PlanningCycle | None  # None where the message was refused
    user: int = 0
