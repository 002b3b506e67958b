"""Replaying a bag into the page."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

import jinja2

from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.file_kinds import Kind, require_kind
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.replay import Findings, replay, require_not_input
from sip_ros.offline.report.faults import Faults
from sip_ros.offline.report.samples import Samples
from sip_ros.offline.report.scene import Scenery
from sip_ros.offline.report.spans import spans
from sip_ros.offline.setup import Setup
from sip_ros.service.entry import Chunk

_SCRIPTS = ("clock", "data", "canvas", "terms", "overview", "timeline", "scene", "map", "moment", "page")
_MOST_BYTES = 10_000_000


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
    samples, faults = Samples(config, *bag.clock.interval(start, end)), Faults(config)

    def watch(chunk: Chunk, fraction: float) -> None:
        samples.add(chunk)
        faults.add(chunk)
        progress(fraction)

    findings = replay(bag, setup, start=start, end=end, others=others, top=top, watch=watch)
    drawn = Scenery(bag, config, findings).read(samples.times) if scene else {"scene": [], "motions": []}
    script = "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    render = partial(
        environment.from_string(_source("page.html")).render,
        name=bag.path.resolve().name,
        findings=findings,
        clock=findings.clock,
        faults=faults.ranked(top),
        fault_count=len(faults.found),
        samples=samples,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    while True:
        step = samples.stride / config.rate
        packed = samples.pack(findings.clock.start, {**_header(findings, step), **drawn})
        page = render(step=step, data=base64.b64encode(packed).decode()).encode(errors="replace")
        if len(page) < _MOST_BYTES or not samples.thin():
            break
    with replacing(path) as draft:
        draft.write_bytes(page)
    return findings


def _header(findings: Findings, step: float) -> dict[str, object]:
    """Times in the page are seconds from the start of the bag."""
    clock = findings.clock
    return {
        "start": clock.offset(findings.start),
        "end": clock.offset(findings.end),
        "length": clock.offset(clock.end),
        "origin": str(clock.start),
        "spans": list(spans(clock)),
        "step": step,
    }


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
