"""Models from pomdp_py problems. The problem's own methods are called, so the library is never imported."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sip_ros.errors import InputError
from sip_ros.model.factored import Feature, Model
from sip_ros.model.formats.native.document import name_of
from sip_ros.model.formats.native.features_file import with_keys
from sip_ros.model.functions import State, model_from_functions
from sip_ros.model.validate import require_distinct, validated
from sip_ros.user_code import blaming

MAX_PROBABILITIES = 50_000_000  # each is a call into the problem, so that many take minutes


def model_from_pomdp_py(
    problem: Any,
    *,
    discount: float,
    features: Mapping[str, Callable[[State], Hashable] | Mapping[str, object]] | None = None,
    name: str = "model",
    **keys: object,
) -> Model:
    """From a `pomdp_py.POMDP` or `Agent` that lists its states, actions and observations.

    They are named by `str` and numbered in the order of those names, since problems often list them from a set.
    `features` maps a name to a function of the state, or to a dict with that as "of" and the keys of a features
    file. By default the whole state is one feature. `keys` are as in `model_from_functions`.
    """
    agent = getattr(problem, "agent", problem)
    if not hasattr(agent, "transition_model"):
        raise InputError(f"expected a pomdp_py POMDP or Agent, not a {type(problem).__name__}")
    states, actions, observations = (_listed(agent, what) for what in ("states", "actions", "observations"))
    if (count := len(states) * len(actions) * (len(states) + len(observations))) > MAX_PROBABILITIES:
        raise InputError(
            f"importing would ask the problem for {count:,} probabilities, and the limit is "
            f"{MAX_PROBABILITIES:,}; write it with model_from_functions, whose step lists only what can happen"
        )
    known: dict[tuple[str, str], dict[str, float]] = {}

    def moves(state: State, action: str) -> dict[str, float]:
        if (key := (state.state, action)) not in known:
            known[key] = _scaled(
                states, agent.transition_model.probability, states[state.state], actions[action]
            )
        return known[key]

    def reads(state: State, action: str) -> dict[str, float]:
        return _scaled(
            observations, agent.observation_model.probability, states[state.state], actions[action]
        )

    def reward(state: State, action: str) -> float:
        given, sample = (states[state.state], actions[action]), agent.reward_model.sample
        return float(
            sum(chance * sample(*given, states[after]) for after, chance in moves(state, action).items())
        )

    model = model_from_functions(
        features={"state": list(states)},
        actions=list(actions),
        start=lambda: {"state": _scaled(states, lambda state: agent.init_belief[state])},
        step=lambda state, action: {"state": moves(state, action)},
        sensors={"observation": {"values": list(observations), "reads": reads}},
        rewards={"reward": reward},
        discount=discount,
        name=name,
    )
    if features:
        entries = {
            key: dict(one) if isinstance(one, Mapping) else {"of": one} for key, one in features.items()
        }
        aspects = (_aspect(key, entry.pop("of", None), [*states.values()]) for key, entry in entries.items())
        model, keys = replace(model, features=tuple(aspects)), {"features": entries, **keys}
    return validated(with_keys(model, keys))


def _listed(agent: object, what: str) -> dict[str, object]:
    with blaming(f"listing the problem's {what} (get_all_{what})"):
        named = [(str(one), one) for one in getattr(agent, f"all_{what}")]
    require_distinct((name for name, _ in named), f"{what}, which are named by str()")
    if any(" object at 0x" in name for name, _ in named):
        raise InputError(f"the problem's {what} have no lasting names; give their class a __str__")
    return dict(sorted(named, key=lambda pair: pair[0]))


def _scaled(
    outcomes: Mapping[str, object], probability: Callable[..., float], *given: object
) -> dict[str, float]:
    """pomdp_py does not need probabilities to sum to 1, and its own converter scales them too."""
    chances = {name: chance for name, one in outcomes.items() if (chance := probability(one, *given))}
    total = sum(chances.values())
    if not total > 0:
        raise InputError("none of the listed outcomes has a probability above 0; list all that can happen")
    return {name: chance / total for name, chance in chances.items()}


def _aspect(name: str, function: object, states: Sequence[object]) -> Feature:
    if not callable(function):
        raise InputError(f'the feature {name} needs a function of the state, alone or as "of"')
    found = []
    for state in states:
        with blaming(f"the feature {name}, at the state {state},"):
            found.append(function(state))
    order = sorted(found) if all(isinstance(one, int | float) for one in found) else found
    codes = {value: at for at, value in enumerate(dict.fromkeys(map(name_of, order)))}
    return Feature(name, tuple(codes), (0,), codes=np.array([codes[name_of(one)] for one in found], np.int32))
