"""The features file, which splits, groups and words the features of a model that another file defines.

The native format and the models made in Python share its keys.
"""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Model
from sip_ros.model.formats.native.document import Fields, Items, LineError, Node, as_node, flag, number
from sip_ros.model.grouping import feature_named, grouped, product_features, substituted
from sip_ros.model.schema import checked, checked_document
from sip_ros.model.validate import (
    check_bins,
    check_caution,
    check_feature_name,
    check_only_if,
    check_step_seconds,
    require_distinct,
    require_known,
)
from sip_ros.model.wording import choices


def read_features(path: Path, model: Model) -> Model:
    with checked_document(path, "features") as document:
        return _applied(model, document)


def with_keys(model: Model, keys: Mapping[str, object]) -> Model:
    """Apply the keys of a features file, given as Python values."""
    return _applied(model, checked(as_node(keys), "features", "the arguments"))


def new_features(entries: Mapping[str, Mapping[str, object]], observed: bool = False) -> tuple[Feature, ...]:
    """From Python values: a feature for each variable, with only its values, bins and unit as yet."""
    document = checked(as_node({"features": entries}), "features", "the arguments")["features"]
    return tuple(
        Feature(
            str(name),
            value_names(name, entry),
            (at,),
            observed,
            unit=str(entry.get("unit", "")),
            bins=edges(entry),
        )
        for at, (name, entry) in enumerate(document.items())
    )


def _applied(model: Model, document: Fields) -> Model:
    entries = {name: as_entry(entry, "values") for name, entry in document.get("features", {}).items()}
    known = {feature.name for feature in model.features}
    new = {
        name: entry
        for name, entry in entries.items()
        if "values" in entry or "states" in entry or ("bins" in entry and name not in known)
    }
    if new:
        with _at(document["features"]):
            model = _split(model, new)
    return described(model, entries, document)


def described(model: Model, features: Mapping[str, Fields], document: Fields) -> Model:
    """The model with all that only explanations use: wording, bins, conditions, groups, caution and time."""
    for name, entry in features.items():
        model = _with_entry(model, name, entry)
    groups = document.get("groups")
    for name, given in groups.items() if isinstance(groups, dict) else ():
        entry = as_entry(given, "of")
        members = listed_names(entry["of"], f"members of {name}")
        with _at(name):
            model = grouped(model, str(name), members)
        model = _with_entry(model, name, entry)
    if "step_seconds" in document:
        with _at(document["step_seconds"]):
            check_step_seconds(model := replace(model, step_seconds=number(document["step_seconds"])))
    if "caution" in document:
        caution = {str(action): number(text) for action, text in document["caution"].items()}
        with _at(document["caution"]):
            check_caution(model := replace(model, caution=caution))
    return replace(
        model, doing={**model.doing, **_wording(document.get("doing", {}), model.actions, "an action")}
    )


def _with_entry(model: Model, name: str, entry: Fields) -> Model:
    with _at(name):
        check_feature_name(name)
        old = feature_named(model, name)
    new = replace(
        old,
        observed=flag(entry["observed"]) if "observed" in entry else old.observed,
        label=str(entry.get("label", old.label)).strip(),
        says={**old.says, **_wording(entry.get("says", {}), old.values, f"a value of {name}")},
        only_if=_conditions(model, entry["only_if"]) if "only_if" in entry else old.only_if,
        unit=str(entry.get("unit", old.unit)).strip(),
        bins=edges(entry) or old.bins,
    )
    model = substituted(model, [old], [new])
    with _at(entry.get("bins")):
        check_bins(new)
    if "only_if" in entry:
        with _at(entry["only_if"]):
            check_only_if(model)
    return model


def _conditions(model: Model, given: Fields) -> dict[str, tuple[str, ...]]:
    conditions = {}
    for name, wanted in given.items():
        names, negated = condition_names(wanted)
        with _at(name):
            values = feature_named(model, name).values
            for one in names:
                require_known(one, values, f"a value of {name}")
        conditions[str(name)] = tuple(value for value in values if (value in names) != negated)
    return conditions


