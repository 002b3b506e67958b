"""Seeded models that are hard to get right, each with its exact shares at some beliefs.

The values come from a fine grid, a closed form, a list of all plans or a belief tree, in float64. None of them
shares code with the product. A step costs about 1 before the rewards are rescaled.
"""

import inspect
import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import gmres, spsolve
from scipy.special import expit

import sip_ros

BELIEFS = 24
STEPS = (1, 3)  # of the probes ks:K
DISCOUNTS = (0.9, 0.95, 0.95, 0.99, 0.999)
GRID = np.concatenate([[0], expit(np.linspace(-28, 28, 5601)), [1]])


class Arrays(NamedTuple):
    moves: list  # per action: (S, S)
    sensing: np.ndarray  # (A, S, O)
    reward: np.ndarray  # (A, S)
    discount: float
    start: np.ndarray
    features: dict  # the first is `place`
    observed: tuple = ("place",)


class Hard(NamedTuple):
    family: str
    model: sip_ros.Model
    beliefs: np.ndarray
    shares: dict  # per probe: (beliefs, hidden features)
    doubts: np.ndarray  # (beliefs, hidden features): the chance that each is not at its likeliest value
    slack: np.ndarray  # (beliefs, 1): how far off those shares may be themselves


def hard_model(seed, most_features=10):
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    arrays, beliefs, shares = family(rng, most_features) if family is coupled else family(rng)
    scale = 10 ** rng.uniform(-6, 6) if rng.random() < 0.5 else 1.0
    shift = rng.choice([-1, 1]) * 10 ** rng.uniform(0, 5) if rng.random() < 0.3 else 0.0
    moves, sensing, reward, discount, start, features, observed = arrays
    model = sip_ros.model_from_arrays(
        [sparse.csr_array(one) for one in moves],
        sensing,
        (reward + shift) * scale,
        discount=float(discount),
        start=start,
        features=features,
        observed=observed,
        name=f"{family.__name__}{seed}",
    )
    joint, axes = beliefs.reshape(len(beliefs), *features.values()), range(1, 1 + len(features))
    doubts = [
        1 - joint.sum(axis=tuple(set(axes) - {axis})).max(axis=1)
        for axis, name in zip(axes, features, strict=True)
        if name not in observed
    ]
    exact = {f"ks:{k}": share * scale for k, share in zip(STEPS, shares, strict=True)}
    slack = 1e-6 * scale + 2e-4 * exact["ks:3"].sum(axis=1, keepdims=True) * (
        family in (hazard, forbidden, endless)
    )
    return Hard(family.__name__, model, beliefs, exact, np.transpose(doubts), slack)


def hazard(rng):
    """Wait, creep for a better look, or go through a lane that is rarely busy and then ruinous."""
    comes, leaves = 10 ** rng.uniform(-6, -1), rng.uniform(0.05, 0.5)
    lane = [[1 - comes, comes], [leaves, 1 - leaves]]
    moves = [np.kron(place, lane) for place in (np.eye(2), np.eye(2), [[0, 1], [0, 1]])]
    sight = np.sort(rng.uniform(0.6, 0.99, 2))
    sensing = np.array([np.tile(_sensor(right), (2, 1)) for right in (*sight, 0.5)])
    creep, crash = rng.uniform(1, 3), 10 ** rng.uniform(1, 9)
    reward = np.array([[-1, -1, 0, 0], [-creep, -creep, 0, 0], [-1, -1 - crash, 0, 0]])
    busy = rng.choice([comes, 0.3])
    start = np.array([1 - busy, busy, 0, 0])
    return _on_grid(
        Arrays(moves, sensing, reward, rng.choice(DISCOUNTS), start, {"place": 2, "lane": 2}), rng
    )


