"""docs/tutorial.md, followed from an empty folder: its files are saved, and its commands print what it shows."""

import re
import shlex
import subprocess
from contextlib import ExitStack

import pytest

pytest.importorskip("sip_ros.msg")
from ros_peer import PATIENCE, Peer
from ros_processes import LOCAL, ROOT, Process, environment, own_domain, python

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
PROGRAMS = {"sip-ros": python("-m", "sip_ros"), "python": python()}


def commands():
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*?)(?=\$|\Z)", block, re.MULTILINE):
            yield shlex.split(command), shown


def words(text):
    return [
        float(word) if re.fullmatch(r"\d+(\.\d+)?", word) else word for word in text.replace("─", "").split()
    ]


def assert_shows(printed, shown):
    """A last line of "…" stands for the rest. Builds differ a little between processors."""
    expected = words(shown.removesuffix("…\n"))
    found = words(printed)[: len(expected) if shown.endswith("…\n") else None]
    assert found == pytest.approx(expected, abs=0.06)


def test_the_tutorial_ends_with_a_question_mark_on_the_lane(tmp_path):
    for name, text in re.findall(r"Save this as `(.+?)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(text, encoding="utf-8")
    with own_domain() as domain, ExitStack() as stack:
        running = []
        for (program, *arguments), shown in commands():
            if program == "export":  # the test's own domain takes the place of the page's
                assert dict(pair.split("=") for pair in arguments).items() > LOCAL.items()
            elif arguments[-1] == "&":
                command = ["env", "-C", tmp_path, *PROGRAMS[program], *arguments[:-1]]
                running.append(stack.enter_context(Process(command, domain)))
            else:
                done = subprocess.run(
                    [*PROGRAMS[program], *arguments],
                    cwd=tmp_path,
                    env=environment(domain, ROS_LOG_DIR=str(tmp_path / "logs")),
                    capture_output=True,
                    encoding="utf-8",
                    timeout=PATIENCE,
                )
                assert done.returncode == 0, done.stderr
                assert_shows(done.stdout, shown)
        peer = stack.enter_context(Peer(domain))
        peer.watched = running
        assert peer.until(peer.display.questions) == {8.0: pytest.approx(0.95, abs=0.06)}
