"""sip-ros plans"""

from pathlib import Path

import click

from sip_ros.cli.explain import FIELDS, print_one
from sip_ros.cli.options import FILE, json_option
from sip_ros.cli.output import asked, print_json, print_table
from sip_ros.cli.records import records


@click.command()
@click.argument("path", metavar="FILE", type=FILE)
@click.option("--scale", type=float, help='The share at which a "?" is fully opaque. [from what is at stake]')
@json_option
def command(path: Path, scale: float | None, as_json: bool) -> None:
    """Which road user is worth knowing about, for a planner that scores plans. It needs no tables.

    FILE is CSV or Parquet, with a row for each plan in each future. Its columns are one of:

    \b
      scenario, plan, value, and one for each feature; optionally weight
      user, mode, chance, plan, value; rows with no user hold each plan's base

    `cost` may stand in place of `value`, and a column `cycle` holds many planning cycles in one file.
    """
    from sip_ros.cli.plan_files import explain_file
    from sip_ros.explain.result import Explanation

    rows = []
    for cycle, found in explain_file(path, scale):
        (record,), knew = records(Explanation(found.columns, found.rows[None]), FIELDS), found.if_it_knew()
        record["cases"] = {name: [case._asdict() for case in cases] for name, cases in knew.cases.items()}
        record["if_it_knew"] = knew.sentence
        if as_json:
            print_json({"cycle": cycle, **record} if cycle else record)
        elif cycle:
            rows.append((cycle, record["total"], record["error"], asked(record), knew.sentence))
        else:
            print_one(record | {"together": ""})
    if rows:
        print_table(["cycle", "total", "error", "?", "if it knew"], rows)
