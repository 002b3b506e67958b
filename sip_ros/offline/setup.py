"""The tables and parameters with which recordings are explained."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.feed import ANY_TOPIC
from sip_ros.offline.mining.search import find_bags
from sip_ros.service.codec.plans import MODES, SCENARIOS
from sip_ros.service.config import Config, load_config
from sip_ros.service.library import load_tables_dir


@dataclass(frozen=True)
class Setup:
    explainers: Mapping[str, Explainer]
    config: Config  # its `tables` is where those came from
    all_instances: bool = False  # rank those that do not bind the vehicle too


def load_setup(
    recording: Path,
    tables: Path | None = None,
    config_file: Path | None = None,
    probe: str | None = None,
    all_instances: bool = False,
) -> Setup:
    """Tables are those given, else the parameter file's, else those kept with the recording."""
    recording.stat()
    config = ANY_TOPIC if config_file is None else load_config(config_file)
    folder = tables or config.tables or _kept_with(recording, config)
    config = replace(config, tables=str(folder), probe=probe or config.probe)
    explainers = load_tables_dir(folder) if folder else {}
    for explainer in explainers.values():
        explainer.resolve(config.probe or None)
    return Setup(explainers, config, all_instances)


def _kept_with(recording: Path, config: Config) -> Path | str:
    """Empty if there are none, and the recording holds scored plans, which need none."""
    for folder in (recording, recording / "tables", recording.resolve().parent / "tables"):
        if folder.is_dir() and any(folder.glob("*.tables")):
            return folder
    if any(entry.has_plans for entry in config.inputs) or any(map(_has_plans, find_bags(recording))):
        return ""
    raise InputError(
        f"no tables for {recording}: give --tables DIR, or keep them in a folder `tables` beside it. "
        "`sip-ros build MODEL -o DIR/NAME.tables` makes them"
    )


def _has_plans(path: Path) -> bool:
    with suppress(InputError, OSError), Bag(path) as bag:
        return any(topic.type in (MODES, SCENARIOS) for topic in bag.topics)
    return False
