"""From a path or a built-in name to a validated model. A reader is imported only when it is needed."""

import os
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sip_ros.errors import InputError
from sip_ros.model.factored import Model
from sip_ros.model.formats.source import is_xml

BUILT_IN = ("left", "cross", "light", "pedestrian")
_FOLDER = Path(__file__).with_name("built_in")
EXAMPLES = ("courses", *sorted({path.stem for path in _FOLDER.glob("*.yaml")} - set(BUILT_IN)))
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


def load_model(
    source: str | os.PathLike[str],
    *,
    features: str | os.PathLike[str] | None = None,
    discount: float | None = None,
    name: str | None = None,
) -> Model:
    """Read a model file or a built-in model.

    `features` is a YAML file that splits, groups or words the model's features. `discount` and `name` replace its
    own.
    """
    if name is not None and not (0 < len(name) <= _LONGEST_NAME and name == name.strip()):
        raise InputError(f"a model's name needs 1 to {_LONGEST_NAME} characters, with no space at either end")
    if os.fspath(source) == "courses":
        from sip_ros.model.courses import courses

        model = courses(discount)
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


def _format(path: Path) -> str:
    """As in APPL, the content tells POMDPX from the flat format, whichever of their extensions a file has."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml") or not path.is_file():
        return suffix
    with path.open("rb") as file:
        head = file.read(4096)
    return ".pomdpx" if is_xml(head) else ".pomdp" if _FLAT_START.match(head) else suffix


def model_path(source: str | os.PathLike[str]) -> Path:
    """The file that `source` names, which exists and can be read as a model."""
    if os.fspath(source) == "courses":
        return Path(__file__).with_name("courses.py")
    if os.fspath(source) in BUILT_IN + EXAMPLES:
        return _FOLDER / f"{os.fspath(source)}.yaml"
    path = Path(source)
    kinds = f"{', '.join(EXTENSIONS[:-1])} or {EXTENSIONS[-1]}"
    if not path.exists():
        raise InputError(f"{path}: no such file; give a {kinds} file, or one of {', '.join(BUILT_IN)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a {kinds} file")
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: the extension names no model format; give a {kinds} file")
    return path
