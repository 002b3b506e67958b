"""Holds as a table, for `replay` and `mine`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sip_ros.cli.output import print_table
from sip_ros.model.wording import abridged


def print_holds(headings: Sequence[str], rows: Iterable[tuple[Sequence[str], Mapping[str, Any]]]) -> None:
    """Each row has the cells that say where the hold is, under `headings`, and its JSON record."""
    print_table(
        (*headings, "seconds", "holders", "hold"),
        [
            (
                *where,
                seconds_by_cause(hold),
                abridged(", ".join(hold["holders"])),
                abridged(
                    " ".join(
                        (hold["text"], *(each["text"] for each in hold["surprises"][:1]), hold["ending"])
                    )
                ),
            )
            for where, hold in rows
        ],
    )


def seconds_by_cause(held: Mapping[str, Any]) -> str:
    """Such as "5.5 (belief 4.0, doubt 1.5)", or "4.0 (belief)"."""
    named = {cause.replace("_", " "): seconds for cause, seconds in held["causes"].items()}
    parts = named if len(named) == 1 else (f"{cause} {seconds:,.1f}" for cause, seconds in named.items())
    return f"{held['seconds']:,.1f} ({', '.join(parts)})"
