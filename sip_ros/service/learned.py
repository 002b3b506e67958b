"""Serving a learned policy, whose input is the history of observations and actions."""

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.explainer import Answer, Explainer
from sip_ros.explain.forms.named import Flattened
from sip_ros.service.belief import Belief, Numbers
from sip_ros.service.config import Config
from sip_ros.service.engine import Engine
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.status import NAME_LIMIT, Refused, Status
from sip_ros.service.window import ADVANCE, REPEAT, RESTART, SLOT, Row, with_rows

_MISSED = "a learned policy needs every step, and one was missed; it resumes when `step` starts again at 1"


class LearnedEngine(Engine):
    """Keeps each instance's recurrent state in its slot. A batch holds at most one step of each."""

    def __init__(self, explainer: Explainer, config: Config) -> None:
        super().__init__(explainer, config)
        # The states on either side of each slot's latest step.
        self._before = self._after = explainer.start(0)
        self._waiting: set[int] = set()
        self._broken: set[int] = set()

    def input_of(self, belief: Belief) -> Numbers:
        observation = np.asarray(belief.observation, np.float64)
        if len(observation) != self.explainer.input_size or not np.isfinite(observation).all():
            fault = self.explainer.describe_fault(observation)
        elif self.action_index[belief.action] == UNKNOWN_ACTION:
            fault = f"unknown action {belief.action[:NAME_LIMIT]!r}; use one of {', '.join(self.explainer.actions)}"
        else:
            return observation
        raise Refused(Status.INVALID_BELIEF, fault)

    def add(self, values: Numbers | Flattened, step: int, row: Row) -> None:
        slot, advance = row[SLOT], row[ADVANCE]
        if slot in self._waiting:
            self._evaluate()
        if step == 0:  # a publisher that counts from 0 has then missed its first step
            self._broken.add(slot)
            raise Refused(Status.INVALID_BELIEF, "a learned policy needs `step`, counted from 1")
        if step == 1 and advance == RESTART:
            self._broken.discard(slot)
        elif advance not in (REPEAT, 1):
            self._broken.add(slot)
        if slot in self._broken:
            raise Refused(Status.MISSED_STEP, _MISSED)
        super().add(values, step, row)
        self._waiting.add(slot)

    def _step(self, inputs: Floats, actions: Ints, rows: Ints) -> Answer:
        self._waiting.clear()
        before = self._before = with_rows(self._before, self._slots)
        after = self._after = with_rows(self._after, self._slots)
        slots = rows[:, SLOT]
        moved, started = slots[rows[:, ADVANCE] > 0], slots[rows[:, ADVANCE] == RESTART]
        before[moved] = after[moved]
        before[started] = self.explainer.start(len(started))
        answer = self.explainer.step(before[slots], inputs, actions, self.probe, floor=self._floor)
        after[slots] = answer.state
        self._broken.update(slots[answer.fault != 0].tolist())
        return answer
