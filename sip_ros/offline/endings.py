"""How a hold ended, and whether what the vehicle feared was there. Its later beliefs are the only evidence."""

from collections.abc import Hashable, Mapping, Sequence

from sip_ros.arrays import Floats
from sip_ros.explain.explainer import Answer
from sip_ros.explain.vehicle.answer import Cause, Fact
from sip_ros.explain.vehicle.details import fact, firmly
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
    now = [(one, _chance(one, after)) for one in peak.vehicle.facts or last.vehicle.facts]
    if gone := [one.instance for one, chance in now if chance is None]:
        return f"It ended when {gone[0]} had no more beliefs."
    if not now:
        return "The planner ended it."
    one, chance = min(((one, chance or 0.0) for one, chance in now), key=lambda pair: pair[1])
    told = firmly(chance)
    if (peak if peak.vehicle.facts else last).vehicle.cause is Cause.DOUBT:
        if chance >= _SURE:
            return f"It ended once it believed that {one.words} ({told})."
        return f"It ended without being sure that {one.words} ({told})."
    if chance >= _SURE:
        return f"It ended while it still believed that {one.words} ({told})."
    return f"It ended when its belief that {one.words} was down to {told}."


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


def _chance(one: Fact, tick: Tick) -> float | None:
    for entry in tick.entries:
        if entry.instance == one.instance and entry.results is not None:
            for at, feature in enumerate(entry.results.words(entry.row).hidden):
                if feature.name == one.feature and one.value in feature.values:
                    return float(marginals(entry)[at, feature.values.index(one.value)])
    return None


def _feature(entry: Entry, one: Fact) -> tuple[int, Feature]:
    assert entry.results is not None
    return next(
        pair for pair in enumerate(entry.results.words(entry.row).hidden) if pair[1].name == one.feature
    )
