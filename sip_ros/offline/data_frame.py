"""A replay in one call, for notebooks."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from sip_ros.explain.explainer import Explainer
from sip_ros.explain.notebook import optional
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.feed import ANY_TOPIC
from sip_ros.offline.playback import play
from sip_ros.offline.setup import Setup, load_setup
from sip_ros.offline.table import SCHEMA, TableWriter
from sip_ros.offline.tally import Tally
from sip_ros.service.config import load_config

if TYPE_CHECKING:
    from pandas import DataFrame

File: TypeAlias = str | os.PathLike[str]


def replay_table(
    bag: File,
    tables: File | Explainer | Iterable[Explainer] | None = None,
    *,
    config: File | None = None,
    probe: str | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
) -> "DataFrame":
    """The table that `sip-ros replay -o` writes: a row for each belief and feature.

    `tables` is a folder, a file, or tables that are loaded; the rest is as on the command line. What the command
    would warn of comes as Python's warnings.
    """
    optional("pandas")
    if tables is None or isinstance(tables, str | os.PathLike):
        folder, file = (None if each is None else Path(each) for each in (tables, config))
        setup = load_setup(Path(bag), folder, file, probe)
    else:
        settings = ANY_TOPIC if config is None else load_config(config)
        explainers = {each.name: each for each in (tables if isinstance(tables, Iterable) else [tables])}
        setup = Setup(explainers, replace(settings, probe=probe or settings.probe))
    parts, tally = [SCHEMA.empty_table()], Tally()
    with Bag(bag) as recording:
        writer = TableWriter(SCHEMA, lambda part: parts.append(part.cast(SCHEMA)), recording.clock, csv=False)
        span = recording.clock.interval(*(None if each is None else str(each) for each in (start, end)))
        for chunk in play(recording, setup, *span, vehicle=False):
            tally.add(chunk)
            writer.add(chunk)
        for problem in (*recording.losses, *recording.warnings, *tally.problems()):
            warnings.warn(problem, stacklevel=2)
    return pa.concat_tables(parts).to_pandas()
