"""The numbers that a YAML model's rules hold, and how the flat tables follow from them.

An *outcome* is a rule's `then`, and a *parameter* the probability of one of its parts. Every entry of a factor is
a sum of parameters, and every flat entry a product of the factors' entries.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Model, Role, Slot
from sip_ros.model.flat import flatten, strides
from sip_ros.model.formats.native.document import Fields, Node, Text, number
from sip_ros.model.formats.native.rules import Written

MAX_PRODUCTS = 100_000_000  # flat entries, times the factors in each


class RuleOutcome(NamedTuple):
    then: Text | Fields
    places: slice  # among the parameters
    is_free: bool  # it has a choice of parts, and shares no single number with another place in the file


class FactorEntries(NamedTuple):
    """A factor, among all entries."""

    factor: Factor
    written: Written | None  # None for a start that is left out
    entries: slice
    rows: Ints  # of its entries


class Parameters:
    """After the file's own come the *habits*: the chance of each action at each value of the observed features.

    They are fitted too, so that an action which was not recorded is guessed as well as it can be.
    """

    def __init__(self, model: Model, document: Fields, written: Mapping[Slot, Written]) -> None:
        self.model, flat = model, flatten(model)
        self.outcomes: dict[int, RuleOutcome] = {}  # by identity, so that an alias is fitted with its anchor
        self.parts: list[FactorEntries] = []
        self._uses, self._given = Counter(map(id, _texts(document, set()))), [1.0]  # the first is a constant
        sums = [
            self._add(one, written.get(one.outputs[0]))
            for one in (*model.start, *model.transitions, *model.readings)
        ]
        self.own, self.own_entries = len(self._given), self.parts[-1].entries.stop

        actions, states = flat.reward.shape
        setting = np.unique(flat.observed, return_inverse=True)[1]
        habits = (setting.max() + 1) * actions
        sums.append(coo_array((np.ones(habits), (np.arange(habits), self.own + np.arange(habits)))))
        sums.append(coo_array([[1 / actions]]))  # before a track's first row
        for one in sums:
            one.resize(one.shape[0], self.own + habits)
        self.sums = csr_array(vstack(sums))  # (entries, parameters)
        self.given: Floats = np.append(self._given, np.full(habits, 1 / actions))
        sizes = [1, *(one.places.stop - one.places.start for one in self.outcomes.values())]
        self.group: Ints = np.repeat(
            np.arange(len(sizes) + habits // actions), sizes + [actions] * (habits // actions)
        )
        self.is_free: Flags = np.repeat(
            [False, *(one.is_free for one in self.outcomes.values()), True], [*sizes, habits]
        )

        products = flat.transition.nnz * len(model.variables) + flat.sensing.nnz * len(model.sensors)
        if products > MAX_PRODUCTS:
            raise InputError(
                f"{model.name} is too large to fit: its tables hold {products:,} factors, and the limit is "
                f"{MAX_PRODUCTS:,}; fit its independent features in files of their own"
            )
        start = csr_array(flat.start[None])
        self.moves = csr_array(
            vstack(
                [x for a in range(actions) for x in (flat.transition[a * states : (a + 1) * states], start)]
            )
        )
        action, state = np.divmod(_rows(self.moves), states + 1)
        began, after = state == states, self.moves.indices
        now = np.where(began, after, state)
        factors = len(model.variables)
        self.of_moves: Indices = np.empty((factors + 1, len(now)), np.int32)  # the entries in each product
        self.of_moves[-1] = np.where(
            began, self.own_entries + habits, self.own_entries + setting[now] * actions + action
        )
        for first, rows in ((0, began), (factors, ~began)):
            joint = {Role.ACTION: action[rows], Role.NOW: now[rows], Role.NEXT: after[rows]}
            self.of_moves[:-1, rows] = [
                self._entries(part, joint) for part in self.parts[first : first + factors]
            ]
        action, state = np.divmod(_rows(flat.sensing), states)
        joint = {Role.ACTION: action, Role.NEXT: state, Role.SENSOR: flat.sensing.indices}
        self.of_readings: Indices = np.array(
            [self._entries(part, joint) for part in self.parts[2 * factors :]], np.int32
        ).reshape(-1, len(state))

    def totals(self, numbers: Floats) -> Floats:
        """For each parameter, the sum over its outcome."""
        return np.asarray(np.bincount(self.group, numbers)[self.group], np.float64)

    def _add(self, factor: Factor, written: Written | None) -> coo_array:
        """Returns the weight of each parameter in each of the factor's entries."""
        table, first = factor.table, self.parts[-1].entries.stop if self.parts else 0
        self.parts.append(
            part := FactorEntries(factor, written, slice(first, first + table.nnz), _rows(table))
        )
        if written is None:
            return coo_array(table.data[:, None])
        outcomes = [self._outcome(rule["then"]) for rule in written.rules]
        names = [list(one.then) if isinstance(one.then, Fields) else [one.then] for one in outcomes]
        counts, places = (
            np.array([len(some) for some in names]),
            np.array([one.places.start for one in outcomes]),
        )
        found, given = [], np.array(self._given)
        for k in range(counts.max()):
            piece = written.table([Text(some[min(k, len(some) - 1)]) for some in names]).tocoo()
            rules = written.chosen[piece.row]
            kept = (k < counts[rules]) & (piece.data > 0)
            kept[kept] = given[places[rules[kept]] + k] > 0
            found.append(
                (piece.data[kept], _find(part, piece.row[kept], piece.col[kept]), places[rules[kept]] + k)
            )
        weights, entries, parameters = map(np.concatenate, zip(*found, strict=True))
        return coo_array((weights, (entries, parameters)), shape=(table.nnz, len(given)))

    def _outcome(self, then: Text | Fields) -> RuleOutcome:
        if id(then) not in self.outcomes:
            texts = list(then.values()) if isinstance(then, Fields) else []
            numbers = [number(text) for text in texts] or [1.0]
            is_free = np.count_nonzero(numbers) > 1 and all(self._uses[id(text)] == 1 for text in texts)
            places = slice(len(self._given), len(self._given) + len(numbers))
            self.outcomes[id(then)] = RuleOutcome(then, places, bool(is_free))
            self._given += [one / sum(numbers) for one in numbers]
        return self.outcomes[id(then)]

    def _entries(self, part: FactorEntries, joint: Mapping[Role, Ints | Indices]) -> Ints:
        """The factor's entry in each of some joint values."""
        model = self.model

        def value(slot: Slot) -> Ints:
            if slot.role == Role.ACTION:
                return np.asarray(joint[slot.role], np.int64)
            sizes = [
                len(one.values) for one in (model.sensors if slot.role == Role.SENSOR else model.variables)
            ]
            return np.asarray(
                joint[slot.role] // strides(sizes)[slot.position] % sizes[slot.position], np.int64
            )

        columns = value(part.factor.outputs[0])
        rows = np.zeros_like(columns)
        for slot in part.factor.parents:
            rows = rows * len(model.values(slot)) + value(slot)
        return np.asarray(part.entries.start + _find(part, rows, columns), np.int64)


def _rows(table: csr_array) -> Ints:
    return np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))


def _find(part: FactorEntries, rows: Ints, columns: Ints) -> Ints:
    table = part.factor.table
    wanted = rows.astype(np.int64) * table.shape[1] + columns
    return np.asarray(np.searchsorted(part.rows * table.shape[1] + table.indices, wanted), np.int64)


def _texts(node: Node, visited: set[int]) -> Iterator[Text]:
    """Each scalar, once for every list or mapping that holds it."""
    if isinstance(node, Text):
        yield node
    elif id(node) not in visited:
        visited.add(id(node))
        for child in node.values() if isinstance(node, Fields) else node:
            yield from _texts(child, visited)
