"""sip-ros influence"""

from pathlib import Path

import click

from sip_ros.cli.inputs import read_trajectory
from sip_ros.cli.options import FILE, json_option
from sip_ros.cli.output import number, print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.explain.forms.keys import ASSUMED

LISTED = 40  # steps in the readable table


@click.command()
@click.argument("path", metavar="TABLES", type=FILE)
@click.argument("trajectory", metavar="TRAJECTORY.json", type=click.Path(allow_dash=True))
@click.option("--probe", metavar="SPEC", help="ks:K, ge:λ or my:K. [ks:3, or else the first that was built]")
@click.option("--hindsight", is_flag=True, help="Weigh states by all the observations, later ones too.")
@click.option("--temperature", type=float, default=1.0, show_default=True, help="Of the softmax policy.")
@click.option("--epsilon", type=float, help="Use an ε-smooth policy in place of the softmax.")
@json_option
def command(
    path: Path,
    trajectory: str,
    probe: str | None,
    hindsight: bool,
    temperature: float,
    epsilon: float | None,
    as_json: bool,
) -> None:
    """The influence of information on a trajectory, in bits. TABLES may be a learned policy (.onnx)."""
    from sip_ros.explain.tables import Tables, load_tables
    from sip_ros.learn.network import load_network

    tables = load_network(path) if path.suffix.lower() == ".onnx" else load_tables(path)
    steps = read_trajectory(trajectory)
    probe = tables.resolve(probe)
    try:
        steps, assumed = tables.flatten_steps(steps) if isinstance(tables, Tables) else (steps, False)
        found = tables.influence(steps, probe, hindsight=hindsight, temperature=temperature, epsilon=epsilon)
    except InputError as error:
        raise InputError(f"{trajectory}: {error}") from None
    shares, subsets = found.per_step.tolist(), found.per_step_subsets.tolist()
    blamed = (found.discourages & (found.per_step > 0)).tolist()
    because = [[name for name, holds in zip(tables.features, row, strict=True) if holds] for row in blamed]

    def record(shares: list[float], subsets: list[float]) -> dict[str, object]:
        return {
            "total": subsets[-1] if subsets else 0.0,
            "shares": dict(zip(tables.features, shares, strict=True)),
            "subsets": dict(zip(tables.subsets, subsets, strict=True)),
        }

    if as_json:
        each = [
            {"action": step["action"], **record(*numbers), "because": names}
            for step, names, *numbers in zip(steps, because, shares, subsets, strict=True)
        ]
        whole = record(found.shares.tolist(), found.subsets.tolist())
        print_json({"probe": probe, **whole, "assumed_joint": assumed, "steps": each})
        return
    strongest = sorted(abs(found.per_step).sum(axis=1).argsort()[-LISTED:].tolist())
    rows = [[t + 1, str(steps[t]["action"]), *shares[t], ", ".join(because[t])] for t in strongest]
    print_table(["step", "action", *tables.features, "because of"], [*rows, ["all", "", *found.shares, ""]])
    if len(steps) > LISTED:
        say(f"These are the {LISTED} strongest of {len(steps):,} steps; --json gives them all.")
    say(f"Influence of information ({probe}): {number(found.total)} bits.")
    if assumed:
        say(ASSUMED)
