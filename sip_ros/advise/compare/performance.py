"""How one model drives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Performance:
    """Means per run. Each error is one standard error, together with what the last half of the solving changed."""

    name: str
    value: float  # the discounted reward
    value_error: float
    steps: float  # until no reward can follow
    steps_error: float
    seconds: float | None  # None unless the length of a step is known
    seconds_error: float | None
    counts: dict[str, float]  # the steps at which each reward term is not zero
    counts_error: dict[str, float]
    unfinished: float  # the share of runs that were cut at the limit of steps
    runs: int
    settled: bool  # False if time ran out while the policy was still improving
    seconds_saved_per_hour: float | None = None  # of the recorded driving, beside the first model
    seconds_saved_per_hour_error: float | None = None
