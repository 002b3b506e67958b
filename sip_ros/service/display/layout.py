"""Where each sign goes: on its anchor, or else on a board around the origin of `marker_frame`.

Lengths are in units of `marker_size`. RViz centres a text on its place and turns it to the camera, so blank lines
move it up the screen from whichever side it is seen.
"""

import math
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from sip_ros.model.wording import percent
from sip_ros.service.belief import is_still
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.config import Config
from sip_ros.service.display.signs import WHITE, Color, Question, Signs, sentence_color, signs_of
from sip_ros.service.entry import Tick

QUESTIONS, LABELS, VEHICLE = "questions", "labels", "vehicle"

_TEXT = 0.6  # the height of a line
_MINOR = 0.7  # the opacity of a caption that the sentence does not speak of
_CAPTION_WIDTH, _SENTENCE_WIDTH, _SENTENCE_LINES = 36, 64, 5  # in characters, and lines
_CAPTIONED, _CAPTIONS = 0.15, 8  # the opacity from which a "?" has a caption, and the most that one can read
_CROWDED = 3.0  # captions nearer than this would overlap
_BEHIND, _ABOVE = 5.5, 2.75  # the sentence, from the vehicle: clear of it, and of what stands on the ground

# These fit the sentence and twenty rows into the view of config/explainer.rviz.
_TOP, _ROW, _NAMES, _FIRST_COLUMN, _COLUMN, _COLUMNS = 9.2, 1.0, -12.4, -7.8, 8.0, 3
_LABEL_WIDTH = 28
_RANK = itemgetter(0)

Key = tuple[str, ...]  # a namespace, then what makes the marker unique in it


class Place(NamedTuple):
    frame: str
    x: float
    y: float
    z: float
    time: int = 0  # at which it held, in a moving frame


Look = tuple[Place, str, float, Color, float]  # with its text, size, colour and alpha
_Anchored = tuple[Question, Place]


def lay_out(tick: Tick, config: Config, at_vehicle: bool) -> dict[Key, Look]:
    """The sentence goes behind the vehicle if `at_vehicle`, and else above the board."""
    looks: dict[Key, Look] = {}
    objects: dict[Key, list[_Anchored]] = {}
    board, height, frames = [], config.marker_height, _Frames(config)
    for signs in signs_of(tick, config):
        instance, batch, at, _, questions, fault = signs
        anchors, loose = batch.placed[at], []
        frame, is_moving = frames[batch.kinds[batch.rows.item(at, wire.KIND)].frame]
        time = batch.rows.item(at, wire.TIME) if is_moving else 0
        for question in questions:
            if found := anchors.get(question.feature):
                name, (x, y, z) = found
                key = (QUESTIONS, name) if name else (QUESTIONS, instance, question.feature)
                objects.setdefault(key, []).append((question, make(Place, (frame, x, y, z + height, time))))
            else:
                loose.append(question)
        if fault and anchors:
            _, (x, y, z) = next(iter(anchors.values()))
            place = Place(frame, x, y, z + height, time)
            looks[fault.ns, instance] = _text(place, f"{fault.text}\n{signs.name}", fault.color, config)
            fault = None
        if fault or loose:
            board.append(make(Signs, (*signs[:-2], loose, fault)))
    _on_objects(objects, config, looks)
    if board:
        looks.update(_on_board(board, config))
    if config.sentences and (tick.entries or tick.vehicle.held):
        looks[VEHICLE,] = _sentence(tick, config, at_vehicle)
    return looks


