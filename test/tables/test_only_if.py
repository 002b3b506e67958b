"""Features that depend on another, against a list of all the allowed orders."""

import itertools
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_models import random_beliefs, random_model

import sip_ros
from sip_ros.explain.value.interaction import _groups, _index_matrix
from sip_ros.tables.game import MAX_EXACT, Game, game_for

NEEDS = ((2,), (0,), (), (2,))  # 2 before 0 and 3, and 0 before 1
ROAD = """
name: road
discount: 0.9
actions: [wait, go]
features:
  ego: {values: [before, past], observed: true, start: before, next: [{when: {action: go}, then: past}, {then: same}]}
  there: {values: [nobody, somebody], next: uniform}
  side: {values: [left, right], only_if: {there: somebody}, next: uniform}
  heading: {values: [left, right], only_if: {there: somebody}, next: uniform}
sensors: {none: {values: [blank], reads: [{then: blank}]}}
rewards:
  time: [{when: {ego: before}, value: -1}]
  collision:
    - {when: {ego: before, action: go, there: somebody, side: left, heading: right}, value: -100}
    - {when: {ego: before, action: go, there: somebody, side: right, heading: left}, value: -100}
"""


def allowed_orders(needs):
    orders = itertools.permutations(range(len(needs)))
    return [o for o in orders if all(o.index(p) < o.index(k) for k, own in enumerate(needs) for p in own)]


def shares_by_orders(needs, value):
    """`value` takes a sorted subset."""
    return np.mean(
        [
            [value((*sorted(o[: o.index(k) + 1]),)) - value((*sorted(o[: o.index(k)]),)) for k in sorted(o)]
            for o in allowed_orders(needs)
        ],
        axis=0,
    )


def random_game(count, rng):
    rank = rng.permutation(count)
    needs = tuple(
        tuple(p for p in range(count) if rank[p] < rank[k] and rng.random() < 0.3) for k in range(count)
    )
    game = game_for(count, rng, needs)
    return needs, game, dict(zip(game.subsets, rng.random(len(game.subsets)), strict=True))


@given(st.integers(1, 6), st.integers(0, 2**20))
def test_shares_are_the_mean_gains_over_the_allowed_orders(count, seed):
    needs, game, values = random_game(count, np.random.default_rng(seed))
    np.testing.assert_allclose(
        [*values.values()] @ game.shapley, shares_by_orders(needs, values.get), atol=1e-12
    )
    begun = {tuple(sorted(order[:k])) for order in allowed_orders(needs) for k in range(count + 1)}
    assert set(itertools.compress(game.subsets, game.allowed)) == begun
    assert set(game.subsets) == begun | {(k,) for k in range(count)}


@given(st.integers(2, 5), st.integers(0, 2**20))
def test_an_interaction_is_the_mean_over_the_orders_in_which_its_group_arrives_as_one(count, seed):
    needs, game, values = random_game(count, np.random.default_rng(seed))
    for row, group in enumerate(_groups(game)):
        size, gains = len(group), []
        parts = [part for k in range(size + 1) for part in itertools.combinations(group, k)]
        for order in allowed_orders(needs):
            if order[(at := order.index(group[0])) : at + size] == group:
                gains.append(sum((-1) ** (size - len(p)) * values[(*sorted(order[:at] + p),)] for p in parts))
        assert _index_matrix(game)[row] @ [*values.values()] == pytest.approx(np.mean(gains))


def test_many_features_stay_exact_while_their_allowed_subsets_are_few():
    count, rng = 2 * MAX_EXACT, np.random.default_rng(0)
    chain = game_for(count, rng, ((), *((k,) for k in range(count - 1))))
    assert (chain.orders, len(chain.subsets)) == ((), 2 * count)
    assert game_for(count, rng, ((), *[(0,)] * (count - 1))).orders


def test_sampled_orders_are_uniform_among_the_allowed(monkeypatch):
    monkeypatch.setattr("sip_ros.tables.game.MAX_EXACT", 1)
    monkeypatch.setattr("sip_ros.tables.game.ORDERS", 6000)
    seen = Counter(game_for(4, np.random.default_rng(0), NEEDS).orders)
    assert set(seen) == set(allowed_orders(NEEDS))
    assert [*seen.values()] == pytest.approx([2000] * 3, rel=0.06)


@cache
def with_and_without():
    model = random_model(2, hidden=4, observed=0, values=(2,), discount=0.6)
    features = tuple(
        replace(feature, only_if={model.features[p].name: model.features[p].values[:1] for p in own})
        for feature, own in zip(model.features, NEEDS, strict=True)
    )
    models = replace(model, features=features), model
    return [sip_ros.build(one, "ks:2", precision=0.02, reasons=False) for one in models]


@pytest.mark.parametrize("probe", ["ks:1", "ks:2", "my:2"])
def test_stored_tables_share_value_and_influence_by_the_allowed_orders(probe, tmp_path):
    built, free = with_and_without()
    built.save(tmp_path / "t")
    tables, beliefs = sip_ros.load_tables(tmp_path / "t"), random_beliefs(free.model, 30)
    assert len(tables.subsets) == 9

    def expected(subsets):
        return shares_by_orders(NEEDS, dict(zip(Game(4).subsets, [0, *subsets.T], strict=True)).get).T

    found, whole = tables.explain(beliefs, probe), free.explain(beliefs, probe)
    assert np.abs(found.shares - whole.shares).max() > 0.3
    np.testing.assert_allclose(found.shares, expected(whole.subsets), atol=0.05)
    np.testing.assert_allclose(found.shares.sum(axis=1), found.total)
    steps = [{"belief": belief, "action": free.actions[0]} for belief in beliefs]
    each = free.influence(steps, probe).per_step_subsets
    np.testing.assert_allclose(tables.influence(steps, probe).per_step, expected(each), atol=0.1)


@pytest.mark.parametrize("is_stored", [False, True])
def test_cases_and_groups_are_about_somebody_who_is_there(tmp_path, is_stored):
    """Never write the stored file again: it stands for users' tables of format 3."""
    (tmp_path / "road.yaml").write_text(ROAD)
    sip_ros.build(sip_ros.load_model(tmp_path / "road.yaml"), "ks:1").save(tmp_path / "t")
    tables = sip_ros.load_tables(Path(__file__).with_name("road.v3.tables") if is_stored else tmp_path / "t")
    likely_empty = np.kron([1, 0], [0.9, 0, 0, 0, 0, 0.1, 0, 0])  # "left" is also what it says of nobody
    assert tables.explain(likely_empty, "ks:1").shares[1:].tolist() == pytest.approx([0, 0], abs=1e-4)
    knew = tables.if_it_knew(likely_empty, "ks:1")
    assert "nobody (90% likely), it would go" in knew.sentence
    assert knew.cases["heading"] == [("right", 1.0, "wait")]
    found = tables.interactions(np.kron([1, 0], [0, 0, 0, 0, 0.25, 0.25, 0.25, 0.25]), "ks:1")
    assert (list(found.indices), found.together) == (["side+heading"], ("side", "heading"))
