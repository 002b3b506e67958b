"""A folder of tables and learned policies, served by model name."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.explain.tables import load_tables


class Loaded(NamedTuple):
    explainer: Explainer
    version: tuple[int, int, int]  # tells whether the file has changed


@dataclass(frozen=True)
class Library:
    files: Mapping[Path, Loaded] = field(default_factory=dict)
    problems: tuple[str, ...] = ()  # one for each file that could not be served
    rehearsed: Mapping[str, float] = field(default_factory=dict)  # by model: seconds for a demanding belief

    @property
    def explainers(self) -> dict[str, Explainer]:
        return {loaded.explainer.name: loaded.explainer for loaded in self.files.values()}


def load_library(
    folder: str | os.PathLike[str], *, probe: str = "", previous: Library | None = None
) -> Library:
    """Load what can be loaded. A file that went bad keeps serving what `previous` had from it.

    Raise InputError if no file in the folder is good.
    """
    before = previous.files if previous else {}
    files: dict[Path, Loaded] = {}
    problems = []
    for path in _list(folder):
        try:
            loaded = _load(path, before.get(path), probe)
            if twins := [other for other in files if files[other].explainer.name == loaded.explainer.name]:
                problems.append(
                    f"{path}: {twins[0].name} also holds {loaded.explainer.name!r}; remove one of them"
                )
            else:
                files[path] = loaded
        except (InputError, OSError) as error:
            problems.append(str(error) if path.name in str(error) else f"{path}: {error}")
    if not files:
        raise InputError("; ".join(problems))
    served = {loaded.explainer.name for loaded in files.values()}
    for path, loaded in before.items():
        if (
            loaded.explainer.name not in served
            and path not in files
            and _has_bad_successor(path, folder, files)
        ):
            files[path] = loaded
    return Library(files, tuple(problems))


def load_tables_dir(folder: str | os.PathLike[str]) -> dict[str, Explainer]:
    """Every model in the folder, by name. Any bad file raises InputError."""
    library = load_library(folder)
    if library.problems:
        raise InputError("; ".join(library.problems))
    return library.explainers


def _has_bad_successor(path: Path, folder: str | os.PathLike[str], good: Mapping[Path, Loaded]) -> bool:
    successor = Path(folder, path.name)
    return os.path.lexists(successor) and successor not in good


def _list(folder: str | os.PathLike[str]) -> list[Path]:
    advice = "make one with `sip-ros build MODEL -o FOLDER/NAME.tables`"
    if not os.fspath(folder):
        raise InputError(
            f"no tables were given: set the parameter `tables` to a folder of *.tables files; {advice}"
        )
    if Path(folder).is_file():
        return [Path(folder)]
    try:
        paths = [path for path in Path(folder).iterdir() if path.suffix.lower() in (".tables", ".onnx")]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; expected a folder of *.tables files") from None
    if not paths:
        raise InputError(f"{folder}: holds no *.tables or *.onnx file; {advice}")
    return sorted(paths, key=lambda path: (path.suffix.lower() != ".tables", path.name))


def _load(path: Path, before: Loaded | None, probe: str) -> Loaded:
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns)
    if before is not None and before.version == version:
        return before
    explainer = _load_network(path) if path.suffix.lower() == ".onnx" else load_tables(path)
    explainer.resolve(probe or None)
    return Loaded(explainer, version)


def _load_network(path: Path) -> Explainer:
    try:
        from sip_ros.learn.network import load_network

        return load_network(path)
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: a learned policy needs {error.name}; install it with pip") from None
