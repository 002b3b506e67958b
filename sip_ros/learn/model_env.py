"""One of our models as a Gymnasium environment.

An observation is each sensor's value (-1 before the first reading), then each observed feature's value.
"""

from __future__ import annotations

import numpy as np
from gymnasium import spaces

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.learn.vectorised import Array, Single, Vectorised
from sip_ros.learn.wrapper import Task
from sip_ros.model.factored import Model
from sip_ros.model.flat import Flat, flatten, strides
from sip_ros.model.simulate import Simulator, final_states

LONGEST = 40
LINGER = 0.5  # a planner goes on publishing in a final state, so episodes stay there for a while too


class ModelEnvs(Vectorised):
    def __init__(self, model: Model, copies: int = 256, longest: int = LONGEST) -> None:
        self.model, self.flat = model, flatten(model)
        self.simulator = Simulator(self.flat)
        self._observed = [number for number, feature in enumerate(model.features) if feature.observed]
        self._sensors = np.array([len(sensor.values) for sensor in model.sensors], np.int64)
        self._strides = np.array(strides(self._sensors.tolist()), np.int64)
        sizes = [*(self._sensors + 1), *(len(model.features[number].values) for number in self._observed)]
        if not sizes:
            raise InputError(f"{model.name} has no sensor and no observed feature, so no input to learn from")
        task = Task(
            model.name,
            {feature.name: spaces.Discrete(len(feature.values)) for feature in model.hidden},
            model.discount,
            model.actions,
            model=model,
        )
        space = spaces.MultiDiscrete(sizes, start=[-1] * len(self._sensors) + [0] * len(self._observed))
        super().__init__(task, space, len(model.actions), copies, model.horizon or longest)
        self.final = plainly_final(self.flat)
        self.states = np.zeros(copies, np.int64)
        self._readings = np.zeros((copies, len(self._sensors)), np.int64)

    def restart(self, which: Flags) -> None:
        self.states[which] = self.np_random.choice(self.model.states, int(which.sum()), p=self.flat.start)
        self._readings[which] = -1

    def advance(self, actions: Ints) -> tuple[Floats, Flags]:
        rewards = self.flat.reward[actions, self.states]
        self.states, readings = self.simulator.step(self.states, actions, self.np_random)
        self._readings = readings[:, None] // self._strides % self._sensors
        return rewards, self.final[self.states] & (self.np_random.random(self.num_envs) >= LINGER)

    def observe(self) -> tuple[Array, dict[str, Array]]:
        codes = self.flat.codes[:, self.states]
        pairs = zip(self.model.features, codes, strict=True)
        hidden = {feature.name: values for feature, values in pairs if not feature.observed}
        return np.hstack((self._readings, codes[self._observed].T)), hidden


def model_env(model: Model) -> Single:
    """One copy, for tools that take an ordinary environment."""
    return Single(ModelEnvs(model, 1))


def plainly_final(flat: Flat) -> Flags:
    """The states in which the observed features alone show that no reward can ever follow."""
    return ~np.isin(flat.observed, flat.observed[~final_states(flat)])
