"""Finding the bags under a folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from sip_ros.errors import InputError
from sip_ros.offline.bag.reader import has_metadata, storage_files


def find_bags(root: Path) -> list[Path]:
    """rosbag2 folders, and files that belong to none. One that several links lead to is found once."""
    root.stat()
    found: dict[Path, Path] = {}
    for path in _under(root, set()) if root.is_dir() else [root]:
        found.setdefault(path.resolve(), path)
    if not found:
        raise InputError(f"{root}: no bag was found in it or under it (no .mcap or .db3 file)")
    return sorted(found.values())


def _under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        files = storage_files(folder)
        children = sorted(
            path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")
        )
    except OSError:
        yield folder  # opening it will fail again, and so it gets listed with the cause
        return
    if has_metadata(folder) or (files and _are_splits(files)):
        yield folder
    else:
        yield from files
    for child in children:
        yield from _under(child, visited)


def _are_splits(files: list[Path]) -> bool:
    """A recorder that was cut off leaves FOLDER/FOLDER_0.mcap, FOLDER_1.mcap and so on, with no metadata."""
    name = re.escape(files[0].parent.resolve().name)
    return all(re.fullmatch(rf"{name}_\d+\.\w+(\.zstd)?", path.name) for path in files)
