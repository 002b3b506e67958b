"""Models from Python functions, which are called once for every state and action."""

from __future__ import annotations

import itertools
import math
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Feature, Model, RewardTerm, Role, Slot, Variable
from sip_ros.model.formats.native.document import name_of
from sip_ros.model.formats.native.features_file import new_features, with_keys
from sip_ros.model.outcomes import Branches, OutcomeRows, joint_table, middles, weighted
from sip_ros.model.validate import require_distinct, require_known, validated
from sip_ros.user_code import failure

MAX_CALLS = 2_000_000  # of each function; that many can take a minute
_REPEATS = 300  # calls that are made again, to catch a function that draws at random
_NUMBERS = int, float, np.bool_, Real  # the last is slow to test

State: TypeAlias = Any
"""A named tuple of the features' values. Its fields are known only when the model is made."""
Listed: TypeAlias = Iterable[Hashable] | Mapping[str, object]
"""Values, or a dict with `values` or `bins` and the other keys of a features file."""
Action = TypeVar("Action", bound=Hashable)
Result = TypeVar("Result")
Case: TypeAlias = tuple[State, Hashable] | tuple[()]


def model_from_functions(
    *,
    features: Mapping[str, Listed],
    actions: Iterable[Action],
    step: Callable[[State, Action], object],
    rewards: Mapping[str, Callable[[State, Action], object]],
    discount: float,
    start: Callable[[], object] = dict,
    sensors: Mapping[str, Mapping[str, object]] | None = None,
    horizon: int | None = None,
    name: str = "model",
    **keys: object,
) -> Model:
    """A model whose states are the product of the features' values, the first varying slowest.

    An *outcome* is a value, {value: chance} or [(value, chance), …]. `start()` and `step(state, action)` return
    {feature: outcome}, in which features are independent, or a list of (such a dict, chance). A feature that is left
    out starts uniform, and keeps its value. A sensor is {"values": […], "reads": function}, where
    `function(next_state, action)` returns an outcome; with no sensors, the model is an MDP. A reward term returns a
    number, or a number and the words for it. `keys` are `caution`, `step_seconds`, `doing` and `groups`.
    """
    entries, readers = _entries(features, "features"), _entries(sensors or {}, "sensors")
    reads = {key: entry.pop("reads", None) for key, entry in readers.items()}
    if bare := [key for key, function in reads.items() if not callable(function)]:
        raise InputError(f'the sensor {bare[0]} needs a function: write {{"values": […], "reads": function}}')
    listed = _in_order(actions, "actions")
    require_distinct(map(name_of, listed), "actions")
    own, sensed = new_features(entries, observed=not readers), new_features(readers) if readers else ()
    variables, measured = (tuple(Variable(one.name, one.values) for one in group) for group in (own, sensed))
    model = Model(
        name, discount, tuple(map(name_of, listed)), variables, own, measured, (), (), (), (), horizon
    )
    wording = {key: {**entry, "values": None} for key, entry in entries.items()}
    model = with_keys(model, {"features": wording, **keys})

    calls = _Calls(model, own, [_held(one, entries[one.name]) for one in own], listed)
    if not isinstance(rewards, Mapping):
        raise InputError('rewards must be a dict from names to functions, such as {"time": time}')
    return validated(
        replace(
            model,
            start=calls.factors("start", start, Role.NOW),
            transitions=calls.factors("step", step, Role.NEXT),
            readings=tuple(
                calls.reading(at, OutcomeRows(one, _held(one, readers[one.name])), reads[one.name])
                for at, one in enumerate(sensed)
            ),
            rewards=tuple(calls.term(str(key), function) for key, function in rewards.items()),
        )
    )


def _entries(given: Mapping[str, Listed], what: str) -> dict[str, dict[str, object]]:
    """Copies, with their values in lists, since those may come from an iterator and are read twice."""
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict from names, not a {type(given).__name__}")
    entries: dict[str, dict[str, object]] = {}
    for key, one in given.items():
        entry = entries[str(key)] = dict(one) if isinstance(one, Mapping) else {"values": one}
        if isinstance(values := entry.get("values"), Iterable) and not isinstance(values, str):
            entry["values"] = _in_order(values, f"values of {key}")
    return entries


def _in_order(given: Iterable[Hashable], what: str) -> list[Hashable]:
    if isinstance(given, set | frozenset):
        raise InputError(f"the {what} are a set, whose order can change from run to run; give a list")
    return list(given.tolist() if isinstance(given, np.ndarray) else given)


def _held(feature: Feature, entry: Mapping[str, object]) -> Sequence[Hashable]:
    """What stands for each value in a state: the object that was listed, or the middle of a bin."""
    values = entry.get("values")
    return values if isinstance(values, list) else middles(feature.bins)


