"""A regression of the plans' values on those effects of the features that beat chance.

A *term* is one block of the basis, or a product of blocks of different features. Products are what fits a cost
that is a minimum over road users. Terms are added a round at a time, the simplest first.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.plans.scenarios.basis import Basis, BlockRows, basis_of, refined
from sip_ros.explain.plans.scenarios.chance import LENIENT, ChanceTest
from sip_ros.explain.plans.scenarios.sample import Sample

FALSE_ENTRY = 0.002  # the chance that a feature without effect gets in, by each of the three ways in
_FALSE_TERMS = 0.5  # in a round, among features that are in
_MOST_COLUMNS, _MOST_ROUNDS = 256, 12
_SPARE = 4  # scenarios beyond the columns, for an exact fit to be no accident
_EXACT = 1e-6  # of a plan's spread: what is left of it in single precision
_MOST_PAIR_WORK = 2e9  # scenarios × columns²

Term = tuple[int, ...]


class Regression(NamedTuple):
    """Of values with zero mean. Arrays have the scenarios on their last axis."""

    columns: Floats  # of the terms, each with zero mean
    coefficients: Floats  # (columns, plans)
    needs: Flags  # (columns, features): what must be known to compute each column
    residuals: Floats  # (plans, scenarios)
    groups: Ints  # of each feature. Those of different groups are independent, as far as the sample shows


def fit_effects(values: Floats, sample: Sample) -> Regression | None:
    """None if no feature varies."""
    if (basis := basis_of(sample)) is None:
        return None
    fitter, bent = _Fitter(values, sample.weights, basis, len(sample.features)), set[int]()
    fitter.try_sum()
    for _ in range(_MOST_ROUNDS):
        if not (fitter.residuals.any() and fitter.grow()):
            break
        used = [block for term in fitter.terms for block in term if not basis.is_first[block]]
        if bending := sorted(set(basis.features[used].tolist()) - bent):  # a straight line did not do
            bent.update(bending)
            fitter.use(basis := refined(basis, sample, bending))
    groups = fitter.add_ties()
    needs = np.repeat(fitter.needs, [len(rows) for rows in fitter.terms.values()], axis=0)
    return Regression(fitter.columns, fitter.coefficients, needs, fitter.residuals, groups)


def solve(gram: Floats, moments: Floats) -> Floats:
    """Least squares from the normal equations. Columns that repeat each other share their coefficient."""
    return np.asarray(np.linalg.solve(gram + 1e-10 * np.eye(gram.shape[-1]), moments), np.float64)


class _Fitter:
    def __init__(self, values: Floats, weights: Floats, basis: Basis, features: int) -> None:
        self._values, self._weights, self._features = values, weights, features
        self._test, self._roots = ChanceTest(weights), np.sqrt(weights)
        self._firsts = np.flatnonzero(basis.is_first)
        self._first_of = dict(zip(basis.features[self._firsts].tolist(), self._firsts.tolist(), strict=True))
        self._rounding = _EXACT**2 * (values**2 @ weights)
        self.terms: dict[Term, Floats] = {}
        self.needs: Flags = np.zeros((0, features), np.bool_)  # by term
        self.columns, self.coefficients = np.empty((0, len(weights))), np.empty((0, len(values)))
        self.residuals = values
        self.use(basis)

    def use(self, basis: Basis) -> None:
        """The blocks so far must keep their places."""
        self._basis, self._all = basis, self._test.side(basis.blocks)
        self._siblings = np.bincount(basis.features)[basis.features]  # blocks of the same feature
        self._entry = FALSE_ENTRY / np.where(
            basis.is_first, np.minimum(self._siblings, 2), 2 * self._siblings
        )

    def try_sum(self) -> None:
        """Where the values are exactly a sum over the features, no test is needed, and a few scenarios do."""
        firsts = self._basis.blocks.where(self._basis.is_first)
        if len(firsts.rows) < min(len(self._weights) - _SPARE, _MOST_COLUMNS):
            coefficients, residuals = self._regress(firsts.rows)
            if not residuals.any():
                is_real = firsts.sums(coefficients**2) > 100 * self._rounding
                self._include([(block,) for block in self._firsts[is_real.any(axis=1)].tolist()])

    def grow(self) -> bool:
        directions = self._test.directions(self.residuals)
        return self._add(self._extensions(directions)) or self._add(self._pairs(directions))

    def _extensions(self, directions: Floats) -> list[Term]:
        """The blocks, and the products of a block and a term, that beat chance."""
        terms, is_needed = [(), *self.terms], self.needs[:, self._basis.features]
        left = BlockRows.of([np.ones((1, len(self._weights))), *self.terms.values()])
        chances = self._test.of_products(directions, left, self._all)
        chances[1:][is_needed] = 1.0
        is_in: Flags = np.any(is_needed, axis=0)
        limits = np.empty(chances.shape)
        limits[0], limits[1:] = self._entry, self._entry / len(terms)
        limits[:, is_in] = min(LENIENT, _FALSE_TERMS / max(len(terms) * is_in.sum(), 1))
        found = [
            (tuple(sorted((*terms[term], block))), term == 0 or is_in[block])
            for term, block in _passing(chances, limits)
        ]
        # What the features that are in have left unexplained could pass for a product with any other.
        return [term for term, is_plain in found if is_plain and term not in self.terms] or [
            t for t, _ in found
        ]

    def _pairs(self, directions: Floats) -> list[Term]:
        """Two features may matter together, though neither does alone."""
        is_out = self._basis.is_first & ~np.any(self.needs[:, self._basis.features], axis=0)
        out, firsts = np.flatnonzero(is_out), self._basis.blocks.where(is_out)
        if len(out) < 2 or len(firsts.rows) * firsts.rows.size > _MOST_PAIR_WORK:
            return []
        chances = self._test.of_products(directions, firsts, self._test.side(firsts))
        limits = np.triu(np.full(chances.shape, FALSE_ENTRY / len(chances)), 1)
        return [tuple(out[pair].tolist()) for pair in _passing(chances, limits)]

    def _add(self, found: list[Term]) -> bool:
        """Add the simplest of these terms, in order, while half of the scenarios are left to judge the fit by."""
        room = min(len(self._weights) // 2, _MOST_COLUMNS) - len(self.columns)
        size_of = self._basis.blocks.sizes.item
        sizes = {term: math.prod(map(size_of, term)) for term in found if term not in self.terms}
        simplest = min((len(term) for term, size in sizes.items() if size <= room), default=0)
        taken = []
        for term, size in sizes.items():
            if len(term) == simplest and size <= room:
                taken.append(term)
                room -= size
        self._include(taken)
        return bool(taken)

    def add_ties(self) -> Ints:
        """Add the features that tell about those which are in, as a brake light does. Returns each one's group."""
        groups, owners = np.arange(self._features), self._basis.features
        if self.terms:
            used = sorted({block for term in self.terms for block in term})
            chances = self._test.of_pairs(
                BlockRows.of([self._basis.blocks[block] for block in used]), self._all
            )
            limits = (owners[used][:, None] != owners) * FALSE_ENTRY / (len(used) * self._siblings)
            ties = _passing(chances, limits)
            for row, block in ties:
                groups[groups == groups[owners[block]]] = groups[owners[used[row]]]
            self._add([(block,) for _, block in ties])
        return groups

    def _include(self, terms: list[Term]) -> None:
        firsts = [(self._first_of[self._basis.features[block]],) for term in terms for block in term]
        for term in dict.fromkeys(firsts + terms):
            if term not in self.terms:
                rows = reduce(_product, (self._basis.blocks[block] for block in term))
                self.terms[term] = rows - (rows @ self._weights)[:, None]
        if terms:
            self.needs = np.zeros((len(self.terms), self._features), np.bool_)
            for row, term in enumerate(self.terms):
                for block in term:
                    self.needs[row, self._basis.features[block]] = True
            self.columns = np.concatenate(list(self.terms.values()))
            self.coefficients, self.residuals = self._regress(self.columns)

    def _regress(self, columns: Floats) -> tuple[Floats, Floats]:
        weighted = columns * self._roots  # so that the product is symmetric, which halves its work
        coefficients = solve(weighted @ weighted.T, weighted @ (self._values * self._roots).T)
        residuals = self._values - coefficients.T @ columns
        residuals[residuals**2 @ self._weights <= self._rounding] = 0.0
        return coefficients, residuals


def _passing(chances: Floats, limits: Floats) -> list[list[int]]:
    """Their places, the least likely to be chance first."""
    passes = chances < limits
    found = zip(chances[passes].tolist(), *(axis.tolist() for axis in passes.nonzero()), strict=True)
    return [place for _, *place in sorted(found)]


def _product(left: Floats, right: Floats) -> Floats:
    return (left[:, None] * right).reshape(-1, left.shape[1])
