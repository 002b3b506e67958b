"""Fresh histories of the given policy, and what a network says along them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.learn.deployed.stepped import Stepped
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.modules.given import CheckedPolicy, is_best
from sip_ros.learn.network import Network


class Histories(NamedTuple):
    """(time, episodes, …). Past an episode's end, `live` is false and the rest means nothing."""

    observations: Floats
    actions: Ints
    rewards: Floats
    live: Flags
    given_states: Floats
    given_q: Floats

    @property
    def deciding(self) -> Flags:
        """The steps at which the action matters; in a final state every one is as good."""
        return np.asarray(self.live & (np.ptp(self.given_q, axis=2) > 1e-5 * np.abs(self.given_q).max()))


@torch.no_grad()
def drive(envs: Checked, given: CheckedPolicy, episodes: int, seed: int) -> Histories:
    """The policy acts with no exploration. Each copy's first episode counts, so long ones are not left out."""
    batches = []
    for batch in range(-(-episodes // envs.copies)):
        now, live = envs.reset(seed + batch * envs.copies), np.ones(envs.copies, np.bool_)
        state = torch.zeros(envs.copies, given.size, device=given.device)
        action, ticks = state[:, 0].long(), []
        while live.any():
            observation, first = (
                torch.as_tensor(part, device=given.device) for part in (now.observations, now.first)
            )
            state, q = given.step(state, observation.float(), action, first)
            action = q.argmax(1)
            actions, states, values = (part.cpu().numpy() for part in (action, state, q))
            seen, now = now.observations, envs.step(actions)
            ticks.append((seen, actions, now.rewards, live, states, values))
            live = live & ~now.ended
        batches.append([np.stack(field) for field in zip(*ticks, strict=True)])
    longest = max(len(batch[0]) for batch in batches)

    def padded(field: NDArray[np.generic]) -> NDArray[np.generic]:
        return np.pad(field, [(0, longest - len(field))] + [(0, 0)] * (field.ndim - 1))

    return Histories(
        *(np.hstack([*map(padded, field)])[:, :episodes] for field in zip(*batches, strict=True))
    )


def follow(network: Network, histories: Histories, probe: str, *fields: str) -> list[Floats]:
    """These fields of `Stepped`, as (time, episodes, …), and zero past an episode's end."""
    states = network.start(histories.live.shape[1])
    steps: list[Stepped] = []
    for observations, actions, live in zip(
        histories.observations, histories.actions, histories.live, strict=True
    ):
        steps.append(network.step(states[live], observations[live], actions[live], probe))
        states[live] = steps[-1].state
    found = []
    for field in fields:
        rows = np.concatenate([getattr(step, field) for step in steps])
        found.append(np.zeros(histories.live.shape + rows.shape[1:], rows.dtype))
        found[-1][histories.live] = rows
    return found


def faithfulness(histories: Histories, actions: Floats | Ints) -> tuple[float, float]:
    """How often these actions are the given policy's, and how often the best constant guess is."""
    q = torch.as_tensor(histories.given_q[histories.deciding])
    if not len(q):
        return 1.0, 1.0
    guesses = [np.full(len(q), action) for action in range(q.shape[1])]
    hits = [
        float(is_best(q, torch.as_tensor(one)).float().mean())
        for one in (actions[histories.deciding], *guesses)
    ]
    return hits[0], max(hits[1:])
