"""The object that users hold."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

import numpy as np
from numpy import empty, ndarray
from numpy.typing import ArrayLike

from sip_ros.arrays import Flags, Floats, Ints, Singles
from sip_ros.errors import InputError
from sip_ros.explain.belief import HOME, WEIGHTS, admitted, as_beliefs, describe_fault
from sip_ros.explain.explainer import NO_ACTION, Answer
from sip_ros.explain.forms.keys import ASSUMED, Named
from sip_ros.explain.forms.named import Flattener, Local
from sip_ros.explain.influence.history import Influence, influence, smoothing_of
from sip_ros.explain.influence.trajectory import place
from sip_ros.explain.influence.what_if import Smoothing
from sip_ros.explain.result import Explanation
from sip_ros.explain.shares import ACTION, FLOOR
from sip_ros.explain.value.interaction import Interactions, interactions, together
from sip_ros.explain.value.probed import ADMITTED, NO_TRUTHS, Probed
from sip_ros.explain.vehicle.policy import TablePolicy, TableStance
from sip_ros.explain.vehicle.surprise import Predictor
from sip_ros.explain.words.counterfactual import IfItKnew, if_it_knew
from sip_ros.model.factored import Model
from sip_ros.model.wording import choices
from sip_ros.solve.pomdp.backup import NEGLIGIBLE
from sip_ros.tables import file
from sip_ros.tables.packed import Packed
from sip_ros.tables.probe import default_probe, parse_probe

if TYPE_CHECKING:
    from sip_ros.explain.why.reasons import Reasons
    from sip_ros.explain.why.sufficient import Why

# "If it knew" is about the policy as it is. A probed one would also act on the promise of being told again.
OWN_POLICY = "my:1"
_FLOAT = np.dtype(np.float64)
_SOFTMAX = Smoothing()

Beliefs: TypeAlias = (
    ArrayLike | Named | Local | Sequence[Named | Local | Floats]
)  # one or many, flat or by name


class WhatIf(NamedTuple):
    """One step's influence, a row per belief and a column per feature."""

    influence: Floats  # shares of IoI, in bits
    discourages: Flags  # knowing the feature would make the action less likely: "because of it" may be said


