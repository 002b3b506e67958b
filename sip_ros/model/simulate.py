"""The world as the model describes it, and the Bayes filter that tracks it, for n runs at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.model.flat import Flat

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Chooser = Callable[[int, Floats, Ints], Ints]
"""(step number, beliefs, true states) to actions. It may sharpen the beliefs in place, as a probe does."""


class Step(NamedTuple):
    """One decision of every run, and what came of it."""

    beliefs: Floats  # (n, S)
    states: Ints
    actions: Ints
    rewards: Floats
    readings: Ints  # joint sensor values, taken in the next states
    next_states: Ints


def reachable_states(flat: Flat) -> Flags:
    """(S,): whether some sequence of actions can lead there from the start belief."""
    moves, reached = flat.transition, flat.start > 0
    actions, newest = np.arange(0, moves.shape[0], len(reached))[:, None], np.flatnonzero(reached)
    while len(newest):  # SciPy's search takes longer to import than this does to run
        rows = (actions + newest).ravel()
        ends = moves.indptr[rows + 1]
        counts = ends - moves.indptr[rows]
        after = moves.indices[np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())]
        newest = np.unique(after[~reached[after]])
        reached[newest] = True
    return reached


def final_states(flat: Flat) -> Flags:
    """(S,): whether nothing can ever again be gained or lost from there."""
    live = flat.reward.any(axis=0)
    while True:
        leads_on = (flat.transition @ live.astype(np.float64)).reshape(flat.reward.shape).any(axis=0)
        if not (leads_on & ~live).any():
            return np.asarray(~live)
        live |= leads_on


class Simulator:
    def __init__(self, flat: Flat) -> None:
        self.flat = flat
        self.states = len(flat.start)

    def begin(self, runs: int, rng: np.random.Generator, start: Floats | None = None) -> tuple[Ints, Floats]:
        """States drawn from the start belief, and the beliefs once their observed features are seen."""
        start = self.flat.start if start is None else start
        states = rng.choice(self.states, runs, p=start)
        beliefs = start * (self.flat.observed == self.flat.observed[states, None])
        return states, beliefs / beliefs.sum(axis=1, keepdims=True)

    def step(self, states: Ints, actions: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The next states, and the joint sensor values read in them."""
        after = self._moves.draw(actions * self.states + states, rng)
        return after, self._reads.draw(actions * self.states + after, rng)

    def predict(self, beliefs: Floats, actions: Ints) -> Floats:
        """(n, S): the beliefs after acting and before observing."""
        predicted = np.empty(beliefs.shape)
        for action in np.unique(actions):
            runs = actions == action
            predicted[runs] = (self._forward[action] @ beliefs[runs].T).T
        return predicted

    def likelihood(self, actions: Ints, readings: Ints, observed: Ints | None = None) -> Floats:
        """(n, S): the chance, in each next state, of the readings and of the joint observed value."""
        pairs, which = np.unique(actions * self.flat.sensing.shape[1] + readings, return_inverse=True)
        chances = np.zeros((len(pairs), self.states))
        for row, pair in zip(chances, pairs, strict=True):
            action, reading = divmod(pair, self.flat.sensing.shape[1])
            table = self._by_reading[action]
            entries = slice(table.indptr[reading], table.indptr[reading + 1])
            row[table.indices[entries]] = table.data[entries]
        seen = True if observed is None else self.flat.observed == observed[:, None]
        return np.asarray(chances[which] * seen)

    def update(
        self, beliefs: Floats, actions: Ints, readings: Ints, observed: Ints | None = None
    ) -> tuple[Floats, Floats]:
        """The new beliefs and the chance of each observation. An impossible one leaves a row of zeros."""
        joint = self.predict(beliefs, actions) * self.likelihood(actions, readings, observed)
        chances = joint.sum(axis=1)
        return joint / np.where(chances > 0, chances, 1)[:, None], chances

    def run(
        self, choose: Chooser, runs: int, steps: int, rng: np.random.Generator, start: Floats | None = None
    ) -> Iterator[Step]:
        states, beliefs = self.begin(runs, rng, start)
        for number in range(steps):
            actions = np.asarray(choose(number, beliefs, states), np.int64)
            after, readings = self.step(states, actions, rng)
            yield Step(beliefs, states, actions, self.flat.reward[actions, states], readings, after)
            beliefs, _ = self.update(beliefs, actions, readings, self.flat.observed[after].astype(np.int64))
            states = after

    @cached_property
    def _moves(self) -> _RowDrawer:
        return _RowDrawer(self.flat.transition)

    @cached_property
    def _reads(self) -> _RowDrawer:
        return _RowDrawer(self.flat.sensing)

    @cached_property
    def _forward(self) -> list[csr_array]:
        return self._transposed(self.flat.transition)

    @cached_property
    def _by_reading(self) -> list[csr_array]:
        return self._transposed(self.flat.sensing)

    def _transposed(self, array: csr_array) -> list[csr_array]:
        return [
            array[first : first + self.states].T.tocsr() for first in range(0, array.shape[0], self.states)
        ]


class _RowDrawer:
    """Draws a column from each of some rows."""

    def __init__(self, array: csr_array) -> None:
        self.first, self.columns = array.indptr, array.indices
        self.reached = np.concatenate(([0.0], np.cumsum(array.data)))

    def draw(self, rows: Ints, rng: np.random.Generator) -> Ints:
        first, end = self.first[rows], self.first[rows + 1]
        low, high = self.reached[first], self.reached[end]
        entries = np.searchsorted(self.reached, low + rng.random(len(rows)) * (high - low), side="right") - 1
        return np.asarray(self.columns[np.clip(entries, first, end - 1)], np.int64)
