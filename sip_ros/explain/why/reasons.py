"""Why an action is best at a belief: a lookup of each action's best vector, and of its occupancies."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Array, Floats, Indices, Singles
from sip_ros.errors import InputError
from sip_ros.explain.belief import admit
from sip_ros.explain.result import Explanation
from sip_ros.explain.shares import ACTION
from sip_ros.explain.why.sufficient import Reasoner, Why
from sip_ros.explain.words.why import shortfall
from sip_ros.jit import kernel, without_dispatch
from sip_ros.model.flat import flatten
from sip_ros.solve.goal import LEAST_HORIZON, total_time
from sip_ros.solve.occupancy import Evaluated, Lumped
from sip_ros.solve.problem import pose
from sip_ros.solve.scenarios import Occupancies, Scenarios, find_scenarios, kinds_of, plain_window
from sip_ros.solve.vectors.blocks import Blocks, gather, mass, split
from sip_ros.solve.vectors.layer import Layer, best
from sip_ros.solve.vectors.stacked import Vectors, pack, places, ragged
from sip_ros.tables.packed import Packed

ROUNDING = 3e-7  # of float32
ONCE = 1.002  # a count that is 1 but for the steps left out when the chances had all but settled
NOTABLE = 10  # times the precision: a plan that is worth this much less than the tables' Q is owned up to


class _Shelf(NamedTuple):
    homes: Blocks
    rows: Indices  # for each of their members: the row of its lump
    heights: Indices  # in lumps
    layer: Layer  # a cell per home and action
    first: Indices  # the first place of each cell
    discounted: Floats  # (places, scenarios)
    plain: Singles
    noise: Floats  # per place: the rounding error of its value


class Reasons:
    """The occupancy vectors of some tables, ready to be looked up."""

    def __init__(self, packed: Packed) -> None:
        scenarios, discount = find_scenarios(packed.model), packed.outline.discount
        self._reasoner = Reasoner(packed.model, scenarios)
        self._shape = 2, len(packed.outline.actions), len(scenarios)
        self._window, self._blur = plain_window(discount), ROUNDING / (1 - discount or 1 / LEAST_HORIZON)
        self._doubt = max(packed.record.precision, packed.record.policy_error)
        self._notable = max(3 * self._doubt, NOTABLE * packed.record.precision)
        self._shelf = _shelve(packed, scenarios) if packed.reasons else None
        if self._shelf is not None:
            self._look_up = without_dispatch(_look_up, self._shelf, np.empty(0), np.empty(self._shape))
            # If one could happen twice, some state and action would begin with it and expect more.
            self._once = (self._shelf.plain.max(axis=0, initial=0) <= ONCE).tolist()
            self._moves = _moves(packed)

    def occupancies(self, belief: Floats) -> Occupancies:
        """At a valid belief, contiguous and of float64."""
        assert self._shelf is not None
        out = np.empty(self._shape)
        slack = self._look_up(self._shelf, belief, out)
        discounted, plain = out.tolist()
        moves = self._moves[self._shelf.homes.block_of[belief.argmax()]]
        return Occupancies(discounted, plain, self._window, self._blur, slack, self._once, moves)

    def why(self, belief: Floats, seen: Explanation, versus: str | None, brief: bool) -> Why:
        """Explain the action of `seen`, which is the lookup of this belief."""
        action, q = int(seen.rows[ACTION]), seen.q.tolist()
        if self._shelf is None:
            return self._reasoner.unavailable(q, action, versus)
        counts = self.occupancies(belief)
        why = self._reasoner.why(counts, versus, brief=brief, action=action, doubt=self._doubt)
        loss = q[action] - why.value
        return why._replace(lines=(*why.lines, shortfall(loss))) if loss > self._notable else why


def _moves(packed: Packed) -> list[list[int]]:
    """Per home: which actions are one, since they give the next observed features the same chances."""
    homes, actions, moves = packed.homes, len(packed.outline.actions), flatten(packed.model).transition
    shape = moves.shape[0], len(homes.heights)
    arrivals = csr_array((moves.data.copy(), homes.block_of[moves.indices], moves.indptr.copy()), shape)
    arrivals.sum_duplicates()
    origins = len(homes.members) * np.arange(actions)[:, None]
    return [kinds_of(arrivals[(origins + homes.states(home)).ravel()], actions) for home in range(shape[1])]


def _shelve(packed: Packed, scenarios: Scenarios) -> _Shelf:
    actions, discount = len(packed.outline.actions), packed.outline.discount
    homes, lumps, counts, discounted, plain = _unpacked(packed, len(scenarios))
    noise = ROUNDING * scenarios.complete(discounted, total_time(discount))
    noise += scenarios.precision * total_time(discount) * scenarios.span
    potential = np.empty(len(homes.members))
    potential[lumps] = packed.potential
    owners, labels = np.divmod(ragged(counts)[0].astype(np.int32), np.int32(actions))
    regrets = discounted @ scenarios.reward - potential[places(homes, owners)[1]]
    layer = pack(homes, Vectors(owners, labels, regrets), actions)
    sizes = counts * np.repeat(homes.heights, actions)
    first, rows = (np.cumsum(sizes) - sizes).astype(np.int32), homes.row_of[lumps[packed.homes.members]]
    return _Shelf(
        packed.homes, rows, homes.heights, layer, first, discounted, plain.astype(np.float32, "C"), noise
    )


def _unpacked(packed: Packed, scenarios: int) -> tuple[Blocks, Indices, Indices, Floats, Floats | Singles]:
    """The homes of the lumps, the lumps, the vectors per home and action, and their two kinds of occupancy.

    Kernels trust these arrays, and a file could hold any.
    """
    homes, actions, arrays = packed.homes, len(packed.outline.actions), packed.reasons

    def checked(name: str, kind: type, *shape: int, least: int = 0) -> Array:
        array = arrays.get(name, np.empty(0))
        require(array.dtype == kind and array.shape == shape and np.isfinite(array.sum()))
        require(array.min(initial=least) >= least)
        return np.ascontiguousarray(array)

    def require(holds: bool | np.bool_) -> None:
        if not holds:
            raise InputError(
                f"the tables of {packed.outline.name!r} have damaged occupancies: build them again"
            )

    counts = checked("counts", np.int32, len(homes.heights) * actions, least=1)
    if "occupancies" in arrays:  # formats 1 to 3 hold those of every action, over states
        size = int(counts @ np.repeat(homes.heights.astype(np.int64), actions))
        discounted, plain = np.hsplit(checked("occupancies", np.float32, size, 2 * scenarios), 2)
        return (
            homes,
            np.arange(len(homes.members), dtype=np.int32),
            counts,
            discounted.astype(np.float64, "C"),
            plain,
        )
    lumps = checked("lumps", np.int32, len(homes.members))
    require(np.array_equal(lumps, split(homes, [lumps]).block_of))
    problem = Lumped(packed.model, pose(packed.model), lumps)
    nodes = checked("nodes", np.int32, len(homes.heights), least=1)
    heights = problem.homes.heights.astype(np.int64)
    visits = checked("visits", np.float32, 2, scenarios, int(nodes @ heights))
    witnesses = checked("witnesses", np.float32, counts.sum(dtype=np.int64), heights.max())
    return (
        problem.homes,
        lumps,
        counts,
        *problem.of_every_action(Evaluated(lumps, nodes, visits, counts, witnesses)),
    )


@kernel
def _look_up(shelf: _Shelf, belief: Floats, out: Floats) -> float:
    """Write the discounted and the plain occupancies of each action. Returns the rounding error of a Q."""
    _, actions, scenarios = out.shape
    local = np.empty(len(belief), np.float32)
    home = admit(shelf.homes, belief, local)
    height = shelf.homes.bounds[home + 1] - shelf.homes.bounds[home]
    rows, weights = np.empty(height, np.int32), np.empty(height, np.float32)
    for row in range(height):
        rows[row] = row
    size = gather(local, rows, 0, height, rows, weights)
    for j in range(size):
        rows[j] = shelf.rows[shelf.homes.bounds[home] + rows[j]]
    scale, noise = 1 / mass(weights, 0, size), 0.0
    for action in range(actions):
        cell = home * actions + action
        origin = shelf.first[cell] + shelf.heights[home] * best(shelf.layer, cell, rows, weights, 0, size)[1]
        for k in range(scenarios):
            out[0, action, k] = out[1, action, k] = 0.0
        own = 0.0
        for j in range(size):
            place, weight = origin + rows[j], weights[j] * scale
            own += weight * shelf.noise[place]
            for k in range(scenarios):
                out[0, action, k] += weight * shelf.discounted[place, k]
                out[1, action, k] += weight * shelf.plain[place, k]
        noise = max(noise, own)
    return noise
