"""The stretches of a drive in which missing information mattered.

A *doubt* is a stretch in which an instance shows a "?". It is a *hesitation* where knowing the feature would
also make the action taken less likely, and has a fair chance of leading to another. The action is the
planner's. If it gave none, the tables' best stands in and the text says so; an unknown one makes no hesitation.
Where a planner says which instance binds the vehicle, only that one counts: the others hold nothing up.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.influence.what_if import Outcomes
from sip_ros.model.wording import doing
from sip_ros.offline.block import Block, Group, acted
from sip_ros.offline.stretches import Largest, Pace, Stretch, Stretches
from sip_ros.service.belief import SECOND
from sip_ros.service.display.sentences import put_into_words, unsure
from sip_ros.service.engine import has_tables
from sip_ros.service.reading import Reading

_WORTH_NAMING = 0.1  # the part of a stretch that a second action must fill


@dataclass(frozen=True)
class Doubt:
    start: int
    end: int
    peak: int  # when the shares were largest; the sentences and the place are of that moment
    seconds: float
    instance: str
    model: str
    feature: str  # the one that weighs most
    action: str  # the one taken longest; empty if that is unknown
    binding: bool
    influence: float  # of that feature, in bits, over the decisions of the stretch
    cost: float  # the shares of all that it shows a "?" for, integrated over time: reward × seconds
    share: float
    frame: str
    position: tuple[float, float] | None
    text: str
    if_it_knew: str
    together: str
    why: str


class Doubts:
    """With `hesitations`, those alone, ranked by influence. Otherwise all doubts, ranked by cost."""

    def __init__(
        self,
        pace: Pace,
        most: int,
        *,
        hesitations: bool,
        all_instances: bool = False,
        account: Callable[[Reading, str], Hashable] | None = None,
    ) -> None:
        """`account` names where a feature's cost goes in `charges`, given the peak of its stretch."""
        self.binding_only = False
        self._pace, self._most, self._hesitations = pace, most, hesitations
        self._all_instances, self._account = all_instances, account
        self._begin()

    def add(self, block: Block) -> None:
        binding = np.array([reading.belief.binding for reading in block.readings], np.bool_)
        if not (self.binding_only or self._all_instances) and binding.any():
            self.binding_only = True
            self._begin()
        for group in block.groups:
            asking = (group.batch.results.explanation.opacity[group.rows] > 0).any(axis=1)
            if self.binding_only:
                asking &= binding[group.places]
            if asking.any():
                self._add(block, group.where(asking))
        self._stretches.close(self._pace.settled)

    def ranked(self) -> list[Doubt]:
        self._stretches.close()
        return self.largest.ranked()

    def _begin(self) -> None:
        self.largest = Largest[Doubt](self._most)
        self.charges: dict[Any, tuple[float, int]] = {}  # the cost, and the number of stretches
        self._stretches = Stretches(self._pace, self._finish)

    def _add(self, block: Block, group: Group) -> None:
        batch, rows = group.batch, group.rows
        found = batch.results.explanation
        actions, lit = acted(group), found.opacity[rows] > 0
        influence, holds_back = _influence(group, actions)
        counts = lit & holds_back if self._hesitations else lit
        shares = found.shares[rows] * lit
        seconds, is_new = self._pace.durations[group.places] / SECOND, self._pace.is_new[group.places]
        doing_what = np.eye(len(batch.model.actions) + 1)[actions]  # the last is any unknown action
        weights = np.hstack(
            (influence * counts * is_new[:, None], shares * seconds[:, None], doing_what * seconds[:, None])
        )
        self._stretches.add(block, group, counts.any(axis=1), (shares * counts).sum(axis=1), weights)

    def _finish(self, stretch: Stretch) -> None:
        influence, costs, _ = _sums(stretch)
        assert stretch.peak.batch is not None
        for feature, cost in zip(stretch.peak.batch.model.features, costs.tolist(), strict=True):
            if self._account and cost > 0:
                key = self._account(stretch.peak, feature)
                before, count = self.charges.get(key, (0.0, 0))
                self.charges[key] = (before + cost, count + 1)
        weighed = influence if self._hesitations else costs
        score = float(influence.max() if self._hesitations else costs.sum())
        self.largest.offer(score, stretch, lambda: self._describe(stretch, int(weighed.argmax())))

    def _describe(self, stretch: Stretch, feature: int) -> Doubt:
        peak, (influence, costs, spent) = stretch.peak, _sums(stretch)
        assert peak.batch is not None
        model, seconds = peak.batch.model, stretch.duration / SECOND
        action, *others = np.argsort(-spent, kind="stable").tolist()
        unknown = len(model.actions)
        named = [action, *(other for other in others[:1] if spent[other] > _WORTH_NAMING * seconds)]
        activity = " and ".join(
            "taking an unknown action"
            if at == unknown
            else doing(model.model, at)
            if has_tables(model)
            else f"choosing {model.actions[at]}"
            for at in named
        )
        if not peak.belief.action:
            activity = f"no action was reported; the tables would be {activity}"
        link = " because it was" if self._hesitations else ","
        doubted = unsure(peak.batch, peak.row, action, feature, "was")
        sentences = put_into_words(peak)
        return Doubt(
            start=stretch.start,
            end=stretch.end,
            peak=stretch.peak_time,
            seconds=seconds,
            instance=peak.instance,
            model=model.name,
            feature=model.features[feature],
            action=model.actions[action] if action < unknown else "",
            binding=bool(peak.belief.binding),
            influence=float(influence[feature]),
            cost=float(costs.sum()),
            share=float(peak.batch.results.explanation.shares[peak.row, feature]),
            frame=peak.frame,
            position=position_of(peak, model.features[feature]),
            text=f"{activity[:1].upper()}{activity[1:]} for {seconds:.1f} s{link} {doubted}.",
            **sentences._asdict(),
        )


def _influence(group: Group, actions: Ints) -> tuple[Floats, Flags]:
    """For each reading and feature: its influence at that step, and whether not knowing it holds things up."""
    model, results = group.batch.model, group.batch.results
    known, actions = (actions >= 0)[:, None], np.maximum(actions, 0)
    if has_tables(model):
        found = model.what_if(results.inputs[group.rows], actions, group.batch.probe)
        influence, outcomes = found.influence, found.outcomes
    else:  # a learned policy's step has them already
        influence = results.explanation.influence[group.rows]
        outcomes = Outcomes(*(part[group.rows] for part in results.explanation.outcomes))
    return influence * known, known & (influence > 0) & outcomes.holds_back(actions)


def _sums(stretch: Stretch) -> list[Floats]:
    """Each feature's influence, each feature's cost, and the seconds spent on each action."""
    assert stretch.peak.batch is not None
    features = len(stretch.peak.batch.model.features)
    return np.split(stretch.sums, [features, 2 * features])


def position_of(reading: Reading, feature: str) -> tuple[float, float] | None:
    anchor: Any = next((anchor for anchor in reading.belief.anchors if anchor.feature == feature), None)
    if anchor is None or not abs(anchor.position.x) + abs(anchor.position.y) < 1e12:
        return None
    return float(anchor.position.x), float(anchor.position.y)
