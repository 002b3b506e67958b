"""A plane through belief space on which to show one feature's share.

Along one side runs the chance of one of the feature's values, and up the other that of another feature's. All
else is as at the sampled belief where the share was largest, with the features made independent.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.advise.check.survey import Importance
from sip_ros.arrays import Flags, Floats, Indices
from sip_ros.explain.tables import Tables
from sip_ros.model.flat import flatten

_FINE_STATES = 2000
_FINE, _COARSE = (41, 41), (11, 21)
_TRACE = 1e-9  # keeps every value possible, so that either end of a side is a belief


class Slice(NamedTuple):
    """`shares[row, column]`: the chance of `up` goes from 0 to 1 by row, and that of `along` by column.

    With no second feature to vary, `up` is empty and there is one row.
    """

    feature: str
    along: str
    up: str
    given: list[str]
    shares: Floats


class _Side(NamedTuple):
    feature: int
    value: int
    holds: Flags  # by state


def slice_for(tables: Tables, peak: Importance, reachable: Flags, probe: str) -> Slice | None:
    """None if the feature has only one possible value there."""
    model, flat = tables.model, flatten(tables.model)
    state = int(peak.belief.argmax())
    possible = reachable & (flat.observed == flat.observed[state])
    hidden = [at for at, feature in enumerate(model.features) if not feature.observed]
    marginals = {at: np.bincount(flat.codes[at], peak.belief).astype(np.float64) for at in hidden}
    weights = possible * np.prod([marginals[at][flat.codes[at]] + _TRACE for at in hidden], axis=0)

    own = hidden[tables.features.index(peak.feature)]
    sides = [_side(own, flat.codes[own], marginals[own], possible)]
    if not _parts(sides, weights):
        return None
    for other in (hidden[at] for at in np.argsort(-peak.shares, kind="stable") if hidden[at] != own):
        side = _side(other, flat.codes[other], marginals[other], possible)
        if _parts([*sides, side], weights):
            sides.append(side)
            break
    rows, columns = _FINE if model.states <= _FINE_STATES else _COARSE
    corners = np.array(_parts(sides, weights)).reshape(2, len(sides), -1)
    shares = []
    for up in np.linspace(0, 1, rows) if len(sides) == 2 else [0.0]:
        ends = (1 - up) * corners[:, 0] + up * corners[:, -1]
        found = tables.explain(np.linspace(ends[0], ends[1], columns), probe)
        shares.append(found.shares[:, hidden.index(own)])

    def named(at: int, value: int) -> str:
        return f"{model.features[at].name}={model.features[at].values[value]}"

    given = [named(at, flat.codes[at, state]) for at in range(len(model.features)) if at not in marginals]
    given += [
        f"{named(at, int(chances.argmax()))} at {chances.max():.0%}"
        for at, chances in marginals.items()
        if at not in [side.feature for side in sides]
    ]
    labels = [named(side.feature, side.value) for side in sides] + [""]
    return Slice(peak.feature, labels[0], labels[1], given, np.array(shares))


def _side(feature: int, codes: Indices, marginal: Floats, possible: Flags) -> _Side:
    """The last of two values, as in "busy", or else the likeliest."""
    values = np.unique(codes[possible])
    value = int(values[-1] if len(values) <= 2 else values[marginal[values].argmax()])
    return _Side(feature, value, codes == value)


def _parts(sides: list[_Side], weights: Floats) -> list[Floats]:
    """The belief at each corner, the first side varying slowest; none if some corner cannot occur."""
    parts = [weights]
    for side in sides:
        parts = [part * (side.holds == wanted) for part in parts for wanted in (False, True)]
    return [part / part.sum() for part in parts] if all(part.any() for part in parts) else []
