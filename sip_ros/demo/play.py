"""One drive, from starting the nodes to stopping them."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import rclpy

from sip_ros.demo.listener import Heard, Listener
from sip_ros.demo.processes import Child
from sip_ros.demo.screen import Show
from sip_ros.node.startup import start_ros
from sip_ros.service.status import Status

_POLL = 0.025
_LONGEST_SILENCE = 300.0  # seconds; a first start on a slow computer compiles for a good part of that


@dataclass
class Summary:
    seconds: float = 0.0
    ticks: int = 0
    explained: int = 0
    unexplained: int = 0

    def words(self, instances: int) -> str:
        pace = (
            f"{self.seconds:.1f} s, at {(self.ticks - 1) / self.seconds:.1f} Hz"
            if self.seconds
            else "one tick"
        )
        return f"{self.explained:,} explanations of {instances} POMDPs in {pace}; {self.unexplained} stale or refused."


def play(
    tables: Path,
    instances: Sequence[str],
    logs: Path,
    *,
    seed: int,
    seconds: float,
    show: Show,
    record: Callable[[Heard], None],
) -> Summary:
    """SIGINT or SIGTERM ends the drive early."""
    summary = Summary()
    with ExitStack() as stack:
        signals = stack.enter_context(_noting_signals())
        folder = {"tables": str(tables.resolve())}
        explainer = Child("explainer", ("sip_ros", "node"), folder, logs)
        stack.callback(explainer.stop)
        drive = {"seed": seed, "listeners": 2}  # the explainer, and we
        scenario = Child("scenario", ("sip_ros.cli.scenario",), folder | drive, logs)
        stack.callback(scenario.stop)
        start_ros("demo")
        stack.callback(rclpy.try_shutdown)
        listener = stack.enter_context(closing(Listener(instances)))

        start, sentence, deadline = 0, "", time.monotonic() + _LONGEST_SILENCE
        while not signals and summary.seconds < seconds:
            scenario.require_running()
            explainer.require_running()
            if time.monotonic() > deadline:
                raise explainer.failure(
                    "explains nothing; does a firewall block DDS on the loopback interface?"
                )
            time.sleep(_POLL)
            for heard in list(listener.drain()):  # all are stamped before any is drawn
                moment, explanations = heard.tick()
                sentence = heard.sentence() or sentence
                record(heard)
                if explanations:
                    start, deadline = start or moment, time.monotonic() + _LONGEST_SILENCE
                    faults = sum(not Status(explanation.status).is_explained for explanation in explanations)
                    summary.seconds = (moment - start) / 1e9
                    summary.ticks += 1
                    summary.explained += len(explanations) - faults
                    summary.unexplained += faults
                    show(summary.seconds, sentence, explanations)
    return summary


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    noted: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: noted.append(number)) for number in numbers]
    try:
        yield noted
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
