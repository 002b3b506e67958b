"""From a planner's answers to its valuation."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.plans.asking.caller import TRIALS, ActionValues, Caller, Particles, Planner, calling
from sip_ros.explain.plans.asking.splits import Stratum, draw, draws_for, least_calls, strata_for
from sip_ros.explain.plans.checks import at_most, named
from sip_ros.explain.plans.scenarios.sample import (
    MOST_SCENARIOS,
    Labels,
    Quantities,
    range_names,
    read_column,
)
from sip_ros.explain.plans.valuation import Choices, Valuation
from sip_ros.progress import progress_bar

_RANGES = 4  # into which a feature that is a number is cut
_ON_ALL = 0.03  # of the budget, for the values with nothing revealed
_STAGES, _PRECISE = (
    (0.25, 0.5, 1.0),
    0.02,
)  # parts of the budget; it stops once the error is this part of the scale
_BEYOND_NOISE = 3.0  # a ratio of two variances that the planner's noise alone seldom gives
_LUCK = 4.0  # standard deviations: a gain by luck is never negative, so its upper tail is long
_MISSED = 0.01  # the chance that noise puts some share above its error


def read_particles(particles: Iterable[object], features: object) -> tuple[Particles, dict[str, Labels]]:
    try:
        particles = particles if isinstance(particles, np.ndarray) else list(particles)
        count = len(particles)
    except TypeError:
        raise InputError(f"particles: expected a list; found {type(particles).__name__}") from None
    if count == 0:
        raise InputError("particles: there are none")
    at_most(count, MOST_SCENARIOS, "particles")
    labels = {}
    for name, read in named(features, "features", "{name: function of a particle}").items():
        if not callable(read):
            raise InputError(f"the feature {name!r} is not a function of a particle")
        column = read_column(name, np.fromiter(map(read, particles), object, count))
        labels[name] = column if isinstance(column, Labels) else _ranges(column)
    return particles, labels


def value_planner(
    plan: Planner, particles: Particles, features: list[Labels], budget: int, workers: int
) -> tuple[tuple[str, ...], Valuation]:
    """With the names of the actions."""
    codes = np.array([feature.codes for feature in features], np.int64).reshape(-1, len(particles))
    on_all = int(_ON_ALL * budget)
    spendable = budget - TRIALS - on_all
    strata = strata_for(codes, spendable)
    if least_calls(strata) > spendable:
        needed = math.ceil((least_calls(strata) + TRIALS) / (1 - _ON_ALL))
        raise InputError(
            f"a budget of {budget} calls is too small for these features; it takes at least {needed}"
        )
    rng, tallies = np.random.default_rng(0), [_Draws(stratum) for stratum in strata]
    with calling(Caller(plan, particles), budget, workers) as (ask, roots), progress_bar() as show:
        roots += ask([np.arange(len(particles))] * (on_all if roots[0] != roots[1] else 0))
        done = len(roots)
        for stage in _STAGES:
            wanted = zip(tallies, draws_for(strata, int(stage * spendable)), strict=True)
            jobs = [
                (one, draw(one.stratum, codes, rng))
                for one, draws in wanted
                for _ in range(draws - len(one.gains))
            ]
            jobs = [
                jobs[k] for k in rng.permutation(len(jobs))
            ]  # a planner's drift must not fall on one feature
            answers = ask([part for _, parts in jobs for part in parts])
            for tally, parts in jobs:
                tally.add(parts, list(islice(answers, len(parts))))
                done += len(parts)
                show(f"asking the planner: {done} of {budget} calls", done / budget)
            actions, valuation = _valuation(roots, tallies, features)
            if valuation.error <= _PRECISE * valuation.scale:
                break
    return actions, valuation


class _Draws:
    def __init__(self, stratum: Stratum) -> None:
        self.stratum = stratum
        self.gains: list[tuple[float, float]] = []  # of each draw: the mean value after either split
        self.answers: list[list[ActionValues]] = []  # of each draw, for each value of the feature

    def add(self, parts: list[Ints], answers: list[ActionValues]) -> None:
        sizes = np.array([len(part) for part in parts])
        values = sizes * np.array([max(answer.values()) for answer in answers])
        told, shuffled = values.reshape(2, -1).sum(axis=1) / max(sizes.sum() / 2, 1)
        self.gains.append((told, shuffled))
        self.answers.append(answers[: len(answers) // 2])


def _valuation(
    roots: list[ActionValues], tallies: list[_Draws], features: list[Labels]
) -> tuple[tuple[str, ...], Valuation]:
    firsts = {tally.stratum.feature: tally for tally in tallies if tally.stratum.is_first}
    heard = [
        *roots,
        *(answer for tally in firsts.values() for answers in tally.answers for answer in answers),
    ]
    actions = tuple(dict.fromkeys(action for answer in heard for action in answer))
    q = _means(roots, actions)
    best = int(q.argmax())
    given = {
        k: np.array([_means(one, actions) for one in zip(*tally.answers, strict=True)])
        for k, tally in firsts.items()
    }
    rows = np.vstack((q, *given.values()))
    rows = rows[np.isfinite(rows[:, best])]
    shares, alone, standard_error, error = np.zeros(len(features)), np.zeros(len(features)), 0.0, 0.0
    plain = np.array([max(answer.values()) for answer in roots])
    for feature, first in firsts.items():
        own = [tally for tally in tallies if tally.stratum.feature == feature]
        shares[feature], spread, bound = _share(own, float(_upper_variance(plain)), 1 - _MISSED / len(firsts))
        alone[feature] = max(np.subtract(*np.mean(first.gains, axis=0)), 0.0)
        standard_error, error = max(standard_error, spread), max(error, bound + _taken_off(first, plain))

    def of_feature(feature: int) -> tuple[tuple[str, ...], Floats, Ints]:
        told, labels = given.get(feature, q[None]), features[feature]
        choices = np.where(told.max(axis=1) > told[:, best] + standard_error, told.argmax(axis=1), best)
        return labels.names, np.bincount(labels.codes) / len(labels.codes), choices

    def cases() -> Choices:
        return Choices.of([*map(of_feature, range(len(features)))])

    upside, ceiling = (rows - rows[:, best, None]).max(axis=0), float(shares.sum()) + error
    return actions, Valuation(q, upside, shares, alone, ceiling, standard_error, error, cases, None, shares)


def _share(tallies: list[_Draws], noise: float, confidence: float) -> tuple[float, float, float]:
    """With its standard error and its error. `noise` is the upper variance of the value of all the particles."""
    from scipy.special import stdtrit  # slow to import, and most commands never need it

    weights = np.array([tally.stratum.weight for tally in tallies])
    draws = np.array([len(tally.gains) for tally in tallies])
    gains = [np.subtract(*np.transpose(tally.gains)) for tally in tallies]
    variances = weights**2 * [gain.var(ddof=1) for gain in gains] / draws
    share, variance = max(float(weights @ [gain.mean() for gain in gains]), 0.0), float(variances.sum())
    if variance == 0:
        return share, 0.0, 0.0
    # Welch's, as if the strata were equally noisy: with their own variances, one outlier leaves a single degree.
    parts = weights**2 / draws
    freedom = parts.sum() ** 2 / (parts**2 / (draws - 1)).sum()
    # Random splits vary by more than the planner's noise: by what the particles in a part happen to be. The feature's
    # split had such luck too, and repeating it does not average that out.
    told, shuffled = np.transpose([_upper_variance(np.array(tally.gains)) for tally in tallies])
    of_luck = max(
        1 - _BEYOND_NOISE * (weights @ np.maximum(told, noise)) / ((weights @ shuffled) or 1.0), 0.0
    )
    luck = of_luck * float(weights @ np.sqrt(shuffled)) ** 2
    return (
        share,
        math.sqrt(variance),
        math.sqrt(stdtrit(freedom, confidence) ** 2 * variance + _LUCK**2 * luck),
    )


def _upper_variance(values: Floats) -> Floats:
    """From the values above the median alone: luck raises a value, where a search that goes astray lowers it."""
    return np.asarray(
        2 * (np.maximum(values - np.median(values, axis=0), 0) ** 2).sum(axis=0) / (len(values) - 1)
    )


def _taken_off(first: _Draws, plain: Floats) -> float:
    """What a random split gains beyond noise. Among a few particles it reveals much, and that may be real."""
    shuffled = np.array(first.gains)[:, 1]
    noise = math.sqrt(shuffled.var(ddof=1) / len(shuffled) + plain.var(ddof=1) / len(plain))
    return max(float(shuffled.mean() - plain.mean()) - _LUCK * noise, 0.0)


def _means(answers: Sequence[ActionValues], actions: tuple[str, ...]) -> Floats:
    """An action that was never offered is worth −∞."""
    offered = ([answer[action] for answer in answers if action in answer] for action in actions)
    return np.array([np.mean(values) if values else -np.inf for values in offered])


def _ranges(column: Quantities) -> Labels:
    values, ordered = column
    cuts = np.unique(
        ordered[len(values) * np.arange(1, _RANGES) // _RANGES].clip(max=values[values < ordered[-1]].max())
    )
    return Labels(np.array(range_names(cuts, column)), cuts.searchsorted(values))
