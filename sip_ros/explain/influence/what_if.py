"""What the probed policies would do at one step: its influence of information (eq. 7), and each value's action.

IoI(G) = log2 π(a | b) − Σ_g D(g) log2 π^G(a | b_g)
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints, Singles, Unsigned
from sip_ros.explain.loops import few, signed, unsigned
from sip_ros.explain.value import across
from sip_ros.explain.value.cases import aligned
from sip_ros.jit import inlined, kernel
from sip_ros.solve.vectors import lanes
from sip_ros.tables.game import Game

LEAST_SHIFT = 0.01
LEAST_CHANCE = 0.15  # below this, it is running a small risk rather than holding back
_BITS = 1 / np.log(2.0)  # in a nat
_NO_CHANCE = 1e-30  # less than that of any case, and safe to divide by


class Smoothing(NamedTuple):
    """How Q becomes a distribution over actions: ε-smooth where `epsilon` is positive, otherwise a softmax."""

    temperature: float = 1.0
    epsilon: float = 0.0


class Outcomes(NamedTuple):
    """A row per belief. It starts as zeros, which a bad belief keeps."""

    influence: Floats  # per subset, in bits
    shares: Floats  # of it, per feature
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
        return _holds_back(self.shift, self.chance, self.choice, actions)


class Told(NamedTuple):
    """The cases of a group of beliefs. Their numbers are per belief, as in `across`."""

    first: Unsigned  # the cases of subset G start at first[G]
    actions: Singles  # that each belief's planner took, or −1
    q: Singles  # a row per action; not normalised
    chances: Singles  # by the belief
    truths: Singles  # D, which is zero wherever the chance is
    choices: Singles  # the probed policy's own, which only ε-smoothing reads
    logs: Singles  # working space for ln π
    taken: Singles  # and for π


def told_for(first: Unsigned, actions: int, numbers: int) -> Told:
    length = (numbers // lanes.WIDTH + 2 | 1) * lanes.WIDTH  # an odd number of cache lines: see `room_for`
    rows = aligned((actions + 5) * length)[: (actions + 5) * length].reshape(-1, length)
    return Told(first, aligned(lanes.WIDTH), rows[5:], *rows[:5])


@kernel
def _holds_back(shift: Floats, chance: Floats, choice: Indices, actions: Ints) -> Flags:
    found = np.empty(shift.shape, np.bool_)
    for k in range(len(shift)):
        for feature in few(0, shift.shape[1]):
            otherwise = 0.0
            for value in few(0, chance.shape[2]):
                otherwise += chance[k, feature, value] * (choice[k, feature, value] != actions[k])
            found[k, feature] = (shift[k, feature] < -LEAST_SHIFT) & (otherwise >= LEAST_CHANCE)
    return found


@inlined
def _softmax(told: Told, at: int, actions: Singles, coldness: Singles) -> tuple[Singles, Singles]:
    """ln π and π of the actions, in sixteen cases."""
    chances = lanes.larger(lanes.load(told.chances, at), lanes.splat(_NO_CHANCE))
    top = exponent = weight = lanes.splat(-np.inf)
    total = zero = lanes.splat(0.0)
    for action in few(0, len(told.q)):
        top = lanes.larger(top, lanes.load(told.q[action], at))
    for action in few(0, len(told.q)):
        loss = lanes.divide(lanes.subtract(lanes.load(told.q[action], at), top), chances)
        loss = lanes.multiply_add(loss, coldness, zero)
        power, this = lanes.exp(loss), lanes.splat(action)
        exponent = lanes.larger_where_equal(exponent, loss, actions, this)
        total, weight = lanes.add(total, power), lanes.larger_where_equal(weight, power, actions, this)
    return lanes.subtract(exponent, lanes.log(total)), lanes.divide(weight, total)


@inlined
def weigh(told: Told, members: Unsigned, smoothing: Smoothing, shapley: Floats, out: Outcomes) -> None:
    """Write `influence`, `shares` and `shift` in the rows of those members that have an action."""
    (subsets, features), together, others = shapley.shape, len(members) > 1, len(told.q) - 1
    apart, actions = across.beliefs_in(together), across.per_belief(told.actions, unsigned(0), together)
    count = signed(int(told.first[subsets])) * apart
    if smoothing.epsilon > 0 and others:
        for at in few(0, count):
            is_chosen = told.choices[at] == told.actions[at % apart]
            chance = 1 - smoothing.epsilon if is_chosen else smoothing.epsilon / others
            told.logs[at], told.taken[at] = np.log(chance), chance
    else:
        for line in few(0, (count + lanes.WIDTH - 1) // lanes.WIDTH):
            log, taken = _softmax(told, line * lanes.WIDTH, actions, lanes.splat(1 / smoothing.temperature))
            lanes.store(told.logs, line * lanes.WIDTH, log)
            lanes.store(told.taken, line * lanes.WIDTH, taken)
    blind = across.per_belief(told.logs, unsigned(0), together)
    now = across.per_belief(told.taken, unsigned(0), together)
    for subset in few(1, subsets):
        weight = gain = then = lanes.splat(0.0)
        for case in few(told.first[subset], told.first[subset + 1]):
            truth = across.per_belief(told.truths, case, together)
            gain = lanes.multiply_add(
                truth, lanes.subtract(blind, across.per_belief(told.logs, case, together)), gain
            )
            then = lanes.multiply_add(
                truth, lanes.subtract(across.per_belief(told.taken, case, together), now), then
            )
            weight = lanes.add(weight, truth)
        weight = lanes.larger(weight, lanes.splat(_NO_CHANCE))
        gain, then = lanes.divide(gain, weight), lanes.divide(then, weight)
        for member in few(0, len(members)):
            if told.actions[member] >= 0:
                k, bits = members[member], lanes.lane(gain, member) * _BITS
                out.influence[k, subset] = bits
                for feature in few(0, features):
                    out.shares[k, feature] += shapley[subset, feature] * bits
                if subset <= features:
                    out.shift[k, subset - 1] = lanes.lane(then, member)


@inlined
def end_feature(out: Outcomes, k: int, feature: int, present: int, votes: Floats) -> None:
    """Write `likely` from the feature's cases. `votes` is working space, an entry per action."""
    for action in few(0, len(votes)):
        votes[action] = 0.0
    for value in few(0, out.chance.shape[2]):
        votes[unsigned(out.choice[k, feature, value])] += out.chance[k, feature, value]
    likely = present
    for action in few(0, len(votes)):
        likely = action if votes[action] > votes[likely] else likely
    out.likely[k, feature] = likely
