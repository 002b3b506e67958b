"""From the graph's outputs to shares, opacity and influence, by the same rules as for tables."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints, Singles
from sip_ros.explain.influence.what_if import Outcomes, Smoothing, log_chance
from sip_ros.explain.value.lookup import CERTAIN, may_matter, opacity_of
from sip_ros.jit import kernel
from sip_ros.tables.game import LARGER, SMALLER

SPREADS = 2.0  # the error, in standard deviations of the members' shares


class Lattice(NamedTuple):
    edges: Indices
    shapley: Floats  # (subsets, features), the empty one included
    strides: Ints  # per feature: how far apart its values' blocks are, when it alone is revealed
    sizes: Ints


class Valued(NamedTuple):
    """A row per instance. It starts as zeros."""

    subsets: Floats  # the empty one included
    shares: Floats
    error: Floats
    opacity: Floats
    cannot_tell: Flags


@kernel
def share_out(
    lattice: Lattice,
    gains: Singles,
    chances: Singles,
    monotone: bool,
    scale: float,
    floor: float,
    out: Valued,
) -> None:
    members = gains.shape[1]
    own = np.empty(members)
    for k in range(len(gains)):
        values = out.subsets[k]
        for member in range(members):
            for subset in range(1, len(values)):
                values[subset] += gains[k, member, subset] / members
        for e in range(len(lattice.edges) if monotone else 0):  # knowing more is never worth less
            larger = lattice.edges[e, LARGER]
            values[larger] = max(values[larger], values[lattice.edges[e, SMALLER]])
        for feature in range(len(lattice.sizes)):
            mean = squares = 0.0
            for member in range(members):
                own[member] = 0.0
                for subset in range(1, len(values)):
                    own[member] += gains[k, member, subset] * lattice.shapley[subset, feature]
                mean += own[member] / members
            for member in range(members):
                squares += (own[member] - mean) ** 2
            out.error[k] = max(out.error[k], SPREADS * np.sqrt(squares / (members - 1)))
            for subset in range(1, len(values)):
                out.shares[k, feature] += values[subset] * lattice.shapley[subset, feature]
        is_lit = is_open = False
        for feature in range(len(lattice.sizes)):
            likeliest = 0.0
            for chance in chances[k, 1 + feature]:
                likeliest = max(likeliest, chance)
            if likeliest < CERTAIN:
                out.opacity[k, feature] = opacity_of(out.shares[k, feature], out.error[k], scale, floor)
                is_lit |= out.opacity[k, feature] > 0
                is_open |= may_matter(out.shares[k, feature] + out.error[k], scale, floor)
        out.cannot_tell[k] = is_open and not is_lit


class Revealed(NamedTuple):
    """The graph's outputs of those names, and the error."""

    best: Ints  # the policy's action
    revealed_q: Singles
    chances: Singles
    error: Floats


@kernel
def what_if(lattice: Lattice, found: Revealed, actions: Ints, smoothing: Smoothing, out: Outcomes) -> None:
    """Eq. 7 with the generator as D, for one step of each instance."""
    q, votes = np.empty(found.revealed_q.shape[3]), np.empty(found.revealed_q.shape[3])
    for k in range(len(actions)):
        taken, best, blind = actions[k], found.best[k], 0.0
        for subset in range(found.chances.shape[1]):
            alone, feature = 0 < subset <= len(lattice.sizes), subset - 1
            expected = chance_then = 0.0
            for action in range(len(q)):
                votes[action] = 0.0
            for block in range(found.chances.shape[2]):
                chance, choice = found.chances[k, subset, block], 0
                if chance <= 0:
                    continue
                for action in range(len(q)):
                    q[action] = found.revealed_q[k, subset, block, action] / chance
                    choice = action if q[action] > q[choice] else choice
                if subset == 0 or q[choice] - q[best] <= found.error[k]:
                    choice = best  # a gain within the error is no reason to say that it would act otherwise
                log = log_chance(q, taken, choice, smoothing)
                expected, chance_then = expected + chance * log, chance_then + chance * np.exp(log)
                if alone:
                    value = block // lattice.strides[feature]
                    out.chance[k, feature, value], out.choice[k, feature, value] = chance, choice
                    votes[choice] += chance
            blind = blind if subset else expected
            out.influence[k, subset] = (blind - expected) / np.log(2.0)
            if alone:
                out.shift[k, feature], out.likely[k, feature] = chance_then - np.exp(blind), best
                for action in range(len(q)):
                    if votes[action] > votes[out.likely[k, feature]]:
                        out.likely[k, feature] = action
