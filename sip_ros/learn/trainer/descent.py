"""The loop that trains either network: rounds of fresh episodes and updates, with a check after each."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Protocol

import torch
from torch import Tensor, nn

from sip_ros.errors import InputError
from sip_ros.learn.settings import Saved

ROUND = 25  # updates
_WARM_UP = 50
_ABSURD = 1e5  # a sound loss is near 1 or below, since values are measured in their own typical size


class DivergedError(InputError):
    pass


class Learner(Protocol):
    module: nn.Module

    def refresh(self, done: float) -> dict[str, float]:
        """Collect a round's episodes, and measure on them. `done` is the part of the run that is over."""

    def losses(self) -> tuple[Tensor, dict[str, Tensor]]:
        """What to minimise on a fresh batch, and its named parts."""


class Descent:
    def __init__(self, learner: Learner, updates: int, rate: float) -> None:
        self.learner, self.updates, self.rate = learner, updates, rate
        self.parameters = list(learner.module.parameters())
        self.optimiser = torch.optim.Adam(self.parameters, rate, betas=(0.9, 0.99), fused=True)
        self.update = 0

    def rounds(self) -> Iterator[dict[str, float]]:
        """A point of the learning curves per round. Whenever it yields, the state is fit to be saved."""
        while self.update < self.updates:
            measured = self.learner.refresh(self.update / self.updates)
            parts = [self._step() for _ in range(min(ROUND, self.updates - self.update))]
            means = {name: float(torch.stack([part[name] for part in parts]).mean()) for name in parts[0]}
            with torch.no_grad():
                self._require_sound({**means, "final": float(self.learner.losses()[0])})
            yield {"update": self.update, **measured, **means}

    def state(self) -> Saved:
        weights = self.learner.module.state_dict()
        return {"update": self.update, "weights": weights, "optimiser": self.optimiser.state_dict()}

    def restore(self, state: Saved) -> None:
        self.update = state["update"]
        self.learner.module.load_state_dict(state["weights"])
        self.optimiser.load_state_dict(state["optimiser"])

    def _step(self) -> dict[str, Tensor]:
        # The rate falls to zero, which averages the last updates' noise away.
        share = min((self.update + 1) / _WARM_UP, 1, (1 - self.update / self.updates) / 0.8)
        self.optimiser.param_groups[0]["lr"] = self.rate * share
        total, parts = self.learner.losses()
        self.optimiser.zero_grad()
        total.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self.parameters, 5.0, foreach=True)
        self.optimiser.step()
        self.update += 1
        return {name: part.detach() for name, part in parts.items()}

    def _require_sound(self, losses: dict[str, float]) -> None:
        for name, loss in losses.items():
            if not math.isfinite(loss) or loss > _ABSURD:
                raise DivergedError(
                    f"training diverged by update {self.update}: the {name} loss reached {loss:.3g}; "
                    f"try a learning rate below {self.rate:g}, and check that rewards and the policy's "
                    "Q-values have the same unit"
                )
