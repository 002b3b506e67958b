"""Scored plans in a planner's own message type: the `plans.KEY` paths of an `inputs` entry.

Paths that go through the same list share that axis. So `candidates[*].costs` is by plan if the plans' names are
`candidates[*].name`, and `agents[*].modes` is by road user if those are `agents[*].id`.
"""

from collections.abc import Mapping

from sip_ros.errors import InputError
from sip_ros.model.wording import choices
from sip_ros.service.codec.cdr import Decoded
from sip_ros.service.codec.paths import EACH, Steps
from sip_ros.service.codec.plans import SentPlans

KEYS = (
    "users",
    "positions",
    "values",
    "costs",
    "base",
    "chances",
    "features",
    "weights",
    "modes",
    "names",
    "caution",
    "scale",
)
_SHARED = ("topic", "model", "type", "frame", "header", "step", "action", "binding")
CONSTANTS = {
    "names": str,
    "modes": str,
    "caution": int | float,
}  # that a list may give, for a message that has none


def check_keys(where: str, keys: set[str], others: set[str]) -> None:
    """`keys` are those under `plans`, and `others` the rest of the entry's."""
    if "topic" not in others or not others.issubset(_SHARED):
        raise InputError(
            f"{where}: beside plans.KEY it needs topic, and may have only {', '.join(_SHARED[1:])}"
        )
    for key in sorted(keys.difference(KEYS)):
        raise InputError(f"{where}.plans: unknown key {key!r}; {choices(key, KEYS)}")
    if "users" not in keys or any(
        len(keys & pair) != 1 for pair in ({"values", "costs"}, {"chances", "features"})
    ):
        raise InputError(
            f"{where}.plans: needs users, either values or costs, and either chances or features"
        )


def constant(where: str, key: str, value: object) -> Decoded:
    if key == "scale" and isinstance(value, int | float) and 0 < value < float("inf"):
        return float(value)
    if (
        key in CONSTANTS
        and hasattr(value, "__iter__")
        and all(isinstance(one, CONSTANTS[key]) for one in value)
    ):
        return tuple(value)
    fixed = {
        "scale": " or a positive number",
        "caution": " or a list of numbers",
        "names": " or a list of text",
    }
    raise InputError(
        f"{where}: found {value!r}; expected a field path{fixed.get(key.replace('modes', 'names'), '')}"
    )


def scores_of(read: Mapping[str, Decoded], steps: Mapping[str, Steps]) -> SentPlans:
    """From what each key led to, or its constant. Raise TypeError or ValueError for fields of another shape."""

    def shares_list(key: str, other: str) -> bool:
        ours, theirs = steps.get(key, ()), steps.get(other, ())
        return EACH in ours and ours[: ours.index(EACH) + 1] == theirs[: ours.index(EACH) + 1]

    key = "costs" if "costs" in read else "values"
    fields: dict[str, Decoded] = {name: read[name] for name in SentPlans._fields if name in read} | {
        "values": read[key],
        "costs": key == "costs",
    }
    if any(shares_list(key, other) for other in ("names", "base", "caution")):
        by_case = _transposed(fields["values"])
        fields["values"] = [_transposed(user) for user in by_case] if "chances" in read else by_case
    if "features" in read and not shares_list("features", "users"):
        fields["features"] = _transposed(read["features"])
    if "modes" in read and all(isinstance(name, str) for name in read["modes"]):
        fields["modes"] = [read["modes"]] * len(read["users"])
    return SentPlans(**fields)


def _transposed(rows: Decoded) -> list[Decoded]:
    if len({len(row) for row in rows}) > 1:
        raise InputError("the plans or the scenarios are ragged: their lists differ in length")
    return list(zip(*rows, strict=True))
