"""Algorithm 1, Meta-CDQL, in the form that `Descent` runs."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.modules.given import CheckedPolicy
from sip_ros.learn.modules.meta import Meta
from sip_ros.learn.settings import Settings
from sip_ros.learn.trainer.collect import Collector
from sip_ros.learn.trainer.descent import ROUND
from sip_ros.learn.trainer.losses import losses
from sip_ros.learn.trainer.replay import CAPACITY, Replay

EXPLORATION = 0.6


class MetaLearner:
    def __init__(
        self, envs: Checked, given: CheckedPolicy, meta: Meta, settings: Settings, seed: int
    ) -> None:
        self.meta, self.given, self.settings = meta, given, settings
        self.module: nn.Module = meta
        self.discount = envs.task.discount
        self.replay = Replay(CAPACITY, envs.copies, meta.unit.device)
        self.collector = Collector(envs, given, meta, self.replay, seed)
        self.rng = torch.Generator(meta.unit.device).manual_seed(seed)
        qd, rd, rd2 = settings.ties
        self.weights = {
            "q": 3.0,
            "gain": 1.0,
            "generator": 1.0,
            "qd": qd,
            "order": 0.15 * qd,
            "rd": rd,
            "rd2": rd2,
        }

    def refresh(self, done: float) -> dict[str, float]:
        rounds = 1 if self.replay.steps else 4
        fresh = self.collector.collect(rounds * ROUND * self.settings.fresh, EXPLORATION)
        if done == 0:
            sizes = fresh["given_q"].square().mean().sqrt(), fresh["reward"].square().mean().sqrt()
            self.meta.unit.fill_(float(max(sizes)) or 1.0)
        judged = fresh["unprobed"] & (fresh["subset"] == 0) & ~fresh["terminal"]
        return {"faithful": float(fresh["agrees"][judged].float().mean())}

    def losses(self) -> tuple[Tensor, dict[str, Tensor]]:
        steps = self.replay.sample(self.settings.members, self.settings.batch, self.rng)
        parts = losses(self.meta, self.given.policy, steps, self.discount, self.rng)
        return torch.stack([self.weights[name] * part for name, part in parts.items()]).sum(), parts
