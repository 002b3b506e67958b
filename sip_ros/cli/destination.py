"""The rule for every output, checked before the long work that will fill it."""

import importlib
import os
from pathlib import Path

from sip_ros.atomic import nearest_folder
from sip_ros.errors import InputError
from sip_ros.file_kinds import Kind, require_kind


def require_destination(output: Path, *inputs: str | Path | None, kind: Kind | None = None) -> None:
    """It replaces no input, no recording and no file of another kind. By default its extension names the kind."""
    require_place(output, *inputs)
    require_kind(output, kind or Kind.__members__.get(output.suffix[1:].upper(), Kind.TABLES))


def require_picture(output: Path, *inputs: str | Path | None) -> None:
    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{output}: end the picture's name with .png, .svg or .pdf")
    require_destination(output, *inputs)
    importlib.import_module("matplotlib")  # so that a missing extra shows now


def require_place(output: Path, *inputs: str | Path | None) -> None:
    """Inputs are told by identity, so that neither a link nor another spelling gets past."""
    for given in inputs:
        if given is not None and output.exists() and Path(given).exists() and output.samefile(given):
            raise InputError(f"{output} is an input of this command: choose another name for the output")
    folder = nearest_folder(output / "file" if output.is_dir() else output)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{output}: cannot write in {folder}; choose another folder")
