"""Recent episodes, end to end in flat arrays, so that a batch needs no padding."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from sip_ros.arrays import Flags

CAPACITY = 100_000  # steps

Steps = dict[str, Tensor]
"""Each field has a row per step. "first" and "last" mark the ends of episodes."""


class Replay:
    def __init__(self, capacity: int, copies: int, device: torch.device) -> None:
        self.capacity, self.device = capacity, device
        self.steps: Steps = {}
        self.waiting = 0  # steps of ended episodes, which `commit` will add
        self.mean_length = 10.0  # of an episode
        self._recorded: list[Steps] = []  # per tick, back to the start of the oldest episode still to add
        self._added = np.zeros(copies, np.int64)  # per copy: how many of those ticks are added
        self._ended = np.zeros(copies, np.int64)  # and how many are of ended episodes

    def record(self, tick: Steps, ended: Flags) -> None:
        """One step of every copy."""
        self._recorded.append(tick)
        self.waiting += int((len(self._recorded) - self._ended[ended]).sum())
        self._ended[ended] = len(self._recorded)

    def commit(self) -> Steps:
        """Add the episodes that have ended, drop the oldest, and return the new ones."""
        ticks = np.arange(len(self._recorded))
        take = torch.as_tensor((self._added[:, None] <= ticks) & (ticks < self._ended[:, None]))
        fresh = {
            name: torch.stack([tick[name] for tick in self._recorded], 1)[take.to(self.device)]
            for name in self._recorded[0]
        }
        done = int(self._ended.min())
        del self._recorded[:done]
        self._ended -= done
        self._added, self.waiting = self._ended.copy(), 0
        if self.steps:
            starts, held = self._starts, len(self.steps["first"])
            kept = starts[starts >= held + len(fresh["first"]) - self.capacity]
            cut = int(kept[0]) if len(kept) else held
            self.steps = {name: torch.cat((old[cut:], fresh[name])) for name, old in self.steps.items()}
        else:
            self.steps = fresh
        self._starts: Tensor = self.steps["first"].nonzero()[:, 0]
        lengths = self.steps["last"].nonzero()[:, 0] - self._starts + 1
        self.mean_length = float(lengths.float().mean())
        self._window = max(16, int(lengths.float().quantile(0.99)))
        return fresh

    def sample(self, members: int, steps: int, rng: torch.Generator) -> Steps:
        """(members, time, rows, …): runs of whole episodes, about `steps` steps for each member."""
        shape = members, 1, max(2, round(steps / self._window))
        starts = self._starts[torch.randint(len(self._starts), shape, generator=rng, device=self.device)]
        index = (starts + torch.arange(self._window, device=self.device)[:, None]) % len(self.steps["first"])
        return {
            name: field.index_select(0, index.flatten()).view(*index.shape, *field.shape[1:])
            for name, field in self.steps.items()
        }