def condition_names(wanted: Node) -> tuple[list[str], bool]:
    """The values that a condition names, and whether it means all but those."""
    names = wanted["not"] if isinstance(wanted, dict) else wanted
    return names if isinstance(names, list) else [names], isinstance(wanted, dict)


def as_entry(given: Items | Fields, key: str) -> Fields:
    """A list is short for a mapping with that one key."""
    return Fields({key: given}) if isinstance(given, list) else given


def edges(entry: Fields) -> tuple[float, ...]:
    return tuple(number(edge.lower().replace(".inf", "inf")) for edge in entry.get("bins", ()))


def value_names(name: str, entry: Fields) -> tuple[str, ...]:
    """Those listed, or else names such as `2..4` for the bins."""
    if "values" in entry:
        return listed_names(entry["values"], f"values of {name}")
    if "bins" not in entry:
        raise LineError(name, f"{name} has no 'values'; list them, or give the edges of its 'bins'")
    bins = edges(entry)
    names = tuple(f"{low:.12g}..{high:.12g}".replace("e+", "e") for low, high in pairwise(bins))
    with _at(entry["bins"]):
        check_bins(Feature(name, names, (), bins=bins))
    return names


def listed_names(names: Sequence[str], what: str) -> tuple[str, ...]:
    with _at(names):
        require_distinct(names, what)
    return tuple(map(str, names))


@contextmanager
def _at(place: object) -> Iterator[None]:
    try:
        yield
    except LineError:
        raise
    except InputError as error:
        raise LineError(place, str(error)) from None


def _wording(given: Mapping[str, str], known: Sequence[str], what: str) -> dict[str, str]:
    allowed = set(known)
    for name in given:
        if name not in allowed:
            raise LineError(name, f"{name!r} is not {what}; {choices(name, known)}")
    return {str(name): text.strip() for name, text in given.items()}


def _split(model: Model, entries: Mapping[str, Fields]) -> Model:
    """Put new features in the place of the model's one hidden feature."""
    whole, *others = model.hidden or model.features
    if others or whole.codes is not None:
        names = ", ".join(feature.name for feature in model.features)
        raise InputError(f"{model.name} already has features ({names}); only group or word those")
    products = {
        str(name): value_names(name, entry) for name, entry in entries.items() if "states" not in entry
    }
    made = {feature.name: feature for feature in product_features(whole, products)} if products else {}
    parts = [made.get(name) or _by_states(whole, name, entry) for name, entry in entries.items()]
    model = substituted(model, [whole], parts)
    require_distinct((feature.name for feature in model.features), "features")
    return model


def _by_states(whole: Feature, name: str, entry: Fields) -> Feature:
    """A feature whose values list their states. The first value to list a state takes it."""
    values = listed_names(entry.get("values", list(entry["states"])), f"values of {name}")
    numbers = {state: at for at, state in enumerate(whole.values)}
    codes = np.full(len(numbers), -1, np.int32)
    for value, states in reversed(entry["states"].items()):
        if value not in values:
            raise LineError(value, f"{value!r} is not a value of {name}; {choices(value, values)}")
        code = values.index(value)
        for state in states if isinstance(states, list) else [states]:
            codes[_matching(state, numbers)] = code
    if codes.min() < 0:
        missed = whole.values[codes.argmin()]
        raise LineError(name, f"{name} has no value in the state {missed!r}; list it under one of its values")
    return Feature(str(name), values, whole.variables, whole.observed, codes=codes)


def _matching(text: str, numbers: Mapping[str, int]) -> list[int] | slice:
    if text in numbers:
        return [numbers[text]]
    if span := re.fullmatch(r"([0-9]{1,9})(?: *- *([0-9]{1,9}))?", text):
        first, last = int(span[1]), int(span[2] or span[1])
        if not first <= last < len(numbers):
            raise LineError(
                text, f"there are no states {text}; they are numbered from 0 to {len(numbers) - 1}"
            )
        return slice(first, last + 1)
    found = [numbers[state] for state in fnmatch.filter(numbers, text)]
    if not found:
        raise LineError(text, f"no state matches {text!r}; {choices(text, list(numbers))}")
    return found
