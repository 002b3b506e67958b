"""The live instances and their sources by name, around the kernel that follows them."""

from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sip_ros.arrays import Ints, with_rows
from sip_ros.service import instances
from sip_ros.service.batch import Batch, Unnamed
from sip_ros.service.belief import SECOND
from sip_ros.service.config import Config
from sip_ros.service.status import Status

Key = TypeVar("Key", bound=Hashable)

_SPARE = 64  # numbers that may be out of use before they are looked for


class Counts(NamedTuple):
    """Of beliefs since the start."""

    received: int = 0
    out_of_order: int = 0
    evicted: int = 0  # instances dropped because there were too many


class Followed(NamedTuple):
    """As `instances.follow` has them."""

    latest: Ints
    shown: Ints
    refused: Ints
    ticks: Ints


class _Numbers(dict[Key, int], Generic[Key]):
    """Small numbers for keys that come and go."""

    def __init__(self) -> None:
        self.key_of: list[Key] = []
        self._free: list[int] = []

    def __missing__(self, key: Key) -> int:
        number = self[key] = self._free.pop() if self._free else len(self.key_of)
        self.key_of[number : number + 1] = [key]
        return number

    def keep(self, numbers: Ints) -> None:
        for number in set(self.values()).difference(numbers.tolist()):
            self._free.append(self.pop(self.key_of[number]))


class Roster:
    def __init__(self, config: Config) -> None:
        self._state = state = np.zeros(instances.STATE_SIZE, np.int64)
        state[instances.PATIENCE] = round(config.stale_after * SECOND)
        state[instances.MEMORY], state[instances.MOST] = (
            round(config.forget_after * SECOND),
            config.max_instances,
        )
        self.clear()

    def clear(self) -> None:
        self._names, self._senders = _Numbers[str](), _Numbers[tuple[str, Hashable]]()
        self._most_senders = _SPARE
        self._live = np.zeros(0, np.int64)
        self._instances = np.zeros((0, instances.INSTANCE_COLUMNS), np.int64)
        self._sources = np.zeros((0, instances.SOURCE_COLUMNS), np.int64)
        self._slots = np.zeros((0, 2), np.int64)

    @property
    def counts(self) -> Counts:
        return Counts(*self._state[instances.RECEIVED : instances.EVICTED + 1].tolist())

    @property
    def has_actions(self) -> bool:
        """Some belief has named one. Until then, each explainer's best stands in."""
        return bool(self._state[instances.HAS_ACTIONS])

    @has_actions.setter
    def has_actions(self, has: bool) -> None:
        self._state[instances.HAS_ACTIONS] = has

    def slots(self, engine: int) -> int:
        return int(self._slots.item(engine, 0))

    def dismiss(self, engine: int) -> None:
        """Its instances start anew with whichever engine takes its number."""
        engines = self._instances[:, instances.ENGINE]
        engines[engines == engine], self._slots[engine : engine + 1, :2] = instances.NO_ENGINE, 0

    def follow(self, batch: Batch, ticks: Sequence[tuple[int, int]], engines: int) -> Followed:
        """The batch loses the rows that came out of order."""
        self._forget()
        numbers = np.array(list(map(self._names.__getitem__, batch.names)), np.int64)
        senders = [
            (self._senders[topic, None], who.sequence)
            if type(who) is Unnamed
            else (self._senders[topic, who], -1)
            for topic, who, _ in batch.origins
        ]
        self._instances = with_rows(self._instances, len(self._names.key_of))
        self._sources = with_rows(self._sources, len(self._senders.key_of))
        if self._slots.shape != (shape := (max(engines, len(self._slots)), 2 + len(self._instances))):
            self._slots = np.pad(
                self._slots, [(0, new - old) for new, old in zip(shape, self._slots.shape, strict=True)]
            )
        tables, marks = (self._instances, self._sources, self._slots), _pairs(ticks)
        kept, self._live, latest, shown, refused = instances.follow(
            tables, self._state, self._live, batch.messages, batch.rows, numbers, _pairs(senders), marks
        )
        batch.rows = batch.rows[:kept]
        return Followed(latest, shown, refused, marks)

    def reason(self, status: int, detail: int, other: int) -> str:
        """Why an instance is stale or in conflict, from the details that the kernel gave."""
        if status == Status.STALE:
            age = f"{detail / SECOND:.1f} s"
            return (
                f"beliefs arrive, but the latest was stamped {age} ago" if other else f"no belief for {age}"
            )
        topic = self._senders.key_of[detail][0]
        if other == instances.TWICE:
            return f"one list on {topic} holds this instance id twice; give each its own"
        topics = " and ".join(sorted({topic, self._senders.key_of[other][0]}))
        return f"two publishers on {topics} use this instance id; give each its own"

    def _forget(self) -> None:
        if len(self._names) > len(self._live) * 5 // 4 + _SPARE:
            self._names.keep(self._live)
        if len(self._senders) > self._most_senders:
            now, patience, memory = self._state[[instances.NOW, instances.PATIENCE, instances.MEMORY]]
            is_recent = np.abs(now - self._sources[:, instances.HEARD]) <= memory + 2 * patience
            self._senders.keep(np.flatnonzero(is_recent))
            self._sources[~is_recent], self._most_senders = 0, 2 * len(self._senders) + _SPARE


def _pairs(pairs: Sequence[tuple[int, int]]) -> Ints:
    return np.array(pairs, np.int64).reshape(-1, 2)
