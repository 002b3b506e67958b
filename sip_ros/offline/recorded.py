"""The beliefs that a vehicle really held, for `build` to refine its tables on, and `compare` to begin from."""

import hashlib
import os
from collections.abc import Mapping

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.explain.belief import first_fault
from sip_ros.explain.forms.named import Flattener
from sip_ros.model.factored import Model
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.feed import ANY_TOPIC, Feed
from sip_ros.service.belief import Belief
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config
from sip_ros.solve.problem import pose

_MOST_NUMBERS = 10_000_000


class RecordedRows:
    """One model's beliefs, flat or named, as rows over its states.

    Hashes are not checked, since the usual reason to come back to a bag is that the model has changed.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._homes, self._flattener = model, pose(model).blocks, Flattener(model)
        self._seen, self._fault = set[str](), ""

    def feed(self, bag: Bag, config: Config) -> Feed:
        return Feed(bag, config, {self._model.name: Names(self._model.actions)})

    def row(self, belief: Belief) -> Floats | None:
        """None if it is another model's, or no belief."""
        given, is_named = belief.probabilities, isinstance(belief.content, Mapping) or belief.problem
        if len(self._seen) < 20:
            self._seen.add(
                f"{belief.model[:80]!r} " + ("by name" if is_named else f"with {len(given)} states")
            )
        if belief.model != self._model.name:
            return None
        self._fault = self._fault or belief.problem
        if isinstance(belief.content, Mapping):
            try:
                given = self._flattener.flatten(belief.content).probabilities
            except InputError as error:
                self._fault = self._fault or str(error)
        row = np.array(given, np.float64)
        if len(row) != self._model.states or first_fault(self._homes, row[None]) >= 0:
            return None
        return np.asarray(row / row.sum())

    def refusal(self, path: str | os.PathLike[str]) -> InputError:
        """For when no belief gave a row."""
        found = ", ".join(sorted(self._seen)) or "no model"
        found += f". The first fault is that {self._fault}" if self._fault else ""
        wanted = f"{self._model.name!r} with {self._model.states} states"
        return InputError(f"{path}: no valid belief of {wanted}; it has beliefs of {found}")


def recorded_beliefs(
    path: str | os.PathLike[str], model: Model, *, config: Config = ANY_TOPIC, limit: int = 5000
) -> Floats:
    """(n, states): at most `limit` distinct beliefs that name this model, drawn evenly from the whole bag."""
    limit = max(1, min(limit, _MOST_NUMBERS // model.states))
    kept: dict[bytes, Floats] = {}  # those with the smallest digests: a sample that needs no random numbers
    cutoff, rows = b"\xff" * 9, RecordedRows(model)
    with Bag(path) as bag:
        for _, belief in rows.feed(bag, config).beliefs():
            if (row := rows.row(belief)) is None:
                continue
            if (digest := hashlib.blake2b(row.tobytes(), digest_size=8).digest()) < cutoff:
                kept[digest] = row
                if len(kept) >= 2 * limit:
                    kept = {digest: kept[digest] for digest in sorted(kept)[:limit]}
                    cutoff = max(kept)
    if not kept:
        raise rows.refusal(path)
    return np.array([kept[digest] for digest in sorted(kept)[:limit]])
