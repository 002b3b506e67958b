"""One planning cycle, valued once for all of its road users."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.plans.result import ScoredExplanation
from sip_ros.explain.plans.valuation import Cases, Joint

_MOST_PLAYERS, _MOST_CASES = 6, 4096  # in the game for the vehicle's release


class Cycle:
    def __init__(self, found: ScoredExplanation, caution: Floats | None, size: int) -> None:
        """`size` is the count of the numbers that it keeps."""
        self.found, self.caution, self.size = found, caution, size
        self.plans, self.users = found.actions, found.features

    @cached_property
    def cases(self) -> list[Cases]:
        return [self.found.valuation.cases(user) for user in range(len(self.users))]

    @cached_property
    def players(self) -> list[int]:
        """The users that may be said to hold the vehicle: those with the largest shares."""
        shares = self.found.shares
        users = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_PLAYERS)].tolist()
        counts = np.cumprod([1.0 + len(self.cases[user].values) for user in users])
        return list(users[: np.count_nonzero(counts <= _MOST_CASES)])

    @cached_property
    def joint(self) -> Joint:
        assert self.found.valuation.joint is not None
        return self.found.valuation.joint(self.players)

    @cached_property
    def informed(self) -> Floats:
        """The chance of each plan, if the players were known."""
        chances, regrets, plans = self.joint
        choices: Ints = plans[regrets.argmax(axis=-1)]
        return np.bincount(np.ravel(choices), np.ravel(chances), len(self.plans)).astype(np.float64)


class Part(NamedTuple):
    """One user's part of a cycle. A cycle with no user has one part, for the planner itself."""

    cycle: Cycle | None  # None where the message was refused
    user: int = 0
