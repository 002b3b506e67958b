"""Which value of a feature is meant by a name, a number or a truth value."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from operator import sub

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.belief import NOISE, SUM_TOLERANCE
from sip_ros.explain.forms.keys import MEAN, VARIANCE, Chances
from sip_ros.jit import lean
from sip_ros.model.factored import Feature
from sip_ros.model.wording import choices, spelled

_TRUTH = {"no": 0, "false": 0, "yes": 1, "true": 1}
_SHOWN = 60  # characters of what was given, in a message


class Values:
    """A number is a measurement if the feature has bins, and the value itself if its values are numbers.

    Yes and no are 1 and 0. For any other feature, a number is the place of a value.
    """

    def __init__(self, feature: Feature) -> None:
        self.feature, self.name, self.count = feature, feature.name, len(feature.values)
        self._places = {name: place for place, name in enumerate(feature.values)}
        self._truths = {_TRUTH[n.casefold()]: at for n, at in self._places.items() if n.casefold() in _TRUTH}
        numerals = {number: at for n, at in self._places.items() if (number := _number(n)) is not None}
        meant = self._truths if len(self._truths) == self.count else numerals
        ordered = sorted((meant or {place: place for place in range(self.count)}).items())
        self._is_numeric = bool(numerals)
        self._numbers = _singles([number for number, _ in ordered])
        self._meant = np.array([place for _, place in ordered])
        self._rounded = [
            (one, edge) for one, edge in zip(_singles(feature.bins), feature.bins, strict=True) if one != edge
        ]

    def place(self, given: object) -> int:
        if isinstance(given, str):
            if (place := self._places.get(given)) is not None:
                return place
            if (name := spelled(given, self.feature.values)) in self._places:
                return self._places[name]
            if _TRUTH.get(given.casefold()) in self._truths:
                return self._truths[_TRUTH[given.casefold()]]
            if (number := _number(given)) is not None:
                return self.place(number)
        elif isinstance(given, bool | np.bool_):
            if int(given) in self._truths or self.count == 2:
                return self._truths.get(int(given), int(given))
        elif isinstance(given, Real):
            with suppress(OverflowError):
                return int(self._of_numbers(np.array([float(given)]))[0])
        raise self._unknown(given)

    def places(self, given: Collection[object]) -> Ints:
        """Of a list, such as the feature's value in each particle."""
        if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "fiu":
            return self._of_numbers(given.astype(np.float64))
        if all(type(each) is float for each in given):
            return self._of_numbers(np.fromiter(given, np.float64))
        try:
            found = {each: self.place(each) for each in dict.fromkeys(given)}
        except TypeError:
            raise InputError(f"a particle must have one value of {self.name!r}, not several") from None
        return np.fromiter(map(found.__getitem__, given), np.int64, len(given))

    def marginal(self, given: object) -> Floats:
        """From one value, a weight for each, or weights by value. It sums to 1."""
        what = f"the weights of {self.name!r}"
        if isinstance(given, Chances):
            return self._completed(given)
        if isinstance(given, Mapping):
            if given.keys() == {MEAN, VARIANCE} and MEAN not in self._places:
                return self._normal(given[MEAN], given[VARIANCE])
            places = np.array([self.place(value) for value in given], np.int64)
            return self.counted(places, weights_of(list(given.values()), what))
        if is_one(given):
            certain = np.zeros(self.count)
            certain[self.place(given)] = 1
            return certain
        weights = weights_of(given, what)
        if len(weights) != self.count:
            raise InputError(
                f"{self.name!r} has {self.count} values, but {len(weights)} weights were given: give one for each"
            )
        return weights

    def counted(self, places: Ints, weights: Floats) -> Floats:
        return np.asarray(np.bincount(places, weights, self.count))

    def _completed(self, given: Chances) -> Floats:
        chances, total = [0.0] * self.count, sum(given.values())
        for place, chance in zip(
            places := [self.place(value) for value in given], given.values(), strict=True
        ):
            chances[place] = chance
        if len(others := set(range(self.count)).difference(places)) == 1:
            chances[others.pop()] = max(1 - total, 0)
        if not abs(sum(chances) - 1) <= SUM_TOLERANCE:
            raise InputError(
                f"the chances of {self.name!r} sum to {total:g}: give those of all its values, or of all but one, "
                "from 0 to 1"
            )
        return weights_of(chances, f"the chances of {self.name!r}")

    def _normal(self, mean: object, variance: object) -> Floats:
        """As a Kalman filter holds it, cut off at the outer bins."""
        if not self.feature.bins:
            raise InputError(
                f"{self.name!r} has no bins, so it cannot take a mean and a variance: give it some"
            )
        if not (isinstance(mean, Real) and isinstance(variance, Real) and 0 <= float(variance) < np.inf):
            raise InputError(
                f"{self.name!r} has the mean {_shown(mean)} and the variance {_shown(variance)}: "
                "both must be numbers, and the variance not negative"
            )
        bins, width = self.feature.bins, math.sqrt(2 * float(variance))
        if not (width and bins[0] < mean < bins[-1]):  # type: ignore[operator]
            certain = self.marginal(mean)  # which refuses one that is in no bin
            if not width:
                return certain
        centre = float(mean)
        below = [math.erf((edge - centre) / width) for edge in bins]
        return weights_of([*map(sub, below[1:], below)], f"the chances of {self.name!r}")

    def _of_numbers(self, numbers: Floats) -> Ints:
        if self.feature.bins:
            for rounded, edge in self._rounded:
                numbers = np.where(numbers == rounded, edge, numbers)
            return self.feature.bin_of(numbers)
        places = np.empty(len(numbers), np.int64)
        if (wrong := _match(numbers, self._numbers, self._meant, places)) >= 0:
            raise self._unknown(float(f"{numbers[wrong]:.7g}"))
        return places

    def _unknown(self, given: object) -> InputError:
        advice = choices(str(given) if isinstance(given, str) else "", self.feature.values)
        if isinstance(given, float) and not given.is_integer() and self._is_numeric:
            advice += "; or give the feature bins, so that any number finds its value"
        return InputError(f"{self.name!r} has no value {_shown(given)}: {advice}")


