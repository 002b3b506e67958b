"""The game on a fit: what knowing each subset of the features is worth."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.explain.plans.checks import at_most
from sip_ros.explain.plans.scenarios.fit import Regression, solve
from sip_ros.explain.plans.scenarios.sample import Labels, Sample
from sip_ros.explain.plans.valuation import game_of
from sip_ros.jit import kernel
from sip_ros.tables.game import DEPTH, FEATURE, LARGER, SMALLER, SUBSET

_MOST_COEFFICIENTS = 30_000_000
_MOST_COMBINATIONS = 256
_CHUNK = 128  # scenarios at a time, whose values then stay in the cache


class Played(NamedTuple):
    shares: Floats
    alone: Floats
    picks: Ints  # (players, scenarios): the plan that knowing that player alone leads to
    standard_error: float  # the largest of any share


class Coefficients(NamedTuple):
    rows: Floats  # with a column per plan
    places: Ints  # (subsets, columns of the fit): a row for each


class _SubsetSums(NamedTuple):
    values: Floats  # of each subset
    parts: Floats  # (players, scenarios): each one's share of what knowing really earned there
    picks: Ints


def play(fit: Regression, regrets: Floats, gains: Floats, sample: Sample, players: Ints) -> Played:
    """`gains` are (plans, scenarios), and `regrets` their means."""
    game, count, weights = game_of(len(players)), len(players), sample.weights
    coefficients = given(fit, ~(_absent(count) @ fit.needs[:, players].T), weights)

    def descend(columns: Floats, gains: Floats, weights: Floats) -> _SubsetSums:
        shape = count, len(weights)
        sums = _SubsetSums(np.zeros(len(game.subsets)), np.zeros(shape), np.empty(shape, np.int64))
        _descend(game.descent, game.shapley, coefficients, columns, regrets, gains, weights, sums)
        return sums

    values = (sums := descend(fit.columns, gains, weights)).values
    if combined := _combinations(sample, fit, players):
        columns, chances = combined
        values = descend(columns, np.zeros((len(regrets), len(chances))), chances).values
    values = np.maximum(values, 0.0)
    shares = values @ game.shapley
    # To first order, a share is the mean of its parts.
    variances = (sums.parts - (sums.parts @ weights)[:, None]) ** 2 @ weights**2
    if game.orders:
        edges, chances = game.edges
        steps = values[edges[:, LARGER]] - values[edges[:, SMALLER]]
        variances += (np.bincount(edges[:, FEATURE], chances * steps**2) - shares**2) / (len(game.orders) - 1)
    return Played(
        np.maximum(shares, 0.0), values[1 : 1 + count], sums.picks, math.sqrt(max(variances.max(), 0.0))
    )


def _combinations(sample: Sample, fit: Regression, players: Ints) -> tuple[Floats, Floats] | None:
    """The fit's columns at every combination of the players' labels, and its chance.

    A small sample holds them in uneven numbers by luck. None unless the fit is a sum over a few independent labels.
    """
    columns = list(sample.features.values())
    labels = [column for player in players if isinstance(column := columns[player], Labels)]
    shape = [len(one.values) for one in labels]
    is_sum = fit.needs.sum() == len(fit.needs) and len(set(fit.groups[players].tolist())) == len(
        labels
    ) == len(players)
    if not is_sum or math.prod(shape) > _MOST_COMBINATIONS:
        return None
    chances, rows = np.ones(1), np.empty((len(columns), math.prod(shape)), np.int64)
    for player, (values, codes), grid in zip(
        players, labels, np.indices(shape).reshape(len(shape), -1), strict=True
    ):
        example = np.empty(len(values), np.int64)
        example[codes] = np.arange(len(codes))
        chances, rows[player] = chances * np.bincount(codes, sample.weights)[grid], example[grid]
    return np.take_along_axis(fit.columns, rows[fit.needs.argmax(axis=1)], 1), chances


def given(fit: Regression, known: Flags, weights: Floats) -> Coefficients:
    """Of the mean of the fit, given the columns that each subset knows.

    Unknown columns of independent features have zero mean. Others are regressed on the known ones of their groups.
    """
    count, plans = fit.coefficients.shape
    rows, places, size = (
        [np.zeros((1, plans)), fit.coefficients],
        np.arange(1, count + 1) * known.astype(np.int64),
        count + 1,
    )
    shared = np.bincount(fit.groups)[fit.groups] > 1
    tied: dict[frozenset[int], list[int]] = {}
    for column in np.flatnonzero((fit.needs & shared).any(axis=1)).tolist():
        tied.setdefault(frozenset(fit.groups[fit.needs[column]].tolist()), []).append(column)
    for columns in map(np.array, tied.values()):
        gram = (fit.columns[columns] * weights) @ fit.columns[columns].T
        moments, firsts = gram @ fit.coefficients[columns], dict[bytes, int]()
        for subset, pattern in enumerate(known[:, columns]):
            if (key := pattern.tobytes()) not in firsts:
                rows.append(solve(gram[pattern][:, pattern], moments[pattern]))
                firsts[key], size = size, size + len(rows[-1])
                at_most(size * plans, _MOST_COEFFICIENTS, "coefficients for features that go together")
            places[subset, columns[pattern]] = firsts[key] + np.arange(pattern.sum())
    return Coefficients(np.concatenate(rows), places)


@cache
def _absent(players: int) -> Flags:
    return np.array(
        [[player not in subset for player in range(players)] for subset in game_of(players).subsets]
    )


@kernel
def _descend(
    descent: Indices,
    shapley: Floats,
    coefficients: Coefficients,
    columns: Floats,
    regrets: Floats,
    gains: Floats,
    weights: Floats,
    out: _SubsetSums,
) -> None:
    """A subset's fit is that of the one above it, changed in the few columns where their coefficients differ."""
    players = len(out.parts)
    fitted, above = np.empty((players + 1, len(regrets), _CHUNK)), np.empty(players + 1, np.int64)
    top, pick, earned = np.empty(_CHUNK), np.empty(_CHUNK, np.int64), np.empty(_CHUNK)
    changed = np.empty(len(columns), np.int64)
    for first in range(0, len(weights), _CHUNK):
        size = min(_CHUNK, len(weights) - first)
        for step in range(len(descent)):
            subset, depth = descent[step, SUBSET], descent[step, DEPTH]
            above[depth] = subset
            for k in range(size):
                top[k] = -np.inf
            ours, theirs, changes = (
                coefficients.places[subset],
                coefficients.places[above[max(depth - 1, 0)]],
                0,
            )
            for column in range(len(columns)):
                changed[changes] = column
                changes += ours[column] != (theirs[column] if depth else 0)
            for plan in range(len(regrets)):
                q, source = fitted[depth, plan], fitted[depth - 1, plan]
                for k in range(size):
                    q[k] = source[k] if depth else regrets[plan]
                for column in changed[:changes]:
                    row = columns[column, first:]
                    change = (
                        coefficients.rows[ours[column], plan]
                        - coefficients.rows[theirs[column] if depth else 0, plan]
                    )
                    for k in range(size):
                        q[k] += change * row[k]
                for k in range(size):
                    pick[k] = plan if q[k] > top[k] else pick[k]
                    top[k] = max(top[k], q[k])
            value = 0.0
            for k in range(size):
                value += weights[first + k] * top[k]
                earned[k] = gains[pick[k], first + k]
            out.values[subset] += value
            for player in range(players):
                weight, parts = shapley[subset, player], out.parts[player, first:]
                for k in range(size if weight != 0 else 0):
                    parts[k] += weight * earned[k]
            for k in range(size if 0 < subset <= players else 0):
                out.picks[subset - 1, first + k] = pick[k]
