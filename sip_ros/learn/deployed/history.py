"""A learned policy's input: observations and actions, checked against its header."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.influence.trajectory import place
from sip_ros.learn.deployed.header import Metadata
from sip_ros.model.wording import choices, spelled

_KEYS = ("observation", "action")  # others, such as "belief", are ignored


class Limits:
    """The observations that training covered. A network's answer to any other would be a guess."""

    def __init__(self, header: Metadata) -> None:
        self.header = header
        self._low, self._high = np.array([entry[:2] for entry in header.entries], np.float64).T
        self._final = np.array(header.final, np.float64)

    def are_final(self, observations: Floats) -> Flags:
        """Whether the model is known to have ended, where every value is exactly zero."""
        if not self._final.size:
            return np.zeros(len(observations), np.bool_)
        return np.asarray(
            (observations[:, None, -self._final.shape[1] :] == self._final).all(axis=2).any(axis=1)
        )

    def faults(self, observations: Floats) -> Flags:
        """Per number."""
        within = (observations >= self._low) & (observations <= self._high)
        return np.asarray(
            ~(within & (observations == np.rint(observations)) if self.header.whole else within)
        )

    def describe(self, observation: Floats) -> str:
        entries = self.header.entries
        if observation.shape != (len(entries),):
            return (
                f"the observation has {observation.size} numbers, and the learned policy {self.header.name!r} "
                f"takes {len(entries)}; it reads observations, not probabilities"
            )
        for position in np.flatnonzero(self.faults(observation))[:1]:
            entry, kind = entries[position], "a whole number" if self.header.whole else "a number"
            return (
                f"observation[{position}]{f' ({entry.name})' if entry.name else ''} is {observation[position]:g}; "
                f"training covered {kind} from {entry.low:g} to {entry.high:g}"
            )
        return "the network gave a number that is not finite; start the history again"


def read_history(limits: Limits, steps: Sequence[object]) -> tuple[Floats, Ints]:
    """A step is {"observation": …, "action": …}, or the observation alone. No action gives -1."""
    header = limits.header
    if not isinstance(steps, Sequence | np.ndarray) or isinstance(steps, str) or not len(steps):
        raise InputError(
            'a history needs a list of steps, each like {"observation": [0, 1], "action": "wait"}'
        )
    observations, actions = np.empty((len(steps), len(header.entries))), np.full(len(steps), -1)
    for t, given in enumerate(steps):
        step = given if isinstance(given, Mapping) else {"observation": given}
        try:
            for key in step.keys() - _KEYS:
                if difflib.get_close_matches(str(key).lower(), _KEYS, cutoff=0.8):
                    raise InputError(f"unknown key {key!r}: {choices(str(key), _KEYS)}")
            seen = step.get("observation", header.opening if t == 0 else None)
            if seen is None:
                raise InputError('it needs an "observation": a learned policy reads those, not beliefs')
            observation = _numbers(
                _by_name(header, seen, t == 0) if isinstance(seen, Mapping | str) else seen
            )
            if observation.shape != observations[t].shape or limits.faults(observation).any():
                raise InputError(limits.describe(observation))
            observations[t] = observation
            if (action := step.get("action")) is not None:
                if (action := spelled(str(action), header.actions)) not in header.actions:
                    raise InputError(f"unknown action {action!r}: {choices(str(action), header.actions)}")
                actions[t] = header.actions.index(action)
        except InputError as error:
            raise InputError(f"{place(t)}: {error}") from None
    return observations, actions


def _numbers(seen: object) -> Floats:
    try:
        return np.array(seen, np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        raise InputError("its observation must be a list of numbers") from None


def _by_name(header: Metadata, seen: Mapping[str, object] | str, first: bool) -> list[int]:
    names = [entry.name for entry in header.entries]
    if not all(names) or (isinstance(seen, str) and len(names) > 1):
        raise InputError(f"its observation must be a list of {len(names)} numbers")
    named = {names[0]: seen} if isinstance(seen, str) else seen
    for name in set(named) - set(names):
        raise InputError(f"unknown sensor {name!r} in the observation: {choices(str(name), names)}")
    numbers = []
    for entry in header.entries:
        if entry.name not in named and not (first and entry.low < 0):
            raise InputError(f"the observation lacks {entry.name}: give all of {', '.join(names)}")
        if entry.name in named and (value := str(named[entry.name])) not in entry.values:
            raise InputError(f"{entry.name} has no value {value!r}: {choices(value, entry.values)}")
        numbers.append(entry.values.index(value) if entry.name in named else -1)
    return numbers
