"""The explainer's process: its lifecycle, parameters, tables, clock and end."""

import os
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytest.importorskip("sip_ros.msg")
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from ros_beliefs import LIGHT_X, belief, time_of, topic
from ros_peer import Peer
from ros_processes import Process, explainer, own_domain, python
from rosgraph_msgs.msg import Clock
from served_models import at_the_light, tables, tables_folder
from sip_ros.msg import Explanation
from std_srvs.srv import Trigger

import sip_ros
from sip_ros.service.config import RULES


@contextmanager
def started(command, **variables):
    with own_domain() as domain, Process(command, domain, **variables) as node, Peer(domain) as peer:
        peer.watched = [node]
        yield node, peer


def assert_ends_cleanly(node, peer, number):
    peer.until(peer.display.questions)
    peer.watched = []
    node.send(number)
    peer.until(lambda: not peer.display.shown and not peer.explained)
    assert node.wait() == 0
    assert "Traceback" not in node.output


def test_a_manager_takes_it_through_its_lifecycle(tmp_path):
    with started(explainer(tmp_path, autostart="false")) as (node, peer):
        peer.feed(topic("a"), belief("a"))
        assert peer.state() == "unconfigured"
        assert not peer.change_state("configure")
        peer.until(lambda: "holds no *.tables" in peer.status.message)
        assert peer.set("tables", str(tables_folder())).successful
        assert peer.set("rate", 20).successful
        assert peer.change_state("configure")
        assert not peer.ticks
        for _ in range(2):
            assert peer.change_state("activate")
            peer.until(peer.display.questions)
            assert peer.change_state("deactivate")
            peer.until(lambda: not peer.display.shown)
        assert all(map(peer.change_state, ("cleanup", "configure", "activate")))
        assert_ends_cleanly(node, peer, signal.SIGINT)


def test_parameters_and_tables_change_while_it_runs(tmp_path):
    shutil.copy(tables_folder() / "light.tables", tmp_path)
    with started(explainer(tmp_path)) as (node, peer):
        peer.feed(topic("a"), belief("a"))
        peer.feed(topic("b"), belief("b", [0.5, 0.5], model="tiger"))
        described = peer.call(DescribeParameters, "describe_parameters", names=list(RULES)).descriptors
        assert [entry.description for entry in described] == [rule.text for rule in RULES.values()]
        for name, value, says in (
            ("floor", 2.0, "0 to 1"),
            ("probe", "ge:0.5", "ge:0.5"),
            ("rate", 5.0, "unconf"),
        ):
            result = peer.set(name, value)
            assert not result.successful
            assert says in result.reason

        assert peer.set("probe", "my:2").successful
        peer.explanation("a", such_that=lambda found: found.probe == "my:2")
        assert peer.set("probe", "ks:1").successful
        found = peer.explanation("a", such_that=lambda found: found.probe == "ks:1")
        assert found.shares == pytest.approx(tables("light").explain(at_the_light(), "ks:1").shares)
        assert peer.set("marker_size", 7).successful
        peer.until(lambda: 14 in [marker.scale.z for marker in peer.display.of("questions")])
        assert peer.set("floor", 0.3).successful
        peer.until(lambda: list(peer.display.questions()) == [LIGHT_X])

        peer.explanation("b", Explanation.UNKNOWN_MODEL)
        shutil.copy(tables_folder() / "tiger.tables", tmp_path)
        assert peer.call(Trigger, "reload_tables").success
        peer.explanation("b")
        (tmp_path / "light.tables").write_bytes(b"cut short")
        answer = peer.call(Trigger, "reload_tables")
        assert not answer.success
        assert "light.tables" in answer.message
        assert peer.set("tables", str(tmp_path / "absent")).successful
        peer.until(lambda: peer.status.level == peer.status.ERROR and "absent" in peer.status.message)
        assert [found.status for found in peer.next_ticks(3)[-1].explanations] == [0, 0]
        assert peer.set("tables", str(tables_folder())).successful
        peer.until(lambda: "signal" in peer.health["models"])
        assert_ends_cleanly(node, peer, signal.SIGTERM)


class Simulation(threading.Thread):
    """Publishes /clock at 1 kHz."""

    def __init__(self, node):
        super().__init__(daemon=True)
        self.time, self.pace, self.over = 0.0, 0, False
        self._publisher = node.create_publisher(Clock, "/clock", qos_profile_sensor_data)

    def run(self):
        due = time.monotonic()
        while not self.over:
            self.time += self.pace * 0.001
            self._publisher.publish(Clock(clock=time_of(self.time)))
            due += 0.001
            time.sleep(max(due - time.monotonic(), 0))


