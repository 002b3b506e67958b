"""The checks with which every reader ends. They go factor by factor, so the number of states is no limit."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Feature, Model, RewardTerm, Role, Slot
from sip_ros.model.wording import case, choices, slot_name

ROW_TOLERANCE = 0.005  # a row this close to 1 was rounded, and is scaled to sum to 1
MAX_REWARD = 1e30  # discounted sums must still fit in single precision
_EXACT = 1e-12  # rows this close keep their bits, so that validating twice changes nothing


class RowError(InputError):
    """A row is not a distribution. A reader that knows where the row was written can add the place."""

    def __init__(self, message: str, factor: Factor, row: int) -> None:
        super().__init__(message)
        self.factor, self.row = factor, row


def validated(model: Model) -> Model:
    """The model with canonical tables whose rows sum to 1, or an InputError that names what is wrong."""
    if problem := time_problem(model.discount, model.horizon):
        raise InputError(problem)
    _check_names(model)
    for feature in model.features:
        _check_feature(model, feature)
    check_only_if(model)
    check_caution(model)
    check_step_seconds(model)
    return replace(
        model,
        discount=float(model.discount),
        start=_chain(model, model.start, Role.NOW, set()),
        transitions=_chain(model, model.transitions, Role.NEXT, {Role.ACTION, Role.NOW}),
        readings=_chain(model, model.readings, Role.SENSOR, {Role.ACTION, Role.NEXT}),
        rewards=tuple(_term(model, term) for term in model.rewards),
    )


def require_distinct(names: Iterable[str], what: str) -> None:
    counts = Counter(names)
    if not counts:
        raise InputError(f"there are no {what}; list at least one")
    if "" in counts:
        raise InputError(f"one of the {what} has an empty name; give it one")
    name, count = counts.most_common(1)[0]
    if count > 1:
        raise InputError(f"{name!r} appears {count} times among the {what}; give each its own name")


def time_problem(discount: float, horizon: int | None) -> str | None:
    if horizon is not None and horizon < 1:
        return f"the horizon is {horizon}; it counts steps, so it must be at least 1"
    if not 0 <= discount <= 1:
        return f"the discount is {discount:g}; it must lie between 0 and 1, such as 0.95"
    return None


def row_problem(chances: Sequence[float]) -> str | None:
    """What keeps some probabilities from being a distribution, worded to follow "the probabilities"."""
    for chance in chances:
        if not chance >= 0:
            return f"include {chance:g}; each must lie between 0 and 1"
    if not any(chances):
        return "are missing or all zero; give some that sum to 1"
    if abs(sum(chances) - 1) > ROW_TOLERANCE + _EXACT:
        return f"sum to {sum(chances):.6g}; make them sum to 1 (within {ROW_TOLERANCE})"
    return None


def _check_names(model: Model) -> None:
    require_distinct(model.actions, "actions")
    require_distinct((variable.name for variable in model.variables), "state variables")
    require_distinct((feature.name for feature in model.features), "features")
    if model.sensors:
        require_distinct((sensor.name for sensor in model.sensors), "sensors")
    if model.rewards:
        require_distinct((term.name for term in model.rewards), "reward terms")
    for variable in (*model.variables, *model.sensors):
        require_distinct(variable.values, f"values of {variable.name}")


def check_feature_name(name: str) -> None:
    if "+" in name:
        raise InputError(f"the feature {name!r} has a '+', which joins names in a subset; rename it")


def require_known(name: str, known: Sequence[str], what: str) -> None:
    if name not in known:
        raise InputError(f"{name!r} is not {what}; {choices(name, known)}")


def check_bins(feature: Feature) -> None:
    if not feature.bins:
        return
    if len(feature.bins) < 2 or not all(low < high for low, high in pairwise(feature.bins)):
        raise InputError(f"the bins of {feature.name} must be two or more rising edges, such as [0, 2, 4]")
    if len(feature.bins) != len(feature.values) + 1:
        raise InputError(
            f"{feature.name} has {len(feature.values)} values, so its bins need {len(feature.values) + 1} "
            f"edges, not {len(feature.bins)}"
        )


def check_only_if(model: Model) -> None:
    known = {feature.name: feature.values for feature in model.features}
    for feature in model.features:
        for name, values in feature.only_if.items():
            require_known(name, list(known), f"a feature on which {feature.name} can depend")
            require_distinct(values, f"values of {name} in the only_if of {feature.name}")
            for value in values:
                require_known(value, known[name], f"a value of {name}")
    try:
        TopologicalSorter({feature.name: feature.only_if for feature in model.features}).prepare()
    except CycleError as error:
        circle = " on ".join(reversed(error.args[1]))
        raise InputError(f"only_if is circular ({circle}); remove one dependence") from None


def check_caution(model: Model) -> None:
    for action, caution in model.caution.items():
        require_known(action, model.actions, "an action")
        if not math.isfinite(caution):
            raise InputError(f"the caution of {action} is {caution:g}; give a finite number")
    if model.caution and (missing := [action for action in model.actions if action not in model.caution]):
        raise InputError(f"caution leaves out {', '.join(missing)}; give a number for every action")


def check_step_seconds(model: Model) -> None:
    if model.step_seconds is not None and not 0 < model.step_seconds < math.inf:
        raise InputError(f"step_seconds is {model.step_seconds:g}; give a time above 0, such as 0.5")


def _check_feature(model: Model, feature: Feature) -> None:
    check_feature_name(feature.name)
    check_bins(feature)
    require_distinct(feature.values, f"values of {feature.name}")
    slots = tuple(Slot(Role.NOW, position) for position in feature.variables)
    _check_slots(model, slots, f"the feature {feature.name}")
    joint, count, codes = math.prod(model.shape(slots)), len(feature.values), feature.codes
    if codes is None and count != joint:
        raise InputError(f"the feature {feature.name} names {count} values, but its variables have {joint}")
    if codes is not None and (codes.shape != (joint,) or codes.min() < 0 or codes.max() >= count):
        raise InputError(f"the feature {feature.name} must give one of its values to each of {joint} states")


def _check_slots(model: Model, slots: tuple[Slot, ...], owner: str) -> None:
    counts = {Role.ACTION: 1, Role.SENSOR: len(model.sensors)}
    for slot in slots:
        if not 0 <= slot.position < counts.get(slot.role, len(model.variables)):
            raise InputError(f"{owner} refers to variable number {slot.position}, which does not exist")
        if slots.count(slot) > 1:
            raise InputError(f"{owner} lists {slot_name(model, slot)} twice; list it once")


def _chain(model: Model, factors: tuple[Factor, ...], made: Role, given: set[Role]) -> tuple[Factor, ...]:
    """Each slot of the role `made` has one factor, which comes after those of its parents."""
    missing = {Slot(made, at) for at in range(len(model.sensors if made == Role.SENSOR else model.variables))}
    for factor in factors:
        _check_slots(model, factor.outputs + factor.parents, "a table")
        owner = _title(model, factor)
        for slot in factor.parents:
            if slot.role not in given and (slot.role != made or slot in missing):
                raise InputError(
                    f"{owner} depends on {slot_name(model, slot)}, which is not known at that point; "
                    "remove the dependence"
                )
        if not factor.outputs or not missing.issuperset(factor.outputs):
            raise InputError(f"{owner} is given twice, or in the wrong section; give it once")
        missing -= set(factor.outputs)
    if missing:
        what = "start distribution" if made == Role.NOW else "table"
        raise InputError(f"there is no {what} for {slot_name(model, min(missing))}; add one")
    return tuple(_distribution(model, factor) for factor in factors)


def _title(model: Model, factor: Factor) -> str:
    names = ", ".join(slot_name(model, slot) for slot in factor.outputs)
    return f"the start of {names}" if any(slot.role == Role.NOW for slot in factor.outputs) else names


def _distribution(model: Model, factor: Factor) -> Factor:
    shape = math.prod(model.shape(factor.parents)), math.prod(model.shape(factor.outputs))
    table = csr_array(factor.table, dtype=np.float64)
    if table.shape != shape:
        raise InputError(f"the table for {_title(model, factor)} has shape {table.shape}, and needs {shape}")
    if not (table.has_canonical_format and table.data.all()):
        table = table.copy()
        table.sum_duplicates()
        table.eliminate_zeros()

    def refusal(row: int) -> RowError:
        problem = row_problem(table.data[table.indptr[row] : table.indptr[row + 1]].tolist())
        where = f" when {case(model, factor.parents, row)}" if factor.parents else ""
        return RowError(f"the probabilities of {_title(model, factor)}{where} {problem}", factor, row)

    if not (table.data > 0).all():
        entry = int(np.argmin(table.data > 0))
        row = int(np.searchsorted(table.indptr, entry, side="right")) - 1
        raise refusal(row)
    counts = np.diff(table.indptr)
    if not counts.all():
        raise refusal(int(np.argmin(counts)))
    with np.errstate(over="ignore"):
        sums = np.add.reduceat(table.data, table.indptr[:-1])
    gaps = np.abs(sums - 1)
    if gaps.max() > ROW_TOLERANCE + _EXACT:
        row = int(np.argmax(gaps > ROW_TOLERANCE + _EXACT))
        raise refusal(row)
    data = table.data
    if gaps.max() > _EXACT:
        data = data / np.repeat(np.where(gaps > _EXACT, sums, 1), counts)
    parts = data, table.indices.astype(np.int32, copy=False), table.indptr.astype(np.int32, copy=False)
    return replace(factor, table=csr_array(parts, shape=shape))


def _term(model: Model, term: RewardTerm) -> RewardTerm:
    owner = f"the reward {term.name}"
    _check_slots(model, term.parents, owner)
    for slot in term.parents:
        if slot.role not in (Role.ACTION, Role.NOW):
            raise InputError(f"{owner} depends on {slot_name(model, slot)}; give its expected value instead")
    values = np.asarray(term.values, np.float64).ravel()
    cases = math.prod(model.shape(term.parents))
    if len(values) != cases:
        raise InputError(f"{owner} has {len(values)} values, and needs {cases}")
    usable = np.abs(values) <= MAX_REWARD
    if not usable.all():
        row = int(np.argmin(usable))
        where = f" when {case(model, term.parents, row)}" if term.parents else ""
        raise InputError(f"{owner} is {values[row]:g}{where}; use a number within ±{MAX_REWARD:g}")
    return replace(term, values=values)
