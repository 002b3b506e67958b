"""A belief by name: each feature as a value, a marginal or a part of some particles.

Each of these fixes the weight of some groups of states. Where that leaves a choice, the typical joint makes it.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.errors import InputError
from sip_ros.explain.belief import STRAY, SUM_TOLERANCE
from sip_ros.explain.forms.fitting import fit, multiply
from sip_ros.explain.forms.keys import JOINT, PARTICLES, WEIGHTS, Named
from sip_ros.explain.forms.typical import Typical
from sip_ros.explain.forms.values import Values, is_one, weights_of
from sip_ros.model.factored import Feature, Model
from sip_ros.model.flat import feature_codes, flatten
from sip_ros.model.wording import choices, percent, spelled
from sip_ros.solve.vectors.blocks import partition
from sip_ros.solve.vectors.layer import Layer

Given = TypeVar("Given")

_KEPT_GROUPS = 1024


class Flattened(NamedTuple):
    probabilities: Floats
    assumed: bool  # what was given did not fix the joint


class Local(NamedTuple):
    """A belief on the states of its home alone, which in a large model are few."""

    home: int
    states: Indices
    weights: Floats  # they sum to 1
    assumed: bool

    def flat(self, states: int) -> Floats:
        belief = np.zeros(states)
        belief[self.states] = self.weights
        return belief


class _Particles(NamedTuple):
    """Those that name the same features."""

    places: dict[int, Ints]  # by the feature's place in the model
    weights: Floats


class _Groups(NamedTuple):
    """The states of a home, grouped by the joint value of some features."""

    keys: Ints  # the joint values that occur, as numbers, in order
    cells: Ints  # which of them each state has
    strides: Ints  # that make the number of a joint value
    is_full: bool  # every one occurs


class _Target(NamedTuple):
    cells: Ints  # the group of each state of a home
    weights: Floats  # of each group


class Flattener:
    """`policy` drives the runs that make the typical joint. Without one, they act at random."""

    def __init__(self, model: Model, policy: Layer | None = None) -> None:
        self._model, self._policy = model, policy
        self._values = [Values(feature) for feature in model.features]
        self._names = [feature.name for feature in model.features]
        self._places = {name: at for at, name in enumerate(self._names)}
        self._keys = [key for key in (PARTICLES, WEIGHTS, JOINT) if key not in self._names]
        self._observed = [at for at, feature in enumerate(model.features) if feature.observed]
        self._hidden = [at for at, feature in enumerate(model.features) if not feature.observed]
        self._codes = feature_codes(model)
        self._homes = partition(model.states, self._codes[self._observed])
        self._home_at = lru_cache(_KEPT_GROUPS)(self._find_home)
        self._codes_in = lru_cache(_KEPT_GROUPS)(self._find_codes)
        self._groups = lru_cache(_KEPT_GROUPS)(self._find_groups)

    def flatten(self, named: Named) -> Flattened:
        local = self.localise(named)
        return Flattened(local.flat(len(self._homes.members)), local.assumed)

    def localise(self, named: Named) -> Local:
        """Raise InputError, naming the feature, if it is no belief of this model."""
        parts = {key: named[key] for key in self._keys if named.get(key) is not None}
        given = self._by_feature({name: each for name, each in named.items() if name not in self._keys})
        certain = {
            at: self._values[at].place(given[at]) for at in self._observed if is_one(given.get(at, ()))
        }
        marginals = {at: self._values[at].marginal(each) for at, each in given.items() if at not in certain}
        particles = list(self._particles(parts))
        for at in (at for each in particles for at in each.places if at in given):
            raise InputError(
                f"{self._names[at]!r} is given twice, in the particles and beside them: keep one"
            )
        observed = tuple(
            certain[at] if at in certain else self._certain(at, marginals.pop(at, None), particles)
            for at in self._observed
        )
        home = self._home_at(observed)
        states, codes = self._codes_in(home)
        targets = [_Target(codes[at], each) for at, each in marginals.items()]
        if JOINT in parts:
            targets.append(self._joint(home, parts[JOINT], [*marginals, *particles]))
        local, assumed = (np.zeros(len(states)), False) if particles else self._meet(home, targets, marginals)
        for places, weights in particles:
            for at, value in zip(self._observed, observed, strict=True):
                weights = weights * (places.pop(at) == value) if at in places else weights
            if mass := np.add.reduce(weights):
                own = {at: self._values[at].counted(places[at], weights / mass) for at in places if marginals}
                cells, sums = self._histogram(home, places, weights)
                part, is_assumed = self._meet(home, [*targets, _Target(cells, sums / mass)], marginals | own)
                local += mass * part
                assumed |= is_assumed
        return Local(home, states, local / np.add.reduce(local) if particles else local, assumed)

    def warm(self) -> None:
        """Derive the typical joint and compile, so that no belief waits for that."""
        local = np.empty((seeds := self._typical.seeds(0)).shape[1])
        multiply(*(stacked := _stacked([], len(local))), local)
        fit(seeds, *stacked, local)
        Values(Feature("", ("",), ())).marginal({0: 1.0})

    def _by_feature(self, named: Mapping[str, Given]) -> dict[int, Given]:
        found = {}
        for given, each in named.items():
            name = given if given in self._places else spelled(str(given), self._names)
            if (at := self._places.get(name)) is None:
                raise InputError(
                    f"model {self._model.name!r} has no feature {name[:60]!r}: {choices(name, self._names)}"
                )
            if at in found:
                raise InputError(f"{name!r} is given twice: keep one")
            found[at] = each
        return found

    def _particles(self, parts: Named) -> Iterator[_Particles]:
        if PARTICLES not in parts:
            if WEIGHTS in parts:
                raise InputError(
                    "there are weights but no particles: add the particles, or remove the weights"
                )
            return
        count, groups = _columns(parts[PARTICLES])
        names = ", ".join(dict.fromkeys([str(name)[:60] for _, columns in groups for name in columns]))
        if not count:
            raise InputError(f"there are no particles{' of ' * bool(names)}{names}: give at least one")
        if WEIGHTS in parts:
            weights = weights_of(parts[WEIGHTS], f"the weights of the particles of {names}")
        else:
            weights = np.full(count, 1 / count)
        if len(weights) != count:
            raise InputError(
                f"there are {count} particles of {names}, but {len(weights)} weights: give one each"
            )
        for members, columns in groups:
            places = {at: self._values[at].places(each) for at, each in self._by_feature(columns).items()}
            yield _Particles(places, weights[members])

    def _certain(self, at: int, marginal: Floats | None, particles: list[_Particles]) -> int:
        """The value of an observed feature."""
        values, advice = self._values[at], "give it one value"
        if holding := [each for each in particles if at in each.places]:
            marginal = np.sum([values.counted(one.places[at], one.weights) for one in holding], axis=0)
        if marginal is None or not marginal.any():
            marginal, advice = self._at_start[at], "the model's start does not fix it, so give its value"
        value = int(marginal.argmax())
        if (chance := marginal[value] / marginal.sum()) < 1 - STRAY:
            raise InputError(
                f"the feature {values.name!r} is observed, but the belief is uncertain of it "
                f"({values.feature.values[value]} is {percent(chance)} likely): {advice}"
            )
        return value

    def _joint(self, home: int, given: object, others: list[object]) -> _Target:
        """Probabilities over the hidden features alone."""
        sizes = [self._values[at].count for at in self._hidden]
        names = ", ".join(self._names[at] for at in self._hidden)
        if others:
            raise InputError(
                f"{JOINT!r} is the whole belief of {names}: give only observed features beside it"
            )
        weights = weights_of(given, f"the probabilities of {names}")
        if len(weights) != math.prod(sizes):
            raise InputError(
                f"there are {len(weights)} probabilities, but {names} have {math.prod(sizes)} joint values: "
                "give one for each, the first feature varying slowest"
            )
        (held,) = weights.nonzero()
        places = np.unravel_index(held, sizes) if sizes else ()
        return self._histogram(home, dict(zip(self._hidden, places, strict=True)), weights[held])

    def _histogram(self, home: int, places: Mapping[int, Ints], weights: Floats) -> _Target:
        keys, cells, strides, is_full = self._groups(home, tuple(places))
        found = wanted = strides @ list(places.values()) if places else np.zeros(len(weights), np.int64)
        if (
            not is_full
            and (lost := (keys[found := keys[:-1].searchsorted(wanted)] != wanted) & (weights > 0)).any()
        ):
            raise self._no_state({at: int(each[lost.argmax()]) for at, each in places.items()})
        return _Target(cells, np.asarray(np.bincount(found, weights, len(keys))))

    def _meet(
        self, home: int, targets: list[_Target], marginals: Mapping[int, Floats]
    ) -> tuple[Floats, bool]:
        """The weights of a home's states, and whether a joint had to be assumed."""
        if len(targets) == 1 and len(targets[0].weights) == len(targets[0].cells) and not marginals:
            return targets[0].weights[targets[0].cells], False  # a histogram with a cell for each state
        local = np.empty(len(self._codes_in(home)[0]))
        stacked = _stacked(targets, len(local))
        total, assumed = multiply(*stacked, local)
        if assumed or abs(total - 1) > SUM_TOLERANCE:
            whole = [marginals[at] for at in self._hidden] if len(marginals) == len(self._hidden) else []
            total = fit(self._typical.seeds(home, whole), *stacked, local)
        if total < 1 - SUM_TOLERANCE:
            names = ", ".join(self._names[at] for at in self._hidden)
            raise InputError(
                f"no states of {self._model.name!r} fit what is given of {names}: check the values"
            )
        return local / total, assumed

    def _find_home(self, observed: tuple[int, ...]) -> int:
        firsts = self._codes[:, self._homes.members[self._homes.bounds[:-1]]][self._observed]
        for home in np.flatnonzero(np.equal(firsts.T, observed).all(axis=1)):
            return int(home)
        raise self._no_state(dict(zip(self._observed, observed, strict=True)))

    def _find_codes(self, home: int) -> tuple[Indices, list[Ints]]:
        """Its states, and each feature's value in them."""
        states = self._homes.states(home)
        return states, [*self._codes[:, states].astype(np.int64, "C")]

    def _find_groups(self, home: int, features: tuple[int, ...]) -> _Groups:
        sizes = [self._values[at].count for at in features]
        strides = np.cumprod([1, *sizes], dtype=np.int64)[:-1]
        codes = self._codes[:, self._homes.states(home)][list(features)]
        keys, cells = np.unique(strides @ codes, return_inverse=True)
        return _Groups(keys, cells, strides, len(keys) == math.prod(sizes))

    def _no_state(self, values: Mapping[int, int]) -> InputError:
        case = ", ".join(
            f"{self._names[at]}={self._model.features[at].values[v]}" for at, v in values.items()
        )
        return InputError(f"no state of {self._model.name!r} has {case} with the other values given")

    @cached_property
    def _at_start(self) -> dict[int, Floats]:
        start = flatten(self._model).start
        return {at: np.asarray(np.bincount(self._codes[at], start)) for at in self._observed}

    @cached_property
    def _typical(self) -> Typical:
        return Typical(self._model, self._homes, self._codes[self._hidden], self._policy)


