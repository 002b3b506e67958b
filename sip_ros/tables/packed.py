"""Everything that `build` computes, as plain arrays. Vectors hold regrets: see `solve.problem`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Array, Flags, Floats, Indices
from sip_ros.model import archive
from sip_ros.model.factored import Model
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import Layer
from sip_ros.tables.game import Game
from sip_ros.tables.index import Index


class Rating(NamedTuple):
    """How to read one probe's shares, in reward units. `value.lookup.error_at` gives a belief's error."""

    error: float  # at nearly every belief
    scale: float  # the share that is drawn fully opaque
    slope: float | None = None  # the error per unit of a belief's ceiling; None if `error` holds everywhere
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

    probes: tuple[str, ...]  # as asked for
    precision: float
    stopped_by: str  # precision, time or size
    seed: int
    base_error: float
    policy_error: float  # of the policy's own vectors: 0 for an imported one, which is taken as given
    policy_gap: float  # at the start belief: the base's value less what an imported policy earns
    cannot_tell: float | None = None  # the part of simulated steps with that answer, under the default probe


@dataclass(frozen=True, eq=False, kw_only=True)
class Solved:
    """A model's vectors, and all else that looking them up needs."""

    outline: Outline
    archived: tuple[archive.Stored, Mapping[str, Array]]  # the model
    hidden: Indices  # (features, S): their values in each state
    applies: Flags | None  # the same shape: where each means something, if `only_if` limits any
    observed: Indices
    potential: Floats  # V_MDP
    game: Game
    homes: Blocks
    index: Index
    base: Layer  # a cell per home
    imported: Layer | None = None  # the same, for a policy that was given
    levels: Mapping[str, Layer] = field(default_factory=dict)  # per probe: a cell per block of the index
    falls_back: bool = False  # the levels hold only what beats the base, which must be looked up too
    sample: Pool  # beliefs on which a probe's opacity scale is set
    least_scale: float  # of opacity: the solver cannot tell smaller shares from none

    @property
    def policy(self) -> Layer:
        """The vectors that choose the action."""
        return self.imported or self.base

    @cached_property
    def model(self) -> Model:
        return archive.from_arrays(self.archived[0], dict(self.archived[1]))

    def beliefs(self, pool: Pool) -> Floats:
        """The pool's beliefs over all states."""
        is_at_home = pool.cells[:, None] == self.homes.block_of
        return np.where(is_at_home, pool.weights[:, self.homes.row_of], 0).astype(np.float64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Packed(Solved):
    """With how good the vectors are. This is what a file holds."""

    record: Record
    ratings: Mapping[str, Rating]
    reasons: Mapping[str, Array]  # what `why` looks up; empty if that would have cost too much
