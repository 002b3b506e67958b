"""Surveys added up: holds by seconds, and features, places and moments by cost.

The order in which they came does not matter.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from sip_ros.offline.bag.origin import Origin
from sip_ros.offline.holds import by_cause
from sip_ros.offline.mining.survey import Survey
from sip_ros.service.belief import SECOND

Row: TypeAlias = dict[str, Any]
_BY_OBJECTS = ("doubt", "belief")  # no object is to blame for the other causes


@dataclass(frozen=True)
class Ranking:
    causes: list[Row]
    hold_objects: list[Row]
    hold_places: list[Row]
    holds: list[Row]
    features: list[Row]
    places: list[Row]
    moments: list[Row]
    problems: list[Row]  # bags of which a part could not be read or explained
    failures: list[Row]  # bags that gave nothing
    copies: list[Row]  # replays of a drive that another bag holds, which are not counted
    summary: Row


def rank(surveys: Mapping[str, Survey], top: int) -> Ranking:
    copies = _copies(surveys)
    names = sorted(surveys.keys() - copies)
    good = {name: surveys[name] for name in names if "failure" not in surveys[name]}
    by_feature: dict[tuple[Any, ...], list[tuple[str, float, int]]] = defaultdict(list)
    by_place: dict[tuple[Any, ...], list[tuple[str, float, int]]] = defaultdict(list)
    for name, found in good.items():
        for model, feature, frame, x, y, cost, doubts in found["costs"]:
            by_feature[model, feature].append((name, cost, doubts))
            if frame is not None:
                by_place[model, feature, frame, x, y].append((name, cost, doubts))
    total = math.fsum(cost for charges in by_feature.values() for _, cost, _ in charges)
    moments = (
        {"bag": name, "offset": (moment["peak"] - found["start"]) / SECOND, **moment}
        for name, found in good.items()
        for moment in found["moments"]
    )
    held = [(name, hold) for name, found in good.items() for hold in found["held"]]
    causes = [
        (name, {"cause": cause, "causes": {cause: seconds}})
        for name, hold in held
        for cause, seconds in hold["causes"].items()
    ]
    by_object = [
        (
            name,
            {
                **hold,
                "causes": {cause: hold["causes"][cause] for cause in _BY_OBJECTS if cause in hold["causes"]},
            },
        )
        for name, hold in held
        if hold["feature"]
    ]
    holds = ({"bag": name, **hold} for name, found in good.items() for hold in found["holds"])
    return Ranking(
        causes=_seconds(causes, ("cause",)),
        hold_objects=_seconds(by_object, ("model", "feature", "object_id"))[:top],
        hold_places=_seconds(
            [each for each in by_object if each[1]["frame"] is not None], ("frame", "x", "y")
        )[:top],
        holds=heapq.nlargest(top, holds, key=lambda hold: hold["seconds"]),
        features=_totals(by_feature, total),
        places=_totals(by_place, total)[:top],
        moments=heapq.nlargest(top, moments, key=lambda moment: moment["cost"]),
        problems=[{"bag": name, "text": text} for name, found in good.items() for text in found["problems"]],
        failures=[{"bag": name, "text": surveys[name]["failure"]} for name in names if name not in good],
        copies=[{"bag": name, "text": f"a replay of the drive in {copies[name]}"} for name in sorted(copies)],
        summary={
            "bags": len(good),
            "failed": len(names) - len(good),
            "seconds": math.fsum(found["seconds"] for found in good.values()),
            "beliefs": sum(found["beliefs"] for found in good.values()),
            "cannot_tell": sum(found["cannot_tell"] for found in good.values()),
            "cost": total,
            "holds": len(held),
        },
    )


def _copies(surveys: Mapping[str, Survey]) -> dict[str, str]:
    """Each replay that lies within another bag, and that bag. Originals and longer replays come first."""
    origins = {name: Origin(*found["origin"]) for name, found in surveys.items() if "origin" in found}
    counted: dict[str, list[str]] = defaultdict(list)
    copies: dict[str, str] = {}
    for *_, name in sorted((one.is_replay, one.start - one.end, name) for name, one in origins.items()):
        drive, start, end, is_replay = origins[name]
        for other in counted[drive] if is_replay else ():
            if origins[other].start <= start and end <= origins[other].end + SECOND:
                copies.setdefault(name, other)
        if name not in copies:
            counted[drive].append(name)
    return copies


def _seconds(held: Iterable[tuple[str, Row]], keys: tuple[str, ...]) -> list[Row]:
    """Holds, each with its bag, added up where they agree on these keys."""
    groups: dict[tuple[Any, ...], list[tuple[str, Row]]] = defaultdict(list)
    for name, hold in held:
        groups[tuple(hold[key] for key in keys)].append((name, hold["causes"]))
    rows = []
    for key in sorted(groups):
        bags, causes = zip(*groups[key], strict=True)
        totals = by_cause(causes)
        counts = {
            "seconds": round(math.fsum(totals.values()), 6),
            "causes": totals,
            "holds": len(bags),
            "bags": len(set(bags)),
        }
        rows.append(dict(zip(keys, key, strict=True)) | counts)
    return sorted(rows, key=lambda row: -row["seconds"])


def _totals(charged: Mapping[tuple[Any, ...], list[tuple[str, float, int]]], total: float) -> list[Row]:
    rows = []
    for key in sorted(charged):
        bags, costs, doubts = zip(*charged[key], strict=True)
        named = dict(zip(("model", "feature", "frame", "x", "y"), key, strict=False))
        cost = math.fsum(costs)
        rows.append(
            {**named, "cost": cost, "fraction": cost / total, "doubts": sum(doubts), "bags": len(set(bags))}
        )
    return sorted(rows, key=lambda row: -row["cost"])
