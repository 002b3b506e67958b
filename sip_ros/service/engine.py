"""Looking up one model's beliefs together.

Beliefs gather in a batch, which is evaluated when one of its results is first wanted: on every tick in the
node, and once in thousands of beliefs in a replay. The numbers are the same either way.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.model.wording import spelled
from sip_ros.service.config import Config
from sip_ros.service.status import Refused, Status
from sip_ros.service.window import ACTION, JOINED, RESTART, Window, Windows

Derived = TypeVar("Derived")

NO_ACTION, UNKNOWN_ACTION = -1, -2
_MOST_ROWS = 4096
_MOST_NUMBERS = 2_000_000


def has_tables(model: Any) -> bool:
    """Or else it is a learned policy."""
    return not hasattr(model, "observation_size")


@dataclass(frozen=True, eq=False)
class Results:
    """A row for each belief of a batch. Where `fault` is set, the row's other numbers mean nothing."""

    inputs: Floats  # the probabilities, or a learned policy's observations
    explanation: Any  # as `Tables.lookup` returns it
    fault: Flags
    planner_action: Ints  # an index, NO_ACTION or UNKNOWN_ACTION
    what_if: Any  # as `Tables.what_if` returns it
    window: Window

    @property
    def likely_action(self) -> Ints:
        return cast(Ints, self.what_if.likely_action)

    @cached_property
    def statuses(self) -> dict[int, Status]:
        """Of the rows that are not OK."""
        unclear = dict.fromkeys(self.explanation.cannot_tell.nonzero()[0].tolist(), Status.CANNOT_TELL)
        return unclear | dict.fromkeys(self.fault.nonzero()[0].tolist(), Status.INVALID_BELIEF)

    @cached_property
    def unknown_action(self) -> Flags:
        """The planner named an action that is not the model's."""
        return np.asarray(self.planner_action == UNKNOWN_ACTION)

    @cached_property
    def action_differs(self) -> Flags:
        found, rows = self.explanation, np.arange(len(self.fault))
        loss = np.abs(found.q[rows, found.action_index] - found.q[rows, self.planner_action.clip(min=0)])
        differs: Flags = self.unknown_action | ((self.planner_action >= 0) & (loss > found.q_error))
        return differs


class ActionIndex(dict[str, int]):
    """The index of each action, by its name in any letter case. The exact name wins where two differ only so."""

    def __init__(self, actions: Sequence[str]) -> None:
        super().__init__({"": NO_ACTION} | {name: index for index, name in enumerate(actions)})
        self._actions = actions

    def __missing__(self, name: str) -> int:
        return self.get(spelled(name, self._actions), UNKNOWN_ACTION)


class Batch:
    """Beliefs of one model, in the order of their arrival."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.model = engine.model
        self.probe = engine.probe
        self.inputs: list[Any] = []
        self.rows: list[int] = []  # four numbers for each input: see `window`
        self.evaluated: Results | None = None
        self._derived: dict[Any, Any] = {}

    def derived(self, derive: Callable[[Batch], Derived]) -> Derived:
        """What a function makes of this batch's results, computed once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(Derived, self._derived[derive])

    @property
    def results(self) -> Results:
        if self.evaluated is None:
            self.engine.evaluate()
        assert self.evaluated is not None
        return self.evaluated


class Engine:
    """Serves one model from its tables."""

    def __init__(self, model: Any, config: Config) -> None:
        self.model = model
        self.probe: str = model.resolve(config.probe or None)
        self.hashes = ("", model.model_hash)  # that a belief may have
        self.action_index = ActionIndex(model.actions)
        self.apart = False  # its beliefs are looked up elsewhere: see `slow`
        self._cost = (0.0, 0)
        self._size = self._input_size()
        self._most = max(1, min(_MOST_ROWS, _MOST_NUMBERS // max(self._size, 1)))
        self._floor = config.floor
        self._windows = Windows(len(model.features), config.window)
        self._slots = 0
        self._free: list[int] = []
        self._open: Batch | None = None

    def retune(self, config: Config) -> None:
        self.evaluate()
        self._floor, self._cost = config.floor, (0.0, 0)
        if (probe := self.model.resolve(config.probe or None)) != self.probe:
            self.probe = probe
            self._windows.clear()

    def take_cost(self) -> tuple[float, int]:
        """Seconds of CPU and the beliefs that they looked up, since this was last asked."""
        cost, self._cost = self._cost, (0.0, 0)
        return cost

    def take_slot(self) -> int:
        if self._free:
            return self._free.pop()
        self._slots += 1
        return self._slots - 1

    def release(self, slot: int) -> None:
        self._free.append(slot)

    def input_of(self, belief: Any) -> Any:
        probabilities = belief.probabilities
        if len(probabilities) != self._size:
            raise Refused(Status.INVALID_BELIEF, self.describe_fault(np.asarray(probabilities, np.float64)))
        return probabilities

    def describe_fault(self, row: Floats) -> str:
        return str(self.model.describe_fault(row))

    def add(self, values: Any, step: int, row: tuple[int, int, int, int]) -> Batch:
        """Queue one input as the last row of the batch that is returned."""
        batch = self._open
        if batch is None or len(batch.inputs) >= self._most:
            self.evaluate()
            batch = self._open = Batch(self)
        batch.inputs.append(values)
        batch.rows += (*row[:3], JOINED) if row[3] == RESTART and step != 1 else row
        return batch

    def evaluate(self) -> None:
        """Close the open batch, and give it its results."""
        batch, self._open = self._open, None
        if batch is None:
            return
        rows = np.array(batch.rows, np.int64).reshape(-1, 4)
        actions = rows[:, ACTION].copy()
        inputs = np.array(batch.inputs, np.float64)
        rows[actions < 0, ACTION] = NO_ACTION
        start = time.thread_time()
        explanation, what_if, fault = self._look_up(inputs, rows)
        self._cost = (self._cost[0] + time.thread_time() - start, self._cost[1] + len(rows))
        rows[fault, ACTION] = NO_ACTION
        influence = np.ascontiguousarray(what_if.influence, np.float64)
        blamed = what_if.outcomes.holds_back(actions) & (explanation.opacity > 0)
        window = self._windows.slide(rows, self._slots, influence, blamed)
        batch.evaluated = Results(inputs, explanation, fault, actions, what_if, window)
        batch.inputs, batch.rows = [], []

    def _input_size(self) -> int:
        return int(self.model.states)

    def _look_up(self, inputs: Floats, rows: Ints) -> tuple[Any, Any, Flags]:
        """The explanation, what would be done if each feature were known, and which rows are faulty."""
        explanation = self.model.lookup(inputs, self.probe, floor=self._floor)
        return (
            explanation,
            self.model.what_if(inputs, rows[:, ACTION].copy(), self.probe),
            explanation.fault != 0,
        )
