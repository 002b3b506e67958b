"""A recurrent Q-network, and double Q-learning for it: a policy to explain, for those who have none yet."""

from __future__ import annotations

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from sip_ros.learn.environments.coding import Coding, Inputs
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.modules.given import NO_ACTION
from sip_ros.learn.settings import Settings
from sip_ros.learn.trainer.collect import Explorer
from sip_ros.learn.trainer.descent import ROUND
from sip_ros.learn.trainer.replay import CAPACITY, Replay, Steps

_TRACE = 0.7  # λ of Watkins's Q(λ)
_GUESSING = 0.02  # weight of predicting the hidden features, which teaches the encoder faster than rewards do


class RecurrentPolicy(nn.Module):
    unit: Tensor

    def __init__(self, coding: Coding, actions: int, width: int) -> None:
        super().__init__()
        self.size, self.actions, self.inputs = width, actions, Inputs(coding)
        self.embed = nn.Sequential(nn.Linear(self.inputs.size + actions, 2 * width), nn.ReLU())
        self.cell = nn.GRUCell(2 * width, width)
        self.head = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, actions + 1))
        self.guess = nn.Linear(width, sum(coding.sizes))
        self.register_buffer("unit", torch.ones(()))

    def encode(self, state: Tensor, observation: Tensor, action: Tensor) -> Tensor:
        after: Tensor = self.cell(self._embedded(observation, action), state)
        return after

    def q(self, state: Tensor) -> Tensor:
        outputs: Tensor = self.head(state)
        return (outputs[..., :1] + outputs[..., 1:] - outputs[..., 1:].mean(-1, keepdim=True)) * self.unit

    def unroll(self, steps: Steps) -> Tensor:
        """The states of (time, rows) steps."""
        before = steps["action"].roll(1, 0).masked_fill(steps["first"], NO_ACTION)
        states = [self.unit.new_zeros(before.shape[1], self.size)]
        for embedded, first in zip(self._embedded(steps["observation"], before), steps["first"], strict=True):
            states.append(self.cell(embedded, states[-1] * ~first[:, None]))
        return torch.stack(states[1:])

    def _embedded(self, observation: Tensor, action: Tensor) -> Tensor:
        chosen = action[..., None] == torch.arange(self.actions, device=action.device)
        embedded: Tensor = self.embed(torch.cat((self.inputs(observation), chosen), -1))
        return embedded


class PolicyLearner:
    def __init__(
        self, envs: Checked, coding: Coding, policy: RecurrentPolicy, settings: Settings, seed: int
    ) -> None:
        self.envs, self.coding, self.policy, self.settings = envs, coding, policy, settings
        self.module: nn.Module = policy
        self.device = policy.unit.device
        self.target = copy.deepcopy(policy)
        self.replay = Replay(CAPACITY, envs.copies, self.device)
        self.explorer = Explorer(envs.copies, policy.actions, np.random.default_rng(seed))
        self.rng = torch.Generator(self.device).manual_seed(seed)
        self.outcome = envs.reset(seed)
        self._state = policy.unit.new_zeros(envs.copies, policy.size)
        self._action = policy.unit.new_zeros(envs.copies).long()

    @torch.no_grad()
    def refresh(self, done: float) -> dict[str, float]:
        while self.replay.waiting < ROUND * self.settings.fresh:
            self._tick(max(0.3, 3 - 15 * done))
        fresh = self.replay.commit()
        rewards = fresh["reward"] * ~fresh["last"]
        if done == 0:
            self.policy.unit.fill_(2 * float(rewards.square().mean().sqrt()) or 1.0)
        self.target.load_state_dict(self.policy.state_dict())
        return {"return": float(rewards.sum() / fresh["first"].sum())}

    def losses(self) -> tuple[Tensor, dict[str, Tensor]]:
        steps = {
            name: field[0] for name, field in self.replay.sample(1, 2 * self.settings.batch, self.rng).items()
        }
        states = self.policy.unroll(steps)
        q = self.policy.q(states)
        with torch.no_grad():
            returns = self._returns(steps, q.argmax(2))
        errors = (q.gather(2, steps["action"][..., None])[:-1, :, 0] - returns) / self.policy.unit
        hidden = torch.unravel_index(steps["hidden"].flatten(), self.coding.sizes)
        guesses = self.policy.guess(states.flatten(0, 1)).split(self.coding.sizes, 1)
        parts = {
            "q": (errors.square() * ~steps["last"][:-1]).mean(),
            "guess": torch.stack([cross_entropy(*pair) for pair in zip(guesses, hidden, strict=True)]).sum(),
        }
        return parts["q"] + _GUESSING * parts["guess"], parts

    def _returns(self, steps: Steps, best: Tensor) -> Tensor:
        values = (
            self.target.q(self.target.unroll(steps)).gather(2, best[..., None])[..., 0] * ~steps["terminal"]
        )
        trace = _TRACE * ((steps["action"] == best) & ~steps["last"])
        returns = [values[-1]]
        for tick in range(len(values) - 1, 0, -1):
            onward = torch.lerp(values[tick], returns[-1], trace[tick])
            returns.append(steps["reward"][tick - 1] + self.envs.task.discount * onward)
        return torch.stack(returns[:0:-1])

    def _tick(self, exploration: float) -> None:
        now = self.outcome
        arrays = {"first": now.first, "last": now.ended, "terminal": now.terminated}
        step = {name: torch.as_tensor(array, device=self.device) for name, array in arrays.items()}
        step["observation"] = torch.as_tensor(now.observations, device=self.device).float()
        step["hidden"] = torch.as_tensor(self.coding.joint(now.hidden), device=self.device)
        before = self._action.masked_fill(step["first"], NO_ACTION)
        self._state = self.policy.encode(self._state * ~step["first"][:, None], step["observation"], before)
        best = self.policy.q(self._state).argmax(1).cpu().numpy()
        actions = self.explorer.perturb(best, now.first, exploration)
        self.outcome = self.envs.step(actions)
        self._action = step["action"] = torch.as_tensor(actions, device=self.device)
        step["reward"] = torch.as_tensor(self.outcome.rewards, device=self.device).float()
        self.replay.record(step, now.ended)
