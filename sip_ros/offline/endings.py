"""How a hold ended, and whether what the vehicle feared was there. Its later beliefs are the only evidence."""

from collections.abc import Hashable, Mapping, Sequence

from sip_ros.arrays import Floats
from sip_ros.explain.explainer import Answer
from sip_ros.explain.vehicle.answer import Cause, Fact
from sip_ros.explain.vehicle.details import BELIEVED, fact, firmly
from sip_ros.model.factored import Feature
from sip_ros.offline.jumps import Surprise, marginals
from sip_ros.service.entry import Entry, Tick

_SURE = 0.9


def ending(
    peak: Tick,
    last: Tick,
    after: Tick | None,
    firmest: Mapping[Hashable, Floats],
    surprises: Sequence[Surprise],
) -> str:
    """`firmest` has the greatest chance of each value during the hold, by `values_of`."""
    sentences = [_release(peak, last, after)]
    if (
        peak.vehicle.cause is Cause.NO_INPUT
        and last.vehicle.cause is not Cause.NO_INPUT
        and last.time > peak.time
    ):
        sentences.insert(0, "Usable beliefs came back.")
    if surprises:
        sentences.append("It may have been a ghost track, or the model may be wrong.")
    elif peak.vehicle.cause is Cause.DOUBT:
        sentences.append(_fear(peak, firmest))
    return " ".join(sentences)


def values_of(instance: str, answer: Answer, row: int) -> Hashable:
    """The same for rows whose marginals are of the same things. A road user's modes may change."""
    own = answer.words
    return instance, answer.columns.outline.name, own and own(row).hidden[0].values


def _release(peak: Tick, last: Tick, after: Tick | None) -> str:
    if after is None:
        return "It was still held when the recording ended."
    if last.vehicle.cause is Cause.NO_INPUT:
        usable = {entry.instance for entry in after.entries if entry.results is not None}
        return f"Usable beliefs {'came' if usable & set(last.vehicle.silent) else 'did not come'} back."
    if last.vehicle.cause is Cause.PLANNER:
        return "The planner ended it."
    then = peak.vehicle.facts or last.vehicle.facts
    now = [(one, found) for one in then if (found := _later(one, after))]
    if gone := [one.instance for one in then if one not in dict(now)]:
        return f"It ended when {gone[0]} had no more beliefs."
    if not now:
        return "The planner ended it."
    is_doubt = (peak if peak.vehicle.facts else last).vehicle.cause is Cause.DOUBT
    return changed(*min(now, key=lambda pair: pair[1].chance), is_doubt)


def changed(one: Fact, later: Fact, is_doubt: bool) -> str:
    """What became of the fact that a hold was about."""
    chance, words = later.chance, later.words
    claim = f"{words} ({firmly(chance)})"
    if chance >= _SURE:
        return f"It ended {'once it' if is_doubt or one.chance < BELIEVED else 'while it still'} believed that {claim}."
    if is_doubt and chance > 1 - _SURE:
        return f"It ended without being sure that {claim}."
    moved = "down to" if chance < one.chance else "at"
    return f"It ended when its belief that {words} was {moved} {firmly(chance)}."


def _fear(peak: Tick, firmest: Mapping[Hashable, Floats]) -> str:
    """The facts of a doubt are those that would release it, so any other value of theirs is feared."""
    for hoped in peak.vehicle.facts:
        entry = next(entry for entry in peak.entries if entry.instance == hoped.instance)
        at, feature = _feature(entry, hoped)
        assert entry.results is not None
        chances = firmest.get(values_of(entry.instance, entry.results.answer, entry.row), marginals(entry))[
            at
        ].tolist()
        others = [(chances[k], k) for k, value in enumerate(feature.values) if value != hoped.value]
        chance, value = max(others, default=(0.0, 0))
        if chance >= _SURE:
            words = fact(entry.instance, feature, value, chance).words
            return f"Its fear was borne out: for a time it believed that {words} ({firmly(chance)})."
    return "What it feared was never confirmed."


def _later(one: Fact, tick: Tick) -> Fact | None:
    for entry in tick.entries:
        if entry.instance == one.instance and entry.results is not None:
            for at, feature in enumerate(entry.results.words(entry.row).hidden):
                if feature.name == one.feature and one.value in feature.values:
                    value = feature.values.index(one.value)
                    return fact(one.instance, feature, value, marginals(entry).item(at, value))
    return None


def _feature(entry: Entry, one: Fact) -> tuple[int, Feature]:
    assert entry.results is not None
    return next(
        pair for pair in enumerate(entry.results.words(entry.row).hidden) if pair[1].name == one.feature
    )