def forbidden(rng):
    """Look, drive or take a detour, for ever. One more action is forbidden, always or when the gate is shut."""
    moves = [np.eye(2), *[np.full((2, 2), 0.5)] * 3]
    sensing = np.array([_sensor(right) for right in (rng.uniform(0.6, 0.95), 0.5, 0.5, 0.5)])
    ban = -(10 ** rng.uniform(3, 9))
    rows = [[-1, -1], [10, -30] * rng.uniform(0.3, 3, 2), [-4, 2] * rng.uniform(0.3, 3, 2)]
    reward = np.array([*rows, [rng.choice([ban, 12]), ban]])
    features = {"place": 1, "gate": 2}
    return _on_grid(Arrays(moves, sensing, reward, rng.choice(DISCOUNTS), np.full(2, 0.5), features), rng)


def endless(rng):
    """Any dynamics over two hidden states, with no end and a long horizon."""
    places, actions = rng.integers(1, 3), rng.integers(2, 5)
    states = 2 * places
    keep = rng.uniform(0, 0.98, (actions, 1, 1))
    moves = keep * np.eye(states) + (1 - keep) * rng.dirichlet(np.full(states, 0.7), (actions, states))
    sensing, reward = rng.dirichlet([1, 1], (actions, states)), rng.uniform(-5, 5, (actions, states))
    start, features = np.eye(places)[0].repeat(2) / 2, {"place": places, "coin": 2}
    return _on_grid(Arrays(list(moves), sensing, reward, rng.choice(DISCOUNTS[2:]), start, features), rng)


def far(rng):
    """One of two doors hides a prize, and a sign up to 50 steps away says which. The place may be hidden too."""
    sign, prize = int(rng.integers(1, 51)), 100.0
    discount, done = min(0.999, rng.uniform(0.5, 0.97) ** (0.5 / sign)), sign + 1
    cost = rng.choice([0, rng.uniform(0, 10) / sign])
    places = np.arange(done + 1)
    out, back = np.where(places < sign, places + 1, places), np.where(places < done, places - 1, done).clip(0)
    opened = np.where(places == 0, done, places)
    moves = [np.kron(np.eye(done + 1)[to], np.eye(2)) for to in (out, back, opened, opened)]
    sensing = np.array([np.vstack([_sensor(1.0 if place == sign else 0.5) for place in places])] * 4)
    reward = np.tile(-cost * (places < done).repeat(2), (4, 1)).astype(float)
    reward[2, 0] += prize
    reward[3, 1] += prize

    def after(steps, won):
        return discount**steps * won - cost * (1 - discount ** (steps + 1)) / (1 - discount)

    at, left = rng.integers(sign + 1, size=BELIEFS), _chances(rng)
    at[:4], left[0] = 0, 0.5
    blind = np.maximum(
        after(at, prize * np.maximum(left, 1 - left)), after(np.maximum(sign - at, 1) + sign, prize)
    )
    shares, is_seen = (after(at, prize) - blind)[:, None], rng.random() < 0.75
    start = _placed(done + 1, [0], np.array([rng.choice([0.5, rng.random()])]))[0]
    arrays = Arrays(
        moves, sensing, reward, discount, start, {"place": done + 1, "prize": 2}, ("place",) * is_seen
    )
    return arrays, _placed(done + 1, at, left), [shares if is_seen else np.hstack([0 * shares, shares])] * 2


