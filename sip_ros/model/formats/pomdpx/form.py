"""A model restated in the terms that POMDPX has: one output per factor, and whole variables observed."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sip_ros.model.factored import Factor, Feature, Model, RewardTerm, Role, Slot, Variable
from sip_ros.model.flat import flatten, term_rewards
from sip_ros.model.mixed import mixed_states, split_variables

ACTION = Slot(Role.ACTION)


def with_revealing_sensors(model: Model) -> Model:
    """An observed feature that is only an aspect of its variables becomes a sensor that never errs."""
    sensors, readings = list(model.sensors), list(model.readings)
    for feature in model.features:
        if feature.observed and feature.codes is not None:
            count = len(feature.codes)
            parts = np.ones(count), feature.codes, np.arange(count + 1)
            parents = tuple(Slot(Role.NEXT, position) for position in feature.variables)
            table = csr_array(parts, shape=(count, len(feature.values)))
            readings.append(Factor((Slot(Role.SENSOR, len(sensors)),), parents, table))
            sensors.append(Variable(feature.name, feature.values))
    return replace(model, sensors=tuple(sensors), readings=tuple(readings))


def appl_reads(model: Model) -> bool:
    """Within one step, APPL lets only an observed variable be a parent, and only of a hidden one."""
    observed = split_variables(model).observed
    for factor in (*model.start, *model.transitions, *model.readings):
        role = factor.outputs[0].role
        for index, output in enumerate(factor.outputs):
            parents = [slot for slot in factor.parents + factor.outputs[:index] if slot.role == role]
            if parents and (role == Role.SENSOR or output.position in observed):
                return False
            if any(parent.position not in observed for parent in parents):
                return False
    return True


def merged(model: Model) -> Model:
    """The same problem with one observed variable, one hidden and one sensor, numbered as APPL would."""
    flat, states = flatten(model), mixed_states(model).ravel()
    groups = dict(zip(("observed", "hidden"), split_variables(model), strict=True))
    variables = tuple(
        _joint(name, [model.variables[at] for at in group]) for name, group in groups.items() if group
    )
    now, after = (tuple(Slot(role, at) for at in range(len(variables))) for role in (Role.NOW, Role.NEXT))
    rows = (np.arange(len(model.actions))[:, None] * len(states) + states).ravel()
    readings = [Factor((Slot(Role.SENSOR),), (ACTION, *after), flat.sensing[rows])] if model.sensors else []
    return replace(
        model,
        variables=variables,
        features=tuple(
            Feature(one.name, one.values, (at,), one.name == "observed") for at, one in enumerate(variables)
        ),
        sensors=(_joint("reading", list(model.sensors)),) if model.sensors else (),
        start=(Factor(now, (), csr_array(flat.start[None, states])),),
        transitions=(Factor(after, (ACTION, *now), flat.transition[rows][:, states]),),
        readings=tuple(readings),
        rewards=tuple(
            RewardTerm(term.name, (ACTION, *now), term_rewards(model, term)[:, states].ravel())
            for term in model.rewards
        ),
    )


def _joint(name: str, parts: list[Variable]) -> Variable:
    return Variable(name, tuple(map("/".join, itertools.product(*(part.values for part in parts)))))


def single_outputs(model: Model, factor: Factor) -> Iterator[Factor]:
    """By the chain rule. A row whose condition cannot happen is left empty."""
    if len(factor.outputs) == 1:
        yield factor
        return
    entries, sizes = factor.table.tocoo(), model.shape(factor.outputs)
    cells = entries.row.astype(np.int64) * math.prod(sizes) + entries.col
    for index, output in enumerate(factor.outputs):
        where = np.divmod(cells // math.prod(sizes[index + 1 :]), sizes[index])
        height = entries.shape[0] * math.prod(sizes[:index])
        table = csr_array((entries.data, where), shape=(height, sizes[index]))
        table.data /= np.repeat(table @ np.ones(sizes[index]), np.diff(table.indptr))
        yield Factor((output,), factor.parents + factor.outputs[:index], table)
