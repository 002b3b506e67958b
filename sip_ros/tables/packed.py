"""Everything that `build` computes, as plain arrays. Vectors hold regrets: see `solve.problem`."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Floats, Indices
from sip_ros.model import archive
from sip_ros.model.factored import Model
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks, partition
from sip_ros.solve.vectors.layer import Layer
from sip_ros.tables.game import Game
from sip_ros.tables.index import Index, index_of, revealed


class Rating(NamedTuple):
    """How to read one probe's shares, in reward units. `explain.lookup.error_at` gives a belief's error."""

    error: float  # at nearly every belief
    scale: float  # the share that is drawn fully opaque
    slope: float | None = (
        None  # the error per unit of a belief's ceiling; with None, `error` holds everywhere
    )
    reach: float = 0.0  # the highest ceiling at which the error was measured


class Outline(NamedTuple):
    """As much of the model as a lookup needs, so that answering does not wait for the rest."""

    name: str
    model_hash: str
    discount: float
    actions: tuple[str, ...]
    hidden: tuple[str, ...]
    observed: tuple[str, ...]


class Record(NamedTuple):
    """How the build went."""

    probes: tuple[str, ...]  # as asked for; the first is the default, unless ks:3 is served
    precision: float
    stopped_by: str  # precision, time or size
    seed: int
    base_error: float
    policy_error: float  # of the policy's own vectors: 0 for an imported one, which is taken as given
    policy_gap: float  # at the start belief: the base's value less what an imported policy earns
    floored: bool  # the levels hold only the vectors that beat the base, which must be looked up too
    cannot_tell: float | None = None  # the part of simulated steps with that answer, under the default probe
    least_scale: float = 1e-30  # of opacity: the solver cannot tell smaller shares from none


@dataclass(frozen=True, eq=False)
class Packed:
    outline: Outline
    record: Record
    archived: tuple[dict[str, Any], Mapping[str, NDArray[Any]]]  # the model
    hidden: Indices  # (features, S): their values in each state
    observed: Indices
    potential: Floats  # V_MDP
    game: Game
    base: Layer  # a cell per home
    imported: Layer | None  # the same, for a policy that was given
    levels: Mapping[str, Layer]  # per probe: a cell per block of the index
    sample: Pool  # beliefs on which a probe's opacity scale is set
    ratings: dict[str, Rating] = field(default_factory=dict)
    reasons: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # what `why` looks up

    @property
    def policy(self) -> Layer:
        """The vectors that choose the action."""
        return self.imported or self.base

    @cached_property
    def model(self) -> Model:
        return archive.from_arrays(self.archived[0], dict(self.archived[1]))

    @cached_property
    def homes(self) -> Blocks:
        return partition(len(self.potential), self.observed)

    @cached_property
    def index(self) -> Index:
        return index_of(self.homes, revealed(self.homes, self.hidden, self.game))

    def but(self, **changes: Any) -> "Packed":
        """A copy with other vectors, ratings or reasons, which keeps what has been derived so far."""
        other = copy(self)
        vars(other).update(changes)
        return other

    def beliefs(self, pool: Pool) -> Floats:
        """The pool's beliefs over all states."""
        homes = self.homes
        return np.where(pool.cells[:, None] == homes.block_of, pool.weights[:, homes.row_of], 0).astype(
            np.float64
        )
