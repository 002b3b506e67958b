"""Trials on several cores. Each worker has its own copy of the vectors; then their finds are pooled.

Workers are added as the work grows, each with its own random stream, so the number of cores changes nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sip_ros import clock
from sip_ros.arrays import Indices, Singles
from sip_ros.cores import in_threads
from sip_ros.solve.pomdp.backup import FALLBACK
from sip_ros.solve.pomdp.trials import Search
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import COUNT, TOTAL, Layer, crowded, matrix, widened

FEWEST, MOST = 4, 32  # workers
SHORTEST, LONGEST = 256, 4096  # backups by one worker, which must be worth its copy
COPIES_BYTES = 2**32
PIECE = 128  # backups between looks at the clock
NO_GAINS = np.empty(0, np.float32)

Trials = Callable[[Search, Layer, Pool, int], Singles]
"""Runs about this many backups from those roots, or fewer if the layer fills. Returns what each gained."""


class Finds(NamedTuple):
    gains: Singles
    columns: list[Singles]  # per cell: the new ones
    marks: list[Singles]  # per cell: those of the old ones


def workers_for(backups: int) -> tuple[int, int]:
    """The workers, and each one's backups. They work blind to each other, so a batch is a small part of the whole."""
    batch = backups // 32
    workers = min(max(FEWEST, batch // LONGEST), MOST)
    return workers, min(max(SHORTEST, batch // workers), LONGEST)


def work_together(
    workers: list[Search],
    layer: Layer,
    lengths: Indices,
    roots: Pool,
    trials: Trials,
    budget: int,
    deadline: float,
) -> tuple[Singles, Layer]:
    """All that `trials` returned, and the layer with every worker's finds."""
    before = layer.cells[:, COUNT].tolist()
    # A worker goes through them home by home, so the vectors that it reads stay in the cache: that is twice as fast.
    roots, per_backup = roots.take(np.argsort(roots.cells, kind="stable")), len(roots.cells) / budget

    def run(search: Search) -> Finds | None:
        if clock.now() >= deadline:
            return None
        own, gains, done = Layer(layer.data.copy(), layer.cells.copy()), [NO_GAINS], 0
        search.work.notes[:, FALLBACK] = -1
        while done < budget and clock.now() < deadline:
            some = roots.take(slice(int(done * per_backup), 1 + int((done + PIECE) * per_backup)))
            gains.append(trials(search, own, some, PIECE))
            own, done = widened(own, lengths, crowded(own)), done + len(gains[-1])
        cells = [(matrix(own, cell, length), before[cell]) for cell, length in enumerate(lengths)]
        columns, marks = [m[:, old:].copy() for m, old in cells], [m[-1, :old].copy() for m, old in cells]
        return Finds(np.concatenate(gains), columns, marks)

    finds = [find for find in in_threads(run, workers, 1 + COPIES_BYTES // layer.data.nbytes) if find]
    if not finds:
        return NO_GAINS, layer
    added = np.array([[new.shape[1] for new in find.columns] for find in finds]).sum(0).astype(np.int32)
    layer = widened(layer, lengths, np.flatnonzero(added).astype(np.int32), added)
    layer.cells[:, COUNT] = layer.cells[:, TOTAL] = before + added
    for cell, length in enumerate(lengths):
        pooled = matrix(layer, cell, length)
        pooled[:, before[cell] :] = np.hstack([find.columns[cell] for find in finds])
        pooled[-1, : before[cell]] = np.max([find.marks[cell] for find in finds], axis=0)
    return np.concatenate([find.gains for find in finds]), layer
