"""The forward-backward kernel: how often each move and each reading is expected to have happened in some tracks.

It carries only the states that agree with a row's labels, so the more is labelled, the faster it is. A state's
values are packed into the bits of one number, and agree with a row if `code & MASK == VALUE`; so do readings.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.advise.fit.tracks import BEGINS, RESUMES
from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.jit import inlined, inner, lean

STATE_MASK, STATE_VALUE, READING_MASK, READING_VALUE, ACTION, FOLLOWS = range(6)  # the columns of evidence
_LEAST = 1e-100  # a possible state keeps this chance, however long the evidence has been against it


class CountedTable(NamedTuple):
    """Compressed rows, and the expected count of each entry."""

    starts: Indices
    columns: Ints
    chances: Floats
    counts: Floats


class Dynamics(NamedTuple):
    moves: CountedTable  # row a·(S + 1) + s. From the extra state, every action leads to the start
    readings: CountedTable  # row a·S + s'; its columns are codes
    codes: Ints  # of the states


class Trellis(NamedTuple):
    """The filter's beliefs since it last began. Belief k is the entries from ends[k] to ends[k + 1]."""

    ends: Ints
    states: Ints
    forward: Floats
    backward: Floats
    # Per state:
    place: Ints
    reached: Ints
    inflow: Floats
    ahead: Floats


def trellis_for(states: int, rows: int) -> Trellis:
    """A track that needs more room than this is smoothed in pieces."""
    size = 3 * states + min(rows * states, max(2**21, 8 * states))
    whole, real = (np.zeros((3, size + 2), np.int64), np.zeros((2, size)))
    return Trellis(
        whole[0],
        whole[1],
        real[0],
        real[1],
        whole[2, :states],
        np.zeros(states, np.int64),
        np.zeros(states),
        np.zeros(states),
    )


