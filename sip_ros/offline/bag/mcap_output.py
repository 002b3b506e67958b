"""A bag's topics and messages, handed to the `mcap` library's writer."""

from typing import BinaryIO

import yaml
from mcap.records import Attachment, Metadata
from mcap.writer import Writer

from sip_ros.offline.bag.records import ROS_NOTES, Topic


class McapOutput:
    identifier = "mcap"

    def __init__(self, file: BinaryIO, replay: bool) -> None:
        self.left_out: dict[str, None] = {}
        self._writer = Writer(file)
        self._writer.start(profile="ros2", library="sip_ros replay" if replay else "sip_ros")
        self._schemas = {("", "", b""): 0}  # a channel with no schema has the id 0
        self.write = self._writer.add_message

    def add(self, topic: Topic) -> int:
        schema = (topic.type, topic.definition_encoding, topic.definition.encode(errors="surrogateescape"))
        if schema not in self._schemas:
            self._schemas[schema] = self._writer.register_schema(*schema)
        notes = dict(
            zip(ROS_NOTES, (topic.qos, topic.type_hash), strict=True) if topic.notes is None else topic.notes
        )
        return self._writer.register_channel(topic.name, topic.serialization, self._schemas[schema], notes)

    def attach(self, record: Attachment | Metadata) -> None:
        if isinstance(record, Metadata):
            self._writer.add_metadata(record.name, record.metadata)
        else:
            times = record.create_time, record.log_time
            self._writer.add_attachment(*times, record.name, record.media_type, record.data)

    def finish(self, metadata: dict[str, object]) -> None:
        # rosbag2 takes the name of an MCAP file from the file, so its bytes need not depend on what it is called.
        inside = {**metadata, "relative_file_paths": [], "files": []}
        self._writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(inside)})
        self._writer.finish()  # type: ignore[no-untyped-call]