def coupled(rng, most_features):
    """Up to ten parked cars, of which each action fears a few together. It may look twice before it must choose."""
    cars = min(most_features, int(rng.choice(range(2, 11), p=np.array([6, 6, 6, 5, 4, 3, 2, 1, 1]) / 34)))
    states, looks, discount = 2**cars, 2, rng.choice(DISCOUNTS)
    busy = (np.arange(states)[:, None] >> np.arange(cars)[::-1]) & 1
    feared = busy[:, rng.permutation(cars)[: rng.integers(2, cars + 1)]]
    ends = np.array(
        [
            -feared.any(axis=1).astype(float) * 10 ** rng.uniform(1, 6),
            -rng.uniform(2, 6) - (busy[:, 0] ^ busy[:, -1]) * rng.uniform(0, 20),
            -rng.uniform(5, 12) - busy @ rng.uniform(0, 2, cars),
        ]
    )
    sight = _sensor(rng.uniform(0.6, 0.95))[feared[:, 0]]
    plans = ends
    for _ in range(looks):
        pairs = itertools.product(plans, repeat=2)
        plans = np.vstack([ends, *(-1 + discount * (sight[:, 0] * a + sight[:, 1] * b) for a, b in pairs)])
    clock = np.eye(looks + 2)
    ticks, stops = clock[[*range(1, looks + 2), -1]], clock[[-1] * len(clock)]
    moves = [sparse.kron(to, sparse.identity(states)) for to in (ticks, stops, stops, stops)]
    sensing = np.array([np.tile(one, (len(clock), 1)) for one in (sight, *[np.full_like(sight, 0.5)] * 3)])
    waiting = np.concatenate([np.full(looks * states, -1.0), ends.min(axis=0) - 1, np.zeros(states)])
    reward = np.vstack([waiting, np.kron(1 - clock[-1], ends)])
    beliefs = _joints(rng, cars)
    products = (beliefs[:, None] * plans).reshape(BELIEFS, len(plans), *[2] * cars)
    values = {}

    def reveal(told, parts):  # each subset's sums come from those of a larger one
        values[told] = parts.max(axis=1).reshape(BELIEFS, -1).sum(axis=1)
        for car in itertools.takewhile(told.__contains__, range(cars)):
            reveal(told - {car}, parts.sum(axis=2 + car, keepdims=True))

    reveal(frozenset(range(cars)), products)
    features = {"place": len(clock)} | {f"car{car}": 2 for car in range(cars)}
    arrays = Arrays(moves, sensing, reward, discount, np.kron(clock[0], beliefs[0]), features)
    return arrays, np.kron(clock[0], beliefs), [_shapley(values, cars)] * 2


def tangled(rng):
    """Two or three features that move together for four steps, with a few ruinous outcomes."""
    count, depth, discount = rng.integers(2, 4), 4, rng.choice(DISCOUNTS)
    states, actions = 2**count, 5 - count
    moving = 0.7 * np.eye(states) + 0.3 * rng.dirichlet(np.full(states, 0.3), (actions, states))
    sight, pay = rng.dirichlet([0.7, 0.7], (actions, states)), rng.uniform(-5, 5, (actions, states))
    pay[1:] -= (rng.random((actions - 1, states)) < 0.15) * 10 ** rng.uniform(1, 9)
    codes, beliefs = (np.arange(states)[:, None] >> np.arange(count)[::-1]) & 1, _joints(rng, count)

    def value(batch, masks, told, step):
        parts = (batch[:, None] * masks).reshape(-1, states) if step < told else batch
        q = parts @ pay.T
        for action in range(actions if step + 1 < depth else 0):
            ahead = ((parts @ moving[action])[:, None] * sight[action].T).reshape(-1, states)
            q[:, action] += discount * value(ahead, masks, told, step + 1).reshape(len(parts), -1).sum(axis=1)
        return q.max(axis=1).reshape(len(batch), -1).sum(axis=1)

    def shares(told):
        values = {}
        for size in range(count + 1):
            for subset in itertools.combinations(range(count), size):
                keys = codes[:, list(subset)] @ 2 ** np.arange(size)
                values[frozenset(subset)] = value(beliefs, keys == np.unique(keys)[:, None], told, 0)
        return _shapley(values, count)

    clock = np.eye(depth + 1)
    moves = [np.kron(clock[[*range(1, depth + 1), -1]], one) for one in moving]
    features = {"place": len(clock)} | {f"part{at}": 2 for at in range(count)}
    sensing, reward = np.tile(sight, (1, len(clock), 1)), np.kron(1 - clock[-1], pay)
    arrays = Arrays(moves, sensing, reward, discount, np.kron(clock[0], beliefs[0]), features)
    return arrays, np.kron(clock[0], beliefs), [shares(told) for told in STEPS]


FAMILIES = (hazard, forbidden, endless, far, coupled, tangled, hazard)


def _sensor(right):
    return np.array([[right, 1 - right], [1 - right, right]])


