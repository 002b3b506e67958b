"""A built-in model as the drive's ground truth, and a POMDP that tracks it."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.tables import Tables
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator

HOLD = 0  # in every built-in model, the action that stands still
LEAD = 2  # steps by which traffic is drawn in advance, so that it can be seen coming


class Process:
    """One model's dynamics. They are tiny, so they are held dense."""

    def __init__(self, tables: Tables, rng: np.random.Generator) -> None:
        self.tables, self.model, self.rng = tables, tables.model, rng
        self.flat = flat = flatten(self.model)
        shape = (len(self.model.actions), len(flat.start), -1)
        self.moves: Floats = flat.transition.toarray().reshape(shape)
        self.reads: Floats = flat.sensing.toarray().reshape(shape)
        self.values = [
            {
                feature.name: feature.values[code]
                for feature, code in zip(self.model.features, codes, strict=True)
            }
            for codes in flat.codes.T
        ]
        self._has = {
            (feature.name, value): codes == code
            for feature, codes in zip(self.model.features, flat.codes, strict=True)
            for code, value in enumerate(feature.values)
        }
        self._filter = Simulator(flat)

    def draw(self, chances: Floats, given: Mapping[str, str] | None = None) -> int:
        """An index by its chance; for a state, among those with the given values of features."""
        for setting in (given or {}).items():
            chances = chances * self._has[setting]
        reached = chances.cumsum()
        return int(reached.searchsorted(self.rng.random() * reached[-1], side="right"))

    def observe(self, pomdps: Sequence["Pomdp"]) -> None:
        """Finish the step that each is in: one batched Bayes update."""
        taken, readings, states = np.array([(p.taken, p.reading, p.next_state) for p in pomdps]).T
        seen = self.flat.observed[states].astype(np.int64)
        beliefs, _ = self._filter.update(np.array([p.belief for p in pomdps]), taken, readings, seen)
        sensors = np.unravel_index(readings, [len(sensor.values) for sensor in self.model.sensors])
        observations = np.array([*sensors, seen], np.float32).T.copy()
        for pomdp, belief, observation in zip(pomdps, beliefs, observations, strict=True):
            pomdp.state, pomdp.belief, pomdp.observation = pomdp.next_state, belief, observation
            pomdp.step += 1


class Exogenous:
    """A feature that no action affects. It outlives the POMDPs that track it, and several may do so."""

    def __init__(self, process: Process, feature: str) -> None:
        self._process, self._feature = process, feature
        self._state = process.draw(process.flat.start)
        self.values = deque([process.values[self._state][feature]], maxlen=LEAD + 1)  # from now on
        for _ in range(LEAD):
            self.advance()

    def advance(self) -> None:
        self._state = self._process.draw(self._process.moves[HOLD, self._state])
        self.values.append(self._process.values[self._state][self._feature])


class Pomdp:
    """One instance. Its policy sees `belief`; only the world sees `state`."""

    def __init__(self, name: str, process: Process) -> None:
        self.name, self.process = name, process
        self.action = ""
        self.binding = False
        self.begin({})

    def begin(self, given: Mapping[str, str]) -> None:
        process = self.process
        self.state = self.next_state = process.draw(process.flat.start, given)
        self.belief = process.flat.start
        unread = [-1] * len(process.model.sensors)
        self.observation = np.array([*unread, process.flat.observed[self.state]], np.float32)
        self.step = 1
        self.taken = self.reading = 0

    def act(self, action: int, given: Mapping[str, str]) -> None:
        """Draw where the world goes, and what the sensors will read there."""
        self.taken = action
        self.next_state = self.process.draw(self.process.moves[action, self.state], given)
        self.reading = self.process.draw(self.process.reads[action, self.next_state])

    @property
    def now(self) -> dict[str, str]:
        return self.process.values[self.state]

    @property
    def next(self) -> dict[str, str]:
        return self.process.values[self.next_state]
