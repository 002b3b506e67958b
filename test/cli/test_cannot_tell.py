"""What the commands say where the tables are rough, or a policy is poor."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from known_faults import CASES
from model_files import REFERENCE
from scipy.sparse import csr_array

import sip_ros
from sip_ros.cli.main import program
from sip_ros.model.policy import Policy
from sip_ros.solve.base import solve


def run(*arguments):
    result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(("options", "is_rough"), [((), False), (("--precision", 50), True)])
def test_cannot_tell_looks_like_neither_other_answer(tmp_path, options, is_rough):
    tables, lines = tmp_path / "gate.tables", tmp_path / "beliefs.jsonl"
    said = run("build", CASES / "gate_penalty.yaml", "-o", tables, *options)
    assert f'Expect "cannot tell" at {"100%" if is_rough else "0%"} of steps' in said
    lines.write_text("[0.7, 0.3, 0, 0]\n[0, 0, 0.7, 0.3]\n")
    before, through = map(
        json.loads, run("explain", tables, "--beliefs", lines, "--json", "--what-if").splitlines()
    )
    assert (before["cannot_tell"], before["opacity"]["lane"] == 0) == (is_rough, is_rough)
    assert ("Cannot tell whether" in before["if_it_knew"]) == is_rough
    assert (through["cannot_tell"], "Nothing that it is unsure of" in through["if_it_knew"]) == (False, True)
    assert run("explain", tables, "--beliefs", lines).count("cannot tell") == is_rough


def test_check_says_unknown_where_the_error_hides_the_questions():
    report = json.loads(run("check", CASES / "crosswalk.yaml", "--time", 0.01, "--probe", "ks:1", "--json"))
    assert report["survey"]["shown"]["ped_y"] is None
    assert report["survey"]["cannot_tell"] > 0.05
    said = run("check", REFERENCE / "signal.pomdpx", "--time", 1e-6)
    assert ("unknown" in said, "It cannot tell whether anything is worth knowing at" in said) == (True, True)


def test_build_says_when_it_leaves_why_out(tmp_path, monkeypatch):
    assert "cannot say why" not in run("build", "cross", "-o", tmp_path / "t.tables")
    monkeypatch.setattr("sip_ros.precompute.tuning.REASON_BYTES", 100)
    assert "cannot say why" in run("build", "cross", "-o", tmp_path / "t.tables")


@pytest.mark.parametrize(
    ("name", "here", "from_start"), [("solved", 0, (0, 0.1)), ("reordered", 13.5, (30, 100))]
)
def test_a_policy_is_judged_by_what_it_earns(tmp_path, name, here, from_start):
    tables = tmp_path / "t.tables"
    build = ("build", CASES / f"{name}.pomdp", "--policy", CASES / "solved.policy", "-o", tables)
    assert from_start[0] <= json.loads(run(*build, "--json"))["policy_gap"] <= from_start[1]
    found = json.loads(run("explain", tables, "--belief", ".99 .01", "--json"))
    assert found["policy_gap"] == pytest.approx(here, abs=0.1)
    assert "the policy's action loses" in run("explain", tables, "--belief", ".99 .01")


def test_tigers_policy_with_its_doors_swapped_shows_its_loss():
    model = sip_ros.load_model(REFERENCE / "tiger.pomdpx")
    good = solve(model).policy
    swapped = sip_ros.build(
        model, policy=Policy(good.vectors, np.array([0, 2, 1])[good.actions], good.observed)
    )
    assert swapped.explain([0.99, 0.01]).policy_gap == pytest.approx(107.8, abs=0.1)
    boastful = sip_ros.build(model, policy=Policy(csr_array([[50.0, 50.0]]), np.array([0]), np.array([-1])))
    assert boastful.explain([0.5, 0.5]).policy_gap == 0
    assert boastful.packed.record.policy_gap == pytest.approx(19.37 + 20, rel=0.03)  # it listens for ever
