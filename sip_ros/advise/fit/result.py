"""What a fit found."""

import os
from dataclasses import dataclass

from sip_ros.advise.fit.calibration import Calibration
from sip_ros.atomic import replacing


@dataclass(frozen=True)
class FittedRule:
    line: int  # the same in both files
    owner: str  # such as "light.next"
    when: str
    visits: float  # expected; zero if no column could show what the rule did
    reached: bool
    before: dict[str, float]
    after: dict[str, float]


@dataclass(frozen=True)
class HeldOut:
    """Tracks that were scored by a fit to the others."""

    tracks: int
    rows: int
    before: float  # the log-likelihood per row, in nats
    after: float
    error: float | None  # of the difference; None for a single track
    calibration_before: list[Calibration]
    calibration_after: list[Calibration]


@dataclass(frozen=True)
class FittedModel:
    text: str  # the fitted model's file
    tracks: int
    rows: int
    impossible: int  # rows that the rules cannot produce, whatever their numbers
    rules: list[FittedRule]
    held_out: HeldOut | None
    warnings: list[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft:
            draft.write_bytes(self.text.encode())
