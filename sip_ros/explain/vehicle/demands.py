"""What each belief of a batch asks of the vehicle, in the form in which a tick reads it."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.explainer import Answer
from sip_ros.explain.vehicle.stance import Stance
from sip_ros.model.factored import Model


class Demands:
    """The lists have a place per belief. Cautions are NaN for a model that ranks no actions."""

    def __init__(
        self,
        stance: Stance,
        words: Callable[[int], Model],
        found: Answer,
        named: Ints,
        acting: Flags,
        hesitating: Flags,
    ) -> None:
        """`named` are the planner's actions, with −1 for one that is unknown."""
        self.stance, self.words, self.found = stance, words, found
        self.anchors: Callable[[int], Iterable[ObjectOfFeature]] = lambda row: ()
        asked = np.asarray(found.action_index)
        same, levels, ordinary, _, can_hold = stance.cautions
        each = np.arange(len(asked))
        self._acts, self._named = acting & same.any(axis=1), named
        self._asked = np.where(can_hold, levels[each, asked], -np.inf)
        self.acts: list[bool] = self._acts.tolist()
        self.asked: list[int] = asked.tolist()
        self.named: list[int] = named.tolist()
        self.asked_caution: list[float] = self._asked.tolist()
        self.named_caution: list[float] = np.where(named < 0, -np.inf, levels[each, named]).tolist()
        self.ordinary: list[float] = ordinary.tolist()
        self.hesitates: list[bool] = (hesitating & can_hold).tolist()
        self._released: dict[float, tuple[Flags, list[float]]] = {}

    def released(self, caution: float) -> tuple[Flags, list[float]]:
        """From a vehicle this cautious: which actions release each holder, and p(all), the chance of one of them."""
        if caution not in self._released:
            same, levels = self.stance.cautions[:2]
            other = same != same[np.arange(len(same)), self._named][:, None]
            releases = np.where(np.isnan(levels), other, levels < caution)
            self._released[caution] = releases, (self._informed * releases).sum(axis=1).tolist()
        return self._released[caution]

    @cached_property
    def assumed_joint(self) -> list[bool]:
        assumed: list[bool] = self.found.assumed_joint.tolist()
        return assumed

    @cached_property
    def _informed(self) -> Floats:
        cautions = self.stance.cautions
        rows = np.flatnonzero(self._acts & ~(self._asked <= cautions.ordinary))  # the others hold nothing
        informed = np.zeros(cautions.levels.shape)
        informed[rows] = self.stance.informed(rows)
        return informed


class ObjectOfFeature(Protocol):
    @property
    def feature(self) -> str: ...

    @property
    def object_id(self) -> str: ...


class Actor(NamedTuple):
    """An acting instance."""

    instance: str
    binding: bool
    demands: Demands
    row: int

    @property
    def anchors(self) -> Iterable[ObjectOfFeature]:
        return self.demands.anchors(self.row)

    @property
    def words(self) -> Model:
        return self.demands.words(self.row)

    @property
    def action(self) -> str:
        """The one that it names; empty if that is unknown."""
        named = self.demands.named[self.row]
        return self.words.actions[named] if named >= 0 else ""

    @property
    def is_ranked(self) -> bool:
        return not math.isnan(self.demands.ordinary[self.row])

    @property
    def holds_back(self) -> bool:
        """Whether its action would hold the vehicle, if it acted alone."""
        demands, row = self.demands, self.row
        return (
            demands.named_caution[row] > demands.ordinary[row] if self.is_ranked else demands.hesitates[row]
        )

    def nearly_asks(self, caution: float) -> bool:
        """Whether an action this cautious is as good as its best, within the error."""
        found = self.demands.found
        q, levels = found.q[self.row], self.demands.stance.cautions.levels[self.row]
        return bool(
            q.max() - q[levels >= caution].max(initial=-np.inf) <= np.asarray(found.q_error)[self.row]
        )

    @property
    def may_end(self) -> bool:
        return bool(self.demands.stance.cautions.may_end[self.row, self.demands.named[self.row]])


class Silence(NamedTuple):
    """An instance that was acting, and has no usable belief."""

    instance: str
    seconds: float
    fault: str  # what is wrong with its beliefs; empty if none arrive
    decisive: bool  # the others cannot speak for the vehicle without it
    may_have_ended: bool