def _chances(rng, shape=BELIEFS):
    """Half are anything, and half are as near to certain as one in a million."""
    return np.where(rng.random(shape) < 0.5, rng.random(shape), expit(rng.uniform(-14, 14, shape)))


def _placed(places, at, second):
    """Beliefs at these places, with this chance of the second of two hidden states."""
    return (np.eye(places)[at][:, :, None] * np.stack([1 - second, second], axis=1)[:, None]).reshape(
        len(at), -1
    )


def _joints(rng, count):
    """Over features of two values: mixtures of two products, so that the features are correlated."""
    joints = rng.dirichlet([0.5, 0.5], BELIEFS)[:, :, None]
    for _ in range(count):
        second = _chances(rng, (BELIEFS, 2, 1)) ** 2
        joints = np.stack([joints * (1 - second), joints * second], axis=3).reshape(BELIEFS, 2, -1)
    return joints.sum(axis=1)


def _shapley(values, count):
    shares = np.zeros((BELIEFS, count))
    for subset, value in values.items():
        for feature in subset:
            shares[:, feature] += (value - values[subset - {feature}]) / (
                count * math.comb(count - 1, len(subset) - 1)
            )
    return shares


def _on_grid(arrays, rng):
    """Policy iteration over the chance of the second hidden state, at every place."""
    places, discount, reward = arrays.features["place"], arrays.discount, arrays.reward

    def ahead(beliefs):
        """Per action: from these beliefs to the grid's."""
        for moves, sensing in zip(arrays.moves, arrays.sensing, strict=True):
            joint = ((beliefs @ moves)[:, None] * sensing.T).reshape(len(beliefs), -1, places, 2)
            chance = joint.sum(axis=3)
            second = joint[..., 1] / np.maximum(chance, 1e-300)
            below = (GRID.searchsorted(second, "right") - 1).clip(max=len(GRID) - 2)
            part = (second - GRID[below]) / (GRID[below + 1] - GRID[below])
            node = below + len(GRID) * np.arange(places)
            rows = np.broadcast_to(np.arange(len(beliefs))[:, None, None], node.shape)
            entries = (
                np.ravel([chance * (1 - part), chance * part]),
                (np.ravel([rows] * 2), np.ravel([node, node + 1])),
            )
            yield sparse.csr_array(entries, (len(beliefs), places * len(GRID)))

    nodes = _placed(places, np.arange(places).repeat(len(GRID)), np.tile(GRID, places))
    steps, pay = sparse.vstack(list(ahead(nodes)), "csr"), (nodes @ reward.T).T
    every, values, policy = np.arange(len(nodes)), np.zeros(len(nodes)), pay.argmax(axis=0)
    while True:
        chain = sparse.identity(len(nodes)) - discount * steps[policy * len(nodes) + every]
        values = _evaluate(chain, pay[policy, every], values)
        q = pay + discount * (steps @ values).reshape(pay.shape)
        better = q.max(axis=0) > q[policy, every] + 1e-7 + 1e-10 * np.abs(values)
        if not better.any():
            break
        policy = np.where(better, q.argmax(axis=0), policy)

    live = np.flatnonzero(reward.reshape(len(reward), places, 2).any(axis=(0, 2)))
    beliefs = _placed(places, rng.choice(live, BELIEFS), _chances(rng))
    blind = (reward @ beliefs.T + discount * np.array([step @ values for step in ahead(beliefs)])).max(axis=0)
    told = [values.reshape(places, -1)[:, [0, -1]].ravel()]
    while len(told) < max(STEPS):
        told.append((reward + discount * np.array(arrays.moves) @ told[-1]).max(axis=0))
    return arrays, beliefs, [(beliefs @ told[k - 1] - blind)[:, None] for k in STEPS]


def _evaluate(chain, pay, guess):
    tolerance = "rtol" if "rtol" in inspect.signature(gmres).parameters else "tol"  # before SciPy 1.12
    values, failed = gmres(chain, pay, guess, atol=0, restart=40, maxiter=50, **{tolerance: 1e-10})
    return spsolve(chain.tocsc(), pay) if failed else values
