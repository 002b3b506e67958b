"""From a path or a built-in name to a validated model. A reader is imported only when it is needed."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sip_ros.errors import InputError
from sip_ros.model.factored import Model
from sip_ros.model.formats.source import is_xml
from sip_ros.model.wording import listed
from sip_ros.user_code import blaming, named_function, names_function

BUILT_IN = ("left", "cross", "light", "pedestrian")
_FOLDER = Path(__file__).with_name("built_in")
EXAMPLES = tuple(sorted({path.stem for path in _FOLDER.glob("[a-z]*.*")} - set(BUILT_IN)))
"""The other built-in models. One that is written in Python is made by the function of its name."""
_READERS = {
    ".yaml": ("native", "read_yaml"),
    ".yml": ("native", "read_yaml"),
    ".pomdpx": ("pomdpx", "read_pomdpx"),
    ".pomdp": ("cassandra", "read_pomdp"),
    ".mdp": ("cassandra", "read_pomdp"),
}
EXTENSIONS = tuple(_READERS)
_FLAT_START = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*(#|(discount|values|states|actions|observations)\s*:)")
_LONGEST_NAME = 256  # that a belief can name


class NotAModelError(InputError):
    """A function returned something else, which a command that also takes simulators can still use."""

    def __init__(self, source: str, made: object) -> None:
        super().__init__(
            f"{source} returned {'nothing' if made is None else f'a {type(made).__name__}'}; return a model, "
            "such as that of model_from_functions, model_from_arrays or model_from_pomdp_py"
        )
        self.made = made


def load_model(
    source: str | os.PathLike[str],
    *,
    features: str | os.PathLike[str] | None = None,
    discount: float | None = None,
    name: str | None = None,
) -> Model:
    """Read a model file or a built-in model, or call the `file.py:function` that returns a model.

    `features` is a YAML file that splits, groups or words the model's features. `discount` and `name` replace its
    own.
    """
    if name is not None and not (0 < len(name) <= _LONGEST_NAME and name == name.strip()):
        raise InputError(f"a model's name needs 1 to {_LONGEST_NAME} characters, with no space at either end")
    source = os.fspath(source)
    if source in EXAMPLES and model_path(source).suffix == ".py":
        model = _returned(
            source, getattr(import_module(f"sip_ros.model.built_in.{source}"), source), discount
        )
    elif names_function(source):
        with redirect_stdout(sys.stderr):  # what the user's code prints must not get into a command's JSON
            model = _returned(source, named_function(source), discount)
    else:
        path = model_path(source)
        module, function = _READERS[_format(path)]
        model = getattr(import_module(f"sip_ros.model.formats.{module}.reader"), function)(
            path, discount=discount
        )
    if features is not None:
        from sip_ros.model.formats.native.features_file import read_features

        model = read_features(Path(features), model)
    return model if name is None else replace(model, name=name)


def _returned(source: str, make: Callable[[], object], discount: float | None) -> Model:
    from sip_ros.model.validate import validated

    try:
        with blaming("the function"):
            model = make()
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__
    if not isinstance(model, Model):
        raise NotAModelError(source, model)
    return validated(model if discount is None else replace(model, discount=discount))


def _format(path: Path) -> str:
    """As in APPL, the content tells POMDPX from the flat format, whichever of their extensions a file has."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml") or not path.is_file():
        return suffix
    with path.open("rb") as file:
        head = file.read(4096)
    return ".pomdpx" if is_xml(head) else ".pomdp" if _FLAT_START.match(head) else suffix


def model_path(source: str | os.PathLike[str]) -> Path:
    """The file that `source` names, which exists and holds a model."""
    if os.fspath(source) in BUILT_IN + EXAMPLES:
        return next(_FOLDER.glob(f"{os.fspath(source)}.*"))
    path = Path(source)
    kinds = listed(EXTENSIONS, "or")
    if not path.exists():
        names = ", ".join(BUILT_IN + EXAMPLES)
        raise InputError(f"{path}: no such file; give a {kinds} file, file.py:function, or one of {names}")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a {kinds} file")
    if path.suffix.lower() == ".py":
        raise InputError(f"{path}: also name the function that returns the model, as in {path}:make")
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: the extension names no model format; give a {kinds} file")
    return path
