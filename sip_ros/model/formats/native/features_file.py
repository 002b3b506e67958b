"""The features file, which splits, groups and words the features of a model that another file defines.

The native format shares its sections `groups` and `doing`, and its way of describing a feature.
"""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Model
from sip_ros.model.formats.native.document import Fields, LineError, flag
from sip_ros.model.grouping import feature_named, grouped, product_features, substituted
from sip_ros.model.schema import checked_document
from sip_ros.model.validate import check_feature_name, require_distinct
from sip_ros.model.wording import choices


def read_features(path: Path, model: Model) -> Model:
    with checked_document(path, "features") as document:
        entries = {
            name: Fields(values=entry) if isinstance(entry, list) else entry
            for name, entry in document.get("features", {}).items()
        }
        new = {name: entry for name, entry in entries.items() if "values" in entry or "states" in entry}
        if new:
            with _at(document["features"]):
                model = _split(model, new)
        for name, entry in entries.items():
            with _at(name):
                feature = feature_named(model, name)
            model = substituted(model, [feature], [described(feature, name, entry)])
        return with_groups_and_wording(model, document)


def with_groups_and_wording(model: Model, document: Fields) -> Model:
    groups = document.get("groups")
    for name, entry in groups.items() if isinstance(groups, dict) else ():
        fields = Fields(of=entry) if isinstance(entry, list) else entry
        members = listed_names(fields["of"], f"members of {name}")
        with _at(name):
            model = grouped(model, str(name), members)
            require_distinct((feature.name for feature in model.features), "features")
        group = feature_named(model, name)
        model = substituted(model, [group], [described(group, name, fields)])
    return replace(
        model, doing={**model.doing, **_wording(document.get("doing", {}), model.actions, "an action")}
    )


def described(feature: Feature, name: str, entry: Fields) -> Feature:
    """The feature with the label, wording and observability that its entry gives."""
    with _at(name):
        check_feature_name(name)
    return replace(
        feature,
        observed=flag(entry["observed"]) if "observed" in entry else feature.observed,
        label=str(entry.get("label", feature.label)).strip(),
        says={**feature.says, **_wording(entry.get("says", {}), feature.values, f"a value of {name}")},
    )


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
        str(name): listed_names(entry["values"], f"values of {name}")
        for name, entry in entries.items()
        if "states" not in entry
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
