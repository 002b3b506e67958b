"""A planner's scored plans as beliefs: one instance for each road user, all with parts of one cycle."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.explain.plans.checks import names_of, numbers
from sip_ros.explain.plans.explain import explain_modes, explain_scenarios
from sip_ros.explain.plans.live.cycle import Cycle, Part
from sip_ros.explain.plans.live.explainer import FEATURE
from sip_ros.explain.plans.result import NAME
from sip_ros.service.belief import Belief, BeliefArray
from sip_ros.service.codec.cdr import Decoded
from sip_ros.service.status import NAME_LIMIT

MODES, SCENARIOS = "sip_ros/msg/PlanModes", "sip_ros/msg/PlanScenarios"


class Scores(NamedTuple):
    """As they were sent. Each list that has an entry for each user is in the order of `users`."""

    users: Sequence[str]
    values: Decoded  # for each user, by mode and plan; or by scenario and plan. Rows may stand end to end
    chances: Decoded = None  # for each user; None for scenarios
    base: Decoded = ()
    features: Decoded = ()  # for each user, by scenario
    weights: Decoded = ()
    modes: Decoded = ()  # for each user: the names of its modes or labels
    names: Decoded = ()
    caution: Decoded = ()
    scale: float = 0.0
    costs: bool = False


def from_modes(given: Decoded) -> BeliefArray:
    users = list(given.users)
    names, modes, chances, values = (
        [getattr(user, key) for user in users] for key in ("name", "modes", "chances", "values")
    )
    return _from_message(given, Scores(names, values, chances, given.base, modes=modes))


def from_scenarios(given: Decoded) -> BeliefArray:
    features = list(given.features)
    names, labels, columns = ([getattr(one, key) for one in features] for key in ("name", "labels", "values"))
    return _from_message(
        given, Scores(names, given.values, features=columns, weights=given.weights, modes=labels)
    )


def as_beliefs(shared: Belief, read: Callable[[], Scores]) -> BeliefArray:
    """`shared` has the planner as its model, and the users' names as the features of its anchors."""
    planner = shared.model[:NAME_LIMIT] or NAME
    whole = shared._replace(model=planner, instance=planner, anchors=(), content=Part(None))
    try:
        cycle = None if shared.problem else _cycle(read())
    except InputError as error:
        return BeliefArray([whole._replace(problem=str(error))], shared.header)
    if cycle is None:
        return BeliefArray([whole], shared.header)
    if shared.action.isdecimal() and shared.action not in cycle.plans and len(shared.action) < 9:
        whole = whole._replace(action=dict(enumerate(cycle.plans)).get(int(shared.action), shared.action))
    anchors = {anchor.feature: (anchor._replace(feature=FEATURE),) for anchor in shared.anchors}
    beliefs = [
        whole._replace(instance=f"{planner}/{name}", content=Part(cycle, user), anchors=anchors.get(name, ()))
        for user, name in enumerate(cycle.users)
    ]
    return BeliefArray(beliefs or [whole._replace(content=Part(cycle))], shared.header)


def _from_message(given: Decoded, scores: Scores) -> BeliefArray:
    shared = Belief(
        given.planner,
        header=given.header,
        step=given.step,
        action=given.action,
        binding=given.binding,
        anchors=given.anchors,
    )
    return as_beliefs(
        shared,
        lambda: scores._replace(
            names=given.plans, caution=given.caution, scale=given.scale, costs=given.costs
        ),
    )


def _cycle(scores: Scores) -> Cycle:
    users = names_of(scores.users, len(scores.users), "the road users")
    sign, plans, scale = -1.0 if scores.costs else 1.0, list(scores.names) or None, scores.scale or None
    modes = _by_user(users, scores.modes, "modes") if len(scores.modes) else {}
    if scores.chances is not None:
        chances, rows = _by_user(users, scores.chances, "chances"), _by_user(users, scores.values, "values")
        terms = {
            name: (
                chances[name],
                sign * _matrix(rows[name], len(chances[name]), f"the values of {name!r}", "modes"),
            )
            for name in users
        }
        count = len(plans or ()) or next((values.shape[1] for _, values in terms.values()), 0)
        base = sign * numbers(scores.base if len(scores.base) else np.zeros(count), "base", "plans")
        found, size = (
            explain_modes(base, terms, plans=plans, modes=modes, scale=scale),
            sum(v.size for _, v in terms.values()),
        )
    else:
        features = {
            name: _labelled(name, column, modes.get(name, ()))
            for name, column in _by_user(users, scores.features, "features").items()
        }
        count = next(
            map(len, features.values()), len(scores.weights) or np.size(scores.values) // len(plans or "1")
        )
        values = sign * _matrix(scores.values, count, "values", "scenarios")
        weights = scores.weights if len(scores.weights) else None
        found, size = (
            explain_scenarios(values, features, weights, plans=plans, scale=scale),
            values.size + count * len(users),
        )
    caution = numbers(scores.caution, "caution", "plans") if len(scores.caution) else None
    if caution is not None and len(caution) != len(found.actions):
        raise InputError(
            f"found {len(caution)} cautions for {len(found.actions)} plans; give one for each, or none"
        )
    return Cycle(found, caution, size)


def _by_user(users: Sequence[str], entries: Decoded, what: str) -> Mapping[str, Decoded]:
    if len(entries) != len(users):
        raise InputError(f"{what}: found {len(entries)} lists for {len(users)} road users")
    return dict(zip(users, entries, strict=True))


def _matrix(given: Decoded, rows: int, what: str, axis: str) -> Floats:
    if len(given) and np.ndim(given[0]) == 0:
        if not rows or len(given) % rows:
            raise InputError(
                f"{what}: found {len(given)} numbers, which is not one for each plan in each of {rows} {axis}"
            )
        given = np.reshape(given, (rows, -1))
    return numbers(given, what, axis, "plans")


def _labelled(name: str, column: Decoded, labels: Iterable[str]) -> Decoded:
    if not (listed := list(labels)):
        return column
    places = numbers(column, f"the feature {name!r}", "scenarios")
    if (wrong := (places != places.clip(0, len(listed) - 1).round())).any():
        raise InputError(
            f"the feature {name!r} has {len(listed)} labels, and none is number {places[wrong][0]:g}"
        )
    return np.array(listed)[places.astype(int)]
