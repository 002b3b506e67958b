"""Serving a planner that scores plans. Its engine is made when its first message arrives."""

from sip_ros.explain.plans.live.cycle import CyclePart, PlanningCycle
from sip_ros.explain.plans.live.explainer import PlansExplainer
from sip_ros.service.belief import Belief, Numbers
from sip_ros.service.config import Config
from sip_ros.service.engine import ActionIndex, Engine
from sip_ros.service.results import Results
from sip_ros.service.status import Refused, Status

MOST_PLANNERS = 64
_MOST_ACTIONS = 512  # past this, the plans that are no longer on offer are forgotten


class PlansEngine(Engine):
    """The users of one cycle stay in one batch, as they share a decision."""

    def __init__(self, name: str, config: Config) -> None:
        self._plans = PlansExplainer(name)
        super().__init__(self._plans, config)
        self._full, self._most = self._most // 4, 2**62
        self._cycle: PlanningCycle | None = None
        self._numbers = 0

    @property
    def numbers(self) -> int:
        return self._numbers

    def take_cost(self) -> tuple[float, int]:
        """None that a worker could take over: a cycle is valued as it is decoded."""
        return 0.0, 0

    def input_of(self, belief: Belief) -> Numbers:
        if not isinstance(part := belief.content, CyclePart) or part.cycle is None:
            raise Refused(
                Status.INVALID_BELIEF, f"{self._plans.name!r} is a planner that scores plans, not a model"
            )
        if part.cycle is not self._cycle:
            self._begin(part.cycle)
        return self._plans.ticket(part.cycle, part.user)

    def finish(self) -> list[tuple[Results, list[int]]]:
        self._numbers = 0
        return super().finish()

    def _begin(self, cycle: PlanningCycle) -> None:
        self._cycle, self._numbers = cycle, self._numbers + cycle.size
        is_known = self._plans.knows(cycle)
        if len(self._inputs) >= self._full or not is_known:
            self._evaluate()
        if not is_known:
            actions = tuple(dict.fromkeys(self._plans.actions + cycle.plans))  # so that each keeps its index
            if len(actions) > max(_MOST_ACTIONS, len(cycle.plans)):
                actions = cycle.plans
                self._windows.clear()
            self.explainer = self._plans = PlansExplainer(self._plans.name, actions)
            self.action_index = ActionIndex(actions)