class _Frames(dict[str, tuple[str, bool]]):
    """The frame that a message means, and whether it moves."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def __missing__(self, named: str) -> tuple[str, bool]:
        frame = self._config.frame(named)
        return self.setdefault(named, (frame, not is_still(frame)))


def _on_objects(objects: dict[Key, list[_Anchored]], config: Config, looks: dict[Key, Look]) -> None:
    """One "?" for each object, however many features and instances are about it."""
    wanted, size = [], config.marker_size
    for key, about in objects.items():
        question, place = about[0]
        opacity, scale = question.opacity, question.scale
        for other, its_place in about[1:]:
            opacity, scale = max(opacity, other.opacity), max(scale, other.scale)
            if other[:3] > question[:3]:
                question, place = other, its_place
        if opacity:
            looks[key] = place, "?", size * scale, question.color, opacity
        if question.acts and (question.has_fact or opacity >= _CAPTIONED):
            wanted.append((question[:3], key, question, place))
    wanted.sort(key=_RANK, reverse=True)
    captions: list[tuple[Key, Question, Place, list[str]]] = []
    for _, key, question, place in wanted[:_CAPTIONS]:
        lines, (frame, x, y, _, _) = _caption(question, objects[key]), place
        for _, _, near, shown in captions:
            if math.hypot(near.x - x, near.y - y) < _CROWDED * size and near.frame == frame:
                shown += lines if question.fact else ()
                break
        else:
            captions.append((key, question, place, list(lines)))
    for key, question, place, shown in captions:
        clearance = round(question.scale / _TEXT) if question.opacity else 0
        text = "\n".join(shown) + "\n" * (len(shown) + clearance)
        color, alpha = (question.color, 1.0) if question.fact else (WHITE, _MINOR)
        looks[(LABELS, *key[1:])] = _text(place, text, color, config, alpha)


def _caption(question: Question, about: list[_Anchored]) -> tuple[str, ...]:
    """A fact that several instances need of one object has the least of their chances, as in the sentence."""
    if (fact := question.fact) is None:
        return _wrap(f"unsure of {question.label}", _CAPTION_WIDTH, 2)
    chance = min([each.fact.chance for each, _ in about if each.fact and each.fact.words == fact.words])
    return (*_wrap(f"{fact.words}:", _CAPTION_WIDTH, 2), f"{percent(chance)} likely")


def _on_board(board: list[Signs], config: Config) -> Iterator[tuple[Key, Look]]:
    """A row for each instance: faults first, then holders."""
    board.sort(key=lambda signs: (not signs.fault, not signs.holds, signs.instance))
    for row, signs in enumerate(board):
        name, fault, y = signs.instance, signs.fault, _TOP - _ROW * row
        color = fault.color if fault else config.binding_color if signs.holds else WHITE
        yield (LABELS, name, "", ""), _text(_board_place(_NAMES, y, config), signs.name, color, config)
        questions = signs.questions
        if len(questions) > _COLUMNS:
            questions = sorted(questions, key=lambda question: -question.opacity)
        if fault:
            place = _board_place(_FIRST_COLUMN + _half_width(fault.text) / _TEXT, y, config)
            yield (fault.ns, name), (place, fault.text, _ROW * config.marker_size, color, 1.0)
        for column, question in enumerate(questions, bool(fault)):
            x = _FIRST_COLUMN + _COLUMN * column
            if question.opacity:
                place = _board_place(x, y, config)
                size = config.marker_size * question.scale**0.5
                yield (
                    (QUESTIONS, name, question.feature),
                    (place, "?", size, question.color, question.opacity),
                )
            label = _wrap(question.label, _LABEL_WIDTH, 1)[0]
            place = _board_place(x + 0.6 + _half_width(label), y, config)
            yield (LABELS, name, question.feature), _text(place, label, color, config)


def _sentence(tick: Tick, config: Config, at_vehicle: bool) -> Look:
    lines = _wrap(tick.vehicle.text, _SENTENCE_WIDTH * (1 if at_vehicle else 2), _SENTENCE_LINES)
    if at_vehicle:
        size = config.marker_size
        place = Place(config.frame(config.vehicle_frame), -_BEHIND * size, 0.0, _ABOVE * size)
    else:
        place = _board_place(0.0, _TOP + _ROW + _TEXT * len(lines) / 2, config)
    return _text(place, "\n".join(lines), sentence_color(tick.vehicle.cause, config), config)


def _text(place: Place, text: str, color: Color, config: Config, alpha: float = 1.0) -> Look:
    return place, text, config.marker_size * _TEXT, color, alpha


def _board_place(x: float, y: float, config: Config) -> Place:
    size = config.marker_size
    return Place(config.frame(""), x * size, y * size, config.marker_height)


def _half_width(text: str) -> float:
    return 0.2 * _TEXT * len(text)  # by the mean width of a letter in RViz's font


@lru_cache(maxsize=1024)
def _wrap(text: str, width: int, most: int) -> tuple[str, ...]:
    """In lines of about one length, so that the last is not a lone word."""
    lines = textwrap.wrap(text, width, max_lines=most, placeholder="...") or ["..."]
    if len(lines) > 1 and len(even := textwrap.wrap(text, min(width, len(text) // len(lines) + 8))) == len(
        lines
    ):
        lines = even
    return tuple(lines)
