"""A policy driven in a model's world, until its totals are known well enough."""

from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event
from typing import NamedTuple

import numpy as np

from sip_ros.advise.compare.situations import Situations, roots_of
from sip_ros.advise.compare.tree import STEPS, TERMS, Tree, descend
from sip_ros.arrays import Floats
from sip_ros.model.factored import Model
from sip_ros.model.flat import term_rewards
from sip_ros.model.simulate import final_states
from sip_ros.solve.pomdp.backup import scratch_for
from sip_ros.solve.pomdp.branches import Outlook, branch
from sip_ros.solve.pomdp.walk import MODULUS, path_for
from sip_ros.solve.problem import Problem, motion_of, without_endings
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import Layer

BATCHES = 32  # independent, so that their spread gives the error to within an eighth
_FEWEST = 16  # runs in a batch
_STEPS_ERROR, _OTHER_ERROR = 0.001, 0.01  # relative; a tenth of the limits that people set
_ENOUGH = 2**15  # runs
_WORK = 2e9  # about a second


class Totals(NamedTuple):
    """By the columns of `tree`."""

    each: Floats  # (situations, columns)
    error: Floats  # (columns,): the standard error of their mean
    runs: int

    @property
    def mean(self) -> Floats:
        return np.asarray(self.each.mean(axis=0))


class ClosedLoop:
    """The world and the filter are the model's. A policy has a cell for each block of `homes`."""

    def __init__(
        self, model: Model, problem: Problem, homes: Blocks, situations: Situations, last: int, stop: Event
    ) -> None:
        flat = problem.flat
        is_final = final_states(flat)
        world = without_endings(replace(problem, motion=motion_of(flat), is_final=is_final))
        step = branch(world, [Outlook(1.0, problem.blocks, homes)])
        occurs = np.zeros((flat.reward.size, len(model.rewards)), np.bool_)
        for column, term in zip(occurs.T, model.rewards, strict=True):
            column[:] = term_rewards(model, term).ravel() != 0
        stack = path_for(homes, 0, np.ones(1, np.int64))
        self._tree = Tree(step, scratch_for(step), occurs, stack, np.zeros((1, 3)), last)
        self._roots = roots_of(situations.beliefs, problem.blocks, homes, is_final)
        self._watching = np.stack([situations.watched, situations.idle], axis=1)[self._roots.situation]
        self._situations, self._stop = len(situations.watched), stop

    def drive(self, policy: Layer, runs: int | None, seed: int) -> Totals:
        """With no number of runs, as many as make the errors small, within a fixed amount of work."""
        if runs is not None:
            return self._drive(policy, runs, seed)[0]
        runs = BATCHES * _FEWEST
        while True:
            totals, work = self._drive(policy, runs, seed)
            wanted = np.where(np.arange(len(totals.error)) == STEPS, _STEPS_ERROR, _OTHER_ERROR)
            needed = (totals.error / np.maximum(wanted * np.abs(totals.mean), 1e-300)).max() ** 2
            # A few runs can all miss a rare event, and so agree. Hence some are always made.
            more = min(max(needed, _ENOUGH / totals.runs), _WORK / max(work, 1), 16.0)
            if more < 1.5:
                return totals
            runs = int(more * totals.runs)

    def _drive(self, policy: Layer, runs: int, seed: int) -> tuple[Totals, int]:
        roots, width = self._roots, TERMS + self._tree.occurs.shape[1]
        each_runs = max(1, -(-runs // (BATCHES * self._situations)))
        parts = np.ceil(each_runs * roots.chances - 1e-6).clip(min=1)
        batches, work = np.zeros((BATCHES, self._situations, width)), 0
        for batch, stream in zip(
            batches, np.random.default_rng(seed).integers(1, MODULUS, BATCHES), strict=True
        ):
            if self._stop.is_set():
                raise CancelledError
            while True:
                self._tree.stack.stream[0], totals = stream, np.zeros((len(parts), width))
                if (done := descend(self._tree, policy, roots.beliefs, parts, self._watching, totals)) >= 0:
                    break
                stack = path_for(self._tree.stack.blocks, 4 * len(self._tree.visits), self._tree.stack.stream)
                self._tree = self._tree._replace(stack=stack, visits=np.zeros((len(stack.marks), 3)))
            np.add.at(batch, roots.situation, totals * roots.chances[:, None])
            work += done
        error = batches.mean(axis=1).std(axis=0, ddof=1) / np.sqrt(BATCHES)
        return Totals(batches.mean(axis=0), error, each_runs * BATCHES * self._situations), work
