"""The stretches of a drive in which missing information mattered.

A *doubt* is a stretch in which an instance shows a "?". It is a *hesitation* where knowing the feature would
also make the action taken less likely, and has a fair chance of leading to another. The action is the
planner's. If it never gave one, the tables' best stands in and the text says so; see `Results.hesitating`.
Where a planner says which instance binds the vehicle, only that one counts: the others hold nothing up.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.model.wording import capitalised, doing
from sip_ros.offline.stretches import Largest, Pace, Stretch, Stretches
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.display.sentences import UNREPORTED, put_into_words, unsure
from sip_ros.service.entry import Chunk, Entry, Group

Account = tuple[str | float | None, ...]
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
    assumed_joint: bool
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
        account: Callable[[Entry, str], Account] | None = None,
    ) -> None:
        """`account` names where a feature's cost goes in `charges`, given the peak of its stretch."""
        self.binding_only = False
        self._pace, self._most, self._hesitations = pace, most, hesitations
        self._all_instances, self._account = all_instances, account
        self._begin()

    def add(self, chunk: Chunk) -> None:
        binding = chunk.batch.rows[:, wire.BINDING] > 0
        if not (self.binding_only or self._all_instances) and binding.any():
            self.binding_only = True
            self._begin()
        for group in chunk.entries.groups:
            asking = group.results.brightest[group.rows] > 0
            if self.binding_only:
                asking &= binding[group.places]
            if asking.any():
                self._add(chunk, group.where(asking))
        self._stretches.close(self._pace.settled)

    def ranked(self) -> list[Doubt]:
        self._stretches.close()
        return self.largest.ranked()

    def _begin(self) -> None:
        self.largest = Largest[Doubt](self._most)
        self.charges: dict[Account, tuple[float, int]] = {}  # the cost, and the number of stretches
        self._stretches = Stretches(self._pace, self._finish)

    def _add(self, chunk: Chunk, group: Group) -> None:
        results, rows, found = group.results, group.rows, group.results.answer
        lit, influence = found.opacity[rows] > 0, found.influence[rows]
        counts = results.hesitating[rows] if self._hesitations else lit
        shares = found.shares[rows] * lit
        seconds, is_new = self._pace.durations[group.places] / SECOND, self._pace.is_new[group.places]
        doing_what = np.eye(len(results.explainer.actions) + 1)[
            results.acted[rows]
        ]  # the last is any unknown action
        weights = np.hstack(
            (influence * counts * is_new[:, None], shares * seconds[:, None], doing_what * seconds[:, None])
        )
        self._stretches.add(chunk, group, counts.sum(axis=1) > 0, (shares * counts).sum(axis=1), weights)

    def _finish(self, stretch: Stretch) -> None:
        influence, costs, _ = _sums(stretch)
        assert stretch.peak.results is not None
        for feature, cost in zip(stretch.peak.results.explainer.features, costs.tolist(), strict=True):
            if self._account and cost > 0:
                key = self._account(stretch.peak, feature)
                before, count = self.charges.get(key, (0.0, 0))
                self.charges[key] = (before + cost, count + 1)
        weighed = influence if self._hesitations else costs
        score = float(influence.max() if self._hesitations else costs.sum())
        self.largest.offer(score, stretch, lambda: self._describe(stretch, int(weighed.argmax())))

    def _describe(self, stretch: Stretch, feature: int) -> Doubt:
        peak, (influence, costs, spent) = stretch.peak, _sums(stretch)
        assert peak.results is not None
        explainer, seconds = peak.results.explainer, stretch.duration / SECOND
        action, *others = np.argsort(-spent, kind="stable").tolist()
        unknown = len(explainer.actions)
        named = [action, *(other for other in others[:1] if spent[other] > _WORTH_NAMING * seconds)]
        activity = " and ".join(
            "taking an unknown action" if at == unknown else doing(explainer.words, at) for at in named
        )
        if not peak.kind.action:
            activity = f"{UNREPORTED} {activity}"
        link = " because it was" if self._hesitations else ","
        doubted = unsure(peak.results, peak.row, action, feature, "was")
        sentences = put_into_words(peak)
        return Doubt(
            start=stretch.start,
            end=stretch.end,
            peak=stretch.peak_time,
            seconds=seconds,
            instance=peak.instance,
            model=explainer.name,
            feature=explainer.features[feature],
            action=explainer.actions[action] if action < unknown else "",
            binding=peak.binding,
            assumed_joint=bool(peak.results.answer.assumed_joint[peak.row]),
            influence=float(influence[feature]),
            cost=float(costs.sum()),
            share=float(peak.results.answer.shares[peak.row, feature]),
            frame=peak.frame,
            position=position_of(peak, explainer.features[feature]),
            text=f"{capitalised(activity)} for {seconds:.1f} s{link} {doubted}.",
            **sentences._asdict(),
        )


def _sums(stretch: Stretch) -> list[Floats]:
    """Each feature's influence, each feature's cost, and the seconds spent on each action."""
    assert stretch.peak.results is not None
    features = len(stretch.peak.results.explainer.features)
    return np.split(stretch.sums, [features, 2 * features])


def position_of(entry: Entry, feature: str) -> tuple[float, float] | None:
    anchor = entry.placed().get(feature)
    return None if anchor is None else (float(anchor.position.x), float(anchor.position.y))
