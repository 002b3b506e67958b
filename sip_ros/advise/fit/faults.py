"""Where tracks and a model's structure do not meet."""

import numpy as np

from sip_ros.advise.fit.expectation import PackedTracks
from sip_ros.advise.fit.parameters import Parameters
from sip_ros.advise.fit.tracks import BEGINS, RESUMES, UNKNOWN, Tracks, column_names
from sip_ros.arrays import Floats
from sip_ros.model.factored import Model, Role, Slot

_EXAMPLES = 3
_CONTEXT = 1000  # rows before an impossible one that are examined with it


def informed_outputs(model: Model, tracks: Tracks) -> set[Slot]:
    """The outputs of the factors that have a column, or on which one that has a column depends."""
    slots = [Slot(Role.NEXT, at) for at in range(len(model.variables))]
    slots += [Slot(Role.SENSOR, at) for at in range(len(model.sensors))]
    has_cells = (tracks.cells[:, 1:] != UNKNOWN).any(axis=0)
    waiting, informed = [slot for slot, has in zip(slots, has_cells, strict=True) if has], set[Slot]()
    parents = {one.outputs[0]: one.parents for one in (*model.start, *model.transitions, *model.readings)}
    while waiting:
        if (slot := waiting.pop()) not in informed and slot.role != Role.ACTION:
            informed.add(slot)
            waiting += parents[slot]
            if slot.role != Role.SENSOR:  # a feature's start and its steps are seen together
                waiting += [Slot(Role.NOW, slot.position), Slot(Role.NEXT, slot.position)]
    return informed


def impossible_rows(parameters: Parameters, tracks: Tracks, chances: Floats) -> tuple[int, list[str]]:
    """How many rows the rules cannot produce, and a warning that shows the first few."""
    found = np.flatnonzero((chances == 0) & (tracks.follows != RESUMES))
    if not len(found):
        return 0, []
    examples = "; ".join(_example(parameters, tracks, int(at)) for at in found[:_EXAMPLES])
    return len(found), [
        f"the model cannot produce {len(found):,} of the rows, whatever its numbers, so the steps to them were "
        f"left out: {examples}. If they are right, give those outcomes a probability above 0"
    ]


def _example(parameters: Parameters, tracks: Tracks, at: int) -> str:
    """Names each cell without which the row would be possible."""
    model, begins = parameters.model, int(np.flatnonzero(tracks.follows[: at + 1] == BEGINS)[-1])
    track = tracks.take(np.arange(max(begins, at - _CONTEXT), at + 1))
    track.follows[0] = BEGINS
    blamed, columns = [], zip(column_names(model)[1:], (*model.variables, *model.sensors), strict=True)
    for column, (name, variable) in enumerate(columns, 1):
        if (value := track.cells[-1, column]) != UNKNOWN:
            track.cells[-1, column] = UNKNOWN
            if PackedTracks(parameters, track).expect(parameters.given).chances[-1] > 0:
                blamed.append(f"{name}={variable.values[value]}")
            track.cells[-1, column] = value
    place = " at the start of a track" if at == begins else ""
    return f"row {tracks.rows[at]}" + (f" ({' with '.join(blamed)}{place})" if blamed else place)
