"""A tick as a serialised `sip_ros/ExplanationArray`, in the order of the fields in `msg/`.

An explanation's numbers are laid out by a kernel. The texts between them are the same for many, and are kept.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.explain import shares
from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.explain.words.counterfactual import likeliest
from sip_ros.jit import kernel
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import PREAMBLE, count, field, padded, stamp, string
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.sentences import Sentences, because
from sip_ros.service.entry import Entry, Tick
from sip_ros.service.results import Results
from sip_ros.service.status import NAME_LIMIT

_MOST_KEPT = 4096  # of one explainer's texts
_EMPTY, _ZEROS = field(""), [bytes(size) for size in range(5)]
_TIME, _NAME, _KIND, _CAUSE, _STEP, _ARRAYS = range(6)  # the words of a record; see `_record`
_RESULTS = (shares.VALUE, shares.TOTAL, shares.CEILING, shares.ERROR, shares.POLICY_GAP)

_Record = tuple[int, int, int, int, bytes, bytes, bytes, bytes]
_Encoded = tuple[int, bytes, bytes, bytes]  # the stamp; up to `step`; from there to the sentences; `because`


class _Texts(NamedTuple):
    frame: bytes
    model: bytes  # with its hash and the probe
    status: bytes  # up to the first share
    likely: bytes  # from the last influence to the value


_KEPT: WeakKeyDictionary[Explainer, tuple[dict[object, _Texts], dict[int, bytes]]] = WeakKeyDictionary()


def encode_explanations(tick: Tick, spoken: Sequence[Sentences] | None = None, shift: int = 0) -> bytes:
    """Its stamps are `shift` earlier than the times that they stand for."""
    entries = tick.entries
    out = bytearray(PREAMBLE + stamp(tick.time - shift) + _EMPTY + count(len(entries)))
    pieces = entries.spread(_explained)
    for place in entries.unexplained:
        pieces[place] = _unexplained(entries[place])
    said = map(_sentences, spoken) if spoken else [_sentences(Sentences())] * len(entries)
    last, stamped = -1, stamp(-1 - shift)
    for (time, head, body, cause), (before, why) in zip(cast(list[_Encoded], pieces), said, strict=True):
        if time != last:
            last, stamped = time, stamp(time - shift)
        gap = -len(out) & 3
        out += b"".join(
            (_ZEROS[gap], stamped, head, _ZEROS[len(out) + gap + len(head) + 4 & 4], body, before, cause, why)
        )
    return bytes(out)


def _explained(results: Results) -> list[_Encoded]:
    answer, window, names, kinds = results.answer, results.window, results.batch.names, results.batch.kinds
    outcomes, gists = answer.outcomes, results.gists
    records = _records(
        results.rows,
        answer.rows,
        gists,
        outcomes.likely,
        answer.assumed_joint,
        results.action_differs,
        *window[:4],
    )
    _causes(records, results.acted, results.planner_action, outcomes.chance, outcomes.choice, *window[4:])
    texts, causes = _KEPT.setdefault(results.explainer, ({}, {}))
    if len(texts) + len(causes) > _MOST_KEPT:
        del _KEPT[results.explainer]
    layout = _record(len(results.explainer.features), gists.shape[1])
    rows = cast(list[_Record], records.view(layout).ravel().tolist())
    encoded, probe = [], answer.probe
    for row, (time, name, kind, cause, step, arrays, numbers, rest) in enumerate(rows):
        key = kinds[kind], probe, rest, bool(answer.words) and names[name]  # a road user has words of its own
        if (found := texts.get(key)) is None:
            found = texts[key] = _texts(Entry.at(results, row))
        if answer.words or cause not in causes:
            causes[cause] = padded(string(because(results, row))) if cause >= 0 else _EMPTY
        frame, model, status, likely = found
        body = b"".join((step, status, arrays, likely, numbers))
        encoded.append((time, frame + field(names[name]) + model, body, causes[cause]))
    return encoded


def _unexplained(entry: Entry) -> _Encoded:
    frame, model, status, likely = _texts(entry)
    body = entry.step.to_bytes(8, "little") + status + bytes(16) + likely + bytes(8 * (len(_RESULTS) + 2))
    return entry.stamp, frame + field(entry.instance) + model, body, _EMPTY


def _texts(entry: Entry) -> _Texts:
    """With no feature, the lengths of the four empty lists are all in the record."""
    f = explanation_fields(entry)
    features, likely = (
        count(len(f[key])) + b"".join(map(field, f[key])) for key in ("features", "likely_actions")
    )
    status = count(f["status"]) + field(f["status_text"]) + field(f["action"])
    status += padded(string(f["planner_action"]) + bytes((f["action_differs"], f["binding"]))) + features
    if f["features"]:
        status += count(len(f["features"]))
        status, likely = status + bytes(len(status) & 4), likely + bytes(len(likely) & 4)
    else:
        likely = bytes(len(status) & 4)
    model = field(f["model"]) + field(f["model_hash"]) + field(f["probe"])
    return _Texts(field(entry.frame[:NAME_LIMIT]), model, status, likely)


@lru_cache(maxsize=16384)
def _sentences(said: Sentences) -> tuple[bytes, bytes]:
    """Those before `because`, and the one after it."""
    return padded(string(said.if_it_knew)) + padded(string(said.together)), string(said.why)


@cache
def _record(features: int, gist: int) -> np.dtype[np.void]:
    """Four numbers; then as bytes: the step, the three arrays, the other results, and all that the texts rest on."""
    sizes = 1, 3 * features + 2, len(_RESULTS) + 2, gist + features + 1
    return np.dtype(",".join(["i8"] * 4 + [f"V{8 * size}" for size in sizes]))


@kernel
def _records(
    rows: Ints, found: Floats, gists: Ints, likely: Ints, assumed: Flags, differs: Flags,
    influence: Floats, steps: Ints, missed: Ints, seconds: Floats,
) -> Ints:  # fmt: skip
    n, features = likely.shape
    records = np.empty((n, _ARRAYS + 4 * features + len(_RESULTS) + 5 + gists.shape[1]), np.int64)
    for k in range(n):
        row, words, numbers = rows[k], records[k], records[k].view(np.float64)
        words[_TIME], words[_NAME], words[_KIND] = row[wire.TIME], row[wire.NAME], row[wire.KIND]
        words[_STEP] = row[wire.STEP]
        second, third, at = _ARRAYS + features + 1, _ARRAYS + 2 * features + 2, _ARRAYS + 3 * features + 2
        words[second - 1] = words[third - 1] = features
        for f in range(features):
            numbers[_ARRAYS + f], numbers[second + f] = (
                found[k, shares.SHARES + f],
                found[k, shares.SHARES + features + f],
            )
            numbers[third + f], words[len(words) - 1 - f] = influence[k, f], likely[k, f]
        for column in _RESULTS:
            numbers[at] = found[k, column]
            at += 1
        words[at], numbers[at + 1] = steps[k] | min(missed[k], 2**31 - 1) << 32, seconds[k]
        words[at + 2] = assumed[k] + 2 * differs[k] + 4 * row[wire.BINDING]
        for column in range(gists.shape[1]):
            words[at + 3 + column] = gists[k, column]
    return records


@kernel
def _causes(
    records: Ints,
    acted: Ints,
    named: Ints,
    chances: Floats,
    choices: Indices,
    cause: Ints,
    held: Floats,
    longer: Flags,
) -> None:
    """All that `because` rests on, as one number; −1 with no cause."""
    for k in range(len(records)):
        records[k, _CAUSE] = -1
        if cause[k] >= 0:
            value = likeliest(chances[k, cause[k]], choices[k, cause[k]], acted[k])
            doubted = (acted[k] * chances.shape[1] + cause[k]) * chances.shape[2] + value
            flags = (held[k] >= 0.5) + 2 * longer[k] + 4 * (named[k] == NO_ACTION)
            records[k, _CAUSE] = doubted << 35 | int(np.rint(held[k])) << 3 | flags
