"""From values given by name, {"light": "red"}, to a state or a belief. The rest is as at the start."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from sip_ros.arrays import Floats, Indices
from sip_ros.errors import InputError
from sip_ros.model import wording
from sip_ros.model.factored import Feature, Model, Role, Slot
from sip_ros.model.flat import flatten
from sip_ros.solve.mdp.elimination import Partial, outcomes, plan_stages

Named: TypeAlias = Mapping[str, str]
CERTAIN = 1e-4


def start_states(model: Model, variables: Sequence[int]) -> Indices:
    """The joint values that these variables can have at the start, a row each."""
    wanted = [Slot(Role.NOW, variable) for variable in variables]
    return outcomes(model, plan_stages(model, model.start, wanted), Partial(1, {}), wanted)


def named_state(model: Model, named: Named) -> Indices:
    """The value of each variable, found without listing the states."""
    given = _values(model, named)
    state = np.zeros(len(model.variables), np.int32)
    for variables in dict.fromkeys(feature.variables for feature in model.features):
        shape = [len(model.variables[variable].values) for variable in variables]
        features = [feature for feature in model.features if feature.variables == variables]
        fits = np.arange(math.prod(shape))
        for feature in features:
            if feature in given:
                fits = fits[(fits if feature.codes is None else feature.codes[fits]) == given[feature]]
        missing = [feature.name for feature in features if feature not in given]
        if missing:
            fits = np.intersect1d(fits, np.ravel_multi_index(tuple(start_states(model, variables).T), shape))
        if len(fits) != 1:
            if missing:
                raise InputError(
                    f"the state needs a value for {', '.join(missing)}: the start does not fix it"
                )
            raise InputError(f"{len(fits)} states have these values of {', '.join(f.name for f in features)}")
        state[list(variables)] = np.unravel_index(fits[0], shape)
    return state


def named_belief(model: Model, named: Named) -> Floats:
    """Certain of the named values; the other features keep their joint distribution at the start."""
    given, flat = _values(model, named), flatten(model)
    fits, rest = np.ones(model.states, np.bool_), np.zeros(model.states, np.int64)
    for feature, codes in zip(model.features, flat.codes, strict=True):
        if feature in given:
            fits &= codes == given[feature]
        else:
            rest = rest * len(feature.values) + codes
    rest = np.unique(rest, return_inverse=True)[1]
    belief = fits * np.bincount(rest, flat.start)[rest]
    if not belief.any():
        raise InputError("no state has these values together with the start's others; name every feature")
    return np.asarray(belief / belief.sum())


def certain_state(model: Model, belief: Sequence[float]) -> Indices:
    """The one state that an MDP's belief allows."""
    require_length(model, belief)
    likeliest = int(np.argmax(belief))
    if not np.allclose(belief, np.arange(len(belief)) == likeliest, rtol=0, atol=CERTAIN):
        raise InputError(
            f"every feature of {model.name} is observed, so its belief is 1 for one state and 0 for the others"
        )
    return np.array(np.unravel_index(likeliest, [len(one.values) for one in model.variables]), np.int32)


def require_length(model: Model, belief: Sequence[float]) -> None:
    if len(belief) != model.states:
        raise InputError(
            f"the belief has {len(belief)} probabilities, but {model.name} has {model.states:,} states; "
            "give one for each, or name the values with --state"
        )


def state_names(model: Model, state: Indices) -> dict[str, str]:
    names = {}
    for feature in model.features:
        shape = [len(model.variables[variable].values) for variable in feature.variables]
        joint = int(np.ravel_multi_index(tuple(state[list(feature.variables)]), shape))
        names[feature.name] = feature.values[joint if feature.codes is None else feature.codes[joint]]
    return names


def _values(model: Model, named: Named) -> dict[Feature, int]:
    features = {feature.name: feature for feature in model.features}
    given = {}
    for name, value in named.items():
        if name not in features:
            raise InputError(
                f"the state names no feature {name!r}; {wording.choices(str(name), list(features))}"
            )
        known = features[name].values
        if str(value) not in known:
            raise InputError(f"{name} has no value {value!r}; {wording.choices(str(value), known)}")
        given[features[name]] = known.index(str(value))
    return given
