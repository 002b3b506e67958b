"""How likely it is that two sets of functions of the scenario would go together this much by chance.

The statistic is the squared size of their covariance. Its law under shuffling the scenarios is taken as the gamma
law of the same mean and variance. Unlike an F test's, that variance allows for heavy tails: one crash in a
scenario with a rare label is no evidence against the label.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.plans.scenarios.basis import BlockRows

LENIENT = 0.05  # no effect is kept that has more chance than this
_MOST_DIRECTIONS = 12  # of the residuals; plans are alike, so further ones hold little but noise
_CHUNK = 2**16  # numbers at a time, which then stay in the cache
_RIDGE = 0.2  # of the mean variance: directions that hardly vary are not blown up


class Moments(NamedTuple):
    """Blocks, with the moments of each one's squared length over the scenarios."""

    blocks: BlockRows
    mean: Floats
    variance: Floats
    square: Floats  # the squared size of the block's own covariance


class ChanceTest:
    """For scenarios of these weights."""

    def __init__(self, weights: Floats) -> None:
        self._weights, self._size = weights, 1 / (weights @ weights)
        self._leverage = weights**2 * self._size  # each scenario's part in the variance of a mean

    def side(self, blocks: BlockRows, lengths: Floats | float = 1.0, evenness: float = 1.0) -> Moments:
        """Of the blocks, or of their products with a vector of these squared lengths."""
        squares = blocks.sums(blocks.rows**2) * lengths
        mean = squares @ self._leverage
        variance = np.maximum(squares**2 @ self._leverage - mean**2, 0.0)
        return Moments(blocks, mean, variance, mean**2 * evenness / blocks.sizes)

    def of_products(self, directions: Floats, left: BlockRows, right: Moments) -> Floats:
        """For each product of a left and a right block, against the `directions` of the residuals.

        Only the right block is shuffled: the residuals may well be larger at some values of the left one.
        """
        covariance = (directions * self._leverage) @ directions.T
        evenness = (covariance**2).sum() / max(covariance.trace() ** 2, 1e-200)
        # Nearly all the time of a large fit goes here, and a test needs few digits.
        weighted, lefts, rights = (
            one.astype(np.float32) for one in (directions * self._weights, left.rows, right.blocks.rows)
        )
        squares, step = np.zeros((len(lefts), len(rights))), max(_CHUNK // lefts.size, 1)
        for first in range(0, len(directions), step):
            products = (weighted[first : first + step, None] * lefts).reshape(-1, lefts.shape[1])
            squares += ((products @ rights.T) ** 2).reshape(-1, *squares.shape).sum(axis=0)
        return self._chance(squares, self.side(left, (directions**2).sum(axis=0), evenness), right)

    def of_pairs(self, left: BlockRows, right: Moments) -> Floats:
        """For each left block against each right one."""
        return self._chance(((left.rows * self._weights) @ right.blocks.rows.T) ** 2, self.side(left), right)

    def directions(self, residuals: Floats) -> Floats:
        """Of like size and uncorrelated, so that a plan with a large penalty does not drown the others."""
        spreads = np.sqrt(residuals**2 @ self._weights)
        scaled = residuals[spreads > 0] / spreads[spreads > 0, None]
        weighted = scaled * np.sqrt(self._weights)
        if len(scaled) <= len(self._weights):
            variances, axes = np.linalg.eigh(weighted @ weighted.T)
        else:
            axes, roots, _ = np.linalg.svd(weighted, full_matrices=False)
            variances, axes = roots[::-1] ** 2, axes[:, ::-1]
        variances, axes = variances[-_MOST_DIRECTIONS:], axes[:, -_MOST_DIRECTIONS:]
        return np.asarray((axes / np.sqrt(variances + _RIDGE * variances.mean())).T @ scaled)

    def _chance(self, squares: Floats, left: Moments, right: Moments) -> Floats:
        from scipy.special import gammaincc  # slow to import, and most commands never need it

        found = right.blocks.sums(left.blocks.sums(squares).T).T * self._size
        mean = np.maximum(left.mean[:, None] * right.mean, 1e-100)
        tails = left.variance[:, None] * right.variance * (self._leverage @ self._leverage)
        unit = np.maximum(2 * left.square[:, None] * right.square + tails, 1e-200) / mean
        # The others have more than the LENIENT chance, unless the law is too skewed to trust.
        chances, high = np.ones(mean.shape), found > mean + np.minimum(1.5 * np.sqrt(mean * unit), 4 * mean)
        chances[high] = gammaincc((mean / unit)[high], (found / unit)[high])
        return chances
