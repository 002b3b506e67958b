"""Results as message fields: the one mapping behind the node's messages and a replay's."""

from typing import Any

from sip_ros.explain.words.counterfactual import CANNOT_TELL
from sip_ros.service.belief import SECOND
from sip_ros.service.display.sentences import Sentences, because, labels
from sip_ros.service.engine import Batch
from sip_ros.service.reading import Reading
from sip_ros.service.status import NAME_LIMIT, Status

ADD, DELETE, DELETE_ALL = 0, 2, 3  # a marker's actions

_UNEXPLAINED: dict[str, Any] = {
    **dict.fromkeys(("model_hash", "probe", "action", "because"), ""),
    **{name: [] for name in ("features", "likely_actions", "shares", "opacity", "influence")},
    **dict.fromkeys(("value", "total", "ceiling", "error", "policy_gap", "influence_seconds"), 0.0),
    **dict.fromkeys(("influence_steps", "influence_missed"), 0),
    "action_differs": False,
}


def explanation_fields(reading: Reading, sentences: Sentences | None = None) -> dict[str, Any]:
    """Every field of `sip_ros/Explanation` but the header, as Python values."""
    belief, batch = reading.belief, reading.batch
    if batch is None:
        fields = {**_UNEXPLAINED, "status": int(reading.refusal), "status_text": _sentence(reading.reason)}
    elif (status := reading.status) == Status.INVALID_BELIEF:
        text = _sentence(batch.engine.describe_fault(batch.results.inputs[reading.row]))
        fields = {**_UNEXPLAINED, "status": int(Status.INVALID_BELIEF), "status_text": text}
    else:
        fields = _explained(batch, reading.row, status)
        if fields["action_differs"] and batch.results.unknown_action[reading.row]:
            fields["status_text"] += f" The planner's action is none of {', '.join(batch.model.actions)}."
    fields["instance"] = reading.instance
    fields["model"] = belief.model[:NAME_LIMIT]
    fields["step"] = int(belief.step)
    fields["planner_action"] = belief.action[:NAME_LIMIT]
    fields["binding"] = bool(belief.binding)
    fields["if_it_knew"], fields["together"], fields["why"] = sentences or Sentences()
    return fields


def fill_header(header: Any, time: int, frame: str = "") -> None:
    stamp = header.stamp
    stamp.sec, stamp.nanosec = divmod(max(time, 0), SECOND)
    header.frame_id = frame


def _explained(batch: Batch, row: int, status: Status) -> dict[str, Any]:
    model, actions = batch.model, batch.model.actions
    names, rows = batch.derived(_as_python)
    action, planned, differs, shares, opacity, likely, value, total, ceiling, error, gap = rows[row][:11]
    influence, steps, missed, seconds, cause, held, longer = rows[row][11:]
    text = CANNOT_TELL if status == Status.CANNOT_TELL else "Nothing is worth knowing."
    if most := max(opacity, default=0):
        text = f"Most worth knowing: {names[opacity.index(most)]}."
    return {
        "model_hash": model.model_hash,
        "probe": batch.probe,
        "status": int(status),
        "status_text": text,
        "action": actions[action],
        "action_differs": differs,
        "features": list(model.features),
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
        "because": because(batch, row, planned, cause, held, longer) if cause >= 0 else "",
    }


def _as_python(batch: Batch) -> tuple[list[str], list[tuple[Any, ...]]]:
    results = batch.results
    found = results.explanation
    columns = (
        *(found.action_index, results.planner_action, results.action_differs),
        *(found.shares, found.opacity, results.likely_action),
        *(found.value, found.total, found.ceiling, found.error, found.policy_gap),
        *results.window,
    )
    return labels(batch.model), list(zip(*(column.tolist() for column in columns), strict=True))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
