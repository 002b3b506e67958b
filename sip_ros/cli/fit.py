"""sip-ros fit"""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sip_ros.cli.bag_options import warn
from sip_ros.cli.destination import require_picture, require_place
from sip_ros.cli.options import FILE, json_option
from sip_ros.cli.output import print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.model.wording import counted
from sip_ros.progress import progress_bar

if TYPE_CHECKING:
    from sip_ros.advise.fit.result import FittedModel, FittedRule, HeldOut

_LISTED = 20  # rules in a table; --json gives all


@click.command()
@click.argument("model")
@click.argument("tracks", type=FILE, metavar="TRACKS.csv")
@click.option(
    "-o", "--output", type=FILE, metavar="FITTED.yaml", help="Without it, only the report is given."
)
@click.option(
    "--held-out", type=FILE, metavar="TRACKS.csv", help="Judge on these. Default: a fifth of the tracks."
)
@click.option(
    "--prior",
    type=float,
    default=5.0,
    show_default=True,
    help="How many visits to a rule its old numbers are worth.",
)
@click.option("--plot", type=FILE, metavar="FILE.png", help="Draw the calibration, as .png, .svg or .pdf.")
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the held-out tracks.")
@json_option
def command(
    model: str,
    tracks: Path,
    output: Path | None,
    held_out: Path | None,
    prior: float,
    plot: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Fit the probabilities of a YAML MODEL to recorded tracks.

    The columns are track, step, action, and features and sensors by name. A row holds the state at that step,
    the reading that led to it, and the action then taken. An empty cell is unknown.
    """
    from sip_ros.advise.fit.fitting import fit, yaml_path

    inputs = yaml_path(model), tracks, held_out
    if output is not None:
        require_place(output, *inputs)
        _require_fitted(output)
    if plot is not None:
        require_picture(plot, *inputs)
        from sip_ros.advise.fit.picture import save_calibration
    with progress_bar() as bar:
        result = fit(model, tracks, held_out=held_out, prior=prior, seed=seed, progress=bar)
    warnings, written = list(result.warnings), []
    if output is not None:
        result.save(output)
        written.append(output)
    if plot is not None and result.held_out and result.held_out.calibration_after:
        save_calibration(result.held_out.calibration_before, result.held_out.calibration_after, plot)
        written.append(plot)
    elif plot is not None:
        warnings.append(f"{plot} was not drawn: no held-out track has a label of a hidden feature")
    warn(warnings)
    if as_json:
        _print_json(result, warnings, written)
    else:
        _print_report(result, written)


def _require_fitted(output: Path) -> None:
    """A model that somebody wrote is never overwritten."""
    from sip_ros.advise.fit.rewriting import MARK
    from sip_ros.model.formats.native.document import MAX_BYTES

    if output.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{output}: the fitted model is YAML; give it a name that ends in .yaml")
    if output.exists():
        is_model = output.is_file() and output.stat().st_size <= MAX_BYTES
        lines = output.read_bytes().splitlines() if is_model else [b""]
        if lines and not lines[-1].startswith(MARK.encode()):
            raise InputError(
                f"{output} exists and is not a fitted model, so it is never overwritten: choose another name"
            )


def _print_json(result: FittedModel, warnings: list[str], written: list[Path]) -> None:
    for rule in result.rules:
        print_json({"kind": "rule", **asdict(rule)})
    scores = None
    if held := result.held_out:
        scores = {name: getattr(held, name) for name in ("tracks", "rows", "before", "after", "error")}
        for stage, some in (("before", held.calibration_before), ("after", held.calibration_after)):
            for one in some:
                bins = [each._asdict() for each in one.bins]
                print_json({"kind": "calibration", "stage": stage, **asdict(one), "bins": bins})
    sizes = {"tracks": result.tracks, "rows": result.rows, "impossible": result.impossible}
    print_json(
        {
            "kind": "summary",
            **sizes,
            "held_out": scores,
            "warnings": warnings,
            "written": [*map(str, written)],
        }
    )


def _print_report(result: FittedModel, written: list[Path]) -> None:
    changed = sorted((rule for rule in result.rules if rule.after != rule.before), key=_change, reverse=True)
    rules, tracks = counted(len(changed), "rule"), counted(result.tracks, "track")
    say(f"Fitted {rules} to {tracks} ({result.rows:,} rows). The largest changes:")
    print_table(
        ("line", "rule", "visits", "before → after"),
        [(rule.line, _title(rule), round(rule.visits), _numbers(rule)) for rule in changed[:_LISTED]],
    )
    if missed := [rule for rule in result.rules if not rule.reached]:
        more = f" (the first {_LISTED}; --json gives all)" * (len(missed) > _LISTED)
        say(
            f"The data never reached {len(missed):,} of {len(result.rules):,} rules, which stay as written{more}:"
        )
        print_table(("line", "rule"), [(rule.line, _title(rule)) for rule in missed[:_LISTED]])
    else:
        say("The data reached every rule.")
    if result.held_out:
        _print_held_out(result.held_out)
    for path in written:
        say(f"Wrote {path}")


def _print_held_out(held: HeldOut) -> None:
    error = "" if held.error is None else f" ± {held.error:.3f}"
    say(
        f"Log-likelihood per row of {held.tracks:,} held-out tracks (higher is better): {held.before:.3f} before, "
        f"{held.after:.3f} after; a gain of {held.after - held.before:.3f}{error}."
    )
    if held.calibration_after:
        say("The filter's beliefs on them, and their mean gap from how often they were true:")
        print_table(
            ("feature", "labels", "before", "after"),
            (
                (new.feature, new.labels, *(f"{one.verdict} ({one.gap:.1%})" for one in (old, new)))
                for old, new in zip(held.calibration_before, held.calibration_after, strict=True)
            ),
        )


def _change(rule: FittedRule) -> float:
    return max(abs(rule.after[name] - chance) for name, chance in rule.before.items())


def _title(rule: FittedRule) -> str:
    return f"{rule.owner} when {rule.when}" if rule.when else rule.owner


def _numbers(rule: FittedRule) -> str:
    name = max(rule.before, key=lambda name: round(abs(rule.after[name] - rule.before[name]), 9))
    return f"{name} {rule.before[name]:.3g} → {rule.after[name]:.3g}"