def is_one(given: object) -> bool:
    """A value, rather than weights."""
    return isinstance(given, str) or not hasattr(given, "__len__")


def weights_of(given: object, what: str) -> Floats:
    """Scaled to sum to 1. `what` names them in a message."""
    try:
        weights = np.array(given)
    except ValueError:
        weights = np.array(None)
    if weights.ndim != 1 or weights.dtype.kind not in "fiub":
        raise InputError(f"{what} must be a list of numbers, not {_shown(given)}")
    weights = weights.astype(np.float64, copy=False)
    if (wrong := _normalise(weights)) == len(weights):
        raise InputError(f"{what} are all zero: at least one must be above zero")
    if wrong >= 0:
        raise InputError(f"{what} must be finite and not negative, but one is {weights[wrong]:g}")
    return weights


@lean
def _normalise(weights: Floats) -> int:
    """In place. Returns the place of a bad one, the length if all are zero, or else −1."""
    most = total = 0.0
    for weight in weights:
        most = max(most, weight)
    for k in range(len(weights)):
        if not -NOISE * most <= weights[k] < np.inf:
            return k
    if most == 0:
        return len(weights)
    for k in range(len(weights)):
        weights[k] = max(weights[k], 0.0) / most  # so that the sum cannot overflow
        total += weights[k]
    for k in range(len(weights)):
        weights[k] /= total
    return -1


@lean
def _match(numbers: Floats, known: Floats, meant: Ints, places: Ints) -> int:
    """Write what each number means, by the sorted `known`. Returns the first that is not among them, or −1."""
    for k in range(len(numbers)):
        number, low, size = np.float32(numbers[k]), 0, len(known)
        while size > 1:
            low += size // 2 * (known[low + size // 2] <= number)
            size -= size // 2
        if known[low] != number:
            return k
        places[k] = meant[low]
    return -1


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _singles(numbers: Sequence[float] | Floats) -> Floats:
    """Messages hold float32, in which 0.1 is not the 0.1 of a model."""
    with np.errstate(over="ignore"):
        return np.asarray(numbers, np.float32).astype(np.float64)


def _shown(given: object) -> str:
    return repr(given.item() if isinstance(given, np.generic) else given)[:_SHOWN]
