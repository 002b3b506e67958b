"""From the YAML format's rules to tables. The first rule that matches a case decides it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Indices, Ints
from sip_ros.model.factored import Factor, Model, RewardTerm, Role, Slot
from sip_ros.model.flat import strides
from sip_ros.model.formats.native.document import Fields, Items, LineError, Node, Text, number
from sip_ros.model.formats.native.features_file import condition_names
from sip_ros.model.validate import MAX_REWARD, row_problem
from sip_ros.model.wording import case, choices, slot_name

MAX_CASES = 50_000_000  # entries in all of a file's tables together
_MAX_MATCHES = 40 * MAX_CASES  # cases counted once for each rule that matches them

Scope = Mapping[str, Slot]
"""The names that a rule may mention."""
Condition = dict[Slot, Ints]


class Distribution(NamedTuple):
    chances: dict[int, float]  # by value
    copies: dict[Slot, float]  # of taking the value that a parent has
    uniform: float  # of taking any value alike


class Written(NamedTuple):
    """How a factor was written, for `fit`."""

    owner: str  # such as "light.next"
    rules: Sequence[Fields]
    chosen: Indices  # per row of the table: the rule that decides it
    table: Callable[
        [Sequence[Text]], csr_array
    ]  # what it would be if each rule had only this one of its outcomes


class Rules:
    """Makes the tables of one model, and keeps count of their size."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.written: dict[Slot, Written] = {}  # by output
        self._numbers: dict[Slot, dict[str, int]] = {}
        self._entries = self._matches = 0

    def factor(self, output: Slot, rules: Node, scope: Scope, owner: str) -> Factor:
        listed = rules if isinstance(rules, list) else [Fields(then=rules)]
        conditions = [self._condition(rule, scope) for rule in listed]
        outcomes = [self._outcome(rule["then"], output, scope, owner) for rule in listed]
        copied = {slot for outcome in outcomes for slot in outcome.copies}
        parents, chosen = self._decide(conditions, copied, rules, owner)
        if chosen.min() < 0:
            missed = case(self.model, parents, int(chosen.argmin()))
            if output.role == Role.SENSOR:  # its rules call the state after the step by the plain names
                missed = missed.replace("next ", "")
            raise LineError(
                rules, f"no rule of {owner} covers {missed}; add one, or end with a rule with no 'when'"
            )

        def table_with(thens: Sequence[Text]) -> csr_array:
            certain = [self._outcome(then, output, scope, owner) for then in thens]
            return Rules(self.model)._table(output, certain, parents, chosen, rules, owner)

        self.written[output] = Written(owner, listed, chosen, table_with)
        return Factor((output,), parents, self._table(output, outcomes, parents, chosen, rules, owner))

    def _table(
        self,
        output: Slot,
        outcomes: list[Distribution],
        parents: tuple[Slot, ...],
        chosen: Indices,
        rules: Node,
        owner: str,
    ) -> csr_array:
        sizes = np.array([len(outcome.chances) for outcome in outcomes])
        self._spend(int(sizes @ np.bincount(chosen, minlength=len(sizes))), rules, owner)
        columns = np.array([value for outcome in outcomes for value in outcome.chances], np.int32)
        chances = np.array([chance for outcome in outcomes for chance in outcome.chances.values()], float)
        width = len(self.model.values(output))
        table = csr_array((chances, columns, np.append(0, sizes.cumsum())), (len(outcomes), width))[chosen]
        for slot, stride in zip(parents, strides(self.model.shape(parents)), strict=True):
            if any(slot in outcome.copies for outcome in outcomes):
                weights = np.array([outcome.copies.get(slot, 0.0) for outcome in outcomes])[chosen]
                rows = np.flatnonzero(weights)
                self._spend(len(rows), rules, owner)
                values = self._copies(slot, output, rows // stride % len(self.model.values(slot)), rules)
                table = table + csr_array((weights[rows], (rows, values)), table.shape)
        if any(outcome.uniform for outcome in outcomes):
            spread = csr_array(np.array([[outcome.uniform] for outcome in outcomes]))[chosen]
            self._spend(spread.nnz * width, rules, owner)
            table = table + spread @ self.uniform(output).table
        return table

    def uniform(self, output: Slot) -> Factor:
        width = len(self.model.values(output))
        return Factor((output,), (), csr_array(np.full((1, width), 1 / width)))

    def term(self, name: str, rules: Items, scope: Scope) -> RewardTerm:
        conditions = [self._condition(rule, scope) for rule in rules]
        parents, chosen = self._decide(conditions, set(), rules, f"the reward {name}")
        amounts = [number(rule["value"]) for rule in rules]
        says: dict[float, dict[str, None]] = {}
        for rule, amount in zip(rules, amounts, strict=True):
            if abs(amount) > MAX_REWARD:
                raise LineError(
                    rule["value"], f"the reward is {amount:g}; use a number within ±{MAX_REWARD:g}"
                )
            if rule.get("says"):
                says.setdefault(amount, {})[rule["says"]] = None
        worded = {amount: str(" or ".join(texts)) for amount, texts in says.items()}
        return RewardTerm(str(name), parents, np.array([*amounts, 0.0])[chosen], worded)

    def _decide(
        self, conditions: list[Condition], also: set[Slot], place: object, owner: str
    ) -> tuple[tuple[Slot, ...], Indices]:
        """The parents, and for each of their joint values the first rule that matches it, or -1."""
        parents = tuple(sorted(also.union(*conditions)))
        axes = tuple(slot for slot in parents if len(self.model.values(slot)) > 1)
        shape = self.model.shape(axes)
        self._spend(math.prod(shape), place, owner)
        for condition in conditions:
            self._matches += math.prod(len(condition.get(slot, self.model.values(slot))) for slot in axes)
        if self._matches > _MAX_MATCHES:
            raise LineError(place, f"the rules of {owner} overlap too much to work out; merge or narrow them")
        chosen = np.full(shape, -1, np.int32)
        for at, condition in reversed(list(enumerate(conditions))):
            if all(map(len, condition.values())):
                chosen[_selection([condition.get(slot) for slot in axes])] = at
        return parents, chosen.ravel()

    def _spend(self, entries: int, place: object, owner: str) -> None:
        self._entries += entries
        if self._entries > MAX_CASES:
            raise LineError(
                place,
                f"{owner} takes the model's tables to {self._entries:,} entries, and the limit is "
                f"{MAX_CASES:,}; make its rules mention fewer features, or split a reward into terms",
            )

    def _condition(self, rule: Fields, scope: Scope) -> Condition:
        condition: Condition = {}
        for name, wanted in rule.get("when", {}).items():
            slot = _slot(name, scope, name)
            if slot in condition:
                raise LineError(name, f"the rule has two conditions on {name}; keep one")
            names, negated = condition_names(wanted)
            values = {self._value(slot, one) for one in names}
            if negated:
                self._spend(len(self.model.values(slot)), name, "this rule")
                condition[slot] = np.delete(np.arange(len(self.model.values(slot))), [*values])
            else:
                condition[slot] = np.array([*values])
        return condition

    def _outcome(self, then: Text | Fields, output: Slot, scope: Scope, owner: str) -> Distribution:
        parts = {name: number(text) for name, text in then.items()} if isinstance(then, dict) else {then: 1.0}
        if problem := row_problem(list(parts.values())):
            raise LineError(then, f"the probabilities of {owner} {problem}")
        chances: dict[int, float] = {}
        copies: dict[Slot, float] = {}
        known, uniform = self._numbered(output), 0.0
        for name, chance in parts.items():
            if name in known:
                chances[known[name]] = chance
            elif name == "uniform":
                uniform = chance
            elif name.startswith("same as ") or (name == "same" and output.role == Role.NEXT):
                own = Slot(Role.NOW, output.position)
                slot = own if name == "same" else _slot(name.removeprefix("same as "), scope, name)
                copies[slot] = copies.get(slot, 0) + chance
            else:
                raise self._unknown(output, name)
        return Distribution(chances, copies, uniform)

    def _copies(self, source: Slot, output: Slot, values: Ints, place: object) -> Ints:
        """The output's numbers for the source's values of the same names."""
        names = self.model.values(source)
        copies: Ints = np.array([self._numbered(output).get(name, -1) for name in names])[values]
        if len(copies) and copies.min() < 0:
            name, target = names[values[copies.argmin()]], self._name(output)
            raise LineError(
                place, f"{target} cannot copy the value {name!r}; add it, or give it its own rule"
            )
        return copies

    def _numbered(self, slot: Slot) -> dict[str, int]:
        if slot not in self._numbers:
            self._numbers[slot] = {name: at for at, name in enumerate(self.model.values(slot))}
        return self._numbers[slot]

    def _value(self, slot: Slot, name: str) -> int:
        if name not in self._numbered(slot):
            raise self._unknown(slot, name)
        return self._numbered(slot)[name]

    def _unknown(self, slot: Slot, name: str) -> LineError:
        what = "an action" if slot.role == Role.ACTION else f"a value of {self._name(slot)}"
        return LineError(name, f"{name!r} is not {what}; {choices(name, self.model.values(slot))}")

    def _name(self, slot: Slot) -> str:
        return slot_name(self.model, slot).removeprefix("next ")


def _slot(name: str, scope: Scope, place: object) -> Slot:
    if name not in scope:
        raise LineError(place, f"{name!r} is not a name that this rule can use; {choices(name, list(scope))}")
    return scope[name]


def _selection(wanted: list[Ints | None]) -> tuple[slice | Ints, ...]:
    """An index for every combination of the wanted values; None stands for all of an axis."""
    lists = iter(np.ix_(*(values for values in wanted if values is not None and len(values) > 1)))
    return tuple(
        slice(None) if values is None else values[0] if len(values) == 1 else next(lists) for values in wanted
    )
