"""Serving a planner that scores plans. Its engine is made when its first message arrives."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import cast

from sip_ros.arrays import Ints
from sip_ros.explain.explainer import OWN_ACTION
from sip_ros.explain.forms.named import Flattened
from sip_ros.explain.plans.live.cycle import CyclePart, PlanningCycle
from sip_ros.explain.plans.live.explainer import PlansExplainer
from sip_ros.service.batch import Batch
from sip_ros.service.belief import Belief
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.engine import MOST_ROWS, ActionIndex, Engine, Input
from sip_ros.service.results import Results
from sip_ros.service.status import Refused, Status

MOST_PLANNERS = 64
_MOST_ACTIONS = 512  # past this, the plans that are no longer on offer are forgotten


class PlansEngine(Engine):
    """The users of one cycle stay in one lookup, as they share a decision."""

    reads_flat = False

    def __init__(self, name: str, config: Config) -> None:
        self._plans = PlansExplainer(name)
        super().__init__(self._plans, config)

    def take_cost(self) -> tuple[float, int]:
        """None that a worker could take over: a cycle is valued as it is decoded."""
        return 0.0, 0

    def input_of(self, belief: Belief) -> Input:
        if not isinstance(part := belief.content, CyclePart) or part.cycle is None:
            raise Refused(
                Status.INVALID_BELIEF, f"{self._plans.name!r} is a planner that scores plans, not a model"
            )
        return part

    def look_up(
        self, batch: Batch, places: Ints, given: Mapping[int, Input], slots: int, refusals: dict[int, Refused]
    ) -> Iterator[Results]:
        numbers, tickets, done = batch.rows[places, wire.NUMBER].tolist(), dict[int, Input](), 0
        parts = cast(Mapping[int, CyclePart], given)
        for cycle, own in groupby(enumerate(numbers), lambda pair: cast(PlanningCycle, parts[pair[1]].cycle)):
            is_known = self._plans.knows(cycle)
            if tickets and (len(tickets) >= MOST_ROWS // 4 or not is_known):
                yield self._evaluate(batch, places[done : done + len(tickets)], tickets, slots)
                tickets, done = {}, done + len(tickets)
            if not is_known:
                self._learn(cycle)
            for at, number in own:
                tickets[number] = Flattened(self._plans.ticket(cycle, parts[number].user), False)
                if (row := batch.rows[places[at]])[wire.ACTION] != OWN_ACTION:
                    row[wire.ACTION] = self.action_index[batch.kinds[row[wire.KIND]].action]
        yield self._evaluate(batch, places[done:], tickets, slots)

    def _learn(self, cycle: PlanningCycle) -> None:
        actions = tuple(dict.fromkeys(self._plans.actions + cycle.plans))  # so that each keeps its index
        if len(actions) > max(_MOST_ACTIONS, len(cycle.plans)):
            actions = cycle.plans
            self._windows.clear()
        self.explainer = self._plans = PlansExplainer(self._plans.name, actions)
        self.action_index = ActionIndex(actions)
