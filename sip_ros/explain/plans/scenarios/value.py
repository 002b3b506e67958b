"""From a sample to its valuation."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.plans.checks import MOST_VALUES
from sip_ros.explain.plans.scenarios.fit import Regression, fit_effects
from sip_ros.explain.plans.scenarios.game import given, play
from sip_ros.explain.plans.scenarios.sample import FeatureValues, Labels, Sample, range_names
from sip_ros.explain.plans.valuation import Choices, Joint, Valuation

LEAST_SCENARIOS = 10
_STANDARD_ERRORS = 2.5  # 95% for the worst of four equal shares
_UNSEEN = 12.0  # an effect that explains this many scenarios' worth of the residuals may not beat chance


def value_scenarios(sample: Sample) -> Valuation:
    weights, columns = sample.weights, list(sample.features.values())
    q = weights @ sample.values
    best = int(q.argmax())
    gains = sample.values.T - sample.values[:, best]
    upside = gains.max(axis=1)
    # No other plan is ever better. The best comes first, so that it wins ties.
    plans = np.append(best, np.flatnonzero(upside > 0))
    gains = np.ascontiguousarray(gains[plans])
    ceiling, regrets = float(gains.max(axis=0) @ weights), np.minimum(gains @ weights, 0.0)
    shares, alone, picks = np.zeros(len(columns)), np.zeros(len(columns)), {}
    standard_error, error = 0.0, 0.0
    is_open = ceiling > 0 and len(weights) >= LEAST_SCENARIOS
    fit = fit_effects(gains - regrets[:, None], sample) if is_open else None
    if doubt := _too_few(sample, fit):
        fit, error = None, ceiling
    elif fit is not None:
        if len(players := np.flatnonzero(fit.needs.any(axis=0))):
            shares[players], alone[players], picked, standard_error = play(
                fit, regrets, gains, sample, players
            )
            # A gain that slight is no reason to say that it would act otherwise.
            picks = {
                k: row
                for k, row in zip(players.tolist(), picked, strict=True)
                if alone[k] > standard_error / 2
            }
        error = math.hypot(_STANDARD_ERRORS * standard_error, _unseen(sample, fit, regrets))

    @cache
    def labelled(feature: int) -> tuple[tuple[str, ...], Ints, Ints]:
        """The names of its values, the plan under each, and each scenario's value."""
        choices = plans[picks[feature]] if feature in picks else np.full(len(weights), best)
        names, codes = _labels(columns[feature], choices)
        chosen = np.empty(len(names), np.int64)
        chosen[codes] = choices
        return names, chosen, codes

    def cases() -> Choices:
        each = map(labelled, range(len(columns)))
        return Choices.of(
            [(names, np.bincount(codes, weights).astype(float), chosen) for names, chosen, codes in each]
        )

    def joint(features: Sequence[int]) -> Joint:
        cells, shape, fitted = np.zeros(len(weights), np.int64), list[int](), np.zeros(gains.shape)
        for names, _, codes in map(labelled, features):
            cells, shape = cells * len(names) + codes, [*shape, len(names)]
        if fit is not None:
            known = ~np.delete(fit.needs, features, axis=1).any(axis=1)
            rows, places = given(fit, np.atleast_2d(known), weights)
            fitted = rows[places[0]].T @ fit.columns
        chances, *sums = (np.bincount(cells, row, math.prod(shape)) for row in (weights, *(fitted * weights)))
        means = regrets + np.transpose(sums) / np.where(chances > 0, chances, 1.0)[:, None]
        return Joint(chances.reshape(shape).astype(float), means.reshape(*shape, -1), plans)

    return Valuation(q, upside, shares, alone, ceiling, standard_error, error, cases, joint, shares, doubt)


def _too_few(sample: Sample, fit: Regression | None) -> str:
    """Why nothing can be said, if so. Uneven weights do an exact fit no harm."""
    count, plans = sample.values.shape
    needed = f"that takes at least {LEAST_SCENARIOS} scenarios, and it has"
    if count < LEAST_SCENARIOS and plans > 1:
        return f"{needed} {count}"
    if sample.size < LEAST_SCENARIOS - 1e-9 and fit is not None and fit.residuals.any():
        return f"{needed} {sample.size:.3g} by their weights"
    return ""


def _unseen(sample: Sample, fit: Regression, regrets: Floats) -> float:
    """What an effect may be worth that did not beat chance: a part of the residuals, known first or last."""
    # The shape of a number's effect is unknown: twice as many columns may be missing as were found.
    widest = max(
        len(one.values) - 1 if isinstance(one, Labels) else max(2 * found - 1, 1)
        for one, found in zip(sample.features.values(), fit.needs.sum(axis=0).tolist(), strict=True)
    )
    part = min(math.sqrt((_UNSEEN + widest) / max(sample.size - len(fit.columns), 1.0)), 1.0)
    fitted = regrets[:, None] + fit.coefficients.T @ fit.columns
    first, last = (
        ((q + part * fit.residuals).max(axis=0) - q.max(axis=0)) @ sample.weights
        for q in (regrets[:, None], fitted)
    )
    return max(float(first + last) / 2, 0.0)


def _labels(column: FeatureValues, choices: Ints) -> tuple[tuple[str, ...], Ints]:
    """Those of a number are the ranges over which the best plan stays the same."""
    if isinstance(column, Labels):
        return column.names, column.codes
    values, ordered = column
    ends = np.flatnonzero(np.diff(choices[np.argsort(values)]))[: MOST_VALUES - 1]
    cuts = (ordered[ends] + ordered[ends + 1]) / 2
    names = range_names(cuts, column) if len(cuts) else (f"between {ordered[0]:.3g} and {ordered[-1]:.3g}",)
    return names, ordered[ends].searchsorted(values)
