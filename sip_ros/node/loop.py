"""The explainer's process: one thread that sleeps, answers services and ticks.

Ticks follow steady time, so they go on while simulated time is paused. The executor runs only just before
a tick, so a /clock at 1 kHz costs one callback per tick and not a hundred.
"""

import signal
import sys
import time
from collections.abc import Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.lifecycle import TransitionCallbackReturn

from sip_ros.errors import InputError
from sip_ros.node.explainer import ExplainerNode
from sip_ros.node.parameters import misaddressed
from sip_ros.node.startup import start_ros
from sip_ros.node.transport import harmless_transport
from sip_ros.service.config import read_parameters, read_sections

_LONGEST_SLEEP = 0.15  # seconds for which a signal may wait
_IDLE_POLL = 0.25  # seconds between looks at the executor, which cost as much as a tick's lookups
_ATTENTION = 5.0  # seconds after a callback during which it is looked at before every tick
_DIAGNOSTICS = 1.0
_SWITCH = 0.0005  # seconds for which another thread may keep a tick waiting, each time it calls a kernel


class _Interrupt:
    """Ends the loop between ticks. Before the loop, when nothing is on screen, it interrupts at once."""

    def __init__(self) -> None:
        self.received = False
        self.can_wait = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, frame: object) -> None:
        again, self.received = self.received, True
        if not (self.can_wait or again):
            raise KeyboardInterrupt


def run(ros_arguments: Sequence[str], config_file: str | None = None) -> None:
    """Serve until SIGINT or SIGTERM. Raise InputError if the node cannot start."""
    interrupt = _Interrupt()
    node = None
    sys.setswitchinterval(_SWITCH)
    if config_file is not None:
        read_sections(config_file)  # for a plainer message than ROS has
        ros_arguments = ["--ros-args", "--params-file", config_file, *ros_arguments]
    try:
        with harmless_transport(rclpy.get_rmw_implementation_identifier()) as warning:
            start_ros("explainer", ros_arguments)
            node = ExplainerNode()
        if config_file is not None:
            read_parameters(config_file, node.get_fully_qualified_name())
        node.warnings = misaddressed(ros_arguments, node.get_fully_qualified_name())
        if warning:
            node.get_logger().warning(warning)
        if node.config.autostart:
            if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise InputError(
                    "; ".join((*node.problems, *node.warnings)) or "the node could not be configured"
                )
            node.trigger_activate()
        interrupt.can_wait = True
        _serve(node, interrupt)
    except KeyboardInterrupt:
        pass
    finally:
        interrupt.can_wait = True
        if node is not None:
            node.on_shutdown(None)
            node.destroy_node()
        rclpy.try_shutdown()


def _serve(node: ExplainerNode, interrupt: _Interrupt) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    next_tick = next_report = polled = called = time.monotonic()
    while not interrupt.received:
        time.sleep(min(max(next_tick - time.monotonic(), 0), _LONGEST_SLEEP))
        cycle = node.cycle
        now = time.monotonic()
        if now - called < _ATTENTION or now - polled > _IDLE_POLL:
            polled, called = now, now if _run_ready_callbacks(executor) else called
        now, period = time.monotonic(), 1 / node.config.rate
        if now >= next_tick:
            missed = int((now - next_tick) / period)
            if cycle is not None:
                cycle.health.missed_ticks += missed
            next_tick += (missed + 1) * period
            node.tick()
        if now >= next_report:
            next_report += _DIAGNOSTICS * (1 + int((now - next_report) / _DIAGNOSTICS))
            node.diagnose()
    executor.shutdown(timeout_sec=0)


def _run_ready_callbacks(executor: SingleThreadedExecutor) -> bool:
    """Make one pass over the wait set, and return whether anything was ready."""
    ran = False
    try:
        while True:
            task, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0)
            task()
            ran = True
    except TimeoutException:
        return ran
