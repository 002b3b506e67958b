"""What the node would have shown at each tick, packed small enough to travel inside a page.

A *track* is one instance of one model. `data.js` unpacks what `Samples.pack` makes.
"""

import json
import struct
import zlib
from collections.abc import Mapping
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.service.belief import SECOND
from sip_ros.service.config import Config
from sip_ros.service.display.sentences import labels
from sip_ros.service.entry import Chunk, Entry, Group, explained
from sip_ros.service.status import NAME_LIMIT, Status

OPACITY_LEVELS = 50
POSITION_STEP = 0.05  # metres
_MOST_ROWS = 2_500_000  # an hour of 20 POMDPs has about 2 million; past this, only every other tick is kept
_NO_ANCHOR = (0, 0.0, 0.0)

_Rows: TypeAlias = NDArray[np.void]
_STATE = np.dtype([("track", "i4"), ("tick", "i4"), ("status", "u1"), ("action", "i2"), ("best", "i2")])
_CANNOT_TELL, _ASSUMED, _BINDING = 32, 64, 128  # added to the status; assumed: the planner gave no action
_FEATURE = np.dtype(
    [
        *(("track", "i4"), ("tick", "i4"), ("feature", "u1"), ("share", "f4"), ("opacity", "u1")),
        *(("object", "i4"), ("x", "i4"), ("y", "i4")),
    ]
)


