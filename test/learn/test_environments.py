import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from tiny_network import tiny_tables

from sip_ros.learn.environments import occlusion
from sip_ros.learn.model_env import ModelEnvs, model_env
from sip_ros.learn.modules.stages import plan
from sip_ros.learn.trainer.replay import Replay
from sip_ros.learn.vectorised import Single
from sip_ros.model.load import BUILT_IN, load_model
from sip_ros.study.learning import held_out


@pytest.mark.parametrize("name", [*BUILT_IN, "occlusion"])
def test_gymnasium_accepts_our_environments(name):
    env = Single(occlusion.Occlusion(1)) if name == "occlusion" else model_env(load_model(name))
    check_env(env, skip_render_check=True)
    assert env.reset(seed=0)[1]["hidden"].keys() == env.metadata["hidden"].features.keys()


def test_the_given_policy_earns_in_the_environment_what_the_tables_promise():
    tables = tiny_tables()
    histories = held_out(tables, 4000, 0)
    beliefs = histories.given_states[histories.live].astype(float)
    assert histories.given_q[histories.live] == pytest.approx(tables.explain(beliefs).q, abs=1e-3)
    returns = tables.model.discount ** np.arange(len(histories.live)) @ (histories.rewards * histories.live)
    assert returns.mean() == pytest.approx(histories.given_q[0, 0].max(), abs=4 * returns.std() / 4000**0.5)


def test_only_a_state_seen_to_be_final_ends_an_episode():
    envs = ModelEnvs(tiny_tables().model)
    assert envs.final.tolist() == [False] * 8 + [True] * 4


def test_the_building_hides_one_lane_until_the_corner():
    envs = occlusion.Occlusion(3)
    envs.reset(seed=0)
    envs.position[:], envs.gaps[:] = [-30, -10, -8], 30
    seen = envs.observe()[0][:, [3, 6]]
    assert seen.tolist() == [[0, 1], [1, 1], [1, 1]]
    envs.blind = True
    assert not envs.observe()[0][:, [3, 6]].any()


def test_a_car_at_the_crossing_is_hit():
    envs = occlusion.Occlusion(2)
    envs.reset(seed=0)
    envs.position[:], envs.speed[:], envs.gaps[:] = -6, 12, [[5, 60], [60, 60]]
    rewards, ended = envs.advance(np.ones(2, int))
    assert (rewards.tolist(), ended.tolist()) == ([-41, -1], [True, False])


def test_replay_holds_whole_recent_episodes_in_order():
    rng, replay = np.random.default_rng(0), Replay(300, 5, torch.device("cpu"))
    clock, added = np.zeros(5, int), 0
    for _ in range(20):
        while replay.waiting < 50:
            ended = rng.random(5) < 0.2
            tick = {"clock": clock, "first": clock == 0, "last": ended}
            replay.record({name: torch.tensor(field) for name, field in tick.items()}, ended)
            clock = (clock + 1) * ~ended
        added += len(replay.commit()["clock"])
        steps = replay.sample(2, 64, torch.Generator().manual_seed(0))
        assert steps["first"][:, 0].all()
        assert (steps["clock"][:, 1:] == (steps["clock"] + 1)[:, :-1] * ~steps["last"][:, :-1]).all()
    assert 250 < len(replay.steps["clock"]) <= 300 < added


def test_a_probe_counts_down_through_its_stages():
    stages = plan(["my:2", "ks:3", "ge:0.5"])
    onward = {stage.name: (stage.stay, stages[stage.onward].name) for stage in stages if stage.stay}
    assert onward == {
        "my:2": (1, "my:1"),
        "ks:3": (1, "ks:2"),
        "ks:2": (1, "ks:1"),
        "ge:0.5": (0.5, "ge:0.5"),
    }
