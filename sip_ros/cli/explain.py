"""sip-ros explain"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sip_ros.cli.inputs import Given, parse_belief, read_beliefs
from sip_ros.cli.options import FILE, json_option
from sip_ros.cli.output import asked, number, print_json, print_table, say, significant
from sip_ros.cli.records import records
from sip_ros.errors import InputError
from sip_ros.explain.forms.keys import ASSUMED

if TYPE_CHECKING:
    from sip_ros.explain.tables import Tables

FIELDS = (
    *("action", "value", "q", "ceiling", "total", "shares", "subsets", "opacity"),
    *("error", "standard_error", "cannot_tell"),
)
MOST_CASES = 4  # in the table, beside the likeliest that changes the action


@click.command()
@click.argument("path", metavar="TABLES", type=FILE)
@click.option(
    "--belief",
    metavar="BELIEF",
    help='By name, as "ego=line light=red:0.5,green:0.5", or the probability of each state.',
)
@click.option(
    "--beliefs",
    type=click.Path(allow_dash=True),
    metavar="FILE",
    help="One per row, by name or flat: JSON, CSV, text or .npy.",
)
@click.option("--probe", metavar="SPEC", help="ks:K, ge:λ or my:K. [ks:3, or else the first that was built]")
@click.option(
    "--what-if", is_flag=True, help="With --json: add what it would do if it knew, and interactions."
)
@json_option
def command(
    path: Path, belief: str | None, beliefs: str | None, probe: str | None, what_if: bool, as_json: bool
) -> None:
    """The value of information of each feature, at a belief or at many.

    TABLES may be a learned policy (.onnx). --beliefs is then one history, a line like
    {"observation": [0, 1], "action": "wait"} per step, and --belief its first observation alone.
    """
    if (belief is None) == (beliefs is None):
        raise InputError('give either --belief "p p …" or --beliefs FILE.jsonl')
    if path.suffix.lower() == ".onnx":
        from sip_ros.cli import learned

        learned.explain(path, belief, beliefs, probe, what_if, as_json)
        return
    from sip_ros.explain.tables import load_tables

    tables = load_tables(path)
    probe = tables.resolve(probe)
    batch = read_beliefs(beliefs, tables) if beliefs is not None else parse_belief(belief or "", tables)
    found = _records(tables, batch, probe, what_if or not (as_json or beliefs))
    if as_json:
        for record in found:
            print_json(record)
    elif beliefs is None:
        print_one(next(found))
    else:
        rows = (
            [n, r["action"], r["total"], *r["shares"].values(), r["error"], asked(r)]
            for n, r in enumerate(found, 1)
        )
        print_table(["belief", "action", f"total ({probe})", *tables.features, "error", "?"], rows)
    if batch.assumed.any() and not as_json:
        say(
            ASSUMED
            if beliefs is None
            else f"At {batch.assumed.sum():,} of these: {ASSUMED[0].lower()}{ASSUMED[1:]}"
        )


def _records(tables: Tables, given: Given, probe: str, what_if: bool) -> Iterator[dict[str, Any]]:
    fields = [*FIELDS, "assumed_joint"]
    fields += ["policy_gap"] if tables.packed.imported else []
    for first in range(0, len(given.beliefs), 4096):
        batch = given.beliefs[first : first + 4096]
        found = tables.explain(batch, probe)
        found.assumed_joint = given.assumed[first : first + 4096]
        for belief, record in zip(batch, records(found, fields), strict=True):
            if what_if:
                knew, joint = tables.if_it_knew(belief, probe), tables.interactions(belief, probe)
                record["cases"] = {
                    name: [case._asdict() for case in cases] for name, cases in knew.cases.items()
                }
                record |= {
                    "if_it_knew": knew.sentence,
                    "interactions": joint.indices,
                    "together": joint.sentence,
                }
            yield record


def print_one(record: dict[str, Any]) -> None:
    from sip_ros.model.wording import percent

    say(record["if_it_knew"])
    if record["together"]:
        say(record["together"])
    rows = []
    for name, share in record["shares"].items():
        cases = sorted(record["cases"][name], key=lambda case: -case["probability"])
        changes = [case for case in cases if case["action"] != record["action"]]
        cases = [case for place, case in enumerate(cases) if place < MOST_CASES or case in changes[:1]]
        then = "; ".join(
            f"{case['value']} ({percent(case['probability'])}): {case['action']}" for case in cases
        )
        worth = (significant(value, record["error"]) for value in (share, record["subsets"][name]))
        rows.append((name, *worth, f"{record['opacity'][name]:.2f}", then))
    print_table(["feature", "share", "alone", "opacity", "if it knew"], rows)
    total, error, ceiling = (number(record[key]) for key in ("total", "error", "ceiling"))
    say(f"Value of information ({record['probe']}): {total}, of a ceiling of {ceiling}. Shares are ±{error}.")
    say("Q: " + ", ".join(f"{action} {number(q)}" for action, q in record["q"].items()))
    if "policy_gap" in record:
        say(
            f"Apart from that, the policy's action loses {number(record['policy_gap'])} here against the best one."
        )
