"""Surprise: its value, and when it becomes a diagnostic."""

import numpy as np
import pytest
from belief_messages import TOPIC, at, belief, heard, service
from planted_drive import filtered
from scipy.special import rel_entr
from served_models import APPROACH, DONE, LINE, at_the_light, tables
from vehicles import at_the_crossing, built_in

from sip_ros.explain.vehicle.surprise import IMPOSSIBLE
from sip_ros.model.flat import flatten
from sip_ros.service.belief import BeliefArray
from sip_ros.service.health import OK, WARN, Health
from sip_ros.service.service import Service


def bits(before, after, step=2):
    served = service()
    heard(served, TOPIC, belief(probabilities=before, step=1), at(0))
    (entry,) = heard(served, TOPIC, belief(probabilities=after, step=step, action="go"), at(0.1))
    return entry.results.surprises.bits[entry.row]


def test_it_is_the_least_divergence_from_a_prediction_that_agrees_with_what_is_observed():
    rng, flat = np.random.default_rng(0), flatten(tables("light").model)
    for first, second in [(0, 0), (0, 1), (1, 1), (1, 2), (2, 2), (2, 3)]:
        before, after = (np.kron(np.eye(4)[ego], rng.dirichlet(np.ones(6))) for ego in (first, second))
        predicted = before @ flat.transition.toarray().reshape(3, 24, 24) * (flat.observed == second)
        expected = min(rel_entr(after, row / row.sum()).sum() for row in predicted if row.any()) / np.log(2)
        assert bits(before, after) == pytest.approx(expected, abs=1e-5)


def test_only_consecutive_steps_of_one_task_are_compared():
    here, back = at_the_light(0, ego=LINE), at_the_light(1, ego=APPROACH)
    assert bits(here, back) == IMPOSSIBLE
    assert [
        bits(here, back, 1),
        bits(here, back, 3),
        bits(at_the_light(ego=DONE), back),
        bits(here, here),
    ] == [0] * 4


@pytest.mark.parametrize("rest", [0, 0.001, 0.01])
def test_a_ghost_is_unexplained_however_nearly_the_road_was_believed_empty(rest):
    served = Service({"pedestrian": built_in("pedestrian")})
    for step, row in enumerate((at_the_crossing(rest, rest), at_the_crossing(0.9, 0.05)), 1):
        (entry,) = heard(served, TOPIC, belief(model="pedestrian", probabilities=row, step=step), at(step))
    assert entry.results.surprises.unexplained[0]
    assert entry.results.surprises.bits[0] > 5


def particles(beliefs):
    return np.random.default_rng(0).multinomial(200, beliefs * (1 - 1e-12)) / 200


def one_swapped(beliefs):
    return np.vstack((swapped(beliefs[:1]), beliefs[1:]))


def swapped(beliefs):
    return beliefs.reshape(-1, 4, 3, 2).transpose(0, 1, 3, 2).reshape(-1, 24)


@pytest.mark.parametrize(
    ("name", "reorder", "level"),
    [
        ("light", np.array, OK),
        ("pedestrian", np.array, OK),
        ("light", particles, OK),
        ("light", swapped, WARN),
        ("light", one_swapped, WARN),
    ],
)
def test_another_order_of_states_raises_the_diagnostic_and_the_models_filter_never_does(name, reorder, level):
    served, unexplained = Service({name: built_in(name)}), 0
    health = Health(served.roster, 0)
    for k, beliefs in enumerate(filtered(name, 20, 300, reorder)):
        served.receive(TOPIC, BeliefArray(beliefs), at(k / 10))
        served.mark(at(k / 10))
        chunk = served.collect()
        health.note(chunk.ticks[-1], chunk, 0)
        unexplained += sum(group.results.surprises.unexplained.sum() for group in chunk.entries.groups)
    report = health.report(10, 0, [], [])
    assert ("order of states" in report.message, unexplained > 0) == (level == WARN,) * 2
    served.mark(at(100))
    health.note((chunk := served.collect()).ticks[-1], chunk, 0)
    assert health.report(100, 0, [], []).level == OK
