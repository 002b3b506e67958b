"""An XML file as a tree, with no entities to expand, whose errors name a line."""

import codecs
import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from sip_ros.errors import InputError
from sip_ros.model.formats.source import quoted, refusal, unknown

_CUT_SHORT = {
    expat.errors.codes[message]
    for message in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)
}


class Document:
    def __init__(self, path: Path, data: bytes, root: str) -> None:
        self.path = path
        # XML allows nothing before its declaration, but APPL does.
        data = data.removeprefix(codecs.BOM_UTF8)
        self._data = data.lstrip()
        self._skipped = data.count(b"\n", 0, len(data) - len(self._data))
        builder = TreeBuilder()
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = builder.start
        parser.EndElementHandler = builder.end
        parser.CharacterDataHandler = builder.data
        self._run(parser)
        self.root = builder.close()
        if self.root.tag != root:
            raise self.error(self.root, f"the outer tag is {quoted(self.root.tag)}; it must be <{root}>")

    def _run(self, parser: expat.XMLParserType) -> None:
        def doctype(name: str, system: str | None, public: str | None, declares: bool) -> None:
            if declares or system:
                problem = "a DOCTYPE and its entities are not read; remove it and write the text in place"
                raise refusal(self.path, parser.CurrentLineNumber + self._skipped, problem)

        parser.StartDoctypeDeclHandler = doctype
        try:
            parser.Parse(self._data, True)
        except expat.ExpatError as error:
            problem = f"bad XML at column {error.offset + 1}: {self._cause(parser.ErrorByteIndex, error)}"
            if error.code in _CUT_SHORT:
                problem = "the XML ends before its closing tag; the file may be truncated, so copy it again"
            raise refusal(self.path, error.lineno + self._skipped, problem) from None
        except InputError:
            raise
        except (LookupError, ValueError):
            problem = 'the declared encoding is not supported; save it with encoding="UTF-8"'
            raise refusal(self.path, 1 + self._skipped, problem) from None

    def _cause(self, at: int, error: expat.ExpatError) -> str:
        """In words for what APPL's lenient parser lets pass, all of which expat calls an invalid token."""
        before, rest = self._data[:at], self._data[at : at + 4]
        if before.endswith(b"--") and before.rfind(b"<!--") > before.rfind(b"-->"):
            return "a comment has `--` inside it, which XML forbids; use other characters, such as `==`"
        if re.search(rb"&[\w#.:-]*$", before[-80:]):
            return "a bare ampersand (`&`) is not XML; write `&amp;`"
        if before.endswith(b"<") or rest.startswith(b"<"):
            return f"{expat.ErrorString(error.code)}; if this `<` is text, write `&lt;`"
        if rest and rest[0] < ord(" "):
            return "this is a control character; remove it"
        if rest.decode(errors="replace").startswith("\ufffd"):
            return 'this is not UTF-8; save it as UTF-8, or declare encoding="ISO-8859-1" on the first line'
        return f"{expat.ErrorString(error.code)}; correct it"

    def error(self, element: Element, problem: object) -> InputError:
        """Lines are found by a second pass, so that a good file does not pay for them."""
        lines: list[int] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda tag, attributes: lines.append(parser.CurrentLineNumber)
        self._run(parser)
        line = next(line for line, other in zip(lines, self.root.iter(), strict=True) if other is element)
        return refusal(self.path, line + self._skipped, problem)

    def children(self, parent: Element, *allowed: str) -> list[Element]:
        for child in parent:
            if child.tag not in allowed:
                raise self.error(child, unknown(child.tag, f"a tag of <{parent.tag}>", allowed))
        return list(parent)

    def optional(self, parent: Element, tag: str) -> Element | None:
        found = parent.findall(tag)
        if len(found) > 1:
            raise self.error(found[1], f"<{parent.tag}> has a second <{tag}>; keep one")
        return found[0] if found else None

    def child(self, parent: Element, tag: str) -> Element:
        found = self.optional(parent, tag)
        if found is None:
            raise self.error(parent, f"<{parent.tag}> has no <{tag}>; add one")
        return found

    def attribute(self, element: Element, name: str) -> str:
        value = element.get(name, "").strip()
        if not value:
            raise self.error(element, f'<{element.tag}> has no {name}; add {name}="..."')
        return value

    def text(self, element: Element) -> str:
        if len(element):
            raise self.error(element[0], f"<{element.tag}> holds only text; remove the tag inside it")
        return element.text or ""
