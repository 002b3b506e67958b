"""What a belief by name may hold beside its features. Readers of messages and text need no more than this."""

from collections.abc import Mapping
from typing import TypeAlias

Named: TypeAlias = Mapping[str, object]  # as a user gives it, so it may hold anything

PARTICLES, WEIGHTS, JOINT = "particles", "weights", "probabilities"
MEAN, VARIANCE = "mean", "variance"  # of a feature with bins
ASSUMED = "A typical joint was assumed, as the belief does not say how its features go together."


class Chances(dict[str, float]):
    """Those of some values of a feature. If one value is left out, it has the rest."""
