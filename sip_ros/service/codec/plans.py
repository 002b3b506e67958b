"""A planner's scored plans as beliefs: one instance for each road user, all with parts of one cycle."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.explain.plans.checks import at_most, names_of, numbers
from sip_ros.explain.plans.explain import explain_modes, explain_scenarios
from sip_ros.explain.plans.live.cycle import CyclePart, PlanningCycle
from sip_ros.explain.plans.live.explainer import FEATURE
from sip_ros.explain.plans.result import NAME, ScoredExplanation
from sip_ros.service.belief import Belief, BeliefArray
from sip_ros.service.codec.cdr import Decoded
from sip_ros.service.status import NAME_LIMIT

MODES, SCENARIOS = "sip_ros/msg/PlanModes", "sip_ros/msg/PlanScenarios"
_MOST_NUMBERS = 200_000  # a cycle is valued within the node's tick, and one this large can take a second


class SentPlans(NamedTuple):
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

    @property
    def sign(self) -> float:
        return -1.0 if self.costs else 1.0


def from_modes(given: Decoded) -> BeliefArray:
    users = list(given.users)
    names, modes, chances, values = (
        [getattr(user, key) for user in users] for key in ("name", "modes", "chances", "values")
    )
    return _from_message(given, SentPlans(names, values, chances, given.base, modes=modes))


def from_scenarios(given: Decoded) -> BeliefArray:
    features = list(given.features)
    names, labels, columns = ([getattr(one, key) for one in features] for key in ("name", "labels", "values"))
    return _from_message(
        given, SentPlans(names, given.values, features=columns, weights=given.weights, modes=labels)
    )


def as_beliefs(shared: Belief, read: Callable[[], SentPlans]) -> BeliefArray:
    """`shared` has the planner as its model, and the users' names as the features of its anchors."""
    planner = shared.model[:NAME_LIMIT] or NAME
    whole = shared._replace(model=planner, instance=planner, anchors=(), content=CyclePart(None))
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
        whole._replace(
            instance=f"{planner}/{name}", content=CyclePart(cycle, user), anchors=anchors.get(name, ())
        )
        for user, name in enumerate(cycle.users)
    ]
    return BeliefArray(beliefs or [whole._replace(content=CyclePart(cycle))], shared.header)


def _from_message(given: Decoded, scores: SentPlans) -> BeliefArray:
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


def _cycle(scores: SentPlans) -> PlanningCycle:
    users = names_of(scores.users, len(scores.users), "the road users")
    modes = _by_user(users, scores.modes, "modes") if len(scores.modes) else {}
    found, size = (_of_scenarios if scores.chances is None else _of_modes)(scores, users, modes)
    caution = numbers(scores.caution, "caution", "plans") if len(scores.caution) else None
    if caution is not None and len(caution) != len(found.actions):
        raise InputError(
            f"found {len(caution)} cautions for {len(found.actions)} plans; give one for each, or none"
        )
    return PlanningCycle(found, caution, size)


def _of_modes(
    scores: SentPlans, users: Sequence[str], modes: Mapping[str, Decoded]
) -> tuple[ScoredExplanation, int]:
    chances, rows = _by_user(users, scores.chances, "chances"), _by_user(users, scores.values, "values")
    values = [_matrix(rows[name], len(chances[name]), f"the values of {name!r}", "modes") for name in users]
    at_most(size := sum(one.size for one in values), _MOST_NUMBERS, "values in one message")
    count = len(scores.names) or next((one.shape[1] for one in values), 0)
    base = scores.sign * numbers(scores.base if len(scores.base) else np.zeros(count), "base", "plans")
    terms = {name: (chances[name], scores.sign * one) for name, one in zip(users, values, strict=True)}
    return explain_modes(base, terms, plans=scores.names, modes=modes, scale=scores.scale or None), size


def _of_scenarios(
    scores: SentPlans, users: Sequence[str], labels: Mapping[str, Decoded]
) -> tuple[ScoredExplanation, int]:
    columns = _by_user(users, scores.features, "features")
    features = {name: _labelled(name, column, labels.get(name, ())) for name, column in columns.items()}
    count = next(map(len, features.values()), len(scores.values) // max(len(scores.names), 1))
    values = scores.sign * _matrix(scores.values, count, "values", "scenarios")
    at_most(size := values.size + count * len(users), _MOST_NUMBERS, "values and labels in one message")
    weights = scores.weights if len(scores.weights) else None
    return explain_scenarios(values, features, weights, plans=scores.names, scale=scores.scale or None), size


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
