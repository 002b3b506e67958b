"""`sip-ros node`: the explainer, as `ros2 run sip_ros explainer` starts it."""

import json
import os
from pathlib import Path

import click

from sip_ros.node.startup import require_ros


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--tables", type=click.Path(path_type=Path), metavar="DIR", help="Folder of *.tables and *.onnx."
)
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="A ROS parameter file, such as config/explainer.yaml.",
)
@click.argument("ros_arguments", nargs=-1, type=click.UNPROCESSED, metavar="[--ros-args ...]")
def command(tables: Path | None, config: str | None, ros_arguments: tuple[str, ...]) -> None:
    """Run the explainer node: beliefs in; explanations, markers and diagnostics out."""
    if ros_arguments and ros_arguments[0] != "--ros-args":
        raise click.UsageError(f"unexpected {ros_arguments[0]!r}; ROS arguments follow --ros-args")
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # the node gains nothing from them, and shares its computer with a planner
    require_ros()
    from sip_ros.node.loop import run

    arguments = list(ros_arguments)
    if tables is not None:
        arguments += ["--ros-args", "-p", f"tables:={json.dumps(str(tables), ensure_ascii=False)}"]
    run(arguments, config)
