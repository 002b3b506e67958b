"""How far a belief is from what its model predicted: KL(belief ‖ prediction), in bits.

The prediction is from the belief of the step before, conditioned on the new observed values, under the action
that fits best: the one that an instance names may not be the one executed.

How many bits are too many depends on the model's sensors. So a belief is *unexplained* where it is also far from
what the model's own filter would believe, after any action and any reading. That filter is never unexplained.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints, Singles
from sip_ros.explain.belief import HOME, WEIGHTS
from sip_ros.explain.loops import few, unsigned
from sip_ros.explain.value.handle import Handle, content, wrap
from sip_ros.jit import inlined, inner, kernel
from sip_ros.model.flat import Flat
from sip_ros.solve.vectors.blocks import Blocks

IMPOSSIBLE = 30.0  # bits that stand for a chance of zero
_NO_CHANCE, _TINY = 2.0**-IMPOSSIBLE, 1e-300
_LEAST_UNEXPLAINED = 0.5  # bits; rounding and the noise of particles stay under it
_SLIGHT = 0.002  # a chance that some hundred particles can miss, and which so cannot be told from none


class Surprises(NamedTuple):
    """A row per belief. One that does not follow another by a step, or repeats it, has none."""

    bits: Floats
    unexplained: Flags

    @classmethod
    def none(cls, beliefs: int) -> "Surprises":
        return cls(np.zeros(beliefs), np.zeros(beliefs, np.bool_))


class _ByActionAndState(NamedTuple):
    """A sparse array with a row a·S + s."""

    first: Indices
    columns: Indices
    chances: Floats


class _FilterArrays(NamedTuple):
    homes: Blocks
    transition: _ByActionAndState
    sensing: _ByActionAndState
    sensed_bits: Floats  # of each of its chances, above those of none
    readings: int
    acts: Flags  # per home; what follows one in which nothing acts is a new task


class Predictor:
    def __init__(self, flat: Flat, homes: Blocks, acts: Flags) -> None:
        transition, sensing = (
            _ByActionAndState(array.indptr.astype(np.int32), array.indices.astype(np.int32), array.data)
            for array in (flat.transition, flat.sensing)
        )
        bits = np.log2(np.maximum(sensing.chances, _TINY) / _NO_CHANCE)
        self._handle = wrap(_FilterArrays(homes, transition, sensing, bits, flat.sensing.shape[1], acts))

    def surprises(self, admitted: Singles, slots: Ints, steps: Ints, latest: Singles) -> Surprises:
        """Each belief comes some `steps` after its slot's row of `latest`, and replaces it unless that is none.

        The beliefs are as an answer's `state` has them. A row of zeros is no belief.
        """
        return Surprises(*_surprises(self._handle, admitted, slots, steps, latest))


@inlined
def _predict(model: _FilterArrays, offset: int, origin: int, before: Singles, home: int, out: Floats) -> bool:
    """By the rows of the new home. False if this action cannot lead there."""
    homes, (first, states, chances), total = model.homes, model.transition, 0.0
    states_before = homes.members[homes.bounds[origin] : homes.bounds[origin + 1]]
    for row in few(0, len(out)):
        out[row] = 0.0
    for row in few(0, len(states_before)):
        at = unsigned(offset + states_before[row])
        for entry in few(first[at], first[at + unsigned(1)] if before[row] else 0):
            state = unsigned(states[entry])
            if homes.block_of[state] == home:
                out[unsigned(homes.row_of[state])] += before[row] * chances[entry]
                total += before[row] * chances[entry]
    for row in range(len(out) if total > 0 else 0):
        out[row] /= total
    return total > 0


@inlined
def _divergence(belief: Singles, predicted: Floats) -> float:
    bits = 0.0
    for row in few(0, len(predicted)):
        if belief[row] > 0:
            bits += belief[row] * np.log2(belief[row] / max(predicted[row], _NO_CHANCE))
    return bits


@inner
def _most_by_a_reading(
    model: _FilterArrays, offset: int, home: int, belief: Singles, predicted: Floats, sums: Floats
) -> float:
    """KL(belief ‖ prediction) − KL(belief ‖ posterior) = E[log2 Z(o | s)] − log2 P(o), at the best o or none.

    `sums` is zero, and is left so.
    """
    homes, (first, readings, chances), most = model.homes, model.sensing, 0.0
    for is_summed in (False, True):
        for row in few(0, len(predicted)):
            at = offset + homes.members[homes.bounds[home] + row]
            for entry in few(first[at], first[at + 1] if predicted[row] or belief[row] else 0):
                reading = unsigned(readings[entry])
                if not is_summed:
                    sums[reading, 0] += predicted[row] * chances[entry]
                    sums[reading, 1] += belief[row] * model.sensed_bits[entry]
                    continue
                if sums[reading, 0] > 0:
                    most = max(most, sums[reading, 1] + np.log2(_NO_CHANCE / sums[reading, 0]))
                sums[reading, 0] = sums[reading, 1] = 0.0
    return most


@kernel
def _surprises(
    held: Handle, admitted: Singles, slots: Ints, steps: Ints, latest: Singles
) -> tuple[Floats, Flags]:
    model: _FilterArrays = content(held)
    homes, states, width = model.homes, len(model.homes.members), admitted.shape[1]
    before, space, sums = (
        np.empty(width - WEIGHTS, np.float32),
        np.empty(width),
        np.zeros((model.readings, 2)),
    )
    bits, unexplained = np.zeros(len(admitted)), np.zeros(len(admitted), np.bool_)
    for k in range(len(admitted)):
        if steps[k] == 0:
            continue
        slot, home, after = unsigned(slots[k]), int(admitted[k, HOME]), admitted[k, WEIGHTS:]
        origin, is_any = int(latest[slot, HOME]), False
        is_new, latest[slot, HOME] = origin != home, home
        for row in range(len(before)):
            before[row], latest[slot, WEIGHTS + row] = latest[slot, WEIGHTS + row], after[row]
            is_new, is_any = is_new | (before[row] != after[row]), is_any | (before[row] > 0)
        if not (is_new and is_any and steps[k] == 1 and min(origin, home) >= 0 and model.acts[origin]):
            continue
        predicted = space[: homes.bounds[home + 1] - homes.bounds[home]]
        bits[k], unexplained[k], floor = IMPOSSIBLE, True, min(_SLIGHT, 0.25 / len(predicted))
        for offset in range(0, len(model.transition.first) - 1, states):
            if _predict(model, offset, origin, before, home, predicted):
                found = _divergence(after, predicted)
                bits[k] = min(bits[k], max(found, 0.0))
                if unexplained[k] and found > _LEAST_UNEXPLAINED:
                    found -= _most_by_a_reading(model, offset, home, after, predicted, sums)
                if unexplained[k] and found > _LEAST_UNEXPLAINED:  # the belief before may have been particles
                    for row in range(len(predicted)):
                        predicted[row] = max(predicted[row], floor)
                    found = _divergence(after, predicted)
                    found -= _most_by_a_reading(model, offset, home, after, predicted, sums)
                unexplained[k] &= found > _LEAST_UNEXPLAINED
    return bits, unexplained
