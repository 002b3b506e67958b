"""A planner and another reader of its topics, to which nothing that befalls the explainer may matter.

As a program: bystanders.py planner | reader. The reader prints a line for each message.
"""

import array
import itertools
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import rclpy
from rclpy.serialization import serialize_message
from ros_beliefs import belief, topic
from ros_processes import Process, python
from sip_ros.msg import BeliefArray
from std_msgs.msg import Header, UInt8MultiArray

TOPICS = {topic("all"): BeliefArray, "/planner/grid": UInt8MultiArray}
SIZES = (50, 100, 150, 200)
# Where a message has its number and the time of sending: the name of the list's frame, or the grid's data.
_MARK = slice(16, 48)


class Delivery(NamedTuple):
    received: int
    lost: int
    delays: np.ndarray  # in ms


class Bystanders:
    def __init__(self, reader):
        self._reader = reader

    def heard(self):
        """A row for each message: its topic, its number, its delay and its arrival, in microseconds."""
        lines = [line.split()[1:] for line in self._reader.output.split("\n")[:-1] if line.startswith("got ")]
        return np.array(lines, np.int64).reshape(-1, 4)

    def since(self, start):
        """How the messages fared from this `time.monotonic()` until now, on both topics."""
        rows, now = self.heard(), time.monotonic()
        received, lost, delays = 0, 0, []
        for index in range(len(TOPICS)):
            ours = rows[rows[:, 0] == index]
            ours = ours[max(np.searchsorted(ours[:, 3], start * 1e6) - 1, 0) :]
            silence = now - ours[-1, 3] / 1e6
            received += len(ours) - 1
            lost += int((np.diff(ours[:, 1]) - 1).sum()) + (int(silence * 10) if silence > 1 else 0)
            delays += list(ours[1:, 2] / 1e3)
        return Delivery(received, lost, np.array(delays))


@contextmanager
def bystanders(domain, limit=240, **variables):
    with ExitStack() as stack:
        reader, _ = (
            stack.enter_context(Process(python(__file__, role), domain, limit, **variables))
            for role in ("reader", "planner")
        )
        both = Bystanders(reader)
        while len(set(both.heard()[:, 0])) < len(TOPICS):
            assert reader.alive, reader.output
            time.sleep(0.1)
        yield both


def microseconds():
    return time.monotonic_ns() // 1000


def plan(node):
    beliefs, header = [belief(f"c{number}") for number in range(max(SIZES))], Header(frame_id=" " * 32)
    lists = [BeliefArray(header=header, beliefs=beliefs[:size]) for size in SIZES]
    lists = [bytearray(serialize_message(message)) for message in lists]
    grid = bytearray(serialize_message(UInt8MultiArray(data=array.array("B", bytes(200_000)))))
    publishers = [node.create_publisher(kind, name, 10) for name, kind in TOPICS.items()]
    start = time.monotonic()
    for number in itertools.count(1):
        time.sleep(max(start + number / 10 - time.monotonic(), 0))
        for publisher, data in zip(publishers, (lists[number // 10 % len(lists)], grid), strict=True):
            data[_MARK] = b"%12d%20d" % (number, microseconds())
            publisher.publish(bytes(data))


def read(node):
    for index, (name, kind) in enumerate(TOPICS.items()):

        def note(data, index=index):
            now, (number, sent) = microseconds(), map(int, data[_MARK].split())
            print("got", index, number, now - sent, now, flush=True)

        node.create_subscription(kind, name, note, 10, raw=True)
    rclpy.spin(node)


if __name__ == "__main__":
    rclpy.init(args=[])
    {"planner": plan, "reader": read}[sys.argv[1]](rclpy.create_node(sys.argv[1]))
