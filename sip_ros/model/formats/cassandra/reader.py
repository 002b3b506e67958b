"""Reading Cassandra's flat text format, `.pomdp` or `.mdp`, as pomdp-solve defines it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Model, Role, Slot, Variable
from sip_ros.model.flat import MAX_ENTRIES, MAX_STATES
from sip_ros.model.formats.cassandra.bulk_lines import BulkLines
from sip_ros.model.formats.cassandra.statements import LINE_STARTS, PREAMBLE, Section, start_belief
from sip_ros.model.formats.entry_tables import Axis, EntryTable, chosen_discount, completed, to_factor
from sip_ros.model.formats.overrides import Allowance
from sip_ros.model.formats.source import (
    MistakeError,
    is_whole,
    line_at,
    quoted,
    read_bytes,
    refusal,
    respaced,
    unknown,
    without_comments,
)

_KEYWORD = re.compile(
    rf"\s([tor]|{'|'.join(PREAMBLE)}|start(?:\s+include|\s+exclude)?)\s*:", re.IGNORECASE | re.ASCII
)


class _Statement(NamedTuple):
    keyword: str
    body: str
    offset: int


def read_pomdp(path: str | os.PathLike[str], discount: float | None = None) -> Model:
    """The model in a .pomdp file, as one feature called `state`. `discount` replaces the file's."""
    return _Parser(Path(path)).model(discount)


