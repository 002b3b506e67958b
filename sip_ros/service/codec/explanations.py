"""A tick as a serialised `sip_ros/ExplanationArray`, in the order of the fields in `msg/`.

A kernel lays out each explanation from its *record* of numbers, and from pieces of text, which many have in common.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sip_ros.arrays import Bytes, Flags, Floats, Indices, Ints
from sip_ros.explain import shares
from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.explain.words.counterfactual import likeliest
from sip_ros.jit import inlined, inner, kernel
from sip_ros.service.belief import LATEST_STAMP, SECOND
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import PREAMBLE, count, field, padded, stamp, string
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.sentences import Sentences, because
from sip_ros.service.entry import Entry, Group, Tick
from sip_ros.service.status import NAME_LIMIT

_MOST_KEPT = 4096  # of one explainer's texts
_EMPTY = field("")
_RESULTS = (shares.VALUE, shares.TOTAL, shares.CEILING, shares.ERROR, shares.POLICY_GAP)
# A record's words. TEXTS is the number of its first piece, and it ends with three arrays and two lengths between them.
_TIME, _TEXTS, _FEATURES, _STEP, _NUMBERS = range(5)
_ARRAYS = _NUMBERS + len(_RESULTS) + 2
# A key has all that an explanation's texts rest on. From FLAGS on, it means the same in every batch.
_ROW, _KIND, _CAUSE, _FLAGS, _GIST = range(5)


class _Texts(NamedTuple):
    frame: bytes
    model: bytes  # with its hash and the probe
    status: bytes  # up to the first share
    likely: bytes  # from the last influence to the value


_KEPT: WeakKeyDictionary[Explainer, tuple[dict[object, _Texts], dict[int, bytes]]] = WeakKeyDictionary()


def encode_explanations(tick: Tick, spoken: Sequence[Sentences] | None = None, shift: int = 0) -> bytes:
    """Its stamps are `shift` earlier than the times that they stand for."""
    entries = tick.entries
    features = max([len(group.results.explainer.features) for group in entries.groups], default=0)
    records = np.zeros((len(entries), _ARRAYS + 3 * features + 2), np.int64)
    pieces = [
        PREAMBLE + stamp(tick.time - shift) + _EMPTY + count(len(entries)),
        *map(field, entries.instances),
    ]
    pieces += chain.from_iterable(map(_sentences, spoken or [Sentences()] * len(entries)))
    for group in entries.groups:
        _add_explained(group, records, pieces)
    for place in entries.unexplained:
        entry = entries[place]
        records[place, :_NUMBERS] = entry.stamp, len(pieces), 0, entry.batch.rows[entry.place, wire.STEP]
        pieces += (*_texts(entry), _EMPTY)
    sizes = np.fromiter(map(len, pieces), np.int64, len(pieces))
    return _lay_out(records, np.frombuffer(b"".join(pieces), np.uint8), sizes, shift).tobytes()


def _add_explained(group: Group, records: Ints, pieces: list[bytes]) -> None:
    results, places, rows = group
    answer, window, kinds = results.answer, results.window, results.batch.kinds
    outcomes, has_words, probe = answer.outcomes, bool(answer.words), answer.probe
    _fill(records, places, rows, results.rows, answer.rows, answer.influence.shape[1], *window[:4])
    keys = _keys(
        records, len(pieces), places, rows, has_words, results.rows, results.gists, outcomes.likely,
        answer.assumed_joint, results.action_differs, results.acted, results.planner_action,
        outcomes.chance, outcomes.choice, *window[4:],
    )  # fmt: skip
    texts, causes = _KEPT.setdefault(results.explainer, ({}, {}))
    if len(texts) + len(causes) > _MOST_KEPT:
        del _KEPT[results.explainer]
    for row, kind, cause, *rest in keys.tolist():
        key = (
            kinds[kind],
            probe,
            has_words and results.instances[row],
            *rest,
        )  # a road user has words of its own
        if (found := texts.get(key)) is None:
            found = texts[key] = _texts(Entry.at(results, row))
        if has_words or cause not in causes:
            causes[cause] = padded(string(because(results, row))) if cause >= 0 else _EMPTY
        pieces += found
        pieces.append(causes[cause])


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


@kernel
def _fill(
    records: Ints, places: Ints, rows: Ints, table: Ints, found: Floats, features: int,
    influence: Floats, steps: Ints, missed: Ints, seconds: Floats,
) -> None:  # fmt: skip
    second, third = _ARRAYS + features + 1, _ARRAYS + 2 * features + 2
    for at in range(len(rows)):
        k, words = rows[at], records[places[at]]
        numbers, column = words.view(np.float64), _NUMBERS
        words[_TIME], words[_STEP] = table[k, wire.TIME], table[k, wire.STEP]
        words[_FEATURES] = words[second - 1] = words[third - 1] = features
        for f in range(features):
            numbers[_ARRAYS + f], numbers[third + f] = found[k, shares.SHARES + f], influence[k, f]
            numbers[second + f] = found[k, shares.SHARES + features + f]
        for result in _RESULTS:
            numbers[column], column = found[k, result], column + 1
        words[column], numbers[column + 1] = steps[k] | min(missed[k], 2**31 - 1) << 32, seconds[k]


@kernel
def _keys(
    records: Ints, first: int, places: Ints, rows: Ints, has_words: bool, table: Ints, gists: Ints, likely: Ints,
    assumed: Flags, differs: Flags, acted: Ints, named: Ints, chances: Floats, choices: Indices,
    cause: Ints, held: Floats, longer: Flags,
) -> Ints:  # fmt: skip
    """The distinct ones. Each will have five pieces, from the `first` on, to which this points the records."""
    features, width = likely.shape[1], _GIST + gists.shape[1] + likely.shape[1]
    keys, spans = np.empty((len(rows), width), np.int64), np.empty((len(rows), 2), np.int64)
    for at in range(len(rows)):
        k, key, start = rows[at], keys[at], _ROW if has_words else _KIND
        key[_ROW], key[_KIND], key[_CAUSE] = k, table[k, wire.KIND], -1
        key[_FLAGS] = assumed[k] + 2 * differs[k] + 4 * table[k, wire.BINDING]
        for column in range(gists.shape[1]):
            key[_GIST + column] = gists[k, column]
        for f in range(features):
            key[width - 1 - f] = likely[k, f]
        if cause[k] >= 0:  # all that `because` rests on, as one number
            value = likeliest(chances[k, cause[k]], choices[k, cause[k]], acted[k])
            doubted = (acted[k] * features + cause[k]) * chances.shape[2] + value
            flags = (held[k] >= 0.5) + 2 * longer[k] + 4 * (named[k] == NO_ACTION)
            key[_CAUSE] = doubted << 35 | int(np.rint(held[k])) << 3 | flags
        spans[at, 0], spans[at, 1] = 8 * (at * width + start), 8 * (width - start)
    numbers, firsts = wire.distinct(keys.reshape(-1).view(np.uint8), spans, 0, 2, -1)
    for at in range(len(rows)):
        records[places[at], _TEXTS] = first + 5 * numbers[at]
    for number in range(len(firsts)):
        for column in range(width):
            keys[number, column] = keys[firsts[number], column]
    return keys[: len(firsts)]


@inner
def _copy(source: Bytes, out: Bytes, at: int) -> int:
    into = out[at:]
    for byte in range(len(source)):
        into[byte] = source[byte]
    return at + len(source)


@inlined
def _piece(texts: Bytes, ends: Ints, number: int, out: Bytes, at: int) -> int:
    return _copy(texts[ends[number - 1] : ends[number]], out, at)


@kernel
def _lay_out(records: Ints, texts: Bytes, sizes: Ints, shift: int) -> Bytes:
    """The pieces are the opening, each explanation's instance, the two parts of its sentences, and then the `_Texts`
    of some, each with a `because`.
    """
    n, ends, size = len(records), np.empty(len(sizes), np.int64), 0
    for number in range(len(sizes)):
        ends[number] = size = size + sizes[number]
    size = ends[3 * n]
    for k in range(n):
        size += 8 * (records.shape[1] + 1) + ends[records[k, _TEXTS] + 4] - ends[records[k, _TEXTS] - 1]
    out = np.zeros(size, np.uint8)
    at = _copy(texts[: ends[0]], out, 0)
    for k in range(n):
        record, own, said = records[k], records[k, _TEXTS], 1 + n + 2 * k
        time, words = min(max(record[_TIME] - shift, 0), LATEST_STAMP), record.view(np.uint8)
        record[_TIME] = time // SECOND | time % SECOND << 32
        at = _copy(words[8 * _TIME : 8 * _TIME + 8], out, at + 3 & -4)
        for number in (own, 1 + k, own + 1):
            at = _piece(texts, ends, number, out, at)
        at = _piece(texts, ends, own + 2, out, _copy(words[8 * _STEP : 8 * _NUMBERS], out, at | 4))
        at = _copy(words[8 * _ARRAYS : 8 * (_ARRAYS + 3 * record[_FEATURES] + 2)], out, at)
        at = _copy(words[8 * _NUMBERS : 8 * _ARRAYS], out, _piece(texts, ends, own + 3, out, at))
        for number in (said, own + 4, said + 1):
            at = _piece(texts, ends, number, out, at)
    return out[:at]
