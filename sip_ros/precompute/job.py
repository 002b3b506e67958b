"""What a build has to do, and whether there is room for it."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from sip_ros.arrays import Array, Flags
from sip_ros.errors import InputError
from sip_ros.explain.value.lookup import Accuracy
from sip_ros.explain.value.probed import rate
from sip_ros.model import archive
from sip_ros.model.factored import Feature, Model
from sip_ros.model.flat import require_flat_size
from sip_ros.precompute import tuning
from sip_ros.precompute.beliefs import Sampler
from sip_ros.precompute.least_time import least_time
from sip_ros.precompute.symmetry import alike_features, original_of
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.problem import Problem
from sip_ros.solve.vectors.layer import COUNT, Layer
from sip_ros.tables.game import MAX_FEATURES, Game, game_for
from sip_ros.tables.index import index_of, revealed
from sip_ros.tables.packed import Outline, Solved
from sip_ros.tables.probe import ONCE, Probe


class Job:
    def __init__(
        self,
        model: Model,
        game: Game,
        sampler: Sampler,
        probes: Sequence[Probe],
        precision: float | None,
        seconds: float,
    ) -> None:
        self.model, self.sampler, self.probes, self.seconds = model, sampler, probes, seconds
        self.lower, self.problem, self._asked = sampler.lower, sampler.lower.problem, precision
        self.coarsest = float(precision or _coarsest(self.problem))  # that `aim` can give
        self.work = tuning.WORK * seconds  # instructions, for each part of a build that is counted
        self.game = game
        self.parts = [*revealed(self.problem.blocks, self.problem.hidden, game)]  # per subset
        # Recorded beliefs may tell alike features apart. Sampled orders may lack a subset's original.
        self.alike = [] if sampler.recorded or game.orders or game.needs else alike_features(self.problem)
        numbers = {subset: number for number, subset in enumerate(game.subsets)}
        self.originals = [numbers[original_of(subset, self.alike)] for subset in game.subsets]
        self.levels = levels_for(probes)
        self.geometric = [probe for probe in self.levels if probe.kind == "ge"]
        self.steps = 1 + len(self.levels) - len(self.geometric)
        self.least = least_time(model, len(game.subsets), len(self.levels))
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
            applies=_applies(model, self.problem.flat.codes),
            observed=self.problem.observed,
            potential=self.problem.potential,
            game=game,
            homes=self.problem.blocks,
            index=index_of(self.problem.blocks, self.parts),
            least_scale=1e-9 * self.problem.grain * self.problem.horizon,
        )

    def affordable(self, *, with_copies: bool = True) -> float:
        """The beliefs that a first round has time for; `with_copies`, if it backs up only the originals."""
        cost = self.lower.cost(self.lower.layer.cells[:, COUNT].mean())
        subsets = len(set(self.originals) if with_copies else self.parts)
        return self.work / (cost * (2 + subsets * (self.length - 1)))

    @property
    def is_intricate(self) -> bool:
        """Whether it is vast, or its base has more vectors than a round has beliefs to learn them again."""
        return self.sampler.is_vast or bool(self.lower.layer.cells[:, COUNT].sum() > self.affordable())

    def sample(self, base: Layer, most: int = 512) -> Pool:
        """As many fresh beliefs as can be looked up in a moment."""
        work = len(self.parts) * (len(base.data) + 256 * self.model.states) // len(base.cells)
        return self.sampler.draw(min(max(32, int(min(2**33, 2 * self.work) // work)), most))

    def aim(self, beliefs: int = 128) -> float:
        """The precision: as asked for, or a small part of the scale of `ks:1` that the base gives as it stands."""
        if self._asked:
            return self.coarsest
        solved = self.solved(base=(base := self.lower.vectors()), sample=self.sample(base, beliefs))
        scale = rate(solved, ONCE, Accuracy(self.lower.tolerance, math.inf, 1.0, math.inf)).scale
        return min(self.coarsest, tuning.OF_SCALE * scale)


def levels_for(probes: Sequence[Probe]) -> list[Probe]:
    steps = max((probe.steps for probe in probes if probe.kind == "ks"), default=1)
    geometric = [probe for probe in probes if probe.kind == "ge" and probe.has_level]
    return [Probe("ks", k) for k in range(2, steps + 1)] + geometric


def game_within_limits(model: Model, rng: np.random.Generator) -> Game:
    """Refuses, before any memory is taken, a build whose smallest tables would not fit."""
    names, has = [feature.name for feature in model.hidden], f"model {model.name!r} has"
    advice = "join features into fewer players, with `groups:` in --features"
    if len(names) > MAX_FEATURES:
        raise InputError(f"{has} {len(names)} hidden features, past {MAX_FEATURES}: {advice}")
    require_flat_size(model)
    needs = tuple(tuple(k for k, name in enumerate(names) if name in one.only_if) for one in model.hidden)
    game = game_for(len(names), rng, needs)
    if len(game.subsets) * model.states > tuning.MAX_PLACES:
        raise InputError(
            f"{has} {model.states:,} states and {len(game.subsets):,} subsets of features, whose product is past "
            f"the limit of {tuning.MAX_PLACES:,}: {advice}"
        )
    return game


def _coarsest(problem: Problem) -> float:
    limit, reward = tuning.OF_SPAN * problem.span, problem.flat.reward
    if problem.motion.discount < 1 or not (reward < 0).any():
        return limit
    cheapest = np.where(reward < 0, -reward, np.inf).min(axis=0)
    return min(limit, tuning.OF_STEP * float(np.median(cheapest[cheapest < np.inf])))


def _applies(model: Model, codes: Array) -> Flags | None:
    """(hidden features, S): where the conditions of each hold, and those of the features that they name."""
    places = {feature.name: k for k, feature in enumerate(model.features)}

    @cache
    def holds(feature: Feature) -> Flags:
        found = np.ones(model.states, np.bool_)
        for name, values in feature.only_if.items():
            other = model.features[places[name]]
            found &= holds(other) & np.isin(other.values, values)[codes[places[name]]]
        return found

    return np.array([*map(holds, model.hidden)]) if any(one.only_if for one in model.hidden) else None