class _Parser:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = " " + without_comments(path, read_bytes(path))
        self._preamble: dict[str, _Statement] = {}
        self._tables: dict[str, Section] = {}

    def _blame(self, offset: int, problem: object) -> InputError:
        """With no place, the fault is something missing, so the line is the last."""
        text = self._text
        return refusal(self._path, line_at(text, offset if offset >= 0 else len(text.rstrip())), problem)

    def _statements(self) -> Iterator[_Statement]:
        """In order, but for runs of plain lines, which go straight to their tables."""
        text, keyword, begin, offset = self._text, "", 0, 0
        runs, position = None, 0
        while match := _KEYWORD.search(text, position):
            body, position = text[begin : match.start()], match.end()
            if keyword in ("t", "o", "r") and body.rstrip()[-1:] in ("", ":") and body.count(":") < 4:
                continue  # a state or an action named like a keyword
            if keyword:
                yield _Statement(keyword, body, offset)
            elif body.strip():
                break
            keyword, begin, offset = match[1].lower(), match.end(), match.start(1)
            if self._tables:
                runs = runs or BulkLines(text, self._tables)
                while (end := runs.take(offset)) > offset:
                    keyword, offset = text[end].lower(), end
                    begin = position = text.index(":", end) + 1
        if not keyword:
            found = text.lstrip()
            raise self._blame(
                len(text) - len(found), f"found {quoted(found[:80].partition(chr(10))[0])}; {LINE_STARTS}"
            )
        yield _Statement(keyword, text[begin:], offset)

    def model(self, discount: float | None) -> Model:
        tables = self._tables
        for keyword, body, offset in self._statements():
            try:
                if len(keyword) > 1:
                    self._note(_Statement(" ".join(keyword.split()), body, offset))
                    continue
                if not tables:
                    self._declare(offset)
                if keyword not in tables:
                    raise MistakeError("O is given, but there are no observations; add `observations:` above")
                tables[keyword].add(body, offset)
            except MistakeError as mistake:
                raise self._blame(offset, mistake) from None
        if not tables:
            raise self._blame(-1, "the file ends before any T, O or R; it may be truncated, so copy it again")
        written = self._preamble.get("discount")
        try:
            discount = chosen_discount(respaced(written.body) if written else None, discount)
        except MistakeError as mistake:
            raise self._blame(written.offset if written else 0, mistake) from None
        action, state = tables["t"].axes[:2]
        sensing = [tables["o"]] if "o" in tables else []
        model = Model(
            name=self._path.stem,
            discount=discount,
            actions=action.values,
            variables=(Variable("state", state.values),),
            features=(Feature("state", state.values, (0,), observed=not sensing),),
            sensors=tuple(Variable("observation", table.axes[-1].values) for table in sensing),
            start=(to_factor(self._entries("start", tables["start"])),),
            transitions=(to_factor(self._entries("T", tables["t"])),),
            readings=tuple(to_factor(self._entries("O", table)) for table in sensing),
            rewards=(),
        )
        if len(tables["r"].entries.values) == 1:
            raise self._blame(-1, "there is no R statement; add one, and see that the file is not truncated")
        return completed(self._path, model, [self._entries("reward", tables["r"])], self._sign())

    def _entries(self, name: str, table: Section) -> EntryTable:
        return EntryTable(name, table.axes, table.entries, self._blame)

    def _note(self, statement: _Statement) -> None:
        key = statement.keyword.split()[0]
        if key in self._preamble:
            raise MistakeError(f"`{key}` is given twice; keep one")
        if self._tables:
            raise MistakeError(f"`{key}` comes too late; move it above the first T, O and R")
        if ":" in statement.body:
            before = statement.body.partition(":")[0].rstrip()
            offset = self._text.index(":", statement.offset) + len(before)
            raise self._blame(offset, f"found {quoted(''.join(before.split()[-1:]) + ':')}; {LINE_STARTS}")
        self._preamble[key] = statement

    def _sign(self) -> float:
        _, body, offset = self._preamble.get("values", _Statement("values", "reward", 0))
        signs = {"reward": 1.0, "cost": -1.0}
        word = body.strip().lower().removesuffix("s")
        if word not in signs:
            raise self._blame(offset, unknown(body.strip(), "a kind of value", signs))
        return signs[word]

    def _declared(self, key: str, first_table: int) -> range | list[str]:
        if key not in self._preamble:
            raise self._blame(first_table, f"`{key}:` is missing; give their number or names above this line")
        _, body, offset = self._preamble[key]
        words = body.split()
        counted = len(words) == 1 and words[0][0] in "0123456789+-"
        count = len(words) if not counted else int(words[0]) if is_whole(words[0]) else 0
        if not 1 <= count <= MAX_STATES:
            problem = f"`{key}:` needs names, or a whole number from 1 to the limit of {MAX_STATES:,}"
            raise self._blame(offset, problem)
        if counted:
            return range(count)
        for word, times in Counter(words).items():
            if times > 1 or word == "*":
                reason = "is listed twice" if times > 1 else "is a wildcard"
                raise self._blame(offset, f"{quoted(word)} {reason}; rename it")
        return words

    def _declare(self, offset: int) -> None:
        states, actions = self._declared("states", offset), self._declared("actions", offset)
        if len(states) * len(actions) > MAX_ENTRIES:
            problem = f"the pairs of a state and an action are past the limit of {MAX_ENTRIES:,}; use fewer"
            raise self._blame(self._preamble["states"].offset, problem)
        state = Axis("state", tuple(map(str, states)), Slot(Role.NOW))
        action = Axis("action", tuple(map(str, actions)), Slot(Role.ACTION))
        following = state._replace(name="next state", slot=Slot(Role.NEXT))
        seen = []
        if "observations" in self._preamble:
            names = tuple(map(str, self._declared("observations", offset)))
            seen.append(Axis("observation", names, Slot(Role.SENSOR)))
        allowance = Allowance()
        start = Section("start", (state,), allowance)
        keyword, body, place = self._preamble.get("start", _Statement("start", "uniform", -1))
        try:
            belief = start_belief(keyword, body, start.indices[0])
        except MistakeError as mistake:
            raise self._blame(place, mistake) from None
        start.entries.add_listed(0, 0, (0,), belief, place)
        self._tables["start"] = start
        self._tables["t"] = Section("T", (action, state, following), allowance, belief)
        self._tables["r"] = Section("R", (action, state, following, *seen), allowance)
        if seen:
            self._tables["o"] = Section("O", (action, following, *seen), allowance)
