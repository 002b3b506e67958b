"""What a build has to do, and whether there is room for it."""

import math
from collections.abc import Sequence
from functools import partial

from sip_ros.errors import InputError
from sip_ros.explain.value.lookup import Accuracy
from sip_ros.explain.value.probed import rate
from sip_ros.model import archive
from sip_ros.model.factored import Model
from sip_ros.model.flat import require_flat_size
from sip_ros.precompute import tuning
from sip_ros.precompute.beliefs import Sampler
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import Layer
from sip_ros.tables.game import MAX_FEATURES, game_for, subset_count
from sip_ros.tables.index import index_of, revealed
from sip_ros.tables.packed import Outline, Solved
from sip_ros.tables.probe import ONCE, Probe


class Job:
    def __init__(
        self, model: Model, sampler: Sampler, probes: Sequence[Probe], precision: float | None, seconds: float
    ) -> None:
        self.model, self.sampler, self.probes, self.seconds = model, sampler, probes, seconds
        self.lower, self.problem, self._asked = sampler.lower, sampler.lower.problem, precision
        self.coarsest = float(precision or tuning.OF_SPAN * self.problem.span)  # that `aim` can give
        self.work = tuning.WORK * seconds  # instructions, for each part of a build that is counted
        self.game = game = game_for(len(model.hidden), sampler.rng)
        self.parts = [*revealed(self.problem.blocks, self.problem.hidden, game)]  # per subset
        self.steps = max((probe.steps for probe in probes if probe.kind == "ks"), default=1)
        self.geometric = [probe for probe in probes if probe.kind == "ge" and probe.has_level]
        self.levels = [Probe("ks", k) for k in range(2, self.steps + 1)] + self.geometric
        # The most backups that stand between the base and a probe, each of which adds to the error.
        self.length = min(
            self.problem.horizon, max([self.steps, *(1 / (1 - ge.length) for ge in self.geometric)])
        )
        hidden, seen = (tuple(f.name for f in model.features if f.observed == kind) for kind in (False, True))
        outline = Outline(model.name, archive.model_hash(model), model.discount, model.actions, hidden, seen)
        self.solved = partial(
            Solved,
            outline=outline,
            archived=archive.to_arrays(model),
            hidden=self.problem.hidden,
            observed=self.problem.observed,
            potential=self.problem.potential,
            game=game,
            homes=self.problem.blocks,
            index=index_of(self.problem.blocks, self.parts),
            least_scale=1e-9 * self.problem.grain * self.problem.horizon,
        )

    @property
    def affordable(self) -> float:
        """The beliefs that a first round has time for."""
        return self.work / (self.lower.cost() * (2 + len(self.parts) * (self.length - 1)))

    def sample(self, base: Layer, most: int = 512) -> Pool:
        """As many fresh beliefs as can be looked up in a moment."""
        work = len(self.parts) * (len(base.data) + 256 * self.model.states) // len(base.cells)
        return self.sampler.draw(min(max(32, 2**30 // work), most))

    def aim(self) -> float:
        """The precision: as asked for, or a small part of the scale of `ks:1` that the base gives as it stands."""
        if self._asked:
            return self.coarsest
        solved = self.solved(base=(base := self.lower.vectors()), sample=self.sample(base, 128))
        scale = rate(solved, ONCE, Accuracy(self.lower.tolerance, math.inf, 1.0, math.inf)).scale
        return min(self.coarsest, tuning.OF_SCALE * scale)


def require_room(model: Model) -> None:
    """Refuse, before any memory is taken, a build whose smallest tables would not fit."""
    features, advice = len(model.hidden), "join features into fewer players, with `groups:` in --features"
    has = f"model {model.name!r} has"
    if features > MAX_FEATURES:
        raise InputError(f"{has} {features} hidden features, past {MAX_FEATURES}: {advice}")
    require_flat_size(model)
    if (subsets := subset_count(features)) * model.states > tuning.MAX_PLACES:
        raise InputError(
            f"{has} {model.states:,} states and {subsets:,} subsets of features, whose product is past the "
            f"limit of {tuning.MAX_PLACES:,}: {advice}"
        )
