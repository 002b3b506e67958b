"""What to draw for a tick, as plain values.

A feature worth knowing gets a "?". Stale input gets a grey label, input that cannot be explained a red one,
and "cannot tell" a blue one. An instance to which nothing is worth knowing gets nothing. Whatever has no anchor
goes on a board: a row per instance, beside the origin of `marker_frame`.

An anchor in a frame that moves, such as `base_link`, held only at its belief's time. Its mark carries that time,
so that RViz places it by the transform of then and leaves it there.
"""

import itertools
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from sip_ros.service.belief import SECOND, Anchor
from sip_ros.service.config import Config
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import Results
from sip_ros.service.status import Status

QUESTIONS, LABELS, STALE, UNEXPLAINED = "questions", "labels", "stale", "unexplained"
_GREY, _RED, _WHITE = (0.6, 0.6, 0.6), (1.0, 0.15, 0.15), (0.95, 0.95, 0.95)
_WARNINGS = {Status.STALE: (STALE, "", _GREY), Status.CANNOT_TELL: ("cannot_tell", "", (0.2, 0.75, 1.0))}
_LABEL_SCALE = 0.3
_LONGEST_LABEL = 40
_FIXED_FRAMES = ("map", "odom", "earth", "world")
_TRANSFORM_DUE = SECOND // 20  # RViz hides a mark whose transform has not come yet
_TRANSFORM_KEPT = 9 * SECOND  # or has been forgotten, which it is after 10 s

_Key = tuple[str, ...]  # a namespace, then what makes the marker unique in it
_Place = tuple[str, float, float, float, int]  # with a time in a moving frame, and otherwise 0


class Mark(NamedTuple):
    """A text marker."""

    ns: str
    id: int
    frame: str
    x: float
    y: float
    z: float
    text: str
    size: float
    color: tuple[float, ...]
    alpha: float
    time: int = 0  # at which the place held. 0: it always does


class Drawing(NamedTuple):
    marks: list[Mark]
    deleted: list[Mark]  # shown by the last drawing, and not by this one


class _Look(NamedTuple):
    place: _Place
    text: str
    size: float
    color: tuple[float, ...]
    alpha: float


