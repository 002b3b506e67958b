"""Reading beliefs out of a planner's own message type, by the field paths of an `inputs` entry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from numbers import Integral, Real
from typing import NamedTuple, TypeVar

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.explain.forms.keys import JOINT, MEAN, PARTICLES, VARIANCE, WEIGHTS, Chances
from sip_ros.model.wording import choices
from sip_ros.service.belief import Anchor, Belief, BeliefArray, Header, Point, Stamp
from sip_ros.service.codec import plan_paths
from sip_ros.service.codec.cdr import Decoded, PackedList, make
from sip_ros.service.codec.paths import EACH, Steps, follow, parse_path
from sip_ros.service.codec.plans import SentPlans, as_beliefs

Value = TypeVar("Value")

_TEXTS = ("topic", "model", "type", "frame", "prefix")
_PATHS = (
    "probabilities",
    "observation",
    "weights",
    "instance",
    "action",
    "step",
    "binding",
    "header",
    "anchor",
)
_GROUPS = ("features", "chances", "particles", "labels", "variances", "anchors")  # a path for each feature
_NONE = np.zeros(0)
_MISMATCH = (AttributeError, IndexError, KeyError, TypeError, ValueError, OverflowError)


class Names(NamedTuple):
    """A model's, for a planner that numbers its actions, or has one anchor for all the hidden features."""

    actions: Sequence[str] = ()
    features: Sequence[str] = ()
    size: int = 0  # the numbers in a belief


class _FieldPath(NamedTuple):
    text: str
    steps: Steps


@dataclass(frozen=True)
class Input:
    """Topics of another type. If the path of `instance` has `[*]`, each element there is an instance."""

    topic: str
    model: str
    type: str = ""
    frame: str = ""
    prefix: str = ""
    paths: Mapping[str, _FieldPath] = field(
        default_factory=dict
    )  # by key, such as `step` or `features.light`
    points: Mapping[str, Point] = field(default_factory=dict)  # the anchors that are fixed
    only: tuple[str, ...] = ()  # what the path `only` must lead to
    constants: Mapping[str, Decoded] = field(default_factory=dict)  # under `plans`

    @property
    def has_plans(self) -> bool:
        return "plans.users" in self.paths

    @cached_property
    def is_array(self) -> bool:
        return self.has_plans or ("instance" in self.paths and EACH in self.paths["instance"].steps)

    def read(self, message: Decoded, names: Names) -> Belief | BeliefArray:
        """Raise InputError if the instances cannot be told. Any other mismatch is the `problem` of one belief."""
        header = _header(message.header) if hasattr(getattr(message, "header", None), "stamp") else Header()
        if self.has_plans:
            return self._plans(_Element(self.paths, message), header)
        if not self.is_array:
            fields = _Element(self.paths, message)
            return self._belief(fields, header, names) if self._is_wanted(fields) else BeliefArray()
        beliefs = [
            self._belief(fields, header, names)
            for fields in _each(self.paths, message)
            if self._is_wanted(fields)
        ]
        return BeliefArray(beliefs, header._replace(frame_id=""))

    def _plans(self, fields: "_Element", header: Header) -> BeliefArray:
        shared = self._belief(fields, header, Names())
        read = {**self.constants, **fields.group("plans", lambda value: value)}
        users = fields.take("plans.users", lambda ids: [_name(one) for one in ids], list[str]())
        points = fields.take(
            "plans.positions", lambda at: list(zip(users, map(_point, at), strict=True)), None
        )
        steps = {key.removeprefix("plans."): path.steps for key, path in self.paths.items()}
        anchors = [Anchor(user, user, point) for user, point in points or ()]

        def scores() -> SentPlans:
            return plan_paths.scores_of(read | {"users": users}, steps)

        try:
            return as_beliefs(shared._replace(anchors=anchors), scores)
        except _MISMATCH as error:
            raise InputError(
                f"a field under `plans` is not a list of the right depth ({error}); correct `inputs`"
            ) from None

    def _is_wanted(self, fields: "_Element") -> bool:
        return not self.only or fields.take("only", _name, "").casefold() in self.only

    def _belief(self, fields: "_Element", header: Header, names: Names) -> Belief:
        name = fields.take("instance", _name, "")
        instance = name and self.prefix + name
        try:
            stamp, frame = fields.take("header", _header, header)
            places = (
                dict.fromkeys(names.features, place) if (place := fields.take("anchor", _point, None)) else {}
            )
            places |= fields.group("anchors", _point)
            content, owner = _content(fields), instance if self.is_array else ""
            return Belief(
                model=self.model,
                instance=instance,
                probabilities=() if content else fields.take("probabilities", _vector, _NONE),
                content=content or None,
                header=Header(stamp, self.frame or frame),
                step=fields.take("step", _step, 0),
                action=fields.take("action", partial(_action, names.actions), ""),
                observation=fields.take("observation", _vector, _NONE),
                binding=fields.take("binding", bool, False),
                anchors=[
                    make(Anchor, (feature, owner * (feature not in self.points), point))
                    for feature, point in {**self.points, **places, **self.points}.items()
                ],
            )
        except InputError as error:
            return Belief(self.model, instance=instance, header=header, problem=str(error))


