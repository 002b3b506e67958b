"""Independent road users, each with a few modes. A plan's value is a base plus one term for each user."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.plans.checks import MOST_PLANS, MOST_VALUES, at_most, named, names_of, numbers
from sip_ros.explain.plans.valuation import Choices, Joint, Valuation, game_of
from sip_ros.jit import kernel

_MOST_NUMBERS = 4_000_000  # users × modes × plans
_SUM_TOLERANCE = 0.02  # chances that were rounded to two decimals
_MOST_EXACT = 6  # users; each one more multiplies the work by its modes
_MOST_EXACT_WORK, _CHUNK = 2**26, 2**16  # joint modes × plans, in all and at a time
_NEGLIGIBLE = 0.01  # of the largest value alone: sampling would not be that precise
_WALK_WORK, _LEAST_WALKS, _MOST_WALKS = 3_000_000, 256, 4096
_STANDARD_ERRORS = 3.2  # 95% for the worst of 36 equal shares


class Modes(NamedTuple):
    """A user with fewer modes than another is padded with copies of its likeliest, at no chance."""

    users: tuple[str, ...]
    names: list[tuple[str, ...]]  # of each user's modes
    q: Floats  # the mean value of each plan
    chances: Floats  # (users, modes)
    # (users, modes, plans): what knowing the mode adds to `q`, less what it adds to the best plan
    effects: Floats
    rounding: Floats  # of each user's effects


def read_modes(base: object, users: object, modes: Mapping[Any, Sequence[str]] | None = None) -> Modes:
    q = numbers(base, "base", "plans")
    at_most(len(q), MOST_PLANS, "plans")
    given = named(users, "users", "{name: (chances, values)}")
    read = [_read_user(name, user, len(q)) for name, user in given.items()]
    most = max((len(chances) for chances, _ in read), default=1)
    at_most(len(read) * most * len(q), _MOST_NUMBERS, "values (users × modes × plans)")
    chances, values = np.zeros((len(read), most)), np.empty((len(read), most, len(q)))
    for user, (its_chances, its_values) in enumerate(read):
        chances[user, : len(its_chances)], values[user, : len(its_chances)] = its_chances, its_values
    sums = chances.sum(axis=1)
    for user in np.flatnonzero((chances < 0).any(axis=1) | (np.abs(sums - 1) > _SUM_TOLERANCE))[:1]:
        flaw = "include a negative one" if chances[user].min() < 0 else f"sum to {sums[user]:.6g}"
        raise InputError(
            f"the chances of {list(given)[user]!r} {flaw}; expected its modes' chances, summing to 1"
        )
    chances /= sums[:, None]
    likeliest = values[np.arange(len(read)), chances.argmax(axis=1), None]
    is_padding = np.arange(most) >= np.array([len(its) for its, _ in read])[:, None]
    values = np.where(is_padding[:, :, None], likeliest, values)
    effects = values - likeliest  # first, so that a penalty which all modes share cancels exactly
    means = chances[:, None] @ effects
    q = q + (likeliest + means).sum(axis=(0, 1))
    effects -= means
    best = q.argmax()
    spoken = {str(name): its for name, its in (modes or {}).items()}
    names = [
        names_of(spoken.get(name), len(its), f"the modes of {name!r}", "in mode")
        for name, (its, _) in zip(given, read, strict=True)
    ]
    rounding = 1e-13 * (np.abs(values) * (chances[:, :, None] > 0)).max(axis=1)
    return Modes(tuple(given), names, q, chances, effects - effects[:, :, best, None], rounding)


def value_modes(modes: Modes) -> Valuation:
    """Exact while at most six users change the difference between two plans that can be best."""
    regrets = modes.q - modes.q.max()
    likeliest = np.take_along_axis(modes.effects, modes.chances.argmax(axis=1)[:, None, None], 1)
    possible = np.where(modes.chances[:, :, None] > 0, modes.effects, likeliest)
    upside = regrets + possible.max(axis=1).sum(axis=0)
    alone = np.maximum((modes.chances * (regrets + possible).max(axis=2)).sum(axis=1), 0.0)
    contenders = np.append(modes.q.argmax(), np.flatnonzero(upside > 0))
    regrets, effects = regrets[contenders], possible[:, :, contenders]
    swings = np.ptp(effects, axis=1)
    rounding = modes.rounding[:, contenders] + modes.rounding[:, modes.q.argmax(), None]
    swings = np.where(swings > rounding, swings, 0.0).max(axis=1)
    players = np.argsort(-swings, kind="stable")[: np.count_nonzero(swings)]
    alone[swings == 0] = 0.0

    # Leaving a user out moves no value by more than twice its swing.
    error, standard_error, shares = 2 * float(swings[players[_MOST_EXACT:]].sum()), 0.0, np.zeros(len(alone))
    few = players[:_MOST_EXACT]
    work = math.prod((1 + np.count_nonzero(modes.chances[few], axis=1)).tolist()) * len(regrets)
    if error > _NEGLIGIBLE * alone.max(initial=0.0) or work > _MOST_EXACT_WORK:
        shares[players], standard_error = _sampled(regrets, modes.chances[players], effects[players])
        error = _STANDARD_ERRORS * standard_error
    elif len(few):
        shares[few] = np.maximum(
            _subset_values(regrets, modes.chances[few], effects[few]) @ _shapley(len(few)), 0
        )

    cases, joint, sway = partial(_cases, modes), partial(_joint, modes), modes.effects.max(axis=(1, 2))
    total = float(shares.sum())
    return Valuation(modes.q, upside, shares, alone, total, standard_error, error, cases, joint, sway)


def _cases(modes: Modes) -> Choices:
    best = modes.q.argmax()
    given = modes.q - modes.q[best] + modes.effects
    return Choices(modes.names, modes.chances, np.where(given.max(axis=2) > 0, given.argmax(axis=2), best))


def _joint(modes: Modes, users: Sequence[int]) -> Joint:
    """With the modes of no chance too: they show what a planner that is certain would otherwise do."""
    regrets, effects = modes.q - modes.q.max(), modes.effects[list(users)]
    plans = np.append(regrets.argmax(), np.flatnonzero(regrets + effects.max(axis=1).sum(axis=0) > 0))
    chances, regrets = np.ones(()), regrets[plans]
    for user, its in zip(users, effects, strict=True):
        count = len(modes.names[user])
        chances = chances[..., None] * modes.chances[user, :count]
        regrets = regrets[..., None, :] + its[:count, plans]
    return Joint(chances, regrets, plans)


def _read_user(name: str, user: Any, plans: int) -> tuple[Floats, Floats]:
    try:
        chances, values = user
    except (TypeError, ValueError):
        raise InputError(f"users[{name!r}]: expected a pair, (chances, values)") from None
    chances = numbers(chances, f"the chances of {name!r}", "modes")
    at_most(len(chances), MOST_VALUES, f"modes of {name!r}")
    values = numbers(values, f"the values of {name!r}", "modes", "plans")
    if values.shape != (len(chances), plans):
        raise InputError(
            f"the values of {name!r} have the shape {values.shape}; expected ({len(chances)}, {plans}): "
            "a row for each of its chances, and a column for each plan"
        )
    return chances, values


@cache
def _shapley(players: int) -> Floats:
    """With a row for each subset in binary order, where the first player is the highest bit."""
    game = game_of(players)
    return game.shapley[np.argsort([sum(1 << players - 1 - k for k in subset) for subset in game.subsets])]


def _subset_values(regrets: Floats, chances: Floats, effects: Floats) -> Floats:
    """In binary order. Each user is an axis: first unknown, then known to be in each mode that is possible."""
    possible = [np.flatnonzero(row) for row in chances]
    axes = [np.vstack((0 * regrets, its[kept])).T for its, kept in zip(effects, possible, strict=True)]
    best = np.full(math.prod(axis.shape[1] for axis in axes), -np.inf)
    step = max(_CHUNK // len(best), 1)
    for first in range(0, len(regrets), step):
        q = regrets[first : first + step, None]
        for axis in reversed(axes):
            q = (axis[first : first + step, :, None] + q[:, None]).reshape(len(q), -1)
        np.maximum(best, q.max(axis=0) if step > 1 else q[0], out=best)
    for row, kept in zip(chances, possible, strict=True):
        cells = best.reshape(1 + len(kept), -1)
        best = np.stack((cells[0], row[kept] @ cells[1:]), axis=1)
    return best.ravel()


def _sampled(regrets: Floats, chances: Floats, effects: Floats) -> tuple[Floats, float]:
    """The shares, and the largest standard error."""
    walks = int(np.clip(_WALK_WORK // effects.size, _LEAST_WALKS, _MOST_WALKS))
    (orders, draws), gains = _walks(len(chances)), np.empty((walks, len(chances)))
    _walk(regrets, np.ascontiguousarray(chances), np.ascontiguousarray(effects), orders, draws, gains)
    return np.maximum(gains.mean(axis=0), 0.0), float(gains.std(axis=0, ddof=1).max() / math.sqrt(walks))


@lru_cache(maxsize=8)
def _walks(users: int) -> tuple[Ints, Floats]:
    """For each walk, an order of the users and a number that picks each one's mode. The seed is fixed."""
    rng = np.random.default_rng(users)
    return rng.random((_MOST_WALKS, users)).argsort(axis=1), rng.random((_MOST_WALKS, users))


@kernel
def _walk(
    regrets: Floats, chances: Floats, effects: Floats, orders: Ints, draws: Floats, gains: Floats
) -> None:
    """Reveal the users one by one. A user's gain is a mean over all its modes, so a rare one is never missed."""
    q = np.empty(len(regrets))
    for walk in range(len(gains)):
        before = 0.0
        for plan in range(len(q)):
            q[plan] = regrets[plan]
        for user in orders[walk]:
            mean, left, drawn, after = 0.0, draws[walk, user], 0, before
            for mode in range(chances.shape[1]):
                top = -np.inf
                for plan in range(len(q)):
                    top = max(top, q[plan] + effects[user, mode, plan])
                mean += chances[user, mode] * top
                if left >= 0:
                    drawn, after = mode, top
                left -= chances[user, mode]
            for plan in range(len(q)):
                q[plan] += effects[user, drawn, plan]
            gains[walk, user], before = mean - before, after
