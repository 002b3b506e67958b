import csv
import json
from pathlib import Path

import numpy as np
import pytest
import wager
from click.testing import CliRunner
from wager import Stubborn, make, small, spoiled

from sip_ros.cli.main import program
from sip_ros.errors import InputError
from sip_ros.learn import checkpoint, training
from sip_ros.learn.network import load_network
from sip_ros.learn.trainer.descent import DivergedError
from sip_ros.learn.training import Training

EXAMPLE = Path(__file__).parents[2] / "examples" / "merge_simulator.py"
SMALL = ["--members", "2", "--width", "16", "--batch", "128", "--fresh", "16", "--device", "cpu"]


@pytest.fixture(autouse=True)
def _every_round_is_saved(monkeypatch):
    training.use_one_thread()
    monkeypatch.setattr(training, "SAVE_EVERY", -1)


def train(*arguments):
    return CliRunner().invoke(program, ["train", *SMALL, *map(str, arguments)])


def saved_update(output):
    saved = checkpoint.read(output.with_suffix(".checkpoint"))["phases"]["meta"]
    assert all(weights.isfinite().all() for weights in saved["weights"].values())
    return saved["update"]


def test_ks_values_the_problem_and_my_the_given_policy(tmp_path):
    Training(make, tmp_path / "x.onnx", Stubborn(), small(300, probes=["ks:2", "my:2"]), device="cpu").run()
    network = load_network(tmp_path / "x.onnx")
    adapting, myopic = (network.explain([[0]], probe) for probe in ("ks:2", "my:2"))
    assert adapting.shares[0] == pytest.approx([5, 0], abs=0.6)
    assert (adapting.opacity[0] > 0).tolist() == [True, False]
    assert myopic.shares[0] == pytest.approx([0, 0], abs=0.6)
    assert not myopic.opacity.any()


def test_a_simulator_that_breaks_leaves_a_run_that_resumes(tmp_path):
    output = tmp_path / "x.onnx"
    with pytest.raises(
        InputError, match=r"reward took the value nan.*x.checkpoint holds the last good state"
    ):
        Training(spoiled(5500, reward=np.nan), output, Stubborn(), small(150), device="cpu").run()
    reached = saved_update(output)
    assert 0 < reached < 150
    assert not output.exists()

    source = [
        f"{wager.__file__}:make",
        "--policy",
        f"{wager.__file__}:Stubborn",
        "-o",
        output,
        "--updates",
        150,
    ]
    assert "did not finish" in train(*source).stderr
    assert "its width was 16, not 8" in train(*source, "--resume", "--width", 8).stderr
    resumed = train(*source, "--resume")
    assert resumed.exit_code == 0, resumed.output
    assert resumed.stderr.startswith(f"Meta-CDQL: update {reached + 25},")
    with output.with_suffix(".curves.csv").open() as curves:
        assert [int(row["update"]) for row in csv.DictReader(curves)] == [*range(25, 151, 25)]


def test_a_run_that_diverges_keeps_the_last_good_checkpoint(tmp_path):
    output = tmp_path / "x.onnx"
    Training(make, output, Stubborn(), small(25), device="cpu").run()
    before = output.read_bytes()
    with pytest.raises(DivergedError, match=r"diverged by update 50.*at meta update 25"):
        Training(make, output, Stubborn(), small(200, rate=1000.0), resume=True, device="cpu").run()
    assert (saved_update(output), output.read_bytes()) == (25, before)


def test_a_seed_gives_the_same_file(tmp_path):
    for name, seed in zip("abc", (1, 1, 2), strict=True):
        Training(make, tmp_path / f"{name}.onnx", Stubborn(), small(5, seed=seed), device="cpu").run()
    first, again, other = (tmp_path.joinpath(f"{name}.onnx").read_bytes() for name in "abc")
    assert first == again != other


def test_the_example_learns_a_policy_of_its_own(tmp_path):
    output = tmp_path / "merge.onnx"
    result = train(
        f"{EXAMPLE}:make", "-o", output, "--policy-updates", 300, "--updates", 25, "--rate", 0.01, "--json"
    )
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["policy_return"] > -5  # going at once earns -10, and never going -30
    assert output.with_suffix(".curves.png").stat().st_size
    assert checkpoint.load_policy(output.with_suffix(".checkpoint")).size == 16
    assert load_network(output).step(
        load_network(output).start(2), [[3.0], [500.0]], [0, 0]
    ).fault.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cross", "-o", "x.tables"], "must end in .onnx"),
        (["nowhere.py:make", "-o", "x.onnx"], "no such file"),
        (["nowhere:make", "-o", "x.onnx"], "No module named 'nowhere'"),
        ([f"{EXAMPLE}:mend", "-o", "x.onnx"], "has no function 'mend'"),
        (["occlusion", "-o", "x.onnx", "--resume"], "nothing to resume"),
        (["occlusion", "-o", "x.onnx", "--policy", "best"], "names no policy"),
        (["occlusion", "-o", "x.onnx", "--discount", "0.5"], "are for models"),
        (["occlusion", "-o", "x.onnx", "--device", "abacus"], "cannot use the device"),
    ],
)
def test_a_bad_command_is_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = train(*arguments)
    assert (result.exit_code, [*tmp_path.iterdir()]) == (2, [])
    assert message in result.stderr
