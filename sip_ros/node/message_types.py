"""The message types that are installed, as rclpy describes them."""

import importlib
import re
from collections.abc import Callable

from rclpy.serialization import deserialize_message

from sip_ros.service.codec import cdr

_FIELD = re.compile(r"(?P<sequence>sequence<)?(?P<type>[\w/]+)(?:<\d+>)?(?:\[(?P<length>\d+)\])?")
_RENAMED = {"boolean": "bool", "float": "float32", "double": "float64"}


def message_class(type_name: str) -> cdr.Decoded:
    """Raise ImportError or AttributeError if it is not installed."""
    package, *_, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def fields_decoder(type_name: str) -> Callable[[bytes], cdr.Decoded]:
    kind = message_class(type_name)
    return cdr.decoder(type_name, _describe, lambda data: deserialize_message(data, kind))


def _describe(type_name: str) -> list[cdr.Field]:
    fields = []
    for name, text in message_class(type_name).get_fields_and_field_types().items():
        found = _FIELD.match(text)
        assert found is not None
        length = cdr.ANY_LENGTH if found["sequence"] else int(found["length"]) if found["length"] else None
        fields.append(cdr.Field(name, _RENAMED.get(found["type"], found["type"]), length))
    return fields
