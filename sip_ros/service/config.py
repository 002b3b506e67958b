"""The explainer's parameters: their defaults, descriptions and limits, for the node and for replays alike."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sip_ros.errors import InputError
from sip_ros.service.codec.foreign import Input, parse_input
from sip_ros.service.codec.kinds import KINDS
from sip_ros.service.status import NAME_LIMIT

BELIEF = "sip_ros/msg/Belief"
BELIEF_ARRAY = "sip_ros/msg/BeliefArray"
_NEAR = 0.8  # the similarity from which a name is taken for a slip; `frame_rate` and `vehicle_height` are not


class _Loader(yaml.SafeLoader):
    """ROS 2 reads `1e-3` as a number, where YAML 1.1 sees text, and has no aliases."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("ROS 2 parameter files cannot hold aliases; write the value out")
        return super().compose_node(parent, index)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


class Rule(NamedTuple):
    """What a parameter means and may be. `live` ones can change while the node is configured."""

    text: str
    low: float = 0
    high: float = 1
    live: bool = False
    choices: tuple[str, ...] = ()

    def expects(self, default: object) -> str:
        limits = f"from {self.low:g} to {self.high:g}"
        if isinstance(default, tuple):
            return "a list of text" if isinstance(default[0], str) else f"{len(default)} numbers {limits}"
        text = " or ".join(self.choices) or "text"
        kinds = {
            bool: "true or false",
            str: text,
            int: f"a whole number {limits}",
            float: f"a number {limits}",
        }
        return kinds[type(default)]


def _parameter(default: object, text: str, *limits: float, **rule: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(text, *limits, **rule)})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Config:
    tables: str = _parameter(
        "", "Folder of *.tables and *.onnx files. Setting it loads them anew.", live=True
    )
    autostart: bool = _parameter(True, "Configure and activate without a lifecycle manager.")
    topics: tuple[str, ...] = _parameter(
        ("pomdp/*/belief",),
        "Patterns of Belief and BeliefArray topics; a relative one starts at the namespace.",
    )
    rate: float = _parameter(10.0, "Ticks per second.", 0.5, 200)
    probe: str = _parameter("", "ks:K, ge:LAMBDA or my:K. Empty: each model's default.", live=True)
    floor: float = _parameter(0.05, "An opacity below this becomes zero.", live=True)
    stale_after: float = _parameter(1.5, "Seconds after which a belief is stale.", 0.01, 50)
    forget_after: float = _parameter(5.0, "Seconds of silence after which an instance has ended.", 0.01, 3600)
    window: float = _parameter(3.0, "Seconds over which influence is summed.", 0.1, 60)
    sentences: bool = _parameter(True, "Put explanations into words.", live=True)
    markers: bool = _parameter(True, "Publish markers while someone subscribes.", live=True)
    mark_all: bool = _parameter(False, "Also draw the instances that do not act.", live=True)
    vehicle_frame: str = _parameter(
        "base_link", "The vehicle's sentence is drawn behind it. Empty: on the board.", live=True
    )
    marker_frame: str = _parameter("map", "Frame of beliefs that name none.", live=True)
    marker_size: float = _parameter(2.0, 'Height of a "?", in metres.', 0.001, 1000, live=True)
    marker_height: float = _parameter(2.5, "Metres above the anchor.", -1000, 1000, live=True)
    marker_color: tuple[float, ...] = _parameter((1.0, 0.85, 0.1), 'RGB of a "?".', live=True)
    binding_color: tuple[float, ...] = _parameter(
        (1.0, 0.55, 0.1), "RGB of what holds the vehicle.", live=True
    )
    binding_scale: float = _parameter(2.0, 'How much larger the "?" of a holder is.', 0.1, 10, live=True)
    reliability: str = _parameter(
        "best_effort",
        "Of the subscriptions. best_effort hears every publisher and cannot hold one up.",
        choices=("best_effort", "reliable"),
    )
    queue_depth: int = _parameter(50, "Messages kept per topic between ticks.", 1, 10_000)
    max_instances: int = _parameter(
        5000, "Past this many, those heard longest ago are dropped.", 1, 1_000_000
    )
    max_message_mb: float = _parameter(
        16.0, "A larger message is refused without being decoded.", 0.001, 2000
    )
    inputs: tuple[Input, ...] = ()

    @property
    def patterns(self) -> tuple[str, ...]:
        return (*self.topics, *(entry.topic for entry in self.inputs))

    def frame(self, named: str) -> str:
        """The frame that a message means. tf2 refuses a leading slash."""
        return named[:NAME_LIMIT].strip("/ ") or self.marker_frame.strip("/ ")

    def input_for(self, topic: str, type_name: str, namespace: str = "/") -> Input | None:
        """The `inputs` entry that reads this topic, if any."""
        for entry in self.inputs:
            if entry.type in ("", type_name) and _matches(topic, entry.topic, namespace):
                return entry
        return None

    def listens_to(self, topic: str, namespace: str = "/") -> bool:
        """Whether some pattern names this topic, whatever its type."""
        return any(_matches(topic, pattern, namespace) for pattern in self.patterns)

    def topic_matches(self, topic: str, type_name: str, namespace: str = "/") -> bool:
        """Whether this topic carries beliefs to explain."""
        ours = type_name in KINDS and any(_matches(topic, p, namespace) for p in self.topics)
        return ours or self.input_for(topic, type_name, namespace) is not None


