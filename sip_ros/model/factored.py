"""The one in-memory model, whatever file it came from.

A state is a joint value of the *variables*, numbered with the first varying slowest; the same order
numbers every other joint value here (a factor's rows and columns, an observation). *Features* are what
people ask about. Usually each variable is one, but a feature can also group several variables, or be one
aspect of a flat model's single variable.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Role(IntEnum):
    ACTION = 0
    NOW = 1
    NEXT = 2
    SENSOR = 3


class Slot(NamedTuple):
    """One axis of a table: the action, a variable before or after the step, or a sensor."""

    role: Role
    position: int = 0


@dataclass(frozen=True)
class Variable:
    """A state variable or a sensor."""

    name: str
    values: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Feature:
    """A function of some variables. Its value is their joint value or, with `codes`, `codes[joint value]`.

    `label` is a noun phrase ("the far lane"). `says` words a value to follow "was" ("clear", "on the kerb").
    It means something `only_if` each feature named there has one of the values listed for it.
    A numeric feature's `bins` are the rising edges of its values, in its `unit`; the outer ones may be infinite.
    """

    name: str
    values: tuple[str, ...]
    variables: tuple[int, ...]
    observed: bool = False
    label: str = ""
    says: Mapping[str, str] = field(default_factory=dict)
    codes: Indices | None = None
    only_if: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unit: str = ""
    bins: tuple[float, ...] = ()

    def bin_of(self, numbers: ArrayLike) -> Ints:
        """The value in which each number lies. A bin holds its lower edge, and the last one its upper edge too."""
        if not self.bins:
            raise InputError(f"{self.name} has no bins, so a number cannot stand for a value; give a name")
        given, low, high = np.asarray(numbers, np.float64), self.bins[0], self.bins[-1]
        inside = (given >= low) & (given <= high)
        if not inside.all():
            span = f"{low:g} to {high:g} {self.unit}".strip()
            raise InputError(f"{self.name} is {given[~inside][0]:.12g}, outside its bins, which cover {span}")
        return np.asarray(np.searchsorted(self.bins[1:-1], given, side="right"), np.int64)


@dataclass(frozen=True, eq=False)
class Factor:
    """P(outputs | parents): a row per joint value of the parents, a column per joint value of the outputs."""

    outputs: tuple[Slot, ...]
    parents: tuple[Slot, ...]
    table: csr_array


@dataclass(frozen=True, eq=False)
class RewardTerm:
    """One named part of the reward: a value per joint value of the parents, which are ACTION and NOW slots.

    `says` words the scenario in which the term takes a value ("running a red light").
    """

    name: str
    parents: tuple[Slot, ...]
    values: Floats
    says: Mapping[float, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """A factored POMDP; with every feature observed, an MDP.

    Each group of factors is ordered so that a factor comes after those that output its parents:
    `start` outputs NOW slots, `transitions` NEXT slots, and `readings` SENSOR slots (from ACTION, NEXT and
    earlier SENSOR slots). `doing` words an action in progress ("waiting"). `caution` ranks every action, or none,
    on a scale that all models share. A discount of 1 with no horizon needs a goal, which the solver checks.
    """

    name: str
    discount: float
    actions: tuple[str, ...]
    variables: tuple[Variable, ...]
    features: tuple[Feature, ...]
    sensors: tuple[Variable, ...]
    start: tuple[Factor, ...]
    transitions: tuple[Factor, ...]
    readings: tuple[Factor, ...]
    rewards: tuple[RewardTerm, ...]
    horizon: int | None = None
    doing: Mapping[str, str] = field(default_factory=dict)
    step_seconds: float | None = None
    caution: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def states(self) -> int:
        return math.prod(len(variable.values) for variable in self.variables)

    @cached_property
    def hidden(self) -> tuple[Feature, ...]:
        """The players, among which the value of information is shared."""
        return tuple(feature for feature in self.features if not feature.observed)

    def values(self, slot: Slot) -> tuple[str, ...]:
        if slot.role == Role.ACTION:
            return self.actions
        return (self.sensors if slot.role == Role.SENSOR else self.variables)[slot.position].values

    def shape(self, slots: tuple[Slot, ...]) -> tuple[int, ...]:
        return tuple(len(self.values(slot)) for slot in slots)
