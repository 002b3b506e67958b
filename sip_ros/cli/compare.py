"""sip-ros compare"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sip_ros.cli.bag_options import warn
from sip_ros.cli.options import FILE, PATH, json_option, model_options
from sip_ros.cli.output import plain, print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.file_kinds import BAGS, kind_of
from sip_ros.progress import progress_bar

if TYPE_CHECKING:
    from sip_ros.advise.compare.limits import Verdict
    from sip_ros.advise.compare.performance import Performance
    from sip_ros.advise.compare.situations import Encounters
    from sip_ros.model.factored import Model

_UNFINISHED = 1e-3  # the share of cut runs that is worth a warning
_FEW = 10  # encounters


@click.command()
@model_options
@click.argument("others", nargs=-1, metavar="[OTHER]...")
@click.option(
    "--bags",
    type=PATH,
    multiple=True,
    help="Begin in the situations of this bag, or of those in this folder, and give the seconds saved per hour. "
    "May be repeated.",
)
@click.option(
    "--config", type=FILE, metavar="FILE.yaml", help="The node's parameter file, for reading the bags."
)
@click.option(
    "--limit",
    "limits",
    multiple=True,
    metavar="WHAT=AMOUNT",
    help="Exit 1 if an OTHER is worse by more than this: steps=2%, seconds=0.5, value=1, or a reward term's "
    "count, as in collision=10%. May be repeated.",
)
@click.option(
    "--keep-policy", is_flag=True, help="Drive them all with MODEL's policy, as if only a sensor changed."
)
@click.option(
    "--runs", type=click.IntRange(1, 10**9), help="For each model. Default: until the errors are small."
)
@click.option(
    "--max-steps", type=click.IntRange(1, 10**6), default=1000, show_default=True, help="Cut a run here."
)
@click.option(
    "--time",
    "seconds",
    type=float,
    default=30.0,
    show_default=True,
    help="The most seconds to solve each model.",
)
@click.option("--seed", type=int, default=0, show_default=True)
@json_option
def command(
    model: str,
    others: tuple[str, ...],
    features: Path | None,
    discount: float | None,
    bags: tuple[Path, ...],
    config: Path | None,
    limits: tuple[str, ...],
    keep_policy: bool,
    runs: int | None,
    max_steps: int,
    seconds: float,
    seed: int,
    as_json: bool,
) -> None:
    """Drive MODEL and each OTHER in closed loop, and compare time and events.

    With no OTHER, rank the upgrades of MODEL's sensing: each sensor with half its errors, and each feature
    always known.
    """
    from sip_ros.advise.compare.limits import judge, parse_limit
    from sip_ros.model.load import BUILT_IN, EXAMPLES, load_model

    if limits and not others:
        raise InputError("--limit judges another model against MODEL; name that one too")
    if config and not bags:
        raise InputError("--config says how to read bags; give --bags too")
    sources = (model, *others)
    for path in map(Path, sources):
        if str(path) not in BUILT_IN + EXAMPLES and (
            path.is_dir() or (path.is_file() and kind_of(path) in BAGS)
        ):
            raise InputError(f"{path} is not a model; if it holds recordings, give it as --bags {path}")
    loaded = [load_model(one, features=features, discount=discount) for one in sources]
    models, encounters = _told_apart(loaded, sources), None
    gates = [
        parse_limit(text, models, bool(bags) or all(one.step_seconds for one in models)) for text in limits
    ]
    if bags:
        from sip_ros.advise.compare.encounters import read_encounters

        encounters = read_encounters(bags, loaded[0], config=config)
    from sip_ros.advise.compare.comparison import compare

    with progress_bar() as bar:
        rows = compare(
            models[0],
            models[1:],
            encounters=encounters,
            keep_policy=keep_policy,
            runs=runs,
            max_steps=max_steps,
            seconds=seconds,
            seed=seed,
            progress=bar,
        )
    if as_json:
        for row in rows:
            print_json(asdict(row))
    else:
        _print_rows(rows, encounters)
    verdicts = [judge(gate, rows[0], row) for row in rows[1:] for gate in gates]
    warn([*_bag_doubts(rows[0], encounters), *_doubts(rows, verdicts, max_steps)])
    for verdict in verdicts:
        if verdict.is_broken:
            change = f"{verdict.limit.measure} went from {verdict.before:.4g} to {verdict.after:.4g}"
            click.echo(plain(f"{verdict.name} breaks the limit {verdict.limit.text}: {change}."), err=True)
    if any(verdict.is_broken for verdict in verdicts):
        raise click.exceptions.Exit(1)


def _told_apart(models: list[Model], sources: Sequence[str]) -> list[Model]:
    """A changed copy of a model often keeps its name, and sometimes its file's."""
    for names in ([one.name for one in models], [Path(source).stem for source in sources], sources):
        if len(set(names)) == len(set(sources)):
            break
    return [replace(one, name=name) for one, name in zip(models, names, strict=True)]


