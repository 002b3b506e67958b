"""A solved MDP, which says why it acts as it does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sip_ros.errors import InputError
from sip_ros.explain.why.named_state import Named, named_state, start_states
from sip_ros.explain.why.sufficient import Reasoner, Why
from sip_ros.model.factored import Model
from sip_ros.solve.mdp.solution import MdpSolution


class Plan:
    """The optimal policy of an MDP, on all that can be reached from `states`: by default, from its start.

    `steps` is the number of decisions, by default the model's horizon; with neither there is no end.
    """

    def __init__(self, model: Model, states: Sequence[Named] = (), *, steps: int | None = None) -> None:
        if model.hidden:
            hidden = ", ".join(feature.name for feature in model.hidden)
            raise InputError(f"{model.name} is not an MDP, since it hides {hidden}; build tables for it")
        if states:
            starts = np.array([named_state(model, state) for state in states])
        else:
            starts = start_states(model, range(len(model.variables)))
        self.model = model
        self.solution = MdpSolution(model, starts, model.horizon if steps is None else steps)
        self._reasoner = Reasoner(model, self.solution.scenarios)

    def why(
        self,
        state: Named | None = None,
        versus: str | None = None,
        *,
        steps_left: int | None = None,
        brief: bool = False,
    ) -> Why:
        """A state or a number of steps that the plan does not cover is solved afresh, which takes longer."""
        values, solution = named_state(self.model, state or {}), self.solution
        steps = solution.horizon if steps_left is None else steps_left
        if not solution.covers(values, steps):
            solution = MdpSolution(self.model, values[None], steps)
        return self._reasoner.why(solution.occupancies(values, steps), versus, brief=brief)
