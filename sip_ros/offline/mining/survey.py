"""What one bag contributes to a ranking. This is the unit of work, and runs in whichever process is free."""

import math
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.offline.bag.origin import origin_of
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.doubts import Account, Doubts, position_of
from sip_ros.offline.holds import Hold, Holds
from sip_ros.offline.playback import play
from sip_ros.offline.setup import Setup
from sip_ros.offline.stretches import Pace
from sip_ros.offline.tally import Tally
from sip_ros.service.config import Config
from sip_ros.service.entry import Entry
from sip_ros.service.library import load_tables_dir

Survey: TypeAlias = dict[str, Any]  # JSON, so that it can be kept; that of a bad bag holds only "failure"


@dataclass(frozen=True)
class Request:
    config: Config  # its `tables` is an absolute path
    tables_digest: str
    moments: int  # how many to keep of each bag
    cell: float  # the side of a place, in metres
    all_instances: bool


def survey(path: Path, request: Request) -> Survey:
    try:
        with Bag(path) as bag:
            return _survey(bag, request)
    except (InputError, OSError) as error:
        return {"failure": str(error).removeprefix(f"{path}: ")}
    except Exception as error:  # whatever one bag does, the others must be mined
        return {"failure": f"{type(error).__name__}: {error}"}


def _survey(bag: Bag, request: Request) -> Survey:
    setup, tally = Setup(_explainers(request.config.tables, request.tables_digest), request.config), Tally()
    pace, account = Pace(request.config), partial(_account, request)
    doubts = Doubts(
        pace, request.moments, hesitations=False, all_instances=request.all_instances, account=account
    )
    holds = Holds(request.config)
    for chunk in play(bag, setup, bag.start, bag.end):
        tally.add(chunk)
        pace.advance(chunk)
        doubts.add(chunk)
        holds.add(chunk)
    if not tally.explained:
        raise InputError(tally.problems()[0])
    moments = [asdict(doubt) for doubt in doubts.ranked()]
    longest = holds.ranked()
    return {
        "start": bag.start,
        "seconds": bag.seconds,
        "origin": origin_of(bag),
        "beliefs": tally.explained,
        "cannot_tell": tally.cannot_tell,
        "problems": [*bag.losses, *bag.warnings, *tally.problems()],
        "costs": [[*key, *charge] for key, charge in doubts.charges.items()],
        "moments": moments,
        "holds": [hold.record(bag.start) for hold in longest[: request.moments]],
        "held": [_charged(request, hold) for hold in longest],
    }


def _account(request: Request, peak: Entry, feature: str) -> Account:
    """Model, feature, and the place of the feature's anchor."""
    return peak.kind.model, feature, *_place(request, peak.frame, position_of(peak, feature))


def _charged(request: Request, hold: Hold) -> dict[str, object]:
    frame, x, y = _place(request, hold.frame, hold.position)
    named = {name: getattr(hold, name) for name in ("causes", "model", "feature", "object_id")}
    return {**named, "frame": frame, "x": x, "y": y}


def _place(
    request: Request, frame: str, position: tuple[float, float] | None
) -> tuple[str | None, float | None, float | None]:
    """The frame, and the centre of the square that holds the position."""
    if position is None:
        return None, None, None
    x, y = ((math.floor(value / request.cell) + 0.5) * request.cell for value in position)
    return request.config.frame(frame), x, y


@lru_cache(maxsize=1)
def _explainers(folder: str, digest: str) -> dict[str, Explainer]:
    """A cluster's worker outlives a run, so the digest tells when the tables have changed."""
    return load_tables_dir(folder) if folder else {}
