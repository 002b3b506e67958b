"""The better sensing that can be made of any model: a sensor with half its errors, or a feature always known."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats
from sip_ros.model.factored import Factor, Model, Role
from sip_ros.model.validate import validated
from sip_ros.model.wording import slot_name

_TIE = 1e-9


def upgrades(model: Model) -> Iterator[Model]:
    """Each is named for its change."""
    for at, factor in enumerate(model.readings):
        if (better := _with_half_the_errors(model, factor)) is not None:
            name = " and ".join(slot_name(model, slot) for slot in factor.outputs)
            readings = (*model.readings[:at], better, *model.readings[at + 1 :])
            yield validated(replace(model, name=f"{name} with half its errors", readings=readings))
    for known in model.hidden:
        features = tuple(replace(one, observed=True) if one is known else one for one in model.features)
        yield replace(model, name=f"{known.name} always known", features=features)


def _with_half_the_errors(model: Model, factor: Factor) -> Factor | None:
    """Half of each case's chance moves to its right reading. None if that changes nothing."""
    hidden = {variable for feature in model.hidden for variable in feature.variables}
    unknown = [slot.role == Role.NEXT and slot.position in hidden for slot in factor.parents]
    shape = model.shape(factor.parents)
    # A row for each setting that the planner knows, such as the action; along it, the cases to be told apart.
    cases = np.arange(factor.table.shape[0]).reshape(shape).transpose(np.argsort(unknown, kind="stable"))
    old = factor.table.toarray()
    new = old.copy()
    for rows in cases.reshape(-1, np.prod(shape, where=unknown, dtype=int)):
        kinds, kind = np.unique(old[rows], axis=0, return_inverse=True)
        if len(kinds) > 1:
            new[rows] = (old[rows] + _right_readings(kinds)[kind.ravel()]) / 2
    return None if np.allclose(old, new, rtol=0, atol=_TIE) else replace(factor, table=csr_array(new))


def _right_readings(cases: Floats) -> Floats:
    """In each case, the reading that it makes likelier by most than the mean case does; of several, the likeliest.

    The likeliest alone would be wrong for a detector that misses more often than not. A case in which all
    readings are alike is blind, and stays so.
    """
    excess = cases - cases.mean(axis=0)
    is_blind = np.ptp(cases, axis=1, keepdims=True) <= _TIE
    chances = cases * (is_blind | (excess >= excess.max(axis=1, keepdims=True) - _TIE))
    chances = np.where(chances.any(axis=1, keepdims=True), chances, cases)
    right = chances >= chances.max(axis=1, keepdims=True) - _TIE
    return np.asarray(right / right.sum(axis=1, keepdims=True))
