"""sip-ros train"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sip_ros.cli.destination import require_destination
from sip_ros.cli.options import FILE, Command, json_option, reading_options
from sip_ros.cli.output import number, plain, print_json, print_table, say
from sip_ros.errors import InputError
from sip_ros.file_kinds import Kind
from sip_ros.learn.settings import CurvePoint, Settings
from sip_ros.progress import progress_bar

UNFAITHFUL = 0.8
PHASES = {"policy": ("Learning a policy", "return"), "meta": ("Meta-CDQL", "faithful")}


def _setting(name: str, meaning: str, **more: Any) -> Callable[[Command], Command]:
    default = getattr(Settings, name.replace("-", "_"))
    return click.option(f"--{name}", default=default, show_default=True, help=meaning, **more)


@click.command()
@click.argument("source")
@reading_options
@click.option("-o", "--output", type=FILE, required=True, metavar="FILE.onnx", help="The file to write.")
@click.option(
    "--probe", "probes", multiple=True, metavar="SPEC", help="ks:K, ge:λ or my:K; repeatable. [ks:3]"
)
@click.option(
    "--policy",
    metavar="POLICY",
    help="file.py:function, an earlier run's .checkpoint, or learn. [a model's solution; else learn]",
)
@_setting("updates", "Of Meta-CDQL.")
@_setting("policy-updates", "Of a policy that is learned.")
@_setting("members", "Networks in the ensemble.")
@_setting("width", "Of their layers.")
@_setting("batch", "Steps per member and update.")
@_setting("fresh", "Simulator steps per update; fewer suit a slow simulator.")
@_setting("rate", "The learning rate at its highest.")
@_setting("ties", "The weights of the three regularisers.", type=(float, float, float), metavar="QD RD RD2")
@_setting("seed", "Of the weights and the episodes.")
@click.option("--device", help="Such as cpu or cuda:1. [a GPU if there is one]")
@click.option("--resume", is_flag=True, help="Go on from the output's checkpoint.")
@click.option("--restart", is_flag=True, help="Discard the checkpoint of a run that did not finish.")
@json_option
def command(
    source: str,
    features: Path | None,
    discount: float | None,
    output: Path,
    policy: str | None,
    device: str | None,
    resume: bool,
    restart: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Learn to explain a policy from a simulator, by Meta-CDQL.

    SOURCE is a model, `occlusion`, or the file.py:function or module:function that makes an environment.
    """
    settings = Settings(**chosen)
    if output.suffix.lower() != ".onnx":
        raise InputError(f"{output}: the output's name must end in .onnx, by which the node knows it")
    if resume and restart:
        raise InputError("--resume and --restart contradict each other; give one")
    curves = output.with_suffix(".curves.csv"), output.with_suffix(".curves.png")
    require_destination(output, source, features, policy)
    require_destination(curves[0], source, features, policy, kind=Kind.CURVES)
    require_destination(curves[1], source, features, policy)
    from sip_ros.learn import checkpoint, sources
    from sip_ros.learn.training import Training, use_one_thread
    from sip_ros.study.curves import save_curves

    kept, began = output.with_suffix(checkpoint.SUFFIX), time.monotonic()
    require_destination(kept, policy)
    if kept.exists() and not (resume or restart or checkpoint.read(kept)["finished"]):
        raise InputError(f"{kept} holds a run that did not finish; give --resume, or --restart to discard it")
    use_one_thread()
    make, model = sources.environment(source, features, discount)
    if model is not None and any(feature.only_if for feature in model.hidden):
        click.echo(
            "Warning: a network ignores only_if, so its shares will differ from those of tables.", err=True
        )
    with progress_bar() as bar:
        given = sources.policy_named(policy, model, bar)
        training = Training(make, output, given, settings, resume=resume, device=device)
        try:
            report = training.run(_reporter(bar))
        finally:
            if training.curve:
                save_curves(training.curve, *curves)

    name, seconds = training.envs.task.name, time.monotonic() - began
    if report.faithful < UNFAITHFUL:
        click.echo(
            "Warning: it often misses the policy's action, so doubt its shares; give more --updates.",
            err=True,
        )
    if as_json:
        print_json({"model": name, **report._asdict(), "device": str(training.device), "seconds": seconds})
        return
    say(
        f"Wrote {output} ({output.stat().st_size:,} bytes) for {name} in {seconds:.0f} s on {training.device}."
    )
    say(f"Beside it are {kept.name}, {curves[0].name} and {curves[1].name}.")
    say(f"On fresh episodes the policy earns {number(report.policy_return)} on average.")
    say(f"With nothing revealed, it picks the policy's action at {report.faithful:.1%} of steps.")
    say(f"A constant guess picks it at {report.constant:.1%}.")
    rows = [(probe, report.errors[probe], scale) for probe, scale in report.scales.items()]
    print_table(["probe", "mean error", "fully opaque at"], rows)


def _reporter(bar: Callable[[str, float], None]) -> Callable[[CurvePoint, float], None]:
    """The bar on a terminal; in a log, a line per tenth of each phase."""
    told = set()

    def report(point: CurvePoint, done: float) -> None:
        title, figure = PHASES[point["phase"]]
        text = f"{title}: update {point['update']}, {figure} {point[figure]:.3f}"
        bar(text, done)
        if not sys.stderr.isatty() and (title, int(10 * done)) not in told:
            told.add((title, int(10 * done)))
            click.echo(plain(text), err=True)

    return report
