"""sip-ros check"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sip_ros.cli.destination import require_picture
from sip_ros.cli.options import FILE, json_option, model_options
from sip_ros.cli.output import number, print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.progress import progress_bar

if TYPE_CHECKING:
    from sip_ros.advise.check.checkup import Findings
    from sip_ros.advise.check.slices import Slice
    from sip_ros.model.factored import Model

_LISTED = 12


@click.command()
@model_options
@click.option("--probe", default="ks:3", show_default=True, metavar="SPEC", help="The probe to draw.")
@click.option(
    "--time",
    "seconds",
    type=float,
    metavar="SECONDS",
    help="For solving; 0 skips it.  [default: 5, or 0 for a large model]",
)
@click.option(
    "--picture", type=FILE, metavar="FILE.png", help="Also draw the picture in a PNG, SVG or PDF file."
)
@click.option("--states", "list_states", is_flag=True, help="Only list every state with its number.")
@json_option
def command(
    model: str,
    features: Path | None,
    discount: float | None,
    probe: str,
    seconds: float | None,
    picture: Path | None,
    list_states: bool,
    as_json: bool,
) -> None:
    """Validate MODEL, and show where each feature matters."""
    from sip_ros.advise.check.checkup import read_off, solve_for
    from sip_ros.model.load import load_model
    from sip_ros.tables.probe import parse_probe

    parse_probe(probe)
    if seconds is not None and not seconds >= 0:
        raise InputError(f"--time is {seconds:g}; give a number of seconds, or 0 to skip solving")
    if picture is not None:
        require_picture(picture, model, features)
    loaded = load_model(model, features=features, discount=discount)
    if list_states:
        return _list_states(loaded, as_json)
    checkup = read_off(loaded)
    report = checkup.report
    if not as_json:
        _print_structure(report)
    with progress_bar() as bar:
        slices = solve_for(checkup, probe, seconds, bar)
    if as_json:
        print_json(report)
    else:
        _print_solved(report, slices)
    if picture is not None:
        from sip_ros.advise.check.slice_pictures import save_image

        if not slices:
            raise InputError(f"{picture} was not written: no share is known to exceed the error; see --time")
        save_image(slices, f"Where each feature of {loaded.name} matters ({probe})", picture)


def _list_states(model: Model, as_json: bool) -> None:
    from sip_ros.model.flat import feature_codes

    for state, codes in enumerate(feature_codes(model).T):
        values = {one.name: one.values[code] for one, code in zip(model.features, codes, strict=True)}
        if as_json:
            print_json({"state": state, "values": values})
        else:
            say(f"{state}  " + ", ".join(f"{name}={value}" for name, value in values.items()))


def _some(names: Sequence[str]) -> str:
    more = f", and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more or "none"


def _print_structure(report: Findings) -> None:
    horizon = f", horizon {report['horizon']}" if report["horizon"] else ""
    say(f"{report['model']} is valid: {report['states']:,} states, discount {report['discount']:g}{horizon}.")
    say(f"Hash: {report['hash']}")
    say(f"Actions: {_some(report['actions'])}")
    if report["caution"]:
        say(f"Caution: {_some([f'{action} {caution:g}' for action, caution in report['caution'].items()])}")
    if report["step_seconds"]:
        say(f"A step lasts {report['step_seconds']:g} s.")
    say(f"Hidden features: {_some(report['features'])}")
    for name, conditions in report["only_if"].items():
        say(
            f"  {name} only if "
            + " and ".join(f"{other} is {_some(values)}" for other, values in conditions.items())
        )
    say(f"Observed features: {_some(report['observed'])}")
    say(f"Sensors: {_some([f'{name} ({count:,} values)' for name, count in report['sensors'].items()])}")
    if entries := report["entries"]:
        say(f"Non-zero entries: {entries['transition']:,} in transitions, {entries['sensing']:,} in readings")
    say()
    say("A belief lists states by number: the sum, over the variables, of stride times the value's index.")
    print_table(
        ["variable", "stride", "values, from index 0"],
        [(one["variable"], one["stride"], _some(one["values"])) for one in report["numbering"]],
    )
    if unreachable := report["unreachable"]:
        say(f"States unreachable from the start: {unreachable['count'] or 'none'}")
        for state, name in unreachable["first"].items():
            say(f"  {state}: {name}")
        if unreachable["count"] > len(unreachable["first"]):
            say("  ...")
        if len(report["features"] + report["observed"]) > 1:
            for feature, values in unreachable["values"].items():
                say(f"  {feature} is never {_some(values)}")
    say(f"Features that affect no reward, transition or sensor: {_some(report['idle_features'])}")
    if report["idle_features"]:
        say("  Such a feature earns a share only where the belief ties it to another.")


def _print_solved(report: Findings, slices: Sequence[Slice]) -> None:
    from sip_ros.model.wording import percent

    survey = report["survey"]
    if report["never_best"] is not None:
        where = f"at {survey['beliefs']:,} sampled beliefs" if survey else "in any reachable state"
        say(f"Actions that are never best {where}: {_some(report['never_best'])}")
    for reason in report["skipped"]:
        say(f"Skipped. {reason}")
    if not survey:
        return
    say()
    say(
        f"Shares of the value of information for {survey['probe']}, give or take up to {number(survey['error'])}."
    )
    if not survey["converged"]:
        say("The solver stopped early, so these findings are rough: --time gives it longer.")
    shown = {name: "unknown" if part is None else percent(part) for name, part in survey["shown"].items()}
    print_table(
        ["feature", "largest share", '"?" shows in simulated steps'],
        [(name, share, shown[name]) for name, share in survey["largest_share"].items()],
    )
    if survey["cannot_tell"]:
        say(
            f"It cannot tell whether anything is worth knowing at {percent(survey['cannot_tell'])} of those steps."
        )
    if not slices:
        say("No share exceeds the error, so there is nothing to draw.")
        return
    from sip_ros.advise.check.slice_pictures import PLAIN_SHADES, SHADES, as_text, scale_of

    shades, scale = SHADES if "utf" in (sys.stdout.encoding or "").lower() else PLAIN_SHADES, scale_of(slices)
    steps = [f"{shade} to {scale * at / (len(shades) - 1):.3g}" for at, shade in enumerate(shades)]
    say(f"Where each feature matters. Its share: {shades[0]} within the error, {', '.join(steps[1:])}")
    for piece in slices:
        say()
        for line in as_text(piece, scale, survey["error"], shades):
            say(line)
