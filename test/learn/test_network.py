"""A tiny model is trained, exported, and checked against exact values."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from tiny_network import MODEL, PROBES, tiny_history, tiny_network, tiny_tables

from sip_ros.cli.main import program
from sip_ros.errors import InputError
from sip_ros.learn.network import load_network
from sip_ros.learn.trainer.trial import faithfulness, follow
from sip_ros.study.learning import accuracy, held_out

REFERENCE = json.loads(MODEL.with_suffix(".json").read_text())
TRAJECTORY = REFERENCE["trajectories"][0]


@pytest.fixture(scope="module")
def path():
    return tiny_network(1500, 0.006)


@pytest.fixture(scope="module")
def network(path):
    return load_network(path)


@pytest.fixture(scope="module")
def histories():
    return held_out(tiny_tables(), 256, 0)


@pytest.mark.parametrize("probe", ["ks:1", *PROBES])
def test_the_first_step_has_the_reference_shares(network, probe):
    exact = REFERENCE["cases"][0]["voi"][probe]["shapley"]
    stepped = network.explain([{}], probe)
    # A myopic value jumps where the given policy changes its action, so a small error there costs more.
    tolerance = 1.5 if probe.startswith("my") else 0.8
    assert stepped.shares[0] == pytest.approx([exact[name] for name in network.features], abs=tolerance)
    assert stepped.shares.sum() == pytest.approx(stepped.total[0])
    assert stepped.outcomes.chance == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("probe", PROBES)
def test_shares_match_the_tables_on_fresh_histories(network, histories, probe):
    found = accuracy([network], tiny_tables(), histories, probe)
    assert found["top"] >= (80 if probe.startswith("my") else 90) > 65 > found["constant"]
    assert found["off"] < 0.2 * found["zero"]


def test_it_picks_the_given_action(network, histories):
    faithful, constant = faithfulness(histories, *follow(network, histories, "ks:3", "action_index"))
    assert faithful > 0.97 > 0.85 > constant


@pytest.mark.parametrize(("probe", "tolerance"), [("ks:3", 2), ("my:3", 3)])
def test_influence_is_near_the_reference(network, probe, tolerance):
    exact = TRAJECTORY["ioi"][probe]["belief"]["shapley"]
    found = network.influence(TRAJECTORY["steps"], probe)
    assert found.shares == pytest.approx([exact[name] for name in network.features], abs=tolerance)


def test_no_question_is_drawn_after_the_end(network):
    observations = [[-1, -1, 0], [0, 0, 1], *[[t % 2, t // 2 % 2, 2] for t in range(100)]]
    stepped = network.explain([{"observation": one, "action": "go"} for one in observations])
    assert stepped.opacity[0].all()
    assert not np.hstack([stepped.opacity, stepped.shares, stepped.influence.round(6)])[2:].any()


def test_a_share_within_the_error_draws_nothing(network, histories):
    shares, opacity, error = follow(network, histories, "ks:3", "shares", "opacity", "error")
    doubtful = (shares <= error[..., None]) & histories.live[..., None]
    assert doubtful.any()
    assert not opacity[doubtful].any()


def test_an_instance_is_untouched_by_the_others_in_its_batch(network):
    observations, actions = tiny_history(4)
    alone = network.explain([{"observation": one, "action": "wait"} for one in observations])
    states = network.start(4)
    for t, observation in enumerate(observations):
        stepped = network.step(
            states, [[np.nan, 0, 0], observation, [0, 0, 7], [0, 0.5, 0]], [actions[t]] * 4
        )
        states = stepped.state
        assert stepped.fault.tolist() == [1, 0, 1, 1]
        assert stepped.shares[1] == pytest.approx(alone.shares[t], abs=1e-4)
        assert stepped.influence[1] == pytest.approx(alone.influence[t], abs=1e-3)
        assert not np.hstack([stepped.shares, stepped.opacity, stepped.q, stepped.influence])[[0, 2, 3]].any()
    assert "observation[2] (ego) is 7" in network.describe_fault([0, 0, 7])
    assert network.step(network.start(0), np.zeros((0, 3)), []).shares.shape == (0, 2)


def test_the_sentence_names_what_would_change_the_action(network):
    stepped = network.explain(TRAJECTORY["steps"])
    assert network.if_it_knew(stepped, 2).startswith("Waiting. If it knew near was clear (")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([], "list of steps"),
        ([[0.25] * 12], "12 numbers.*not probabilities"),
        ([{}, {"belief": [1]}], 'step 2.*needs an "observation"'),
        ([{"Action": "go"}], "did you mean 'action'"),
        ([{"action": "fly"}], "unknown action 'fly'"),
        ([{}, {"observation": {"ego": "line"}}], "lacks see_near"),
        ([{"observation": {"ego": "lane"}}], "did you mean 'line'"),
        ([[[1], 2]], "list of numbers"),
    ],
)
def test_a_bad_history_is_refused(network, steps, message):
    with pytest.raises(InputError, match=message):
        network.explain(steps)


def test_a_file_that_is_not_whole_is_refused(path, tmp_path):
    data, foreign = path.read_bytes(), onnx.load(path)
    del foreign.metadata_props[:]
    weights = max((one.raw_data for one in foreign.graph.initializer), key=len)
    contents = {
        "not a whole ONNX file": data[: len(data) // 2],
        "damaged or changed": data.replace(weights, bytes(4) + weights[4:]),
        "not a learned policy": foreign.SerializeToString(),
    }
    for message, content in contents.items():
        (tmp_path / "bad.onnx").write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_network(tmp_path / "bad.onnx")


def test_explain_takes_it_in_place_of_tables_without_torch(path, network, tmp_path):
    history = tmp_path / "history.jsonl"
    history.write_text("".join(json.dumps(step) + "\r\n\n" for step in TRAJECTORY["steps"]), "utf-8-sig")
    code = "import sys; sys.modules.update(torch=None, onnx=None, gymnasium=None)\n"
    code += "from sip_ros.cli.main import main; main()"
    command = [sys.executable, "-c", code, "explain", path, "--beliefs", history, "--json"]
    lines = subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.splitlines()
    shares = [[*json.loads(line)["shares"].values()] for line in lines]
    assert np.array(shares) == pytest.approx(network.explain(TRAJECTORY["steps"]).shares, abs=1e-4)


def test_the_commands_answer_and_refuse(path, tmp_path):
    def run(command, *arguments):
        return CliRunner().invoke(program, [command, str(path), *map(str, arguments)])

    (trajectory := tmp_path / "drive.json").write_text(json.dumps(TRAJECTORY))
    assert json.loads(run("influence", trajectory, "--json").stdout)["total"] > 5
    assert "near, far" in run("explain", "--belief", "-1 -1 0").stdout
    refusals = {
        "hindsight needs a model": run("influence", trajectory, "--hindsight"),
        "train it again with --probe ks:9": run("explain", "--belief", "-1 -1 0", "--probe", "ks:9"),
        "not probabilities": run("explain", "--belief", "0.5 0.5"),
    }
    for message, result in refusals.items():
        assert (result.exit_code, message in result.stderr) == (2, True)
