"""What a build has to do, and whether there is room for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sip_ros.errors import InputError
from sip_ros.model.factored import Model
from sip_ros.model.flat import require_flat_size
from sip_ros.precompute.beliefs import Sampler
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, Layer
from sip_ros.tables.game import MAX_FEATURES, subset_count
from sip_ros.tables.probe import Probe

MAX_PLACES = 10**8  # subsets × states
FLOORED_BYTES = 2**26
FIRST_ROUND = 1e8  # instructions per second of the time limit: about a twentieth of it
FEWEST_TRAINED = 64  # beliefs in a round


class Job(NamedTuple):
    sampler: Sampler
    imported: Layer | None
    parts: list[Blocks]  # per subset
    probes: Sequence[Probe]
    seconds: float
    precision: float = math.inf  # these two are known once the base has been worked on
    base_error: float = math.inf

    @property
    def steps(self) -> int:
        """The largest K of `ks:K`."""
        return max((probe.steps for probe in self.probes if probe.kind == "ks"), default=1)

    @property
    def geometric(self) -> list[Probe]:
        return [probe for probe in self.probes if probe.kind == "ge" and probe.has_level]

    @property
    def levels(self) -> list[Probe]:
        return [Probe("ks", k) for k in range(2, self.steps + 1)] + self.geometric

    @property
    def is_rough(self) -> bool:
        """Whether the base is far from solved."""
        return self.base_error > 4 * self.precision

    @property
    def length(self) -> float:
        """The most backups that stand between the base and a probe, each of which adds to the error."""
        lengths = [self.steps, *(1 / (1 - probe.length) for probe in self.geometric)]
        return min(self.sampler.lower.problem.horizon, max(lengths))

    @property
    def affordable(self) -> float:
        """The beliefs that a first round has time for. The work is counted, so that it never varies."""
        lower = self.sampler.lower
        rows, step = lower.problem.motion.reward.size, lower.search.step
        moves, readings = len(step.motion.targets) / rows, len(step.branch) / rows
        blocks = sum(len(part.bounds) - 1 for part in self.parts) / (len(self.parts) * len(lower.heights))
        # Where a state leads to many others, every block of a home pays for all the readings that can follow.
        per_entry = 30 + lower.layer.cells[:, COUNT].mean() / 16 + moves + 4 * readings * min(moves, blocks)
        entries = self.sampler.height * len(step.motion.reward) * (2 + len(self.parts) * (self.length - 1))
        return float(FIRST_ROUND * self.seconds / (per_entry * entries))

    @property
    def falls_back(self) -> bool:
        """Whether the levels stand on the base: it is rough or vast, or learning it all again costs too much."""
        least = 4 * len(self.parts) * self.sampler.lower.problem.motion.reward.size * len(self.levels)
        return (
            self.is_rough or self.sampler.is_vast or least > FLOORED_BYTES or self.affordable < FEWEST_TRAINED
        )


def require_room(model: Model) -> None:
    """Refuse, before any memory is taken, a build whose smallest tables would not fit."""
    features, advice = len(model.hidden), "join features into fewer players, with `groups:` in --features"
    if features > MAX_FEATURES:
        raise InputError(
            f"model {model.name!r} has {features} hidden features, past {MAX_FEATURES}: {advice}"
        )
    require_flat_size(model)
    places = subset_count(features) * model.states
    size = (
        f"model {model.name!r} has {model.states:,} states and {subset_count(features):,} subsets of features"
    )
    if places > MAX_PLACES:
        raise InputError(f"{size}, whose product is past the limit of {MAX_PLACES:,}: {advice}")
