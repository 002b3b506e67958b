"""From a moment's verdict, and the instances that have fallen silent, to the cause of a hold."""

from collections.abc import Sequence
from functools import partial

from sip_ros.explain.vehicle import details
from sip_ros.explain.vehicle.answer import Cause, VehicleAnswer
from sip_ros.explain.vehicle.demands import Silence
from sip_ros.explain.vehicle.verdicts import Verdict


def judge(verdict: Verdict, silences: Sequence[Silence] = (), is_heard: bool = True) -> VehicleAnswer:
    """`is_heard` says that some instance has a usable belief, whether or not it acts."""
    if verdict.holders:
        cause, describe = (
            (Cause.DOUBT, details.of_doubt) if verdict.is_doubt else (Cause.BELIEF, details.of_belief)
        )
    elif missed := [
        each for each in silences if verdict.is_held or _is_missed(each, verdict.is_bound, is_heard)
    ]:
        cause, describe = Cause.NO_INPUT, partial(details.of_silence, missed if is_heard else silences)
    elif verdict.is_held:
        cause, describe = Cause.PLANNER, details.of_planner
    else:
        cause, describe = Cause.NONE, details.of_no_hold if is_heard else details.of_no_beliefs
    silent = [
        each.instance
        for each in silences
        if each.decisive or not each.may_have_ended or cause is Cause.NO_INPUT
    ]
    return VehicleAnswer(describe, verdict, cause, tuple(silent))


def _is_missed(silence: Silence, is_bound: bool, is_heard: bool) -> bool:
    """Whether the vehicle may be held for all that the others show."""
    return (silence.decisive and not is_bound) or not (is_heard or silence.may_have_ended)
