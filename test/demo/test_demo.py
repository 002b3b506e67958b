"""The demo as a user runs it: real processes, real DDS."""

import json
import os
import signal
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from ros_processes import ROOT, Process, has_ended, own_domain, python

from sip_ros.drive.drive import Drive, topic
from sip_ros.drive.tables import built_in_tables
from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.bag.reader import Bag
from sip_ros.service.belief import Header

pytest.importorskip("sip_ros.msg", reason="needs ROS and the built messages: run `make test`")

PATIENCE = 230


@pytest.fixture
def domain():
    with own_domain() as number:
        yield number


def demo(output, domain, *options, **variables):
    command = python("-m", "sip_ros", "demo", "-o", output, "--domain", domain, *options)
    return Process(command, domain, **variables)


def nodes_once_it_shows(process, text):
    while text not in process.output:
        assert process.alive, process.output  # its hard limit ends the wait
        time.sleep(0.05)
    return psutil.Process(process.pid).children(recursive=True)


def have_ended(nodes):
    _, left = psutil.wait_procs(nodes, timeout=5)
    return all(map(has_ended, left))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    output = tmp_path_factory.mktemp("demo") / "a: folder #1"
    with own_domain() as domain, demo(output, domain, "--seconds", 3) as process:
        nodes = nodes_once_it_shows(process, "light1_cars")
        assert process.wait(PATIENCE) == 0
        assert len(nodes) == 2
        assert not any(node.is_running() for node in nodes)
        return output, process.output


@pytest.fixture(scope="module")
def recorded(finished):
    messages = defaultdict(list)
    with Bag(finished[0] / "drive") as bag:
        for batch in bag.read():
            for _, source, data in batch:
                messages[source.name].append(known_types().deserialize_cdr(data, source.type))
    return messages


def test_it_ends_by_naming_its_bag_and_report(finished):
    output, text = finished
    assert text.splitlines()[-2:] == [f"Bag:    {output / 'drive'}", f"Report: {output / 'report.html'}"]
    assert "<canvas" in (output / "report.html").read_text()
    assert "\x1b" not in text


def test_the_scenario_publishes_the_drive_and_the_explainer_explains_it(finished, recorded):
    tables = built_in_tables(finished[0] / "tables")
    drive, shares = Drive(tables), {}
    for tick in range(min(len(recorded[topic(name)]) for name in drive.instances)):
        for belief in drive.beliefs(Header()):
            message = recorded[topic(belief.instance)][tick]
            assert message.probabilities.tolist() == belief.probabilities.tolist()
            assert (message.step, message.action, message.binding) == (
                belief.step,
                belief.action,
                belief.binding,
            )
            assert [anchor.position.x for anchor in message.anchors] == [a.position.x for a in belief.anchors]
            shares[belief.instance, belief.step] = tables[belief.model].explain(belief.probabilities).shares
        drive.advance()
    heard = [item for array in recorded["/explainer/explanations"] for item in array.explanations]
    heard = [item for item in heard if item.status == 0 and (item.instance, item.step) in shares]
    assert {item.instance for item in heard} == set(drive.instances)
    for item in heard:
        np.testing.assert_allclose(item.shares, shares[item.instance, item.step], atol=1e-9)


def test_only_the_road_is_recorded_as_latched(finished):
    with Bag(finished[0] / "drive") as bag:
        offered = {source.name: source.qos for batch in bag.read() for _, source, _ in batch}
    assert [name for name, qos in offered.items() if qos] == ["/scenario/road"]
    assert yaml.safe_load(offered["/scenario/road"])[0]["durability"] == 1  # transient local


def test_rviz_is_set_to_show_markers_that_it_accepts(recorded):
    settings = yaml.safe_load((ROOT / "config/demo.rviz").read_text())["Visualization Manager"]
    topics = [display["Topic"]["Value"] for display in settings["Displays"]]
    assert topics == ["/scenario/road", "/scenario/traffic", "/explainer/markers"]
    fixed, followed = settings["Global Options"]["Fixed Frame"], settings["Views"]["Current"]["Target Frame"]
    poses = [pose for message in recorded["/tf"] for pose in message.transforms]
    assert {(pose.header.frame_id, pose.child_frame_id) for pose in poses} == {(fixed, followed)}
    assert poses[-1].transform.translation.y < poses[0].transform.translation.y  # it sets off southwards
    for name in topics:
        markers = recorded[name][-1].markers
        assert len({(marker.ns, marker.id) for marker in markers}) == len(markers) > 0
        for marker in markers:
            turn, scale = marker.pose.orientation, marker.scale
            assert marker.header.frame_id in (fixed, followed)
            assert turn.w**2 + turn.z**2 == pytest.approx(1)
            assert min(scale.x, scale.y, scale.z, marker.color.a) > 0


