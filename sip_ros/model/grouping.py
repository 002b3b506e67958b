"""Changing the players of a model, with its states and their numbering left alone."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Model
from sip_ros.model.flat import feature_codes, strides
from sip_ros.model.validate import check_only_if, require_distinct
from sip_ros.model.wording import choices, phrase

MAX_GROUP_VALUES = 100_000


def feature_named(model: Model, name: str) -> Feature:
    for feature in model.features:
        if feature.name == name:
            return feature
    raise InputError(f"there is no feature {name!r}; {choices(name, [one.name for one in model.features])}")


def grouped(model: Model, name: str, members: Sequence[str]) -> Model:
    """Make several features one, in the place of the earliest. Its values are named like "kerb/crossing"."""
    parts = [feature_named(model, member) for member in members]
    if len({part.observed for part in parts}) > 1:
        raise InputError(f"the group {name} mixes observed and hidden features; leave out the observed ones")
    shape = [len(part.values) for part in parts]
    if math.prod(shape) > MAX_GROUP_VALUES:
        raise InputError(
            f"the group {name} has {math.prod(shape):,} joint values, and the limit is {MAX_GROUP_VALUES:,}; "
            "split it"
        )
    says = {
        "/".join(part.values[at] for part, at in zip(parts, joint, strict=True)): " and ".join(
            phrase(part, at) for part, at in zip(parts, joint, strict=True)
        )
        for joint in itertools.product(*map(range, shape))
    }
    variables, codes = tuple(at for part in parts for at in part.variables), None
    if any(part.codes is not None for part in parts):
        variables = tuple(dict.fromkeys(variables))
        own = tuple(replace(part, variables=tuple(map(variables.index, part.variables))) for part in parts)
        within = replace(model, variables=tuple(model.variables[at] for at in variables), features=own)
        codes = (np.array(strides(shape)) @ feature_codes(within)).astype(np.int32)
    only_if: dict[str, tuple[str, ...]] = {}
    for part in parts:
        for other, values in part.only_if.items():
            if other not in members:
                only_if[other] = tuple(dict.fromkeys(only_if.get(other, ()) + values))
    group = Feature(name, tuple(says), variables, parts[0].observed, says=says, codes=codes, only_if=only_if)
    model = substituted(model, parts, [group])
    restated = (one if one is group else _depending_on_group(one, group, parts) for one in model.features)
    model = replace(model, features=tuple(restated))
    require_distinct((feature.name for feature in model.features), "features")
    check_only_if(model)
    return model


def _depending_on_group(feature: Feature, group: Feature, parts: Sequence[Feature]) -> Feature:
    """The feature with its conditions on the parts restated as one on their group."""
    kept = dict(feature.only_if)
    wanted = [kept.pop(part.name, part.values) for part in parts]
    if len(kept) == len(feature.only_if):
        return feature
    return replace(feature, only_if=kept | {group.name: tuple(map("/".join, itertools.product(*wanted)))})


def product_features(whole: Feature, values: dict[str, tuple[str, ...]]) -> list[Feature]:
    """Features whose joint values, the first varying slowest, are the values of `whole` in order."""
    shape = [len(names) for names in values.values()]
    if math.prod(shape) != len(whole.values):
        raise InputError(
            f"the features have {' × '.join(map(str, shape))} = {math.prod(shape):,} joint values, but there "
            f"are {len(whole.values):,} states; correct the values, or list the states of each"
        )
    numbers = np.arange(len(whole.values), dtype=np.int32)
    return [
        Feature(name, names, whole.variables, whole.observed, codes=numbers // stride % len(names))
        for (name, names), stride in zip(values.items(), strides(shape), strict=True)
    ]


def substituted(model: Model, old: Sequence[Feature], new: Sequence[Feature]) -> Model:
    first = min(map(model.features.index, old))
    rest = (feature for feature in model.features[first:] if feature not in old)
    return replace(model, features=(*model.features[:first], *new, *rest))