class _Calls:
    """Calls a model's functions, and makes tables of what they return."""

    def __init__(
        self,
        model: Model,
        features: Sequence[Feature],
        held: list[Sequence[Hashable]],
        actions: Sequence[Hashable],
    ) -> None:
        self.model, self.features, self.held = model, features, held
        if (count := model.states * len(actions)) > MAX_CALLS:
            raise InputError(
                f"{model.states:,} states and {len(actions)} actions need {count:,} calls of each function, and "
                f"the limit is {MAX_CALLS:,}; merge some values, or write the model in YAML"
            )
        try:
            self.state: type[State] = namedtuple("State", [one.name for one in features])  # type: ignore[misc]
        except ValueError as error:
            raise InputError(f"a feature's name must be one that can follow `state.`: {error}") from None
        states = [*itertools.starmap(self.state, itertools.product(*held))]
        self.cases: list[Case] = [(state, action) for action in actions for state in states]

    def factors(self, what: str, function: object, made: Role) -> tuple[Factor, ...]:
        """One for each feature if they are always independent, and otherwise one for all."""
        moving = made == Role.NEXT
        outcomes = [OutcomeRows(*pair, spread=moving) for pair in zip(self.features, self.held, strict=True)]
        uniform = [dict.fromkeys(one.values, 1 / len(one.values)) for one in self.features]
        names, distinct = [one.name for one in self.features], dict[Branches, int]()
        known = frozenset(names)

        def rows(given: object, defaults: Sequence[object]) -> tuple[int, ...]:
            given = given._asdict() if isinstance(given, self.state) else given
            if not isinstance(given, (dict, Mapping)):
                raise InputError(f"it returned {str(given)[:80]}; return a dict from features to outcomes")
            if not known.issuperset(given):
                require_known(str(next(key for key in given if key not in known)), names, "a feature")
            return tuple(map(OutcomeRows.number, outcomes, map(given.get, names, defaults)))

        def number(given: object, case: Case) -> int:
            pairs = weighted(given, "the alternatives") if isinstance(given, list) else [(given, 1.0)]
            branches = tuple([(rows(one, case[0] if case else uniform), chance) for one, chance in pairs])
            return distinct.setdefault(branches, len(distinct))

        numbers = np.array(self._results(what, function, number, self.cases if moving else [()]))
        outputs = tuple(Slot(made, at) for at in range(len(names)))
        given = self._slots(Role.NOW) if moving else ()
        if any(len(branches) > 1 for branches in distinct):
            parents, kept = self._needed(given, numbers)
            return (Factor(outputs, parents, joint_table(outcomes, list(distinct))[kept]),)
        columns = np.array([branches[0][0] for branches in distinct])[numbers].T
        needed = [self._needed(given, column) for column in columns]
        return tuple(
            Factor((output,), parents, one.table()[kept])
            for output, one, (parents, kept) in zip(outputs, outcomes, needed, strict=True)
        )

    def reading(self, position: int, outcomes: OutcomeRows, function: object) -> Factor:
        what = f"the sensor {outcomes.feature.name}"
        numbers = self._results(what, function, lambda given, _: outcomes.number(given), self.cases)
        parents, kept = self._needed(self._slots(Role.NEXT), np.array(numbers))
        return Factor((Slot(Role.SENSOR, position),), parents, outcomes.table()[kept])

    def term(self, name: str, function: object) -> RewardTerm:
        says: dict[float, dict[str, None]] = {}
        amounts = self._results(f"the reward {name}", function, partial(_amount, says), self.cases)
        distinct, numbers = np.unique(amounts, return_inverse=True)
        parents, kept = self._needed(self._slots(Role.NOW), numbers)
        worded = {amount: " or ".join(texts) for amount, texts in says.items()}
        return RewardTerm(name, parents, distinct[kept], worded)

    def _results(
        self, what: str, function: object, read: Callable[[object, Case], Result], cases: Sequence[Case]
    ) -> list[Result]:
        if not callable(function):
            raise InputError(f"{what} must be a function, not {str(function)[:80]}")

        results, again = [], np.linspace(0, len(cases) - 1, _REPEATS, dtype=np.int64).tolist()
        try:
            for case in itertools.chain(cases, map(cases.__getitem__, again)):
                results.append(read(function(*case), case))
        except InputError as error:
            raise InputError(f"{_call(what, case)}: {error}") from None
        except Exception as error:
            raise failure(_call(what, case) + ("," if case else ""), error) from error
        for at, repeated in zip(again, results[len(cases) :], strict=True):
            if repeated != results[at]:
                raise InputError(
                    f"{_call(what, cases[at])}: two calls gave different answers; "
                    "return every outcome with its probability, and draw none at random"
                )
        return results[: len(cases)]

    def _slots(self, role: Role) -> tuple[Slot, ...]:
        return (Slot(Role.ACTION), *(Slot(role, at) for at in range(len(self.features))))

    def _needed(self, slots: tuple[Slot, ...], numbers: Ints) -> tuple[tuple[Slot, ...], Ints]:
        """The slots on which the numbers depend, and the numbers over those alone."""
        parents: list[Slot] = []
        for slot in slots:
            along = numbers.reshape(
                math.prod(self.model.shape(tuple(parents))), len(self.model.values(slot)), -1
            )
            if (along == along[:, :1]).all():
                numbers = along[:, 0]
            else:
                parents.append(slot)
        return tuple(parents), numbers.ravel()


def _amount(says: dict[float, dict[str, None]], given: object, _: Case) -> float:
    """Words for an amount of 0 are dropped, so that `-100 * crashed, "a crash"` means what it seems to."""
    amount, text = given if isinstance(given, tuple) and len(given) == 2 else (given, "")
    if not (isinstance(amount, _NUMBERS) and math.isfinite(amount) and isinstance(text, str)):
        raise InputError(
            f"it returned {str(given)[:80]}; return a finite number, or one and the words for it"
        )
    if amount and text:
        says.setdefault(float(amount), {})[text] = None
    return float(amount)


def _call(what: str, case: Case) -> str:
    return f"{what}, given {case[0]} and {case[1]!r}" if case else what