class Samples:
    def __init__(self, explainers: Mapping[str, Explainer], config: Config) -> None:
        self.stride = 1  # one tick in this many is kept
        self._explainers, self._config = explainers, config
        self._times: list[int] = []
        self._crowded: set[int] = set()  # ticks that a belief follows within a millisecond
        self._tracks: dict[tuple[str, str], int] = {}
        self._frames: dict[int, str] = {}
        self._objects = {"": 1}  # 0 stands for no anchor
        self._states: list[_Rows] = [np.zeros(0, _STATE)]
        self._features: list[_Rows] = [np.zeros(0, _FEATURE)]

    def add(self, chunk: Chunk) -> None:
        numbers = range(len(self._times), len(self._times) + len(chunk.ticks))
        self._times += [tick.time for tick in chunk.ticks]
        times = np.array(self._times[-len(chunk.ticks) - 1 :], np.int64)
        arrivals = np.array(chunk.arrivals, np.int64)
        before, soon = (np.searchsorted(arrivals, times + ahead, "right") for ahead in (0, SECOND // 1000))
        self._crowded.update(times[before < soon].tolist())
        kept = [pair for pair in zip(numbers, chunk.ticks, strict=True) if pair[0] % self.stride == 0]
        entries = [entry for _, tick in kept for entry in tick.entries]
        tracks = self._tracks
        states = np.zeros(len(entries), _STATE)
        states["tick"] = [number for number, tick in kept for _ in tick.entries]
        states["track"] = [tracks.setdefault((r.instance, r.belief.model), len(tracks)) for r in entries]
        states["status"] = [entry.status for entry in entries]
        for group in explained(entries):
            results, actions = group.results, group.results.acted[group.rows]
            states["status"][group.places] = _ASSUMED * (results.planner_action[group.rows] == NO_ACTION)
            states["status"][group.places[results.answer.cannot_tell[group.rows]]] += _CANNOT_TELL
            states["action"][group.places] = actions
            best = results.answer.action_index[group.rows]
            states["best"][group.places] = np.where(results.action_differs[group.rows], best, actions)
            self._features.append(self._feature_rows(group, states[group.places], entries))
        states["status"][np.array([entry.belief.binding for entry in entries], np.bool_)] += _BINDING
        self._states.append(states)
        while max(sum(map(len, self._features)), sum(map(len, self._states))) > _MOST_ROWS and self.thin():
            pass

    def thin(self) -> bool:
        """Keep half as many ticks, unless only one is left."""
        if self.stride >= len(self._times):
            return False
        self.stride *= 2
        self._states = [rows[rows["tick"] % self.stride == 0] for rows in self._states]
        self._features = [rows[rows["tick"] % self.stride == 0] for rows in self._features]
        return True

    def pack(self, origin: int, header: dict[str, object]) -> bytes:
        """zlib of: the length of a JSON header, the header, then the columns that it lists."""
        states, features = np.concatenate(self._states), np.concatenate(self._features)
        states = states[np.argsort(states["track"], kind="stable")]
        features = features[np.lexsort((features["tick"], features["feature"], features["track"]))]
        names, keys = list(self._explainers), list(self._tracks)
        model_of = np.array([names.index(model) if model in names else -1 for _, model in keys], np.int64)
        units, shares = np.ones(len(names)), features["share"]
        owners = model_of[features["track"]]
        for model in range(len(names)):  # two or three digits of the model's largest share
            units[model] = 10 ** np.floor(np.log10(np.abs(shares[owners == model]).max(initial=1e-30) / 50))
        columns = {
            "tick": states["tick"] // self.stride,
            **{name: states[name] for name in ("status", "action", "best")},
            "share": np.rint(shares / units[owners]),
            **{name: features[name] for name in ("opacity", "object", "x", "y")},
        }
        counts = np.bincount(states["track"], minlength=len(keys)).tolist()
        header = {
            **header,
            "times": [round((time - origin) / SECOND, 9) for time in self._times[:: self.stride]],
            "crowded": [at for at, time in enumerate(self._times[:: self.stride]) if time in self._crowded],
            "statuses": [status.words for status in Status],
            "models": [
                _describe(model, unit) for model, unit in zip(self._explainers.values(), units, strict=True)
            ],
            "tracks": [
                (name[:NAME_LIMIT], int(model_of[track]), counts[track], self._frames.get(track, ""))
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

    def _feature_rows(self, group: Group, states: _Rows, entries: list[Entry]) -> _Rows:
        found, features = group.results.answer, group.results.explainer.features
        rows = np.zeros((len(states), len(features)), _FEATURE)
        rows["track"], rows["tick"] = states["track"][:, None], states["tick"][:, None]
        rows["feature"] = np.arange(len(features))
        rows["share"] = found.shares[group.rows]
        rows["opacity"] = np.ceil(found.opacity[group.rows] * OPACITY_LEVELS)
        anchors = self._anchors(features, states["track"], [entries[place] for place in group.places])
        rows["object"] = anchors[:, 0].reshape(rows.shape)
        rows["x"], rows["y"] = np.rint(anchors[:, 1:] / POSITION_STEP).T.reshape(2, *rows.shape)
        return rows.ravel()

    def _anchors(self, features: tuple[str, ...], tracks: Ints, entries: list[Entry]) -> Floats:
        """Object, x and y for each entry and feature. A track is drawn in the first frame that it used."""
        objects, frames = self._objects, self._frames
        column = {name: place for place, name in enumerate(features)}
        found: list[tuple[int, float, float]] = []
        for track, entry in zip(tracks.tolist(), entries, strict=True):
            row = [_NO_ANCHOR] * len(features)
            frame = self._config.frame(entry.frame)
            if frames.setdefault(track, frame) == frame:
                for anchor in entry.belief.placed().values():
                    if anchor.feature in column:
                        number = objects.setdefault(anchor.object_id, len(objects) + 1)
                        row[column[anchor.feature]] = (number, anchor.position.x, anchor.position.y)
            found += row
        return np.fromiter(chain.from_iterable(found), np.float64).reshape(-1, 3)


def _describe(explainer: Explainer, unit: float) -> dict[str, object]:
    return {
        "name": explainer.name,
        "features": list(explainer.features),
        "labels": labels(explainer),
        "actions": list(explainer.actions),
        "unit": float(unit),
    }


def _planes(column: Indices) -> bytes:
    """Differences with the sign in the lowest bit, a byte plane at a time: most planes are then all zero."""
    steps = np.diff(column, prepend=np.int32(0))
    return ((steps << 1) ^ (steps >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T.tobytes()
