"""The statements of a .pomdp file that give numbers: start, T, O and R."""

import math

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.model.formats.entry_tables import Axis
from sip_ros.model.formats.overrides import Allowance, Overrides
from sip_ros.model.formats.source import MistakeError, is_whole, number, numbers, quoted, respaced, unknown

PREAMBLE = ("discount", "values", "states", "actions", "observations")
LINE_STARTS = f"start each statement with one of {', '.join(PREAMBLE)}, start, T, O or R, then a colon"


class Positions(dict[str, int]):
    """The position of a name or a number, and -1 for the wildcard. Words are looked up as they are met."""

    def __init__(self, axis: Axis) -> None:
        super().__init__({"*": -1})
        self.axis = axis
        self._named = False

    def __missing__(self, field: str) -> int:
        word, values = field.strip(), self.axis.values
        if not self._named:
            self._named = True
            self.update(zip(values, range(len(values)), strict=True))
        if word not in self:
            if not word or len(word.split()) > 1:
                found = quoted(" ".join(word[:200].split())) if word else "nothing"
                raise MistakeError(f"expected one {self.axis.name} but found {found}; check the colons")
            if not is_whole(word):
                raise unknown(word, f"a declared {self.axis.name.removeprefix('next ')}", values)
            if int(word) >= len(values):
                raise MistakeError(
                    f"there is no {self.axis.name} {word}; they run from 0 to {len(values) - 1}"
                )
            self[word] = int(word)
        self[field] = self[word]
        return self[word]

    def knows(self, word: str) -> bool:
        try:
            return self[word] >= -1
        except MistakeError:
            return False


def start_belief(keyword: str, body: str, states: Positions) -> Floats:
    words, count = body.split(), len(states.axis.values)
    if keyword == "start":
        if [word.lower() for word in words[:2]] == ["uniform"]:
            return np.full(count, 1 / count)
        numeric = not words or words[0][0] in "0123456789.+-"
        if numeric and not (len(words) == 1 and states.knows(words[0])):
            belief = numbers(body)
            if len(belief) != count:
                raise MistakeError(
                    f"`start:` has {len(belief)} probabilities for {count} states; "
                    "give one each, or list states after `start include:`"
                )
            return belief
    chosen = np.zeros(count, np.bool_)
    for word in words:
        chosen[slice(None) if word == "*" else states[word]] = True
    if keyword == "start exclude":
        chosen = ~chosen
    if not chosen.any():
        raise MistakeError(f"`{keyword}:` leaves no state to start in; leave at least one")
    return np.asarray(chosen / chosen.sum())


class Section:
    """T, O or R. A statement fixes the first few axes, and lists values for the rest."""

    def __init__(
        self, keyword: str, axes: tuple[Axis, ...], allowance: Allowance, start: Floats | None = None
    ) -> None:
        self.keyword, self.axes, self._start = keyword, axes, start
        self.entries = Overrides([len(axis.values) for axis in axes], allowance)
        self.indices = [Positions(axis) for axis in axes]

    def add(self, body: str, place: int) -> None:
        try:
            self._add(body, place)
        except MistakeError:  # few files need the slower way, so it comes second
            self._add(respaced(body), place)

    def _add(self, body: str, place: int) -> None:
        entries, arity = self.entries, len(self.axes)
        fields = body.split(":")
        if len(fields) == arity + 1 and len(fields[-2].split()) == 1:
            rest = fields.pop()  # POMDPFiles.jl writes a colon before the number
        else:
            last = fields[-1].split(None, 1)
            if len(last) < 2 or len(fields) > arity:
                raise self._misshapen(fields)
            fields[-1], rest = last
        cell = mask = 0
        for axis, field in enumerate(fields):
            position = self.indices[axis][field]
            if position >= 0:
                cell += position * entries.strides[axis]
                mask |= 1 << axis
        if len(fields) == arity and len(rest.split(None, 1)) == 1:
            entries.add(cell, mask, number(rest), place)
        else:
            self._add_block(cell, mask, range(len(fields), arity), rest.strip(), place)

    def _misshapen(self, fields: list[str]) -> MistakeError:
        form = f"{self.keyword}: " + " : ".join(axis.name for axis in self.axes) + " number"
        for field in fields[:-1]:
            if len(field.split()) > 1:
                return MistakeError(
                    f"{quoted(field.split()[-1] + ':')} follows this statement; {LINE_STARTS}"
                )
        if len(fields) > len(self.axes):
            return MistakeError(f"this has too many colons; the longest form is `{form}`")
        return MistakeError(
            f"this ends before its number; write `{form}`, and see that the file is not truncated"
        )

    def _add_block(self, cell: int, mask: int, axes: range, text: str, place: int) -> None:
        entries = self.entries
        word = text.lower() if len(text) < 10 else ""
        if word == "uniform" and self.keyword != "R" and axes:
            entries.add(cell, mask, 1 / entries.shape[-1], place)
        elif word == "identity" and self.keyword != "R" and len(axes) == 2:
            if entries.shape[-2] != entries.shape[-1]:
                raise MistakeError("identity needs as many observations as states; list the numbers")
            entries.add_identity(cell, mask, axes, place)
        elif word == "reset" and self._start is not None and len(axes) == 1:
            entries.add_listed(cell, mask, axes, self._start, place)
        elif word in ("uniform", "identity", "reset"):
            raise MistakeError(f"{word} cannot stand in this form of {self.keyword}; list the numbers")
        else:
            values, wanted = numbers(text), math.prod(entries.shape[axis] for axis in axes)
            if len(values) != wanted:
                each = " and ".join(self.axes[axis].name for axis in axes)
                reason = f", one for each {each}" if each else ""
                raise MistakeError(f"this has {len(values)} numbers; it needs {wanted}{reason}")
            entries.add_listed(cell, mask, axes, values, place)
