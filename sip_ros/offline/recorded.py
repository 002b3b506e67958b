"""The beliefs that a vehicle really held, for `build` to refine its tables on."""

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
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config
from sip_ros.solve.problem import pose

_MOST_NUMBERS = 10_000_000


def recorded_beliefs(
    path: str | os.PathLike[str], model: Model, *, config: Config = ANY_TOPIC, limit: int = 5000
) -> Floats:
    """(n, states): at most `limit` distinct beliefs that name this model, drawn evenly from the whole bag.

    Hashes are not checked, since the usual reason to build again is that the model has changed.
    """
    limit = max(1, min(limit, _MOST_NUMBERS // model.states))
    kept: dict[bytes, Floats] = {}  # those with the smallest digests: a sample that needs no random numbers
    cutoff, seen = b"\xff" * 9, set[str]()
    homes, flattener, fault = pose(model).blocks, Flattener(model), ""
    with Bag(path) as bag:
        for belief in Feed(bag, config, {model.name: Names(model.actions)}).beliefs():
            given, is_named = belief.probabilities, isinstance(belief.content, Mapping) or belief.problem
            if len(seen) < 20:
                seen.add(f"{belief.model[:80]!r} " + ("by name" if is_named else f"with {len(given)} states"))
            if belief.model != model.name:
                continue
            fault = fault or belief.problem
            if isinstance(belief.content, Mapping):
                try:
                    given = flattener.flatten(belief.content).probabilities
                except InputError as error:
                    fault = fault or str(error)
            if len(given) != model.states:
                continue
            row = np.array(given, np.float64)
            digest = hashlib.blake2b(row.tobytes(), digest_size=8).digest()
            if digest < cutoff and digest not in kept and first_fault(homes, row[None]) < 0:
                kept[digest] = row / row.sum()
                if len(kept) >= 2 * limit:
                    kept = {digest: kept[digest] for digest in sorted(kept)[:limit]}
                    cutoff = max(kept)
    if not kept:
        found = ", ".join(sorted(seen)) or "no model"
        found += f". The first fault is that {fault}" if fault else ""
        raise InputError(
            f"{path}: no valid belief of {model.name!r} with {model.states} states; it has beliefs of {found}"
        )
    return np.array([kept[digest] for digest in sorted(kept)[:limit]])
