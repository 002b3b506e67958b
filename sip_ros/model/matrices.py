"""Models from NumPy or SciPy arrays."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse, vstack

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Feature, Model, RewardTerm, Role, Slot, Variable
from sip_ros.model.flat import require_flat_size
from sip_ros.model.formats.native.features_file import with_keys
from sip_ros.model.grouping import feature_named
from sip_ros.model.validate import validated

Matrices: TypeAlias = "ArrayLike | csr_array | Sequence[csr_array]"
"""Dense, or sparse in any of SciPy's formats."""

_ACTION, _NOW, _NEXT, _SENSOR = (Slot(role) for role in Role)


def model_from_arrays(
    transitions: Matrices,
    observations: Matrices | None,
    rewards: Matrices | Mapping[str, Matrices],
    *,
    discount: float,
    start: Matrices | None = None,
    actions: Sequence[str] | None = None,
    features: Mapping[str, Sequence[str] | int | Mapping[str, object]] | None = None,
    observed: Collection[str] = (),
    horizon: int | None = None,
    name: str = "model",
    **keys: object,
) -> Model:
    """A model over A actions, S states and O observations. The arrays are copied.

    `transitions[a][s, s']` and `observations[a][s', o]` are each a 3-D array, a list with a dense or sparse
    matrix per action, or those matrices stacked. One (S, O) matrix serves all actions; None makes an MDP.
    `rewards` is (A, S), or (A, S, S') as the transitions are, or a mapping from term names to such arrays.
    `start` is uniform by default. `features` maps names to values, or to their number, and the states are
    their product with the first varying slowest; `observed` names those that the planner always knows.
    A feature may also be a dict, as in a features file, whose other keys are `keys`: `caution`, `step_seconds`,
    `doing` and `groups`.
    """
    moves = _stacked(transitions, "transitions")
    rows, states = moves.shape
    count = rows // max(states, 1)
    if not count or rows % states or _leading(transitions, count) != count:
        raise InputError(
            "transitions must hold a square (states, states) matrix for each action, action first"
        )
    names = _names(count if actions is None else actions, "a")
    if len(names) != count:
        raise InputError(
            f"actions has {len(names)} names, but transitions has {count} actions; name each once"
        )
    state = Variable("state", _names(states, "s"))
    whole = Feature(state.name, state.values, (0,), observed=observations is None)
    first = np.full(states, 1 / states) if start is None else _dense(start, "start").ravel()
    if len(first) != states:
        raise InputError(f"start has {len(first)} entries; give one for each of the {states} states")
    sensors, readings = _sensing(observations, count, states)
    model = Model(
        name=name,
        discount=discount,
        horizon=horizon,
        actions=names,
        variables=(state,),
        features=(whole,),
        sensors=sensors,
        start=(Factor((_NOW,), (), csr_array(first[None])),),
        transitions=(Factor((_NEXT,), (_ACTION, _NOW), moves),),
        readings=readings,
        rewards=(),
    )
    require_flat_size(model)
    if features:
        entries = {
            key: one if isinstance(one, Mapping) else _names(one, "v") for key, one in features.items()
        }
        model = with_keys(model, {"features": entries})
    seen = [feature_named(model, one) for one in ([observed] if isinstance(observed, str) else observed)]
    marked = tuple(replace(one, observed=True) if one in seen else one for one in model.features)
    model = validated(with_keys(replace(model, features=marked), keys))
    terms = rewards if isinstance(rewards, Mapping) and not issparse(rewards) else {"reward": rewards}
    return validated(replace(model, rewards=tuple(_term(model, str(key), terms[key]) for key in terms)))


def _sensing(
    observations: Matrices | None, actions: int, states: int
) -> tuple[tuple[Variable, ...], tuple[Factor, ...]]:
    if observations is None:
        return (), ()
    table = _stacked(observations, "observations")
    leading = _leading(observations, table.shape[0] // states)
    if leading not in (1, actions) or table.shape[0] != leading * states:
        raise InputError(
            f"observations must have the shape ({actions}, {states}, observations), action first"
        )
    parents = (_ACTION, _NEXT) if leading == actions else (_NEXT,)
    return (Variable("observation", _names(table.shape[1], "o")),), (Factor((_SENSOR,), parents, table),)


def _term(model: Model, name: str, given: Matrices) -> RewardTerm:
    actions, moves = len(model.actions), model.transitions[0].table
    table = _stacked(given, f"rewards ({name})")
    if table.shape == (actions, model.states):
        values = table.toarray().ravel()
    elif table.shape == moves.shape and _leading(given, actions) == actions:
        values = np.asarray(moves.multiply(table).sum(axis=1)).ravel()
    else:
        advice = (
            "; transpose it" if table.shape == (model.states, actions) else ", or one value per transition"
        )
        raise InputError(
            f"rewards ({name}) has the shape {table.shape}, and needs (actions, states) = "
            f"({actions}, {model.states}){advice}"
        )
    return RewardTerm(name, (_ACTION, _NOW), values)


def _sparse_parts(given: Matrices) -> list[Matrices]:
    """The matrices of a list that holds a sparse one; otherwise none."""
    if isinstance(given, Sequence) or (isinstance(given, np.ndarray) and given.dtype == object):
        return list(given) if any(map(issparse, given)) else []
    return []


def _leading(given: Matrices, stacked: int) -> int:
    """How many matrices were given, or `stacked` if they came as one."""
    if parts := _sparse_parts(given):
        return len(parts)
    shape = np.shape(given)
    return shape[0] if len(shape) == 3 else stacked


def _stacked(given: Matrices, what: str) -> csr_array:
    if parts := [_stacked(part, what) for part in _sparse_parts(given)]:
        if len({part.shape for part in parts}) > 1:
            raise InputError(f"the matrices of {what} differ in shape; give each action the same shape")
        return csr_array(vstack(parts, format="csr"))
    array: csr_array = given if issparse(given) else _dense(given, what)
    if array.ndim not in (2, 3) or 0 in array.shape:
        raise InputError(f"{what} has the shape {array.shape}; give a matrix, or one for each action")
    return csr_array(array.reshape((-1, array.shape[-1])), dtype=np.float64, copy=True)


def _dense(given: Matrices, what: str) -> Floats:
    try:
        return np.asarray(csr_array(given).toarray() if issparse(given) else given, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{what} is not a rectangular array of numbers; check the length of each row"
        ) from None


def _names(given: Sequence[str] | int, prefix: str) -> tuple[str, ...]:
    if isinstance(given, int | np.integer):
        return tuple(f"{prefix}{at}" for at in range(given))
    return tuple(map(str, given))
