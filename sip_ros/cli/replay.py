from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sip_ros.cli.bag_options import load_others, print_findings, range_options, settings_options, warn
from sip_ros.cli.destination import require_place
from sip_ros.cli.options import PATH, json_option
from sip_ros.cli.output import print_json, say
from sip_ros.progress import progress_bar

if TYPE_CHECKING:
    from sip_ros.explain.vehicle.answer import VehicleAnswer


@click.command()
@click.argument("bag", type=PATH)
@settings_options
@click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    help="A table (.parquet, .csv) or a bag (.mcap, .db3, or a folder). Repeat it for several.",
)
@click.option("--original/--no-original", default=True, help="Copy the original topics into a bag (default).")
@click.option("--at", metavar="TIME", help="Say what was going on then: 14:32:05, or an offset such as 90.")
@range_options
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="How many to list.")
@json_option
def command(
    bag: Path,
    tables: Path | None,
    config: Path | None,
    probe: str | None,
    all_instances: bool,
    outputs: tuple[Path, ...],
    original: bool,
    at: str | None,
    start: str | None,
    end: str | None,
    compare: Path | None,
    top: int,
    as_json: bool,
) -> None:
    """Explain a rosbag, as the node would have.

    With neither -o nor --at, list its longest holds and largest hesitations. Clock times are in the local time zone.
    """
    from sip_ros.offline.bag.reader import Bag
    from sip_ros.offline.clock import seconds_text
    from sip_ros.offline.replay import explanations_of, replay, tick_at
    from sip_ros.offline.setup import load_setup
    from sip_ros.service.display.fields import vehicle_fields

    for output in outputs:
        require_place(output, tables, config, compare)
    with Bag(bag) as recording:
        setup = load_setup(recording.path, tables, config, probe, all_instances)
        if at is not None:
            clock = recording.clock
            moment = clock.moment(at)
            tick = tick_at(recording, setup, moment)
            found = explanations_of(tick)
            if not as_json:
                say(
                    f"At {clock.short(moment)}, {seconds_text(moment - clock.start)} s into the bag: {len(found)} live."
                )
                _describe_vehicle(tick.vehicle)
            for place, fields in enumerate(found):
                print_json({"kind": "explanation", "time": moment, **fields}) if as_json else _describe(
                    fields, in_full=place < top
                )
            if as_json:
                print_json({"kind": "vehicle", "time": moment, **vehicle_fields(tick.vehicle)})
            if not (outputs or start or end or compare):
                warn([*recording.losses, *recording.warnings])
                return
        with progress_bar() as show:
            findings = replay(
                *(recording, setup, outputs),
                start=start,
                end=end,
                others=load_others(compare),
                original=original,
                top=top,
                hesitations=not outputs and compare is None,
                watch=lambda _, done: show("Replaying", done),
            )
    print_findings(findings, outputs, as_json)


def _describe_vehicle(found: "VehicleAnswer") -> None:
    say(found.text)
    if found.holders:
        held_by = ", ".join(found.holders)
        say(f"    Held by {held_by}. Chance that knowing everything would release it: {found.release:.0%}.")
    shares = [(share, name, feature) for name, own in found.shares.items() for feature, share in own.items()]
    if named := [
        f"{name} {feature} {share:.0%}"
        for share, name, feature in sorted(shares)[::-1]
        if abs(share) >= 0.005
    ]:
        say(f"    Shares of that: {', '.join(named)}")
    say()


def _describe(fields: dict[str, Any], in_full: bool) -> None:
    from sip_ros.service.status import Status

    name = f"{fields['instance']} ({fields['model']}{', binding' if fields['binding'] else ''})"
    if not Status(fields["status"]).is_explained:
        say(f"{name}: {Status(fields['status']).words}. {fields['status_text']}")
        return
    action = fields["planner_action"] or f"would choose {fields['action']}"
    best = f", though the tables' best is {fields['action']}" if fields["action_differs"] else ""
    heading = f"{name}: {action}{best}. {fields['status_text']}"
    if not (in_full and (fields["binding"] or any(fields["opacity"]))):
        say(heading)
        return
    say(heading)
    for key in ("because", "if_it_knew", "together", "why"):
        if fields[key]:
            say(f"    {fields[key]}")
    marked = zip(fields["features"], fields["shares"], fields["opacity"], strict=True)
    say("    Shares: " + ", ".join(f"{name} {share:.2f}{' (?)' * (lit > 0)}" for name, share, lit in marked))
