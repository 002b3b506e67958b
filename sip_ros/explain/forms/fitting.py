"""A joint that has given marginals, by iterative proportional fitting."""

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.loops import few
from sip_ros.jit import kernel

TOLERANCE = 1e-4  # of each target, so that a small chance of something costly is kept as well as a large one
MOST_SWEEPS = 200  # driven beliefs take under 60; marginals that a seed cannot satisfy would take for ever


@kernel
def multiply(cells: Ints, bounds: Ints, targets: Floats, joint: Floats) -> tuple[float, bool]:
    """Write the product of the marginals. Returns its sum, and whether other joints have the same marginals.

    Marginal k is `targets[bounds[k]:bounds[k + 1]]`, and state s counts towards its entry `cells[k, s]`.
    Each `cells[k]` is shifted by `bounds[k]`, as `fit` takes them.
    """
    total, held, uncertain, widest = 0.0, 0, 0, 1
    for k in range(len(cells)):
        possible = 0
        for cell in range(bounds[k], bounds[k + 1]):
            possible += targets[cell] != 0
        uncertain, widest = uncertain + (possible > 1), max(widest, possible)
    for state in range(len(joint)):
        joint[state] = 1.0
        for k in range(len(cells)):
            cells[k, state] += bounds[k]
            joint[state] *= targets[cells[k, state]]
        total, held = total + joint[state], held + (joint[state] != 0)
    return total, uncertain > 1 or held != widest


@kernel
def fit(seeds: Floats, cells: Ints, bounds: Ints, targets: Floats, joint: Floats) -> float:
    """Write the sum of what each seed in turn can hold of the targets that those before it left. Returns its mass."""
    marginals, states = cells.shape
    total = 0.0
    for state in range(states):
        joint[state] = 0.0
    left, factors = targets.copy(), np.empty(len(targets))
    rows, weights = np.empty(states, np.int64), np.empty(states)
    own = np.empty((marginals, states), np.uint32)  # the cells of those rows
    for seed in range(len(seeds)):
        size = 0
        for state in range(states):
            is_open = seeds[seed, state] > 0
            for k in range(marginals):
                is_open, own[k, size] = is_open and left[cells[k, state]] > 0, cells[k, state]
            rows[size], weights[size] = state, seeds[seed, state]
            size += is_open
        is_last = False
        for sweep in range(MOST_SWEEPS + 1):
            worst = 0.0
            for k in few(0, marginals):
                for cell in few(bounds[k], bounds[k + 1]):
                    factors[cell] = 0.0
                for j in few(0, size):
                    factors[own[k, j]] += weights[j]
                for cell in few(bounds[k], bounds[k + 1]):
                    if factors[cell] > 1e-300:
                        factor = left[cell] / factors[cell]
                        worst = max(worst, abs(factor - 1))
                        # The last sweep only scales down, so that no marginal is left above its target.
                        factors[cell] = min(factor, 1.0) if is_last else factor
                for j in few(0, size):
                    weights[j] *= factors[own[k, j]]
            if is_last:
                break
            is_last = worst < TOLERANCE / 10 or sweep == MOST_SWEEPS - 1
        for j in range(size):
            joint[rows[j]] += weights[j]
            total += weights[j]
            for k in range(marginals):
                left[own[k, j]] -= weights[j]
        is_done = True
        for cell in range(len(left)):
            is_done = is_done and left[cell] <= TOLERANCE * targets[cell]
        if is_done:
            break
    return total
