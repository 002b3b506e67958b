"""Fit a YAML model's probabilities to tracks, and judge the result on tracks that it has not seen."""

import math
import os
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import count
from pathlib import Path

import numpy as np

from sip_ros.advise.fit.calibration import calibrate
from sip_ros.advise.fit.expectation import PackedTracks
from sip_ros.advise.fit.faults import impossible_rows, informed_outputs
from sip_ros.advise.fit.maximisation import MAX_ROUNDS, Estimate, guarded, maximise
from sip_ros.advise.fit.parameters import Parameters
from sip_ros.advise.fit.result import FittedModel, FittedRule, HeldOut
from sip_ros.advise.fit.rewriting import rewritten, rounded
from sip_ros.advise.fit.tracks import UNKNOWN, Tracks, column_names, read_tracks
from sip_ros.arrays import Floats
from sip_ros.errors import InputError
from sip_ros.model.formats.native.document import Fields, Text
from sip_ros.model.formats.native.features_file import condition_names
from sip_ros.model.formats.native.reader import read_written
from sip_ros.model.load import model_path
from sip_ros.model.wording import counted

PRIOR = 5.0  # visits
_HELD_OUT, _MOST_HELD_OUT = 0.2, 100_000  # a share of the tracks, and about how many rows at most
_SAMPLE = 30_000  # rows on which a far larger fit gets close first
_REACHED = 0.5  # expected visits


def fit(
    model: str | os.PathLike[str],
    tracks: str | os.PathLike[str],
    *,
    held_out: str | os.PathLike[str] | None = None,
    prior: float = PRIOR,
    seed: int = 0,
    progress: Callable[[str, float], None] = lambda doing, done: None,
) -> FittedModel:
    """`model` is a YAML file or a built-in name, and the tracks are CSV files.

    Without `held_out`, a fifth of the tracks are set aside to judge the fit, and then join the final one.
    """
    if not 0 < prior < math.inf or seed < 0:
        raise InputError("the prior must be a positive number of visits, and the seed must not be negative")
    parameters = Parameters(*read_written(source := yaml_path(model)))
    if not parameters.is_free[: parameters.own].any():
        raise InputError(
            f"{source} has no probability to fit; write some outcomes like {{red: 0.9, green: 0.1}}"
        )
    progress("Reading", 0.0)
    recorded, unused = read_tracks(Path(tracks), parameters.model)
    passes, rng = count(1), np.random.default_rng(seed)

    def fitted(some: Tracks, numbers: Floats) -> Estimate:
        def tick() -> None:
            progress("Fitting", 1 - 0.95 ** next(passes))

        return maximise(PackedTracks(parameters, some), numbers, prior, tick)

    # Tracks in a random order: the first are held out, and the last are the sample.
    place = rng.permutation(recorded.size)[recorded.track]
    per_row = recorded.size / len(place)
    aside = min(math.ceil(_HELD_OUT * recorded.size), math.ceil(_MOST_HELD_OUT * per_row), recorded.size - 1)
    aside = 0 if held_out is not None else aside
    testing = (
        recorded.take(place < aside) if held_out is None else read_tracks(Path(held_out), parameters.model)[0]
    )
    numbers = parameters.given
    if len(place) > 4 * _SAMPLE and recorded.size > 4:
        numbers = fitted(
            recorded.take(place >= recorded.size - math.ceil(_SAMPLE * per_row)), numbers
        ).numbers
    trained = fitted(recorded.take(place >= aside), numbers)
    final = fitted(recorded, trained.numbers) if aside else trained

    progress("Judging", 0.95)
    judged = _judged(parameters, testing, guarded(parameters, trained, prior))
    rules, changes = _rules(parameters, recorded, final, guarded(parameters, final, prior))
    rows = int(np.count_nonzero(recorded.rows))
    impossible, examples = impossible_rows(parameters, recorded, final.expected.chances)
    warnings = [*examples, *_doubts(parameters, recorded, unused, final, judged)]
    note = f"to {counted(recorded.size, 'track')} ({rows:,} rows) of {Path(tracks).name}, with a prior of {prior:g}."
    return FittedModel(
        rewritten(source, changes, note), recorded.size, rows, impossible, rules, judged, warnings
    )


def yaml_path(model: str | os.PathLike[str]) -> Path:
    refusal = InputError(
        f"{model} is not a YAML model, and only their rules can be fitted; docs/models.md shows the format"
    )
    if ".py:" in os.fspath(model):
        raise refusal
    if (path := model_path(model)).suffix.lower() not in (".yaml", ".yml"):
        raise refusal
    return path


