"""Where a probe has got to, which is what the meta Q-function is conditioned on besides the subset."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

GIVEN = 0
"""The stage that holds the given policy's own Q-values, at beliefs that a probe has revealed."""


class Stage(NamedTuple):
    name: str
    head: int  # the stage whose Q-values are this one's
    myopic: bool  # whether the given policy acts, or the best action is taken
    stay: float  # the chance that the features are revealed again at the next step
    onward: int  # the stage there


def plan(probes: Sequence[str]) -> list[Stage]:
    """The stages that these probes pass through. Each but `GIVEN` is itself a probe, and has its name."""
    stages = [Stage("given", GIVEN, True, 0.0, GIVEN)]

    def reach(kind: str, steps: int) -> int:
        names = [stage.name for stage in stages]
        if (name := f"{kind}:{steps}") in names:
            return names.index(name)
        onward = reach(kind, steps - 1) if steps > 1 else GIVEN
        # After the last revealed step the two kinds go on alike, so they share its Q-values.
        head = reach("ks", 1) if name == "my:1" else len(stages)
        stages.append(Stage(name, head, kind == "my", float(steps > 1), onward))
        return len(stages) - 1

    for probe in dict.fromkeys(probes):
        kind, _, number = probe.partition(":")
        if kind == "ge":
            stages.append(Stage(probe, len(stages), False, float(number), len(stages)))
        else:
            reach(kind, int(number))
    return stages
