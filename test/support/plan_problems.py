"""Planning problems whose shares are known, and the brute force that finds them."""

import itertools
import math

import numpy as np


def shapley(value, players):
    """From `value(subset)`, by the formula."""
    known = {s: value(s) for size in range(players + 1) for s in itertools.combinations(range(players), size)}
    return np.array(
        [
            sum(
                (known[tuple(sorted((*s, k)))] - known[s]) / (players * math.comb(players - 1, len(s)))
                for s in known
                if k not in s
            )
            for k in range(players)
        ]
    )


def brute_force(joint, values):
    """The shares, for the chance of every joint mode and the plans' values there, which have one more axis."""
    everyone = range(joint.ndim)
    weighted = joint[..., None] * values
    return shapley(
        lambda known: weighted.sum(axis=tuple(k for k in everyone if k not in known)).max(axis=-1).sum(),
        joint.ndim,
    )


class Traffic:
    """Road users with modes. Those that do not matter add the same to every plan, or with `worst`, nothing.

    A plan's value is a base plus the sum of the users' terms or, with `worst`, the least of them.
    """

    def __init__(self, seed, users=20, mattering=3, modes=3, plans=12, worst=False):
        self.rng = rng = np.random.default_rng(seed)
        self.worst, self.names = worst, [f"user{k}" for k in range(users)]
        self.mattering = np.sort(rng.choice(users, mattering, replace=False))
        self.base, self.chances = rng.normal(0, 0.5, plans), rng.dirichlet(np.full(modes, 2.0), users)
        self.terms = (
            np.full((users, modes, plans), 9.0)
            if worst
            else rng.normal(size=(users, modes, 1)).repeat(plans, 2)
        )
        self.terms[self.mattering] = rng.normal(size=(mattering, modes, plans))

    @property
    def users(self):
        return dict(zip(self.names, zip(self.chances, self.terms, strict=True), strict=True))

    def shares(self):
        joint, values = np.ones(()), None
        for user in self.mattering:
            joint, terms = np.multiply.outer(joint, self.chances[user]), self.terms[user]
            values = (
                terms
                if values is None
                else (np.minimum if self.worst else np.add)(values[..., None, :], terms)
            )
        shares = np.zeros(len(self.names))
        shares[self.mattering] = brute_force(joint, self.base + values)
        return shares

    def scenarios(self, count, noise=0.5, numeric=False):
        """The values, and each user's mode; if `numeric`, plus a random fraction, so that its effect has steps."""
        modes = np.array([self.rng.choice(len(row), count, p=row) for row in self.chances])
        terms = self.terms[np.arange(len(modes))[:, None], modes]
        values = self.base + (terms.min(axis=0) if self.worst else terms.sum(axis=0))
        values += self.rng.normal(0, noise, values.shape)
        told = modes + self.rng.random(modes.shape) if numeric else modes
        return values, dict(zip(self.names, told, strict=True))


def linear_gaussian(slopes, offset, covariance=None):
    """The value of knowing a subset, where one plan is worth 0 and the other `offset + slopes · x`."""
    slopes = np.asarray(slopes, float)
    covariance = np.eye(len(slopes)) if covariance is None else covariance

    def value(known):
        told = (covariance @ slopes)[list(known)]
        spread = math.sqrt(told @ np.linalg.solve(covariance[np.ix_(known, known)], told)) if known else 0.0
        if spread == 0:
            return 0.0
        z = abs(offset) / spread
        return spread * (math.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * math.erfc(z / math.sqrt(2)) / 2)

    return value