class Tables:
    """A solved model, ready to explain beliefs. It may be shared between threads."""

    remembers = False

    def __init__(self, packed: Packed) -> None:
        self.packed = packed
        self.name, self.model_hash = packed.outline.name, packed.outline.model_hash
        self.features, self.actions = packed.outline.hidden, packed.outline.actions
        self.states = self.input_size = len(packed.potential)
        self._shape = (self.states,)
        self._ready: dict[str | None, Probed] = {}

    @property
    def model(self) -> Model:
        return self.packed.model

    words = model

    @cached_property
    def flattener(self) -> Flattener:
        return Flattener(self.model, self.packed.policy)

    @property
    def probes(self) -> tuple[str, ...]:
        """Those that were built. `ks:1`, `ge:0` and every `my:K` are always served as well."""
        return tuple(self.packed.ratings)

    @cached_property
    def subsets(self) -> tuple[str, ...]:
        """The non-empty subsets of the features that are valued, such as "near+far"."""
        return self.packed.game.names(self.features)

    def save(self, path: str | os.PathLike[str]) -> None:
        file.write(self.packed, path)

    def with_scale(self, probe: str, scale: float) -> "Tables":
        """The same tables, in which this share is fully opaque under that probe."""
        rating = self.probed(probe).rating._replace(scale=scale)
        return Tables(replace(self.packed, ratings={**self.packed.ratings, self.resolve(probe): rating}))

    def resolve(self, probe: str | None = None) -> str:
        """The probe's proper name. With none: `ks:3` if it is served, or else the first that was asked for."""
        return self.probed(probe).name

    def flatten(self, beliefs: Beliefs) -> Floats:
        """The probability of each state, at a belief in any form or at each of many."""
        return self._flattened(beliefs)[0]

    def explain(self, beliefs: Beliefs, probe: str | None = None, *, floor: float = FLOOR) -> Explanation:
        """The value of information at a belief, flat (states,) or by name, or at each of many."""
        probed = self._ready.get(probe) or self.probed(probe)
        if type(beliefs) is ndarray and beliefs.dtype is _FLOAT and beliefs.shape == self._shape:
            rows = empty(probed.width)  # the usual call, whose cost is mostly these lines
            if not probed.reader.look_up_one(beliefs.ravel(), floor, rows):
                return Explanation(probed.columns, rows)
        return self._look_up(beliefs, probed, floor, strict=True)

    def lookup(self, beliefs: Beliefs, probe: str | None = None, *, floor: float = FLOOR) -> Explanation:
        """As `explain`, but a bad belief only sets its own `fault`."""
        return self._look_up(beliefs, self.probed(probe), floor, strict=False)

    def _look_up(self, beliefs: Beliefs, probed: Probed, floor: float, strict: bool) -> Explanation:
        given: Floats | list[Local | Floats]
        if (listed := self._by_name(beliefs, strict)) is None:
            batch = as_beliefs(cast(ArrayLike, beliefs), self.packed)
            is_one, given = batch.ndim == 1, batch.reshape(-1, self.states)
            found, faults = probed.look_up(checked := probed.blank(len(given)), batch, floor)
        else:
            is_one, given, checked = isinstance(beliefs, Mapping | Local), listed, probed.blank(len(listed))
            for row, each in zip(checked, listed, strict=True):
                if isinstance(each, Local):
                    row[HOME], row[WEIGHTS : WEIGHTS + len(each.weights)] = each.home, each.weights
                else:
                    row[:] = admitted(self.packed.homes, each[None])[0]
            np.putmask(checked[:, WEIGHTS:], checked[:, WEIGHTS:] <= NEGLIGIBLE, 0)
            found, faults = probed.look_up(checked, ADMITTED, floor)
            found.assumed_joint = np.array([isinstance(each, Local) and each.assumed for each in listed])
        if strict and faults:
            bad = int((checked[:, HOME] < 0).argmax())
            fault = self.describe_fault(cast(Floats, given[bad]))
            raise InputError(fault if is_one else f"beliefs[{bad}]: {fault}")
        return found[0] if is_one else found

    def _flattened(self, beliefs: Beliefs) -> tuple[Floats, bool]:
        """Also whether a joint was assumed for any."""
        if (listed := self._by_name(beliefs, strict=True)) is None:
            return as_beliefs(cast(ArrayLike, beliefs), self.packed), False
        batch = np.array([each.flat(self.states) if isinstance(each, Local) else each for each in listed])
        assumed = any(isinstance(each, Local) and each.assumed for each in listed)
        return batch[0] if isinstance(beliefs, Mapping | Local) else batch, assumed

    def _by_name(self, beliefs: Beliefs, strict: bool) -> list[Local | Floats] | None:
        """Each belief, or None if they are flat. Unless `strict`, a bad one becomes zeros."""
        is_one = isinstance(beliefs, Mapping | Local)
        listed = [beliefs] if is_one else beliefs if isinstance(beliefs, list | tuple) else ()
        if not any(issubclass(kind, Mapping | Local) for kind in set(map(type, listed))):
            return None
        found: list[Local | Floats] = []
        for at, each in enumerate(listed):
            try:
                if isinstance(each, Mapping):
                    found.append(self.flattener.localise(each))
                else:
                    found.append(each if isinstance(each, Local) else self._one(cast(ArrayLike, each))[0])
            except InputError as error:
                if strict:
                    raise InputError(error if is_one else f"beliefs[{at}]: {error}") from None
                found.append(np.broadcast_to(0.0, self.states))
        return found

    def start(self, count: int) -> Singles:
        return np.zeros((count, 0), np.float32)

    def step(self, states: Singles, beliefs: Floats, actions: Ints, probe: str, *, floor: float) -> Answer:
        probed, batch = self.probed(probe), as_beliefs(beliefs, self.packed)
        found = probed.look_up(checked := probed.blank(batch.size // self.states), batch, floor)[0]
        taken, outcomes = probed.outcomes(checked, actions, _SOFTMAX, NO_TRUTHS, self._own, found.rows)
        return Answer(found, taken, outcomes, checked)

    def stance(self, beliefs: Floats, answer: Answer) -> TableStance:
        return TableStance(self._policy, answer.state)

    @cached_property
    def _own(self) -> Probed:
        return self.probed(OWN_POLICY)

    @property
    def predictor(self) -> Predictor:
        return self._policy.predictor

    @cached_property
    def _policy(self) -> TablePolicy:
        return TablePolicy(self._own)

    def examples(self) -> list[Floats]:
        parts = (
            np.eye(1, len(each.values))[0] if each.observed else np.ones(len(each.values))
            for each in self.model.features
        )
        vague = reduce(np.kron, parts)
        return [np.eye(1, self.states)[0], vague / vague.sum()]

    def elaborate(self, row: Floats, found: Explanation) -> tuple[str, str]:
        _, joint = together(self.packed.game, self.model.hidden, found)
        return joint, self._reasons.why(row, found, None, True).text

    def describe_fault(self, belief: ArrayLike) -> str:
        return describe_fault(np.asarray(belief, np.float64), self.packed)

    def if_it_knew(self, belief: Beliefs, probe: str | None = None, action: str | None = None) -> IfItKnew:
        """What it would do under each value of each feature. `action` is what it does now: the best, by default."""
        one, assumed = self._one(belief)
        explanation = self.explain(one, probe)
        taken = explanation.action_index if action is None else self.action_index(action)
        rows = explanation.rows[None].copy()
        rows[:, ACTION], checked = taken, admitted(self.packed.homes, one[None])
        found = self._own.outcomes(checked, np.array([NO_ACTION]), _SOFTMAX, NO_TRUTHS, self._own, rows)[1]
        opacity, cannot_tell = explanation.opacity, explanation.cannot_tell
        knew = if_it_knew(
            self.model, int(taken), opacity, found.chance[0], found.choice[0], bool(cannot_tell)
        )
        return knew._replace(sentence=f"{knew.sentence} {ASSUMED}") if assumed else knew

    def interactions(self, belief: Beliefs, probe: str | None = None) -> Interactions:
        """Which features matter only together, by the Shapley interaction index."""
        one, assumed = self._one(belief)
        found = interactions(self.packed.game, self.model.hidden, self.explain(one, probe))
        return found._replace(sentence=f"{found.sentence} {ASSUMED}") if assumed and found.sentence else found

    def influence(
        self,
        steps: Sequence[Mapping[str, object]],
        probe: str | None = None,
        *,
        hindsight: bool = False,
        temperature: float = 1.0,
        epsilon: float | None = None,
    ) -> Influence:
        """The influence of information on a trajectory, in bits.

        A step has a `belief`, an `action`, and the `observation` that led to it, which `hindsight` needs.
        Policies are a softmax of Q at this temperature or, given `epsilon`, ε-smooth.
        """
        smoothing = smoothing_of(temperature, epsilon)
        return influence(self.probed(probe), self.flatten_steps(steps)[0], hindsight, smoothing)

    def flatten_steps(self, steps: Sequence[Named]) -> tuple[Sequence[Named], bool]:
        """A trajectory with flat beliefs, and whether a joint was assumed for any."""
        if not isinstance(steps, list | tuple):
            return steps, False
        flat, assumed = list(steps), False
        for at, step in enumerate(steps):
            if isinstance(step, Mapping) and isinstance(named := step.get("belief"), Mapping):
                try:
                    belief = self.flattener.flatten(named)
                except InputError as error:
                    raise InputError(f"{place(at)}: {error}") from None
                flat[at], assumed = {**step, "belief": belief.probabilities}, assumed or belief.assumed
        return flat, assumed

    def what_if(self, beliefs: Beliefs, actions: ArrayLike, probe: str | None = None) -> WhatIf:
        """The influence at each of n separate steps, whose actions are indices or −1. A bad belief gets zeros."""
        batch, taken = np.atleast_2d(self.flatten(beliefs)), np.array(actions, np.int64, ndmin=1)
        if taken.shape != (len(batch),) or (taken >= len(self.actions)).any():
            raise InputError(f"give one action per belief, as an index below {len(self.actions)}, or −1")
        found = self.probed(probe).outcomes(admitted(self.packed.homes, batch), taken, _SOFTMAX)[1]
        return WhatIf(found.shares, found.discourages)

    def probed_q(self, beliefs: Beliefs, features: Sequence[str], probe: str | None = None) -> Floats:
        """(n, actions): Q of the policy that plans on being told these features, at beliefs that have been told."""
        batch = np.atleast_2d(self.flatten(beliefs))
        self.explain(batch, "ks:1")
        name = "+".join(feature for feature in self.features if feature in features)
        if set(features) - set(self.features) or (name and name not in self.subsets):
            raise InputError(f"no subset {'+'.join(features)!r}: {choices(name, self.subsets)}")
        subset, each = 1 + self.subsets.index(name) if name else 0, np.arange(len(batch))
        regrets = self.probed(probe).told(
            admitted(self.packed.homes, batch), each, range(subset, subset + 1)
        )[1, :, 0]
        return np.asarray(regrets + (batch @ self.packed.potential / batch.sum(axis=1))[:, None])

    def why(self, belief: Beliefs, versus: str | None = None, *, brief: bool = False) -> "Why":
        """Why the action at this belief is best, or why it beats `versus`; with `brief`, the best other move."""
        one, assumed = self._one(belief)
        why = self._reasons.why(one, self.explain(one, "ks:1"), versus, brief)
        return why._replace(lines=(*why.lines, ASSUMED)) if assumed else why

    @cached_property
    def _reasons(self) -> "Reasons":
        from sip_ros.explain.why.reasons import Reasons  # it needs SciPy, which a lookup does not

        return Reasons(self.packed)

    def action_index(self, action: str) -> int:
        if action not in self.actions:
            raise InputError(f"model {self.name!r} has no action {action!r}: {choices(action, self.actions)}")
        return self.actions.index(action)

    def warm(self) -> None:
        """Compile and load all that answering needs, so that no later call waits for it."""
        belief = self.packed.beliefs(self.packed.sample.take(slice(1)))[0]
        for probe in self.probes:
            self.if_it_knew(belief, probe)
            self.what_if(belief, 0, probe)
        self.why(belief)
        self.flattener.warm()

    def probed(self, probe: str | None) -> Probed:
        if probe not in self._ready:
            default = default_probe(self.packed.record.probes, self.packed.levels)
            wanted = parse_probe(default if probe is None else probe)
            if wanted.has_level and str(wanted) not in self.packed.levels:
                raise InputError(
                    f"the tables of {self.name!r} have no {wanted}: use {', '.join(self.probes)} or any my:K, "
                    f"or build them again with --probe {wanted}"
                )
            if str(wanted) not in self._ready:
                self._ready[str(wanted)] = Probed(self.packed, wanted)
            self._ready[probe] = self._ready[str(wanted)]
        return self._ready[probe]

    def _one(self, belief: Beliefs) -> tuple[Floats, bool]:
        """It as a flat one, and whether a joint was assumed."""
        one, assumed = self._flattened(belief)
        if one.ndim != 1:
            raise InputError(f"give one belief, of shape ({self.states},), not {one.shape}")
        return one, assumed

    def __reduce__(self) -> tuple[type["Tables"], tuple[Packed]]:
        """For other processes, which bind their own kernels."""
        return Tables, (self.packed,)

    def __repr__(self) -> str:
        return f"<Tables {self.name}: {', '.join(self.features)}; {', '.join(self.probes)}>"


def load_tables(path: str | os.PathLike[str]) -> Tables:
    return Tables(file.read(path))
