"""A model or policy file as its reader sees it: bounded bytes, lists of numbers, and errors with a line."""

import codecs
import math
import os
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.model.wording import choices

MAX_FILE_BYTES = 1 << 30
_PIECE = 1 << 20
_SPACE = re.compile(r"\s")
_LONE_SIGN = re.compile(r"(?<![A-Za-z_])([-+])\s+(?=[\d.])")
_TOKEN = re.compile(r"[*:]|[-+]?[\d.]+(?:[eE][-+]?\d+)?(?=[-+])|[^\s:]+")
_COMMENT = re.compile(r"#[^\n]*")


class MistakeError(Exception):
    """What is wrong and how to fix it, raised where the place is not known. The reader adds the place."""


def refusal(path: Path, line: int | None, problem: object) -> InputError:
    return InputError(f"{path}, line {line}: {problem}" if line else f"{path}: {problem}")


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = b"" if size > MAX_FILE_BYTES else file.read(size or MAX_FILE_BYTES + 1)
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise refusal(path, None, f"is larger than the limit of {MAX_FILE_BYTES >> 30} GiB; use wildcards")
    if not data or data.isspace():
        raise refusal(path, 1, "the file is empty; copy or write it again")
    return data


def is_xml(data: bytes) -> bool:
    return data[:4096].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")


def without_comments(path: Path, data: bytes) -> str:
    """UTF-8 text without its `#` comments, which may be in any encoding. Lines keep their numbers."""
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    text = _COMMENT.sub("", text)
    for mark in "\ufffd\0\x1b":
        if (offset := text.find(mark)) >= 0:
            raise refusal(
                path,
                line_at(text, offset),
                "this has a control character or is not UTF-8; save it as plain UTF-8",
            )
    return text


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def quoted(word: str) -> str:
    """Safe to print, however long the word is and whatever it holds."""
    return repr(word if len(word) <= 60 else word[:57] + "...")


def unknown(word: str, kind: str, known: Collection[str]) -> MistakeError:
    advice = choices(word, [name[:60] for name in known]) if known else "declare it first"
    return MistakeError(f"{quoted(word)} is not {kind}; {advice}")


def number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or "_" in word:
        raise MistakeError(
            f"expected a finite number, such as 0.25 or 1e-3, but found {quoted(word.strip())}"
        )
    return value


def respaced(text: str) -> str:
    """As pomdp-solve's scanner splits it: a sign belongs to the number after it, and `*` needs no space."""
    return " ".join(_TOKEN.findall(_LONE_SIGN.sub(r"\1", text)))


def is_whole(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 19


def numbers(text: str) -> Floats:
    """Numbers between white space. A long list is taken in pieces, since its words outweigh its values."""
    pieces = []
    begin = 0
    while begin < len(text):
        space = _SPACE.search(text, begin + _PIECE)
        end = space.start() if space else len(text)
        piece = text[begin:end]
        words = piece.split()
        try:
            values = np.fromiter(map(float, words), np.float64, len(words))
            plain = "_" not in piece and np.isfinite(values).all()
        except ValueError:
            plain = False
        pieces.append(values if plain else np.array([number(word) for word in words]))
        begin = end
    return pieces[0] if len(pieces) == 1 else np.concatenate([np.zeros(0), *pieces])
