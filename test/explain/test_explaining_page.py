"""The Python example of docs/explaining.md works."""

import re
from pathlib import Path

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
