"""The plumbing of a simulator that steps all its copies with array operations."""

from __future__ import annotations

from abc import ABC, abstractmethod

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.learn.wrapper import HIDDEN, Info, Task

Array = NDArray[np.generic]


class Vectorised(VectorEnv[Array, Array, Array], ABC):
    """A copy whose episode has ended starts another at the next step, as Gymnasium's own vectors do."""

    def __init__(
        self, task: Task, observation_space: spaces.Space[Array], actions: int, copies: int, longest: int
    ) -> None:
        self.num_envs, self.longest = copies, longest
        self.metadata = {HIDDEN: task, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = observation_space, spaces.Discrete(actions)
        self.observation_space = batch_space(self.single_observation_space, copies)
        self.action_space = batch_space(self.single_action_space, copies)
        self._ended, self._steps = np.ones(copies, np.bool_), np.zeros(copies, np.int64)

    @abstractmethod
    def restart(self, which: Flags) -> None:
        """Draw a first state for these copies."""

    @abstractmethod
    def advance(self, actions: Ints) -> tuple[Floats, Flags]:
        """Move every copy; the rewards, and which episodes have terminated."""

    @abstractmethod
    def observe(self) -> tuple[Array, dict[str, Array]]:
        """The observations, and each hidden feature's values."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.restart(np.ones(self.num_envs, np.bool_))
        self._ended[:], self._steps[:] = False, 0
        observations, hidden = self.observe()
        return observations, {HIDDEN: hidden}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        rewards, terminated = self.advance(np.asarray(actions, np.int64))
        going = ~self._ended
        if not going.all():
            self.restart(self._ended)
        self._steps = (self._steps + 1) * going
        terminated, truncated = terminated & going, self._steps >= self.longest
        self._ended = terminated | truncated
        observations, hidden = self.observe()
        return observations, rewards * going, terminated, truncated, {HIDDEN: hidden}


class Single(gymnasium.Env[Array, int]):
    """A vector of one copy, as an ordinary environment."""

    def __init__(self, vector: Vectorised) -> None:
        self._vector = vector
        self.metadata = {HIDDEN: vector.metadata[HIDDEN]}
        self.observation_space, self.action_space = (
            vector.single_observation_space,
            vector.single_action_space,
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        observations, info = self._vector.reset(seed=seed)
        return observations[0], _first(info)

    def step(self, action: int) -> tuple[Array, float, bool, bool, Info]:
        observations, rewards, terminated, truncated, info = self._vector.step(np.array([action]))
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), _first(info)


def _first(info: Info) -> Info:
    return {HIDDEN: {name: values[0] for name, values in info[HIDDEN].items()}}
