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
from sip_ros.service.codec.cdr import make
from sip_ros.service.config import Config
from sip_ros.service.display.signs import WHITE, Color, Question, Signs, sentence_color, signs_of
from sip_ros.service.entry import Entry, Tick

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


class Look(NamedTuple):
    place: Place
    text: str
    size: float
    color: Color
    alpha: float = 1.0


class _Anchored(NamedTuple):
    rank: tuple[bool, bool, float]  # it holds the vehicle, the sentence names it, and its opacity
    acts: bool
    question: Question
    place: Place


def lay_out(tick: Tick, config: Config, at_vehicle: bool) -> dict[Key, Look]:
    """The sentence goes behind the vehicle if `at_vehicle`, and else above the board."""
    looks: dict[Key, Look] = {}
    objects: dict[Key, list[_Anchored]] = {}
    board = []
    for signs in signs_of(tick, config):
        entry, acts, holds, questions, fault = signs
        places, loose = _places(entry, config), []
        for question in questions:
            if found := places.get(question.feature):
                key = (found[0],) if found[0] else (entry.instance, question.feature)
                rank = holds, question.fact is not None, question.opacity
                objects.setdefault(key, []).append(make(_Anchored, (rank, acts, question, found[1])))
            else:
                loose.append(question)
        if fault and places:
            _, place = next(iter(places.values()))
            looks[fault.ns, entry.instance] = _text(place, f"{fault.text}\n{signs.name}", fault.color, config)
            fault = None
        if fault or loose:
            board.append(signs._replace(questions=loose, fault=fault))
    looks.update(_on_objects(objects, config))
    looks.update(_on_board(board, config))
    if config.sentences and (tick.entries or tick.vehicle.held):
        looks[VEHICLE,] = _sentence(tick, config, at_vehicle)
    return looks


def _on_objects(objects: dict[Key, list[_Anchored]], config: Config) -> Iterator[tuple[Key, Look]]:
    """One "?" for each object, however many features and instances are about it."""
    wanted = []
    for key, about in objects.items():
        _, acts, question, place = first = max(about, key=_RANK)
        opacity, scale = question.opacity, question.scale
        for other in about:
            opacity, scale = max(opacity, other.question.opacity), max(scale, other.question.scale)
        if opacity:
            yield (
                (QUESTIONS, *key),
                make(Look, (place, "?", config.marker_size * scale, question.color, opacity)),
            )
        if acts and (question.fact or opacity >= _CAPTIONED):
            wanted.append((first.rank, key, first))
    wanted.sort(key=_RANK, reverse=True)
    captions: dict[Key, tuple[_Anchored, list[str]]] = {}
    for _, key, first in wanted[:_CAPTIONS]:
        each = _with_joint_chance(first, objects[key])
        lines = _caption(each.question)
        for other, shown in captions.values():
            if _is_near(other.place, each.place, config):
                shown += lines if each.question.fact else ()
                break
        else:
            captions[key] = each, list(lines)
    for key, (each, shown) in captions.items():
        clearance = round(each.question.scale / _TEXT) if each.question.opacity else 0
        text = "\n".join(shown) + "\n" * (len(shown) + clearance)
        color, alpha = (each.question.color, 1.0) if each.question.fact else (WHITE, _MINOR)
        yield (LABELS, *key), _text(each.place, text, color, config, alpha)


def _with_joint_chance(first: _Anchored, about: list[_Anchored]) -> _Anchored:
    """A fact that several instances need of one object has the least of their chances, as in the sentence."""
    if (fact := first.question.fact) is None:
        return first
    facts = (each.question.fact for each in about)
    chance = min(other.chance for other in facts if other and other.words == fact.words)
    return first._replace(question=first.question._replace(fact=fact._replace(chance=chance)))


def _caption(question: Question) -> tuple[str, ...]:
    if question.fact is None:
        return _wrap(f"unsure of {question.label}", _CAPTION_WIDTH, 2)
    return (*_wrap(f"{question.fact.words}:", _CAPTION_WIDTH, 2), f"{percent(question.fact.chance)} likely")


def _on_board(board: list[Signs], config: Config) -> Iterator[tuple[Key, Look]]:
    """A row for each instance: faults first, then holders."""
    board.sort(key=lambda signs: (not signs.fault, not signs.holds, signs.entry.instance))
    for row, signs in enumerate(board):
        name, fault, y = signs.entry.instance, signs.fault, _TOP - _ROW * row
        color = fault.color if fault else config.binding_color if signs.holds else WHITE
        yield (LABELS, name, "", ""), _text(_board_place(_NAMES, y, config), signs.name, color, config)
        questions = signs.questions
        if len(questions) > _COLUMNS:
            questions = sorted(questions, key=lambda question: -question.opacity)
        if fault:
            place = _board_place(_FIRST_COLUMN + _half_width(fault.text) / _TEXT, y, config)
            yield (fault.ns, name), Look(place, fault.text, _ROW * config.marker_size, color)
        for column, question in enumerate(questions, bool(fault)):
            x = _FIRST_COLUMN + _COLUMN * column
            if question.opacity:
                place = _board_place(x, y, config)
                size = config.marker_size * question.scale**0.5
                yield (
                    (QUESTIONS, name, question.feature),
                    Look(place, "?", size, question.color, question.opacity),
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
    return Look(place, text, config.marker_size * _TEXT, color, alpha)


def _places(entry: Entry, config: Config) -> dict[str, tuple[str, Place]]:
    """By feature: the object of its anchor, and the place above it."""
    frame, height = config.frame(entry.frame), config.marker_height
    time = 0 if is_still(frame) else entry.stamp
    return {
        feature: (name, make(Place, (frame, x, y, z + height, time)))
        for feature, name, (x, y, z) in entry.batch.anchors_of(entry.place, only_placed=True)
    }


def _board_place(x: float, y: float, config: Config) -> Place:
    size = config.marker_size
    return Place(config.frame(""), x * size, y * size, config.marker_height)


def _is_near(one: Place, other: Place, config: Config) -> bool:
    distance = math.hypot(one.x - other.x, one.y - other.y)
    return one.frame == other.frame and distance < _CROWDED * config.marker_size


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
