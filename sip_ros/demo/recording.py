"""The demo's bag and its report. This needs the extra `bags`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import yaml

from sip_ros.demo.listener import POSE, ROAD, Heard
from sip_ros.offline.bag.definitions import known_topic, known_types
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.writer import writing
from sip_ros.offline.report.page import write_report
from sip_ros.offline.setup import load_setup

# As rosbag2 describes a reliable, transient-local publisher. Every release reads the policies as numbers.
_NEVER = {"sec": 9223372036, "nsec": 854775807}
LATCHED = yaml.safe_dump(
    [
        {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1}
        | {name: dict(_NEVER) for name in ("deadline", "lifespan", "liveliness_lease_duration")}
        | {"avoid_ros_namespace_conventions": False}
    ]
)


@contextmanager
def recording(path: Path) -> Iterator[Callable[[Heard], None]]:
    with writing(path) as bag:

        @cache
        def key(name: str, type_name: str) -> int:
            return bag.add(replace(known_topic(name, type_name), qos=LATCHED if name == ROAD else ""))

        def record(heard: Heard) -> None:
            name, type_name, time, data = _as_tf(heard) if heard.topic == POSE else heard
            bag.write(key(name, type_name), time, data)

        yield record


def _as_tf(pose: Heard) -> Heard:
    """So that the bag plays in RViz, even if the ROS that recorded it has no tf2_msgs."""
    types, kind = known_types(), "tf2_msgs/msg/TFMessage"
    make: Callable[..., object] = types.types[kind]
    message = make([types.deserialize_cdr(pose.data, pose.type_name)])
    return Heard("/tf", kind, pose.time, bytes(types.serialize_cdr(message, kind)))


def report(bag_path: Path, tables: Path, path: Path) -> None:
    with Bag(bag_path) as bag:
        write_report(bag, load_setup(bag_path, tables), path)
