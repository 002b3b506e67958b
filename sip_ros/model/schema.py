"""Reading a YAML file against the JSON Schema that editors also use, so that the two cannot drift apart."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, cast

from jsonschema import Draft7Validator, ValidationError, validators

from sip_ros.errors import InputError
from sip_ros.model.formats.native.document import Fields, LineError, Node, read_document
from sip_ros.model.wording import choices


def schema_path(kind: str) -> Path:
    """The schema of a "model" file or of a "features" file."""
    return Path(__file__).with_name(f"{kind}.schema.json")


@contextmanager
def checked_document(path: Path, kind: str) -> Iterator[Fields]:
    """Yield the document, which fits the schema. An InputError in the block gains the file and the line."""
    try:
        yield checked(read_document(path), kind, "the file")
    except LineError as error:
        raise InputError(f"{path}, line {error.line}: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def checked(document: Node, kind: str, whole: str) -> Fields:
    """The document, which fits the schema. `whole` is what an error calls it."""
    model, schema = (json.loads(schema_path(one).read_bytes()) for one in ("model", kind))
    # The features schema refers to parts of the model's, which refer on to its definitions.
    local, seen = {"definitions": model["definitions"] | schema["definitions"]}, set()

    def once(validator: Draft7Validator, reference: str, value: Node, _: object) -> Iterator[ValidationError]:
        # Long files repeat a few names and numbers, and aliases repeat whole parts.
        key = reference, value if isinstance(value, str) else id(value)
        if key not in seen:
            file, *steps = reference.split("/")
            yield from validator.descend(value, reduce(getitem, steps, local if file == "#" else model))
            seen.add(key)

    checker = validators.extend(Draft7Validator, {"$ref": once})  # type: ignore[no-untyped-call]
    error = next(checker(schema).iter_errors(document), None)
    if error is not None:
        raise _worded(error, whole)
    return cast(Fields, document)


def _worded(error: Any, whole: str) -> LineError:
    """The schema's titles say what is expected, and its order of keywords which mistake is named first."""
    value, schema = error.instance, error.schema
    where = ".".join(part for part in error.absolute_path if isinstance(part, str)) or whole
    if error.validator == "additionalProperties":
        key = next(key for key in value if key not in schema["properties"])
        if value[key] == "":
            return LineError(
                key, f"unknown key {key!r} in {where}; if it follows a comma in text, quote the text"
            )
        return LineError(key, f"unknown key {key!r} in {where}; {choices(key, list(schema['properties']))}")
    if error.validator == "required":
        key = next(key for key in error.validator_value if key not in value)
        about = schema["properties"][key].get("description", "")
        return LineError(value, f"{where} has no {key!r}; add it. {about}".strip())
    kind = "list" if isinstance(value, list) else "mapping"
    found = repr(value[:60]) if isinstance(value, str) else f"a {kind}"
    return LineError(value, f"{where} has {found if value else 'nothing'}; it needs {schema['title']}")
