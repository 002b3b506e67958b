"""All that `sip-ros check` finds, in two parts: what the tables say at once, and what takes solving."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sip_ros.advise.check.structure import idle_features, unreachable_values
from sip_ros.arrays import Flags
from sip_ros.errors import InputError
from sip_ros.model.archive import model_hash
from sip_ros.model.factored import Model
from sip_ros.model.flat import flatten, strides
from sip_ros.model.simulate import reachable_states
from sip_ros.model.wording import state_name

if TYPE_CHECKING:
    from sip_ros.advise.check.slices import Slice
    from sip_ros.precompute.schedule import Progress

SECONDS = 5.0
QUICK_SIZE = 1_000_000  # states × subsets, up to which a model is solved without being asked
_EXAMPLES = 5
Findings = dict[str, Any]
"""What `check --json` prints."""


@dataclass
class Checkup:
    """`report` is ready for JSON. A finding that was not made is None in it, and `skipped` says why."""

    model: Model
    report: Findings
    reachable: Flags | None = None


def read_off(model: Model) -> Checkup:
    steps = strides([len(variable.values) for variable in model.variables])
    report: Findings = {
        "model": model.name,
        "hash": model_hash(model),
        "discount": model.discount,
        "horizon": model.horizon,
        "step_seconds": model.step_seconds,
        "caution": dict(model.caution),
        "only_if": {feature.name: dict(feature.only_if) for feature in model.features if feature.only_if},
        "states": model.states,
        "actions": model.actions,
        "sensors": {sensor.name: len(sensor.values) for sensor in model.sensors},
        "features": [feature.name for feature in model.hidden],
        "observed": [feature.name for feature in model.features if feature.observed],
        "numbering": [
            {"variable": variable.name, "stride": step, "values": variable.values}
            for variable, step in zip(model.variables, steps, strict=True)
        ],
        "idle_features": idle_features(model),
        **dict.fromkeys(("entries", "unreachable", "never_best", "survey")),
        "skipped": [],
    }
    try:
        flat = flatten(model)
    except InputError as error:
        report["skipped"].append(f"Unreachable states and all that needs solving: {error}.")
        return Checkup(model, report)
    if model.discount == 1 and model.horizon is None:
        from sip_ros.solve.problem import values_to_goal

        values_to_goal(model)  # refuses a model that can never end
    reachable = reachable_states(flat)
    unreachable = np.flatnonzero(~reachable)
    report["entries"] = {"transition": int(flat.transition.nnz), "sensing": int(flat.sensing.nnz)}
    report["unreachable"] = {
        "count": len(unreachable),
        "first": {str(state): state_name(model, int(state)) for state in unreachable[:_EXAMPLES]},
        "values": unreachable_values(model, reachable),
    }
    return Checkup(model, report, reachable)


def solve_for(
    checkup: Checkup, probe: str, seconds: float | None, progress: Progress | None = None
) -> list[Slice]:
    """Add the findings that need solving, and return a slice for each feature that matters."""
    model, report, reachable = checkup.model, checkup.report, checkup.reachable
    if reachable is None:
        return []
    what = "Actions that are never best, and where features matter"
    if seconds == 0 or (seconds is None and model.states << len(model.hidden) > QUICK_SIZE):
        reason = "no time was given" if seconds == 0 else "this model is too large to solve in a moment"
        report["skipped"].append(f"{what}: {reason}. Give --time SECONDS to try.")
        return []

    from sip_ros.advise.check.slices import slice_for
    from sip_ros.advise.check.survey import never_best_when_seen, survey
    from sip_ros.precompute.build import build

    try:
        if not model.hidden:
            report["never_best"] = never_best_when_seen(model, reachable)
            return []
        tables = build(model, [probe], seconds=seconds or SECONDS, progress=progress)
    except InputError as error:
        report["skipped"].append(f"{what}: {error}.")
        return []
    found = survey(tables, reachable, probe)
    report["never_best"] = found.never_best
    report["survey"] = {
        "probe": found.probe,
        "beliefs": found.beliefs,
        "error": found.error,
        "cannot_tell": found.cannot_tell,
        "converged": tables.packed.record.stopped_by == "precision",
        "largest_share": {one.feature: one.largest_share for one in found.features},
        "shown": {one.feature: one.shown for one in found.features},
    }
    peaks = [one for one in found.features if one.largest_share > found.error]
    return [piece for peak in peaks if (piece := slice_for(tables, peak, reachable, found.probe))]
