"""sip-ros solve"""

from pathlib import Path

import click

from sip_ros.cli.destination import require_destination
from sip_ros.cli.options import FILE, json_option, model_options
from sip_ros.cli.output import print_json, print_table
from sip_ros.file_kinds import Kind
from sip_ros.progress import progress_bar


@click.command()
@model_options
@click.option("-o", "--output", type=FILE, metavar="POLICY", help="Write the policy here, in APPL's format.")
@click.option(
    "--time", "seconds", type=float, default=10.0, show_default=True, help="Stop after this many seconds."
)
@click.option("--precision", type=float, help="Stop when the bounds are this close, in reward units.")
@click.option("--seed", type=int, default=0, show_default=True)
@json_option
def command(
    model: str,
    features: Path | None,
    discount: float | None,
    output: Path | None,
    seconds: float,
    precision: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Solve MODEL, and bound its value at the start belief."""
    from sip_ros.model.load import load_model
    from sip_ros.model.policy import write_policy

    if output is not None:
        require_destination(output, model, features, kind=Kind.POLICY)
    loaded = load_model(model, features=features, discount=discount)
    from sip_ros.solve.base import solve

    with progress_bar() as bar:
        bar("Preparing kernels", 0.0)

        def watch(elapsed: float, lower: float, upper: float) -> None:
            bar(f"Between {lower:.5g} and {upper:.5g}", elapsed / seconds)

        solution = solve(loaded, seconds=seconds, precision=precision, seed=seed, watch=watch)
    if output is not None:
        write_policy(solution.policy, loaded, output)
    summary = {
        name: getattr(solution, name) for name in ("lower", "upper", "seconds", "vectors", "stopped_by")
    }
    if as_json:
        print_json(summary)
    else:
        print_table([name.replace("_", " ") for name in summary], [list(summary.values())])
