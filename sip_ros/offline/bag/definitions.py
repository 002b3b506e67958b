"""Types with no ROS: ours from `msg/`, standard ones from `rosbags`, and those that a bag carries."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from sip_ros.errors import InputError
from sip_ros.offline.bag.records import Topic
from sip_ros.service.codec import cdr


@cache
def known_types() -> Typestore:
    """The messages of sip_ros, and the standard ones as ROS 2 Jazzy and Kilted define them."""
    package = Path(__file__).parents[2]
    folder = package / "definitions" if (package / "definitions").is_dir() else package.parent / "msg"
    types: Typesdict = {}
    for path in sorted(folder.glob("*.msg")):
        types.update(get_types_from_msg(path.read_text(encoding="utf-8"), f"sip_ros/msg/{path.stem}"))
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(types)
    return store


@cache
def known_topic(name: str, type_name: str) -> Topic:
    store = known_types()
    definition, _ = store.generate_msgdef(type_name, ros_version=2)
    return Topic(name, type_name, definition, "ros2msg", type_hash=store.hash_rihs01(type_name))


def defined(topic: Topic) -> Topic:
    """With the definition that its bag left out, if the type is known. Such bags are Humble's, or older."""
    if topic.definition.strip() or topic.serialization != "cdr":
        return topic
    for store in (_humble_types(), known_types()):
        if topic.type in store.fielddefs:
            definition, _ = store.generate_msgdef(topic.type, ros_version=2)
            return replace(topic, definition=definition, definition_encoding="ros2msg")
    return topic


@cache
def _humble_types() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def types_of(topic: Topic) -> Typestore:
    """The store that decodes a topic. It is `known_types()` itself where the bag agrees with that."""
    if topic.serialization != "cdr":
        raise InputError(f"{topic.name} is stored as {topic.serialization!r}; only CDR can be decoded")
    if topic.definition.strip() and topic.definition_encoding.startswith("ros2"):
        # A definition is the text of its files, as their authors saved them.
        definition = re.sub(r"\r\n?", "\n", topic.definition).replace("\ufeff", "").replace("\t", " ")
        try:
            return _carried_types(topic.type, definition, topic.definition_encoding)
        except (TypesysError, KeyError, SyntaxError, RecursionError) as error:
            cause = f"it lacks that of {error}" if isinstance(error, KeyError) else "it cannot be parsed"
            raise InputError(f"the bag's definition of {topic.type} cannot be used: {cause}"[:300]) from None
    if topic.type not in known_types().fielddefs:
        raise InputError(
            f"the bag has no definition of {topic.type}; add one by running `ros2 bag convert` "
            "on it where that type is installed"
        )
    return known_types()


@cache
def fields_decoder(topic: Topic) -> Callable[[bytes], cdr.Decoded]:
    """By the definition that the bag carries. Raise InputError if there is none to use."""
    types = types_of(topic)

    def field(name: str, node: Nodetype, detail: cdr.Decoded, length: int | None = None) -> cdr.Field:
        if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            (inner, about), most = detail
            return field(name, inner, about, most if node == Nodetype.ARRAY else cdr.ANY_LENGTH)
        return cdr.Field(name, detail if node == Nodetype.NAME else detail[0], length)

    def describe(kind: str) -> list[cdr.Field]:
        return [field(name, *about) for name, about in types.fielddefs[kind][1]]

    return cdr.decoder(topic.type, describe, lambda data: types.deserialize_cdr(data, topic.type))


@cache
def _carried_types(type_name: str, definition: str, encoding: str) -> Typestore:
    types: Typesdict = {}
    if encoding == "ros2idl":
        for part in filter(str.strip, re.split(r"(?m)^=+\nIDL: .*$", definition)):
            types.update(get_types_from_idl(re.sub(r"(?m)^#include.*$", "", part)))
    else:
        types.update(get_types_from_msg(definition, type_name))
    known = known_types().fielddefs
    if type_name in known and all(name in known and known[name][1] == types[name][1] for name in types):
        return known_types()
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    store.get_msgdef(type_name)
    return store
