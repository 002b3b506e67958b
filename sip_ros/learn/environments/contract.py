"""A user's simulator behind checks of everything that the trainer relies on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, SupportsFloat, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from numpy.typing import ArrayLike

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.learn.wrapper import HIDDEN, Info, Task
from sip_ros.user_code import blaming

Vector = VectorEnv[Any, Any, Any]
Maker = Callable[[], gymnasium.Env[Any, Any] | Vector]

COPIES = 64
LONGEST = 1000
_HUGE = 1e30  # the networks compute in single precision


class Outcome(NamedTuple):
    """Of every copy. One that has just restarted is `first`, and its reward means nothing."""

    observations: Floats  # (n, observation size)
    hidden: list[Floats]  # per feature: (n, its size)
    rewards: Floats
    first: Flags
    terminated: Flags
    ended: Flags


class Checked:
    """Copies of an environment; `make` gives one of them, or a vector of its own."""

    def __init__(self, make: Maker) -> None:
        with blaming("making the environment"):
            self.envs = _vector(make)
        task = self.envs.metadata.get(HIDDEN)
        if not isinstance(task, Task):
            raise InputError(
                "the environment declares no hidden features; wrap it in "
                "sip_ros.learn.wrapper.HiddenFeatures, or put a Task in a vector's metadata['hidden']"
            )
        self.task, self.copies = task, self.envs.num_envs
        mode = self.envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        if mode not in (AutoresetMode.NEXT_STEP, AutoresetMode.NEXT_STEP.value):
            raise self._broken(f"its autoreset mode is {mode}; use AutoresetMode.NEXT_STEP")
        self.space, moves = self.envs.single_observation_space, self.envs.single_action_space
        if not isinstance(
            self.space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
        ):
            raise self._broken(f"its observations are {self.space}; wrap it in FlattenObservation")
        if not isinstance(moves, spaces.Discrete) or moves.n < 2:
            raise self._broken(f"its actions are {moves}; Q-learning needs a Discrete space of two or more")
        self._first_action = int(moves.start)
        self.actions = tuple(map(str, task.actions or range(moves.start, moves.start + moves.n)))
        if len(self.actions) != moves.n or len(set(self.actions)) != moves.n:
            raise self._broken(f"it has {moves.n} actions, named {self.actions}; give each a name of its own")
        self._ended, self._steps = np.zeros(self.copies, np.bool_), np.zeros(self.copies, np.int64)

    def reset(self, seed: int) -> Outcome:
        with blaming(f"{self.task.name}: reset()"):
            observations, info = self.envs.reset(seed=seed)
        self._ended = never = np.zeros(self.copies, np.bool_)
        self._steps[:] = 0
        return Outcome(*self._seen(observations, info), np.zeros(self.copies), ~never, never, never)

    def step(self, actions: Ints) -> Outcome:
        with blaming(f"{self.task.name}: step()"):
            observations, rewards, terminated, truncated, info = self.envs.step(actions + self._first_action)
        first, self._steps = self._ended, (self._steps + 1) * ~self._ended
        if self._steps.max() > LONGEST:
            raise self._broken(f"an episode ran past {LONGEST} steps; end it sooner, with TimeLimit")
        terminated, truncated = (
            self._numbers("the end of an episode", flags, 1)[:, 0] != 0 for flags in (terminated, truncated)
        )
        self._ended = terminated | truncated
        rewards = self._numbers("the reward", rewards, 1)[:, 0]
        return Outcome(*self._seen(observations, info), rewards, first, terminated, self._ended)

    def _seen(self, observations: ArrayLike, info: Info) -> tuple[Floats, list[Floats]]:
        reported = info.get(HIDDEN)
        if not isinstance(reported, Mapping):
            raise self._broken("info['hidden'] is missing or not a dict; report every feature at every step")
        hidden = []
        for name, space in self.task.features.items():
            if name not in reported or not np.all(reported.get(f"_{name}", True)):
                raise self._broken(f"the feature {name!r} was not reported; give every one at every step")
            hidden.append(self._within(f"the feature {name!r}", reported[name], space))
        return self._within("the observation", observations, self.space), hidden

    def _within(self, what: str, values: ArrayLike, space: spaces.Space[object]) -> Floats:
        numbers = self._numbers(what, values, int(np.prod(space.shape or ())))
        if (limits := whole_limits(space)) is not None:
            wrong = (numbers < limits[0]) | (numbers > limits[1]) | (numbers != np.round(numbers))
            if wrong.any():
                raise self._broken(f"{what} took the value {numbers[wrong][0]:g}, outside its space {space}")
        return numbers

    def _numbers(self, what: str, values: Any, size: int) -> Floats:
        try:
            numbers = np.array(
                values.tolist() if getattr(values, "dtype", 0) == np.object_ else values, float
            )
        except (TypeError, ValueError):
            raise self._broken(f"{what} is not made of numbers: {str(values[0])[:80]!r}") from None
        if numbers.size != self.copies * size:
            raise self._broken(f"{what} has {numbers.size / self.copies:g} numbers, and its space has {size}")
        if not (sound := np.abs(numbers) < _HUGE).all():
            raise self._broken(f"{what} took the value {numbers[~sound][0]:g}; every number must be finite")
        return numbers.reshape(self.copies, size)

    def _broken(self, how: str) -> InputError:
        return InputError(f"the environment {self.task.name} breaks the contract: {how}")


def whole_limits(space: spaces.Space[object]) -> tuple[Ints, Ints] | None:
    """The least and greatest value of each entry of a discrete space; None for a Box."""
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2))
    if isinstance(space, spaces.Discrete):
        space = spaces.MultiDiscrete([int(space.n)], start=[int(space.start)])
    if isinstance(space, spaces.MultiDiscrete):
        return np.ravel(space.start).astype(np.int64), np.ravel(space.start + space.nvec - 1).astype(np.int64)
    return None


def _vector(make: Maker) -> Vector:
    made = make()
    if isinstance(made, VectorEnv):
        return made
    if not isinstance(made, gymnasium.Env):
        raise InputError(f"the environment is a {type(made).__name__}; return a gymnasium.Env or a VectorEnv")
    copies = [made, *(cast("gymnasium.Env[object, int]", make()) for _ in range(COPIES - 1))]
    if copies[1].unwrapped is made.unwrapped:
        raise InputError("the function gave the same environment twice; make a new one at each call")
    return SyncVectorEnv([partial(_AsFloats, copy) for copy in copies])


class _AsFloats(gymnasium.Wrapper[object, int, object, int]):
    """A vector gives every copy's value the first copy's type, so one whole number would round all the rest."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[object, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._hidden(info)

    def step(self, action: int) -> tuple[object, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._hidden(info)

    @staticmethod
    def _hidden(info: Info) -> Info:
        if not isinstance(reported := info.get(HIDDEN), Mapping):
            return {}
        floats = dict(reported)
        for name, value in reported.items():
            with suppress(TypeError, ValueError):
                floats[name] = np.array(value, np.float64)
        return {HIDDEN: floats}
