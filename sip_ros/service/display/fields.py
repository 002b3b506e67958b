"""Results as message fields: the one mapping behind the node's messages and a replay's."""

from typing import Any

from sip_ros.explain.forms.keys import ASSUMED
from sip_ros.explain.vehicle.answer import VehicleAnswer
from sip_ros.explain.words.counterfactual import CANNOT_TELL
from sip_ros.model.wording import capitalised
from sip_ros.service.belief import SECOND
from sip_ros.service.display.sentences import Sentences, because, labels, of_one_user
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
    return results.derived(_status_texts)[row]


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
    explainer, actions = results.explainer, results.explainer.actions
    numbers = results.derived(_as_python)[row]
    action, differs, shares, opacity, likely, value, total, ceiling, error, gap = numbers[:10]
    influence, steps, missed, seconds, cause = numbers[10:]
    return {
        "model_hash": explainer.model_hash,
        "probe": results.answer.probe,
        "action": actions[action],
        "action_differs": differs,
        "features": list(explainer.features),
        "shares": shares,
        "opacity": opacity,
        "influence": influence,
        "likely_actions": [actions[index] for index in likely],
        "value": value,
        "total": total,
        "ceiling": ceiling,
        "error": error,
        "policy_gap": gap,
        "influence_steps": steps,
        "influence_missed": missed,
        "influence_seconds": seconds,
        "because": because(results, row) if cause >= 0 else "",
    }


def _as_python(results: Results) -> list[tuple[Any, ...]]:
    found = results.answer
    columns = (
        *(found.action_index, results.action_differs, found.shares, found.opacity, found.outcomes.likely),
        *(found.value, found.total, found.ceiling, found.error, found.policy_gap, *results.window[:5]),
    )
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _status_texts(results: Results) -> list[str]:
    names, texts = labels(results.explainer), []
    columns = results.answer.opacity, results.status, results.planner_action, results.answer.assumed_joint
    for row, (opacity, status, planned, assumed) in enumerate(
        zip(*(each.tolist() for each in columns), strict=True)
    ):
        text = CANNOT_TELL if status == Status.CANNOT_TELL else "Nothing is worth knowing."
        if results.answer.words and status != Status.CANNOT_TELL:
            text = of_one_user(results, row)
        elif most := max(opacity, default=0):
            text = f"Most worth knowing: {names[opacity.index(most)]}."
        if planned == UNKNOWN_ACTION:
            text += f" The planner's action is none of {', '.join(results.explainer.actions)}."
        texts.append(f"{text} {ASSUMED}" if assumed else text)
    return texts
