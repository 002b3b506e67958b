"""The examples of docs/plans.md work."""

import re
from pathlib import Path

from sip_ros.service.config import load_config

PAGE = (Path(__file__).parents[3] / "docs" / "plans.md").read_text(encoding="utf-8")


def test_the_python_runs(capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names := {})
    assert f"# {capsys.readouterr().out.splitlines()[0]}\n" in PAGE
    assert (names["found"].opacity > 0).tolist() == [True, False]


def test_the_parameters_load(tmp_path):
    (path := tmp_path / "plans.yaml").write_text(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[0])
    (entry,) = load_config(path).inputs
    assert (entry.model, entry.has_plans) == ("lattice", True)
