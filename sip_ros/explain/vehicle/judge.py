"""From all the instances at one moment to the vehicle's action, its holders and the cause."""

import math
from collections.abc import Sequence
from functools import partial

from sip_ros.explain.influence.what_if import LEAST_CHANCE
from sip_ros.explain.vehicle import details
from sip_ros.explain.vehicle.answer import Cause, VehicleAnswer
from sip_ros.explain.vehicle.demands import Actor, Silence

_ROUNDING = 1e-6  # of float32 chances: a belief of exactly 15% is doubt


def judge(actors: Sequence[Actor], silences: Sequence[Silence] = (), is_heard: bool = True) -> VehicleAnswer:
    """`is_heard` says that some instance has a usable belief, whether or not it acts."""
    binding = [actor for actor in actors if actor.binding]
    deciding = binding or actors
    leader, caution = _most_cautious(deciding)
    ordinary, unranked, asking, overruled = -math.inf, [], [], []
    for actor in actors:
        _, _, demands, row = actor
        if (level := demands.ordinary[row]) != level:
            unranked.append(actor)
            continue
        if level > ordinary:
            ordinary = level
        if (asked := demands.asked_caution[row]) >= caution:
            asking.append(actor)
            if asked > caution > -math.inf:
                overruled.append(actor)

    is_held = caution > ordinary
    holders = asking if is_held else []
    if unranked:
        hesitant = [each for each in unranked if (each.binding or not binding) and each.holds_back]
        if leader and is_held:
            holders += [each for each in unranked if each in hesitant or _asks_for(each, leader.action)]
        elif hesitant:
            holders, leader = hesitant, hesitant[0]

    action = leader.action if leader else ""
    if holders and leader:
        chances = (holder.demands.released(caution)[1][holder.row] for holder in holders)
        cause = Cause.BELIEF if any(chance < LEAST_CHANCE - _ROUNDING for chance in chances) else Cause.DOUBT
        hold = details.Holding(leader, caution, actors, holders, overruled)
        describe = partial(details.of_doubt if cause is Cause.DOUBT else details.of_belief, hold)
    elif missed := silences and [s for s in silences if is_held or _is_missed(s, bool(binding), is_heard)]:
        cause, describe, action = (
            Cause.NO_INPUT,
            partial(details.of_silence, missed if is_heard else silences),
            action * is_held,
        )
    elif is_held and leader:
        cause, describe = Cause.PLANNER, partial(details.of_planner, leader, caution, actors)
    else:
        cause, describe = Cause.NONE, partial(details.of_no_hold, leader, overruled, is_heard)
    silent = [
        each for each in silences if each.decisive or not each.may_have_ended or cause is Cause.NO_INPUT
    ]
    return VehicleAnswer(
        describe, action, cause, actors, holders, _names(holders), _names(overruled), _names(silent)
    )


def _most_cautious(actors: Sequence[Actor]) -> tuple[Actor | None, float]:
    """Of actions that are one, the most cautious name leads. The caution is −∞ where no action has any."""
    leader, most = actors[0] if actors else None, -math.inf
    for actor in actors:
        caution = actor.demands.named_caution[actor.row]
        if caution > most or (leader and caution == most and _outranks(actor, leader)):
            leader, most = actor, caution
    return leader, most


def _outranks(actor: Actor, other: Actor) -> bool:
    if actor.demands is other.demands and actor.demands.named[actor.row] == other.demands.named[other.row]:
        return False
    return actor.words.caution.get(actor.action, -math.inf) > other.words.caution.get(other.action, -math.inf)


def _asks_for(actor: Actor, action: str) -> bool:
    return actor.action == action and actor.demands.asked[actor.row] == actor.demands.named[actor.row]


def _is_missed(silence: Silence, is_bound: bool, is_heard: bool) -> bool:
    """Whether the vehicle may be held for all that the others show."""
    return (silence.decisive and not is_bound) or not (is_heard or silence.may_have_ended)


def _names(instances: Sequence[Actor] | Sequence[Silence]) -> tuple[str, ...]:
    return tuple([each[0] for each in instances]) if instances else ()
