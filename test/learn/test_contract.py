from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from wager import TASK, Stubborn, Wager, make, spoiled

from sip_ros.errors import InputError
from sip_ros.learn.environments.coding import survey
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.modules.given import CheckedPolicy
from sip_ros.learn.settings import Settings


def reading(**changes):
    return partial(make, lambda env: env.hidden | changes)


def with_parts(**parts):
    return partial(make, env=type("Changed", (Wager,), parts))


def with_task(**changes):
    return lambda: make(task=replace(TASK, **changes))


ONE = make()
BROKEN = {
    "declares no hidden features": Wager,
    "is a NoneType": lambda: None,
    "same environment twice": lambda: ONE,
    "'weather' was not reported": partial(make, lambda env: {"coin": 0}),
    "'coin' was not reported": partial(
        make, lambda env: env.hidden if env.hidden["coin"] else {"weather": np.ones(2)}
    ),
    "missing or not a dict": partial(make, lambda env: 3),
    "'coin' took the value 2, outside": reading(coin=2),
    "'coin' took the value 0.5, outside": reading(coin=0.5),
    "'coin' took the value 0.25, outside": partial(
        make, lambda env: env.hidden | {"coin": 0.25 if env.np_random.random() < 0.01 else 0}
    ),
    "'coin' is not made of numbers": reading(coin="heads"),
    "'weather' has 3 numbers": reading(weather=np.ones(3)),
    "'weather' took the value nan": reading(weather=np.full(2, np.nan)),
    "the reward took the value inf": spoiled(100, reward=np.inf),
    "the observation took the value 7": spoiled(100, observation=7),
    r"step\(\) failed with ZeroDivisionError.*test_contract.py, line": with_parts(step=lambda *_: 1 / 0),
    "needs a Discrete space": with_parts(action_space=spaces.Box(-1.0, 1.0, (1,))),
    "FlattenObservation": with_parts(observation_space=spaces.Dict(x=spaces.Discrete(2))),
    "give each a name of its own": with_task(actions=["go", "go"]),
    "use Discrete or Box": with_task(features={"coin": spaces.Text(4)}),
    "no hidden feature": with_task(features={}),
    "'die' is worded but is no feature": with_task(labels={"die": "the die"}),
    "discount is 1.5": with_task(discount=1.5),
    "2,000 joint values": with_task(levels=1000),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_simulator_is_told_how(message):
    with pytest.raises(InputError, match=message):
        survey(Checked(BROKEN[message]), 0)


def test_one_copy_reporting_a_whole_number_does_not_round_the_others():
    gaps, task = iter([6, *[2.5] * 63]), replace(TASK, features={"gap": spaces.Box(0.0, 6.0, ())})
    (found,) = Checked(partial(make, lambda _: {"gap": next(gaps)}, task=task)).reset(0).hidden
    assert found[:2, 0].tolist() == [6, 2.5]


def test_an_endless_episode_is_stopped(monkeypatch):
    monkeypatch.setattr("sip_ros.learn.environments.contract.LONGEST", 20)
    with pytest.raises(InputError, match="TimeLimit"):
        survey(Checked(with_parts(step=lambda *_: (0, 0.0, False, False, {}))), 0)


def test_a_box_is_coded_by_its_nearest_typical_value():
    coding = survey(
        Checked(partial(make, lambda env: env.hidden | {"weather": np.full(2, env.hidden["weather"][0])})), 0
    )
    assert np.array(coding.values[1]) == pytest.approx(np.array([[0.25, 0.25], [0.75, 0.75]]), abs=0.03)
    assert coding.joint([np.array([[0.0], [1.0]]), np.array([[0.9, 0.8], [0.1, 0.3]])]).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"q": lambda _, state: state}, r"`q` gave shape \(3, 1\)"),
        ({"encode": lambda *_: np.zeros((3, 1))}, "`encode` gave a ndarray"),
        ({"q": lambda _, state: torch.full((3, 2), torch.nan)}, "not finite"),
        ({"size": 0}, "may have 1 to"),
    ],
)
def test_a_broken_policy_is_told_how(parts, message):
    policy, zeros = type("Changed", (Stubborn,), parts)(), torch.zeros(3, 1)
    with pytest.raises(InputError, match=message):
        CheckedPolicy(policy, 2, torch.device("cpu")).step(
            zeros, zeros, zeros[:, 0].long(), zeros[:, 0].bool()
        )


@pytest.mark.parametrize(
    "changes",
    [
        {"members": 1},
        {"rate": np.nan},
        {"probes": ["ks:50"]},
        {"probes": ["my:2"], "ties": (1, 0, 0)},
        {"seed": -1},
    ],
)
def test_unusable_settings_are_refused(changes):
    with pytest.raises(InputError):
        Settings(**changes)