def test_simulated_time_may_be_zero_pause_step_back_and_loop():
    command = explainer(tables_folder(), use_sim_time="true", stale_after=0.6, forget_after=0.6)
    with started(command) as (_, peer):
        simulation = Simulation(peer.node)
        simulation.start()

        def planner():
            return belief("a", stamp=time_of(simulation.time))

        def explained_before(moment):
            peer.explanation("a", such_that=lambda found: 0 < found.header.stamp.sec < moment)
            peer.until(lambda: peer.display.questions() and 0 < peer.ticks[-1].header.stamp.sec < moment)

        try:
            peer.feed(topic("a"), planner)
            peer.until(lambda: peer.display.questions() and "/clock" in peer.status.message)
            peer.hush()
            peer.until(lambda: not peer.explained and not peer.display.shown)

            simulation.time, simulation.pace = 100.0, 1
            peer.feed(topic("a"), planner)
            explained_before(300)

            simulation.pace = 0
            peer.next_ticks(4)
            peer.hush()
            assert all(tick.explanations[0].status == 0 for tick in peer.next_ticks(10))

            simulation.time -= 0.3
            peer.feed(topic("a"), planner)
            peer.explanation("a", such_that=lambda found: found.header.stamp == time_of(simulation.time))

            peer.feed(topic("b"), belief("b"))
            peer.explanation("b")
            peer.hush(topic("b"))
            peer.next_ticks(2)
            simulation.time = 5.0
            explained_before(50)
            assert list(peer.explained) == ["a"]
        finally:
            simulation.over = True
            simulation.join()


def test_it_runs_from_a_read_only_install_and_home(tmp_path):
    install = shutil.copytree(
        Path(sip_ros.__file__).parent, tmp_path / "sip_ros", ignore=shutil.ignore_patterns("__pycache__")
    )
    paths = [tmp_path, *tmp_path.rglob("*")]
    # Root obeys permissions only once it has given up the right not to.
    obey = (
        ["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"]
        if os.geteuid() == 0
        else []
    )
    for path in paths:
        path.chmod(0o555)
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "PYTHONPATH"), str(tmp_path))
    variables["PYTHONPATH"] += os.pathsep + os.getenv("PYTHONPATH", "")
    try:
        command = [*obey, *explainer(tables_folder())]
        with started(command, **variables, ROS_LOG_DIR="", ROS_HOME="", NUMBA_CACHE_DIR="") as (node, peer):
            peer.feed(topic("a"), belief("a"))
            assert peer.explanation("a").shares == pytest.approx(
                tables("light").explain(at_the_light()).shares
            )
            assert_ends_cleanly(node, peer, signal.SIGTERM)
        assert len(list(tmp_path.rglob("*"))) == len(paths) - 1
        assert not list(Path(install).rglob("__pycache__"))
    finally:
        for path in paths:
            path.chmod(0o755)


def test_a_learned_policy_is_served_in_place_of_tables():
    pytest.importorskip("onnxruntime")
    pytest.importorskip("torch")
    from sip_ros.msg import Belief
    from tiny_network import tiny_history, tiny_network

    from sip_ros.learn.network import load_network

    network, (observations, actions) = load_network(tiny_network(5)), tiny_history(4)
    with started(explainer(tiny_network(5))) as (_, peer):
        publisher, state = peer.connect(topic("net"), Belief), network.start(1)
        for step in (1, 2, 4):
            observation, action = observations[step - 1 : step], actions[step - 1 : step]
            name = network.actions[action[0]]
            publisher.publish(Belief(model=network.name, step=step, observation=observation[0], action=name))
            stepped = network.step(state, observation, action)
            state, status = (
                stepped.state,
                Explanation.CANNOT_TELL if stepped.cannot_tell[0] else Explanation.OK,
            )
            status = Explanation.MISSED_STEP if step == 4 else status
            found = peer.explanation(topic("net"), status, lambda found, step=step: found.step == step)
            assert list(found.shares) == pytest.approx([] if step == 4 else list(stepped.shares[0]))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("--ros-args", "-p", "tables:=/nowhere"), "expected a folder"),
        (("--ros-args", "-p", "flor:=0.1"), "did you mean 'floor'"),
    ],
)
def test_it_refuses_to_start_with_one_message(arguments, says):
    with own_domain() as domain, Process(python("-m", "sip_ros", "node", *arguments), domain) as node:
        assert node.wait() == 2
        assert says in node.output
        assert "Traceback" not in node.output


def test_it_says_how_to_get_the_messages():
    program = "import sys; sys.modules['sip_ros.msg'] = None; from sip_ros.cli.main import main; main()"
    with own_domain() as domain, Process(python("-c", program, "node"), domain) as node:
        assert node.wait() == 2
        assert "colcon" in node.output
