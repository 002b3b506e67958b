"""One pass over a bag, feeding what was asked for: a table, a bag, a report, or the answer at a moment."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.file_kinds import Kind, require_kind
from sip_ros.offline.bag import writer
from sip_ros.offline.bag.reader import METADATA, Bag
from sip_ros.offline.clock import Clock
from sip_ros.offline.compare import Comparison, Difference
from sip_ros.offline.doubts import Doubt, Doubts
from sip_ros.offline.holds import Held, Hold, Holds, by_cause
from sip_ros.offline.playback import play
from sip_ros.offline.republish import Republisher
from sip_ros.offline.setup import Setup
from sip_ros.offline.stretches import Pace
from sip_ros.offline.tally import Tally
from sip_ros.service.belief import SECOND
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.entry import Chunk, Tick
from sip_ros.service.vehicle import LONGEST_SILENCE, is_self_contained

TABLE_KINDS = {".parquet": Kind.PARQUET, ".csv": Kind.CSV}
_FIRST_LOOK_BACK = 30 * SECOND


@dataclass(frozen=True)
class Findings:
    clock: Clock
    start: int
    end: int
    tally: Tally
    losses: list[str]
    warnings: list[str]  # about the clock, and what an output has no place for
    hesitations: list[Doubt]  # the largest, ranked
    hesitation_count: int | None  # None: they were not looked for
    binding_only: bool
    differences: list[Difference]
    compared: Mapping[str, int] | None  # beliefs compared, and those at which it acts and wonders differently
    difference_count: int
    holds: list[Hold]  # the longest, ranked
    held: Held | None  # None: holds were not looked for


def replay(
    bag: Bag,
    setup: Setup,
    outputs: Sequence[Path] = (),
    *,
    start: str | None = None,
    end: str | None = None,
    others: Mapping[str, Explainer] | None = None,
    original: bool = True,
    top: int = 10,
    hesitations: bool = True,
    watch: Callable[[Chunk, float], None] = lambda chunk, fraction: None,
) -> Findings:
    """Each output's extension picks its format. `top` is how many holds, hesitations and differences to keep."""
    clock = bag.clock
    first, last = clock.interval(start, end)
    only_tables = not hesitations and all(path.suffix.lower() in TABLE_KINDS for path in outputs)
    chunks = play(bag, setup, first, last, vehicle=not only_tables, windows=bool(outputs))
    for path in outputs:
        if path.suffix.lower() not in (*TABLE_KINDS, *writer.SUFFIXES) and not path.is_dir():
            raise InputError(
                f"{path}: end it in .parquet, .csv, .mcap or .db3, or in nothing for a bag folder"
            )
        require_not_input(path, bag)
        if path.suffix.lower() in TABLE_KINDS:
            require_kind(path, TABLE_KINDS[path.suffix.lower()])
    pace, tally, holds = Pace(setup.config), Tally(), Holds(setup.config)
    doubts = Doubts(pace, top, hesitations=True, all_instances=setup.all_instances)
    comparison = Comparison(setup.explainers, others, setup.config, pace, top) if others else None
    with ExitStack() as stack:
        tables, bags = [], []
        for path in outputs:
            if path.suffix.lower() in TABLE_KINDS:
                from sip_ros.offline.table import writing_table  # Arrow is slow to import

                tables.append(stack.enter_context(writing_table(path, clock, comparison is not None)))
            else:
                written = stack.enter_context(writer.writing(path, replay=True))
                bags.append(Republisher(written, setup.config, bag, first, last, original))
        for chunk in chunks:
            tally.add(chunk)
            if hesitations or comparison:
                pace.advance(chunk)
            if hesitations:
                doubts.add(chunk)
                holds.add(chunk)
            if comparison:
                comparison.add(chunk)
            for table in tables:
                table.add(chunk, comparison)
            for republisher in bags:
                republisher.add(chunk)
            watch(chunk, (chunk.ticks[-1].time - first) / max(last - first, 1) if chunk.ticks else 0)
    ranked, longest = doubts.ranked(), holds.ranked()
    count = doubts.largest.count if hesitations else None
    differences, counts = (comparison.ranked(), dict(comparison.counts)) if comparison else ([], None)
    warnings = [*bag.warnings, *(warning for republisher in bags for warning in republisher.warnings())]
    return Findings(
        clock,
        first,
        last,
        tally,
        bag.losses,
        warnings,
        ranked,
        count,
        doubts.binding_only,
        differences,
        counts,
        comparison.count if comparison else 0,
        longest[:top],
        Held(len(longest), by_cause([hold.causes for hold in longest])) if hesitations else None,
    )


def tick_at(bag: Bag, setup: Setup, moment: int) -> Tick:
    """Read back only as far as the answer needs: to a tick at which no earlier silence can still count."""
    back = 0
    while True:
        is_settled = back >= min(LONGEST_SILENCE, moment - bag.start)
        for chunk in play(bag, setup, max(moment - back, bag.start), moment):
            ticks = chunk.ticks
            is_settled = is_settled or any(map(is_self_contained, ticks))
        if is_settled:
            return ticks[-1]
        back = min(4 * back or _FIRST_LOOK_BACK, LONGEST_SILENCE)


def explanations_of(tick: Tick) -> list[dict[str, Any]]:
    """The fields of each live instance's explanation: the binding ones first, then by their brightest "?"."""
    found = [
        {"stamp": entry.stamp, **explanation_fields(entry, put_into_words(entry))} for entry in tick.entries
    ]
    return sorted(found, key=lambda fields: (not fields["binding"], -max(fields["opacity"], default=0)))


def require_not_input(path: Path, bag: Bag) -> None:
    """By identity, so that neither a link nor another spelling gets past."""
    inputs = [*bag.files, bag.path / METADATA, *(file.resolve().parent for file in bag.files), bag.path]
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(
            f"{path} is or holds the bag that is being read, which is never overwritten; choose another name"
        )
    inside = bag.path.is_dir() and path.resolve().parent == bag.path.resolve()
    if inside and path.suffix.lower() in (".mcap", ".db3"):
        raise InputError(
            f"{path} would become a part of the bag that is being read; write it to another folder"
        )
