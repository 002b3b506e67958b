"""What the node would have shown at each tick, packed small enough to travel inside a page.

A *track* is one instance of one model. `data.js` unpacks what `Samples.pack` makes.
"""

import json
import math
import struct
import zlib
from collections import defaultdict
from itertools import count, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.explain.forms.keys import ASSUMED
from sip_ros.explain.vehicle.answer import NO_BELIEFS, Cause, VehicleAnswer
from sip_ros.model.wording import label
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.display.fields import status_text
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.entry import Chunk, Entries, Entry, Group
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.status import NAME_LIMIT, Status

OPACITY_LEVELS = 50
POSITION_STEP = 0.05  # metres
_MOST_ROWS = 2_500_000  # of features, for the memory: each takes 23 bytes, and more while they are sorted
_MOST_TICKS = 10_000  # keeping a tick, with its words, costs about as much time as explaining it
_MOST_WORDED = (
    3_000  # distinct beliefs, at 0.1 ms each; after them, only each tick's first instance is worded
)

_Rows: TypeAlias = NDArray[np.void]
_TICK = np.dtype([("tick", "i4"), ("time", "i8"), ("turn", "?"), ("answer", "i4"), ("vehicle", "i4")])
_TEXTS = ("action", "best", "text", "frame")  # the columns of a state that number a text
_STATE = np.dtype([("track", "i4"), ("tick", "i4"), ("status", "i2"), *((name, "i4") for name in _TEXTS)])
_CANNOT_TELL, _UNREPORTED, _BINDING, _ACTING, _UNKNOWN_ACTION, _JOINT = (
    16,
    32,
    64,
    128,
    256,
    512,
)  # added to the status
_FEATURE = np.dtype(
    [
        *(("track", "i4"), ("tick", "i4"), ("feature", "u1"), ("share", "f4"), ("opacity", "u1")),
        *(("object", "i4"), ("x", "i4"), ("y", "i4")),
    ]
)


class _Roles(NamedTuple):
    """The part of the vehicle's answer that seldom changes."""

    cause: str = ""
    holders: tuple[str, ...] = ()
    silent: tuple[str, ...] = ()
    facts: tuple[tuple[str, str, str], ...] = ()  # instance, feature and words

    @classmethod
    def of(cls, answer: VehicleAnswer) -> "_Roles":
        facts = tuple((fact.instance, fact.feature, fact.words) for fact in answer.facts)
        return cls(answer.cause.value, answer.holders, answer.silent, facts)


