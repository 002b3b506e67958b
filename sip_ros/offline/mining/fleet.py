"""Mining a folder. Each bag's survey is kept as soon as it is made, so a killed run can be resumed."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

from sip_ros.atomic import replacing
from sip_ros.cores import cores
from sip_ros.offline.mining.ranking import Ranking, rank
from sip_ros.offline.mining.search import find_bags
from sip_ros.offline.mining.survey import Request, Survey
from sip_ros.offline.mining.workers import on_cluster, on_cores
from sip_ros.offline.setup import Setup

_LEAST_MOMENTS = 20  # so that a smaller `top` reuses what a larger one kept
_LAYOUT = 3  # of a kept survey


def mine(
    root: Path,
    setup: Setup,
    *,
    state: Path | None,
    top: int = 10,
    cell: float = 20.0,
    processes: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Ranking:
    """`state` is the folder in which surveys are kept. A bad bag is tried again in every run."""
    tables = Path(setup.config.tables).resolve()
    files = [] if not setup.config.tables else [tables] if tables.is_file() else tables.iterdir()
    served = [path for path in files if path == tables or path.suffix.lower() in (".tables", ".onnx")]
    request = Request(
        replace(setup.config, tables=setup.config.tables and str(tables)),
        _digest(served),
        max(top, _LEAST_MOMENTS),
        cell,
        setup.all_instances,
    )
    names = {path.resolve(): str(path) for path in find_bags(root)}
    if state is not None:
        state.mkdir(parents=True, exist_ok=True)
    kept = {path: state / f"{_key(path, request)}.json" for path in names} if state else {}
    surveys = {names[path]: found for path, file in kept.items() if (found := _recall(file))}
    progress(len(surveys), len(names))
    if left := [path for path in names if names[path] not in surveys]:
        for path, found in (
            on_cluster(left, request, scheduler)
            if scheduler
            else on_cores(left, request, processes or cores())
        ):
            text = json.dumps(found)
            surveys[names[path]] = json.loads(text)  # as it will be when it is recalled
            if kept and "failure" not in found:
                with replacing(kept[path]) as draft:
                    draft.write_text(text, encoding="utf-8")
            progress(len(surveys), len(names))
    return rank(surveys, top)


def _key(bag: Path, request: Request) -> str:
    """Changes with the bag's files, the tables, the parameters and the release."""
    try:
        files = sorted(bag.iterdir()) if bag.is_dir() else [bag]
        versions = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.is_file()
        ]
    except OSError:
        versions = []
    return hashlib.sha256(repr((str(bag), versions, request, _release(), _LAYOUT)).encode()).hexdigest()[:32]


@cache
def _release() -> str:
    return metadata.version("sip_ros")


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            while piece := file.read(2**20):
                digest.update(piece)
    return digest.hexdigest()


def _recall(file: Path) -> Survey | None:
    try:
        found: Survey = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    return found
