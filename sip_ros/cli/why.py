"""sip-ros why"""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sip_ros.cli.belief_text import parse_text
from sip_ros.cli.options import json_option, reading_options
from sip_ros.cli.output import number, print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.progress import progress_bar

if TYPE_CHECKING:
    from sip_ros.explain.tables import Tables
    from sip_ros.explain.why.sufficient import Why
    from sip_ros.model.factored import Model

MOST_ROWS = 30


@click.command()
@click.argument("source", metavar="MODEL|TABLES")
@click.option("--state", metavar="f=v,…", help="Values of features. Those left out are as at the start.")
@click.option(
    "--belief",
    metavar="BELIEF",
    help='By name, as "ego=line light=red:0.5,green:0.5", or the probability of each state.',
)
@click.option("--versus", metavar="ACTION", help="Say why not this action.")
@click.option("--brief", is_flag=True, help="Say why not the best action that moves otherwise.")
@click.option("--steps-left", type=int, metavar="N", help="An MDP's decisions to come. [its horizon]")
@click.option(
    "--time", "seconds", type=float, default=60.0, show_default=True, help="The limit for solving a POMDP."
)
@reading_options
@json_option
def command(
    source: str,
    state: str | None,
    belief: str | None,
    versus: str | None,
    brief: bool,
    steps_left: int | None,
    seconds: float,
    features: Path | None,
    discount: float | None,
    as_json: bool,
) -> None:
    """Why the best action is best, at a state or a belief: by default, at the start.

    MODEL may also be one of the two large examples, courses and handwashing.
    """
    if state is not None and belief is not None:
        raise InputError('give --state f=v,… or --belief "p p …", not both')
    named, given = _parse_state(state or ""), None if belief is None else parse_text(belief)
    model, tables = _load(source, features, discount)
    from sip_ros.explain.why import named_state
    from sip_ros.explain.why.plan import Plan
    from sip_ros.explain.why.sufficient import action_number

    if versus is not None:
        action_number(model, versus)
    if not model.hidden:
        if isinstance(given, dict):
            named = {name: str(value) for name, value in given.items()}
        elif given is not None:
            named = named_state.state_names(model, named_state.certain_state(model, given))
        why = Plan(model, [named], steps=steps_left).why(named, versus, brief=brief)
    elif steps_left is not None:
        raise InputError(f"--steps-left is for MDPs, and {model.name} has hidden features; leave it out")
    else:
        if isinstance(given, dict) and tables is None:
            from sip_ros.explain.forms.named import Flattener

            Flattener(model).flatten(given)  # a slip should not have to wait for the solver
        elif isinstance(given, list):
            named_state.require_length(model, given)
        point = named_state.named_belief(model, named) if given is None else given
        why = (tables or _solve(model, seconds)).why(point, versus, brief=brief)
    if why.verdict == "unavailable":
        raise InputError(why.text)
    if as_json:
        print_json(why.to_json())
    else:
        _print(why)


def _parse_state(text: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for part in filter(str.strip, text.split(",")):
        name, equals, value = map(str.strip, part.partition("="))
        if not (name and equals and value):
            raise InputError(f"{part.strip()[:40]!r} in --state is not feature=value; write it like a=x,b=y")
        if name in named:
            raise InputError(f"--state gives {name} twice; keep one")
        named[name] = value
    return named


def _load(source: str, features: Path | None, discount: float | None) -> tuple[Model, Tables | None]:
    from sip_ros.model.load import BUILT_IN, EXAMPLES, load_model

    if source in BUILT_IN + EXAMPLES or not (
        source.lower().endswith(".tables") or zipfile.is_zipfile(source)
    ):
        return load_model(source, features=features, discount=discount), None
    if features is not None or discount is not None:
        raise InputError(f"{source} is already built; give --features and --discount to `sip-ros build`")
    from sip_ros.explain.tables import load_tables

    tables = load_tables(source)
    return tables.model, tables


def _solve(model: Model, seconds: float) -> Tables:
    from sip_ros.precompute.build import build

    with progress_bar() as bar:
        return build(model, "ks:1", seconds=seconds, progress=bar)


def _print(why: Why) -> None:
    say(why.lines[0])
    for line in why.lines[1:]:
        say(f"- {line}")
    if why.terms:
        headings = ["term", "reward", "occupancy", f"with {why.runner_up}", "gain"]
        rows = [(r.term, r.reward, r.occupancy, r.runner_up_occupancy, r.gain) for r in why.terms]
        print_table(headings, rows[:MOST_ROWS])
        if len(rows) > MOST_ROWS:
            say(f"--json lists {len(rows) - MOST_ROWS:,} more.")
    values = [
        (why.action, why.value),
        ("proved by these terms", why.worth),
        (why.runner_up, why.runner_up_value),
    ]
    say("Value: " + ", ".join(f"{name} {number(value)}" for name, value in values if value is not None))
