"""A recording as one stream in order of time: a rosbag2 folder, or a single file.

Each file describes itself, so `metadata.yaml` serves only to say which files belong and which are missing.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import yaml
import zstandard

from sip_ros.errors import InputError
from sip_ros.offline.bag import mcap_file, sqlite_file
from sip_ros.offline.bag.records import (
    FOREVER,
    LARGEST_BLOCK,
    LOGGED,
    TIME,
    Batches,
    Extras,
    Records,
    Selection,
    Storage,
    Topic,
    UnreadableError,
    Wanted,
    in_order,
)
from sip_ros.offline.bag.timeline import Part, find_timeline
from sip_ros.scratch import scratch, sweep

METADATA = "metadata.yaml"
_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ZSTD = b"\x28\xb5\x2f\xfd"


class Bag:
    """Open with `with`. `losses` says what could not be read, and can grow as more is read.

    Every time is a moment of `clock`, which is steady whatever the recorder's did. `warnings` says what it did.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).parent if Path(path).name == METADATA else Path(path)
        self.losses: list[str] = []
        self.files = self._find_files()
        self._unpacked: Path | None = None
        with suppress(OSError):
            sweep(Path(tempfile.gettempdir()))
        with ExitStack() as opening:
            self._held = opening
            self._storages = [storage for file in self.files if (storage := self._open(file))]
            if not self._storages:
                raise InputError(f"{self.path}: nothing in this bag can be read. {' '.join(self.losses)}")
            if len({re.sub(r"\d+", "", file.name.removesuffix(".zstd")) for file in self.files}) > 1:
                self._storages.sort(key=lambda storage: storage.start)  # no recorder's splits, so in no order
            timeline = find_timeline(self._storages, self._read_part)
            self._held = opening.pop_all()
        found = {topic for storage in self._storages for topic in storage.topics.values()}
        self.topics = sorted(found, key=lambda topic: (topic.name, repr(topic)))
        self.clock, self.warnings, self._parts = timeline.clock, timeline.warnings, timeline.parts
        self.start, self.end = self.clock.start, self.clock.end
        self.seconds = self.clock.offset(self.end - timeline.paused)  # of recording

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    def read(
        self,
        wanted: Wanted = lambda _: True,
        start: int = -FOREVER,
        end: int = FOREVER,
        for_copy: bool = False,
    ) -> Batches:
        """Batches of the messages on the wanted topics that arrived from `start` to `end` inclusive."""
        for part, (first, last, shift) in zip(self._parts, self.clock.eras, strict=True):
            if start > last or end < first:
                continue
            # An outline can miss a message beyond its era's ends. That is read with the end, and moved to it.
            low = part.low if start <= first else start - shift
            high = part.high if end >= last else end - shift
            for batch in self._read_part(part, Selection(wanted, low, high, for_copy)):
                batch.rows[:, TIME] = (batch.rows[:, TIME] + shift).clip(first, last)
                yield batch

    def extras(self) -> list[Extras]:
        """Of each file. In a folder, `metadata.yaml` has the last word on the description."""
        extras = [storage.extras() for storage in self._storages]
        with suppress(OSError):
            extras.append(Extras(description=(self.path / METADATA).read_text("utf-8-sig", "replace")))
        return extras

    def _read_part(self, part: Part, selection: Selection) -> Batches:
        sources = []
        for number, storage in enumerate(self._storages):
            in_time = storage.start <= selection.end and storage.end >= selection.start
            if in_time and part.first[0] <= number <= part.after[0]:
                first = part.first[1] if number == part.first[0] else 0
                after = part.after[1] if number == part.after[0] else FOREVER
                sources.append((storage.start, storage.read(selection._replace(first=first, after=after))))
        for batch in in_order(sources):
            # rosbag2 compresses all messages or none, and no CDR message begins as a zstd frame does.
            _, topic, data = next(iter(batch[:1]))
            batch = (
                self._inflated(batch) if data.startswith(_ZSTD) and topic.serialization == "cdr" else batch
            )
            yield replace(batch, for_copy=selection.for_copy)

    def lose(self, where: str, what: str) -> None:
        if (loss := f"{where}: {what}.") not in self.losses:
            self.losses.append(loss)

    def _find_files(self) -> list[Path]:
        if not self.path.is_dir():
            self.path.stat()
            return [self.path]
        present = storage_files(self.path)
        listed = _listed_files(self.path / METADATA)
        if not present:
            raise InputError(f"{self.path}: not a bag: this folder has no .mcap or .db3 file.")
        if listed is None:
            self.lose(
                METADATA, "missing or unreadable; the files were read without it, and some may be absent"
            )
            return present
        by_name = {path.name.removesuffix(".zstd"): path for path in present}
        for name in listed:
            if name not in by_name:
                self.lose(name, f"listed in {METADATA} but missing; its messages are lost")
        return [by_name[name] for name in listed if name in by_name] or present

    def _open(self, path: Path) -> Storage | None:
        lose = partial(self.lose, path.name)
        try:
            if _magic(path).startswith(_ZSTD):
                path = self._decompressed(path)
            magic = _magic(path)
            if magic.startswith(mcap_file.MAGIC):
                return mcap_file.McapFile(path, lose)
            if magic == sqlite_file.MAGIC:
                return sqlite_file.SqliteFile(path, lose, self._scratch_folder)
            if magic.startswith(b"#ROSBAG"):
                raise UnreadableError("it is a ROS 1 bag, which rosbags-convert can convert")
            raise UnreadableError("it is neither MCAP nor SQLite" if magic else "it is empty")
        except UnreadableError as error:
            lose(f"not read, because {error}")
            return None

    @contextmanager
    def _scratch_folder(self) -> Iterator[Path]:
        """One that lasts until the bag is closed."""
        parent = Path(tempfile.gettempdir())
        try:
            self._unpacked = self._unpacked or self._held.enter_context(scratch(parent, folder=True))
            yield Path(tempfile.mkdtemp(dir=self._unpacked))
        except OSError as error:
            cause = (
                f"cannot unpack {self.path} here: {error.strerror}; set TMPDIR to a folder with room for it"
            )
            raise OSError(error.errno, cause, str(parent)) from None

    def _decompressed(self, path: Path) -> Path:
        """Both storages need to seek. If the file was cut, what comes out is cut, and is reported as such."""
        with (
            path.open("rb") as source,
            self._scratch_folder() as folder,
            (folder / path.name).open("wb") as target,
            suppress(zstandard.ZstdError),
        ):
            zstandard.ZstdDecompressor().copy_stream(source, target)
        return folder / path.name

    def _inflated(self, batch: Records) -> Records:
        decompressor, records, kept = zstandard.ZstdDecompressor(), [], []
        for at, (time, topic, data) in enumerate(batch):
            try:
                if zstandard.frame_content_size(data) > LARGEST_BLOCK:
                    raise zstandard.ZstdError
                records.append((time, topic, decompressor.decompressobj().decompress(data)))
                kept.append(at)
            except zstandard.ZstdError:
                self.lose(topic.name, "some messages could not be decompressed and are lost")
        inflated = Records.of(records)
        inflated.rows[:, LOGGED:] = batch.rows[kept, LOGGED:]
        return inflated


def storage_files(folder: Path) -> list[Path]:
    """In the order of their numbers. A compressed file gives way to the same one uncompressed."""
    files = {path for path in folder.iterdir() if path.name.lower().endswith(_SUFFIXES) and path.is_file()}
    kept = (path for path in files if not (path.suffix == ".zstd" and path.with_suffix("") in files))
    visible = (path for path in kept if not path.name.startswith("."))
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def has_metadata(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / METADATA).is_file() and b"rosbag2_bagfile_information" in (
            folder / METADATA
        ).read_bytes()
    return False


def describe_topics(topics: list[Topic]) -> str:
    return "\n".join(dict.fromkeys(f"  {topic.name}  ({topic.type})" for topic in topics)) or "  none"


def _listed_files(path: Path) -> list[str] | None:
    try:
        names = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        return list(dict.fromkeys(Path(name).name.removesuffix(".zstd") for name in names)) or None
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        return None


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(sqlite_file.MAGIC))
