"""What every estimator finds about one planning cycle.

VoI(G) = E_g max_p E[value(s, p) | g] − max_p E[value(s, p)], for plans p, futures s, and features G with value g.
"""

import statistics
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.tables.game import Game, game_for

_OF_STAKE = 0.25  # so the default floor hides what is worth about 1% of a choice between plans
_ROUNDING = 1e-6  # of a value: planners often add up costs in single precision
_PENALTY, _PENALTY_RATIO = 1000.0, 100.0  # a loss past both, the second of the ceiling, only rules a plan out


class Choices(NamedTuple):
    """The plan that would be best under each value of each feature. Rows are padded with values of no chance."""

    values: Sequence[tuple[str, ...]]
    chances: Floats  # (features, values)
    choices: Ints

    @classmethod
    def of(cls, features: Sequence[tuple[tuple[str, ...], Floats, Ints]]) -> "Choices":
        shape = len(features), max((len(values) for values, _, _ in features), default=1)
        found = cls([values for values, _, _ in features], np.zeros(shape), np.zeros(shape, np.int64))
        for k, (values, chances, choices) in enumerate(features):
            found.chances[k, : len(values)], found.choices[k, : len(values)] = chances, choices
        return found


class Joint(NamedTuple):
    """Some features together, with an axis for the values of each, as in `Choices`."""

    chances: Floats
    regrets: Floats  # with a last axis for `plans`: what each gains on the best one, given those values
    plans: Ints  # those that can be best

    @property
    def choices(self) -> Ints:
        return np.asarray(self.plans[self.regrets.argmax(axis=-1)])


class Valuation(NamedTuple):
    q: Floats  # the mean value of each plan
    upside: Floats  # of each plan: the most that it gains on the best one, in any future
    shares: Floats
    alone: Floats  # the value of knowing each feature and no other
    ceiling: float  # the value of knowing the future
    standard_error: float
    error: float  # holds for all the shares at once, at least 95% of the time
    cases: Callable[[], Choices]
    joint: Callable[[Sequence[int]], Joint] | None  # of a few features; None if that would take more calls
    sway: Floats  # how far each feature could move the choice, at any chance; it ranks those without a share
    doubt: str = ""  # why nothing at all can be said

    @property
    def scale(self) -> float:
        """The share that is fully opaque: a part of what is at stake in choosing between two plans.

        A plan's stake is what it loses on average or what it could gain at best, whichever is nearer zero. So
        the size of a crash does not enter: for waiting at a crosswalk, the stake is the time lost.
        """
        best = int(self.q.argmax())
        stakes = np.delete(np.minimum(self.q[best] - self.q, np.abs(self.upside)), best)
        stakes = stakes[stakes < max(_PENALTY, _PENALTY_RATIO * self.ceiling)]
        typical = statistics.median(stakes.tolist() or [0.0])
        # The largest share is as bright as the total deserves, so many small ones are not taken for nothing.
        largest, total = float(self.shares.max(initial=0.0)), float(self.shares.sum())
        by_stake = _OF_STAKE * typical * (largest / total if total else 1.0)
        return max(by_stake, largest, _ROUNDING * abs(float(self.q[best]))) or 1.0

    def __reduce__(self) -> tuple[object, ...]:
        """For other processes, without the sample."""
        return Valuation, tuple(self._replace(cases=partial(Choices, *self.cases()), joint=None))


@cache
def game_of(players: int) -> Game:
    return game_for(players, np.random.default_rng(0))
