"""A probe: for how long a feature is revealed, and whether the agent plans on it."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from sip_ros.errors import InputError

DEFAULT = "ks:3"
MAX_STEPS = 200
MAX_STAY = 0.995


class Probe(NamedTuple):
    kind: str  # ks, ge or my
    length: float  # K, or λ

    def __str__(self) -> str:
        return f"{self.kind}:{self.length:.15g}"

    @property
    def steps(self) -> int:
        """K. For `ge`, the one step that is certain."""
        return 1 if self.kind == "ge" else int(self.length)

    @property
    def has_level(self) -> bool:
        """Whether it needs vectors of its own. A single revelation is valued by the base vectors."""
        return (self.kind == "ks" and self.length > 1) or (self.kind == "ge" and self.length > 0)


ONCE = Probe("ks", 1)


def default_probe(asked: Sequence[str], levels: Container[str]) -> str:
    """`ks:3` if it is served, or else the first that was asked for."""
    return DEFAULT if DEFAULT in levels else asked[0]


def parse_probe(text: str) -> Probe:
    found = re.fullmatch(r"\s*(ks|ge|my)\s*:\s*(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", str(text).lower(), re.ASCII)
    if not found:
        raise InputError(f"{text!r} is not a probe: write ks:K, ge:λ or my:K, such as ks:3 or ge:0.75")
    kind, length = found[1], float(found[2] + (found[3] or ""))
    if kind == "ge" and length > MAX_STAY:
        raise InputError(f"probe {text!r}: λ is the chance of being told again, from 0 to {MAX_STAY}")
    if kind != "ge" and not (length.is_integer() and 1 <= length <= MAX_STEPS):
        raise InputError(f"probe {text!r}: K is a whole number of steps, from 1 to {MAX_STEPS}")
    return Probe(kind, length)
