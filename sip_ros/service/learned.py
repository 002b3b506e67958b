"""Serving a learned policy, whose input is the history of observations and actions."""

from collections.abc import Iterator, Mapping

import numpy as np

from sip_ros.arrays import Floats, Ints, with_rows
from sip_ros.explain.explainer import Answer, Explainer
from sip_ros.explain.forms.named import Flattened
from sip_ros.service.batch import Batch
from sip_ros.service.belief import Belief
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.engine import Engine, Input
from sip_ros.service.instances import REPEAT, RESTART
from sip_ros.service.results import UNKNOWN_ACTION, Results
from sip_ros.service.status import NAME_LIMIT, Refused, Status

_MISSED = "a learned policy needs every step, and one was missed; it resumes when `step` starts again at 1"


class LearnedEngine(Engine):
    """Keeps each instance's recurrent state in its slot. One lookup holds at most one step of each."""

    reads_flat = False

    def __init__(self, explainer: Explainer, config: Config) -> None:
        super().__init__(explainer, config)
        # The states on either side of each slot's latest step.
        self._before = self._after = explainer.start(0)
        self._broken: set[int] = set()

    def input_of(self, belief: Belief) -> Input:
        observation = np.asarray(belief.observation, np.float64)
        if len(observation) != self.explainer.input_size or not np.isfinite(observation).all():
            fault = self.explainer.describe_fault(observation)
        elif self.action_index[belief.action] == UNKNOWN_ACTION:
            fault = f"unknown action {belief.action[:NAME_LIMIT]!r}; use one of {', '.join(self.explainer.actions)}"
        else:
            return Flattened(observation, False)
        raise Refused(Status.INVALID_BELIEF, fault)

    def look_up(
        self, batch: Batch, places: Ints, given: Mapping[int, Input], slots: int, refusals: dict[int, Refused]
    ) -> Iterator[Results]:
        waiting: dict[int, int] = {}  # places, by slot
        columns = batch.rows[places][:, [wire.SLOT, wire.ADVANCE, wire.STEP]].tolist()
        for place, (slot, advance, step) in zip(places.tolist(), columns, strict=True):
            if slot in waiting:
                yield self._evaluate(batch, np.array([*waiting.values()]), given, slots)
                waiting.clear()
            if advance == RESTART:
                self._broken.discard(slot)
            elif step == 0 or advance not in (REPEAT, 1):  # one that counts from 0 has missed its first step
                self._broken.add(slot)
            if step == 0:
                refusals[place] = Refused(
                    Status.INVALID_BELIEF, "a learned policy needs `step`, counted from 1"
                )
            elif slot in self._broken:
                refusals[place] = Refused(Status.MISSED_STEP, _MISSED)
            else:
                waiting[slot] = place
        if waiting:
            yield self._evaluate(batch, np.array([*waiting.values()]), given, slots)

    def _step(self, inputs: Floats, actions: Ints, rows: Ints, slots: int) -> Answer:
        before = self._before = with_rows(self._before, slots)
        after = self._after = with_rows(self._after, slots)
        own, advance = rows[:, wire.SLOT], rows[:, wire.ADVANCE]
        moved, started = own[advance > 0], own[advance == RESTART]
        before[moved] = after[moved]
        before[started] = self.explainer.start(len(started))
        answer = self.explainer.step(before[own], inputs, actions, self.probe, floor=self._floor)
        after[own] = answer.state
        self._broken.update(own[answer.fault != 0].tolist())
        return answer
