"""A bag's topics and messages, handed to the SQLite writer of `rosbags`; and what has no place there."""

import sqlite3
from contextlib import suppress
from typing import cast

import yaml
from mcap.records import Attachment, Metadata
from rosbags.interfaces import Connection, ConnectionExtRosbag2, MessageDefinition, MessageDefinitionFormat
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import types_of
from sip_ros.offline.bag.records import ROS_NOTES, Topic

_FORMATS = {"ros2msg": MessageDefinitionFormat.MSG, "ros2idl": MessageDefinitionFormat.IDL}


class _Database(Sqlite3Writer):
    """That of `rosbags`, in a file of our choice and with no journal beside it."""

    def __init__(self, connection: sqlite3.Connection, replay: bool) -> None:
        self.conn, self.cursor = connection, connection.cursor()
        mark = int.from_bytes(b"SIPp" if replay else b"SIPr", "big")
        settings = f"PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA application_id={mark};"
        connection.executescript(settings + self.SQLITE_SCHEMA)


class SqliteOutput:
    identifier = "sqlite3"

    def __init__(self, connection: sqlite3.Connection, replay: bool) -> None:
        self.left_out: dict[str, None] = {}
        self._database = _Database(connection, replay)
        self._connections: list[Connection] = []
        self._definitions: dict[str, str] = {}

    def add(self, topic: Topic) -> int:
        form = _FORMATS.get(topic.definition_encoding, MessageDefinitionFormat.NONE)
        text = topic.definition.encode(errors="replace").decode()
        connection = Connection(
            *(len(self._connections) + 1, topic.name, topic.type, MessageDefinition(form, text)),
            *(topic.type_hash, 0, ConnectionExtRosbag2(topic.serialization, []), self),
        )
        if text and form != MessageDefinitionFormat.NONE and topic.type not in self._definitions:
            self._definitions[topic.type] = text
            digest = topic.type_hash
            with suppress(InputError, KeyError):  # some readers refuse a definition that has none
                digest = digest or types_of(topic).hash_rihs01(topic.type)
            self._database.add_msgtype(connection._replace(digest=digest))
        if text and self._definitions.get(topic.type) != text:
            self.left_out[f"the {topic.definition_encoding} schema of {topic.name}"] = None
        if any(key not in ROS_NOTES for key, _ in topic.notes or ()):
            self.left_out[f"the channel metadata of {topic.name}"] = None
        self._database.add_connection(connection, topic.qos)
        self._connections.append(connection)
        return connection.id

    def write(self, key: int, time: int, data: bytes, published: int, sequence: int) -> None:
        self._database.write(self._connections[key - 1], time, data)
        if published != time:
            self.left_out["publish times"] = None
        if sequence:
            self.left_out["sequence numbers"] = None

    def attach(self, record: Attachment | Metadata) -> None:
        if isinstance(record, Attachment) or record.name != "rosbag2":  # that one is written anew
            self.left_out[f"the {type(record).__name__.lower()} {record.name}"] = None

    def finish(self, metadata: dict[str, object]) -> None:
        self._database.cursor.execute("UPDATE schema SET ros_distro = ?", (metadata["ros_distro"],))
        self._database.close(cast(int, metadata["version"]), yaml.safe_dump(metadata))