def _judged(parameters: Parameters, tracks: Tracks, numbers: Floats) -> HeldOut | None:
    if not tracks.size:
        return None
    evidence = PackedTracks(parameters, tracks)
    before, after = (evidence.log_chances(some) for some in (parameters.given, numbers))
    possible = np.isfinite(before + after)
    sizes = np.bincount(tracks.track, possible & (tracks.rows > 0))
    if not (rows := int(sizes.sum())):
        return None
    gains = np.bincount(tracks.track, np.where(possible, after - before, 0.0))
    spread = np.std(gains - sizes * gains.sum() / rows, ddof=1) if tracks.size > 1 else None
    return HeldOut(
        tracks.size,
        rows,
        float(before[possible].sum() / rows),
        float(after[possible].sum() / rows),
        None if spread is None else float(spread * math.sqrt(tracks.size) / rows),
        calibrate(parameters, tracks, parameters.given),
        calibrate(parameters, tracks, numbers),
    )


def _rules(
    parameters: Parameters, tracks: Tracks, estimate: Estimate, numbers: Floats
) -> tuple[list[FittedRule], list[tuple[Text, Decimal]]]:
    """Every rule, and the numbers to replace: those of the free outcomes that the data reached."""
    informed, visited = informed_outputs(parameters.model, tracks), []
    for factor, written, entries, rows in parameters.parts:
        if written is not None:
            counts = estimate.expected.entries[entries] * (factor.outputs[0] in informed)
            visits = np.bincount(written.chosen[rows], counts, len(written.rules)).tolist()
            visited += [(written.owner, *pair) for pair in zip(written.rules, visits, strict=True)]
    reached = {id(rule["then"]) for _, rule, visits in visited if visits >= _REACHED}
    new = {
        key: rounded(numbers[outcome.places])
        for key, outcome in parameters.outcomes.items()
        if outcome.is_free and key in reached
    }
    rules = []
    for owner, rule, visits in visited:
        then = rule["then"]
        names = list(map(str, then if isinstance(then, Fields) else [then]))
        before = dict(
            zip(names, parameters.given[parameters.outcomes[id(then)].places].tolist(), strict=True)
        )
        after = dict(zip(names, map(float, new[id(then)]), strict=True)) if id(then) in new else before
        line = (
            rule.line if "line" in vars(rule) else then.line
        )  # an outcome that stands alone is no rule of the file
        rules.append(FittedRule(line, owner, _when(rule), visits, visits >= _REACHED, before, after))
    changes = [
        change
        for key, some in new.items()
        if isinstance(then := parameters.outcomes[key].then, Fields)
        for change in zip(then.values(), some, strict=True)
    ]
    return sorted(rules, key=lambda rule: rule.line), changes


def _when(rule: Fields) -> str:
    conditions = ((name, *condition_names(wanted)) for name, wanted in rule.get("when", {}).items())
    return ", ".join(
        f"{name}{'!=' if negated else '='}{'|'.join(values)}" for name, values, negated in conditions
    )


def _doubts(
    parameters: Parameters, tracks: Tracks, unused: list[str], estimate: Estimate, judged: HeldOut | None
) -> Iterator[str]:
    model = parameters.model
    if unused:
        yield f"these columns name nothing in the model, and were ignored: {', '.join(unused)}"
    is_empty = (tracks.cells == UNKNOWN).all(axis=0)
    is_empty[0] &= len(model.actions) > 1
    if empty := [name for name, lacks in zip(column_names(model), is_empty, strict=True) if lacks]:
        yield (
            f"no row gives {', '.join(empty)}. What depends on that is inferred through the other columns, "
            "and leans on the model's own numbers"
        )
    for outcome in parameters.outcomes.values():
        if not outcome.is_free and np.count_nonzero(parameters.given[outcome.places]) > 1:
            yield f"line {outcome.then.line} shares a number through an alias, so it was not fitted; write it out"
    if not estimate.has_converged:
        yield f"the numbers were still moving after {3 * MAX_ROUNDS} passes; label more cells, or raise --prior"
    if judged is None:
        yield "no track could be held out, so the fit was not judged; give more tracks, or --held-out"
    elif judged.after < judged.before - 2 * (judged.error or 0):
        yield "the fitted model predicts the held-out tracks worse than the old one; give more tracks, or raise --prior"
