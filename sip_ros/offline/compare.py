"""Where other tables would have acted or wondered differently, given the same beliefs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.explain.result import Explanation
from sip_ros.explain.tables import Tables
from sip_ros.model.wording import label, verb
from sip_ros.offline.stretches import Largest, Pace, Stretch, Stretches
from sip_ros.service.belief import SECOND
from sip_ros.service.config import Config
from sip_ros.service.entry import Chunk
from sip_ros.service.results import Results

VISIBLE = 0.25  # a smaller change in the opacity of a "?" is hard to see, and is not listed


class Other(NamedTuple):
    """The other tables' answers for the rows of a batch."""

    actions: tuple[str, ...]
    action_index: Ints
    shares: Floats
    opacity: Floats
    acts: Flags  # it would take another action, which it holds to be better by more than both errors
    gain: Floats  # by how much
    changes: Floats  # in each opacity


@dataclass(frozen=True)
class Difference:
    kind: str  # "acts" or "wonders"
    start: int
    end: int
    peak: int
    seconds: float
    instance: str
    model: str
    text: str


class Comparison:
    """Models are paired by name; a single one on each side is paired whatever the names. Both use our scale."""

    def __init__(
        self,
        served: Mapping[str, Explainer],
        others: Mapping[str, Explainer],
        config: Config,
        pace: Pace,
        most: int,
    ) -> None:
        if len(served) == len(others) == 1:
            others = dict(zip(served, others.values(), strict=True))
        self._others = {
            name: _paired(served[name], others[name], config) for name in served if name in others
        }
        if not self._others:
            raise InputError(f"--compare: it holds {', '.join(others)}, and --tables has {', '.join(served)}")
        self.counts: Counter[str] = Counter(beliefs=0, acts=0, wonders=0)
        self._floor, self._pace = config.floor, pace
        self._found: WeakKeyDictionary[Results, Other] = WeakKeyDictionary()
        self._largest = {kind: Largest[Difference](most) for kind in ("acts", "wonders")}
        self._acts = Stretches(pace, lambda stretch: self._offer("acts", stretch))
        self._wonders = Stretches(pace, lambda stretch: self._offer("wonders", stretch))

    def add(self, chunk: Chunk) -> None:
        for group in chunk.entries.groups:
            if other := self.look_up(group.results):
                acts, change = other.acts[group.rows], other.changes[group.rows].max(axis=1, initial=0)
                self._acts.add(chunk, group, acts, other.gain[group.rows], change)
                self._wonders.add(chunk, group, change >= VISIBLE, change, change)
                self.counts.update(
                    beliefs=len(acts), acts=int(acts.sum()), wonders=int((change >= VISIBLE).sum())
                )
        self._acts.close(self._pace.settled)
        self._wonders.close(self._pace.settled)

    def ranked(self) -> list[Difference]:
        """The longest changes of action, then the longest changes of a "?"."""
        self._acts.close()
        self._wonders.close()
        return [difference for largest in self._largest.values() for difference in largest.ranked()]

    @property
    def count(self) -> int:
        """Of all differences, once they are ranked."""
        return sum(largest.count for largest in self._largest.values())

    def look_up(self, results: Results) -> Other | None:
        tables = self._others.get(results.explainer.name)
        if tables is not None and results not in self._found:
            ours = results.answer
            theirs = tables.lookup(results.inputs, ours.probe, floor=self._floor)
            same = [
                tables.actions.index(name) if name in tables.actions else -1
                for name in results.explainer.actions
            ]
            kept, rows = np.array(same)[ours.action_index], np.arange(len(theirs.q))
            gain = theirs.q[rows, theirs.action_index] - theirs.q[rows, kept]
            acts = (kept < 0) | (gain > ours.q_error + theirs.q_error)
            changes = _changes(ours, theirs)
            self._found[results] = Other(
                tables.actions, theirs.action_index, theirs.shares, theirs.opacity, acts, gain, changes
            )
        return self._found.get(results)

    def _offer(self, kind: str, stretch: Stretch) -> None:
        self._largest[kind].offer(stretch.duration, stretch, lambda: self._describe(kind, stretch))

    def _describe(self, kind: str, stretch: Stretch) -> Difference:
        results, row = stretch.peak.results, stretch.peak.row
        assert results is not None
        model, ours, theirs = results.explainer.words, results.answer, self._found[results]
        if kind == "acts":
            instead = verb(self._others[results.explainer.name].model, theirs.action_index[row])
            text = f"It would {instead}, where these tables {verb(model, ours.action_index[row])}."
        else:
            at = int(theirs.changes[row].argmax())
            before, after = ours.opacity[row, at], theirs.opacity[row, at]
            text = (
                f"It would wonder {'more' if after > before else 'less'} about {label(model.hidden[at])}: "
                f"a share of {theirs.shares[row, at]:.3g} and an opacity of {after:.2f}, "
                f"where these tables have {ours.shares[row, at]:.3g} and {before:.2f}."
            )
        times = stretch.start, stretch.end, stretch.peak_time
        return Difference(kind, *times, stretch.duration / SECOND, stretch.peak.instance, model.name, text)


def _changes(ours: Explanation, theirs: Explanation) -> Floats:
    """In each opacity. It counts only where the share has moved the same way, by more than both errors."""
    change, moved = theirs.opacity - ours.opacity, theirs.shares - ours.shares
    return np.where(np.sign(change) * moved > (ours.error + theirs.error)[:, None], np.abs(change), 0.0)


def _paired(ours: Explainer, theirs: Explainer, config: Config) -> Tables:
    """The other tables, with our opacity scale."""
    if not (isinstance(ours, Tables) and isinstance(theirs, Tables)):
        raise InputError(f"--compare: {ours.name!r} is a learned policy, and only tables can be compared")
    if ours.model.variables != theirs.model.variables or tuple(ours.features) != tuple(theirs.features):
        raise InputError(
            f"--compare: its {theirs.name!r} has other features or values than that of --tables, so the "
            "recorded beliefs do not fit it; rewards, transitions, sensors and actions may differ"
        )
    probe = ours.resolve(config.probe or None)
    return theirs.with_scale(probe, ours.probed(probe).rating.scale)
