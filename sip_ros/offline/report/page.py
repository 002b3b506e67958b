"""Replaying a bag into the page."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path

import jinja2

from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.file_kinds import Kind, require_kind
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.replay import Findings, replay, require_not_input
from sip_ros.offline.report.samples import Samples
from sip_ros.offline.report.scene import read_scene
from sip_ros.offline.setup import Setup
from sip_ros.service.belief import SECOND
from sip_ros.service.entry import Chunk

_SCRIPTS = (
    "data.js",
    "canvas.js",
    "overview.js",
    "timeline.js",
    "scene.js",
    "map.js",
    "moment.js",
    "page.js",
)
_DAY = 86_400 * SECOND
_MOST_PACKED = 6_500_000  # bytes; as base64 and with the lists, the page then stays under 10 MB


def write_report(
    bag: Bag,
    setup: Setup,
    path: Path,
    *,
    start: str | None = None,
    end: str | None = None,
    others: Mapping[str, Explainer] | None = None,
    top: int = 100,
    scene: bool = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Findings:
    require_not_input(path, bag)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page; end its name in .html")
    require_kind(path, Kind.HTML)
    config = setup.config
    samples = Samples(setup.explainers, config)

    def watch(chunk: Chunk, fraction: float) -> None:
        samples.add(chunk)
        progress(fraction)

    findings = replay(bag, setup, start=start, end=end, others=others, top=top, watch=watch)
    shapes = read_scene(bag, findings) if scene else []
    while True:
        step = samples.stride / config.rate
        packed = samples.pack(findings.clock.start, {**_header(findings, step), "scene": shapes})
        if len(packed) <= _MOST_PACKED or not samples.thin():
            break
    script = "\n".join(map(_source, _SCRIPTS))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(_source("page.html")).render(
        name=bag.path.resolve().name,
        findings=findings,
        clock=findings.clock,
        models=[(model, model.resolve(config.probe or None)) for model in setup.explainers.values()],
        step=step,
        thinned=samples.stride > 1,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=base64.b64encode(packed).decode(),
    )
    with replacing(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))
    return findings


def _header(findings: Findings, step: float) -> dict[str, object]:
    """Times in the page are seconds from the start of the bag. Clock times are in the zone of the writer.

    Where a clock time could mean two moments, the page's own clock shows offsets.
    """
    clock = findings.clock
    since, ahead = clock.time_of_day() or (clock.start, None)
    return {
        "start": clock.offset(findings.start),
        "end": clock.offset(findings.end),
        "step": step,
        "localOrigin": None if ahead is None else (clock.start + ahead) % _DAY / SECOND,
        "localSince": clock.offset(since),
    }


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
