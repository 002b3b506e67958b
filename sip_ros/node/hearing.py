"""What the node cannot hear, in words for its diagnostics."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo

from sip_ros.service.codec.kinds import KINDS
from sip_ros.service.config import Config

_MOST_NAMED = 5


def can_be_reliable(publishers: Sequence[TopicEndpointInfo]) -> bool:
    """A reliable subscription hears nothing of a best-effort publisher."""
    return all(each.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT for each in publishers)


def why_unheard(topic: str, publishers: Sequence[TopicEndpointInfo]) -> str:
    if any(each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in publishers):
        return f"{topic} is latched, and what was sent before the node subscribed is not heard; send it again"
    return f"{topic} has a publisher, but nothing has been heard on it"


def elsewhere(graph: Mapping[str, Sequence[str]], config: Config, namespace: str) -> list[str]:
    """For a node that has found no planner."""
    return [
        f"{name} carries beliefs, but `topics` ({', '.join(config.topics)}, in {namespace}) does not match it"
        for name, types in sorted(graph.items())
        if not KINDS.keys().isdisjoint(types) and not config.listens_to(name, namespace)
    ]


def dropped_datagrams() -> int:
    """That found this process's sockets full. If each message loses a part so, nothing else would show it."""
    links = set()
    with suppress(OSError):  # not Linux
        for entry in os.scandir("/proc/self/fd"):
            with suppress(OSError):  # closed meanwhile
                links.add(str(Path(entry).readlink()))
        rows = (line.split() for line in Path("/proc/self/net/udp").read_text().splitlines()[1:])
        return sum(int(row[-1]) for row in rows if f"socket:[{row[9]}]" in links)
    return 0


def first_few(problems: Sequence[str]) -> list[str]:
    rest = len(problems) - _MOST_NAMED
    return [*problems[:_MOST_NAMED], *([f"{rest} more topics are not heard"] if rest > 0 else [])]
