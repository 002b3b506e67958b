"""The release, its shares, the facts and the sentence, for each cause."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags
from sip_ros.explain.forms.keys import ASSUMED
from sip_ros.explain.vehicle.answer import NO_BELIEFS, Details, Fact
from sip_ros.explain.vehicle.demands import (
    ASKED_CAUTION,
    ASSUMED_JOINT,
    NAMED_CAUTION,
    Actor,
    Demands,
    Silence,
)
from sip_ros.explain.vehicle.facts import Named, fewest_believed, fewest_releasing
from sip_ros.explain.vehicle.release import release_chances, release_shares
from sip_ros.explain.vehicle.stance import Cases
from sip_ros.explain.vehicle.verdicts import HOLDS, OVERRULED, Verdict
from sip_ros.model import wording
from sip_ros.model.factored import Feature

BELIEVED = 0.499  # the least chance of what is said to be believed: a half, less rounding
_listed = partial(wording.listed, most=3)  # facts or instances in one sentence


class _Decision(NamedTuple):
    """One holder, or several that share a decision."""

    holder: Actor
    caution: float  # the vehicle's
    sharers: list[tuple[Actor, int]]  # for each player, its instance and its row; empty for one holder

    def player(self, features: Sequence[int], player: int) -> tuple[Actor, Feature]:
        actor, row = self.sharers[player] if self.sharers else (self.holder, self.holder.row)
        return actor, actor.demands.words(row).hidden[features[player]]

    def facts(self, fewest: Callable[[Cases, Flags], Named], least: float = 0.0) -> tuple[Named, list[Fact]]:
        """One with less than the `least` chance only *may be*."""
        cases = self.holder.demands.stance.cases(self.holder.row)
        named, found = fewest(cases, self.holder.releases(self.caution)), []
        for player, value, chance in named.values:
            actor, feature = self.player(cases.features, player)
            objects = (
                each.object_id for each in actor.demands.anchors(actor.row) if each.feature == feature.name
            )
            verb = "may be" if chance < least else "is"
            found.append(fact(actor.instance, feature, value, chance, next(objects, ""), verb))
        return named, found


def fact(
    instance: str, feature: Feature, value: int, chance: float, object_id: str = "", verb: str = "is"
) -> Fact:
    words = f"{wording.label(feature)} {verb} {wording.phrase(feature, value)}"
    return Fact(instance, feature.name, feature.values[value], min(chance, 1.0), words, object_id)


def firmly(chance: float) -> str:
    """As a percentage, without the rounding of float32 sums."""
    return wording.percent(round(float(chance), 5))


def of_doubt(verdict: Verdict) -> Details:
    decisions = _decisions(verdict)
    named, needs = zip(*[each.facts(fewest_releasing) for each in decisions], strict=True)
    facts = [one for some in needs for one in some]
    then = [(each.holder, some.action) for each, some in zip(decisions, named, strict=True)]
    # A planner's other road users would follow the decision that they share with its holders.
    held = set(verdict.holders)
    others = (each for each in verdict.actors() if each.instance not in held)
    then += [(each, each.asked) for each in others if each.number(ASKED_CAUTION) != -math.inf]
    # Instances that watch one object may need the same facts, which are then said once, with the least chance.
    distinct = list({_subject(each): each for each in reversed(facts)}.values())[::-1]
    chances: dict[frozenset[tuple[str, str]], float] = {}
    for need, some in zip(needs, named, strict=True):
        subjects = frozenset(map(_subject, need))
        chances[subjects] = min(some.chance, chances.get(subjects, 1.0))
    those = {1: "that", 2: "both"}.get(len(distinct), "all that")
    text = (
        f"{_doing(verdict.leader)}: unsure whether {_claims(distinct)}. If it knew {those} "
        f"({wording.percent(math.prod(chances.values()))} likely), it would {_firmest(then)}."
    )
    if len({each.instance for each in distinct}) > 1:
        text += " Knowing about one would not help."
    return _details(verdict, decisions, text, facts)


def of_belief(verdict: Verdict) -> Details:
    decisions = _decisions(verdict)
    _, facts = min(decisions, key=lambda each: each.holder.chance).facts(fewest_believed, BELIEVED)
    claims = _listed([f"{each.words} ({firmly(each.chance)})" for each in facts])
    return _details(verdict, decisions, f"{_doing(verdict.leader)}: it believes that {claims}.", facts)


def of_planner(verdict: Verdict) -> Details:
    actors = verdict.actors()
    asked = _firmest([(each, each.asked) for each in actors])
    models = "its models ask" if len(actors) > 1 else "its model asks"
    tie = " The two are too close to call." * any(each.nearly_asks(verdict.caution) for each in actors)
    return Details(f"{_doing(verdict.leader)}, though {models} only to {asked}.{tie}")


def of_silence(silences: Sequence[Silence], verdict: Verdict) -> Details:
    first = max(silences, key=lambda each: (each.decisive, each.seconds))
    names = [each.instance for each in silences if each.fault == first.fault and each is not first]
    who = _listed([first.instance, *names])
    if first.fault:
        return Details(f"Cannot tell: the beliefs of {who} are of no use ({first.fault}).")
    return Details(f"Cannot tell: no belief from {who} for {max(round(first.seconds), 1)} s.")


def of_no_beliefs(verdict: Verdict) -> Details:
    return Details(NO_BELIEFS.text)


def of_no_hold(verdict: Verdict) -> Details:
    if (leader := verdict.leader) is None:
        return Details("Nothing holds it back: there is no decision to make here.")
    if not leader.action:
        return Details(f"Cannot tell: {leader.instance} names an action that its model does not have.")
    if not leader.is_ranked:
        return Details(f"{_doing(leader)}, not from doubt. Other causes need a `caution` in its model.")
    is_least = leader.number(NAMED_CAUTION) <= min(leader.words.caution.values(), default=math.inf)
    rest = ". Nothing holds it back." if is_least else ", as is usual here."
    overruling = _overruling(verdict)
    return Details(f"{_doing(leader)}{'.' if overruling else rest}{overruling}")


def _decisions(verdict: Verdict) -> list[_Decision]:
    """A sentence may need only one of them, so their cases are left for later."""
    decisions, taken, caution = [], set[tuple[Demands, int]](), verdict.caution
    for holder in verdict.actors(HOLDS):
        (_, demands, row, _), sharers = holder, []
        if rows := demands.stance.sharers(row):
            if (demands, row) in taken:
                continue
            taken.update((demands, other) for other in rows)
            actors = {each.row: each for each in verdict.actors() if each.demands is demands}
            sharers = [(actors.get(other, holder), other) for other in rows]
        decisions.append(tuple.__new__(_Decision, (holder, caution, sharers)))
    return decisions


def _details(verdict: Verdict, decisions: list[_Decision], text: str, facts: list[Fact]) -> Details:
    release = min(math.prod([each.holder.chance for each in decisions]), 1.0)
    assumed = any(demands.table.item(row, ASSUMED_JOINT) for (_, demands, row, _), _, _ in decisions)
    text += _overruling(verdict) + f" {ASSUMED}" * assumed
    return Details(text, release, tuple(facts), partial(_shares, decisions), assumed)


def _shares(decisions: list[_Decision]) -> dict[str, dict[str, float]]:
    together: dict[Demands, list[int]] = {}
    for number, each in enumerate(decisions):
        together.setdefault(each.holder.demands, []).append(number)
    games, chances, first = [], [], 0
    players: list[tuple[Sequence[int], int]] = [((), 0)] * len(decisions)  # and where their shares start
    for demands, numbers in together.items():
        rows, waiting = np.array([decisions[number].holder.row for number in numbers]), iter(numbers)
        for features, game, told in demands.stance.by_subset(rows):
            games.append(game)
            chances.append(release_chances(told, demands.table, rows, decisions[0].caution))
            for number in islice(waiting, len(told)):
                players[number], first = (features, first), first + len(features)
            rows = rows[len(told) :]
    found, shares = release_shares(games, chances).tolist(), dict[str, dict[str, float]]()
    for each, (playing, first) in zip(decisions, players, strict=True):
        for player in range(len(playing)):
            actor, feature = each.player(playing, player)
            shares.setdefault(actor.instance, {})[feature.name] = found[first + player]
    return shares


def _subject(fact: Fact) -> tuple[str, str]:
    return fact.words, fact.object_id or fact.instance


def _claims(facts: Sequence[Fact]) -> str:
    """With the instances, where there are several that the words do not name."""
    are_named = all("/" in each.instance and each.instance.rpartition("/")[2] in each.words for each in facts)
    if are_named or len({each.instance for each in facts}) == 1:
        return _listed([each.words for each in facts])
    about: dict[str, list[str]] = {}
    for each in facts:
        about.setdefault(each.words, []).append(each.instance)
    counts = {words: f", in {len(names)} cases" * (len(names) > 1) for words, names in about.items()}
    return _listed([f"{words}{counts[words]} ({_listed(names)})" for words, names in about.items()])


def _overruling(verdict: Verdict) -> str:
    if not (overruled := verdict.actors(OVERRULED)):
        return ""
    firmest = max(overruled, key=lambda each: each.demands.table.item(each.row, ASKED_CAUTION))
    asked = wording.verb(firmest.words, firmest.asked)
    asks = "ask" if len(overruled) > 1 else "asks"
    return f" It overrules {_listed([each.instance for each in overruled])}, which {asks} to {asked}."


def _firmest(actions: Sequence[tuple[Actor, int]]) -> str:
    """The most cautious of these actions, as a verb."""

    def caution(pair: tuple[Actor, int]) -> float:
        level: float = pair[0].levels.item(pair[1])
        return -math.inf if math.isnan(level) else level

    actor, action = max(actions, key=caution)
    return wording.verb(actor.words, action)


def _doing(leader: Actor | None) -> str:
    assert leader is not None
    return wording.capitalised(wording.doing(leader.words, leader.named))
