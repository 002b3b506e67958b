"""Options and output shared by the commands that read recordings."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sip_ros.cli.holds import print_holds
from sip_ros.cli.options import FILE, PATH, Command
from sip_ros.cli.output import plain, print_json, print_table, say

if TYPE_CHECKING:
    from sip_ros.explain.explainer import Explainer
    from sip_ros.offline.replay import Findings


def settings_options(command: Command) -> Command:
    """As the parameters `tables`, `config`, `probe` and `all_instances`."""
    return _with(
        command,
        click.option(
            "--tables",
            type=PATH,
            metavar="DIR",
            help="The folder that the node serves. Default: that of --config, or `tables` beside the bag.",
        ),
        click.option(
            "--config",
            type=FILE,
            metavar="FILE.yaml",
            help="The node's parameter file. Without it, every Belief and BeliefArray topic is read.",
        ),
        click.option(
            "--probe", metavar="SPEC", help="ks:K, ge:LAMBDA or my:K, in place of the configured one."
        ),
        click.option("--all-instances", is_flag=True, help="Also rank those that do not bind the vehicle."),
    )


def range_options(command: Command) -> Command:
    """As the parameters `start`, `end` and `compare`."""
    return _with(
        command,
        click.option(
            "--from", "start", metavar="TIME", help="Start here: 14:32:05, or an offset such as 90."
        ),
        click.option("--to", "end", metavar="TIME", help="End here. -10s counts from the end of the bag."),
        click.option(
            "--compare", type=PATH, metavar="TABLES", help="List where these would act or wonder differently."
        ),
    )


def load_others(compare: Path | None) -> "dict[str, Explainer] | None":
    from sip_ros.service.library import load_tables_dir

    return None if compare is None else load_tables_dir(compare)


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        click.echo(f"Warning: {plain(problem)}", err=True)


def print_findings(findings: "Findings", written: Iterable[Path], as_json: bool, lists: bool = True) -> None:
    clock, tally, compared = findings.clock, findings.tally, findings.compared
    warnings = [*findings.warnings, *tally.problems()]
    warn([*findings.losses, *warnings])
    if as_json:
        for doubt in findings.hesitations:
            print_json({"kind": "hesitation", "offset": clock.offset(doubt.peak), **asdict(doubt)})
        for difference in findings.differences:
            print_json({"offset": clock.offset(difference.peak), **asdict(difference)})
        for hold in findings.holds:
            print_json({"kind": "hold", **hold.record(clock.start)})
        summary = {"kind": "summary", "start": findings.start, "end": findings.end, "compared": compared}
        counts = {"explained": tally.explained, "unexplained": tally.unexplained, "losses": findings.losses}
        print_json({**summary, **counts, "warnings": warnings, "written": [str(path) for path in written]})
        return
    first, last = clock.short(findings.start), clock.short(findings.end)
    say(f"Explained {tally.explained:,} beliefs from {first} to {last}.")
    if findings.held is not None:
        say(findings.held.text)
    if lists and findings.holds:
        print_holds(
            ("at",), [((clock.short(hold.peak),), hold.record(clock.start)) for hold in findings.holds]
        )
    if findings.hesitation_count is not None:
        say(f"Hesitations{' of binding instances' * findings.binding_only}: {findings.hesitation_count:,}.")
    if lists and findings.hesitations:
        rows = [
            (clock.short(doubt.peak), doubt.instance, doubt.influence, joined(doubt.text, doubt.if_it_knew))
            for doubt in findings.hesitations
        ]
        print_table(("at", "instance", "bits", "hesitation"), rows)
    if compared is not None:
        say(
            f"Of {compared['beliefs']:,} beliefs compared, the other tables would act differently at "
            f"{compared['acts']:,} and wonder differently at {compared['wonders']:,}."
        )
    if lists and findings.differences:
        rows = [(clock.short(d.peak), d.instance, d.seconds, d.text) for d in findings.differences]
        print_table(("at", "instance", "seconds", "difference"), rows)
    for path in written:
        say(f"Wrote {path}")


def _with(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def joined(hesitation: str, if_it_knew: str) -> str:
    """Both begin with what it was doing, which is said twice only if the two differ."""
    doing, _, rest = if_it_knew.partition(". ")
    return f"{hesitation} {rest if hesitation.startswith(f'{doing} for ') else if_it_knew}"
