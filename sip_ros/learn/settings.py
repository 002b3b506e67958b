"""The choices of a training run. Importing them needs no torch."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from sip_ros.errors import InputError
from sip_ros.tables.probe import DEFAULT, parse_probe

MAX_STEPS = 20  # of a probe: each has Q-values of its own

Saved = dict[str, Any]
"""What torch stores and loads."""
CurvePoint = dict[str, Any]
"""Of the learning curves: the phase ("policy" or "meta"), the update, and what was measured."""


@dataclass(frozen=True)
class Settings:
    probes: tuple[str, ...] = (DEFAULT,)
    updates: int = 4000
    policy_updates: int = 8000  # used only when there is no policy yet
    members: int = 4
    width: int = 64
    batch: int = 256  # steps per member and update
    fresh: int = 128  # simulator steps per update
    rate: float = 0.002
    ties: tuple[float, float, float] = (2.0, 1.0, 1.0)  # β₁, β₂ and β₃ of eq. 13
    seed: int = 0

    def __post_init__(self) -> None:
        probes = [parse_probe(probe) for probe in self.probes or [DEFAULT]]
        object.__setattr__(self, "probes", tuple(dict.fromkeys(map(str, probes))))
        if (longest := max(probe.steps for probe in probes)) > MAX_STEPS:
            raise InputError(
                f"a probe of {longest} steps is past the limit of {MAX_STEPS} for learning; use ge:λ"
            )
        least = {
            "updates": 1,
            "policy_updates": 1,
            "members": 2,
            "width": 4,
            "batch": 32,
            "fresh": 1,
            "seed": 0,
        }
        for name, limit in least.items():
            if getattr(self, name) < limit:
                raise InputError(f"{name} is {getattr(self, name)}; give at least {limit}")
        if not 0 < self.rate < math.inf:
            raise InputError(f"the learning rate is {self.rate}; give a positive number, such as 0.002")
        if not all(0 <= tie < math.inf for tie in self.ties):
            raise InputError(f"the regularisers' weights are {self.ties}; give numbers that are not negative")
        if not self.ties[1] and any(probe.startswith("my") for probe in self.probes):
            raise InputError(
                "a my probe asks the given policy about the learned encoder's state, so it needs the "
                "regulariser that ties the two encoders; give it a positive weight, or use ks or ge"
            )
