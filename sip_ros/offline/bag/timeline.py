"""Finding where the recorder's clock stepped, so that a bag has one steady time.

A step back shows as a topic whose times fall, in the order of the file. A step forward looks like a silence of
every topic, so it takes more evidence. Between two steps lies an *era*, and the eras are laid end to end.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple, cast

import numpy as np
from rosbags.serde import SerdeError

from sip_ros.arrays import Ints
from sip_ros.offline.bag.definitions import fields_decoder
from sip_ros.offline.bag.records import FOREVER, LEAST_STEP, NEAR, SILENCE, Batches, Selection, Storage
from sip_ros.offline.clock import EARLIEST_DATE, Clock, Era
from sip_ros.service.belief import SECOND, Belief, BeliefArray
from sip_ros.service.codec.decoding import Decoder
from sip_ros.service.codec.kinds import KINDS

_LONGEST_STALL = 120 * SECOND  # a planner that goes on with its next step after more than this never stopped
_LONGEST_PAUSE = 86_400 * SECOND  # a longer silence is a step, unless the planner's steps say otherwise
_DISORDER = 2 * SECOND  # recorders write messages out of order by less than this
_MOST_EXAMINED = 50  # silences, since each costs a read
_MOST_NAMED = 5

Place = tuple[int, int]  # a file of the bag, and a place in it


class Part(NamedTuple):
    """The messages of an era: those from one place to before another, that were logged from `low` to `high`."""

    first: Place = (0, 0)
    after: Place = (FOREVER, 0)
    low: int = -FOREVER
    high: int = FOREVER


@dataclass
class Timeline:
    parts: list[Part]
    clock: Clock
    warnings: list[str] = field(default_factory=list)
    paused: int = 0  # the long silences in all, in nanoseconds


Read = Callable[[Part, Selection], Batches]


def find_timeline(storages: Sequence[Storage], read: Read) -> Timeline:
    filled = [(number, one) for number, one in enumerate(storages) if one.start <= one.end]
    if not filled:
        return Timeline([Part()], Clock(0, 0))
    overlap = any(earlier.end - later.start > LEAST_STEP for (_, earlier), (_, later) in pairwise(filled))
    files, places, times, topics = _outline(filled, overlap)
    steps, disorder = _steps_back(times, topics)
    edges = [Part().first, *((int(files[at]), int(places[at])) for at in steps), Part().after]
    parts, extents, silences = [], [], []
    for (first, after), run in zip(pairwise(edges), np.split(times, steps), strict=True):
        ordered, part = np.sort(run), Part(first, after)
        gaps, begin = np.diff(ordered), 0
        silent = np.flatnonzero(gaps > SILENCE)
        for at in sorted(silent[np.argsort(-gaps[silent], kind="stable")[:_MOST_EXAMINED]].tolist()):
            before, later = int(ordered[at]), int(ordered[at + 1])
            stepped = _stepped_forward(read, part, before, later)
            if stepped:
                parts.append(part._replace(high=(before + later) // 2))
                extents.append(ordered[begin : at + 1])
                part, begin = part._replace(low=parts[-1].high + 1), at + 1
            else:
                silences.append((len(parts), before, later - before, stepped is None))
        parts.append(part)
        extents.append(ordered[begin:])
    eras = _end_to_end(extents)
    clock = Clock(eras[0].start, eras[-1].end, eras)
    warnings = [_step_in_words(clock, *pair) for pair in pairwise(eras)]
    warnings += [
        f"nothing was recorded for {_length(length)} after {clock.short(time + eras[era].shift)}: either all "
        "fell silent or the recorder's clock stepped forward; it is taken as a silence"
        for era, time, length, doubtful in silences
        if doubtful
    ]
    if warnings[_MOST_NAMED:]:
        warnings[_MOST_NAMED:] = [f"and {len(warnings) - _MOST_NAMED:,} more such jumps of its clock"]
    if disorder > _DISORDER:
        warnings.append(
            f"a topic's messages are out of order by up to {_length(disorder)}, and were sorted by the "
            "recorder's clock; if that clock was unsteady, lengths of time are wrong"
        )
    paused = sum(length for _, _, length, _ in silences if length > _LONGEST_STALL)
    return Timeline(parts, clock, warnings, paused)


def _outline(storages: list[tuple[int, Storage]], ends: bool) -> tuple[Ints, Ints, Ints, Ints]:
    """File, place, time and topic of the bag's marks. Latched topics repeat old messages, so they count as none."""
    columns, codes = [], dict[str, int]()
    for number, storage in storages:
        places, times, keys = storage.outline(ends).T
        topics = np.full(len(keys), -1)
        for key in np.unique(keys).tolist():
            if (topic := storage.topics.get(key)) and not topic.latched:
                topics[keys == key] = codes.setdefault(topic.name, len(codes))
        columns.append((np.full(len(keys), number), places, times, topics))
    files, places, times, topics = map(np.concatenate, zip(*columns, strict=True))
    return files, places, times, topics


