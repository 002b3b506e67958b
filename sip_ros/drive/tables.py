"""The tables of the four built-in models, built once and kept in a folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sip_ros.errors import InputError
from sip_ros.explain.tables import Tables, load_tables
from sip_ros.file_kinds import Kind, require_kind
from sip_ros.model.archive import model_hash
from sip_ros.model.load import BUILT_IN, load_model
from sip_ros.precompute.build import build


def built_in_tables(folder: Path, tell: Callable[[str], None] = lambda text: None) -> dict[str, Tables]:
    """Load them, and first build those that are missing, damaged or out of date."""
    found = {}
    for name in BUILT_IN:
        model, path = load_model(name), folder / f"{name}.tables"
        with suppress(InputError, FileNotFoundError):
            tables = load_tables(path)
            if (tables.model_hash, tables.model.caution) == (model_hash(model), model.caution):
                found[name] = tables
        if name not in found:
            require_kind(path, Kind.TABLES)
            tell(f"Building {path}")
            found[name] = build(model)
            found[name].save(path)
    return found
