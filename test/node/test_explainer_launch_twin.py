"""The twin of test_explainer_launch.py: the command that the launch file makes, run without `launch`."""

import signal

import pytest

pytest.importorskip("sip_ros.msg")
from launch_checks import ARGUMENTS, check_explainer
from ros_processes import ROOT, Process, own_domain, python
from served_models import tables_folder


def test_the_arguments_reach_the_node_and_it_ends_cleanly():
    command = python(ROOT / "scripts" / "explainer", "--config", ROOT / "config" / "explainer.yaml")
    command += ["--ros-args", "--log-level", ARGUMENTS["log_level"]]
    command += ["--ros-args", "-r", "__node:=explainer", "-r", f"__ns:=/{ARGUMENTS['namespace']}"]
    command += ["-p", f"tables:={tables_folder()}"]
    command += [
        part for name in ("autostart", "use_sim_time") for part in ("-p", f"{name}:={ARGUMENTS[name]}")
    ]
    with own_domain() as domain, Process(command, domain) as node:
        check_explainer(domain)
        node.send(signal.SIGINT)
        assert node.wait() == 0
        assert "[INFO]" not in node.output
