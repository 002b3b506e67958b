"""Beliefs read alone, together or through the lattice all give what plain NumPy gives, block by block."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from random_models import random_beliefs, random_model
from scipy.special import log_softmax

import sip_ros
from sip_ros.explain.explainer import NO_ACTION, OWN_ACTION
from sip_ros.explain.tables import Tables
from sip_ros.solve.vectors.layer import COUNT, matrix

SHAPES = {
    "three features": ({"hidden": 3, "observed": 1, "values": (2, 3)}, 10),
    "five features": ({"hidden": 5, "observed": 0, "values": (2,)}, 10),
    "sampled orders": ({"hidden": 6, "observed": 0, "values": (2,)}, 3),
}


@cache
def built(shape):
    options, exact = SHAPES[shape]
    model = random_model(1, discount=0.7, **options)
    with (
        patch.multiple("sip_ros.tables.game", MAX_EXACT=exact, ORDERS=2),
        patch("sip_ros.precompute.tuning.WHOLE_BYTES", 0),
    ):
        packed = sip_ros.build(model, "ks:2", seconds=1, reasons=False).packed
    sparse = packed.beliefs(packed.sample)[:60]  # some are revealed
    return packed, np.random.default_rng(0).permutation(np.vstack([random_beliefs(model, 40), sparse]))


@pytest.fixture(params=[(shape, least) for shape in SHAPES for least in (0, 2**30)], ids=str)
def case(request, monkeypatch):
    monkeypatch.setattr("sip_ros.explain.value.probed.MANY_SUBSETS", request.param[1])
    packed, beliefs = built(request.param[0])
    return Tables(packed), beliefs


def blocks_of(packed, belief, subset):
    """The chance, the value and each action's Q of every block that has a chance."""
    home, index = packed.homes.block_of[belief.argmax()], packed.index
    local, at = belief[packed.homes.states(home)], subset * len(packed.homes.heights) + home
    for block in range(*index.first[at : at + 2]):
        places = index.places[index.bounds[block] : index.bounds[block + 1]]
        level = packed.levels["ks:2"]
        cells = [(matrix(level, block, 1 + len(places)), level.cells[block, COUNT])]
        if packed.falls_back:
            whole = matrix(packed.base, home, 1 + len(local))
            cells.append((whole[[0, *(1 + places)]], packed.base.cells[home, COUNT]))
        value, q = -np.inf, np.full(len(packed.outline.actions), -np.inf)
        for cell, count in cells:
            products = local[places] @ cell[1:]
            value = products[:count].max(initial=value)
            np.maximum.at(q, cell[0].astype(int), products)
        if chance := local[places].sum():
            yield chance, value, q / chance


def test_values_and_influence_are_those_of_a_product_per_block(case):
    tables, beliefs = case
    packed, actions = tables.packed, np.arange(len(beliefs)) % len(tables.actions)
    found = tables.step(tables.start(len(beliefs)), beliefs, actions, "ks:2", floor=0.05)
    assert found.total.max() > 0.01
    for k in range(0, len(beliefs), 20):
        subsets = [[*blocks_of(packed, beliefs[k], at)] for at in range(len(packed.game.subsets))]
        values = np.array([sum(value for _, value, _ in blocks) for blocks in subsets])
        logs = np.array([sum(p * log_softmax(q)[actions[k]] for p, _, q in blocks) for blocks in subsets])
        np.testing.assert_allclose(found.outcomes.influence[k], (logs[0] - logs) / np.log(2), atol=1e-4)
        home = packed.homes.block_of[beliefs[k].argmax()]
        base = matrix(packed.base, home, 1 + packed.homes.heights[home])[1:, : packed.base.cells[home, COUNT]]
        gains = np.minimum(
            values - max(values[0], max(beliefs[k, packed.homes.states(home)] @ base)), found.ceiling[k]
        )
        gains[0] = 0
        for smaller, larger, _ in packed.game.edges[0]:
            gains[larger] = max(gains[larger], gains[smaller])
        np.testing.assert_allclose(found.subsets[k], gains[1:], atol=1e-4)


@pytest.mark.parametrize("probe", ["ks:1", "ks:2"])
def test_a_belief_gets_the_same_bits_in_any_company(case, probe):
    tables, beliefs = case
    beliefs = np.where(np.arange(len(beliefs))[:, None] == 7, np.nan, beliefs)
    actions = np.resize([0, 1, NO_ACTION, OWN_ACTION, 1], len(beliefs))

    def answers(size):
        parts = [slice(first, first + size) for first in range(0, len(beliefs), size)]
        steps = [tables.step(tables.start(0), beliefs[at], actions[at], probe, floor=0.05) for at in parts]
        return [
            np.concatenate(column)
            for column in zip(*((s.rows, s.taken, *s.outcomes) for s in steps), strict=True)
        ]

    alone = answers(1)
    for size in (11, len(beliefs)):
        for found, expected in zip(answers(size), alone, strict=True):
            np.testing.assert_array_equal(found, expected)


def test_a_smoothed_step_does_not_depend_on_the_other_steps(case):
    tables, beliefs = case
    steps = [{"belief": belief, "action": tables.actions[k % 2]} for k, belief in enumerate(beliefs[:40])]
    for smoothing in ({"epsilon": 0.1}, {"temperature": 0.01}):
        alone = [tables.influence([step], **smoothing).per_step[0] for step in steps]
        np.testing.assert_array_equal(tables.influence(steps, **smoothing).per_step, alone)
