"""What there is to show for a tick, before any of it has a place.

A feature worth knowing gets a "?", and a fact that the vehicle's sentence names gets a caption. Stale input gets
a grey warning, input that cannot be explained a red one, and "cannot tell" a blue one. An instance to which
nothing is worth knowing gets nothing.
"""

from itertools import repeat
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sip_ros.explain.explainer import Explainer
from sip_ros.explain.vehicle.answer import Cause, Fact
from sip_ros.model import wording
from sip_ros.model.factored import Model
from sip_ros.service.batch import Batch
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.config import Config
from sip_ros.service.entry import Tick
from sip_ros.service.results import Results
from sip_ros.service.status import STATUSES, Status

Color = tuple[float, ...]
WHITE, _GREY, _RED, _BLUE = (0.95, 0.95, 0.95), (0.75, 0.75, 0.75), (1.0, 0.3, 0.3), (0.2, 0.75, 1.0)
_WARNINGS = {Status.STALE: ("stale", "", _GREY), Status.CANNOT_TELL: ("cannot_tell", "", _BLUE)}
_DIMMED = 0.6  # of the holders' brightest "?": the most that another instance's may have
_LONGEST_NAME = 32
_NO_FACTS: dict[str, Fact] = {}
_NAMES: WeakKeyDictionary[Explainer, list[tuple[str, str]]] = WeakKeyDictionary()


class Question(NamedTuple):
    """The first three fields rank it among those about one object."""

    holds: bool
    has_fact: bool  # the sentence names it
    opacity: float  # 0: no "?", only the fact
    acts: bool
    feature: str
    label: str
    fact: Fact | None
    color: Color
    scale: float


class Alert(NamedTuple):
    ns: str
    text: str
    color: Color


class Signs(NamedTuple):
    """All that one instance shows."""

    instance: str
    batch: Batch
    place: int
    holds: bool
    questions: list[Question]
    fault: Alert | None = None

    @property
    def name(self) -> str:
        name = self.instance
        return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]


def signs_of(tick: Tick, config: Config) -> list[Signs]:
    vehicle, entries = tick.vehicle, tick.entries
    acting, holders = set(vehicle.acting), set(vehicle.holders)
    facts: dict[str, dict[str, Fact]] = {}
    for fact in vehicle.facts:
        facts.setdefault(fact.instance, {})[fact.feature] = fact
    rows = entries.spread(_rows)
    held = max([row.brightest for row in rows if row and row.instance in holders], default=0.0)
    brightest = _DIMMED * (held or 1.0) if vehicle.held else 1.0
    any_named = bool(entries.unexplained) and any(entry.kind.action for entry in entries)
    found = []
    for at, row in enumerate(rows):
        if row is None:
            entry = entries[at]
            name, batch, place, status = entry[:4]
            # A fault is shown unless it is known not to matter: a stale belief that left the acting to others.
            if config.mark_all or not (status == Status.STALE and any_named and not entry.kind.action):
                found += [Signs(name, batch, place, False, [], _alert(status))] * bool(status)
            continue
        name, batch, place, number, binding, most, features, opacities = row
        acts, holds = name in acting, name in holders
        if not (acts or config.mark_all):
            continue
        questions = []
        if most or holds:
            dimming = 1.0 if holds or most <= brightest else brightest / most
            color = config.binding_color if holds else config.marker_color
            scale, own = (
                config.binding_scale if holds or (binding and not holders) else 1.0,
                facts.get(name, _NO_FACTS),
            )
            for (feature, label), opacity in zip(features, opacities):  # noqa: B905 (quicker)
                if (named := feature in own) or opacity > 0:
                    fields = (
                        holds,
                        named,
                        opacity * dimming,
                        acts,
                        feature,
                        label,
                        own.get(feature),
                        color,
                        scale,
                    )
                    questions.append(make(Question, fields))
        if number or questions:
            fault = _alert(STATUSES[number]) if number else None
            found.append(make(Signs, (name, batch, place, holds, questions, fault)))
    return found


def sentence_color(cause: Cause, config: Config) -> Color:
    return {Cause.NONE: WHITE, Cause.NO_INPUT: _GREY, Cause.PLANNER: _RED}.get(cause, config.binding_color)


class _Row(NamedTuple):
    instance: str
    batch: Batch
    place: int
    status: int
    binding: int
    brightest: float
    features: list[tuple[str, str]]  # each one's name and label
    opacities: list[float]


def _rows(results: Results) -> list[_Row]:
    explainer, opacities = results.explainer, results.answer.opacity.tolist()
    if results.answer.words:  # a planner's road users
        features = [_names(results.words(row)) for row in range(len(opacities))]
    else:
        if (names := _NAMES.get(explainer)) is None:
            names = _NAMES[explainer] = _names(explainer.words)
        features = [names] * len(opacities)
    columns = results.places.tolist(), results.status.tolist(), results.rows[:, wire.BINDING].tolist()
    rows = zip(
        results.instances, repeat(results.batch), *columns, results.brightest.tolist(), features, opacities
    )
    return list(map(make, repeat(_Row), rows))


def _alert(status: Status) -> Alert:
    ns, sign, tint = _WARNINGS.get(status, ("unexplained", "! ", _RED))
    return Alert(ns, sign + status.words, tint)


def _names(words: Model) -> list[tuple[str, str]]:
    return [(feature.name, wording.label(feature)) for feature in words.hidden]