def _steps_back(times: Ints, topics: Ints) -> tuple[list[int], int]:
    """The first mark after each step; and the largest fall of a topic's times that is disorder, not a step."""
    known = np.flatnonzero(topics >= 0)
    by_topic = known[np.argsort(topics[known], kind="stable")]
    falls = np.flatnonzero((np.diff(topics[by_topic]) == 0) & (np.diff(times[by_topic]) < -LEAST_STEP))
    changes, steps, disorder = np.diff(times), [], 0
    exact = np.where((topics[1:] >= 0) & (topics[:-1] >= 0), np.abs(changes), 0)
    between = zip(by_topic[falls].tolist(), by_topic[falls + 1].tolist(), strict=True)
    for at in sorted({first + int(changes[first:last].argmin()) for first, last in between}):
        # A message that was written late or early makes a second jump of the same size. A step stands alone.
        around = np.concatenate((exact[max(at - NEAR, 0) : at], exact[at + 1 : at + NEAR]))
        if around.max(initial=0) < -0.6 * changes[at]:
            steps.append(at + 1)
        else:
            disorder = max(disorder, -int(changes[at]))
    return steps, disorder


def _stepped_forward(read: Read, part: Part, before: int, later: int) -> bool | None:
    """Whether the clock made this silence. None: it cannot be told."""
    if before < EARLIEST_DATE <= later and later - before > _LONGEST_PAUSE:
        return True
    topics, steps = _heard(read(part, Selection(start=before - SECOND, end=before)), last=True)
    topics_later, steps_later = _heard(read(part, Selection(start=later, end=later + SECOND)), last=False)
    made = [steps_later[name] - steps[name] for name in steps.keys() & steps_later.keys()]
    if made and not 0 <= min(made) <= 2:
        return False  # the planner went on, or began again, while nothing was recorded
    others = any(kind not in KINDS for _, kind in topics & topics_later)
    if later - before > _LONGEST_PAUSE or (made and (others or later - before > _LONGEST_STALL)):
        return True
    return None if topics & topics_later else False


def _heard(batches: Batches, last: bool) -> tuple[set[tuple[str, str]], dict[tuple[str, str], int]]:
    """The name and type of each topic, and the first or last step of each instance that numbers them."""
    topics, steps = set(), dict[tuple[str, str], int]()
    for _, topic, data in chain.from_iterable(batches):
        topics.add((topic.name, topic.type))
        if topic.type not in KINDS:
            continue
        with suppress(ValueError, SerdeError, AttributeError):
            message = Decoder(topic.type, None, fields_decoder(topic)).decode(data, {})
            for belief in message.beliefs if isinstance(message, BeliefArray) else [cast(Belief, message)]:
                if belief.step and (last or (topic.name, belief.instance) not in steps):
                    steps[topic.name, belief.instance] = belief.step
    return topics, steps


def _end_to_end(extents: list[Ints]) -> tuple[Era, ...]:
    """The longest era with a date keeps its times. How long a step took is not known: the usual wait stands in."""
    eras: list[Era] = []
    for times, shift in zip(extents, _shifts(extents), strict=True):
        eras.append(Era(int(times[0]) + shift, int(times[-1]) + shift, shift))
    dated = [era for era in eras if era.is_wall]
    kept = max(dated, key=lambda era: era.end - era.start).shift if dated else 0
    return tuple(Era(*(time - kept for time in era)) for era in eras)


def _shifts(extents: list[Ints]) -> Iterator[int]:
    yield (shift := 0)
    for earlier, later in pairwise(extents):
        waits = np.concatenate((np.diff(earlier[-NEAR:]), np.diff(later[:NEAR])))
        waits = waits[(waits > 0) & (waits <= SECOND)]
        shift += int(earlier[-1]) + (int(np.median(waits)) if len(waits) else SECOND // 10) - int(later[0])
        yield shift


def _step_in_words(clock: Clock, earlier: Era, later: Era) -> str:
    step = earlier.shift - later.shift
    what = f"stepped {'forward' if step > 0 else 'back'} by {_length(abs(step))}"
    what = "was set" if later.is_wall and not earlier.is_wall else what
    return (
        f"the recorder's clock {what} at {clock.short(later.start)}; offsets and lengths leave that step out"
    )


def _length(nanoseconds: int) -> str:
    seconds = nanoseconds / SECOND
    return f"{seconds:,.1f} s" if seconds < 2 * 86_400 else f"{seconds / 86_400:,.0f} days"
