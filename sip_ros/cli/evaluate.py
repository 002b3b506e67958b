"""sip-ros evaluate"""

import importlib
import json
from pathlib import Path

import click

from sip_ros.atomic import replacing
from sip_ros.cli.destination import require_destination
from sip_ros.cli.options import FOLDER, json_option, reading_options
from sip_ros.cli.output import print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.file_kinds import Kind
from sip_ros.model.load import BUILT_IN, load_model
from sip_ros.progress import progress_bar
from sip_ros.study.registry import EXPERIMENTS
from sip_ros.study.results import Table

_LISTING = "\b\nExperiments:\n" + "\n".join(
    f"  {name:<15} {one.summary}{'' if one.default else ' Only with --only.'}"
    for name, one in EXPERIMENTS.items()
)


@click.command(epilog=_LISTING, context_settings={"show_default": True})
@click.argument("models", nargs=-1)
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(list(EXPERIMENTS)),
    metavar="NAME",
    help="Run just this experiment; repeatable.",
)
@click.option(
    "-o",
    "--output",
    type=FOLDER,
    metavar="DIR",
    help="Write the plots and the tables here.",
)
@click.option("--runs", type=click.IntRange(2, 1000), default=30, help="Solver seeds to compare.")
@click.option("--samples", type=click.IntRange(1, 10_000), default=200, help="Scenarios per model.")
@click.option("--steps", type=click.IntRange(1, 200), default=3, help="K, for ks and my.")
@click.option("--stay", type=click.FloatRange(0, 0.995), default=0.85, help="λ, for ge.")
@click.option("--time", "seconds", type=float, default=60.0, help="The limit of each build, in seconds.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first seed.")
@reading_options
@json_option
def command(
    models: tuple[str, ...],
    only: tuple[str, ...],
    output: Path | None,
    runs: int,
    samples: int,
    steps: int,
    stay: float,
    seconds: float,
    seed: int,
    features: Path | None,
    discount: float | None,
    as_json: bool,
) -> None:
    """Rerun the papers' experiments on MODELS: the four built-in ones by default."""
    loaded = [
        load_model(model, features=features, discount=discount) for model in dict.fromkeys(models or BUILT_IN)
    ]
    if len({model.name for model in loaded}) < len(loaded):
        raise InputError("two of the models have the same name; rename one, or evaluate them separately")
    names = [*dict.fromkeys(only)] or [name for name, one in EXPERIMENTS.items() if one.default]
    if output is not None:
        for name in names:
            require_destination(output / f"{name}.jsonl", *models, features, kind=Kind.RESULTS)
            require_destination(output / f"{name}.png", *models, features)
        from sip_ros.study.plots import save_plot
    from sip_ros.study.setting import Study

    study = Study(loaded, runs, samples, seed, steps, stay, seconds)
    for done, name in enumerate(names):
        with progress_bar() as bar:
            experiment = importlib.import_module(f"sip_ros.study.{name}")
            results = [*experiment.run(study.reporting(bar, done / len(names)))]
        tables = [result for result in results if isinstance(result, Table)]
        for table in tables:
            _show(table, as_json)
        if output is not None:
            with replacing(output / f"{name}.jsonl") as draft:
                draft.write_text(
                    "".join(json.dumps(row) + "\n" for table in tables for row in table.records())
                )
            for plot in (result for result in results if not isinstance(result, Table)):
                require_destination(output / f"{plot.name}.png", *models, features)
                save_plot(plot, output / f"{plot.name}.png")
    if not as_json:
        say(f"The plots and tables are in {output}." if output else "For plots, add -o DIR.")


def _show(table: Table, as_json: bool) -> None:
    if as_json:
        for record in table.records():
            print_json(record)
        return
    columns = [
        key
        for key in (table.rows[0] if table.rows else ())
        if not key.startswith("paper") or any(row[key] is not None for row in table.rows)
    ]
    say(table.title)
    print_table(
        [column.replace("_", " ") for column in columns],
        [["–" if (cell := row[key]) is None else cell for key in columns] for row in table.rows],
    )
    if table.note:
        say(table.note)
    say()
