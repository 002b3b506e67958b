"""What to call a scenario: its author's words if any, else the conditions under which it holds."""

from __future__ import annotations

import numpy as np

from sip_ros.arrays import Flags
from sip_ros.model import wording
from sip_ros.model.factored import Model, Role, Slot
from sip_ros.solve.scenarios import Scenarios

MOST_CASES = 3
LONGEST_CONDITION = 170  # characters
ACTION = Slot(Role.ACTION)


class ScenarioWords:
    """`usual[t]` is the scenario, if any, in which term t does not apply. Those below it are penalties."""

    def __init__(self, model: Model, scenarios: Scenarios) -> None:
        self._model, self._scenarios = model, scenarios
        self._said: dict[int, str] = {}
        for term, codes in zip(model.rewards, scenarios.codes, strict=True):
            for value, said in term.says.items():
                self._said |= dict.fromkeys(codes[term.values.ravel() == value][:1].tolist(), said)
        self.usual = [self._usual(term) for term in range(len(model.rewards))]

    def name(self, scenario: int) -> str:
        """A noun phrase: the author's words, an action in progress, or a quoted condition."""
        return self._said.get(scenario) or self._describe(scenario)

    def is_said(self, scenario: int) -> bool:
        return scenario in self._said

    def _usual(self, term: int) -> int | None:
        own = range(*self._scenarios.first[term : term + 2])
        unsaid = [scenario for scenario in own if scenario not in self._said]
        if len(unsaid) == 1:
            return unsaid[0]
        zero = np.flatnonzero(self._scenarios.reward[own.start : own.stop] == 0)
        return own[zero[0]] if len(zero) else None

    def _describe(self, scenario: int) -> str:
        number = int(self._scenarios.term[scenario])
        term, own = self._model.rewards[number], range(*self._scenarios.first[number : number + 2])
        name, alone = wording.words(term.name), len(self._model.rewards) == 1
        if scenario == self.usual[number] and 1 < len(own) <= MOST_CASES + 1:
            others = [self._said[other] for other in own if other in self._said]
            if len(others) == len(own) - 1:
                return f"steps without {wording.listed(others, 'or')}"
        holds = (self._scenarios.codes[number] == scenario).reshape(self._model.shape(term.parents))
        condition = _condition(self._model, term.parents, holds)
        if len(own) == 2 and self.usual[number] not in (None, scenario) and not alone:
            return f"{name} ({condition})" if condition else name
        if condition:
            return condition + ("" if alone else f" ({name})")
        return f"a reward of {self._scenarios.reward[scenario]:g}" + ("" if alone else f" for {name}")


def _condition(model: Model, slots: tuple[Slot, ...], holds: Flags) -> str:
    """`holds` as a few alternatives, each a set of values per slot; empty if that takes too many words."""
    cases: list[str] = []
    left = holds.copy()
    while slots and left.any():
        if len(cases) == MOST_CASES:
            return ""
        box = [np.array([value]) for value in np.unravel_index(left.argmax(), left.shape)]
        for axis in reversed(range(len(slots))):
            box[axis] = np.arange(holds.shape[axis])
            others = tuple(other for other in range(len(slots)) if other != axis)
            box[axis] = np.flatnonzero(holds[np.ix_(*box)].all(axis=others))
        left[np.ix_(*box)] = False
        tests = {
            slot: values.tolist()
            for slot, values in zip(slots, box, strict=True)
            if len(values) < len(model.values(slot))
        }
        if list(tests) == [ACTION] and len(tests[ACTION]) == 1:
            cases.append(wording.doing(model, tests[ACTION][0]))
        elif tests:
            cases.append(f'"{wording.listed([_test(model, *test) for test in tests.items()])}"')
    condition = " or ".join(cases)
    return condition if len(condition) <= LONGEST_CONDITION else ""


def _test(model: Model, slot: Slot, values: list[int]) -> str:
    names = model.values(slot)
    negated = len(values) > 1 and len(values) == len(names) - 1
    if negated:
        values = sorted(set(range(len(names))) - set(values))
    subject, said = wording.words(wording.slot_name(model, slot)), [wording.words(names[v]) for v in values]
    if slot == ACTION:
        subject = "the action"
    else:
        for feature in model.features:
            if feature.variables == (slot.position,) and feature.codes is None:
                subject, said = wording.label(feature), [wording.phrase(feature, value) for value in values]
    return f"{subject} is {'not ' if negated else ''}{wording.listed(said, 'or')}"
