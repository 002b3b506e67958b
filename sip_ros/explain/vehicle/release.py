"""Shares of the chance that knowing would release the vehicle.

Holder i is released by knowing G with chance p_i(G), and the vehicle by v(S) = Π_i p_i(S_i). Let each holder's n
features arrive at n uniform times in [0, 1], in an order that its own game allows. The whole order is then
uniform over those allowed, and by time t holder i is released with chance

    f_i(t) = Σ_k C(n, k) t^k (1 − t)^(n − k) · (the mean of p_i over its first k features).

A feature that arrives at t gains its own holder's step in p_i, times Π_(j≠i) f_j(t). That is a polynomial in t,
which Gauss-Legendre integrates exactly, so the subsets of all holders together are never listed.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.tables.game import FEATURE, LARGER, SMALLER, Game

_MOST_NODES = 256  # exact for 512 features; with more, the error stays at that of rounding


def release_shares(games: Sequence[Game], chances: Sequence[Floats]) -> list[Floats]:
    """Each holder's features' Shapley shares. `chances[i]` is p_i at each subset of `games[i]`."""
    alike: dict[Game, list[int]] = defaultdict(list)
    for holder, game in enumerate(games):
        alike[game].append(holder)
    nodes = min(_MOST_NODES, 1 << (sum(game.features for game in games) // 2).bit_length())

    gains, curves = {}, np.ones((len(games) + 2, nodes))  # f_i, between two rows of ones
    for game, holders in alike.items():
        p = np.array([chances[holder] for holder in holders])
        gains[game] = (p @ _gains(game)).reshape(len(holders), game.features, game.features)
        arrived = _arrivals(game.features, nodes)[0]
        curves[1:][holders] = p[:, :1] + gains[game].sum(axis=2) @ arrived
    others = curves[:-2].cumprod(axis=0) * curves[:1:-1].cumprod(axis=0)[::-1]

    shares: dict[int, Floats] = {}
    for game, holders in alike.items():
        weights = others[holders] @ _arrivals(game.features, nodes)[1].T
        shares.update(zip(holders, np.einsum("hk,hkf->hf", weights, gains[game]), strict=True))
    return [shares[holder] for holder in range(len(games))]


@lru_cache(maxsize=64)
def _gains(game: Game) -> Floats:
    """The matrix that takes the subsets' values to each feature's weighted gain at each place in the order."""
    edges, weights = game.edges
    sizes = np.array([len(subset) for subset in game.subsets])
    columns = sizes[edges[:, SMALLER]] * game.features + edges[:, FEATURE]
    matrix = np.zeros((len(sizes), game.features**2))
    np.add.at(matrix, (edges[:, LARGER], columns), weights)
    np.add.at(matrix, (edges[:, SMALLER], columns), -weights)
    return matrix


@lru_cache(maxsize=256)
def _arrivals(features: int, nodes: int) -> tuple[Floats, Floats]:
    """For each place in an order, at each node: the chance that it has arrived, and its weight in the integral."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    t = (points + 1) / 2

    def binomial(n: int) -> Floats:
        terms = [float(math.comb(n, k)) * t**k * (1 - t) ** (n - k) for k in range(n + 1)]
        return np.array(terms).reshape(n + 1, nodes)

    return binomial(features)[:0:-1].cumsum(axis=0)[::-1], features * binomial(features - 1) * weights / 2
