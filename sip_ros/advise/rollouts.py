"""Policies played against the simulator: the planner's, the probed ones, and the baselines."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.tables import Tables
from sip_ros.model.flat import Flat, flatten
from sip_ros.model.simulate import Chooser, Simulator, Step, final_states
from sip_ros.tables.probe import parse_probe

MAX_STEPS = 400
MAX_RUNS = 50_000
ROOM = 2**22  # numbers in the beliefs of one batch of runs
_NEGLIGIBLE = 1e-3  # a run that never finishes is cut once its discount is this small


class Runs(NamedTuple):
    """(runs, steps) arrays, whose steps after a run has finished are not `live`."""

    states: Ints
    actions: Ints
    live: Flags
    finished: Flags  # (runs,)
    returns: Floats  # (runs,), discounted


def affordable(runs: int, flat: Flat, copies: int = 1) -> int:
    """Fewer runs for a large model, so that this many copies of their beliefs fit in memory."""
    return max(1, min(runs, MAX_RUNS, ROOM // (copies * len(flat.start))))


def live_steps(
    flat: Flat, choose: Chooser, runs: int, steps: int, rng: np.random.Generator
) -> Iterator[tuple[Step, Flags]]:
    """The first step and each later one at which some run has not finished, with those runs."""
    final = final_states(flat)
    for step in Simulator(flat).run(choose, runs, steps, rng):
        yield step, ~final[step.states]
        if final[step.next_states].all():
            return


def play(flat: Flat, choose: Chooser, runs: int, rng: np.random.Generator) -> Runs:
    fades = math.log(_NEGLIGIBLE, max(flat.discount, _NEGLIGIBLE)) if flat.discount < 1 else MAX_STEPS
    limit = min(MAX_STEPS, 2 + int(fades))
    record = [
        (step.states, step.actions, live, step.rewards, step.next_states)
        for step, live in live_steps(flat, choose, affordable(runs, flat), limit, rng)
    ]
    states, actions, alive, rewards, after = (
        np.stack(column, axis=1) for column in zip(*record, strict=True)
    )
    returns = rewards @ flat.discount ** np.arange(len(record))
    return Runs(states, actions, alive, final_states(flat)[after[:, -1]], returns)


def planner(tables: Tables) -> Chooser:
    return lambda _, beliefs, __: tables.explain(beliefs, "ks:1").action_index


def constant(action: int) -> Chooser:
    return lambda _, __, states: np.full(len(states), action)


def informed(tables: Tables) -> Chooser:
    """The best policy for a planner that always knows the state."""
    flat = flatten(tables.model)
    onward = (flat.transition @ tables.packed.potential).reshape(flat.reward.shape)
    best = (flat.reward + flat.discount * onward).argmax(axis=0)
    return lambda _, __, states: best[states]


def probed(tables: Tables, name: str, rng: np.random.Generator) -> Chooser:
    """The policy that is told every hidden feature from the first step on, for as long as the probe lasts."""
    probe, plain = parse_probe(name), planner(tables)
    told: Flags = np.ones(0, np.bool_)

    def choose(number: int, beliefs: Floats, states: Ints) -> Ints:
        nonlocal told
        if number == 0 or probe.kind != "ge":
            told = np.full(len(states), number < probe.steps)
        else:
            told = told & (rng.random(len(states)) < probe.length)
        known = beliefs[told]
        for codes in tables.packed.hidden:
            known *= codes == codes[states[told], None]
        beliefs[told] = known / known.sum(axis=1, keepdims=True)
        actions = plain(number, beliefs, states)
        if probe.kind != "my" and told.any():
            remaining = name if probe.kind == "ge" else f"ks:{probe.steps - number}"
            actions[told] = tables.probed_q(beliefs[told], tables.features, remaining).argmax(axis=1)
        return actions

    return choose
