"""Expectation-maximisation, with the file's numbers as a Dirichlet prior.

It is sped up by SQUAREM (Varadhan and Roland 2008), which extrapolates from two steps, here in logarithms.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sip_ros.advise.fit.expectation import Expected, PackedTracks
from sip_ros.advise.fit.parameters import Parameters
from sip_ros.arrays import Floats

MAX_ROUNDS = 100  # of three passes each
_GAIN = 0.01  # nats in a round. One standard error of a parameter is worth 0.5
_CHANGE = 1e-3  # in the logarithm of any number in a round; the file gets three digits
_LONGEST = 64.0  # extrapolation, in steps


class Estimate(NamedTuple):
    numbers: Floats
    expected: Expected  # under the numbers of the pass before
    has_converged: bool


def maximise(evidence: PackedTracks, numbers: Floats, prior: float, tick: Callable[[], None]) -> Estimate:
    """From these numbers. The file's weigh as much as `prior` visits to each rule."""
    parameters = evidence.parameters
    moving = parameters.is_free & (parameters.given > 0)

    def step(numbers: Floats) -> tuple[Floats, float, Expected]:
        """Better numbers, and the log posterior of the old ones."""
        tick()
        expected = evidence.expect(numbers)
        score = np.log(expected.chances[expected.chances > 0]).sum()
        score += prior * parameters.given[moving] @ np.log(numbers[moving])
        return _normalised(parameters, expected.parameters + prior * parameters.given), float(score), expected

    for _ in range(MAX_ROUNDS):
        once, score, _expected = step(numbers)
        twice, better, expected = step(once)
        first, second, third = (np.log(some[moving]) for some in (numbers, once, twice))
        change, bend = second - first, third - 2 * second + first
        # What is left to gain is about the last step's, times the steps that the present pace would take.
        length = float(np.clip(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300), 1.0, _LONGEST))
        if length * (better - score) < _GAIN or length * np.abs(third - second).max(initial=0) < _CHANGE:
            return Estimate(twice, expected, True)
        far = numbers.copy()
        far[moving] = np.exp((first + 2 * length * change + length**2 * bend).clip(third - 5, third + 5))
        numbers, reached, _expected = step(_normalised(parameters, far))
        if not reached >= better:
            numbers = twice
    return Estimate(numbers, expected, False)


def guarded(parameters: Parameters, estimate: Estimate, prior: float) -> Floats:
    """n visits cannot show that something is rarer than about 1/2n, so they lower no number past that."""
    visits = parameters.totals(estimate.expected.parameters) + prior
    return _normalised(parameters, np.maximum(estimate.numbers, np.minimum(parameters.given, 0.5 / visits)))


def _normalised(parameters: Parameters, weights: Floats) -> Floats:
    return np.where(parameters.is_free, weights / parameters.totals(weights), parameters.given)
