"""The steps of a drive at which a belief jumped in a way that its model calls all but impossible."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.vehicle.details import fact, firmly
from sip_ros.service.entry import Chunk, Entry

_LEAST_BITS = 5.0  # what the model gave a chance of about 3%, and no reading explains
_LEAST_RISE = 0.2  # of the value that a sentence names
_MOST_KEPT = 64  # per instance


class Surprise(NamedTuple):
    time: int
    instance: str
    bits: float
    text: str


class Jumps:
    def __init__(self) -> None:
        self._found: dict[str, deque[Surprise]] = defaultdict(lambda: deque(maxlen=_MOST_KEPT))
        self._earlier: Chunk | None = None

    def add(self, chunk: Chunk) -> None:
        entries = chunk.entries
        found: list[tuple[int, float]] = []
        for results, places, rows in entries.groups:
            bits, unexplained = results.surprises
            flagged = (unexplained & (bits >= _LEAST_BITS))[rows]
            found += zip(places[flagged].tolist(), bits[rows[flagged]].tolist(), strict=True)
        for place, size in sorted(found):
            entry = entries[place]
            surprise = Surprise(
                chunk.arrivals.item(place), entry.instance, size, _worded(self._before(chunk, entry), entry)
            )
            self._found[entry.instance].append(surprise)
        self._earlier = chunk

    def _before(self, chunk: Chunk, entry: Entry) -> Entry:
        if (place := chunk.previous.item(entry.place)) >= 0:
            return chunk.entries[place]
        earlier = self._earlier
        return (
            earlier.entries[earlier.lasts[entry.instance]]
            if earlier and entry.instance in earlier.lasts
            else entry
        )

    def within(self, instances: Iterable[str], start: int, end: int) -> list[Surprise]:
        return sorted(
            each for name in instances for each in self._found.get(name, ()) if start <= each.time <= end
        )


def marginals(entry: Entry) -> Floats:
    """(features, values) of an explained belief."""
    assert entry.results is not None
    chances: Floats = entry.results.answer.outcomes.chance[entry.row]
    return chances


def _worded(before: Entry, entry: Entry) -> str:
    assert entry.results is not None
    change = "changed"
    if before.results is not None and before.results.explainer is entry.results.explainer:
        old, new = marginals(before), marginals(entry)
        if (new - old).max(initial=0) >= _LEAST_RISE:
            at = feature, value = divmod(int(np.argmax(new - old)), new.shape[1])
            words = fact(entry.instance, entry.results.explainer.words.hidden[feature], value, 0).words
            change = f"that {words} went from {firmly(old[at])} to {firmly(new[at])}"
    return f"The belief of {entry.instance} {change} in one step, which its model calls all but impossible."
