"""Occupancy vectors, as tables store them for `why`: those of the policy's graph, and the beliefs to back up at.

One backup at each of those beliefs gives the vectors of every action. They are several times as large, and quick
to make again. All are over lumps in place of states.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Array, Floats, Indices, Singles
from sip_ros.model.factored import Model, Role, Slot
from sip_ros.solve.goal import total_time
from sip_ros.solve.lumping import find_lumps, lumped
from sip_ros.solve.mdp.elimination import Partial
from sip_ros.solve.pomdp.branches import plain_step
from sip_ros.solve.pomdp.graph import Nodes, link
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.problem import Problem
from sip_ros.solve.scenarios import find_scenarios, plain_window
from sip_ros.solve.vectors.layer import Layer, matrix
from sip_ros.solve.vectors.stacked import Vectors, pack, places, ragged


class Evaluated(NamedTuple):
    """The fields are the names of the arrays in a file."""

    lumps: Indices  # per state
    nodes: Indices  # of the graph, per home
    visits: Singles  # (2, scenarios, their places): with discount, and plain
    counts: Indices  # of witnesses, per home and action
    witnesses: Singles


class Lumped:
    """A problem over lumps that keep the scenarios apart. They are found unless they are given."""

    def __init__(self, model: Model, problem: Problem, lumps: Indices | None = None) -> None:
        self._model, self._whole, self.scenarios = model, problem.blocks, find_scenarios(model)
        if lumps is None:
            actions, states = np.indices(problem.flat.reward.shape).reshape(2, -1)
            held = self.scenarios.holding(model, self._assignments(actions, states))
            lumps = find_lumps(problem, [row for codes in held for row in codes.reshape(-1, model.states)])
        self.lumps, (self.problem, self._kept) = lumps, lumped(problem, lumps)
        self.homes, self.step = self.problem.blocks, plain_step(self.problem)
        self._times = (
            total_time(model.discount),
            plain_window(model.discount) - 1,
        )  # that the graph's visits cover

    def beliefs(self, pool: Pool) -> Pool:
        """Those of a pool over states."""
        whole, height = self._whole, int(self.homes.heights.max())
        rows = np.zeros((len(whole.heights), pool.weights.shape[1]), np.int32)
        rows[whole.block_of, whole.row_of] = self.homes.row_of[self.lumps]
        at = rows[pool.cells] + height * np.arange(len(pool.cells))[:, None]
        weights = np.bincount(at.ravel(), pool.weights.ravel(), height * len(at))
        return Pool(pool.cells, weights.reshape(-1, height).astype(np.float32))

    def matrices(self, layer: Layer) -> Iterator[Singles]:
        """The cells of a layer over states, which has one per home."""
        for home, height in enumerate(self._whole.heights):
            rows = 1 + self._whole.row_of[self._kept[self.homes.states(home)]]
            yield matrix(layer, home, 1 + height)[np.append(0, rows)]

    def indicators(self, nodes: Nodes) -> Floats:
        """(places, scenarios): 1 where the scenario holds."""
        owners, lumps = places(self.homes, nodes.witnesses.cells)
        batch = self._assignments(nodes.actions[owners], self._kept[lumps])
        return np.asarray(self.scenarios.indicators(self._model, batch).toarray())

    def values(self, homes: Indices, discounted: Floats) -> Layer:
        """The α-vectors of nodes in these homes."""
        regrets = discounted @ self.scenarios.reward - self.problem.potential[places(self.homes, homes)[1]]
        return pack(self.homes, Vectors(homes, np.zeros_like(homes), regrets))

    def visits(self, discounted: Floats, plain: Floats) -> Singles:
        """As they are stored. Each term's largest follows from the others, so it is set to what compresses best."""
        parts = np.array([discounted, plain])
        for part, time in zip(parts, self._times, strict=True):
            np.put_along_axis(part, self.scenarios.largest(part), time, axis=1)
        return np.ascontiguousarray(parts.swapaxes(1, 2), np.float32)

    def of_every_action(self, stored: Evaluated) -> tuple[Floats, Floats]:
        """(places, scenarios), with discount and plain, for each witness and its action."""
        discounted, plain = (part.T.astype(np.float64, "C") for part in stored.visits)
        for part, time in zip((discounted, plain), self._times, strict=True):
            self.scenarios.complete(part, time)
        homes, actions = np.divmod(
            ragged(stored.counts)[0].astype(np.int32), np.int32(len(self._model.actions))
        )
        nodes = Nodes(np.arange(len(homes)), actions, Pool(homes, stored.witnesses))
        following = self.values(ragged(stored.nodes)[0].astype(np.int32), discounted)
        now, onward = self.indicators(nodes), link(self.step, self.homes, nodes, following)
        return now + self._model.discount * onward.pull(discounted), now + onward.pull(plain)

    def _assignments(self, actions: Array, states: Array) -> Partial:
        columns: dict[Slot, Array] = {Slot(Role.ACTION): actions}
        for position, variable in reversed([*enumerate(self._model.variables)]):
            states, columns[Slot(Role.NOW, position)] = np.divmod(states, len(variable.values))
        return Partial(len(actions), columns)
