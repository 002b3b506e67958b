"""Writing a bag: an `.mcap` file, a `.db3` file, or with no extension a rosbag2 folder of MCAP.

`mcap` and `rosbags` write the files. The same messages give the same bytes, and a file appears whole or not at all.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import yaml
from mcap.records import Attachment, Metadata

from sip_ros.atomic import failure, replacing
from sip_ros.errors import InputError
from sip_ros.file_kinds import Kind, require_kind
from sip_ros.offline.bag.definitions import known_topic
from sip_ros.offline.bag.mcap_output import McapOutput
from sip_ros.offline.bag.reader import METADATA, has_metadata, storage_files
from sip_ros.offline.bag.records import FOREVER, Topic

SUFFIXES = (".mcap", ".db3", "")


class Output(Protocol):
    """One file of a bag. `left_out` has, in words and in order, what was given and has no place in it."""

    identifier: str
    left_out: dict[str, None]

    def add(self, topic: Topic) -> int: ...
    def write(self, key: int, time: int, data: bytes, published: int, sequence: int, /) -> None: ...
    def attach(self, record: Attachment | Metadata) -> None: ...
    def finish(self, metadata: dict[str, object]) -> None: ...


class BagWriter:
    def __init__(self, path: Path, storage: Output) -> None:
        self.path, self._storage = path, storage
        self.ros_distro = ""
        self.custom_data: dict[str, str] = {}
        self._keys: dict[Topic, int] = {}
        self._counts: dict[int, int] = {}
        self._start, self._end = FOREVER, 0

    @property
    def left_out(self) -> list[str]:
        return list(self._storage.left_out)

    def topic(self, name: str, type_name: str) -> int:
        """The key with which to write on a topic of one of our types or a standard one."""
        return self.add(known_topic(name, type_name))

    def add(self, topic: Topic) -> int:
        """The key with which to write on a topic of another bag."""
        if topic not in self._keys:
            with _naming(self.path):
                self._keys[topic] = self._storage.add(topic)
            self._counts[self._keys[topic]] = 0
        return self._keys[topic]

    def write(
        self, key: int, time: int, data: bytes, published: int | None = None, sequence: int = 0
    ) -> None:
        try:  # as `_naming` does, which costs more than the writing
            self._storage.write(key, time, data, time if published is None else published, sequence)
        except (OSError, sqlite3.OperationalError) as error:
            raise failure(self.path, error) from None
        self._counts[key] += 1
        self._start, self._end = min(self._start, time), max(self._end, time)

    def attach(self, record: Attachment | Metadata) -> None:
        with _naming(self.path):
            self._storage.attach(record)

    def finish(self, file_name: str) -> dict[str, object]:
        # Version 9 names QoS policies that version 8 numbers, and copied topics keep the form that they had.
        version = 9 if any(re.search(r"history: [a-z]", topic.qos) for topic in self._keys) else 8
        start = min(self._start, self._end)

        def extent() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": start},
                "duration": {"nanoseconds": self._end - start},
                "message_count": sum(self._counts.values()),
            }

        metadata = {
            "version": version,
            "storage_identifier": self._storage.identifier,
            **extent(),
            "topics_with_message_count": [
                {"topic_metadata": _describe(topic, version), "message_count": self._counts[key]}
                for topic, key in self._keys.items()
            ],
            **dict.fromkeys(("compression_format", "compression_mode"), ""),
            "ros_distro": self.ros_distro,
            "custom_data": self.custom_data,
            "relative_file_paths": [file_name],
            "files": [{"path": file_name, **extent()}],
        }
        with _naming(self.path):
            self._storage.finish(metadata)
        return metadata


@contextmanager
def writing(path: str | os.PathLike[str], *, replay: bool = False) -> Iterator[BagWriter]:
    """Write a bag. It replaces only one that sip_ros wrote, and a replay only a replay."""
    path = Path(path)
    file = storage_file(path, replay=replay)
    with ExitStack() as last, replacing(file) as draft, ExitStack() as stack:
        with _naming(path):
            if file.suffix.lower() == ".db3":
                from sip_ros.offline.bag.sqlite_output import SqliteOutput  # it is slow to import

                connection = sqlite3.connect(
                    f"{draft.as_uri()}?nolock=1", uri=True
                )  # a draft has its own lock
                writer = BagWriter(path, SqliteOutput(stack.enter_context(closing(connection)), replay))
            else:
                writer = BagWriter(path, McapOutput(stack.enter_context(draft.open("wb")), replay))
        yield writer
        metadata = writer.finish(file.name)
        if file != path:  # it follows the file at once, so that no failure leaves half of a folder
            described = last.enter_context(replacing(path / METADATA))
            described.write_text(yaml.safe_dump({"rosbag2_bagfile_information": metadata}), "utf-8")


def storage_file(path: Path, *, replay: bool) -> Path:
    """The file that a bag of this name is written to. Refuse if that would harm what is there."""
    folder = path.suffix == "" or path.is_dir()
    file = path / f"{path.resolve().name}_0.mcap" if folder else path
    if path.exists() and folder and not path.is_dir():
        raise InputError(f"{path} is a file; name a new folder, or a file that ends in .mcap or .db3")
    if path.is_dir():
        for other in (other for other in storage_files(path) if other != file):
            raise InputError(f"{other} is a recording, which is never overwritten; choose another name")
        if not file.exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
            raise InputError(f"{path} has other files in it; name a new folder, or a file that ends in .mcap")
    elif not (folder or file.exists()) and has_metadata(file.parent):
        raise InputError(f"{path} would become a part of the bag {file.parent}; write it to another folder")
    kinds = (
        (Kind.OWN_SQLITE, Kind.REPLAY_SQLITE)
        if file.suffix.lower() == ".db3"
        else (Kind.OWN_MCAP, Kind.REPLAY_MCAP)
    )
    require_kind(file, kinds[replay])
    return file


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """With several outputs open, only the one that failed knows that it did."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise failure(path, error) from None


def _describe(topic: Topic, version: int) -> dict[str, object]:
    profiles: object = topic.qos
    if version >= 9:
        profiles = []
        with suppress(yaml.YAMLError):
            profiles = yaml.safe_load(topic.qos) or []
    return {
        "name": topic.name,
        "type": topic.type,
        "serialization_format": topic.serialization,
        "offered_qos_profiles": profiles,
        "type_description_hash": topic.type_hash,
    }
