"""sip-ros demo"""

import shlex
import shutil
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from sip_ros.cli.destination import require_destination
from sip_ros.cli.options import FOLDER, json_option
from sip_ros.cli.output import plain
from sip_ros.node.startup import require_ros


@click.command()
@click.option(
    "--seconds", type=click.FloatRange(1, 86_400), default=40.0, show_default=True, help="Of driving."
)
@click.option("--seed", type=click.IntRange(0, 2**31), help="Picks another drive.")
@click.option(
    "-o",
    "--output",
    type=FOLDER,
    default="out/demo",
    show_default=True,
    help="For tables, bag, report, logs.",
)
@click.option("--tables", type=FOLDER, help="Use these tables of the built-in models, and build none.")
@click.option(
    "--domain", type=click.IntRange(0, 232), help="The ROS domain id. Default: a free one from 90 up."
)
@json_option
def command(
    seconds: float, seed: int | None, output: Path, tables: Path | None, domain: int | None, as_json: bool
) -> None:
    """Play a drive with 20 POMDPs through the explainer node, show it live, and record it."""
    require_ros()
    from sip_ros.demo.play import play
    from sip_ros.demo.processes import private_network
    from sip_ros.demo.screen import screen
    from sip_ros.drive.drive import SEED, Drive
    from sip_ros.drive.tables import built_in_tables
    from sip_ros.service.library import load_tables_dir

    tell = partial(_tell, as_json)
    logs, bag, page = output / "logs", output / "drive", output / "report.html"
    logs.mkdir(parents=True, exist_ok=True)
    require_destination(page)
    folder = tables or output / "tables"
    models = load_tables_dir(folder) if tables else built_in_tables(folder, tell)
    drive = Drive(models)
    instances = drive.instances
    drive.sites[0].process.tables.warm()  # once here, or else in each node
    with ExitStack() as stack:
        try:
            from sip_ros.demo.recording import recording, report

            record = stack.enter_context(recording(bag))
        except ModuleNotFoundError as error:
            tell(
                f'Not recording, for lack of {error.name}. In the sip_ros folder, run: pip install ".[bags]"'
            )
            record = None
        domain = stack.enter_context(private_network(domain, logs))
        tell(
            f"Starting both nodes on ROS domain {domain}, on this computer only. Ctrl-C ends the drive early."
        )
        summary = play(
            *(folder, instances, logs),
            seed=SEED if seed is None else seed,
            seconds=seconds,
            show=stack.enter_context(screen(instances, as_json)),
            record=record or (lambda heard: None),
        )
        if not summary.ticks:
            raise click.Abort  # which also keeps the last drive's bag
    tell(f"\n{summary.words(len(instances))}")
    if record is not None:
        report(bag, folder, page)
        program = "sip-ros" if shutil.which("sip-ros") else shlex.quote(sys.argv[0])
        replay = shlex.join(
            ["replay", str(bag), "--tables", str(folder), "--at", f"{summary.seconds / 4:.0f}"]
        )
        tell(f"Ask about a moment: {program} {replay}")
        tell(f"Bag:    {bag}\nReport: {page}")


def _tell(to_stderr: bool, text: str) -> None:
    click.echo("\n".join(map(plain, text.split("\n"))), err=to_stderr)
