"""The syntax of policy files: APPL's XML (.policy) and pomdp-solve's text (.alpha)."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO
from xml.etree.ElementTree import Element

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.model.formats.pomdpx.xml_document import Document
from sip_ros.model.formats.source import (
    MistakeError,
    is_whole,
    is_xml,
    number,
    numbers,
    quoted,
    read_bytes,
    refusal,
    without_comments,
)


class Vector(NamedTuple):
    """The non-zero entries of a vector over the hidden states that go with observed value `block`."""

    action: int
    block: int
    positions: Ints
    values: Floats
    blame: Callable[[object], InputError]


class Listing(NamedTuple):
    blocks: int
    length: int
    vectors: list[Vector]
    blame: Callable[[object], InputError]


def read_listing(path: Path) -> Listing:
    """The content decides the format, since APPL writes to any name."""
    data = read_bytes(path)
    if is_xml(data):
        return _read_appl(Document(path, data, "Policy"))
    if re.search(rb"policyType\s*=>", data[:4096]):
        problem = "this is the old text format of ZMDP and early APPL (`policyType => …`), which is not read"
        raise refusal(path, None, f"{problem}; solve the model again with a `pomdpsol` that writes XML")
    return _read_alpha(path, without_comments(path, data))


def _read_appl(document: Document) -> Listing:
    root = document.root
    if (kind := root.get("type", "value")) != "value":
        raise document.error(root, f'the type is {quoted(kind)}; give a policy of α-vectors, type="value"')
    document.children(root, "AlphaVector")
    group = document.child(root, "AlphaVector")

    def whole(element: Element, name: str) -> int:
        word = document.attribute(element, name)
        if not is_whole(word):
            raise document.error(element, f"{name} is {quoted(word)}; it must be a whole number from 0")
        return int(word)

    length, vectors = whole(group, "vectorLength"), []
    for element in document.children(group, "Vector", "SparseVector"):
        blame = partial(document.error, element)
        try:
            if element.tag == "Vector":
                entries = _dense(document.text(element), length)
            else:
                entries = _sparse(map(document.text, document.children(element, "Entry")), length)
        except MistakeError as mistake:
            raise blame(mistake) from None
        vectors.append(Vector(whole(element, "action"), whole(element, "obsValue"), *entries, blame))
    if not vectors or ("numVectors" in group.attrib and whole(group, "numVectors") != len(vectors)):
        problem = f"{len(vectors)} vectors follow; there must be as many as numVectors says, and at least one"
        raise document.error(group, problem)
    stated = "numObsValue" in group.attrib
    blocks = whole(group, "numObsValue") if stated else max(vector.block for vector in vectors) + 1
    return Listing(blocks, length, vectors, partial(document.error, group))


def _dense(text: str, length: int) -> tuple[Ints, Floats]:
    values = numbers(text)
    if len(values) != length:
        raise MistakeError(
            f"this vector has {len(values)} numbers, but the policy's have {length}; "
            "the file may be truncated, so copy it again"
        )
    positions = values.nonzero()[0]
    return positions, values[positions]


def _sparse(entries: Iterable[str], length: int) -> tuple[Ints, Floats]:
    found = {}
    for entry in entries:
        words = entry.split()
        if len(words) != 2 or not is_whole(words[0]) or int(words[0]) >= length:
            raise MistakeError(
                f"an <Entry> is {quoted(entry)}; it needs an index below {length}, then a number"
            )
        found[int(words[0])] = number(words[1])
    return np.fromiter(found, np.int64), np.fromiter(found.values(), np.float64)


def _read_alpha(path: Path, text: str) -> Listing:
    """Lines alternate: an action's number, then its vector. Costs are already negated by pomdp-solve."""
    lines = [(at, line) for at, line in enumerate(text.split("\n"), 1) if line and not line.isspace()]
    if not lines:
        raise refusal(path, 1, "there are no vectors; give the .alpha file that pomdp-solve wrote")
    length, vectors = 0, []
    for index, (at, line) in enumerate(lines):
        blame = partial(refusal, path, at)
        if index % 2 == 0:
            if not is_whole(line.strip()):
                raise blame(
                    f"expected an action's number alone on this line, but found {quoted(line.strip())}; "
                    "give APPL's .policy file or pomdp-solve's .alpha file (not its .pg)"
                )
            continue
        length = length or len(line.split())
        try:
            vectors.append(Vector(int(lines[index - 1][1]), 0, *_dense(line, length), blame))
        except MistakeError as mistake:
            raise blame(mistake) from None
    if len(lines) % 2:
        raise blame("this action has no vector; the file may be truncated, so copy it again")
    return Listing(1, length, vectors, vectors[0].blame)


def write_listing(
    file: TextIO, name: str, shape: tuple[int, ...], count: int, rows: Iterable[tuple[int, int, Floats]]
) -> None:
    """Rows are (action, block, values). They are dense, since APPL misreads its own sparse form."""
    # APPL's reader is not an XML parser: it stops at an empty attribute, and needs a space after each number.
    name = "".join(letter if letter.isalnum() and letter.isascii() else "_" for letter in name[:200])
    file.write('<?xml version="1.0" encoding="ISO-8859-1"?>\n')
    file.write(f'<Policy version="0.1" type="value" model="{name or "model"}">\n')
    file.write(f'<AlphaVector vectorLength="{shape[1]}" numObsValue="{shape[0]}" numVectors="{count}">\n')
    form = "%.9g " * shape[1]
    for action, block, values in rows:
        file.write(f'<Vector action="{action}" obsValue="{block}">{form % tuple(values.tolist())}</Vector>\n')
    file.write("</AlphaVector> </Policy>\n")
