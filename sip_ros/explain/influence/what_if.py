"""What the probed policies would do at one step: its influence of information (eq. 7), and each value's action.

IoI(G) = log2 π(a | b) − Σ_g D(g) log2 π^G(a | b_g)
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.explain.belief import admit
from sip_ros.explain.value.lookup import (
    ProbeTables,
    Workspace,
    block_range,
    error_at,
    rehome,
    reveal,
    workspace_for,
)
from sip_ros.jit import inlined, kernel
from sip_ros.solve.vectors.blocks import mass
from sip_ros.solve.vectors.layer import action_of, best, raise_q
from sip_ros.tables.game import Game

Sums = tuple[float, float, float]  # over a subset's blocks: Σ D, Σ D·ln π and Σ D·π

LEAST_SHIFT = 0.01
LEAST_CHANCE = 0.15  # below this, it is running a small risk rather than holding back


class Smoothing(NamedTuple):
    """How Q becomes a distribution over actions: ε-smooth where `epsilon` is positive, otherwise a softmax."""

    temperature: float = 1.0
    epsilon: float = 0.0


class Outcomes(NamedTuple):
    """A row per belief. It starts as zeros, which a bad belief keeps."""

    influence: Floats  # per subset, in bits
    shift: Floats  # per feature: Σ_g D(g) π^G(a | b_g) − π(a | b)
    likely: Ints  # per feature: the action that knowing it would most likely lead to
    chance: Floats  # per feature and value
    choice: Indices  # per feature and value: the action then

    @classmethod
    def blank(cls, count: int, game: Game, values: int) -> "Outcomes":
        shape = count, game.features, values
        return cls(
            np.zeros((count, len(game.subsets))),
            np.zeros(shape[:2]),
            np.zeros(shape[:2], np.int64),
            np.zeros(shape),
            np.zeros(shape, np.int32),
        )

    @property
    def discourages(self) -> Flags:
        """Whether knowing each feature would make the action less likely, and not only by rounding.

        A positive influence does not show that: one unlikely, costly value can cause it alone.
        """
        return self.shift < -LEAST_SHIFT

    def holds_back(self, actions: Ints) -> Flags:
        """Whether knowing each feature also has a fair chance of leading to another action than the one taken."""
        otherwise = (self.chance * (self.choice != actions[:, None, None])).sum(axis=2)
        return np.asarray(self.discourages & (otherwise >= LEAST_CHANCE))


@inlined
def revealed_q(tables: ProbeTables, space: Workspace, home: int, block: int, q: Floats) -> tuple[float, int]:
    """Write Q^G of b_g, normalised. Returns the mass of b_g and the probed policy's action."""
    size = reveal(tables, space, block)
    if size == 0:
        return 0.0, 0
    for action in range(len(q)):
        q[action] = -np.inf
    if tables.per_block:
        raise_q(tables.level, block, space.rows, space.weights, size, q)
    if tables.per_home:
        rehome(tables, space, block, size)
        raise_q(tables.fallback, home, space.rows, space.weights, size, q)
    chance, choice = mass(space.weights, 0, size), 0
    for action in range(len(q)):
        q[action] /= chance
        if q[action] > q[choice]:
            choice = action
    if not tables.bounded:  # an imported policy acts by its own vectors
        choice = action_of(
            tables.fallback, home, best(tables.fallback, home, space.rows, space.weights, 0, size)[1]
        )
    return chance, choice


@inlined
def log_chance(q: Floats, action: int, choice: int, smoothing: Smoothing) -> float:
    """ln π(action), for a policy whose own choice is `choice`."""
    if smoothing.epsilon > 0 and len(q) > 1:
        return float(np.log(1 - smoothing.epsilon if action == choice else smoothing.epsilon / (len(q) - 1)))
    top, total = -np.inf, 0.0
    for value in q:
        top = max(top, value)
    for value in q:
        total += np.exp((value - top) / smoothing.temperature)
    return float((q[action] - top) / smoothing.temperature - np.log(total))


@inlined
def add_block(
    sums: Sums, truth: float, q: Floats, taken: int, choice: int, smoothing: Smoothing, alone: bool
) -> Sums:
    log = log_chance(q, taken, choice, smoothing)
    return sums[0] + truth, sums[1] + truth * log, sums[2] + (truth * np.exp(log) if alone else 0.0)


