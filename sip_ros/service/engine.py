"""Looking up one explainer's beliefs together: on every tick in the node, and once in thousands in a replay.

The numbers are the same either way.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from sip_ros.arrays import Bytes, Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain import shares
from sip_ros.explain.explainer import NO_ACTION, OWN_ACTION, Answer, Explainer
from sip_ros.explain.forms.named import Flattened, Local
from sip_ros.explain.plans.live.cycle import CyclePart
from sip_ros.explain.tables import Tables
from sip_ros.jit import kernel
from sip_ros.model.wording import spelled
from sip_ros.service.batch import Batch
from sip_ros.service.belief import Belief
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.results import UNKNOWN_ACTION, Results
from sip_ros.service.status import Refused, Status
from sip_ros.service.steps import Steps
from sip_ros.service.window import Windows

Input: TypeAlias = Flattened | Local | CyclePart

MOST_ROWS = 4096
_MOST_NUMBERS = 2_000_000
_INVALID, _CANNOT_TELL = int(Status.INVALID_BELIEF), int(Status.CANNOT_TELL)


class ActionIndex(dict[str, int]):
    """The index of each action, by its name in any letter case. The exact name wins where two differ only so."""

    def __init__(self, actions: Sequence[str]) -> None:
        super().__init__({"": NO_ACTION} | {name: index for index, name in enumerate(actions)})
        self._actions = actions

    def __missing__(self, name: str) -> int:
        return self.get(spelled(name, self._actions), UNKNOWN_ACTION)


class Engine:
    """Serves an explainer that needs no history."""

    reads_flat = True  # a belief's `probabilities` are its input

    def __init__(self, explainer: Explainer, config: Config) -> None:
        self.explainer = explainer
        self.probe = explainer.resolve(config.probe or None)
        self.action_index = ActionIndex(explainer.actions)
        self.apart = False  # its beliefs are looked up elsewhere: see `slow`
        self._cost = (0.0, 0)
        self._floor = config.floor
        self._windows = Windows(len(explainer.features), config.window)
        self._steps = Steps(explainer)

    def retune(self, config: Config) -> None:
        self._floor, self._cost = config.floor, (0.0, 0)
        if (probe := self.explainer.resolve(config.probe or None)) != self.probe:
            self.probe = probe
            self._windows.clear()

    def take_cost(self) -> tuple[float, int]:
        """Seconds of CPU and the beliefs that they looked up, since this was last asked."""
        cost, self._cost = self._cost, (0.0, 0)
        return cost

    def accepts(self, model_hash: str) -> bool:
        ours = self.explainer.model_hash
        return not ours or model_hash.strip().lower() in ("", ours)

    def input_of(self, belief: Belief) -> Input:
        """Of a belief that is not plain. Raise Refused if it is none."""
        if isinstance(belief.content, Mapping) and isinstance(self.explainer, Tables):
            try:
                return self.explainer.flattener.localise(belief.content)
            except InputError as error:
                raise Refused(Status.INVALID_BELIEF, str(error)) from None
        if isinstance(belief.content, CyclePart):
            raise Refused(
                Status.INVALID_BELIEF, f"a model is called {belief.model!r} too; rename the planner"
            )
        raise Refused(Status.INVALID_BELIEF, self.explainer.describe_fault(np.asarray(belief.probabilities)))

    def look_up(
        self, batch: Batch, places: Ints, given: Mapping[int, Input], slots: int, refusals: dict[int, Refused]
    ) -> Iterator[Results]:
        """These rows of the batch, in order. Those that are in no `Results` go into `refusals`, by place."""
        most = max(1, min(MOST_ROWS, _MOST_NUMBERS // self.explainer.input_size))
        for first in range(0, len(places), most):
            yield self._evaluate(batch, places[first : first + most], given, slots)

    def _evaluate(self, batch: Batch, places: Ints, given: Mapping[int, Input], slots: int) -> Results:
        rows, inputs, actions = _gather(batch.data, batch.rows, places, self.explainer.input_size)
        assumed = np.zeros(len(rows), np.bool_) if given else None
        if assumed is not None:
            for row, number in enumerate(rows[:, wire.NUMBER].tolist()):
                if isinstance(flat := given.get(number), Flattened):
                    inputs[row], assumed[row] = flat
                elif isinstance(flat, Local):
                    own, assumed[row] = inputs[row], flat.assumed
                    own.fill(0)
                    own[flat.states] = flat.weights
        start = time.thread_time()
        answer = self._step(inputs, actions, rows, slots)
        self._cost = (self._cost[0] + time.thread_time() - start, self._cost[1] + len(rows))
        if assumed is not None:
            answer.assumed_joint = assumed
        outcomes = answer.outcomes
        hesitating = outcomes.holds_back(answer.taken)
        status, unusable, named, acted, acting, differs, brightest, gists = _assess(
            rows, answer.rows, answer.taken, answer.q_error, outcomes.likely, hesitating
        )
        window = self._windows.slide(rows, slots, acted, acting, answer.influence, hesitating)
        stance, steps = self.explainer.stance(inputs, answer), self._steps.follow(answer, rows, slots)
        return Results(
            self.explainer, batch, places, rows, inputs, answer, status, unusable, named, acted, acting, differs,
            hesitating, brightest, gists, window, stance, *steps,
        )  # fmt: skip

    def _step(self, inputs: Floats, actions: Ints, rows: Ints, slots: int) -> Answer:
        explainer = self.explainer
        return explainer.step(explainer.start(len(inputs)), inputs, actions, self.probe, floor=self._floor)


@kernel
def _gather(data: Bytes, table: Ints, places: Ints, size: int) -> tuple[Ints, Floats, Ints]:
    """These rows, their probabilities where they have as many, and their actions as an explainer takes them."""
    rows, actions = np.empty((len(places), wire.COLUMNS), np.int64), np.empty(len(places), np.int64)
    inputs = np.empty((len(places), size))
    for k in range(len(places)):
        row, into = table[places[k]], inputs[k].view(np.uint8)
        for column in range(wire.COLUMNS):
            rows[k, column] = row[column]
        actions[k] = NO_ACTION if row[wire.ACTION] == UNKNOWN_ACTION else row[wire.ACTION]
        given = data[row[wire.PROBABILITIES] :]
        for byte in range(8 * size if row[wire.PROBABILITIES + 1] == size else 0):
            into[byte] = given[byte]
    return rows, inputs, actions


@kernel
def _assess(
    rows: Ints, found: Floats, taken: Ints, q_error: Floats, likely: Ints, hesitating: Flags
) -> tuple[Ints, Ints, Ints, Ints, Flags, Flags, Floats, Ints]:
    """The columns of `Results`. `hesitating` comes as where knowing would have a fair chance of changing the action."""
    n, features = hesitating.shape
    status, planner_action, acted = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    acting, differs, unusable, bad = np.empty(n, np.bool_), np.empty(n, np.bool_), np.empty(n, np.int64), 0
    gists, most = np.empty((n, 4 + features), np.int64), np.empty(n)
    for k in range(n):
        named, opacity = rows[k, wire.ACTION], found[k, shares.SHARES + features :]
        q, is_unknown = opacity[features:], named == UNKNOWN_ACTION
        fault = _INVALID if found[k, shares.FAULT] else rows[k, wire.STATUS]
        status[k], unusable[bad] = fault or _CANNOT_TELL * (found[k, shares.CANNOT_TELL] != 0), k
        bad += fault != 0
        planner_action[k], acted[k] = (
            NO_ACTION if named == OWN_ACTION else named,
            -1 if is_unknown else taken[k],
        )
        acting[k] = (named >= 0 or named == OWN_ACTION) and not fault
        differs[k] = is_unknown or abs(q[int(found[k, shares.ACTION])] - q[taken[k]]) > q_error[k]
        gist, brightest = gists[k], 0
        for feature in range(features):
            hesitating[k, feature] &= acting[k] and opacity[feature] > 0
            gist[4 + feature] = likely[k, feature] if opacity[feature] > 0 else -1
            brightest = feature if opacity[feature] > opacity[brightest] else brightest
        gist[0], gist[1], gist[2], gist[3] = status[k], found[k, shares.ACTION], planner_action[k], brightest
        most[k] = opacity[brightest] if features else 0.0
    return status, unusable[:bad], planner_action, acted, acting, differs, most, gists
