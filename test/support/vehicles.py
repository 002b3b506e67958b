"""The vehicle's answer for some beliefs, from the product and by brute force."""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np
from served_models import tables as served

import sip_ros
from sip_ros.explain.vehicle.demands import Demands, Senders
from sip_ros.explain.vehicle.judge import judge
from sip_ros.explain.vehicle.verdicts import verdicts
from sip_ros.model.flat import flatten


@cache
def built_in(name):
    return served(name) if name == "light" else sip_ros.build(sip_ros.load_model(name), probes=["ks:1"])


def at_the_crossing(road, kerb=0.0):
    """A belief of `pedestrian`."""
    return np.kron(np.eye(3)[1], np.kron([kerb, road, 1 - road - kerb], np.kron([0.5, 0.5], [0.7, 0.3])))


class Part(NamedTuple):
    """One instance. With no action, it names its tables' best."""

    tables: object
    belief: np.ndarray
    action: str = ""
    binding: bool = False
    name: str = ""

    @property
    def named(self):
        return self.tables.actions.index(self.action or self.tables.explain(self.belief).action)


def demanded(parts, anchors=()):
    """What `verdicts` takes. The instances are i0, i1…, unless they have names, with a batch for each model."""
    found, numbers, rows = [], np.zeros(len(parts), np.int64), np.zeros(len(parts), np.int64)
    for tables in {part.tables: None for part in parts}:
        places = [k for k, part in enumerate(parts) if part.tables is tables]
        beliefs, named, binding = (
            np.array([getattr(parts[k], key) for k in places]) for key in ("belief", "named", "binding")
        )
        answer = tables.step(tables.start(len(places)), beliefs, named, "ks:1", floor=0.05)
        hesitating = answer.outcomes.holds_back(named) & (answer.opacity > 0)
        senders = Senders(
            [parts[k].name or f"i{k}" for k in places], binding, named, named >= 0, lambda _: anchors
        )
        numbers[places], rows[places] = len(found), range(len(places))
        found.append(Demands(tables.stance(beliefs, answer), tables.model, answer, hesitating, senders))
    return found, numbers, rows, np.array([len(parts)])


def answer(*parts, anchors=()):
    return judge(*verdicts(*demanded(parts, anchors)))


def cautions(part):
    """Each action's, with that of those that are one with it; None if they all are."""
    flat, model = flatten(part.tables.model), part.tables.model
    moves = flat.transition.toarray().reshape(len(model.actions), model.states, -1)[:, _home(part)]
    moves = moves @ (flat.observed[:, None] == np.unique(flat.observed))
    one = np.array([[np.allclose(first, second) for second in moves] for first in moves])
    given = np.array([model.caution[action] for action in model.actions])
    return None if one.all() else [given[row].max() for row in one]


def brute_force(parts):
    """Whether it is held, the holders, the release, and the shares: by listing every subset of every holder."""
    acting = {k: levels for k, part in enumerate(parts) if (levels := cautions(part))}
    if not acting:
        return False, [], 0.0, {}
    caution = max(acting[k][parts[k].named] for k in [k for k in acting if parts[k].binding] or acting)

    def shown(k, belief):
        return acting[k][parts[k].tables.explain(belief / belief.sum()).action_index]

    certain = {k: np.eye(len(parts[k].belief))[_home(parts[k])] for k in acting}
    if any(caution <= min(shown(k, state) for state in certain[k]) for k in acting):
        return False, [], 0.0, {}
    holders = [k for k in acting if shown(k, parts[k].belief) >= caution]
    chances = {}
    for k in holders:
        belief, codes = parts[k].belief, parts[k].tables.packed.hidden
        for size in range(len(codes) + 1):
            for told in itertools.combinations(range(len(codes)), size):
                keys = [tuple(column) for column in codes[list(told)].T]
                revealed = [belief * [key == value for key in keys] for value in set(keys)]
                chances[k, told] = sum(b.sum() for b in revealed if b.any() and shown(k, b) < caution)

    def value(known):
        return math.prod(chances[k, tuple(sorted(f for i, f in known if i == k))] for k in holders)

    players = [(k, f) for k in holders for f in range(len(parts[k].tables.features))]
    shares = {f"i{k}": {} for k in holders}
    for k, f in players:
        others = [player for player in players if player != (k, f)]
        shares[f"i{k}"][parts[k].tables.features[f]] = sum(
            (value([*known, (k, f)]) - value(known)) / (len(players) * math.comb(len(others), size))
            for size in range(len(players))
            for known in itertools.combinations(others, size)
        )
    return True, [f"i{k}" for k in holders], value(players) if holders else 0.0, shares


def _home(part):
    observed = flatten(part.tables.model).observed
    return observed == observed[part.belief.argmax()]