class _Element:
    """Those of one instance."""

    def __init__(
        self,
        paths: Mapping[str, _FieldPath],
        message: Decoded,
        lists: Mapping[str, tuple[Decoded, Steps]] | None = None,
        place: int = 0,
    ) -> None:
        self.paths, self._message, self._lists, self._place = paths, message, lists or {}, place
        self._groups = _members(tuple(paths))

    def take(self, key: str, convert: Callable[[Decoded], Value], default: Value) -> Value:
        return self._read(key, convert) if key in self.paths else default

    def _read(self, key: str, convert: Callable[[Decoded], Value]) -> Value:
        try:
            if key in self._lists:
                elements, rest = self._lists[key]
                return convert(follow(elements[self._place], rest))
            return convert(follow(self._message, self.paths[key].steps))
        except _MISMATCH as error:
            raise _unreadable(self.paths[key], error) from None

    def group(self, group: str, convert: Callable[[Decoded], Value]) -> dict[str, Value]:
        members = self._groups.get(group)
        return {name: self._read(key, convert) for name, key in members} if members else {}


@lru_cache(maxsize=1024)
def _members(keys: tuple[str, ...]) -> dict[str, list[tuple[str, str]]]:
    """By group: each member's name and key."""
    found: dict[str, list[tuple[str, str]]] = {}
    for key in keys:
        group, _, name = key.partition(".")
        found.setdefault(group, []).append((name, key))
    return found


def _each(paths: Mapping[str, _FieldPath], message: Decoded) -> Iterator[_Element]:
    """The first `[*]` of every path stands for the same instance, so that parallel lists work too."""
    lists: dict[str, tuple[Decoded, Steps]] = {}
    for key, path in sorted(paths.items(), key=lambda item: item[0] != "instance"):
        if EACH in path.steps:
            at = path.steps.index(EACH)
            try:
                lists[key] = follow(message, path.steps[:at]), path.steps[at + 1 :]
                count, wanted = len(lists[key][0]), len(lists["instance"][0])
                if count != wanted:
                    raise ValueError(f"it has {count} elements, for {wanted} instances")
            except _MISMATCH as error:
                raise _unreadable(path, error) from None
    return (_Element(paths, message, lists, place) for place in range(len(lists["instance"][0])))


def _unreadable(path: _FieldPath, error: Exception) -> InputError:
    cause = f"there is no field {error.name!r}" if isinstance(error, AttributeError) and error.name else error
    return InputError(f"the field {path.text!r} cannot be read ({cause}); correct `inputs`")


def _content(fields: _Element) -> dict[str, Decoded]:
    """The belief by name, as `Tables.explain` takes it. Empty if the entry reads a flat one."""
    named = fields.group("features", _plain)
    for feature, labels in fields.group("labels", _list).items():
        if np.ndim(named[feature]) != 1 or len(named[feature]) != len(labels):
            raise InputError(
                f"{feature!r} has {len(labels)} labels, but not as many weights; correct `inputs`"
            )
        weights, named[feature] = named[feature], {}
        for label, weight in zip(labels, weights, strict=True):
            named[feature][label] = named[feature].get(label, 0) + weight
    for feature, variance in fields.group("variances", float).items():
        named[feature] = {MEAN: named[feature], VARIANCE: variance}
    for key, chance in fields.group("chances", float).items():
        feature, _, value = key.partition(".")
        named.setdefault(feature, Chances())[value] = chance
    if particles := fields.group("particles", _list):
        named |= {PARTICLES: particles, WEIGHTS: fields.take("weights", _vector, None)}
    if named and "probabilities" in fields.paths:
        named[JOINT] = fields.take("probabilities", _vector, None)
    return named


