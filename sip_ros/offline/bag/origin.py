"""Which drive a bag is of. A replay says so in rosbag2's `custom_data`, so that no drive is counted twice."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import yaml

from sip_ros.file_kinds import Kind, kind_of
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.bag.records import Extras

ORIGIN = "sip_ros_replay_of"
_OURS = ("/explainer/explanations", "/explainer/markers", "/explainer/vehicle")


class Origin(NamedTuple):
    """A digest of the drive's first message, and the offsets in the drive from which to which this bag runs."""

    drive: str
    start: int
    end: int
    is_replay: bool

    def part(self, start: int, end: int) -> "Origin":
        return Origin(self.drive, self.start + start, self.start + end, True)

    @property
    def text(self) -> str:
        return f"{self.drive} {self.start} {self.end}"


def origin_of(bag: Bag) -> Origin:
    kind = kind_of(bag.files[0])
    if kind in (Kind.REPLAY_MCAP, Kind.REPLAY_SQLITE):
        stated = described(bag.extras())[1].get(ORIGIN, "")
        if match := re.fullmatch(r"(\w+) (\d{1,19}) (\d{1,19})", stated):
            return Origin(match[1], int(match[2]), int(match[3]), True)
    first = next(chain.from_iterable(bag.read(lambda t: not t.name.endswith(_OURS), for_copy=True)), None)
    digest = hashlib.sha256(f"{first[3]} {first[1].name} ".encode() + first[2] if first else b"")
    # The replays of 0.1.1 state nothing, but hold explanations and begin as their drive does.
    unstated = kind in (Kind.OWN_MCAP, Kind.OWN_SQLITE) and any(topic.name in _OURS for topic in bag.topics)
    return Origin(digest.hexdigest()[:32], 0, bag.end - bag.start, unstated)


def described(extras: Iterable[Extras]) -> tuple[str, dict[str, str]]:
    """The ROS distribution and the custom data that rosbag2's metadata gives."""
    distro, custom = "", {}
    for of_file in extras:
        with suppress(yaml.YAMLError, AttributeError, RecursionError):
            metadata = yaml.load(of_file.description, yaml.BaseLoader)  # in which 007 stays as it is written
            metadata = metadata.get("rosbag2_bagfile_information", metadata)
            distro = str(metadata.get("ros_distro") or distro)
            custom.update({str(key): str(value) for key, value in metadata.get("custom_data", {}).items()})
    return distro, custom
