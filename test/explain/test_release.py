"""Shares of the product game, against listing the orders of all the features."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sip_ros.explain.vehicle.release import release_shares
from sip_ros.tables.game import Game

# The second feature of the last game comes only after the first, as with `only_if`.
GAMES = [Game(1), Game(2), Game(3), Game(3, ((0, 1, 2), (0, 2, 1), (2, 0, 1)))]


def by_orders(games, chances):
    players = [(i, feature) for i, game in enumerate(games) for feature in range(game.features)]
    values = [dict(zip(game.subsets, p, strict=True)) for game, p in zip(games, chances, strict=True)]

    def own(order, i):
        return tuple(feature for holder, feature in order if holder == i)

    orders = [
        order
        for order in itertools.permutations(players)
        if all(not game.orders or own(order, i) in game.orders for i, game in enumerate(games))
    ]
    shares = [np.zeros(game.features) for game in games]
    for order in orders:
        worth = [
            math.prod(value[tuple(sorted(own(order[:k], i)))] for i, value in enumerate(values))
            for k in range(len(order) + 1)
        ]
        for (i, feature), gain in zip(order, np.diff(worth), strict=True):
            shares[i][feature] += gain / len(orders)
    return shares


@given(
    st.lists(st.sampled_from(GAMES), min_size=1, max_size=4).filter(
        lambda g: sum(x.features for x in g) <= 6
    ),
    st.integers(0, 99),
)
def test_shares_are_the_mean_over_the_orders_allowed(games, seed):
    rng = np.random.default_rng(seed)
    chances = [rng.random(len(game.subsets)) * (rng.random(len(game.subsets)) < 0.8) for game in games]
    found = release_shares(games, [p[None] for p in chances])
    assert found == pytest.approx(np.concatenate(by_orders(games, chances)), abs=1e-12)


@pytest.mark.parametrize("holders", [20, 2000])
def test_many_alike_holders_share_the_release_equally(holders):
    chances = np.array([0, 0.3, 0.3, 0.3, 0.8, 0.8, 0.8, 0.999])
    shares = release_shares([Game(3)], [np.tile(chances, (holders, 1))]).reshape(holders, 3)
    assert shares == pytest.approx(np.full((holders, 3), 0.999**holders / (3 * holders)), rel=1e-8)
