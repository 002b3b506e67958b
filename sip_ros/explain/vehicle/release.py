"""Shares of the chance that knowing would release the vehicle.

Holder i is released by knowing G with chance p_i(G), and the vehicle by v(S) = Π_i p_i(S_i). Let each holder's n
features arrive at n uniform times in [0, 1], in an order that its own game allows. The whole order is then
uniform over those allowed, and by time t holder i is released with chance

    f_i(t) = Σ_k C(n, k) t^k (1 − t)^(n − k) · (the mean of p_i over its first k features).

A feature that arrives at t gains its own holder's step in p_i, times Π_(j≠i) f_j(t). That is a polynomial in t,
which Gauss-Legendre integrates exactly, so the subsets of all holders together are never listed.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.explain.vehicle.demands import BARS
from sip_ros.jit import inner, kernel
from sip_ros.tables.game import FEATURE, LARGER, SMALLER, Game

_MOST_NODES = 256  # exact for 512 features; with more, the error stays at that of rounding
_FEATURES, _AT_FIRST, _GAINS = range(3)  # of a holder's record: n, p(∅), and a gain per place and feature


def release_shares(games: Sequence[Game], chances: Sequence[Floats]) -> Floats:
    """The Shapley shares of all the holders' features, end to end. `chances[i]` has a row for each holder that
    plays `games[i]`, with its p at each subset.
    """
    records, holders, features = [], 0, 0
    for game, p in zip(games, chances, strict=True):
        records.append(_records(p, *game.edges, game.features))
        holders, features = holders + len(p), features + len(p) * game.features
    nodes = min(_MOST_NODES, 1 << (features // 2).bit_length())
    return _integrate(np.concatenate(records), holders, features, _quadrature(nodes))


@cache
def _quadrature(nodes: int) -> Floats:
    """The times, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    return np.array([points + 1, weights]) / 2


@kernel
def release_chances(told: Floats, table: Floats, rows: Ints, caution: float) -> Floats:
    """p at each subset, from the chances of a `BySubset` and these rows of `Demands`. Told nothing, it stays held."""
    chances = np.zeros(told.shape[:2])
    for k in range(len(told)):
        for action in range(told.shape[2]):
            for subset in range(1, told.shape[1] if table[rows[k], BARS + action] < caution else 0):
                chances[k, subset] += told[k, subset, action]
    return chances


@kernel
def _records(chances: Floats, edges: Indices, weights: Floats, features: int) -> Floats:
    width = _GAINS + features * features
    records, sizes = np.zeros(len(chances) * width), np.zeros(chances.shape[1], np.int64)
    for k in range(len(chances)):
        record = records[k * width :]
        record[_FEATURES], record[_AT_FIRST] = features, chances[k, 0]
        for edge in range(len(edges)):
            smaller, larger = edges[edge, SMALLER], edges[edge, LARGER]
            sizes[larger] = sizes[smaller] + 1
            gain = weights[edge] * (chances[k, larger] - chances[k, smaller])
            record[_GAINS + sizes[smaller] * features + edges[edge, FEATURE]] += gain
    return records


@inner
def _binomial(n: int, times: Floats, out: Floats) -> None:
    """C(n, k) t^k (1 − t)^(n − k), in row k."""
    for node in range(len(times)):
        t, term = times[node], 1.0
        for k in range(n + 1):
            out[k, node], term = term, term * t * (n - k) / (k + 1)
        term = 1.0
        for k in range(n, -1, -1):
            out[k, node], term = out[k, node] * term, term * (1 - t)


@kernel
def _integrate(records: Floats, holders: int, features: int, quadrature: Floats) -> Floats:
    nodes, starts, most = quadrature.shape[1], np.zeros(holders + 1, np.int64), 0
    for holder in range(holders):
        n = int(records[starts[holder] + _FEATURES])
        starts[holder + 1], most = starts[holder] + _GAINS + n * n, max(most, n)
    curves, earlier = np.zeros((holders, nodes)), np.empty((holders + 1, nodes))  # f_i; Π_(j<i) f_j
    basis, later, shares, held = np.empty((most + 1, nodes)), np.empty(nodes), np.zeros(features), -1
    for node in range(nodes):
        earlier[0, node], later[node] = 1.0, quadrature[1, node]
    for holder in range(holders):
        record = records[starts[holder] : starts[holder + 1]]
        n, mean = int(record[_FEATURES]), record[_AT_FIRST]
        if n != held:
            held = n
            _binomial(n, quadrature[0], basis)
        for k in range(n + 1):
            for node in range(nodes):
                curves[holder, node] += mean * basis[k, node]
            for gain in record[_GAINS + k * n : _GAINS + (k + 1) * n]:
                mean += gain
        for node in range(nodes):
            earlier[holder + 1, node] = earlier[holder, node] * curves[holder, node]
    for holder in range(holders - 1, -1, -1):
        record = records[starts[holder] :]
        n = int(record[_FEATURES])
        features -= n
        if n and n - 1 != held:
            held = n - 1
            _binomial(n - 1, quadrature[0], basis)
        for k in range(n):
            weight = 0.0
            for node in range(nodes):
                weight += basis[k, node] * earlier[holder, node] * later[node]
            for feature in range(n):
                shares[features + feature] += n * weight * record[_GAINS + k * n + feature]
        for node in range(nodes):
            later[node] *= curves[holder, node]
    return shares
