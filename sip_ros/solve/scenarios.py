"""Scenarios: the sets of states and actions in which one reward term takes one value."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.model.factored import Model
from sip_ros.solve.goal import total_time
from sip_ros.solve.mdp.elimination import Partial, joint_values

COARSEST, FINEST = 1e-11, 1e-13  # of `Scenarios.precision`
SAME_VALUE = 1e-13  # of a term's largest magnitude: values this close differ only by rounding
LONGEST_WINDOW = 200
ROUNDING = 1e-15  # of a probability


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Numbered term by term, and within a term from its lowest reward up.

    `codes[t]` is the scenario of each entry of term t's values; term t owns `first[t]` to `first[t + 1]`.
    """

    reward: Floats
    term: Ints
    first: Ints
    codes: tuple[Indices, ...]

    def __len__(self) -> int:
        return len(self.reward)

    @property
    def excess(self) -> Floats:
        """r - r_min of the term, which a shift of the rewards leaves alone."""
        return self.reward - self.reward[self.first[self.term]]

    @property
    def span(self) -> float:
        return float(self.excess[self.first[1:] - 1].sum())

    @cached_property
    def precision(self) -> float:
        """Values closer than this share of span × discounted time are tied. It is finer beside a huge penalty."""
        steps = np.diff(self.reward)[np.diff(self.term) == 0]
        return float(np.clip(1e-5 * steps.min() / self.span, FINEST, COARSEST)) if len(steps) else COARSEST

    def largest(self, occupancies: Floats) -> Ints:
        """(rows, terms): the scenario of each term that a row of occupancies has most of."""
        tops = [lo + occupancies[:, lo:hi].argmax(axis=1) for lo, hi in pairwise(self.first)]
        return np.array(tops, np.int64).reshape(-1, len(occupancies)).T

    def complete(self, occupancies: Floats, time: float) -> Floats:
        """In place: make each term's occupancies, a row per plan and state, add up to the time.

        Taking the largest from the others keeps its rounding, times a huge penalty, from drowning the differences
        between actions. Returns each row's sum of the others, weighted by how far their rewards lie from its.
        """
        every, exposed = np.arange(len(occupancies)), np.zeros(len(occupancies))
        for (lo, hi), most in zip(pairwise(self.first), self.largest(occupancies).T, strict=True):
            occupancies[every, most] += time - occupancies[:, lo:hi].sum(axis=1)
            exposed += (np.abs(self.reward[lo:hi] - self.reward[most, None]) * occupancies[:, lo:hi]).sum(
                axis=1
            )
        return exposed

    def holding(self, model: Model, batch: Partial) -> Iterator[Indices]:
        """Per reward term, the scenario of each assignment of a state and an action."""
        for term, codes in zip(model.rewards, self.codes, strict=True):
            yield codes[joint_values(model, term.parents, batch)]

    def indicators(self, model: Model, batch: Partial) -> csr_array:
        """(assignments, scenarios): 1 where the scenario holds."""
        codes = np.array(list(self.holding(model, batch)), np.int32).T.ravel()
        starts = np.arange(batch.size + 1) * len(self.codes)
        return csr_array((np.ones(len(codes)), codes, starts), (batch.size, len(self)))


class Occupancies(NamedTuple):
    """Expected visits to each scenario (columns) on taking each action (rows) and then following the policy.

    `plain` counts the next `steps` steps without discount. Rounding can account for a difference of `blur`
    between two occupancies, and of `slack` between two values. `once` says of each scenario that no run meets it
    twice, so that its count is a chance. Actions with the same number in `moves` take the vehicle to the same place.
    """

    discounted: list[list[float]]
    plain: list[list[float]]
    steps: int
    blur: float
    slack: float
    once: list[bool]
    moves: list[int]


class Visits(NamedTuple):
    """The probability of each scenario at one step. No later step changes them by more than `drift`."""

    chances: Floats
    drift: float


def find_scenarios(model: Model) -> Scenarios:
    rewards, codes, first = [np.empty(0)], [], [0]
    for term in model.rewards:
        values, inverse = np.unique(term.values.ravel(), return_inverse=True)
        new = np.diff(values, prepend=-np.inf) > SAME_VALUE * np.abs(values).max()
        codes.append((first[-1] + np.cumsum(new) - 1)[inverse].astype(np.int32))
        rewards.append(values[new])
        first.append(first[-1] + len(rewards[-1]))
    terms = np.repeat(np.arange(len(codes)), np.diff(first))
    return Scenarios(np.concatenate(rewards), terms, np.array(first), tuple(codes))


def kinds_of(outcomes: csr_array, actions: int) -> list[int]:
    """For each action's equal share of these rows of chances, the first action whose rows are the same."""
    outcomes.sum_duplicates()
    first: dict[bytes, int] = {}
    bounds = outcomes.indptr[:: outcomes.shape[0] // actions].tolist()
    lengths, kinds = np.diff(outcomes.indptr).reshape(actions, -1), []
    for action, (lo, hi) in enumerate(pairwise(bounds)):
        key = lengths[action], outcomes.indices[lo:hi], outcomes.data[lo:hi].round(10)
        kinds.append(first.setdefault(b"".join(part.tobytes() for part in key), action))
    return kinds


def plain_window(discount: float) -> int:
    """The steps to count without discount when there is no horizon: those with 99% of the weight, or so."""
    return min(LONGEST_WINDOW, math.ceil(5 * total_time(discount) - 1e-6))


def add_up(
    now: Floats, later: Iterable[Visits], discount: float, window: int, settled: float
) -> tuple[Floats, Floats]:
    """The discounted sum over all steps, and the plain sum over the first `window`.

    Once the steps still to come differ too little to matter, they are all taken to be like the last. With no
    discount they are those after the goal, up to the same `total_time` for every plan.
    """
    discounted, plain, time = now.copy(), now * (window > 0), total_time(discount)
    least = settled / (time if discount < 1 else time**2)
    for step, (chances, drift) in enumerate(later, 1):
        discounted += discount**step * chances
        if step < window:
            plain += chances
        weight = 1.0 if step < window else discount**step
        if drift < np.inf and weight * (drift - ROUNDING) < least:
            discounted += (discount ** (step + 1) * time if discount < 1 else time - 1 - step) * chances
            plain += max(window - 1 - step, 0) * chances
            break
    return discounted, plain
