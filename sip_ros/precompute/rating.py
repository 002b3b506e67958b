"""How precise tables turned out."""

import math

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.shares import FLOOR
from sip_ros.explain.value.lookup import ROUNDING, Accuracy
from sip_ros.explain.value.probed import Lookup, rate, without_level
from sip_ros.precompute.chain import nearly_all
from sip_ros.precompute.job import Job
from sip_ros.precompute.schedule import Refined
from sip_ros.solve.pomdp.shortfall import shortfall
from sip_ros.tables.packed import Rating, Record, Solved
from sip_ros.tables.probe import ONCE, default_probe, parse_probe


def rated(job: Job, refined: Refined, solved: Solved, seed: int) -> tuple[Record, dict[str, Rating]]:
    final, stopped_by, audit, holdout = refined
    part = 1.0 if holdout is None else _part_in_a_share(holdout, solved, final.base.error)
    reach, least = max(float(final.ceilings.max()), solved.least_scale), audit.precision / 4
    residuals = _slopes(final.base.residuals, final.ceilings, least)
    of_base = _high(_slopes(audit.gaps, audit.ceilings, least)) + _high(residuals)
    accuracies = {}
    for probe, level in {ONCE: final.base, **final.levels}.items():
        # As for the error itself: a level's own residual at nearly every belief, and the mean of those below.
        backups = probe.steps - 1 if probe.kind == "ks" else 1 / (1 - probe.length)
        own = _slopes(level.residuals, final.ceilings, least)
        slope = of_base + (_high(own) + (backups - 1) * float(own.mean()) if backups else 0.0)
        slope = max(slope, level.error / reach)
        accuracies[probe] = Accuracy(part * level.error, audit.precision, part * slope, reach)
    policy_error = final.base.error
    if solved.imported:  # it is taken as given, but for the rounding
        policy_error = ROUNDING * max(abs(float(np.median(solved.imported.data[:100_000]))), reach)
    for probe in set(job.probes) - set(accuracies):
        accuracies[probe] = without_level(solved, probe, accuracies[ONCE], policy_error)
    served = sorted(accuracies, key=lambda one: (("ks", "ge", "my").index(one.kind), one.length))
    ratings = {str(probe): rate(solved, probe, accuracies[probe]) for probe in served}

    asked = tuple(map(str, job.probes))
    usual = parse_probe(default_probe(asked, solved.levels))
    driven = job.sampler.driven(min(256, 2 * len(solved.sample.cells)))
    answers = (
        Lookup(solved, usual, accuracies[usual], ratings[str(usual)].scale).at(driven, FLOOR).cannot_tell
    )
    cannot_tell = float(answers.sum() / max(len(answers), 1))
    gap = 0.0 if job.sampler.imported is None else shortfall(job.lower, job.sampler.imported)
    record = Record(
        asked, audit.precision, stopped_by, seed, final.base.error, policy_error, gap, cannot_tell
    )
    return record, ratings


def _slopes(gaps: Floats, ceilings: Floats, least: float) -> Floats:
    """What the gaps exceed `least` by, per unit of their beliefs' ceilings."""
    at_stake = ceilings > least
    return (gaps - least).clip(0)[at_stake] / ceilings[at_stake] if at_stake.any() else np.zeros(1)


def _high(slopes: Floats) -> float:
    return nearly_all(slopes, math.ceil)  # of few beliefs, that is the worst


def _part_in_a_share(holdout: Solved, solved: Solved, base_error: float) -> float:
    """How much of a value's error shows in one share, for a base that ran out of time.

    A value's error bounds a share's, but with many features it is far too high, as it is spread over them all.
    """
    before, after = (Lookup(one, ONCE, Accuracy(0, 0, -1, 0)).at(holdout.sample) for one in (holdout, solved))
    if not (at_stake := before.ceiling > 0).any():
        return 1.0
    shares = nearly_all(np.abs(after.shares - before.shares)[at_stake].ravel())
    # The work on the holdout may have found only some of the values' error, or some more than the audit did.
    values = min(nearly_all(np.abs(after.value - before.value)[at_stake]), base_error)
    return float(np.clip(shares / values, 1 / solved.game.features, 1.0)) if values > 0 else 1.0
