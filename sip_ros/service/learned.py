"""Serving a learned policy, whose input is the history of observations and actions."""

from typing import Any

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.service.config import Config
from sip_ros.service.engine import UNKNOWN_ACTION, Batch, Engine
from sip_ros.service.status import NAME_LIMIT, Refused, Status
from sip_ros.service.window import ACTION, ADVANCE, REPEAT, RESTART, SLOT, with_rows

_MISSED = "a learned policy needs every step, and one was missed; it resumes when `step` starts again at 1"


class LearnedEngine(Engine):
    """Keeps each instance's recurrent state in its slot. A batch holds at most one step of each."""

    def __init__(self, model: Any, config: Config) -> None:
        super().__init__(model, config)
        self._before = self._after = model.start(0)  # the states on either side of each slot's latest step
        self._waiting: set[int] = set()
        self._broken: set[int] = set()

    def input_of(self, belief: Any) -> Any:
        observation = np.asarray(belief.observation, np.float64)
        if len(observation) != self._size or not np.isfinite(observation).all():
            fault = self.describe_fault(observation)
        elif self.action_index[belief.action] == UNKNOWN_ACTION:
            fault = (
                f"unknown action {belief.action[:NAME_LIMIT]!r}; use one of {', '.join(self.model.actions)}"
            )
        else:
            return observation
        raise Refused(Status.INVALID_BELIEF, fault)

    def add(self, values: Any, step: int, row: tuple[int, int, int, int]) -> Batch:
        slot, time, action, advance = row
        if slot in self._waiting:
            self.evaluate()
        if step == 0:  # a publisher that counts from 0 has then missed its first step
            self._broken.add(slot)
            raise Refused(Status.INVALID_BELIEF, "a learned policy needs `step`, counted from 1")
        if step == 1 and advance == RESTART:
            self._broken.discard(slot)
        elif advance not in (REPEAT, 1):
            self._broken.add(slot)
        if slot in self._broken:
            raise Refused(Status.MISSED_STEP, _MISSED)
        batch = super().add(values, step, (slot, time, action, advance))
        self._waiting.add(slot)
        return batch

    def _input_size(self) -> int:
        return int(self.model.observation_size)

    def _look_up(self, inputs: Floats, rows: Ints) -> tuple[Any, Any, Flags]:
        self._waiting.clear()
        before = self._before = with_rows(self._before, self._slots)
        after = self._after = with_rows(self._after, self._slots)
        slots = rows[:, SLOT]
        moved, started = slots[rows[:, ADVANCE] > 0], slots[rows[:, ADVANCE] == RESTART]
        before[moved] = after[moved]
        before[started] = self.model.start(len(started))
        stepped = self.model.step(
            before[slots], inputs, rows[:, ACTION].copy(), self.probe, floor=self._floor
        )
        after[slots] = stepped.state
        fault = stepped.fault != 0
        self._broken.update(slots[fault].tolist())
        return stepped, stepped, fault
