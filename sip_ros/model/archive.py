"""A model as JSON and plain arrays, for storing without pickle, and the hash that identifies it."""

import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Feature, Model, RewardTerm, Role, Slot, Variable

VERSION = 1
Stored = dict[str, Any]
"""JSON, as read back from a file."""
Pool = NDArray[np.float64 | np.int32]
_GROUPS = ("start", "transitions", "readings")


def to_arrays(model: Model) -> tuple[Stored, dict[str, Pool]]:
    """A header and three arrays. The header places each table in them as [first, end]."""
    pools: dict[str, list[Pool]] = {"numbers": [], "indices": [], "codes": []}

    def put(pool: str, array: Pool) -> list[int]:
        first = sum(map(len, pools[pool]))
        pools[pool].append(array)
        return [first, first + len(array)]

    def factor(one: Factor) -> Stored:
        return {
            "outputs": _spelled(one.outputs),
            "parents": _spelled(one.parents),
            "shape": list(map(int, one.table.shape)),
            "data": put("numbers", one.table.data),
            "indices": put("indices", one.table.indices),
            "indptr": put("indices", one.table.indptr),
        }

    header = {
        "version": VERSION,
        "name": model.name,
        "discount": model.discount,
        "horizon": model.horizon,
        "actions": list(model.actions),
        "doing": dict(model.doing),
        "step_seconds": model.step_seconds,
        "caution": dict(model.caution),
        "variables": [{"name": one.name, "values": list(one.values)} for one in model.variables],
        "sensors": [{"name": one.name, "values": list(one.values)} for one in model.sensors],
        "features": [
            {
                "name": one.name,
                "values": list(one.values),
                "variables": list(map(int, one.variables)),
                "observed": bool(one.observed),
                "label": one.label,
                "says": dict(one.says),
                "only_if": {name: list(values) for name, values in one.only_if.items()},
                "unit": one.unit,
                "bins": [str(float(edge)) for edge in one.bins],  # JSON has no infinity
                "codes": None if one.codes is None else put("codes", one.codes),
            }
            for one in model.features
        ],
        **{group: [factor(one) for one in getattr(model, group)] for group in _GROUPS},
        "rewards": [
            {
                "name": one.name,
                "parents": _spelled(one.parents),
                "values": put("numbers", np.ravel(one.values)),
                "says": [[float(value), text] for value, text in one.says.items()],
            }
            for one in model.rewards
        ],
    }
    types = {"numbers": "<f8", "indices": "<i4", "codes": "<i4"}
    return header, {pool: np.concatenate(pools[pool] or [np.empty(0)]).astype(types[pool]) for pool in pools}


def from_arrays(header: Stored, arrays: Mapping[str, Pool]) -> Model:
    """The inverse of `to_arrays`. Keys that earlier releases did not write take their defaults."""
    try:
        if header["version"] == VERSION:
            return _restore(header, arrays)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"the stored model is damaged ({error!r}); build the file again") from None
    raise InputError(
        f"the stored model has format {header['version']}, and this sip_ros reads format {VERSION}; "
        "build the file again"
    )


def model_hash(model: Model) -> str:
    """Sixteen hex digits that change with the model's meaning or numbering.

    They ignore all that only explanations use (its name, wording, bins, `only_if`, `caution`, `step_seconds` and
    the names of reward terms), and the order of tables and of their parents. Numbers count to single precision,
    so the last bits of a renormalised row change nothing.
    """
    parts = [_factor_digest(model, one) for group in _GROUPS for one in getattr(model, group)]
    for term in model.rewards:
        values = np.ravel(term.values)[_sorted_rows(model, term.parents)]
        parts.append(_digest(_spelled(tuple(sorted(term.parents))), (values + 0.0).astype("<f4")))
    features = [
        _digest(
            [one.name, one.values, list(map(int, one.variables)), bool(one.observed)],
            *([] if one.codes is None else [one.codes.astype("<i4")]),
        )
        for one in model.features
    ]
    names = [[(one.name, one.values) for one in group] for group in (model.variables, model.sensors)]
    return _digest([f"{model.discount:.9g}", model.horizon, model.actions, names, features, sorted(parts)])


def _restore(header: Stored, arrays: Mapping[str, Pool]) -> Model:
    from scipy.sparse import csr_array

    numbers, indices = np.asarray(arrays["numbers"], np.float64), arrays["indices"]
    codes = np.asarray(arrays["codes"], np.int32)

    def factor(one: Stored) -> Factor:
        parts = numbers[slice(*one["data"])], indices[slice(*one["indices"])], indices[slice(*one["indptr"])]
        table = csr_array(parts, shape=tuple(one["shape"]))
        table.check_format()
        return Factor(_slots(one["outputs"]), _slots(one["parents"]), table)

    def feature(one: Stored) -> Feature:
        own = None if one["codes"] is None else codes[slice(*one["codes"])]
        named = one["name"], tuple(one["values"]), tuple(one["variables"])
        return Feature(
            *named,
            one["observed"],
            one["label"],
            dict(one["says"]),
            own,
            only_if={name: tuple(values) for name, values in one.get("only_if", {}).items()},
            unit=one.get("unit", ""),
            bins=tuple(map(float, one.get("bins", ()))),
        )

    return Model(
        name=header["name"],
        discount=header["discount"],
        horizon=header["horizon"],
        actions=tuple(header["actions"]),
        doing=dict(header["doing"]),
        step_seconds=header.get("step_seconds"),
        caution=dict(header.get("caution", {})),
        variables=tuple(Variable(one["name"], tuple(one["values"])) for one in header["variables"]),
        sensors=tuple(Variable(one["name"], tuple(one["values"])) for one in header["sensors"]),
        features=tuple(map(feature, header["features"])),
        start=tuple(map(factor, header["start"])),
        transitions=tuple(map(factor, header["transitions"])),
        readings=tuple(map(factor, header["readings"])),
        rewards=tuple(
            RewardTerm(one["name"], _slots(one["parents"]), numbers[slice(*one["values"])], dict(one["says"]))
            for one in header["rewards"]
        ),
    )


def _spelled(slots: tuple[Slot, ...]) -> list[tuple[str, int]]:
    return [(Role(slot.role).name.lower(), int(slot.position)) for slot in slots]


def _slots(spelled: list[tuple[str, int]]) -> tuple[Slot, ...]:
    return tuple(Slot(Role[str(role).upper()], position) for role, position in spelled)


def _sorted_rows(model: Model, parents: tuple[Slot, ...]) -> Ints:
    """A table's rows in the order that they would have with its parents sorted."""
    varying = tuple(slot for slot in parents if len(model.values(slot)) > 1)
    shape = model.shape(varying)
    order = [varying.index(slot) for slot in sorted(varying)]
    return np.arange(math.prod(shape)).reshape(shape).transpose(order).ravel()


def _factor_digest(model: Model, factor: Factor) -> str:
    parents, table = tuple(sorted(factor.parents)), factor.table
    if parents != factor.parents:
        table = table[_sorted_rows(model, factor.parents)]
    arrays = table.indptr.astype("<i4"), table.indices.astype("<i4"), table.data.astype("<f4")
    return _digest([_spelled(factor.outputs), _spelled(parents)], *arrays)


def _digest(description: object, *arrays: Pool) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for array in arrays:
        digest.update(array.data)
    return digest.hexdigest()[:16]
