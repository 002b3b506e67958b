"""How a Gymnasium environment tells the trainer what its policy cannot see."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsFloat, TypeVar

import gymnasium
from gymnasium import spaces
from numpy.typing import ArrayLike

from sip_ros.errors import InputError
from sip_ros.model.factored import Model

HIDDEN = "hidden"
"""The key of the `Task` in an environment's `metadata`, and of the features' values in every `info`."""
Info = dict[str, Any]
"""Gymnasium's `info` and `options`."""
Seen = TypeVar("Seen")
Action = TypeVar("Action")


@dataclass(frozen=True)
class Task:
    """What is fixed about an environment.

    A feature's space is `Discrete`, or a `Box`, which is revealed as the nearest of `levels` typical values.
    `labels` words a feature ("the far lane"), and `says` each value of a discrete one, to follow "was".
    `model` is set only where one of our models is simulated.
    """

    name: str
    features: Mapping[str, spaces.Space[object]]
    discount: float
    actions: Sequence[str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    says: Mapping[str, Sequence[str]] = field(default_factory=dict)
    levels: int = 6
    model: Model | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise InputError(
                f"the environment's name is {self.name!r}; give the name that its messages carry"
            )
        if not isinstance(self.features, Mapping) or not self.features:
            raise InputError(f"{self.name} has no hidden feature; give a dict from each name to its space")
        for name, space in self.features.items():
            if not isinstance(name, str) or not name or "+" in name:
                raise InputError(f"{self.name}: {name!r} cannot name a feature; use text without a '+'")
            if not isinstance(space, spaces.Discrete | spaces.Box):
                raise InputError(f"{self.name}: the space of {name!r} is {space!r}; use Discrete or Box")
            if name in self.says and len(self.says[name]) != getattr(space, "n", None):
                raise InputError(
                    f"{self.name}: `says` must word each value of {name!r}, which must be Discrete"
                )
        if unknown := sorted({*self.labels, *self.says} - set(self.features)):
            raise InputError(f"{self.name}: {unknown[0]!r} is worded but is no feature; remove or rename it")
        if not 0 < self.discount <= 1:
            raise InputError(f"{self.name}: the discount is {self.discount}; give one above 0 and at most 1")
        if self.levels < 2:
            raise InputError(f"{self.name}: levels is {self.levels}; give at least 2")


class HiddenFeatures(gymnasium.Wrapper[Seen, Action, Seen, Action]):
    """Puts `read(env.unwrapped)`, a dict from each feature to its value now, in `info["hidden"]`."""

    def __init__(
        self, env: gymnasium.Env[Seen, Action], task: Task, read: Callable[[Any], Mapping[str, ArrayLike]]
    ) -> None:
        super().__init__(env)
        self.metadata = {**env.metadata, HIDDEN: task}
        self._read = read

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Seen, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, HIDDEN: self._read(self.unwrapped)}

    def step(self, action: Action) -> tuple[Seen, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, HIDDEN: self._read(self.unwrapped)}
