"""Looking up one explainer's beliefs together: on every tick in the node, and once in thousands in a replay.

The numbers are the same either way.
"""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.explainer import NO_ACTION, OWN_ACTION, Answer, Explainer
from sip_ros.explain.forms.named import Flattened
from sip_ros.explain.plans.live.cycle import CyclePart
from sip_ros.explain.tables import Tables
from sip_ros.model.wording import spelled
from sip_ros.service.belief import Belief, Numbers
from sip_ros.service.config import Config
from sip_ros.service.results import UNKNOWN_ACTION, Results
from sip_ros.service.status import Refused, Status
from sip_ros.service.steps import Steps
from sip_ros.service.window import ACTION, ADVANCE, JOINED, PLACE, RESTART, STALE, Row, Windows

_MOST_ROWS = 4096
_MOST_NUMBERS = 2_000_000


class ActionIndex(dict[str, int]):
    """The index of each action, by its name in any letter case. The exact name wins where two differ only so."""

    def __init__(self, actions: Sequence[str]) -> None:
        super().__init__({"": NO_ACTION} | {name: index for index, name in enumerate(actions)})
        self._actions = actions

    def __missing__(self, name: str) -> int:
        return self.get(spelled(name, self._actions), UNKNOWN_ACTION)


class Engine:
    """Serves an explainer that needs no history."""

    def __init__(self, explainer: Explainer, config: Config) -> None:
        self.explainer = explainer
        self.probe = explainer.resolve(config.probe or None)
        self.hashes = ("", explainer.model_hash)  # that a belief may have
        self.action_index = ActionIndex(explainer.actions)
        self.apart = False  # its beliefs are looked up elsewhere: see `slow`
        self._cost = (0.0, 0)
        self._most = max(1, min(_MOST_ROWS, _MOST_NUMBERS // max(explainer.input_size, 1)))
        self._floor = config.floor
        self._windows = Windows(len(explainer.features), config.window)
        self._steps = Steps(explainer)
        self._slots = 0
        self._free: list[int] = []
        self._inputs: list[Numbers] = []
        self._assumed: list[int] = []  # the inputs for which a joint was assumed
        self._rows: list[int] = []  # a `Row` for each input, end to end
        self._done: list[tuple[Results, list[int]]] = []

    def retune(self, config: Config) -> None:
        self._floor, self._cost = config.floor, (0.0, 0)
        if (probe := self.explainer.resolve(config.probe or None)) != self.probe:
            self.probe = probe
            self._windows.clear()

    def take_cost(self) -> tuple[float, int]:
        """Seconds of CPU and the beliefs that they looked up, since this was last asked."""
        cost, self._cost = self._cost, (0.0, 0)
        return cost

    @property
    def numbers(self) -> int:
        """In the inputs that were added since the last `finish`."""
        return (len(self._inputs) + sum(len(places) for _, places in self._done)) * self.explainer.input_size

    def take_slot(self) -> int:
        if self._free:
            return self._free.pop()
        self._slots += 1
        return self._slots - 1

    def release(self, slot: int) -> None:
        self._free.append(slot)

    def input_of(self, belief: Belief) -> Numbers | Flattened:
        if (
            belief.content is not None
            and isinstance(belief.content, Mapping)
            and isinstance(self.explainer, Tables)
        ):
            try:
                return self.explainer.flattener.flatten(belief.content)
            except InputError as error:
                raise Refused(Status.INVALID_BELIEF, str(error)) from None
        if isinstance(belief.content, CyclePart):
            raise Refused(
                Status.INVALID_BELIEF, f"a model is called {belief.model!r} too; rename the planner"
            )
        given = belief.probabilities
        if len(given) != self.explainer.input_size:
            raise Refused(Status.INVALID_BELIEF, self.explainer.describe_fault(np.asarray(given, np.float64)))
        return given

    def add(self, values: Numbers | Flattened, step: int, row: Row) -> None:
        if len(self._inputs) >= self._most:
            self._evaluate()
        if isinstance(values, Flattened):
            self._assumed += [len(self._inputs)] * values.assumed
            values = values.probabilities
        self._inputs.append(values)
        self._rows += row
        if row[ADVANCE] == RESTART and step != 1:
            self._rows[ADVANCE - len(row)] = JOINED

    def finish(self) -> list[tuple[Results, list[int]]]:
        """The results of all that was added since the last call, each with the PLACE of its rows."""
        self._evaluate()
        done, self._done = self._done, []
        return done

    def _evaluate(self) -> None:
        if not self._inputs:
            return
        inputs = np.concatenate(self._inputs, dtype=np.float64).reshape(len(self._inputs), -1)
        rows = np.fromiter(self._rows, np.int64, len(self._rows)).reshape(len(inputs), -1)
        self._inputs, self._rows = [], []
        named = rows[:, ACTION].copy()
        unknown, assumed = named == UNKNOWN_ACTION, named == OWN_ACTION
        start = time.thread_time()
        answer = self._step(inputs, np.where(unknown, NO_ACTION, named), rows)
        self._cost = (self._cost[0] + time.thread_time() - start, self._cost[1] + len(rows))
        if self._assumed:
            answer.assumed_joint, self._assumed = np.bincount(self._assumed, minlength=len(rows)) > 0, []

        status = answer.cannot_tell * np.int64(Status.CANNOT_TELL)
        status[stale := rows[:, STALE] != 0] = Status.STALE
        status[fault := answer.fault != 0] = Status.INVALID_BELIEF
        acting = ((named >= 0) | assumed) & ~(stale | fault)
        hesitating = answer.outcomes.holds_back(answer.taken) & (answer.opacity > 0) & acting[:, None]
        rows[:, ACTION] = np.where(acting, answer.taken, NO_ACTION)
        q, each = answer.q, np.arange(len(rows))
        loss = np.abs(q[each, answer.action_index] - q[each, answer.taken])
        results = Results(
            explainer=self.explainer,
            inputs=inputs,
            answer=answer,
            status=status,
            planner_action=np.where(assumed, NO_ACTION, named),
            acted=np.where(unknown, -1, answer.taken),
            acting=acting,
            action_differs=unknown | (loss > answer.q_error),
            hesitating=hesitating,
            window=self._windows.slide(rows, self._slots, answer.influence, hesitating, assumed),
            stance=self.explainer.stance(inputs, answer),
            surprises=self._steps.surprises(inputs, rows, self._slots),
        )
        self._done.append((results, rows[:, PLACE].tolist()))

    def _step(self, inputs: Floats, actions: Ints, rows: Ints) -> Answer:
        explainer = self.explainer
        return explainer.step(explainer.start(len(inputs)), inputs, actions, self.probe, floor=self._floor)