@inlined
def end_subset(out: Outcomes, k: int, subset: int, sums: Sums, blind: float) -> float:
    """Write `influence` and `shift`. Takes and returns ln π(a | b), which the empty subset gives."""
    weight, expected, chance_then = sums
    if weight > 0:
        blind = blind if subset else expected / weight
        out.influence[k, subset] = (blind - expected / weight) / np.log(2.0)
        if 0 < subset <= out.shift.shape[1]:
            out.shift[k, subset - 1] = chance_then / weight - np.exp(blind)
    return blind


@inlined
def end_feature(out: Outcomes, k: int, feature: int, present: int, votes: Floats) -> None:
    """Write `likely` from the feature's cases. `votes` is working space, an entry per action."""
    for action in range(len(votes)):
        votes[action] = 0.0
    for value in range(out.chance.shape[2]):
        votes[out.choice[k, feature, value]] += out.chance[k, feature, value]
    likely = present
    for action in range(len(votes)):
        likely = action if votes[action] > votes[likely] else likely
    out.likely[k, feature] = likely


@inlined
def _kept(tables: ProbeTables, q: Floats, choice: int, present: int) -> int:
    """A gain within the error is no reason to say that it would act otherwise."""
    return present if tables.bounded and q[choice] - q[present] <= error_at(tables, -q[present]) else choice


@kernel
def influences(
    tables: ProbeTables, beliefs: Floats, truths: Floats, actions: Ints, smoothing: Smoothing, out: Outcomes
) -> None:
    """Fill `influence` and `shift`; an action of −1 has none. `truths` is D, which is zero wherever the belief is."""
    space, q = workspace_for(tables), np.empty(tables.actions)
    homes, layout = tables.homes, tables.layout
    for k in range(len(beliefs)):
        home, taken, blind = admit(homes, beliefs[k], space.local), actions[k], 0.0
        for subset in range(tables.subsets if home >= 0 and taken >= 0 else 0):
            alone, sums = 0 < subset <= len(tables.hidden), (0.0, 0.0, 0.0)
            first, last = block_range(tables, subset, home)
            for block in range(first, last):
                chance, choice = revealed_q(tables, space, home, block, q)
                if chance > 0:
                    truth = 0.0
                    for j in range(layout.bounds[block], layout.bounds[block + 1]):
                        truth += max(truths[k, homes.members[homes.bounds[home] + layout.places[j]]], 0.0)
                    choice = _kept(tables, q, choice, taken)
                    sums = add_block(sums, truth, q, taken, choice, smoothing, alone)
            blind = end_subset(out, k, subset, sums, blind)


@kernel
def cases(tables: ProbeTables, beliefs: Floats, actions: Ints, out: Outcomes) -> None:
    """Fill `likely`, `chance` and `choice`. `actions` are those taken now; −1 stands for the policy's own.

    A feature's cases leave out the states in which it means nothing, so their chances may add up to less than 1.
    """
    space, q, whole = workspace_for(tables), np.empty(tables.actions), np.empty(tables.tallest, np.float32)
    homes, layout = tables.homes, tables.layout
    for k in range(len(beliefs)):
        home = admit(homes, beliefs[k], space.local)
        if home < 0:
            continue
        present = actions[k] if actions[k] >= 0 else revealed_q(tables, space, home, home, q)[1]
        states = homes.members[homes.bounds[home] : homes.bounds[home + 1]]
        for row in range(len(states)):
            whole[row] = space.local[row]
        for feature in range(len(tables.hidden)):
            for row in range(len(states)):
                space.local[row] = whole[row] if tables.hidden[feature, states[row]] >= 0 else 0.0
            first, last = block_range(tables, 1 + feature, home)
            for block in range(first, last):
                chance, choice = revealed_q(tables, space, home, block, q)
                if chance > 0:
                    code = tables.hidden[feature, states[layout.places[layout.bounds[block]]]]
                    value, choice = max(code, ~code), _kept(tables, q, choice, present)
                    out.chance[k, feature, value], out.choice[k, feature, value] = chance, choice
            end_feature(out, k, feature, present, q)


@kernel
def probed_q(tables: ProbeTables, beliefs: Floats, subset: int, out: Floats) -> None:
    """Σ_g Q^G(b_g, a), as a regret. `out` starts as zeros."""
    space, q = workspace_for(tables), np.empty(tables.actions)
    for k in range(len(beliefs)):
        home = admit(tables.homes, beliefs[k], space.local)
        first, last = block_range(tables, subset, home) if home >= 0 else (0, 0)
        for block in range(first, last):
            chance = revealed_q(tables, space, home, block, q)[0]
            for action in range(len(q) if chance else 0):
                out[k, action] += chance * q[action]
