"""Whether the filter's beliefs can be taken at their word: of the times that it says 70%, are 70% true?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sip_ros.advise.fit.expectation import PackedTracks
from sip_ros.advise.fit.parameters import Parameters
from sip_ros.advise.fit.tracks import UNKNOWN, Tracks
from sip_ros.arrays import Floats, Ints

CALIBRATED, MISCALIBRATED, CANNOT_TELL = "calibrated", "not calibrated", "cannot tell"
_BINS = 10
_HARMLESS = 0.05  # a mean gap between what is believed and what is found
_ERRORS = 3.0  # by which a bin's gap must pass half of that; there are many bins in which to find one
_FEWEST = 10  # tracks in a bin, for its error to mean anything
_VAGUE = 0.05  # a mean error above which a harmful gap could hide


class Bin(NamedTuple):
    believed: float
    found: float
    error: float  # of their difference, from how tracks differ, since the rows of one are alike
    beliefs: int


@dataclass(frozen=True)
class Calibration:
    """Of one hidden feature, all of its values together."""

    feature: str
    labels: int
    gap: float  # the mean distance between what is believed and what is found
    verdict: str
    bins: list[Bin]


def calibrate(parameters: Parameters, tracks: Tracks, numbers: Floats) -> list[Calibration]:
    """The filter sees the actions, the readings and the observed features. The other labels only judge it."""
    model = parameters.model
    hidden = [at for feature in model.hidden for at in feature.variables]
    judged = [at for at in sorted(hidden) if (tracks.cells[:, 1 + at] != UNKNOWN).any()]
    if not judged:
        return []
    cells = tracks.cells.copy()
    cells[:, 1 + np.array(hidden)] = UNKNOWN
    beliefs, track = (
        PackedTracks(parameters, tracks._replace(cells=cells)).beliefs(numbers, judged),
        tracks.track,
    )
    found = []
    for at, belief in zip(judged, beliefs, strict=True):
        known = tracks.cells[:, 1 + at] != UNKNOWN
        is_true = tracks.cells[known, 1 + at, None] == np.arange(belief.shape[1])
        found.append(
            _calibration(model.variables[at].name, belief[known], is_true.astype(np.float64), track[known])
        )
    return found


def _calibration(feature: str, believed: Floats, truth: Floats, track: Ints) -> Calibration:
    places = np.minimum((believed * _BINS).astype(np.int64), _BINS - 1)
    tracks = np.broadcast_to(track[:, None], places.shape)
    bins, is_off = [], False
    for place in np.unique(places):
        inside = places == place
        says, sizes = float(believed[inside].mean()), np.bincount(tracks[inside])
        misses = np.bincount(tracks[inside], truth[inside] - believed[inside])
        gap, several = misses.sum() / sizes.sum(), np.count_nonzero(sizes)
        # A few tracks can agree by chance, so the error is never less than that of independent rows.
        variance = max(((misses - gap * sizes) ** 2).sum(), sizes.sum() * says * (1 - says))
        error = float(np.sqrt(variance) / sizes.sum()) if several >= _FEWEST else 0.5 / several**0.5
        bins.append(Bin(says, float(says + gap), error, int(sizes.sum())))
        is_off |= abs(gap) > min(_HARMLESS / 2, says, 1 - says) + _ERRORS * error  # 1% is not 4%
    # Weighed by the belief itself, or the many values that are rightly ruled out would hide every fault.
    weights = [one.beliefs * max(one.believed, one.found) for one in bins]
    gap = float(np.average([abs(one.found - one.believed) for one in bins], weights=weights))
    is_vague = np.average([one.error for one in bins], weights=weights) > _VAGUE or gap > _HARMLESS
    verdict = MISCALIBRATED if is_off else CANNOT_TELL if is_vague else CALIBRATED
    return Calibration(feature, len(believed), gap, verdict, bins)
