"""YAML as plain values that remember their line.

Every scalar stays text, and the reader converts it where it wants a number. So `yes`, `on` and `1` can be
names and `1e-3` a number, which YAML's own typing gets wrong both ways.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import yaml

from sip_ros.errors import InputError

MAX_BYTES = 16 * 2**20
MAX_ALIASED = 500_000  # values that aliases may add to a document
MAX_DEPTH = 32

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_INDENT = re.compile(r"^[ \t]+(?=[^\s#])", re.MULTILINE)


class Text(str):
    line = 1
    end = 0  # the column after it, in the text that `plain_spaces` gives


class Items(list[Any]):
    line = 1


class Fields(dict[str, Any]):
    """The schema, not the type, says what each key holds."""

    line = 1


Node = Text | Items | Fields


class LineError(InputError):
    """A mistake at a value of the document. `schema.checked_document` adds the file's name."""

    def __init__(self, value: object, message: str) -> None:
        super().__init__(message)
        self.line: int = value if isinstance(value, int) else getattr(value, "line", 1)


def read_document(path: Path) -> Node:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is larger than {MAX_BYTES >> 20} MiB; write tables this large as POMDPX")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LineError(
            data.count(b"\n", 0, error.start) + 1, "this is not UTF-8; save it as UTF-8"
        ) from None
    text = plain_spaces(text)
    try:
        return _Builder(yaml.parse(text, _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        opened = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "indent with spaces, check the brackets, and quote text that holds ':', ',' or '*'"
        if "```" in text:
            advice = "remove the Markdown fences (```)"
        raise LineError(line, f"not valid YAML: {error.problem}{opened}; {advice}") from None
    except yaml.reader.ReaderError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise LineError(line, "there is a control character; remove it, and save the file as UTF-8") from None


def as_node(value: object, depth: int = 0) -> Node:
    """Python values as the document that they would be in a file."""
    if depth > MAX_DEPTH:
        raise InputError(f"the arguments are nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        given = {key: item for key, item in value.items() if item is not None}
        return Fields({Text(name_of(key)): as_node(item, depth + 1) for key, item in given.items()})
    if isinstance(value, Iterable) and not isinstance(value, str | Enum):
        return Items(as_node(item, depth + 1) for item in value)
    return Text(name_of(value))


def name_of(value: object) -> str:
    """What a Python value is called. Twelve digits hide the rounding in a sum such as 0.1 + 0.2."""
    if isinstance(value, Enum):
        return value.name
    return f"{value + 0.0:.12g}" if isinstance(value, float) else str(value)


def number(text: str) -> float:
    """A scalar that the schema has accepted as a number: decimal, or a fraction such as 1/3."""
    above, _, below = text.partition("/")
    return float(above) / float(below or 1)


def flag(text: str) -> bool:
    return text.lower() in ("true", "yes", "on")


def plain_spaces(text: str) -> str:
    """YAML forbids tabs as indentation. Their meaning is plain while no indent has more than two spaces."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    if "\t" not in text:
        return text
    indents = list(_INDENT.finditer(text))
    tabbed = next((found for found in indents if "\t" in found[0]), None)
    spaces = max((found[0].count(" ") for found in indents), default=0)
    if tabbed and spaces > 2:
        line = text.count("\n", 0, tabbed.start()) + 1
        raise LineError(line, "the file is indented with both tabs and spaces; replace the tabs with spaces")
    return _INDENT.sub(lambda found: found[0].expandtabs(4 if spaces else 2), text).replace("\t", " ")


class _Builder:
    """Works from the parser's events, so that depth and aliases are refused before they cost anything."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.values = self.aliased = 0

    def document(self) -> Node:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if found is not None and value != "":
                    raise LineError(value, "a second document starts here; keep one per file")
                found = found if value == "" else value
        if found is None:
            raise LineError(1, "the file is empty; docs/models.md shows what it should hold")
        return found

    def _value(self, event: Any, depth: int) -> Node:
        line, before = event.start_mark.line + 1, self.values
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if event.tag and not re.fullmatch(r"!|tag:yaml\.org,2002:(str|int|float|bool|map|seq)", event.tag):
            raise LineError(line, f"the tag {event.tag!r} has no meaning here; remove it, or quote the text")
        if depth > MAX_DEPTH:
            raise LineError(line, f"this is nested more than {MAX_DEPTH} deep; check the brackets")
        self.values += 1
        value: Node
        if isinstance(event, yaml.ScalarEvent):
            if event.style == '"' and yaml.reader.Reader.NON_PRINTABLE.search(event.value):
                raise LineError(line, "an escape in this text is a control character; remove it")
            value = Text(event.value)
            value.end = event.end_mark.column if event.end_mark else 0
        else:
            children = self._children(depth + 1)
            value = Items(children) if isinstance(event, yaml.SequenceStartEvent) else _fields(children)
        value.line = line
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self._value(event, depth)

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self.anchors:
            raise LineError(
                line, f"*{anchor} refers to nothing finished above; define &{anchor}, or quote it"
            )
        value, size = self.anchors[anchor]
        self.values += size
        self.aliased += size
        if self.aliased > MAX_ALIASED:
            raise LineError(line, f"aliases expand to more than {MAX_ALIASED:,} values; nest fewer of them")
        return value


def _fields(children: Iterator[Node]) -> Fields:
    fields = Fields()
    for key in children:
        if not (isinstance(key, Text) and key):
            raise LineError(key, "a key must be a name; check the brackets and colons")
        if key in fields:
            first = next(other for other in fields if isinstance(other, Text) and other == key)
            raise LineError(key, f"the key {key!r} is repeated from line {first.line}; keep one of them")
        fields[key] = next(children)
    merged = fields.pop("<<", Items())
    for source in merged if isinstance(merged, Items) else [merged]:
        if not isinstance(source, Fields):
            raise LineError(source, "'<<' merges mappings; give it one, or a list of them")
        fields.update({key: value for key, value in source.items() if key not in fields})
    return fields
