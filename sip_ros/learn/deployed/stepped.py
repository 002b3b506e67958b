"""What a learned policy's step returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Flags, Floats, Ints, Singles
from sip_ros.explain.influence.what_if import Outcomes


@dataclass(frozen=True, eq=False)
class Stepped:
    """A row per instance, or per step of a history. The fields mean what `Explanation`'s and `WhatIf`'s do."""

    probe: str
    state: Singles  # for the next step
    fault: Ints  # non-zero for a bad observation, whose numbers are all zero
    action: NDArray[Any]
    action_index: Ints
    taken: Ints  # the action whose influence is given
    q: Floats
    baseline_q: Floats  # the Q-learned values with nothing revealed, from which the shares are measured
    subsets: Floats
    shares: Floats
    opacity: Floats
    error: Floats  # twice the standard deviation of the members' shares, for the feature where it is largest
    cannot_tell: Flags
    influence: Floats
    outcomes: Outcomes

    @property
    def value(self) -> Floats:
        return np.asarray(self.q.max(axis=1, initial=-np.inf))

    @property
    def total(self) -> Floats:
        return self.subsets[:, -1]

    @property
    def q_error(self) -> Floats:
        return self.error

    @property
    def discourages(self) -> Flags:
        return self.outcomes.discourages

    @property
    def likely_action(self) -> Ints:
        return self.outcomes.likely

    @property
    def ceiling(self) -> Floats:
        """Zero: without a model, what knowing everything always would add is not known."""
        return np.zeros(len(self.q))

    policy_gap = standard_error = ceiling
