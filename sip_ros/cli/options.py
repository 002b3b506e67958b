"""Arguments and options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., object])


class UserPath(click.Path):
    """A shell leaves the `~` of `--output=~/x` as it is, which must not become a folder of that name."""

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> str | bytes | os.PathLike[str]:
        if os.fspath(value).startswith("~/"):
            try:
                value = Path(value).expanduser()
            except RuntimeError:
                self.fail(f"{value}: this user has no home folder; give the whole path", param, ctx)
        return super().convert(value, param, ctx)


PATH = UserPath(path_type=Path)
FILE = UserPath(dir_okay=False, path_type=Path)
FOLDER = UserPath(file_okay=False, path_type=Path)


def reading_options(command: Command) -> Command:
    """--features and --discount, as the parameters `features` and `discount` of `load_model`."""
    command = click.option(
        "--discount", type=click.FloatRange(0, 1), help="Use this discount in place of the model's own."
    )(command)
    return click.option(
        "--features", type=FILE, metavar="FILE.yaml", help="Split, group or word the model's features."
    )(command)


def model_options(command: Command) -> Command:
    """MODEL, a path or a built-in name, as the parameter `model`; and the reading options."""
    return click.argument("model")(reading_options(command))


def name_option(command: Command) -> Command:
    """--name, as the parameter `name` of `load_model`."""
    return click.option("--name", help="What beliefs call this model, in place of the file's name for it.")(
        command
    )


def json_option(command: Command) -> Command:
    """--json, as the parameter `as_json`."""
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON object per line.")(command)
