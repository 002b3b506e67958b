"""What some tracks say under given parameters: their chances, the expected counts, and the filter's beliefs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sip_ros.advise.fit.parameters import Parameters
from sip_ros.advise.fit.smoothing import ACTION, FOLLOWS, CountedTable, Dynamics, sweep, trellis_for
from sip_ros.advise.fit.tracks import BEGINS, UNKNOWN, Tracks
from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.cores import in_threads
from sip_ros.model.factored import Variable
from sip_ros.model.flat import flatten, strides

_PIECE = 2**16  # rows for a thread at a time. It is fixed, so that the number of cores changes no sum


class Expected(NamedTuple):
    chances: Floats  # per row, given the rows before; zero where it is impossible, or resumes its track
    entries: Floats  # counts
    parameters: Floats  # counts


class PackedTracks:
    def __init__(self, parameters: Parameters, tracks: Tracks) -> None:
        self.parameters, model = parameters, parameters.model
        self._sensing = flatten(model).sensing
        self._values = _values(np.arange(model.states), model.variables)
        self._codes = _packed(self._values, model.variables)[1]
        self._readings = _packed(_values(self._sensing.indices, model.sensors), model.sensors)[1]
        states, readings = np.split(tracks.cells[:, 1:], [len(model.variables)], axis=1)
        self._rows = np.empty((len(states), FOLLOWS + 1), np.int64)
        self._rows.T[:ACTION] = *_packed(states, model.variables), *_packed(readings, model.sensors)
        # The action before a first row is unknown. It can matter only to a reading.
        before = np.where((readings == UNKNOWN).all(axis=1), 0, UNKNOWN)
        self._rows[:, ACTION] = np.where(tracks.follows == BEGINS, before, np.roll(tracks.cells[:, 0], 1))
        self._rows[:, FOLLOWS] = tracks.follows
        begins = np.append(np.flatnonzero(tracks.follows == BEGINS), len(states))
        cuts = np.unique(begins[np.searchsorted(begins, [*range(0, len(states), _PIECE), len(states)])])
        self._pieces = [slice(*ends) for ends in pairwise(cuts.tolist())]

    def expect(self, numbers: Floats) -> Expected:
        parameters = self.parameters
        entries, none = parameters.sums @ numbers, np.zeros((len(self._codes), 0), np.int64)
        chances, moves, readings = self._sweep(entries, none, np.zeros((len(self._rows), 0)))
        counts = np.zeros(len(entries))
        for products, weights in ((parameters.of_moves, moves), (parameters.of_readings, readings)):
            for factor in products:
                counts += np.bincount(factor, weights, len(entries))
        return Expected(chances, counts, numbers * (parameters.sums.T @ (counts / entries)))

    def log_chances(self, numbers: Floats) -> Floats:
        """Of each row's cells, given the actions. NaN where a row is impossible."""
        parameters = self.parameters
        chances = self.expect(
            np.append(numbers[: parameters.own], parameters.given[parameters.own :])
        ).chances
        chances[self._rows[:, ACTION] != UNKNOWN] *= len(parameters.model.actions)
        return np.log(np.where(chances > 0, chances, np.nan))

    def beliefs(self, numbers: Floats, variables: Sequence[int]) -> list[Floats]:
        """For each of these variables, (rows, values): the filter's belief."""
        ends = np.cumsum([0, *(len(self.parameters.model.variables[at].values) for at in variables)])
        marginals = np.zeros((len(self._rows), ends[-1]))
        slots = np.ascontiguousarray(self._values[:, variables] + ends[:-1])
        self._sweep(self.parameters.sums @ numbers, slots, marginals)
        return np.split(marginals, ends[1:-1], axis=1)

    def _sweep(self, entries: Floats, slots: Ints, marginals: Floats) -> tuple[Floats, Floats, Floats]:
        parameters, chances = self.parameters, np.empty(len(self._rows))
        tables = [
            (table.indptr.astype(np.int32), columns.astype(np.int64), entries[products].prod(axis=0))
            for table, columns, products in (
                (parameters.moves, parameters.moves.indices, parameters.of_moves),
                (self._sensing, self._readings, parameters.of_readings),
            )
        ]

        def count(piece: slice) -> tuple[Floats, Floats]:
            moves, readings = (CountedTable(*table, np.zeros(len(table[2]))) for table in tables)
            trellis = trellis_for(len(self._codes), piece.stop - piece.start)
            sweep(
                Dynamics(moves, readings, self._codes),
                trellis,
                self._rows[piece],
                chances[piece],
                slots,
                marginals[piece],
            )
            return moves.counts, readings.counts

        moves, readings = (np.zeros(len(table[2])) for table in tables)
        for some_moves, some_readings in in_threads(count, self._pieces):
            moves += some_moves
            readings += some_readings
        return chances, moves, readings


def _values(joint: Ints | Indices, variables: Sequence[Variable]) -> Ints:
    sizes = np.array([len(one.values) for one in variables], np.int64)
    return np.asarray(joint[:, None] // np.array(strides(sizes.tolist()), np.int64) % sizes)


def _packed(values: Ints | Indices, variables: Sequence[Variable]) -> tuple[Ints, Ints]:
    """The bits of each row's known values, and those values. The limits on flat tables keep them within 63."""
    mask, packed = np.zeros((2, len(values)), np.int64)
    for column, variable in zip(values.T, variables, strict=True):
        bits = (len(variable.values) - 1).bit_length()
        mask = mask << bits | (column != UNKNOWN) * ((1 << bits) - 1)
        packed = packed << bits | column.clip(min=0)
    return mask, packed