class Samples:
    """One tick in `stride` is kept, and each *turn*: one at which the vehicle's cause changes, or ticks pause."""

    def __init__(self, config: Config, start: int, end: int) -> None:
        ticks = (end - start) / SECOND * config.rate + 1
        self.stride = 2 ** max(0, math.ceil(math.log2(ticks / _MOST_TICKS)))
        self.keeps_turns = True
        self.explainers: dict[str, tuple[Explainer, str]] = {}  # those that were used, with their probes
        self._config, self._end = config, end
        self._worded = 0
        self.crowded: set[int] = set()  # the times of ticks that a belief follows within a millisecond
        self._count, self._latest = 0, start
        self._last: tuple[Cause, bool] | None = None
        self._tracks: dict[tuple[str, str], int] = defaultdict(count().__next__)
        self._texts: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._roles: dict[_Roles, int] = defaultdict(count(1).__next__, {_Roles(): 0})
        self._objects: dict[str, int] = defaultdict(count(2).__next__, {"": 1})  # 0 stands for no anchor
        self._labels: dict[int, list[str]] = {}
        self._said: dict[
            str, tuple[bytes, int]
        ] = {}  # by instance: the numbers that were last worded, and the text
        self._ticks: list[_Rows] = [np.zeros(0, _TICK)]
        self._states: list[_Rows] = [np.zeros(0, _STATE)]
        self._features: list[_Rows] = [np.zeros(0, _FEATURE)]

    @property
    def times(self) -> list[int]:
        times: list[int] = np.concatenate(self._ticks)["time"].tolist()
        return times

    def add(self, chunk: Chunk) -> None:
        ticks = self._tick_rows(chunk)
        wanted = self._keeps(ticks)
        ticks, kept = ticks[wanted], [chunk.ticks[at] for at in np.flatnonzero(wanted)]
        ticks["answer"] = [self._texts[tick.vehicle.text] for tick in kept]
        ticks["vehicle"] = [self._roles[_Roles.of(tick.vehicle)] for tick in kept]
        if not kept:
            return
        entries = Entries(kept[0].entries.parts, np.concatenate([tick.entries.codes for tick in kept]))
        states, brightest = np.zeros(len(entries), _STATE), np.zeros(len(entries))
        states["tick"] = np.repeat(ticks["tick"], [len(tick.entries) for tick in kept])
        states[["track", "frame", "status", "text"]][entries.unexplained] = [
            self._unexplained(entries[place]) for place in entries.unexplained
        ]
        for group in entries.groups:
            self._fill(states, group)
            self._features.append(self._feature_rows(group, states[group.places]))
            brightest[group.places] = group.results.brightest[group.rows]
        holders = np.concatenate([tick.vehicle.verdict.holds for tick in kept])
        asking = np.flatnonzero(brightest)
        firsts = _firsts(states[asking], holders[asking], brightest[asking])
        if self._worded >= _MOST_WORDED:
            asking, firsts = asking[firsts], firsts[firsts]
        for place, is_first in zip(asking.tolist(), firsts.tolist(), strict=True):
            if is_first or self._worded < _MOST_WORDED:
                states["text"][place] = self._word(entries[place])
        self._ticks.append(ticks)
        self._states.append(states)
        while max(sum(map(len, self._features)), sum(map(len, self._states))) > _MOST_ROWS and self.thin():
            pass

    def thin(self) -> bool:
        """Keep about half as many ticks, unless only one is left. Turns go once they are most of them."""
        ticks = np.concatenate(self._ticks)
        if self.keeps_turns and 2 * np.count_nonzero(ticks["tick"] % self.stride) > len(ticks):
            self.keeps_turns = False
        elif self.stride < self._count:
            self.stride *= 2
        else:
            return False
        self._ticks = [ticks[self._keeps(ticks)]]
        kept = np.zeros(self._count, np.bool_)
        kept[self._ticks[0]["tick"]] = True
        self._states = [rows[kept[rows["tick"]]] for rows in self._states]
        self._features = [rows[kept[rows["tick"]]] for rows in self._features]
        return True

    def pack(self, origin: int, header: dict[str, object]) -> bytes:
        """zlib of: the length of a JSON header, the header, then the columns that it lists."""
        ticks, states, features = map(np.concatenate, (self._ticks, self._states, self._features))
        states = states[np.argsort(states["track"], kind="stable")]
        features = features[np.lexsort((features["tick"], features["feature"], features["track"]))]
        names, keys = list(self.explainers), list(self._tracks)
        model_of = np.array([names.index(model) if model in names else -1 for _, model in keys], np.int64)
        units, shares = np.ones(len(names)), features["share"]
        owners = model_of[features["track"]]
        for model in range(len(names)):  # two or three digits of the model's largest share
            units[model] = 10 ** np.floor(np.log10(np.abs(shares[owners == model]).max(initial=1e-30) / 50))
        numbered = {"answer": ticks["answer"], **{name: states[name] for name in _TEXTS}}
        idle = self._texts[NO_BELIEFS.text]
        used = np.zeros(len(self._texts), np.bool_)  # thinning leaves texts behind
        used[np.concatenate([[0, idle], *numbered.values()])] = True
        renumbered = np.cumsum(used) - 1
        columns = {
            "vehicle": ticks["vehicle"],
            "tick": np.searchsorted(ticks["tick"], states["tick"]),
            "status": states["status"],
            **{name: renumbered[column] for name, column in numbered.items()},
            "share": np.rint(shares / units[owners]),
            **{name: features[name] for name in ("opacity", "object", "x", "y")},
        }
        counts = np.bincount(states["track"], minlength=len(keys)).tolist()
        needed = set(ticks["vehicle"].tolist()) | {0}
        header = {
            **header,
            "times": ((ticks["time"] - origin) / SECOND).tolist(),
            "crowded": [at for at, time in enumerate(self.times) if time in self.crowded],
            "statuses": [status.words for status in Status],
            "texts": [text for text, is_used in zip(self._texts, used.tolist(), strict=True) if is_used],
            "idle": int(renumbered[idle]),
            "jointAssumed": ASSUMED,
            "fixedFrame": self._config.frame(""),
            "vehicles": [roles._asdict() if at in needed else None for roles, at in self._roles.items()],
            "models": [
                {"name": name, "features": explainer.features, "unit": unit}
                for (name, (explainer, _)), unit in zip(self.explainers.items(), units.tolist(), strict=True)
            ],
            "tracks": [
                (name[:NAME_LIMIT], int(model_of[track]), counts[track], self._labels.get(track, ()))
                for track, (name, _) in enumerate(keys)
                if counts[track]
            ],
            "opacityLevels": OPACITY_LEVELS,
            "positionStep": POSITION_STEP,
            "columns": {name: len(column) for name, column in columns.items()},
        }
        text = json.dumps(header, separators=(",", ":")).encode()
        planes = (_planes(column.astype(np.int32)) for column in columns.values())
        return zlib.compress(b"".join((struct.pack("<I", len(text)), text, *planes)), 5)

    def _tick_rows(self, chunk: Chunk) -> _Rows:
        ticks = np.zeros(len(chunk.ticks), _TICK)
        ticks["tick"] = np.arange(len(ticks)) + self._count
        ticks["time"] = [tick.time for tick in chunk.ticks]
        self._count += len(ticks)
        states = [self._last, *((tick.vehicle.cause, bool(tick.entries)) for tick in chunk.ticks)]
        ticks["turn"], self._last = [now != before for before, now in pairwise(states)], states[-1]
        ticks["turn"] |= ticks["time"] == self._end
        times = np.append(
            self._latest, ticks["time"]
        )  # a chunk's first belief can follow the last one's tick
        arrivals = chunk.arrivals
        before, soon = (np.searchsorted(arrivals, times + ahead, "right") for ahead in (0, SECOND // 1000))
        self.crowded.update(times[before < soon].tolist())
        self._latest = int(times[-1])
        return ticks

    def _keeps(self, ticks: _Rows) -> Flags:
        kept: Flags = (ticks["tick"] % self.stride == 0) | (ticks["turn"] & self.keeps_turns)
        return kept

    def _unexplained(self, entry: Entry) -> tuple[int, int, int, int]:
        kind, text = entry.kind, self._texts[status_text(entry)]
        frame, status = self._texts[self._config.frame(kind.frame)], entry.status + _BINDING * entry.binding
        return self._tracks[entry.instance, kind.model], frame, status, text

    def _fill(self, states: _Rows, group: Group) -> None:
        results, places, rows = group
        explainer, planned = results.explainer, results.planner_action[rows]
        self.explainers[explainer.name] = explainer, results.answer.probe
        batch, own = results.batch, results.rows[rows]
        instances, firsts = _distinct(own[:, wire.NAME], len(batch.names))
        tracks, frames = np.zeros(len(batch.names), np.int32), np.zeros(len(batch.kinds), np.int32)
        for name, row in zip(instances, rows[firsts].tolist(), strict=True):
            tracks[name] = track = self._tracks[batch.names[name], explainer.name]
            if track not in self._labels:
                self._labels[track] = [label(feature) for feature in results.words(row).hidden]
        for kind in _distinct(own[:, wire.KIND], len(batch.kinds))[0]:
            frames[kind] = self._texts[self._config.frame(batch.kinds[kind].frame)]
        states["track"][places], states["frame"][places] = (
            tracks[own[:, wire.NAME]],
            frames[own[:, wire.KIND]],
        )
        unknown, names = (
            planned == UNKNOWN_ACTION,
            np.array([self._texts[name] for name in explainer.actions]),
        )
        flags = {
            _CANNOT_TELL: results.answer.cannot_tell[rows],
            _UNREPORTED: planned == NO_ACTION,
            _BINDING: own[:, wire.BINDING],
            _ACTING: results.acting[rows],
            _UNKNOWN_ACTION: unknown,
            _JOINT: results.answer.assumed_joint[rows],
        }
        states["status"][places] = sum(flag * where for flag, where in flags.items())
        states["action"][places] = names[results.acted[rows]]
        states["best"][places] = names[results.answer.action_index[rows]] * (
            results.action_differs[rows] & ~unknown
        )
        for at in np.flatnonzero(unknown).tolist():
            states["action"][places[at]] = self._texts[batch.kinds[own[at, wire.KIND]].action[:NAME_LIMIT]]

    def _word(self, entry: Entry) -> int:
        """A planner repeats its belief between decisions, so most need no new words."""
        results, row = entry.results, entry.row
        assert results is not None
        answer = results.answer
        key = b"%d %b%b" % (
            results.acted.item(row),
            answer.rows[row].tobytes(),
            answer.outcomes.chance[row].tobytes(),
        )
        if self._said.get(entry.instance, (b"",))[0] != key:
            self._worded += 1
            if_it_knew, together, why = put_into_words(entry)
            text = "\n".join(part.replace("\n", " ").strip() for part in (f"{if_it_knew} {together}", why))
            self._said[entry.instance] = key, self._texts[text]
        return self._said[entry.instance][1]

    def _feature_rows(self, group: Group, states: _Rows) -> _Rows:
        found, features = group.results.answer, group.results.explainer.features
        rows = np.zeros((len(states), len(features)), _FEATURE)
        rows["track"], rows["tick"] = states["track"][:, None], states["tick"][:, None]
        rows["feature"] = np.arange(len(features))
        rows["share"] = found.shares[group.rows]
        rows["opacity"] = np.ceil(found.opacity[group.rows] * OPACITY_LEVELS)
        batch = group.results.batch
        owners, anchors = batch.anchors_at(group.results.places[group.rows])
        which, names = batch.distinct(anchors, wire.FEATURE)
        columns = np.array([features.index(name) if name in features else -1 for name in names], np.int64)[
            which
        ]
        kept = (columns >= 0) & (batch.anchors[anchors, wire.PLACED] > 0)
        at, anchors = (owners[kept], columns[kept]), anchors[kept]
        which, names = batch.distinct(anchors, wire.OBJECT)
        rows["object"][at] = np.array([self._objects[name] for name in names], np.int32)[which]
        rows["x"][at], rows["y"][at] = np.rint(batch.positions[anchors, :2].T / POSITION_STEP)
        return rows.ravel()


def _distinct(numbers: Ints, most: int) -> tuple[list[int], Ints]:
    """Those that occur, and the first place of each. Unlike `np.unique`, this does not sort."""
    firsts = np.full(most, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    (found,) = (firsts < len(numbers)).nonzero()
    return found.tolist(), firsts[found]


def _firsts(states: _Rows, holds: Flags, brightest: Floats) -> Flags:
    """Marks the state that leads each tick: a holder, then a binding one, one that acts, and the brightest."""
    status, ticks, firsts = states["status"], states["tick"], np.zeros(len(states), np.bool_)
    order = np.lexsort((-brightest, ~status & _ACTING, ~status & _BINDING, ~holds, ticks))
    firsts[order[np.unique(ticks, return_index=True)[1]]] = True
    return firsts


def _planes(column: Indices) -> bytes:
    """Differences with the sign in the lowest bit, a byte plane at a time: most planes are then all zero."""
    steps = np.diff(column, prepend=np.int32(0))
    return ((steps << 1) ^ (steps >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T.tobytes()
