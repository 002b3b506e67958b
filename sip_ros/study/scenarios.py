"""The behaviours that the paper's tables average over, and their two explanations."""

from typing import NamedTuple

import numpy as np

from sip_ros.advise.rollouts import affordable, live_steps, planner
from sip_ros.arrays import Floats, Ints
from sip_ros.explain.tables import Tables
from sip_ros.model.flat import flatten

LENGTH = 20  # steps in the longest scenario
SLIGHT = 1e-3  # bits of influence that count as none


class Behaviours(NamedTuple):
    """Each is the rest of a simulated run, from a random step on. Their steps stand one after another."""

    beliefs: Floats
    actions: Ints
    firsts: Ints


class Shares(NamedTuple):
    voi: Floats  # (scenarios, features), at the first belief
    ioi: Floats  # (scenarios, features), of the whole behaviour
    error: Floats  # (scenarios, 1), of `voi`

    def rankable(self) -> tuple[Floats, Floats]:
        """VoI and |IoI|, with zero for those too small to tell from it: their order would be noise."""
        return self.voi * (np.abs(self.voi) > self.error), np.abs(self.ioi) * (np.abs(self.ioi) > SLIGHT)


def sample_scenarios(tables: Tables, count: int, rng: np.random.Generator) -> Behaviours:
    flat = flatten(tables.model)
    steps = [*live_steps(flat, planner(tables), affordable(count, flat, LENGTH // 4), LENGTH, rng)]
    ends = np.maximum(np.sum([live for _, live in steps], axis=0), 1)
    begins, numbers = rng.integers(ends), np.arange(len(steps))
    kept = (begins[:, None] <= numbers) & (numbers < ends[:, None])
    beliefs = np.stack([step.beliefs for step, _ in steps], axis=1)[kept]
    actions = np.stack([step.actions for step, _ in steps], axis=1)[kept]
    return Behaviours(beliefs, actions, np.cumsum(ends - begins) - (ends - begins))


def shares_of(tables: Tables, scenarios: Behaviours, probe: str) -> Shares:
    explanation = tables.explain(scenarios.beliefs[scenarios.firsts], probe)
    per_step = tables.what_if(scenarios.beliefs, scenarios.actions, probe).influence
    return Shares(explanation.shares, np.add.reduceat(per_step, scenarios.firsts), explanation.error[:, None])
