"""sip-ros build"""

import time
from pathlib import Path

import click

from sip_ros import clock
from sip_ros.cli.destination import require_destination
from sip_ros.cli.inputs import beliefs_to_build_on
from sip_ros.cli.options import FILE, PATH, json_option, model_options, name_option
from sip_ros.cli.output import number, print_json, print_table, say
from sip_ros.file_kinds import Kind
from sip_ros.progress import progress_bar

LAUNCH = 0.3  # seconds that Python takes to get here, and to end
ENDINGS = {
    "precision": "It reached the precision of {}.",
    "time": "It ran short of time for the precision of {}: --time gives it longer.",
    "size": "It reached its limit of size before the precision of {}.",
}


@click.command()
@model_options
@click.option("-o", "--output", type=FILE, required=True, metavar="TABLES", help="The file to write.")
@name_option
@click.option(
    "--probe", "probes", multiple=True, metavar="SPEC", help="ks:K, ge:λ or my:K; repeatable. [ks:3]"
)
@click.option("--policy", type=FILE, help="Explain this APPL .policy or pomdp-solve .alpha file.")
@click.option("--precision", type=float, help="The error to aim for, in reward units.")
@click.option(
    "--time", "seconds", type=float, default=60.0, show_default=True, help="Stop after this many seconds."
)
@click.option("--beliefs", "bag", type=PATH, help="A bag or a file of beliefs to be accurate at.")
@click.option("--config", type=FILE, help="The explainer's parameters, to read that bag through `inputs`.")
@click.option("--seed", type=int, default=0, show_default=True)
@json_option
def command(
    model: str,
    features: Path | None,
    discount: float | None,
    output: Path,
    name: str | None,
    probes: tuple[str, ...],
    policy: Path | None,
    precision: float | None,
    seconds: float,
    bag: Path | None,
    config: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Solve MODEL and precompute its tables."""
    began, called = clock.now() - LAUNCH, time.monotonic()
    from sip_ros.model.load import load_model
    from sip_ros.model.policy import read_policy
    from sip_ros.model.wording import percent

    require_destination(output, model, features, policy, bag, config, kind=Kind.TABLES)
    loaded = load_model(model, features=features, discount=discount, name=name)
    imported = None if policy is None else read_policy(policy, loaded)
    beliefs = None if bag is None else beliefs_to_build_on(bag, loaded, config)
    from sip_ros.precompute.build import build

    with progress_bar() as bar:
        tables = build(
            loaded,
            probes,
            policy=imported,
            precision=precision,
            seconds=seconds,
            beliefs=beliefs,
            seed=seed,
            progress=bar,
            spent=clock.now() - began,
        )
    tables.save(output)
    record, ratings = tables.packed.record, tables.packed.ratings
    summary = {
        "model": tables.name,
        "hash": tables.model_hash,
        "features": tables.features,
        "probes": {probe: {"error": one.error, "scale": one.scale} for probe, one in ratings.items()},
        "precision": record.precision,
        "stopped_by": record.stopped_by,
        "cannot_tell": record.cannot_tell,
        "why": bool(tables.packed.reasons),
        "policy_gap": record.policy_gap,
        "seconds": time.monotonic() - called,
        "bytes": output.stat().st_size,
    }
    if as_json:
        print_json(summary)
        return
    say(f"Wrote {output} ({summary['bytes']:,} bytes) for model {tables.name} in {summary['seconds']:.1f} s.")
    say(ENDINGS[record.stopped_by].format(number(record.precision)))
    say(f'Expect "cannot tell" at {percent(record.cannot_tell or 0)} of steps, by simulated runs.')
    if not summary["why"]:
        say("These tables cannot say why an action is best: that would take too long or too much room.")
    if imported is not None:
        say(
            f"From the start, the policy earns {number(record.policy_gap)} less than the best that was found."
        )
    rows = [(probe, rating.error, rating.scale) for probe, rating in ratings.items()]
    print_table(["probe", "error up to", "fully opaque at"], rows)
