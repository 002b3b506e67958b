"""The native YAML format, which docs/models.md describes and model.schema.json defines."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from sip_ros.model.factored import Factor, Feature, Model, Role, Slot, Variable
from sip_ros.model.formats.native.document import Fields, LineError, number
from sip_ros.model.formats.native.features_file import described, listed_names, value_names
from sip_ros.model.formats.native.rules import Rules, Scope, Written
from sip_ros.model.schema import checked_document
from sip_ros.model.validate import time_problem, validated

MAX_FEATURES = 1000


def read_yaml(path: Path, discount: float | None = None) -> Model:
    return read_written(path, discount)[0]


def read_written(path: Path, discount: float | None = None) -> tuple[Model, Fields, dict[Slot, Written]]:
    """The model, its document, and the rules behind each factor."""
    with checked_document(Path(path), "model") as document:
        features, sensors = document["features"], document.get("sensors")
        sensors = sensors if isinstance(sensors, Fields) else Fields()
        model = described(_outline(document, sensors, Path(path).stem, discount), features, document)

        action = {"action": Slot(Role.ACTION)}
        now, after = _scope(features, Role.NOW), _scope(features, Role.NEXT)
        coming = {f"next {name}": slot for name, slot in after.items()}
        sensed = action | _scope(sensors, Role.SENSOR) | after | coming
        rules = Rules(model)
        model = replace(
            model,
            start=_factors(rules, features, "start", Role.NOW, now),
            transitions=_factors(rules, features, "next", Role.NEXT, action | now | coming),
            readings=_factors(rules, sensors, "reads", Role.SENSOR, sensed),
            rewards=tuple(rules.term(name, term, action | now) for name, term in document["rewards"].items()),
        )
        return validated(model), document, rules.written


def _outline(document: Fields, sensors: Fields, stem: str, discount: float | None) -> Model:
    """The model with its names, and no table yet."""
    features = document["features"]
    if len(features) + len(sensors) > MAX_FEATURES:
        raise LineError(features, f"there are more than {MAX_FEATURES} features and sensors; merge some")
    for name in (*features, *sensors):
        if name == "action" or name.startswith("next "):
            raise LineError(name, f"rules could not tell what the name {name!r} means; choose another")
    horizon = int(document["horizon"]) if "horizon" in document else None
    place = None
    if discount is None:
        if "discount" not in document and horizon is None:
            raise LineError(document, "there is no discount; add 'discount: 0.95', or pass --discount")
        place = document.get("discount", "1")
        discount = number(place)
    if place and (problem := time_problem(discount, horizon)):
        raise LineError(place, problem)
    variables = _variables(features)
    return Model(
        name=str(document.get("name", stem)),
        discount=discount,
        horizon=horizon,
        actions=listed_names(document["actions"], "actions"),
        variables=variables,
        features=tuple(
            Feature(one.name, one.values, (at,), observed=not sensors) for at, one in enumerate(variables)
        ),
        sensors=_variables(sensors),
        start=(),
        transitions=(),
        readings=(),
        rewards=(),
    )


def _variables(section: Fields) -> tuple[Variable, ...]:
    return tuple(Variable(str(name), value_names(name, entry)) for name, entry in section.items())


def _scope(section: Fields, role: Role) -> dict[str, Slot]:
    return {name: Slot(role, at) for at, name in enumerate(section)}


def _factors(rules: Rules, section: Fields, key: str, role: Role, scope: Scope) -> tuple[Factor, ...]:
    """A factor per entry of the section, each after those on which it depends."""
    names = list(section)
    factors = [
        rules.factor(Slot(role, at), entry[key], scope, f"{name}.{key}")
        if key in entry
        else rules.uniform(Slot(role, at))
        for at, (name, entry) in enumerate(section.items())
    ]
    needs = {
        at: [slot.position for slot in one.parents if slot.role == role] for at, one in enumerate(factors)
    }
    try:
        return tuple(factors[at] for at in TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = [names[at] for at in reversed(error.args[1])]
        raise LineError(
            section[circle[0]][key],
            f"the '{key}' rules are circular ({' on '.join(circle)}); remove one dependence",
        ) from None
