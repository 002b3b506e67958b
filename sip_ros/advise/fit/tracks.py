"""Recorded tracks, in the numbers of a model's values."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sip_ros.advise.fit.sheet import Column, Sheet, number_in, read_sheet
from sip_ros.arrays import Flags, Indices, Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Model
from sip_ros.model.wording import choices, spelled, words

UNKNOWN = -1
CONTINUES, BEGINS, RESUMES = range(3)  # how a row follows the one before
MAX_ROWS = 20_000_000
LONGEST_GAP = 100  # steps; after a longer one, a track resumes with nothing carried over
_WRONG = -2
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")  # unless the model has such a value
_TRUTHS = {"true": "yes", "false": "no"}


class Tracks(NamedTuple):
    """A row for every step, track by track. The steps that the file skips are there, with nothing known."""

    cells: Indices  # (rows, columns): the action, each variable, each sensor
    follows: Indices
    rows: Ints  # their numbers in the file; 0 for a skipped step

    @property
    def track(self) -> Ints:
        return np.asarray(np.cumsum(self.follows == BEGINS) - 1, np.int64)

    @property
    def size(self) -> int:
        """The number of tracks."""
        return int((self.follows == BEGINS).sum())

    def take(self, which: Flags | Ints) -> "Tracks":
        return Tracks(self.cells[which], self.follows[which], self.rows[which])


def column_names(model: Model) -> list[str]:
    return ["action", *(one.name for one in (*model.variables, *model.sensors))]


def read_tracks(path: Path, model: Model) -> tuple[Tracks, list[str]]:
    """The tracks, and the headings that name nothing in the model."""
    try:
        return _tracks(read_sheet(path, ("track", "step")), model)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _tracks(sheet: Sheet, model: Model) -> tuple[Tracks, list[str]]:
    names = column_names(model)
    if twice := [name for at, name in enumerate(names) if name in ("track", "step", *names[:at])]:
        raise InputError(f"a column called {twice[0]!r} could mean two things; rename that one in the model")
    columns: dict[str, Column] = {}
    unused = []
    worded = {words(name): name for name in ("track", "step", *names)}  # a heading may say "See light"
    for column in sheet.columns:
        name = worded.get(spelled(words(column.heading), list(worded)), column.heading)
        if (name := column.heading if column.heading in names else name) in columns:
            raise InputError(f"two columns are called {name!r}; keep one")
        if name in ("track", "step", *names):
            columns[name] = column
        elif name:
            unused.append(name)
    if not columns.keys() & set(names[1:]):
        raise InputError(f"no column names a feature or a sensor of {model.name}; {choices('', names[1:])}")

    track, step = columns["track"], columns["step"]
    is_heading = np.array([text == step.heading for text in step.texts])[step.cells]  # of joined files
    kept = np.flatnonzero(np.any([column.cells for column in columns.values()], axis=0) & ~is_heading)
    if not len(kept):
        raise InputError("there is no row under the headings")
    rows = kept + sheet.first

    def require(column: Column, is_right: Flags, fault: str, advice: Sequence[str] | str) -> None:
        if not is_right.all():
            at = int(is_right.argmin())
            text = column.texts[column.cells[kept[at]]]
            fix = advice if isinstance(advice, str) else choices(text, advice)
            found = f"{text[:60]!r} is not {fault}" if text else "the cell is empty"
            raise InputError(f"row {rows[at]}, column {column.heading}: {found}; {fix}")

    require(track, track.cells[kept] > 0, "", "every row needs its track")
    steps = np.array([number_in(text) for text in step.texts])[step.cells[kept]]
    is_whole = (np.abs(steps) < 2**53) & (steps == np.round(steps))
    require(step, is_whole, "a whole number", "count the decisions of each track: 1, 2, 3")
    cells = np.full((len(kept), len(names)), UNKNOWN, np.int32)
    values = [model.actions, *(one.values for one in (*model.variables, *model.sensors))]
    binned = {feature.name: feature for feature in model.features if feature.bins}
    for name, known, codes in zip(names, values, cells.T, strict=True):
        if name in columns:
            codes[:] = _codes(columns[name].texts, known, binned.get(name))[columns[name].cells[kept]]
            require(
                columns[name],
                codes != _WRONG,
                "an action" if name == "action" else f"a value of {name}",
                known,
            )
    # A track of which nothing is known, such as a row of totals, is none.
    useful = np.isin(owners := track.cells[kept], owners[(cells[:, 1:] != UNKNOWN).any(axis=1)])
    if not useful.any():
        raise InputError("every cell of a feature or a sensor is empty, so there is nothing to fit")
    return _in_order(cells[useful], owners[useful], steps[useful].astype(np.int64), rows[useful]), unused


def _in_order(cells: Indices, track: Indices, steps: Ints, rows: Ints) -> Tracks:
    order = np.lexsort((steps, track))
    goes_on, gaps, rows = np.diff(track[order]) == 0, np.diff(steps[order]), rows[order]
    if (repeats := np.flatnonzero(goes_on & (gaps == 0))).size:
        first, second = rows[repeats[0] :][:2]
        raise InputError(
            f"row {second} repeats the track and the step of row {first}; keep one, or rename a track"
        )
    if goes_on.sum() >= 20 and gaps[goes_on].min() > 1:
        raise InputError(
            f"no two rows of a track are one step apart (the least is {gaps[goes_on].min():,}); "
            "`step` must count the model's decisions, and not frames or time"
        )
    follows = np.where(goes_on, np.where(gaps > LONGEST_GAP, RESUMES, CONTINUES), BEGINS)
    places = np.append(0, np.cumsum(np.where(follows == CONTINUES, gaps, 1)))
    if (size := int(places[-1]) + 1) > MAX_ROWS:
        raise InputError(
            f"the tracks have {size:,} steps, and the limit is {MAX_ROWS:,}; use a sample of them"
        )
    tracks = Tracks(
        np.full((size, cells.shape[1]), UNKNOWN, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int64)
    )
    tracks.cells[places], tracks.follows[places], tracks.rows[places] = (
        cells[order],
        np.append(BEGINS, follows),
        rows,
    )
    return tracks


def _codes(texts: list[str], values: Sequence[str], binned: Feature | None) -> Indices:
    """A spreadsheet may have changed a name's letter case, or written 1 as 1.0 or 1,00."""
    forms: dict[str | float, int] = {}
    for code, value in enumerate(values):
        spellings: list[str | float] = [value.casefold(), number_in("" if binned else value)]
        for form in spellings:
            forms[form] = _WRONG if form in forms else code  # one that could mean two values means neither
    forms = dict.fromkeys(_BLANKS, UNKNOWN) | {a: forms[b] for a, b in _TRUTHS.items() if b in forms} | forms
    exact, numbers = {value: code for code, value in enumerate(values)}, [number_in(text) for text in texts]
    codes = np.array(
        [
            exact.get(text, forms.get(text.casefold(), forms.get(number, _WRONG)))
            for text, number in zip(texts, numbers, strict=True)
        ],
        np.int32,
    )
    if binned:
        given = np.array(numbers)
        inside = (codes == _WRONG) & (given >= binned.bins[0]) & (given <= binned.bins[-1])
        codes[inside] = binned.bin_of(given[inside])
    return codes
