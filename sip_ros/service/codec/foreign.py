"""Reading beliefs out of a planner's own message type, by the field paths of an `inputs` entry."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.service.belief import Anchor, Belief, BeliefArray, Header, Message, Point, Stamp, Undecodable

Field = TypeVar("Field")

_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*|\[\d+\])*", re.ASCII)
_PATHS = ("probabilities", "observation", "instance", "action", "step", "binding", "header")
_MISMATCH = (AttributeError, IndexError, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Input:
    """Topics of another type. All but `topic`, `model`, `type` and `frame` are paths, such as `a.b[0].c`."""

    topic: str
    model: str
    type: str = ""
    frame: str = ""
    probabilities: str = ""
    observation: str = ""
    instance: str = ""
    action: str = ""
    step: str = ""
    binding: str = ""
    header: str = ""
    anchors: Mapping[str, Point | str] = field(default_factory=dict)

    def read(self, message: object, actions: Sequence[str]) -> Belief:
        """Raise InputError if the message does not have the fields that were named."""

        def take(path: str, convert: Callable[[Any], Field], default: Field) -> Field:
            if not path:
                return default
            try:
                return convert(_follow(message, path))
            except _MISMATCH as error:
                raise InputError(f"the field {path!r} cannot be read ({error}); correct `inputs`") from None

        def action(value: object) -> str:
            if isinstance(value, Integral) and 0 <= int(value) < len(actions):
                return actions[int(value)]
            return str(value)

        stamped = hasattr(getattr(message, "header", None), "stamp")
        header = take(self.header or ("header" if stamped else ""), _header, Header())
        return Belief(
            model=self.model,
            probabilities=take(self.probabilities, _vector, np.zeros(0)),
            instance=take(self.instance, str, ""),
            header=header._replace(frame_id=self.frame or header.frame_id),
            step=take(self.step, lambda step: min(max(int(step), 0), 2**64 - 1), 0),
            action=take(self.action, action, ""),
            observation=take(self.observation, _vector, np.zeros(0)),
            binding=take(self.binding, bool, False),
            anchors=[
                Anchor(feature, "", take(place, _point, Point(0, 0, 0)) if isinstance(place, str) else place)
                for feature, place in self.anchors.items()
            ],
        )


def as_message(decoded: Any, via: Input | None, actions: Mapping[str, Sequence[str]]) -> Message:
    """From the object of a general decoder, rclpy's or rosbags'. `actions` are each model's."""
    if via is not None:
        try:
            return via.read(decoded, actions.get(via.model, ()))
        except InputError as error:
            return Undecodable(str(error))

    def belief(given: object) -> Belief:
        return Belief(*(getattr(given, name) for name in Belief._fields))

    listed = getattr(decoded, "beliefs", None)
    return belief(decoded) if listed is None else BeliefArray(list(map(belief, listed)), decoded.header)


def parse_input(name: str, values: Mapping[str, object]) -> Input:
    """From the parameters under `inputs.NAME.`, with that prefix removed."""
    where = f"inputs.{name}"
    keys = [entry.name for entry in fields(Input) if entry.name != "anchors"]
    given: dict[str, str] = {}
    anchors = {}
    for key, value in values.items():
        if key.startswith("anchors."):
            anchors[key.removeprefix("anchors.")] = _parse_place(f"{where}.{key}", value)
        elif key not in keys:
            raise InputError(
                f"{where}: unknown key {key!r}; the keys are {', '.join(keys)} and anchors.FEATURE"
            )
        elif not isinstance(value, str) or (key in _PATHS and value and not _PATH.fullmatch(value)):
            expected = "a field path such as state.data" if key in _PATHS else "text"
            raise InputError(f"{where}.{key}: found {value!r}; expected {expected}")
        else:
            given[key] = value
    if not (
        given.get("topic") and given.get("model") and (given.get("probabilities") or given.get("observation"))
    ):
        raise InputError(
            f"{where}: needs topic, model and probabilities (or observation, for a learned policy)"
        )
    if given.get("type", "").count("/") == 1:
        given["type"] = given["type"].replace("/", "/msg/")
    return Input(**given, anchors=anchors)


def _parse_place(where: str, value: object) -> Point | str:
    if isinstance(value, str) and _PATH.fullmatch(value):
        return value
    try:
        if not isinstance(value, str) and np.isfinite(point := _point(value)).all():
            return point
    except _MISMATCH:
        pass
    raise InputError(f"{where}: found {value!r}; expected [x, y, z] or a field path such as pose.position")


def _follow(value: Any, path: str) -> Any:
    for part in path.replace("[", ".").replace("]", "").split("."):
        value = value[int(part)] if part.isdigit() else getattr(value, part)
    return value


def _vector(value: object) -> Floats:
    vector = np.array(value, dtype=np.float64)
    if vector.ndim != 1:
        raise TypeError("it is not a list of numbers")
    return vector


def _header(value: Any) -> Header:
    stamp = getattr(value, "stamp", value)
    return Header(Stamp(int(stamp.sec), int(stamp.nanosec)), getattr(value, "frame_id", ""))


def _point(value: Any) -> Point:
    """Of a point, a vector, anything that wraps a pose or a point, or a list of three numbers."""
    for wrapper in ("pose", "pose", "position", "point"):
        value = getattr(value, wrapper, value)
    x, y, z = (value.x, value.y, getattr(value, "z", 0.0)) if hasattr(value, "x") else value
    return Point(float(x), float(y), float(z))
