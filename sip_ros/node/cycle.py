"""What an active explainer does on each tick."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

from rclpy.node import Node

from sip_ros.node.hearing import datagram_sockets, dropped_datagrams
from sip_ros.node.inbox import Inbox
from sip_ros.node.outbox import Outbox
from sip_ros.service.health import Health, Report
from sip_ros.service.service import Service
from sip_ros.service.slow import SlowModels

_DISCOVERY = 0.5  # seconds between looks at the graph
_INPUT_SHARE = 0.5  # of a tick, for reading and looking up messages
_BUSY_SHARE = 0.8
_REMEMBERED = 10  # reports for which a loss is announced


class Cycle:
    def __init__(self, node: Node, service: Service, outbox: Outbox) -> None:
        self.health = Health(service.roster, time.monotonic())
        self._clock = node.get_clock()
        self._service = service
        self._inbox = Inbox(node, service)
        self._slow = SlowModels(service)
        self._outbox = outbox
        self._next_discovery = 0.0
        self._has_time = True
        self._sockets = datagram_sockets()
        self._datagrams = deque([dropped_datagrams(self._sockets)], maxlen=_REMEMBERED)

    def tick(self, rehearsed: Mapping[str, float]) -> None:
        start, now = time.monotonic(), self._now()
        config = self._service.config
        self._slow.sort(rehearsed)
        chunk = self._inbox.drain(now, start + _INPUT_SHARE / config.rate)
        tick = self._slow.complete(chunk.ticks[-1], chunk.entries)
        self._outbox.explain(tick, config)
        seconds = time.monotonic() - start
        self._outbox.draw(tick, config)
        self._outbox.word()
        self.health.note(tick, chunk, seconds)
        if start >= self._next_discovery and self._inbox.discover(start + _BUSY_SHARE / config.rate):
            self._next_discovery = start + _DISCOVERY - 0.5 / config.rate

    def report(self, errors: Sequence[str], warnings: Sequence[str]) -> Report:
        warnings = [*warnings, *self._inbox.problems, *self._slow.warnings()]
        self._datagrams.append(dropped_datagrams(self._sockets))
        if self._datagrams[-1] > self._datagrams[0]:
            warnings.append("input overflows the socket's buffer and is lost; raise net.core.rmem_max")
        if not self._has_time:
            warnings.append("use_sim_time is set, but /clock is silent or zero; going by the system's time")
        report = self.health.report(time.monotonic(), self._inbox.dropped, errors, warnings)
        report.values["topics"] = str(self._inbox.topics)
        return report

    def close(self) -> None:
        self._inbox.close()
        self._service.clear()
        self._outbox.clear(self._now(), self._service.config)

    def _now(self) -> int:
        """Simulated time is zero until it starts, and instances must be able to end before that too."""
        now: int = self._clock.now().nanoseconds
        self._has_time = now > 0
        return now or time.time_ns()
