"""What a file holds, told by how it begins and never by its name, so that no output replaces another kind."""

import re
from enum import Enum
from pathlib import Path

from sip_ros.errors import InputError

_MCAP, _SQLITE = rb"\x89MCAP0\r\n", rb"SQLite format 3\0"


class Kind(Enum):
    """In words, and as a pattern for the first bytes. The first that matches counts."""

    REPLAY_MCAP = "a replay in MCAP", _MCAP + rb".{21}sip_ros replay"
    REPLAY_SQLITE = "a replay in SQLite", _SQLITE + rb".{52}SIPp"
    OWN_MCAP = "a recording", _MCAP + rb".{21}sip_ros"
    OWN_SQLITE = "a recording", _SQLITE + rb".{52}SIPr"
    RECORDING = "a recording", rb"\x89MCAP|SQLite format|#ROSBAG|\x28\xb5\x2f\xfd|rosbag2_bagfile_information"
    TABLES = "a tables file", rb"PK\x03\x04.{26}header\.npy"
    CHECKPOINT = "a checkpoint", rb"PK\x03\x04.{26}[^/]*/data\.pkl"
    ONNX = "an ONNX network", rb"\x08[\x01-\x7f][\x12\x3a]"
    POLICY = "an APPL policy", rb"\s*(<\?xml[^>]*>\s*)?<Policy\b"
    POMDPX = "a POMDPX model", rb"\s*<.*?\bpomdpx\b"
    HTML = "a report", rb"<!doctype html>.*?the planner was unsure of</title>"
    PARQUET = "a Parquet table", rb"PAR1"
    CSV = "a replay's CSV table", rb'"?stamp"?[,;]"?offset\b'
    CURVES = "a table of learning curves", rb"phase,[\w,]*\bupdate\b"
    RESULTS = "an experiment's results", rb'\{"table": '
    PNG = "a PNG picture", rb"\x89PNG"
    SVG = "an SVG picture", rb"\s*(<\?xml.*?)?<svg\b"
    PDF = "a PDF file", rb"%PDF"


BAGS = (Kind.REPLAY_MCAP, Kind.REPLAY_SQLITE, Kind.OWN_MCAP, Kind.OWN_SQLITE, Kind.RECORDING)


def kind_of(path: Path) -> Kind | None:
    with path.open("rb") as file:
        head = file.read(4096).removeprefix(b"\xef\xbb\xbf")
    return next((kind for kind in Kind if re.match(kind.value[1], head, re.DOTALL)), None)


def require_kind(path: Path, kind: Kind) -> None:
    """Refuse unless the path is free, an empty file, or a file of this kind."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file: choose another name for the output")
    if path.exists() and path.stat().st_size and (found := kind_of(path)) is not kind:
        holds = f"is {found.value[0]}" if found else f"exists and is not {kind.value[0]}"
        raise InputError(f"{path} {holds}, so it is never overwritten by this output: choose another name")