def parse_input(name: str, values: Mapping[str, Decoded]) -> Input:
    """From the parameters under `inputs.NAME.`, with that prefix removed."""
    where = f"inputs.{name}"
    texts, paths, points, only = (
        dict[str, str](),
        dict[str, _FieldPath](),
        dict[str, Point](),
        tuple[str, ...](),
    )
    constants = {}
    for key, value in values.items():
        group, _, feature = key.partition(".")
        if not (group in (*_GROUPS, "plans") if feature else key in (*_TEXTS, *_PATHS, "only")):
            known = [*_TEXTS, *_PATHS, "only", *(f"{each}.FEATURE" for each in _GROUPS), "plans.KEY"]
            advice = choices(key, known).partition("The choices")[0].partition("use one")[0]
            raise InputError(f"{where}: unknown key {key!r}; {advice}the keys are {', '.join(known)}")
        if key in _TEXTS:
            if not isinstance(value, str):
                raise InputError(f"{where}.{key}: found {value!r}; expected text")
            texts[key] = value
        elif group == "anchors" and not isinstance(value, str):
            points[feature] = _fixed_point(f"{where}.{key}", value)
        elif group == "plans" and not isinstance(value, str):
            constants[feature] = plan_paths.constant(f"{where}.{key}", feature, value)
        elif key == "only" and value != "":
            path, _, wanted = str(value).partition("=")
            only = tuple(each.strip().casefold() for each in wanted.lstrip("=").split(","))
            if not all(only):
                raise InputError(
                    f"{where}.only: found {value!r}; expected PATH=VALUE, such as objects[*].label=6,7"
                )
            paths[key] = _path(f"{where}.{key}", path.strip())
        elif value != "" or feature:
            paths[key] = _path(f"{where}.{key}", value)
    if scored := {key.removeprefix("plans.") for key in values if key.startswith("plans.")}:
        plan_paths.check_keys(where, scored, {key for key in values if not key.startswith("plans.")})
        texts.setdefault("model", name)
    else:
        _require_a_belief(where, texts, paths)
    if texts.get("type", "").count("/") == 1:
        texts["type"] = texts["type"].replace("/", "/msg/")
    return Input(**texts, paths=paths, points=points, only=only, constants=constants)


def _require_a_belief(where: str, texts: Mapping[str, str], paths: Mapping[str, _FieldPath]) -> None:
    groups = {key.partition(".")[0] for key in paths}
    forms = {"probabilities", "features", "chances", "particles", "observation"}
    if not (texts.get("topic") and texts.get("model") and groups & forms):
        raise InputError(
            f"{where}: needs topic, model and probabilities, or features, chances or particles "
            "(or observation, for a learned policy)"
        )
    if "weights" in groups and "particles" not in groups:
        raise InputError(f"{where}.weights: these are the weights of particles; add particles.FEATURE")
    for key in paths:
        group, _, rest = key.partition(".")
        feature, _, value = rest.partition(".")
        if group in ("labels", "variances") and f"features.{rest}" not in paths:
            raise InputError(f"{where}.{key}: this goes with features.{rest}; add that")
        if group == "chances" and (not value or f"features.{feature}" in paths):
            raise InputError(
                f"{where}.{key}: name a value, as in chances.{feature}.VALUE, and leave out features.{feature}"
            )


def _path(where: str, value: object) -> _FieldPath:
    if (steps := parse_path(value)) is None:
        point = "[x, y, z] or " if ".anchors." in where else ""
        raise InputError(
            f"{where}: found {value!r}; expected {point}a field path such as state.data or objects[*].id"
        )
    return _FieldPath(str(value), steps)


def _fixed_point(where: str, value: object) -> Point:
    try:
        if np.isfinite(point := _point(value)).all():
            return point
    except _MISMATCH:
        pass
    raise InputError(f"{where}: found {value!r}; expected [x, y, z] or a field path such as pose.position")


def _name(value: Decoded) -> str:
    """Of text, a number or a UUID. Any other message has none, and is then named after its place."""
    value = getattr(value, "uuid", value)
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        return value.tobytes().hex()
    return str(value) if isinstance(value, str | Real | np.bool_) else ""


def _step(value: Decoded) -> int:
    return min(max(int(value), 0), 2**64 - 1)


def _action(actions: Sequence[str], value: object) -> str:
    return (
        actions[int(value)] if isinstance(value, Integral) and 0 <= int(value) < len(actions) else str(value)
    )


def _plain(value: Decoded) -> Decoded:
    """One value, or a weight for each."""
    return value if isinstance(value, str | Real | np.bool_) else _vector(value)


def _list(value: Decoded) -> Decoded:
    """Of numbers, names or truth values."""
    is_plain = isinstance(value, list) and all(isinstance(each, str | bool) for each in value)
    return value if is_plain or (isinstance(value, np.ndarray) and value.ndim == 1) else _vector(value)


def _vector(value: Decoded) -> Floats:
    with suppress(TypeError, ValueError):
        if not (isinstance(value, tuple | PackedList)) and (vector := np.array(value, np.float64)).ndim == 1:
            return vector
    raise TypeError("it is not a list of numbers")


def _header(value: Decoded) -> Header:
    stamp: Decoded = getattr(value, "stamp", value)
    return Header(Stamp(int(stamp.sec), int(stamp.nanosec)), getattr(value, "frame_id", ""))


def _point(value: Decoded) -> Point:
    """Of a point, a vector, anything that wraps a pose or a point, or a list of three numbers."""
    for wrapper in ("pose", "pose", "position", "point"):
        value = getattr(value, wrapper, value)
    x, y, z = (value.x, value.y, getattr(value, "z", 0.0)) if hasattr(value, "x") else value
    return Point(float(x), float(y), float(z))