def _stacked(targets: list[_Target], states: int) -> tuple[Ints, Ints, Floats]:
    """As `fitting` takes them. With none, all states are one group."""
    cells, weights = zip(*targets or [_Target(np.zeros(states, np.int64), np.ones(1))], strict=True)
    return np.array(cells), np.array([0, *accumulate(map(len, weights))], np.int64), np.concatenate(weights)


def _columns(particles: Any) -> tuple[int, list[tuple[list[int] | slice, Mapping[str, Collection[object]]]]]:
    """How many there are and, for those that name the same features, which they are and each feature's values."""
    if hasattr(particles, "items"):  # a DataFrame too
        columns = {
            name: np.asarray(each) if hasattr(each, "dtype") else each for name, each in particles.items()
        }
        count = 0
        for place, (name, each) in enumerate(columns.items()):
            if is_one(each) or isinstance(each, Mapping):
                raise InputError(f"the particles of {name!r} must be a list, with its value in each")
            if place and len(each) != count:
                first = next(iter(columns))
                raise InputError(
                    f"{first!r} has {count} particles, but {name!r} has {len(each)}: give as many"
                )
            count = len(each)
        return count, [(slice(None), columns)]
    if is_one(particles) or not all(issubclass(kind, Mapping) for kind in set(map(type, particles))):
        raise InputError('the particles must be a list of values by name, such as [{"light": "red"}, …]')
    particles, members = list(particles), defaultdict(list)
    if len(set(map(len, particles))) == 1 and len(set().union(*particles)) == len(particles[0]):
        return len(particles), [(slice(None), _by_name(particles))]
    for place, each in enumerate(particles):
        members[frozenset(each)].append(place)
    return len(particles), [
        (places, _by_name([particles[at] for at in places])) for places in members.values()
    ]


def _by_name(particles: list[Named]) -> dict[str, Collection[object]]:
    """Of particles that name the same features."""
    return {name: [*map(itemgetter(name), particles)] for name in particles[0]}
