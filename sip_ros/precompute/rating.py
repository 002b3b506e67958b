"""How precise tables should be, and how precise they turned out."""

import math

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.shares import CANNOT_TELL, FLOOR
from sip_ros.explain.tables import Tables
from sip_ros.explain.value.lookup import ROUNDING
from sip_ros.explain.value.probed import Probed
from sip_ros.precompute.chain import nearly_all
from sip_ros.precompute.job import Job
from sip_ros.precompute.schedule import Holdout, Refined
from sip_ros.solve.vectors.layer import Layer
from sip_ros.tables.packed import Packed, Rating
from sip_ros.tables.probe import Probe

OF_SCALE = 0.02  # an opacity is then right to what the eye can tell
OF_SPAN = 5e-4  # half of what the reference values allow
ONCE = Probe("ks", 1)
AIMED_ON, DRIVEN = 128, 256  # beliefs, at most


def sample_size(packed: Packed, base: Layer) -> int:
    """As many beliefs as can be looked up in a moment."""
    work = len(packed.game.subsets) * (len(base.data) + 256 * len(packed.potential)) // len(base.cells)
    return int(np.clip(2**30 // work, 32, 512))


def default_precision(blank: Packed, job: Job, is_informed: bool) -> float:
    """A small part of the opacity scale of `ks:1`, which the base gives as it stands. Before that, only a limit."""
    lower = job.sampler.lower
    limit = OF_SPAN * lower.problem.span
    if not is_informed:
        return limit
    base = lower.vectors()
    sample = job.sampler.draw(min(AIMED_ON, sample_size(blank, base)), job.imported)
    so_far = blank.but(
        base=base, sample=sample, ratings={str(ONCE): Rating(lower.tolerance, 0.0, 1.0, math.inf)}
    )
    return min(limit, OF_SCALE * Probed(so_far, ONCE).rating.scale)


def rated(packed: Packed, job: Job, refined: Refined) -> Packed:
    """With each probe's error and scale, and how often it cannot tell."""
    final, least = refined.final, refined.precision / 4
    part = 1.0 if refined.holdout is None else _part_in_a_share(packed, refined.holdout)
    reach = max(float(final.ceilings.max()), packed.record.least_scale)
    of_base = _high(_slopes(*refined.audited, least)) + _high(
        _slopes(final.base.residuals, final.ceilings, least)
    )
    errors = {}
    for probe, level in {ONCE: final.base, **final.levels}.items():
        # As for the error itself: a level's own residual at nearly every belief, and the mean of those below.
        backups = probe.steps - 1 if probe.kind == "ks" else 1 / (1 - probe.length)
        own = _slopes(level.residuals, final.ceilings, least)
        slope = of_base + (_high(own) + (backups - 1) * float(own.mean()) if backups else 0.0)
        slope = max(slope, level.error / reach)
        errors[str(probe)] = Rating(part * level.error, 0.0, part * slope, reach)
    if packed.imported:  # it is taken as given, but for the rounding
        typical = -float(np.median(packed.imported.data[:100_000]))
        packed = packed.but(record=packed.record._replace(policy_error=ROUNDING * max(abs(typical), reach)))
    served = sorted(
        {ONCE, *final.levels, *job.probes}, key=lambda one: (("ks", "ge", "my").index(one.kind), one.length)
    )
    unscaled = Tables(packed.but(ratings=errors))
    ratings = {str(probe): unscaled.probed(str(probe)).rating for probe in served}
    driven = job.sampler.driven(min(DRIVEN, 2 * len(packed.sample.cells)), job.imported)
    answers = unscaled.probed(None).rows_at(driven, FLOOR)[:, CANNOT_TELL]
    record = packed.record._replace(cannot_tell=float(answers.sum() / max(len(answers), 1)))
    return packed.but(ratings=ratings, record=record)


def _slopes(gaps: Floats, ceilings: Floats, least: float) -> Floats:
    """What the gaps exceed `least` by, per unit of their beliefs' ceilings."""
    at_stake = ceilings > least
    return (gaps - least).clip(0)[at_stake] / ceilings[at_stake] if at_stake.any() else np.zeros(1)


def _high(slopes: Floats) -> float:
    return nearly_all(slopes, math.ceil)  # of few beliefs, that is the worst


def _part_in_a_share(packed: Packed, holdout: Holdout) -> float:
    """How much of a value's error shows in one share, for a base that ran out of time.

    A value's error bounds a share's, but with many features it is far too high, as it is spread over them all.
    """
    unrated = {str(ONCE): Rating(0.0, math.inf)}
    beliefs = packed.beliefs(holdout.beliefs)
    before, after = (
        Tables(packed.but(base=base, ratings=unrated)).explain(beliefs, str(ONCE))
        for base in (holdout.before, packed.base)
    )
    at_stake = before.ceiling > 0
    if not at_stake.any():
        return 1.0
    shares = nearly_all(np.abs(after.shares - before.shares)[at_stake].ravel())
    # The study may have found only some of the values' error, or some more than the audit did.
    values = min(nearly_all(np.abs(after.value - before.value)[at_stake]), packed.record.base_error)
    part = shares / values if values > 0 else 1.0
    return float(np.clip(part, 1 / packed.game.features, 1.0))
