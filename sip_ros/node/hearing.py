"""What the node cannot hear, in words for its diagnostics."""

import os
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo

from sip_ros.service.codec.kinds import KINDS
from sip_ros.service.config import Config

_MOST_NAMED = 5
_SO_MEMINFO, _DROPS = 55, 8  # Linux's. Reading /proc/net/udp instead takes as long as half a tick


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


def datagram_sockets() -> list[int]:
    """The descriptors of this process's. The middleware opens those that it reads when the node is created."""
    found = []
    with suppress(OSError):  # not Linux
        for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208 (they are numbers)
            if _option(descriptor, socket.SO_TYPE, 0) == socket.SOCK_DGRAM:
                found.append(descriptor)
    return found


def dropped_datagrams(sockets: Sequence[int]) -> int:
    """That found these full. If each message loses a part so, nothing else would show it."""
    return sum(_option(descriptor, _SO_MEMINFO, _DROPS) for descriptor in sockets)


def _option(descriptor: int, option: int, place: int) -> int:
    """One of its numbers; zero if the descriptor is no socket."""
    with suppress(OSError, IndexError):
        # The flag changes nothing. Without it, Python would apply its default timeout to the middleware's socket.
        borrowed = socket.SocketType(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK, 0, descriptor)
        try:
            return memoryview(borrowed.getsockopt(socket.SOL_SOCKET, option, 4 * place + 4)).cast("I")[place]
        finally:
            borrowed.detach()
    return 0


def first_few(problems: Sequence[str]) -> list[str]:
    rest = len(problems) - _MOST_NAMED
    return [*problems[:_MOST_NAMED], *([f"{rest} more topics are not heard"] if rest > 0 else [])]