def test_ctrl_c_ends_the_drive_early_and_keeps_it(tmp_path, domain):
    with demo(tmp_path, domain, "--seconds", 1000, "--json") as process:
        nodes = nodes_once_it_shows(process, '"near"')
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 0
        assert have_ended(nodes)
        records = [json.loads(line) for line in process.output.splitlines() if line.startswith("{")]
    assert {"near", "far"} in [set(record["shares"]) for record in records]
    assert (tmp_path / "report.html").is_file()


# The demo, with a Ctrl-C once it has taken as many ticks as its last argument says.
INTERRUPTED = """
import signal, sys, time, sip_ros.cli.main
from sip_ros.demo.listener import Listener
count, drain = int(sys.argv.pop()), Listener.drain
def bunch(listener):
    ticks = 0
    while ticks < count:
        for heard in drain(listener):
            yield heard
            if (ticks := ticks + bool(heard.tick()[1])) == count:
                break
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)
Listener.drain = bunch
sip_ros.cli.main.main()
"""


def test_ctrl_c_keeps_even_one_tick_and_before_that_the_last_drive(tmp_path, domain):
    def interrupted_after(ticks, status):
        command = python("-c", INTERRUPTED, "demo", "-o", tmp_path, "--domain", domain, ticks)
        with Process(command, domain) as process:
            assert process.wait(PATIENCE) == status
            return process.output, {path: path.read_bytes() for path in (tmp_path / "drive").iterdir()}

    text, kept = interrupted_after(1, 0)
    assert "POMDPs in one tick" in text
    assert "<canvas" in (tmp_path / "report.html").read_text()
    assert interrupted_after(0, 1)[1] == kept


def test_killing_it_leaves_no_node(tmp_path, domain):
    with demo(tmp_path, domain, FORCE_COLOR="1", TTY_INTERACTIVE="1", TERM="xterm") as process:
        nodes = nodes_once_it_shows(process, "light1_cars")
        assert "\x1b[" in process.output  # the live table
        process.send(signal.SIGKILL)
        assert have_ended(nodes)


def test_without_the_extra_for_bags_it_plays_and_says_so(tmp_path, domain):
    code = "import sys; sys.modules['mcap'] = None; import sip_ros.cli.main as cli; cli.main()"
    command = python("-c", code, "demo", "-o", tmp_path, "--domain", domain, "--seconds", 1)
    with Process(command, domain) as process:
        assert process.wait(PATIENCE) == 0
        assert 'pip install ".[bags]"' in process.output
        assert "explanations of 20 POMDPs" in process.output


def test_a_node_that_dies_ends_it_with_a_message(tmp_path, domain):
    with demo(tmp_path, domain, "--seconds", 1000) as process:
        nodes = nodes_once_it_shows(process, "light1_cars")
        next(node for node in nodes if "node" in node.cmdline()).terminate()
        assert process.wait(PATIENCE) == 2
        assert "the explainer node ended" in process.output
        assert have_ended(nodes)


@pytest.mark.parametrize(("setting", "message"), [("seed:=-1", "seed: found -1"), ("seed:=1", "no tables")])
def test_the_scenario_refuses_bad_parameters(domain, setting, message):
    with Process(python(ROOT / "scripts/scenario", "--ros-args", "-p", setting), domain) as process:
        assert process.wait(PATIENCE) == 2
        assert message in process.output


def test_the_launch_file_plays_the_demo_and_ends(tmp_path, domain):
    pytest.importorskip("launch_ros", reason="ROS 2's launch is not installed; the tests above are its twins")
    settings = {"rviz": "false", "seconds": 2, "output": tmp_path, "domain": domain}
    command = ["ros2", "launch", ROOT / "launch/demo.launch.py", *(f"{k}:={v}" for k, v in settings.items())]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with Process(command, domain, PATH=path) as process:
        assert process.wait(PATIENCE) == 0
        assert f"Report: {tmp_path / 'report.html'}" in process.output
