"""Messages of types that are not ours, serialised by `rosbags`, and bags of them."""

import math
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace as Message

import numpy as np
from belief_messages import header
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import sip_ros
from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.bag.records import Topic
from sip_ros.offline.bag.writer import writing

CONFIG = Path(__file__).parents[2] / "config"
TF = "tf2_msgs/msg/TFMessage"


@cache
def pedestrian():
    """The tables of the model that the shipped configurations name."""
    return sip_ros.build(sip_ros.load_model("pedestrian"), reasons=False)


def types_with(definitions):
    """The standard types, ours, and those of a text in which each begins with `MSG: package/Name`."""
    types = get_typestore(Stores.EMPTY)
    types.register(known_types().fielddefs)
    for name, text in re.findall(r"MSG: (\S+)\n(.*?)(?=MSG: |\Z)", definitions, re.DOTALL):
        types.register(get_types_from_msg(text, name.replace("/", "/msg/")))
    return types


def types_of_config(name):
    """Those that a shipped configuration describes in its heading."""
    return types_with("".join(re.findall(r"(?m)^#   (.*\n)", (CONFIG / name).read_text())))


def filled(types, kind, given):
    """A message from a dict or a named tuple, with what that leaves out zero or empty."""

    def value(node, detail, given):
        if node == Nodetype.NAME:
            return filled(types, detail, given or {})
        if node == Nodetype.BASE:
            return ("" if detail[0] == "string" else 0) if given is None else given
        (inner, about), length = detail
        items = [None] * length * (node == Nodetype.ARRAY) if given is None else given
        items = [value(inner, about, item) for item in items]
        is_numbers = inner == Nodetype.BASE and about[0] != "string"
        return np.array(items, {"byte": "u1", "char": "u1"}.get(about[0], about[0])) if is_numbers else items

    given, fields = getattr(given, "_asdict", lambda: given)(), types.fielddefs[kind][1]
    return Message(**{name: value(*about, given.get(name)) for name, about in fields})


def encoded(types, kind, given, little_endian=True):
    return bytes(types.serialize_cdr(filled(types, kind, given), kind, little_endian=little_endian))


def topic_of(types, name, kind):
    return Topic(name, kind, types.generate_msgdef(kind, ros_version=2)[0], "ros2msg")


def record_typed(path, types, messages):
    """Each message is (time, topic, type, fields)."""
    topics = {}
    with writing(path) as bag:
        for time, name, kind, given in messages:
            if name not in topics:
                topics[name] = bag.add(topic_of(types, name, kind))
            bag.write(topics[name], time, encoded(types, kind, given))
    return path


def transform(time, parent, child, x, y, yaw=0.0):
    rotation = {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
    pose = {"translation": {"x": x, "y": y}, "rotation": rotation}
    return {"header": header(time, parent), "child_frame_id": child, "transform": pose}
