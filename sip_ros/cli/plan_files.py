"""Scored plans in a CSV or Parquet file: a row for each plan in each scenario, or in each mode of each user."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sip_ros.advise.fit.sheet import Column, Sheet, number_in, read_sheet
from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.plans.explain import explain_modes, explain_scenarios
from sip_ros.explain.plans.result import ScoredExplanation
from sip_ros.file_kinds import Kind, kind_of

_OWN = ("cycle", "plan", "value", "cost", "scenario", "weight", "user", "mode", "chance")
_FORMS = "plan, value (or cost), and either scenario or user, mode and chance"
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null")


def explain_file(path: Path, scale: float | None) -> Iterator[tuple[str, ScoredExplanation]]:
    """Each cycle's name and explanation."""
    place = str(path)
    try:
        table = _PlanRows(
            _read_parquet(path) if kind_of(path) is Kind.PARQUET else read_sheet(path, ["plan"])
        )
        for cycle, rows in table.groups("cycle", table.rows):
            place = f"{path}, cycle {cycle}" if cycle else place
            yield cycle, (_of_scenarios if "scenario" in table.columns else _of_modes)(table, rows, scale)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


class _PlanRows:
    def __init__(self, sheet: Sheet) -> None:
        self._first, self.columns = sheet.first, dict[str, Column]()
        self._numbers: dict[str, Floats] = {}
        for column in sheet.columns:
            name = column.heading.casefold() if column.heading.casefold() in _OWN else column.heading
            if name and self.columns.setdefault(name, column) is not column:
                raise InputError(f"two columns are called {name!r}; keep one")
        has = self.columns.keys()
        is_one_form = ("scenario" in has) != (has >= {"user", "mode", "chance"})
        if not ("plan" in has and ("value" in has) != ("cost" in has) and is_one_form):
            raise InputError(f"expected the columns {_FORMS}; found {', '.join(has)[:200]}")
        plan = self.columns["plan"]
        is_heading = np.array([text == plan.heading for text in plan.texts])[plan.cells]  # of joined files
        self.rows = np.flatnonzero(np.any([one.cells for one in self.columns.values()], axis=0) & ~is_heading)
        if not len(self.rows):
            raise InputError("there is no row under the headings")
        for name in has & {"cycle", "plan", "scenario"}:
            self.require(
                self.columns[name].cells[self.rows] > 0, self.rows, name, "expected a name or a number"
            )

    def codes(self, name: str, rows: Ints) -> tuple[list[str], Ints]:
        """The different cells in the order in which they first appear, and each row's place among them."""
        column = self.columns[name]
        cells, firsts, places = np.unique(column.cells[rows], return_index=True, return_inverse=True)
        order = firsts.argsort()
        return [column.texts[cell] for cell in cells[order].tolist()], order.argsort()[places]

    def groups(self, name: str, rows: Ints) -> Iterator[tuple[str, Ints]]:
        names, codes = self.codes(name, rows) if name in self.columns else ([""], 0 * rows)
        parts = np.split(rows[codes.argsort(kind="stable")], np.bincount(codes).cumsum()[:-1])
        return zip(names, parts, strict=True)

    def numbers(self, name: str, rows: Ints) -> Floats:
        found = self.parsed(name)[self.columns[name].cells[rows]]
        self.require(np.isfinite(found), rows, name, "expected a finite number, written as in 1234.5")
        return found

    def parsed(self, name: str) -> Floats:
        """Each different cell as a number, or NaN."""
        if name not in self._numbers:
            self._numbers[name] = np.array([number_in(text) for text in self.columns[name].texts])
        return self._numbers[name]

    def one_each(self, name: str, rows: Ints, by: str, codes: Ints) -> Ints:
        """A row for each scenario or mode. All of its rows must agree in this column."""
        firsts, cells = rows[np.unique(codes, return_index=True)[1]], self.columns[name].cells
        is_same = cells[rows] == cells[firsts][codes]
        other = firsts[codes[is_same.argmin()]]
        same = f"{self.columns[name].texts[cells[other]][:60]!r}, as in row {other + self._first} of the same {by}"
        self.require(is_same, rows, name, f"expected {same}")
        return firsts

    def values(
        self, rows: Ints, by: str, cases: list[str], codes: Ints, plans: list[str], of_plan: Ints
    ) -> Floats:
        """(cases, plans), where higher is better."""
        cells = codes * len(plans) + of_plan
        ordered = np.append(np.sort(cells), len(cases) * len(plans))
        for at in np.flatnonzero(ordered != np.arange(len(ordered)))[:1].tolist():
            case, plan = divmod(min(at, int(ordered[at])), len(plans))
            found = "no row" if ordered[at] > at else "several rows"
            raise InputError(
                f"{by} {cases[case]!r} has {found} for the plan {plans[plan]!r}; give each plan one"
            )
        values = self.numbers("value", rows) if "value" in self.columns else -self.numbers("cost", rows)
        return values[cells.argsort()].reshape(len(cases), len(plans))

    def require(self, is_right: Flags, rows: Ints, name: str, expected: str) -> None:
        if not is_right.all():
            column, row = self.columns[name], rows[is_right.argmin()]
            text = column.texts[column.cells[row]]
            found = f"found {text[:60]!r}" if text else "the cell is empty"
            raise InputError(f"row {row + self._first}, column {column.heading}: {found}; {expected}")


