"""How much worse than a model another may drive."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from sip_ros.advise.compare.performance import Performance
from sip_ros.errors import InputError
from sip_ros.model.factored import Model
from sip_ros.model.wording import choices, spelled

_MEASURES = ("value", "steps", "seconds")
_COUNT = "counts."
_FORM = re.compile(r"\s*(.+?)\s*=\s*\+?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)\s*", re.IGNORECASE)
_ROUNDING = 1e-6  # relative; beliefs have single precision
_CLOSE = 2.0  # errors


class Limit(NamedTuple):
    text: str
    measure: str  # one of _MEASURES, or _COUNT and a reward term
    amount: float
    is_relative: bool
    worse: int  # the sign of a change for the worse


class Verdict(NamedTuple):
    limit: Limit
    name: str
    before: float
    after: float
    is_broken: bool
    is_close: bool  # another seed could give the other verdict


def parse_limit(text: str, models: Sequence[Model], has_seconds: bool) -> Limit:
    """Such as `steps=2%`, `value=0.5` or `collision=10%`."""
    if not (found := _FORM.fullmatch(text)):
        raise InputError(f"{text!r} is not a limit; write it like steps=2%, seconds=0.5 or TERM=10%")
    terms = [term.name for term in models[0].rewards]
    name = spelled(found[1], [*_MEASURES, *(term for term in terms if term not in _MEASURES)])
    amount, is_relative = float(found[2]) / (100 if found[3] else 1), bool(found[3])
    if name in _MEASURES:
        if name == "seconds" and not has_seconds:
            raise InputError(f"the limit {text} needs `step_seconds` in every model; add it, or limit steps")
        return Limit(text, name, amount, is_relative, -1 if name == "value" else 1)
    if (name := name.removeprefix(_COUNT)) not in terms:
        raise InputError(f"there is no {name!r} to limit; {choices(name, [*_MEASURES, *terms])}")
    for model in models[1:]:
        if name not in (term.name for term in model.rewards):
            raise InputError(f"the limit {text} needs the reward term {name!r}, which {model.name} lacks")
    values = models[0].rewards[terms.index(name)].values
    if values.min() < 0 < values.max():
        raise InputError(
            f"the term {name!r} both rewards and penalises, so more of it is neither better nor worse; "
            "split it into two terms"
        )
    return Limit(text, _COUNT + name, amount, is_relative, -1 if values.max() > 0 else 1)


def judge(limit: Limit, base: Performance, other: Performance) -> Verdict:
    (before, one), (after, two) = _measured(base, limit.measure), _measured(other, limit.measure)
    allowed = limit.amount * (abs(before) if limit.is_relative else 1)
    excess = limit.worse * (after - before) - allowed
    is_close = after != before and abs(excess) < _CLOSE * math.hypot(one, two)
    return Verdict(limit, other.name, before, after, excess > _ROUNDING * abs(before), is_close)


def _measured(row: Performance, measure: str) -> tuple[float, float]:
    if measure in _MEASURES:
        return getattr(row, measure), getattr(row, f"{measure}_error")
    term = measure.removeprefix(_COUNT)
    return row.counts[term], row.counts_error[term]
