"""A valuation as the usual `Explanation`, which here also carries its names and its words."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.explain import shares
from sip_ros.explain.plans.valuation import Valuation
from sip_ros.explain.result import Columns, Explanation
from sip_ros.explain.words.counterfactual import IfItKnew, if_it_knew
from sip_ros.jit import lean
from sip_ros.model.factored import Feature, Model
from sip_ros.model.wording import capitalised, choices, doing, words
from sip_ros.tables.game import Game, Subset
from sip_ros.tables.packed import Outline

PROBE = "ks:1"  # told once, before choosing
NAME = "plans"


class ScoredExplanation(Explanation):
    """Of one planning cycle. Its `subsets` are each feature alone and then, if there are several, all of them."""

    __slots__ = ("scale", "valuation")

    def __init__(
        self,
        valuation: Valuation,
        features: tuple[str, ...],
        plans: tuple[str, ...],
        scale: float | None = None,
        floor: float = shares.FLOOR,
    ) -> None:
        if scale is not None and not 0 < scale < math.inf:
            raise InputError(
                f"scale: found {scale!r}; expected the share that is fully opaque, a positive number"
            )
        columns = Columns.of(Outline(NAME, "", 1.0, plans, features, ()), _reported(len(features)), PROBE)
        super().__init__(columns, row := np.zeros(columns.subsets.stop))
        self.valuation, self.scale = valuation, float(scale or valuation.scale)
        row[shares.ACTION], row[shares.VALUE] = valuation.q.argmax(), valuation.q.max()
        row[shares.CEILING], row[shares.TOTAL] = valuation.ceiling, valuation.shares.sum()
        row[shares.ERROR], row[shares.STANDARD_ERROR] = valuation.error, valuation.standard_error
        row[columns.shares], row[columns.q] = valuation.shares, valuation.q
        row[columns.subsets] = np.append(valuation.alone, row[shares.TOTAL])[: len(self.subsets)]
        row[columns.opacity] = np.inf  # under `ks:1`, the floor already hides a feature that is settled
        _judge(len(features), self.scale, float(floor), row)
        if valuation.doubt:
            row[shares.CANNOT_TELL] = 1

    def with_floor(self, floor: float) -> "ScoredExplanation":
        return ScoredExplanation(self.valuation, self.features, self.actions, self.scale, floor)

    @property
    def sentence(self) -> str:
        return self.if_it_knew().sentence

    def if_it_knew(self, action: str | None = None) -> IfItKnew:
        """What it would do under each value of each feature. `action` is what it does now: the best, by default."""
        if action is not None and action not in self.actions:
            raise InputError(f"there is no plan {action!r}: {choices(action, self.actions)}")
        taken = int(self.action_index) if action is None else self.actions.index(action)
        values, chances, chosen = self.valuation.cases()
        model = words_of(self.actions, [*map(feature_of, self.features, self.features, values)])
        found = if_it_knew(
            model, taken, self.opacity, chances, chosen.astype(np.int32), bool(self.cannot_tell)
        )
        if remark := self.remark:
            return found._replace(sentence=f"{capitalised(doing(model, taken))}. {remark}")
        return found

    @property
    def remark(self) -> str:
        """Why there is no "?", where the usual words would not say."""
        if len(self.actions) == 1:
            return "It has only one plan, so knowing more would change nothing."
        if self.valuation.doubt:
            return f"Cannot tell whether anything is worth knowing: {self.valuation.doubt}."
        is_dark = not (self.opacity.any() or self.cannot_tell)
        if is_dark and self.ceiling - self.total > max(float(self.error), 2 * shares.SLIGHT * self.scale):
            return "None of these features is worth knowing, though something else about the future is."
        return ""


def feature_of(name: str, user: str, values: tuple[str, ...]) -> Feature:
    return Feature(name, values, (), label=f"road user {user}" if user.isdigit() else words(user))


def words_of(
    plans: tuple[str, ...],
    features: Sequence[Feature],
    name: str = NAME,
    caution: Mapping[str, float] | None = None,
) -> Model:
    return Model(name, 1.0, plans, (), tuple(features), (), (), (), (), (), caution=caution or {})


class _Reported(Game):
    """Names the subsets whose values are reported. The shares come from a game among the features that matter."""

    @cached_property
    def subsets(self) -> tuple[Subset, ...]:
        everyone = tuple(range(self.features))
        return tuple(dict.fromkeys(((), *((feature,) for feature in everyone), everyone)))


_reported = lru_cache(_Reported)


@lean
def _judge(features: int, scale: float, floor: float, row: Floats) -> None:
    shares.judge(features, scale, floor, np.inf, row)
