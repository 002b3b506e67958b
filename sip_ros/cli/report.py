from pathlib import Path

import click

from sip_ros.cli.bag_options import load_others, print_findings, range_options, settings_options
from sip_ros.cli.destination import require_place
from sip_ros.cli.options import FILE, PATH, json_option
from sip_ros.progress import progress_bar


@click.command()
@click.argument("bag", type=PATH)
@settings_options
@click.option(
    "-o", "--output", type=FILE, metavar="FILE.html", help="Default: the bag's name, in this folder."
)
@range_options
@click.option("--top", type=click.IntRange(1, 1000), default=100, show_default=True, help="How many to list.")
@click.option("--scene/--no-scene", default=True, help="Draw the bag's MarkerArray topics too (default).")
@json_option
def command(
    bag: Path,
    tables: Path | None,
    config: Path | None,
    probe: str | None,
    all_instances: bool,
    output: Path | None,
    start: str | None,
    end: str | None,
    compare: Path | None,
    top: int,
    scene: bool,
    as_json: bool,
) -> None:
    """Write a rosbag as one HTML file: why the vehicle was held, and any moment in words and from above."""
    from sip_ros.offline.bag.reader import Bag
    from sip_ros.offline.report.page import write_report
    from sip_ros.offline.setup import load_setup

    with Bag(bag) as recording, progress_bar() as show:
        source = recording.path.absolute()
        path = output or Path(f"{source.name if source.is_dir() else source.stem}.html")
        require_place(path, tables, config, compare)
        findings = write_report(
            *(recording, load_setup(recording.path, tables, config, probe, all_instances), path),
            start=start,
            end=end,
            others=load_others(compare),
            top=top,
            scene=scene,
            progress=lambda done: show("Replaying", done),
        )
    print_findings(findings, [path], as_json, lists=False)