def _print_rows(rows: list[Performance], encounters: Encounters | None) -> None:
    unit = "steps" if any(row.seconds is None for row in rows) else "seconds"
    times = [(getattr(row, unit), getattr(row, f"{unit}_error")) for row in rows]
    saved = [""] + [_about(times[0][0] - time, math.hypot(times[0][1], error)) for time, error in times[1:]]
    if encounters:
        lasted = encounters.steps.mean() * encounters.step_seconds
        say(
            f"The bags hold {len(encounters.steps):,} encounters in {encounters.seconds / 60:,.1f} minutes. "
            f"As recorded, they lasted {lasted:.1f} s on average."
        )
        saved[1:] = [
            _about(row.seconds_saved_per_hour or 0, row.seconds_saved_per_hour_error or 0) for row in rows[1:]
        ]
    print_table(
        ("model", "value", unit, "s saved per hour" if encounters else f"{unit} saved"),
        (
            (row.name, _about(row.value, row.value_error), _about(*time), less)
            for row, time, less in zip(rows, times, saved, strict=True)
        ),
    )
    terms = list(dict.fromkeys(term for row in rows for term in row.counts))
    for first in range(0, len(terms), 3):  # as many as fit in 80 columns
        some = terms[first : first + 3]
        print_table(
            ("times per run", *some),
            (
                (
                    row.name,
                    *(_about(row.counts[t], row.counts_error[t]) if t in row.counts else "" for t in some),
                )
                for row in rows
            ),
        )
    say("Means per run, ± one standard error." + " Give `step_seconds` for seconds." * (unit == "steps"))


def _about(mean: float, error: float) -> str:
    """To the error's first digit, and to at most four digits."""
    if not (mean or error):
        return "0"
    place = max(math.floor(math.log10(size)) - more for size, more in ((abs(mean), 3), (error, 0)) if size)
    shown = [round(number, -place) + 0.0 for number in (mean, error)]
    if place < -6:
        return f"{shown[0]:.4g}" + f" ± {shown[1]:.1g}" * bool(shown[1])
    return f"{shown[0]:.{max(0, -place)}f}" + f" ± {shown[1]:.{max(0, -place)}f}" * bool(shown[1])


def _bag_doubts(base: Performance, encounters: Encounters | None) -> Iterator[str]:
    if encounters is None:
        return
    yield from encounters.warnings
    steps, count = float(encounters.steps.mean()), len(encounters.steps)
    if count < _FEW:
        yield f"the bags hold only {count} of this model's encounters, so the savings per hour are rough; give more"
    elif abs(steps - base.steps) > max(0.1 * steps, 3 * encounters.steps.std() / math.sqrt(count)):
        yield (
            f"encounters lasted {steps:.1f} steps in the bags, but {base.steps:.1f} in the model's closed loop. The "
            "vehicle or its world is not as the model says, and the savings may be as far off"
        )


def _doubts(rows: list[Performance], verdicts: list[Verdict], max_steps: int) -> Iterator[str]:
    if cut := [f"{row.name} ({row.unfinished:.1%})" for row in rows if row.unfinished > _UNFINISHED]:
        yield (
            f"some runs had not ended after {max_steps:,} steps, so time and counts cover only those steps: "
            f"{', '.join(cut)}. If runs should end, raise --max-steps"
        )
    if unsettled := [row.name for row in rows if not row.settled]:
        yield (
            f"solving stopped while the policy was still improving, so the errors may be too small: "
            f"{', '.join(unsettled)}. Raise --time"
        )
    for verdict in verdicts:
        if verdict.is_close:
            yield f"{verdict.name} is within the error of the limit {verdict.limit.text}; raise --runs"
