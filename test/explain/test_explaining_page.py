"""The examples of docs/explaining.md and docs/beliefs.md work."""

import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import sip_ros
from sip_ros.cli.explain import print_one
from sip_ros.cli.main import program

PAGE = (Path(__file__).parents[2] / "docs" / "explaining.md").read_text(encoding="utf-8")


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0], {})
    printed = capsys.readouterr().out
    assert "(100, 2)" in printed
    assert "If it knew the traffic light was green (50% likely), it would" in printed


def test_the_forms_of_belief_run(capsys):
    page = (Path(__file__).parents[2] / "docs" / "beliefs.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert "[ True False False False]" in capsys.readouterr().out


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the page's line that begins so, beside the tables that it names."""
    monkeypatch.chdir(tmp_path)
    Path("tables").mkdir()
    sip_ros.build(sip_ros.load_model("light")).save("tables/light.tables")

    def run(start, *more):
        line = re.search(rf"sip-ros ({start} tables/.*)", PAGE)[1]
        result = CliRunner().invoke(program, [*shlex.split(line), *more])
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_the_trajectory_fits_the_tables_that_it_is_given_to(run):
    Path("trajectory.json").write_text(re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)[0])
    found = json.loads(run("influence", "--json"))
    assert [step["because"] for step in found["steps"]] == [["light"], ["light"]]


def test_the_sentence_is_the_one_shown(run):
    assert f"\n{run('explain').splitlines()[0]}\n" in PAGE


@pytest.mark.parametrize(("share", "shown"), [(0.0002, "0"), (0.02, "0.020")])
def test_a_share_far_within_the_error_is_printed_as_zero(share, shown, capsys):
    record = {"if_it_knew": "", "together": "", "action": "go", "probe": "ks:3", "q": {}, "cases": {"x": []}}
    numbers = {"shares": {"x": share}, "subsets": {"x": share}, "opacity": {"x": 0}, "error": 0.03}
    print_one(
        {**record, **numbers, "total": share, "ceiling": 1.0, "cannot_tell": False, "assumed_joint": False}
    )
    assert re.search(rf"^ x +{shown} +{shown} ", capsys.readouterr().out, re.MULTILINE)
