"""What there is to show for a tick, before any of it has a place.

A feature worth knowing gets a "?", and a fact that the vehicle's sentence names gets a caption. Stale input gets
a grey warning, input that cannot be explained a red one, and "cannot tell" a blue one. An instance to which
nothing is worth knowing gets nothing.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from sip_ros.explain.explainer import Explainer
from sip_ros.explain.vehicle.answer import Cause, Fact
from sip_ros.model import wording
from sip_ros.model.factored import Model
from sip_ros.service.codec.cdr import make
from sip_ros.service.config import Config
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import Results
from sip_ros.service.status import Status

Color = tuple[float, ...]
WHITE, _GREY, _RED, _BLUE = (0.95, 0.95, 0.95), (0.75, 0.75, 0.75), (1.0, 0.3, 0.3), (0.2, 0.75, 1.0)
_WARNINGS = {Status.STALE: ("stale", "", _GREY), Status.CANNOT_TELL: ("cannot_tell", "", _BLUE)}
_DIMMED = 0.6  # of the holders' brightest "?": the most that another instance's may have
_LONGEST_NAME = 32
_NAMES: WeakKeyDictionary[Explainer, list[tuple[str, str]]] = WeakKeyDictionary()


class Question(NamedTuple):
    feature: str
    label: str
    opacity: float  # 0: no "?", only the fact
    fact: Fact | None
    color: Color
    scale: float


class Alert(NamedTuple):
    ns: str
    text: str
    color: Color


class Signs(NamedTuple):
    """All that one instance shows."""

    entry: Entry
    acts: bool
    holds: bool
    questions: list[Question]
    fault: Alert | None = None

    @property
    def name(self) -> str:
        name = self.entry.instance
        return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]


def signs_of(tick: Tick, config: Config) -> list[Signs]:
    vehicle, entries = tick.vehicle, list(tick.entries)
    acting, holders = set(vehicle.acting), set(vehicle.holders)
    facts = {(fact.instance, fact.feature): fact for fact in vehicle.facts}
    held = [max(_row(each), default=0.0) for each in entries if each.instance in holders]
    brightest = _DIMMED * (max(held, default=0.0) or 1.0) if vehicle.held else 1.0
    any_named = any(entry.kind.action for entry in entries)
    found = []
    for entry in entries:
        name, _, _, status, _, results, row = entry
        acts, holds = name in acting, name in holders
        # A fault is shown unless it is known not to matter: a stale belief that left the acting to others.
        if not (acts or config.mark_all) and (
            results or (status == Status.STALE and any_named and not entry.kind.action)
        ):
            continue
        fault, questions = None, []
        if status:
            ns, sign, tint = _WARNINGS.get(status, ("unexplained", "! ", _RED))
            fault = Alert(ns, sign + status.words, tint)
        if results and (any(opacities := _row(entry)) or holds):
            dimming = 1.0 if holds else min(1.0, brightest / max(opacities))
            color = config.binding_color if holds else config.marker_color
            scale = config.binding_scale if holds or (entry.binding and not holders) else 1.0
            features = zip(_names_of(results, row), opacities, strict=True)
            questions = [
                make(Question, (feature, label, opacity * dimming, facts.get((name, feature)), color, scale))
                for (feature, label), opacity in features
                if opacity > 0 or (name, feature) in facts
            ]
        if fault or questions:
            found.append(make(Signs, (entry, acts, holds, questions, fault)))
    return found


def sentence_color(cause: Cause, config: Config) -> Color:
    return {Cause.NONE: WHITE, Cause.NO_INPUT: _GREY, Cause.PLANNER: _RED}.get(cause, config.binding_color)


def _row(entry: Entry) -> list[float]:
    return entry.results.derived(_opacities)[entry.row] if entry.results else []


def _opacities(results: Results) -> list[list[float]]:
    return list(results.answer.opacity.tolist())


def _names_of(results: Results, row: int) -> list[tuple[str, str]]:
    if results.answer.words:  # a planner's road user
        return _names(results.words(row))
    if results.explainer not in _NAMES:
        _NAMES[results.explainer] = _names(results.explainer.words)
    return _NAMES[results.explainer]


def _names(words: Model) -> list[tuple[str, str]]:
    return [(feature.name, wording.label(feature)) for feature in words.hidden]
