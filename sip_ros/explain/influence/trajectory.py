"""A recorded trajectory: checked step by step against the model, and what hindsight says of its states."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.arrays import Floats, Indices, Ints, Singles
from sip_ros.errors import InputError
from sip_ros.explain.belief import HOME, WEIGHTS, admitted, as_beliefs, describe_fault
from sip_ros.explain.value.probed import NO_TRUTHS
from sip_ros.jit import kernel
from sip_ros.model.factored import Feature, Variable
from sip_ros.model.flat import flatten
from sip_ros.model.wording import choices, spelled
from sip_ros.solve.problem import Motion, motion_of, rows_of
from sip_ros.tables.packed import Packed


class Trajectory(NamedTuple):
    beliefs: Floats
    admitted: Singles
    actions: Ints
    readings: Ints  # the joint sensor value that led to each step, or −1
    homes: Indices


class Sensing(NamedTuple):
    starts: Indices
    readings: Indices
    chances: Floats
    home_of: Indices


def place(step: int) -> str:
    return f"step {step + 1} (steps[{step}])"


def read_steps(packed: Packed, steps: Sequence[Mapping[str, object]]) -> Trajectory:
    if not isinstance(steps, Sequence) or isinstance(steps, str) or not steps:
        raise InputError(
            'a trajectory needs a list of steps, each like {"belief": [0.5, 0.5], "action": "wait"}'
        )
    model, count = packed.model, len(steps)
    beliefs, actions, readings = (
        np.empty((count, model.states)),
        np.empty(count, np.int64),
        np.full(count, -1),
    )
    observed = [feature for feature in model.features if feature.observed]
    stated = np.full((count, len(observed)), -1)
    action_of = {name: k for k, name in enumerate(model.actions)}
    known: dict[str, tuple[int, list[int]]] = {}
    for t, step in enumerate(steps):
        try:
            if not isinstance(step, Mapping) or "belief" not in step or "action" not in step:
                raise InputError('it needs a "belief" and an "action"')
            beliefs[t] = _belief(step["belief"], packed)
            action = spelled(str(step["action"]), model.actions)
            if action not in action_of:
                raise InputError(f"unknown action {action!r}: {choices(action, model.actions)}")
            actions[t] = action_of[action]
            if (seen := step.get("observation")) is not None:
                if (key := str(seen)) not in known:
                    known[key] = _observation(seen, model.sensors, observed)
                readings[t], stated[t] = known[key]
        except InputError as error:
            raise InputError(f"{place(t)}: {error}") from None
    checked = admitted(packed.homes, beliefs)
    homes = checked[:, HOME].astype(np.int32)
    for t in np.flatnonzero(homes < 0)[:1]:
        raise InputError(f"{place(t)}: {describe_fault(beliefs[t], packed)}")
    shown = packed.observed.T[packed.homes.members[packed.homes.bounds[homes]]]
    for t, k in np.argwhere((stated >= 0) & (stated != shown))[:1]:
        name, values = observed[k].name, observed[k].values
        raise InputError(
            f"{place(t)}: the observation is impossible: it has {name}={values[stated[t, k]]}, "
            f"but the belief has {name}={values[shown[t, k]]}"
        )
    if not model.sensors:
        readings[:] = 0
    return Trajectory(beliefs, checked, actions, readings, homes)


def _belief(given: object, packed: Packed) -> Floats:
    belief = as_beliefs(cast(ArrayLike, given), packed)
    if belief.ndim != 1:
        raise InputError("its belief must be one list of numbers")
    return belief


def _observation(
    seen: object, sensors: Sequence[Variable], observed: Sequence[Feature]
) -> tuple[int, list[int]]:
    """The joint sensor value, and the value of each observed feature, or −1 where it is not given."""
    if not isinstance(seen, Mapping):
        if len(sensors) != 1:
            raise InputError(f"its observation must name each sensor: {', '.join(s.name for s in sensors)}")
        seen = {sensors[0].name: seen}
    values = {part.name: part.values for part in observed} | {part.name: part.values for part in sensors}
    for name, value in seen.items():
        if name not in values:
            raise InputError(
                f"unknown sensor {name!r} in the observation: {choices(str(name), list(values))}"
            )
        if str(value) not in values[name]:
            raise InputError(f"{name} has no value {value!r}: {choices(str(value), values[name])}")
    reading = 0
    for sensor in sensors:
        if sensor.name not in seen:
            raise InputError(f"the observation lacks {sensor.name}: give every sensor")
        reading = reading * len(sensor.values) + sensor.values.index(str(seen[sensor.name]))
    return reading, [
        part.values.index(str(seen[part.name])) if part.name in seen else -1 for part in observed
    ]


def truths(packed: Packed, trajectory: Trajectory, hindsight: bool) -> Singles:
    """D_t, by the rows of each home: with hindsight, a belief weighed by all that was observed after it.

    Without, it is the belief itself, and there are no rows.
    """
    beliefs, missing = trajectory.beliefs, np.flatnonzero(trajectory.readings[1:] < 0)
    if hindsight and len(missing):
        raise InputError(f'{place(1 + missing[0])} has no "observation", which hindsight needs')
    if len(missing) == len(beliefs) - 1:
        return NO_TRUTHS
    flat = flatten(packed.model)
    sensing = Sensing(*rows_of(flat.sensing), packed.homes.block_of)
    smoothed = np.maximum(beliefs, 0)
    for carry in (False, True)[: 1 + hindsight]:
        if t := _weigh(motion_of(flat), sensing, trajectory, carry, smoothed):
            action = packed.outline.actions[trajectory.actions[t - 1]]
            what = "observations from here on are" if carry else "observation is"
            raise InputError(
                f"{place(t)}: the model says that the {what} impossible after {action!r} at the belief before: "
                "check that each step has the observation that led to it, and that none is missing"
            )
    if not hindsight:
        return NO_TRUTHS
    rows = packed.homes.bounds[trajectory.homes][:, None] + np.arange(trajectory.admitted.shape[1] - WEIGHTS)
    local = np.take_along_axis(smoothed, packed.homes.members.take(rows, mode="clip"), axis=1)
    return np.ascontiguousarray(local * (trajectory.admitted[:, WEIGHTS:] > 0), np.float32)


@kernel
def _weigh(motion: Motion, sensing: Sensing, trajectory: Trajectory, carry: bool, smoothed: Floats) -> int:
    """The backward pass. Without `carry` it looks one step ahead, and only tests. Returns a step that cannot be."""
    steps, states = smoothed.shape
    later, seen = np.ones(states), np.empty(states)
    impossible = 0
    for t in range(steps - 1, 0, -1):
        if trajectory.readings[t] < 0:
            continue
        origin = trajectory.actions[t - 1] * states
        for state in range(states):
            seen[state] = 0.0
            if sensing.home_of[state] == trajectory.homes[t]:
                for e in range(sensing.starts[origin + state], sensing.starts[origin + state + 1]):
                    if sensing.readings[e] == trajectory.readings[t]:
                        seen[state] = sensing.chances[e] * (later[state] if carry else 1.0)
        total = top = 0.0
        for state in range(states):
            later[state] = 0.0
            for k in range(motion.starts[origin + state], motion.starts[origin + state + 1]):
                later[state] += motion.chances[k] * seen[motion.targets[k]]
            total, top = total + smoothed[t - 1, state] * later[state], max(top, later[state])
        if total == 0 or math.isnan(total):
            impossible = t
            if carry:
                break
        elif carry:
            for state in range(states):
                smoothed[t - 1, state] *= later[state] / total
                later[state] /= top
    return impossible