def _of_scenarios(table: _PlanRows, rows: Ints, scale: float | None) -> ScoredExplanation:
    (plans, of_plan), (scenarios, codes) = table.codes("plan", rows), table.codes("scenario", rows)
    values = table.values(rows, "scenario", scenarios, codes, plans, of_plan)
    weights, features = None, {}
    if "weight" in table.columns:
        weights = table.numbers("weight", table.one_each("weight", rows, "scenario", codes))
    for name, column in table.columns.items():
        if name not in _OWN and column.cells[rows].any():  # a road user may be absent from a whole cycle
            firsts = table.one_each(name, rows, "scenario", codes)
            texts = [column.texts[cell] for cell in column.cells[firsts].tolist()]
            is_given = np.array([text.casefold() not in _MISSING for text in texts])
            table.require(is_given, firsts, name, "give a missing value a label, such as absent")
            is_numeric = (
                np.isfinite(table.parsed(name)[column.cells[firsts]]).mean() > 0.5 and len(set(texts)) > 8
            )
            features[name] = table.numbers(name, firsts) if is_numeric else np.array(texts)
    return explain_scenarios(values, features, weights, plans=plans, scale=scale)


def _of_modes(table: _PlanRows, rows: Ints, scale: float | None) -> ScoredExplanation:
    plans, of_plan = table.codes("plan", rows)
    base, users, modes = np.zeros(len(plans)), {}, {}
    for user, its_rows in table.groups("user", rows):
        its_plans = of_plan[rows.searchsorted(its_rows)]
        if user:
            modes[user], codes = table.codes("mode", its_rows)
            chances = table.numbers("chance", table.one_each("chance", its_rows, "mode", codes))
            users[user] = (
                chances,
                table.values(its_rows, f"for {user!r}, the mode", modes[user], codes, plans, its_plans),
            )
        else:
            (base,) = table.values(its_rows, "the user", [""], 0 * its_rows, plans, its_plans)
    return explain_modes(base, users, plans=plans, modes=modes, scale=scale)


def _read_parquet(path: Path) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet

    try:
        table, columns = pyarrow.parquet.read_table(path), []
        for name, cells in zip(table.column_names, table.columns, strict=True):
            texts = pa.concat_arrays(
                [pa.array([""]), *cells.cast(pa.string()).fill_null("").chunks]
            ).dictionary_encode()
            if not name.startswith("__index_level_"):  # pandas' own
                columns.append(
                    Column(name.strip(), texts.dictionary.to_pylist(), texts.indices.to_numpy()[1:])
                )
    except pa.ArrowException as error:
        raise InputError(
            f"this Parquet file cannot be read as columns of numbers and text: {error}"
        ) from None
    return Sheet(1, columns)
