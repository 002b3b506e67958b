"""Where in belief space each feature matters, and which actions are ever best, found by sampling beliefs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.advise.rollouts import live_steps, planner
from sip_ros.arrays import Flags, Floats
from sip_ros.explain.shares import FLOOR, may_matter
from sip_ros.explain.tables import Tables
from sip_ros.model.factored import Model
from sip_ros.model.flat import Flat, flatten
from sip_ros.solve.problem import pose

_MOST_BELIEFS = 6000
_MOST_NUMBERS = 12_000_000  # beliefs × states
_STEPS = 25
_TIE = 1e-6  # of the best Q
_FEW = 0.05  # of the steps: where the error may hide a "?" at more, how often it shows is unknown


class Importance(NamedTuple):
    """`shown` is the part of the steps of a run at which the feature's "?" is visible; None if the error hides that."""

    feature: str
    largest_share: float
    shown: float | None
    belief: Floats  # at which the share is largest
    shares: Floats  # of every feature there


class Survey(NamedTuple):
    probe: str
    beliefs: int
    error: float
    cannot_tell: float  # the part of the steps of a run
    never_best: list[str]
    features: list[Importance]


def never_best_when_seen(model: Model, reachable: Flags) -> list[str]:
    """Exact, for a model with no hidden feature."""
    regrets = pose(model).motion.reward
    return _never_best(model.actions, regrets.T[reachable], 0.0)


def survey(tables: Tables, reachable: Flags, probe: str | None = None) -> Survey:
    flat, rng = flatten(tables.model), np.random.default_rng(0)
    count = max(2 * _STEPS, min(_MOST_BELIEFS, _MOST_NUMBERS // tables.states))
    runs = live_steps(flat, planner(tables), max(1, count // 3 // _STEPS), _STEPS, rng)
    driven = np.concatenate([step.beliefs[live | (number == 0)] for number, (step, live) in enumerate(runs)])
    beliefs = np.concatenate([driven, _scattered(flat, reachable, count - len(driven), rng)])
    found = tables.explain(beliefs, probe)
    met, scale = found[: len(driven)], tables.probed(probe).rating.scale
    most = np.minimum(met.shares + met.error[:, None], met.ceiling[:, None])
    hidden = (met.shares <= met.error[:, None]) & np.vectorize(may_matter)(most, scale, FLOOR)
    shown = [
        None if hides > _FEW else float(lit)
        for lit, hides in zip((met.opacity > 0).mean(axis=0), hidden.mean(axis=0), strict=True)
    ]
    features = [
        Importance(name, float(found.shares[row, at]), shown[at], beliefs[row].copy(), found.shares[row])
        for at, (name, row) in enumerate(zip(tables.features, found.shares.argmax(axis=0), strict=True))
    ]
    never_best = _never_best(tables.actions, found.q, _TIE * np.abs(found.value)[:, None])
    return Survey(
        found.probe,
        len(beliefs),
        float(found.error.max()),
        float(met.cannot_tell.mean()),
        never_best,
        features,
    )


def _scattered(flat: Flat, reachable: Flags, count: int, rng: np.random.Generator) -> Floats:
    """Over reachable states. Features are independent, each anywhere from certain to evenly unsure."""
    states = np.flatnonzero(reachable)
    anchors = np.resize(rng.permutation(states), count)
    sharpness = rng.choice([1.0, 3.0, 10.0], (count, 1))
    beliefs: Floats = ((flat.observed == flat.observed[anchors, None]) & reachable).astype(np.float64)
    for codes in flat.codes:
        weights = rng.exponential(size=(count, int(codes.max()) + 1)) ** sharpness
        beliefs *= (weights / weights.max(axis=1, keepdims=True))[:, codes]
    # A quarter are certain of the whole state.
    certain = np.flatnonzero((np.arange(count) < count // 4) | (beliefs.sum(axis=1) < 1e-200))
    beliefs[certain] = 0
    beliefs[certain, anchors[certain]] = 1
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    return beliefs


def _never_best(actions: Sequence[str], q: Floats, tie: float | Floats) -> list[str]:
    """Where all actions tie, as in a final state, none has earned its place."""
    best = q >= q.max(axis=1, keepdims=True) - tie
    contested = best[~best.all(axis=1)]
    if not len(contested):
        return []
    return [action for action, wins in zip(actions, contested.any(axis=0), strict=True) if not wins]
