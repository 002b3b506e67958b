"""The words in which a model is spoken of: its author's where given, else made from its names."""

import difflib
import math
import re
from collections.abc import Sequence
from functools import lru_cache

from sip_ros.model.factored import Feature, Model, RewardTerm, Role, Slot

# Only names that start with one of these verbs are inflected: "north" must not become "northing".
_DOING = {
    verb: re.sub("e$", "", verb) + "ing"
    for verb in (
        *("accelerate", "ask", "back", "brake", "catch", "change", "check", "close", "coast", "continue"),
        *("creep", "cross", "cruise", "decelerate", "do", "drive", "edge", "follow", "go", "hold", "inspect"),
        *("keep", "listen", "look", "maintain", "merge", "move", "open", "overtake", "park", "pass", "peek"),
        *("proceed", "pull", "repair", "replace", "reverse", "sample", "search", "sense", "slow", "speed"),
        *("stay", "steer", "take", "turn", "wait", "yield"),
    )
} | {verb: verb + verb[-1] + "ing" for verb in ("drop", "run", "scan", "stop", "tag")}
_UUID = re.compile(r"(?<![0-9a-f])([0-9a-f]{8})(?:-?[0-9a-f]{4}){6}(?![0-9a-f])")
_LISTED = 12


@lru_cache(maxsize=4096)  # a live display words the same few names on every tick
def words(name: str) -> str:
    """`far_lane` and `far-lane` as "far lane"."""
    return re.sub(r"_+|(?<=[^\W\d])-(?=[^\W\d])", " ", name).strip() or name


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def listed(parts: Sequence[str], conjunction: str = "and", most: int | None = None) -> str:
    """Such as "a, b and c" or, with more than the most, "a, b and 4 more"."""
    if most is not None and len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def label(feature: Feature) -> str:
    """A noun phrase: "the far lane"."""
    return feature.label or words(feature.name)


def phrase(feature: Feature, value: int) -> str:
    """A value, worded to follow "was": "clear", "on the kerb", "between 2 and 4 m"."""
    name = feature.values[value]
    if feature.says.get(name):
        return feature.says[name]
    if not feature.bins:
        return f"{words(name)} {feature.unit}".strip()
    low, high = feature.bins[value : value + 2]
    span = f"between {low:.12g} and {high:.12g}"
    if math.isinf(low) != math.isinf(high):
        span = f"under {high:.12g}" if math.isinf(low) else f"at least {low:.12g}"
    return f"{span} {feature.unit}".strip()


def verb(model: Model, action: int) -> str:
    """An action, worded to follow "it would": "go", "open left", "choose north"."""
    name = words(model.actions[action])
    return name.lower() if _is_verb(name) or model.actions[action] in model.doing else f"choose {name}"


def doing(model: Model, action: int) -> str:
    """An action in progress: "waiting", "opening left", "choosing north"."""
    if model.doing.get(model.actions[action]):
        return model.doing[model.actions[action]]
    name = words(model.actions[action])
    first, space, rest = name.lower().partition(" ")
    return _DOING[first] + space + rest if _is_verb(name) else f"choosing {name}"


def scenario(term: RewardTerm, value: float) -> str:
    """The case in which a reward term takes a value: "running a red light"."""
    return term.says.get(value) or words(term.name)


def abridged(text: str) -> str:
    """With each UUID cut to the digits that are enough to find it."""
    return _UUID.sub(r"\1", text)


def percent(chance: float, digits: int = 0) -> str:
    """Such as 55%, 0.4% or 99.95%, with this many more digits. Only none is 0%, and only certainty 100%."""
    rest = min(chance, 1 - chance)
    if rest < 1e-6:
        return ("0%", "100%")[chance > 0.5] if rest <= 0 else ("under 0.0001%", "over 99.9999%")[chance > 0.5]
    decimals = max(0, (chance < 0.5) - math.floor(math.log10(100 * rest))) + digits
    return f"{round(100 * chance, decimals):.12g}%"


def slot_name(model: Model, slot: Slot) -> str:
    if slot.role == Role.ACTION:
        return "action"
    name = (model.sensors if slot.role == Role.SENSOR else model.variables)[slot.position].name
    return f"next {name}" if slot.role == Role.NEXT else name


def case(model: Model, slots: tuple[Slot, ...], number: int) -> str:
    """A joint value of some slots: "action=go, light=red"."""
    parts = []
    for slot in reversed(slots):
        number, value = divmod(number, len(model.values(slot)))
        parts.append(f"{slot_name(model, slot)}={model.values(slot)[value]}")
    return ", ".join(reversed(parts))


def state_name(model: Model, state: int) -> str:
    return case(model, tuple(Slot(Role.NOW, at) for at in range(len(model.variables))), state)


def choices(found: str, known: Sequence[str]) -> str:
    """The fix for an unknown name: the nearest known one, if any is near, and the first few of them all."""
    lowered = {name.lower(): name for name in known[:1000]}
    near = difflib.get_close_matches(found.lower()[:100], lowered, n=1)
    some = ", ".join(name[:60] for name in known[:_LISTED]) + (", …" if len(known) > _LISTED else "")
    return f"did you mean {lowered[near[0]]!r}? The choices are {some}" if near else f"use one of {some}"


def _is_verb(name: str) -> bool:
    return name.lower().partition(" ")[0] in _DOING


def spelled(word: str, names: Sequence[str]) -> str:
    """The one name that is this word in any letter case, or else the word."""
    same = [] if word in names else [name for name in names if name.casefold() == word.strip().casefold()]
    return same[0] if len(same) == 1 else word
