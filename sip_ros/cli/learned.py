"""What `explain` does with a learned policy, whose input is one history of observations and actions."""

from pathlib import Path

import click

from sip_ros.cli.belief_text import json_rows, parse_numbers
from sip_ros.cli.inputs import text_of
from sip_ros.cli.output import asked, print_json, print_table, say
from sip_ros.cli.records import records
from sip_ros.errors import InputError
from sip_ros.learn.network import load_network

_FIELDS = ("action", "value", "q", "total", "shares", "subsets", "opacity", "error", "cannot_tell")
_NOT_A_STEP = 'this is not a step in UTF-8 JSON, such as {"observation": [0, 1], "action": "wait"}'


def explain(
    path: Path, first: str | None, history: str | None, probe: str | None, what_if: bool, as_json: bool
) -> None:
    """`first` is the first step's observation, and `history` a file with a step per line."""
    network = load_network(path)
    probe = network.resolve(probe)
    steps = [parse_numbers(first or "")] if history is None else _read_steps(history)
    try:
        stepped = network.explain(steps, probe)
    except InputError as error:
        raise InputError(f"{history or '--belief'}: {error}") from None
    found = list(records(stepped, _FIELDS))
    if as_json:
        for row, record in enumerate(found):
            record["ceiling"] = None
            print_json(record | {"if_it_knew": network.if_it_knew(stepped, row)} if what_if else record)
        return
    rows = [
        [step, record["action"], record["total"], *record["shares"].values(), record["error"], asked(record)]
        for step, record in enumerate(found, 1)
    ]
    print_table(["step", "action", f"total ({probe})", *network.features, "error", "?"], rows)
    say(f"At step {len(found)}: {network.if_it_knew(stepped, -1)}")


def _read_steps(path: str) -> list[object]:
    with click.open_file(path, "rb") as file:
        data = file.read()
    try:
        return [step for _, step in json_rows(text_of(data), _NOT_A_STEP)]
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