@inlined
def _actions(dynamics: Dynamics, action: int) -> tuple[int, int]:
    return (
        (action, action + 1)
        if action >= 0
        else (0, (len(dynamics.readings.starts) - 1) // len(dynamics.codes))
    )


@inlined
def _reads(readings: CountedTable, source: int, mask: int, value: int) -> float:
    if mask == 0:
        return 1.0
    chance = 0.0
    for k in range(readings.starts[source], readings.starts[source + 1]):
        chance += readings.chances[k] * (readings.columns[k] & mask == value)
    return chance


@inlined
def _filter(dynamics: Dynamics, trellis: Trellis, seen: Ints, at: int) -> float:
    """Make the belief that follows belief `at`, and return the chance of the row."""
    moves, size = dynamics.moves, len(dynamics.codes)
    lo, hi = trellis.ends[at], trellis.ends[at + 1]
    end, total = hi, 0.0
    first, last = _actions(dynamics, seen[ACTION])
    for action in range(first, last):
        reached = 0
        for j in range(lo, hi):
            source = action * (size + 1) + trellis.states[j]
            for k in range(moves.starts[source], moves.starts[source + 1]):
                state, flow = moves.columns[k], trellis.forward[j] * moves.chances[k]
                if dynamics.codes[state] & seen[STATE_MASK] == seen[STATE_VALUE] and flow > 0:
                    if trellis.inflow[state] == 0:
                        trellis.reached[reached] = state
                        reached += 1
                    trellis.inflow[state] += flow
        for j in range(reached):
            state = trellis.reached[j]
            chance = _reads(dynamics.readings, action * size + state, seen[READING_MASK], seen[READING_VALUE])
            weight, place = trellis.inflow[state] * chance, trellis.place[state]
            trellis.inflow[state] = 0
            if weight > 0:
                if not (hi <= place < end and trellis.states[place] == state):
                    trellis.place[state] = place = end
                    trellis.states[end], trellis.forward[end] = state, 0.0
                    end += 1
                trellis.forward[place] += weight
                total += weight
    for j in range(hi, end):
        trellis.forward[j] = max(trellis.forward[j] / total, _LEAST)
    trellis.ends[at + 2] = end
    return total


@inner
def _smooth(
    dynamics: Dynamics, trellis: Trellis, evidence: Ints, chances: Floats, after: int, held: int
) -> None:
    """Count the steps between the trellis's beliefs 0 to `held`, of which the last is that of row `after` − 1."""
    moves, readings, size = dynamics.moves, dynamics.readings, len(dynamics.codes)
    for j in range(trellis.ends[held + 1]):
        trellis.backward[j] = j >= trellis.ends[held]
    for at in range(held - 1, -1, -1):
        row = after - held + at
        lo, hi, end = trellis.ends[at], trellis.ends[at + 1], trellis.ends[at + 2]
        mask, value, scale = evidence[row, READING_MASK], evidence[row, READING_VALUE], 1 / chances[row]
        first, last = _actions(dynamics, evidence[row, ACTION])
        for action in range(first, last):
            for j in range(hi, end):
                state = trellis.states[j]
                chance = _reads(readings, action * size + state, mask, value)
                trellis.ahead[state] = chance * trellis.backward[j] * scale
            for j in range(lo, hi):
                source, weight, onward = action * (size + 1) + trellis.states[j], trellis.forward[j], 0.0
                for k in range(moves.starts[source], moves.starts[source + 1]):
                    state = moves.columns[k]
                    if trellis.ahead[state] > 0:
                        flow = moves.chances[k] * trellis.ahead[state]
                        onward += flow
                        moves.counts[k] += weight * flow
                        trellis.inflow[state] += weight * moves.chances[k]
                trellis.backward[j] += onward
            for j in range(hi, end):
                state = trellis.states[j]
                source, weight = action * size + state, trellis.inflow[state] * trellis.backward[j] * scale
                trellis.ahead[state] = trellis.inflow[state] = 0
                if mask:
                    for k in range(readings.starts[source], readings.starts[source + 1]):
                        readings.counts[k] += (
                            weight * readings.chances[k] * (readings.columns[k] & mask == value)
                        )


@lean
def sweep(
    dynamics: Dynamics, trellis: Trellis, evidence: Ints, chances: Floats, slots: Ints, marginals: Floats
) -> None:
    """Add to the counts, and give each row's chance: zero if it is impossible, or resumes its track.

    After such a row, the filter begins again from its labels alone. If there are `slots`, nothing is counted, and
    the belief in each state is added to `marginals[row, slots[state]]`.
    """
    size, held, is_counting = len(dynamics.codes), 0, slots.shape[1] == 0
    ends, states, forward = trellis.ends, trellis.states, trellis.forward
    for row in range(len(evidence)):
        seen = evidence[row]
        if seen[FOLLOWS] == BEGINS:
            held, ends[1], states[0], forward[0] = 0, 1, size, 1.0
        chances[row] = 0.0 if seen[FOLLOWS] == RESUMES else _filter(dynamics, trellis, seen, held)
        is_possible = chances[row] > 0
        held += is_possible
        is_full = ends[held + 1] + size > len(forward)
        if is_counting and (
            not is_possible or is_full or row + 1 == len(evidence) or evidence[row + 1, FOLLOWS] == BEGINS
        ):
            _smooth(dynamics, trellis, evidence, chances, row + is_possible, held)
        if not is_possible:
            held = ends[1] = 0
            for state in range(size):
                states[ends[1]] = state
                ends[1] += dynamics.codes[state] & seen[STATE_MASK] == seen[STATE_VALUE]
            for j in range(ends[1]):
                forward[j] = 1 / ends[1]
        elif is_full:
            lo, hi = ends[held], ends[held + 1]
            for j in range(lo, hi):
                states[j - lo], forward[j - lo] = states[j], forward[j]
            held, ends[1] = 0, hi - lo
        if not is_counting:
            for j in range(ends[held], ends[held + 1]):
                for slot in slots[states[j]]:
                    marginals[row, slot] += forward[j]
