"""The <Variable> section of a POMDPX file."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Role, Slot, Variable
from sip_ros.model.flat import MAX_STATES
from sip_ros.model.formats.entry_tables import Axis
from sip_ros.model.formats.pomdpx.xml_document import Document
from sip_ros.model.formats.source import is_whole, quoted
from sip_ros.model.validate import check_feature_name

_PREFIXES = {"StateVar": "s", "ObsVar": "o", "ActionVar": "a"}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Declarations:
    """`axes` holds every name that can be a parent, and `rewards` the names of the reward variables."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._room = MAX_STATES
        self._taken = {"null"}
        self.axes: dict[str, Axis] = {}
        self.rewards: list[str] = []
        self._observed: list[bool] = []
        self._sensors = 0
        section = document.child(document.root, "Variable")
        for element in document.children(section, *_PREFIXES, "RewardVar", "TerminalStateRewardVar"):
            self._declare(element)
        for tag in ("StateVar", "ActionVar", "RewardVar"):
            if section.find(tag) is None:
                raise document.error(section, f"<Variable> has no <{tag}>; declare at least one")

        now = self.of(Role.NOW)
        names = _feature_names(now, self.of(Role.NEXT))
        for name, element in zip(names, section.findall("StateVar"), strict=True):
            try:
                check_feature_name(name)
            except InputError as error:
                raise document.error(element, error) from None
        self.variables = tuple(Variable(name, axis.values) for name, axis in zip(names, now, strict=True))
        self.features = tuple(
            Feature(variable.name, variable.values, (position,), self._observed[position])
            for position, variable in enumerate(self.variables)
        )
        self.sensors = tuple(Variable(axis.name, axis.values) for axis in self.of(Role.SENSOR))
        digits = [axis.values for axis in self.of(Role.ACTION)]
        if math.prod(map(len, digits)) > MAX_STATES:
            raise document.error(section, f"there are more than {MAX_STATES:,} joint actions; use fewer")
        self.actions = tuple("/".join(parts) for parts in itertools.product(*digits))

    def of(self, role: Role) -> list[Axis]:
        return [axis for axis in self.axes.values() if axis.slot.role == role]

    def _declare(self, element: Element) -> None:
        if element.tag not in _PREFIXES:
            name = self._new_name(element, "vname")
            if element.tag == "RewardVar":
                self.rewards.append(name)
            return
        if element.tag == "StateVar":
            position = len(self._observed)
            slots = {"vnamePrev": Slot(Role.NOW, position), "vnameCurr": Slot(Role.NEXT, position)}
            flag = element.get("fullyObs", "false")
            if flag.strip().lower() not in _TRUTH:
                raise self._document.error(element, f'fullyObs is {quoted(flag)}; write "true" or "false"')
            self._observed.append(_TRUTH[flag.strip().lower()])
        elif element.tag == "ObsVar":
            slots = {"vname": Slot(Role.SENSOR, self._sensors)}
            self._sensors += 1
        else:
            slots = {"vname": Slot(Role.ACTION)}
        values = self._values(element)
        for attribute, slot in slots.items():
            name = self._new_name(element, attribute)
            self.axes[name] = Axis(name, values, slot)

    def _new_name(self, element: Element, attribute: str) -> str:
        name = self._document.attribute(element, attribute)
        if name in self._taken:
            raise self._document.error(element, f"the name {quoted(name)} is already in use; choose another")
        self._taken.add(name)
        return name

    def _values(self, element: Element) -> tuple[str, ...]:
        document = self._document
        forms = document.children(element, "ValueEnum", "NumValues")
        if len(forms) != 1:
            raise document.error(element, f"<{element.tag}> needs one <ValueEnum> or one <NumValues>")
        form, words = forms[0], document.text(forms[0]).split()
        count = len(words)
        if form.tag == "NumValues":
            count = int(words[0]) if count == 1 and is_whole(words[0]) else 0
        if not count:
            wanted = "a whole number from 1" if form.tag == "NumValues" else "at least one name"
            raise document.error(form, f"<{form.tag}> must hold {wanted}")
        self._room -= count
        if self._room < 0:
            problem = f"the variables have more than the limit of {MAX_STATES:,} values; factor the model"
            raise document.error(form, problem)
        if form.tag == "NumValues":
            return tuple(f"{_PREFIXES[element.tag]}{index}" for index in range(count))
        for word, times in Counter(words).items():
            if times > 1 or word in ("*", "-"):
                reason = "is listed twice" if times > 1 else "is a wildcard"
                raise document.error(form, f"the value {quoted(word)} {reason}; rename it")
        return tuple(words)


def _feature_names(now: Sequence[Axis], following: Sequence[Axis]) -> list[str]:
    """What a variable's two names share (`near` of `near_0` and `near_1`), unless that is ambiguous."""
    stems = [_shared(first.name, second.name) for first, second in zip(now, following, strict=True)]
    uses = Counter(stems) + Counter(
        axis.name for axis, stem in zip(now, stems, strict=True) if stem != axis.name
    )
    return [stem if uses[stem] == 1 else axis.name for axis, stem in zip(now, stems, strict=True)]


def _shared(first: str, second: str) -> str:
    end = _common_start(first[::-1], second[::-1])[::-1]
    return _common_start(first, second).rstrip("_-.") or end.lstrip("_-.") or first


def _common_start(first: str, second: str) -> str:
    same = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return "".join(letter for letter, _ in same)
