import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sip_ros.cli.bag_options import settings_options, warn
from sip_ros.cli.holds import print_holds, seconds_by_cause
from sip_ros.cli.options import PATH, json_option
from sip_ros.cli.output import print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.model.wording import abridged, counted
from sip_ros.progress import progress_bar

if TYPE_CHECKING:
    from sip_ros.offline.mining.ranking import Ranking, Row


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@settings_options
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="Rows of each ranking.")
@click.option(
    "--cell", type=click.FloatRange(0.01, 1e6), default=20.0, show_default=True, help="Side of a place, in m."
)
@click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Processes on this machine. Default: one per core."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster: tcp://HOST:8786.")
@click.option("--state", type=PATH, help="Where each bag's result is kept. Default: ~/.cache/sip_ros/mine.")
@click.option("--resume/--no-resume", default=True, help="Keep results, and use those kept before (default).")
@json_option
def command(
    folder: Path,
    tables: Path | None,
    config: Path | None,
    probe: str | None,
    all_instances: bool,
    top: int,
    cell: float,
    jobs: int | None,
    scheduler: str | None,
    state: Path | None,
    resume: bool,
    as_json: bool,
) -> None:
    """Rank what held the vehicle longest, and where, over all the bags under a folder."""
    from sip_ros.offline.mining.fleet import mine
    from sip_ros.offline.setup import load_setup

    setup = load_setup(folder, tables, config, probe, all_instances)
    with progress_bar() as show:

        def progress(done: int, total: int) -> None:
            show(f"{done} of {total} bags", done / total)
            if not sys.stderr.isatty():
                click.echo(f"{done} of {total} bags", err=True)

        ranking = mine(
            *(folder, setup),
            state=(state or _default_state()) if resume else None,
            top=top,
            cell=cell,
            processes=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _print_lines(ranking) if as_json else _print_tables(ranking)
    if not ranking.summary["bags"]:
        raise InputError(
            f"{folder}: none of its bags could be mined; the first: {ranking.failures[0]['text']}"
        )


def _default_state() -> Path | None:
    with suppress(RuntimeError, OSError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sip_ros", "mine")
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    warn(["there is no home folder to keep results in, so this run cannot be resumed; give --state DIR"])
    return None


def _print_lines(ranking: "Ranking") -> None:
    for kind in (
        "cause",
        "hold_object",
        "hold_place",
        "hold",
        "feature",
        "place",
        "moment",
        "problem",
        "failure",
    ):
        for row in getattr(ranking, f"{kind}s"):
            print_json({"kind": kind, **row})
    for row in ranking.copies:
        print_json({"kind": "copy", **row})
    print_json({"kind": "summary", **ranking.summary})


def _print_holds(ranking: "Ranking") -> None:
    from sip_ros.offline.clock import seconds_text
    from sip_ros.offline.holds import Held

    say(Held(ranking.summary["holds"], {row["cause"]: row["seconds"] for row in ranking.causes}).text)
    objects = [(row["feature"], row["model"], abridged(row["object_id"])) for row in ranking.hold_objects]
    places = [(_place(row),) for row in ranking.hold_places]
    for headings, names, rows in (
        (("held by", "of model", "object"), objects, ranking.hold_objects),
        (("held at",), places, ranking.hold_places),
    ):
        if rows:
            print_table(
                (*headings, "seconds", "holds", "bags"),
                [
                    (*name, seconds_by_cause(row), row["holds"], row["bags"])
                    for name, row in zip(names, rows, strict=True)
                ],
            )
    if ranking.holds:
        print_holds(
            ("bag", "--at"),
            [((row["bag"], seconds_text(round(row["offset"] * 1e9))), row) for row in ranking.holds],
        )


def _place(row: "Row") -> str:
    return f"{row['frame']} {row['x']:.10g}, {row['y']:.10g}"


def _print_tables(ranking: "Ranking") -> None:
    from sip_ros.offline.clock import seconds_text

    summary = ranking.summary
    say(
        f"Mined {counted(summary['bags'], 'bag')}: {summary['seconds'] / 60:,.1f} min, {summary['beliefs']:,} beliefs."
    )
    if summary["bags"]:
        _print_holds(ranking)
    if ranking.features:
        say('Where it was unsure. Cost is the share of a feature that shows a "?", times seconds.')
        say("It does not say what a better sensor would gain: `sip-ros compare` does.")
        print_table(
            ("model", "feature", "cost", "%", "doubts", "bags"),
            [
                (
                    row["model"],
                    row["feature"],
                    row["cost"],
                    round(100 * row["fraction"]),
                    row["doubts"],
                    row["bags"],
                )
                for row in ranking.features
            ],
        )
    elif summary["cannot_tell"]:
        say("Cannot tell whether anything was worth knowing: the error of the tables is too large.")
    elif summary["bags"]:
        say("Nothing was ever worth knowing.")
    if ranking.places:
        print_table(
            ("place", "model", "feature", "cost", "doubts", "bags"),
            [
                (
                    _place(row),
                    *(row[key] for key in ("model", "feature", "cost", "doubts", "bags")),
                )
                for row in ranking.places
            ],
        )
    if ranking.moments:
        print_table(
            ("bag", "--at", "instance", "cost", "moment"),
            [
                (
                    row["bag"],
                    seconds_text(round(row["offset"] * 1e9)),
                    row["instance"],
                    row["cost"],
                    row["text"],
                )
                for row in ranking.moments
            ],
        )
    for heading, rows in (
        ("Mined with a warning:", ranking.problems),
        ("Not counted again:", ranking.copies),
        ("Not mined:", ranking.failures),
    ):
        if rows:
            say(heading)
        for row in rows:
            say(f"  {row['bag']}: {' '.join(row['text'].split())}")