class Painter:
    """Remembers what is on screen, so that ids are stable and nothing is left behind."""

    def __init__(self) -> None:
        self._shown: dict[_Key, Mark] = {}
        self._early: dict[_Key, _Place] = {}  # places whose transform may not have come yet
        self._rows: dict[str, int] = {}
        self._free_rows: Iterator[int] = itertools.count()

    @property
    def idle(self) -> bool:
        """Nothing is left to delete."""
        return not self._shown

    def draw(self, tick: Tick, config: Config) -> Drawing:
        live = {entry.instance for entry in tick.entries}
        self._rows = {name: row for name, row in self._rows.items() if name in live}
        taken_rows = set(self._rows.values())
        self._free_rows = (row for row in itertools.count() if row not in taken_rows)
        looks: dict[_Key, _Look] = {}
        for entry in tick.entries:
            if (status := entry.status) == Status.OK:
                self._ask(entry, config, looks)
            else:
                self._warn(entry, status, config, looks)

        before, early, self._shown, self._early = self._shown, self._early, {}, {}
        taken = {mark.id for mark in before.values()}
        for key, look in looks.items():
            old = before.pop(key, None)
            place = look.place
            if place[-1]:
                place = self._dated(key, place, old, early.get(key), tick.time)
            frame, x, y, z, time = place
            number = old.id if old else _new_id(key, taken)
            self._shown[key] = Mark(
                key[0], number, frame, x, y, z, look.text, look.size, look.color, look.alpha, time
            )
        return Drawing(list(self._shown.values()), list(before.values()))

    def erase(self) -> Drawing:
        deleted = list(self._shown.values())
        self._shown, self._early, self._rows = {}, {}, {}
        return Drawing([], deleted)

    def _dated(self, key: _Key, place: _Place, old: Mark | None, early: _Place | None, now: int) -> _Place:
        """The newest place in a moving frame that RViz can be expected to have the transform for."""
        age = now - place[-1]
        if not -_TRANSFORM_DUE < age < _TRANSFORM_KEPT:  # it is on another clock
            return (*place[:4], 0)
        if age >= _TRANSFORM_DUE:
            return place
        self._early[key] = place
        if early is not None and -_TRANSFORM_DUE < now - early[-1] < _TRANSFORM_KEPT:
            if now - early[-1] >= _TRANSFORM_DUE:
                return early
            self._early[key] = early
        if old is not None and old.time and 0 < now - old.time < _TRANSFORM_KEPT:
            return (old.frame, old.x, old.y, old.z, old.time)
        return place

    def _ask(self, entry: Entry, config: Config, looks: dict[_Key, _Look]) -> None:
        assert entry.results is not None
        binding = entry.belief.binding
        size = config.marker_size * (config.binding_scale if binding else 1)
        color = config.binding_color if binding else config.marker_color
        opacities = entry.results.derived(_opacities)[entry.row]
        anchors = entry.belief.placed() if any(opacities) else {}
        for column, (feature, opacity) in enumerate(
            zip(entry.results.explainer.features, opacities, strict=True)
        ):
            if not opacity > 0:
                continue
            key: _Key = (QUESTIONS, entry.instance, feature)
            anchor = anchors.get(feature)
            if anchor is None:
                frame, x, y, z, _ = place = self._on_board(entry, column, config)
                below = (frame, x, y - 1.2 * config.marker_size, z, 0)
                looks[LABELS, entry.instance, feature] = _label(
                    below, f"{feature}\n{_short(entry.instance)}", _WHITE, config
                )
            else:
                place = _above(anchor, entry, config)
                key = (QUESTIONS, anchor.object_id) if anchor.object_id else key
            look = _Look(place, "?", size, color, opacity)
            if (other := looks.get(key)) is not None:
                look = look if opacity > other.alpha else other
                if binding or other.color is config.binding_color:
                    look = look._replace(
                        size=config.marker_size * config.binding_scale, color=config.binding_color
                    )
            looks[key] = look

    def _warn(self, entry: Entry, status: Status, config: Config, looks: dict[_Key, _Look]) -> None:
        places = (_above(anchor, entry, config) for anchor in entry.belief.placed().values())
        place = next(places, None) or self._on_board(entry, 0, config)
        ns, sign, color = _WARNINGS.get(status, (UNEXPLAINED, "! ", _RED))
        looks[ns, entry.instance] = _label(
            place, f"{sign}{status.words}\n{_short(entry.instance)}", color, config
        )

    def _on_board(self, entry: Entry, column: int, config: Config) -> _Place:
        if entry.instance not in self._rows:
            self._rows[entry.instance] = next(self._free_rows)
        pitch = config.marker_size
        x, y = 6.5 * pitch * column, -3.0 * pitch * self._rows[entry.instance]
        return (config.frame(""), x, y, config.marker_height, 0)


def _opacities(results: Results) -> list[list[float]]:
    return list(results.answer.opacity.tolist())


def _above(anchor: Anchor, entry: Entry, config: Config) -> _Place:
    at, frame = anchor.position, config.frame(entry.frame)
    moving = frame.rpartition("/")[2] not in _FIXED_FRAMES
    return (frame, at.x, at.y, at.z + config.marker_height, entry.stamp if moving else 0)


def _label(place: _Place, text: str, color: tuple[float, ...], config: Config) -> _Look:
    return _Look(place, text, config.marker_size * _LABEL_SCALE, color, 1.0)


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else "..." + name[3 - _LONGEST_LABEL :]


def _new_id(key: _Key, taken: set[int]) -> int:
    """The same for the same key, in every run, unless another marker has it."""
    number = zlib.crc32("\0".join(key).encode(errors="replace")) & 0x7FFFFFFF
    while number in taken:
        number = (number + 1) & 0x7FFFFFFF
    taken.add(number)
    return number
