"""The `sip-ros` command. A subcommand's file is imported only when it is asked for."""

import atexit
import gc
import importlib
import os
import sys
from typing import cast

import click

from sip_ros import __version__
from sip_ros.collector import seldom_collecting
from sip_ros.errors import InputError

COMMANDS = (
    *("build", "explain", "influence", "why", "plans", "solve", "check", "compare", "fit", "export"),
    *("node", "replay", "report", "mine", "evaluate", "train", "demo", "compile"),
)
EXTRAS = {
    "matplotlib": "plot",
    "pandas": "notebook",
    **dict.fromkeys(("rosbags", "mcap", "pyarrow", "jinja2", "zstandard", "lz4"), "bags"),
    **dict.fromkeys(("dask", "distributed"), "mine"),
    "onnxruntime": "onnx",
    **dict.fromkeys(("torch", "onnx", "gymnasium"), "train"),
}


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return cast(click.Command, importlib.import_module(f"sip_ros.cli.{cmd_name}").command)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise Refusal(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            raise Refusal(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
        except ModuleNotFoundError as error:
            extra = EXTRAS.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            advice = f'in the sip_ros folder, run: pip install ".[{extra}]"'
            raise Refusal(f"this needs {error.name}, which is not installed; {advice}") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def program() -> None:
    """Explain POMDP planners: what is it unsure about, and does that matter?"""


def main() -> None:
    # No command gains from BLAS threads, and the node must start none.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not os.path.expanduser("~").startswith("/"):  # noqa: PTH111 (Path.home would raise)
        # With no home folder, libraries would keep their caches in a new folder named `~`.
        os.environ.setdefault("XDG_CACHE_HOME", os.devnull)
    atexit.register(gc.freeze)  # or Python walks them all again as it ends
    with seldom_collecting():
        program(sys.argv[1:], prog_name="sip-ros")
