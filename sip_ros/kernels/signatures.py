"""The types with which Python calls each kernel, so that kernels can be compiled before they are called.

`tools/signatures.py` writes the list. One that is out of date costs time, and changes no result.
"""

import importlib
import json
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from numba import types

LIST = Path(__file__).with_name("signatures.json")

Description: TypeAlias = str | list["Description"] | dict[str, dict[str, "Description"]]


class HandleType(types.Type):  # type: ignore[misc]
    """That of a record's address, as `explain.value.handle` passes it."""

    def __init__(self, record: types.Type) -> None:
        self.record = record
        super().__init__(f"Handle({record})")


class Listed(NamedTuple):
    kernel: str  # module.name
    for_build: bool  # every build needs it
    arguments: Description


@cache
def listed() -> list[Listed]:
    """Those that take longest to compile come first."""
    return [Listed(*row) for row in json.loads(LIST.read_bytes())]


def describe(kind: types.Type | tuple[types.Type, ...]) -> Description:
    if isinstance(kind, types.BaseNamedTuple):
        return {name_of(kind.instance_class): dict(zip(kind.fields, map(describe, kind), strict=True))}
    if isinstance(kind, HandleType):
        return {name_of(HandleType): {"record": describe(kind.record)}}
    if isinstance(kind, tuple | types.BaseTuple):
        return [*map(describe, kind)]
    if isinstance(kind, types.Array):
        flags = " readonly" * (not kind.mutable) + " unaligned" * (not kind.aligned)
        return f"{kind.dtype} {kind.ndim} {kind.layout}{flags}"
    return str(kind)


def described(description: Description) -> types.Type:
    """The inverse of `describe`."""
    if isinstance(description, list):
        return types.BaseTuple.from_types([*map(described, description)])
    if isinstance(description, dict):
        ((name, fields),) = description.items()
        record, parts = named(name), [*map(described, fields.values())]
        if not isinstance(record, type) or tuple(fields) != getattr(record, "_fields", tuple(fields)):
            raise TypeError(f"{name} has changed")
        return HandleType(*parts) if record is HandleType else types.BaseTuple.from_types(parts, record)
    name, *array = description.split()
    kind = getattr(types, "boolean" if name == "bool" else name)
    if not array:
        return kind
    return types.Array(kind, int(array[0]), array[1], "readonly" in array, aligned="unaligned" not in array)


def name_of(thing: type) -> str:
    return f"{thing.__module__}.{thing.__name__}"


def named(name: str) -> object:
    module, _, last = name.rpartition(".")
    return getattr(importlib.import_module(module), last)
