"""Results as message fields: the one mapping behind the node's messages and a replay's."""

from typing import Any

from sip_ros.explain.forms.keys import ASSUMED
from sip_ros.explain.vehicle.answer import VehicleAnswer
from sip_ros.explain.words.counterfactual import CANNOT_TELL
from sip_ros.model.wording import capitalised, label
from sip_ros.service.belief import SECOND
from sip_ros.service.display.sentences import Sentences, because, of_one_user
from sip_ros.service.entry import Entry
from sip_ros.service.results import UNKNOWN_ACTION, Results
from sip_ros.service.status import NAME_LIMIT, Status

ADD, DELETE, DELETE_ALL = 0, 2, 3  # a marker's actions

_UNEXPLAINED: dict[str, object] = {
    **dict.fromkeys(("model_hash", "probe", "action", "because"), ""),
    **{name: [] for name in ("features", "likely_actions", "shares", "opacity", "influence")},
    **dict.fromkeys(("value", "total", "ceiling", "error", "policy_gap", "influence_seconds"), 0.0),
    **dict.fromkeys(("influence_steps", "influence_missed"), 0),
    "action_differs": False,
}


def status_text(entry: Entry) -> str:
    """One sentence."""
    results, row = entry.results, entry.row
    if results is None:
        return capitalised(entry.reason).rstrip(".") + "."
    answer, opacity = results.answer, results.answer.opacity[row]
    if entry.status == Status.CANNOT_TELL:
        text = CANNOT_TELL
    elif answer.words:
        text = of_one_user(results, row)
    elif opacity.any():
        text = f"Most worth knowing: {label(results.words(row).hidden[opacity.argmax()])}."
    else:
        text = "Nothing is worth knowing."
    if results.planner_action[row] == UNKNOWN_ACTION:
        text += f" The planner's action is none of {', '.join(results.explainer.actions)}."
    return f"{text} {ASSUMED}" if answer.assumed_joint[row] else text


def explanation_fields(entry: Entry, sentences: Sentences | None = None) -> dict[str, Any]:
    """Every field of `sip_ros/Explanation` but the header, as Python values."""
    fields = dict(_UNEXPLAINED) if entry.results is None else _explained(entry.results, entry.row)
    fields["status"], fields["status_text"] = int(entry.status), status_text(entry)
    fields["instance"] = entry.instance
    fields["model"] = entry.kind.model[:NAME_LIMIT]
    fields["step"] = entry.step
    fields["planner_action"] = entry.kind.action[:NAME_LIMIT]
    fields["binding"] = entry.binding
    fields["if_it_knew"], fields["together"], fields["why"] = sentences or Sentences()
    return fields


def vehicle_fields(found: VehicleAnswer) -> dict[str, object]:
    """For JSON: the fields of `sip_ros/Vehicle` but the header, and `assumed_joint`."""
    return {
        "action": found.action,
        "cause": found.cause.value,
        **{name: list(getattr(found, name)) for name in ("acting", "holders", "overruled", "silent")},
        "release": found.release,
        "shares": found.shares,
        "facts": [fact._asdict() for fact in found.facts],
        "assumed_joint": found.assumed_joint,
        "text": found.text,
    }


def fill_header(header: Any, time: int, frame: str = "") -> None:
    stamp = header.stamp
    stamp.sec, stamp.nanosec = divmod(max(time, 0), SECOND)
    header.frame_id = frame


def _explained(results: Results, row: int) -> dict[str, object]:
    explainer, found, window = results.explainer, results.answer[row], results.window
    return {
        "model_hash": explainer.model_hash,
        "probe": found.probe,
        "action": explainer.actions[found.action_index],
        "action_differs": results.action_differs.item(row),
        "features": list(explainer.features),
        "shares": found.shares.tolist(),
        "opacity": found.opacity.tolist(),
        "influence": window.influence[row].tolist(),
        "likely_actions": [explainer.actions[index] for index in results.answer.outcomes.likely[row]],
        **{
            name: float(getattr(found, name)) for name in ("value", "total", "ceiling", "error", "policy_gap")
        },
        "influence_steps": window.steps.item(row),
        "influence_missed": window.missed.item(row),
        "influence_seconds": window.seconds.item(row),
        "because": because(results, row) if window.cause[row] >= 0 else "",
    }
