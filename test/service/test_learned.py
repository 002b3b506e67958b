import numpy as np
import pytest
from belief_messages import TOPIC, at, belief, heard

from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.library import load_tables_dir
from sip_ros.service.service import Service
from sip_ros.service.status import Status

pytest.importorskip("onnxruntime")
pytest.importorskip("torch")
from tiny_network import tiny_history, tiny_network

OK, INVALID, MISSED = Status.OK, Status.INVALID_BELIEF, Status.MISSED_STEP


@pytest.fixture(scope="module")
def network():
    (found,) = load_tables_dir(tiny_network(5)).values()
    return found


def play(network, steps, spoil=None):
    served, (observations, actions) = Service({network.name: network}), tiny_history(8)
    entries = []
    for turn, step in enumerate(steps):
        fields = {"model": network.name, "probabilities": (), "action": network.actions[actions[step - 1]]}
        observation = observations[step - 1] * (np.nan if turn == spoil else 1)
        entries += heard(served, TOPIC, belief(step=step, observation=observation, **fields), at(turn / 10))
        served.receive(
            "other", belief("other", step=turn + 1, observation=observations[0], **fields), at(turn / 10)
        )
    return entries


def test_each_step_is_fed_to_the_network_once(network):
    state, expected = network.start(1), []
    for observation, action in zip(*tiny_history(8), strict=True):
        stepped = network.step(state, observation[None], np.array([action]))
        state = stepped.state
        expected.append(stepped.shares[0])
    steps = [1, 1, 2, 3, 3, 3, 4, 1, 2]
    entries = play(network, steps)
    for step, entry in zip(steps, entries, strict=True):
        assert explanation_fields(entry)["shares"] == pytest.approx(expected[step - 1], abs=1e-3)
    assert explanation_fields(entries[6])["influence_steps"] == 4
    assert put_into_words(entries[-1]).if_it_knew


@pytest.mark.parametrize(
    ("steps", "spoil", "expected"),
    [
        ([1, 2, 4, 5, 1, 2], None, [OK, OK, MISSED, MISSED, OK, OK]),
        ([3, 4, 1], None, [MISSED, MISSED, OK]),
        ([1, 2, 3], 1, [OK, INVALID, MISSED]),
        ([0, 1], None, [INVALID, MISSED]),
    ],
)
def test_a_broken_history_is_not_explained_until_it_starts_again(network, steps, spoil, expected):
    state, explained = network.start(1), []
    for observation, action in zip(*tiny_history(8), strict=True):
        stepped = network.step(state, observation[None], np.array([action]))
        state = stepped.state
        explained.append(Status.CANNOT_TELL if stepped.cannot_tell[0] else OK)
    expected = [explained[step - 1] if one == OK else one for step, one in zip(steps, expected, strict=True)]
    assert [entry.status for entry in play(network, steps, spoil)] == expected