RULES: dict[str, Rule] = {entry.name: entry.metadata["rule"] for entry in fields(Config) if entry.metadata}


def parse_config(parameters: Mapping[str, object]) -> Config:
    """From ROS parameters, with nested names joined by dots. Those meant for other nodes are ignored."""
    values: dict[str, Any] = {}
    inputs: dict[str, dict[str, object]] = {}
    for name, value in parameters.items():
        group, _, rest = name.partition(".")
        if name in RULES:
            values[name] = _checked(name, value)
        elif group == "inputs" and "." in rest:
            entry, _, key = rest.partition(".")
            inputs.setdefault(entry, {})[key] = value
        elif meant := _near_miss(name):
            raise InputError(f"unknown parameter {name!r}; did you mean {meant!r}?")
    config = Config(**values, inputs=tuple(parse_input(name, inputs[name]) for name in sorted(inputs)))
    if config.forget_after < config.stale_after:
        raise InputError(f"forget_after is less than stale_after; raise it to {config.stale_after:g}")
    if not config.marker_frame.strip("/ "):
        raise InputError("marker_frame is empty; name a frame, such as map")
    return config


def is_ours(name: str) -> bool:
    return name in RULES or name.startswith("inputs.")


def _near_miss(name: str) -> str:
    """The parameter that was meant, if this is a slip of the keyboard."""
    group, dot, _ = name.casefold().partition(".")
    ours = ["inputs"] if dot else [*RULES, "inputs"]
    swapped = [known for known in ours if sorted(known) == sorted(group)]
    meant = next(iter(swapped or difflib.get_close_matches(group, ours, n=1, cutoff=_NEAR)), "")
    return "inputs.NAME.KEY" if meant == "inputs" else meant


def load_config(path: str | os.PathLike[str] | None = None, node: str = "explainer") -> Config:
    """From a ROS 2 parameter file; the defaults without one."""
    if path is None:
        return Config()
    parameters = read_parameters(path, node)
    try:
        return parse_config(parameters)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_parameters(path: str | os.PathLike[str], node: str = "explainer") -> dict[str, object]:
    """What a parameter file gives to a node: a full name as ROS matches it, or a bare one in any namespace."""
    sections = read_sections(path)
    applying = [values for section, values in sections.items() if applies(section, node)]
    if not applying:
        there = f", only for {', '.join(sections)}" if sections else ""
        name = node.rpartition("/")[2]
        raise InputError(
            f"{path}: nothing for {node!r}{there}; put it under `/**/{name}:` and `ros__parameters:`"
        )
    return {name: value for values in applying for name, value in values.items()}


def applies(section: str, node: str) -> bool:
    if not node.startswith("/"):
        return fnmatchcase(node, section.rpartition("/")[2])
    parts = section.strip("/").split("/")
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    return bool(re.fullmatch("".join(wildcards.get(part, f"/{re.escape(part)}") for part in parts), node))


def read_sections(path: str | os.PathLike[str]) -> dict[str, dict[str, object]]:
    """The parameters in a file, by the pattern of the nodes that they are for."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        flat = dict(_flatten(yaml.load(text, _Loader)))
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    found: dict[str, dict[str, object]] = {}
    for key, value in flat.items():
        section, marked, name = key.partition(".ros__parameters.")
        if marked:
            found.setdefault(re.sub(r"/*\./*", "/", section), {})[name] = value
    return found


def _flatten(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


def _matches(topic: str, pattern: str, namespace: str) -> bool:
    return fnmatchcase(
        topic, pattern if pattern.startswith(("/", "*")) else f"{namespace.rstrip('/')}/{pattern}"
    )


def _checked(name: str, value: Any) -> Any:
    rule, default = RULES[name], getattr(Config, name)
    is_list = isinstance(default, tuple)
    kind = type(default[0] if is_list else default)
    items = (
        tuple(value) if is_list and hasattr(value, "__iter__") and not isinstance(value, str) else (value,)
    )

    def fits(item: Any) -> bool:
        if kind in (int, float):
            return type(item) in (int, kind) and rule.low <= item <= rule.high
        return type(item) is kind and (item in rule.choices or not rule.choices)

    if not all(map(fits, items)) or (is_list and kind is float and len(items) != len(default)):
        raise InputError(f"{name}: found {value!r}; expected {rule.expects(default)}")
    return tuple(map(kind, items)) if is_list else kind(value)
