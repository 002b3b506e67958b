"""Why an action is best, in the fewest terms that prove it. The same for an MDP's state and a POMDP's belief.

With λ[a, k] the occupancy of scenario k after action a, and x[k] its reward less its term's minimum,
Q(a) = H·Σ r_min + Σ_k x[k]·λ[a, k], where H is the discounted time. The first part is the same for all
actions, so every comparison is made on the second, which a shift of the rewards leaves alone.

The inputs are a few dozen numbers, on which plain lists are faster than arrays.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import inf
from operator import mul, sub
from typing import Literal, NamedTuple

from sip_ros.errors import InputError
from sip_ros.explain.words.why import WhyWords
from sip_ros.model import wording
from sip_ros.model.factored import Model
from sip_ros.solve.scenarios import Occupancies, Scenarios

Verdict = Literal["best", "tie", "only", "unproven", "unavailable"]


class Reason(NamedTuple):
    """A scenario: reward term `term` taking the value `reward`. `gain` is what it adds to the proof.

    Against a named action there is one per term: `gain` is the whole term's, and the scenario is the one
    that contributes most to it.
    """

    term: str
    reward: float
    occupancy: float
    undiscounted: float
    runner_up_occupancy: float
    gain: float


class Why(NamedTuple):
    """`terms` prove that `action` beats `runner_up`: the second-best action, or the one that it is compared with.

    `worth` is the value that they guarantee, which exceeds `runner_up_value`. There are terms only if the
    verdict is "best". The others are "tie", "only" (one action), "unproven" (the policy's action is not the
    best by its own evaluation) and "unavailable" (the tables hold no occupancies).
    """

    verdict: Verdict
    action: str
    value: float
    runner_up: str | None
    runner_up_value: float | None
    worth: float | None
    terms: tuple[Reason, ...]
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.lines)

    def to_json(self) -> dict[str, object]:
        fields = self._asdict() | {"terms": [reason._asdict() for reason in self.terms], "text": self.text}
        del fields["lines"]
        return fields


class Reasoner:
    """Turns occupancies into explanations, for one model."""

    def __init__(self, model: Model, scenarios: Scenarios) -> None:
        self._model, self._actions = model, model.actions
        self._sentences = WhyWords(model, scenarios)
        self._names = [model.rewards[term].name for term in scenarios.term]
        self._reward: list[float] = scenarios.reward.tolist()
        self._excess: list[float] = scenarios.excess.tolist()
        self._terms = [range(lo, hi) for lo, hi in pairwise(scenarios.first.tolist())]
        self._least = sum(self._reward[term.start] for term in self._terms)
        # Rewards measured from the usual one of their term; a term with none gets its origin per question.
        self._relative, self._unanchored = list(self._excess), []
        for term, usual in zip(self._terms, self._sentences.words.usual, strict=True):
            if usual is None:
                self._unanchored.append(term)
            else:
                self._relative[term.start : term.stop] = self._measured(term, usual)

    def why(
        self,
        counts: Occupancies,
        versus: str | None = None,
        *,
        brief: bool = False,
        action: int | None = None,
        doubt: float = 0.0,
    ) -> Why:
        """Explain `action`, by default the best. `brief` compares it with the best other move, like `versus`.

        An action that falls short of the best by no more than `doubt` is tied with it.
        """
        other, say = None if versus is None else action_number(self._model, versus), self._sentences
        base = self._least * sum(counts.discounted[0][: self._terms[0].stop]) if self._terms else 0.0
        q, slack = [sum(map(mul, row, self._excess)) for row in counts.discounted], counts.slack
        if len(q) == 1:
            return Why("only", self._actions[0], base + q[0], None, None, None, (), (say.only(),))
        if action is None:
            action = _first_best(q, slack)
        rival = _first_best([*q[:action], -inf, *q[action + 1 :]], slack)
        verdict, lines = self._judge(q, action, rival, slack, doubt)
        if other is not None and other != action:
            rival, brief = other, True
        elif brief and verdict == "best":
            rival = _best_other_move(q, action, counts)

        reasons: list[Reason] = []
        worth = None
        if q[action] - q[rival] <= slack:
            if verdict == "tie" and other is None and min(q) < q[action] - slack:
                worse = [value if value < q[action] - slack else -inf for value in q]
                lines += self._contrast(counts, action, _best_other_move(worse, action, counts))[2]
        elif brief:
            reasons, margin, more = self._contrast(counts, action, rival)
            worth, lines = base + q[rival] + margin, lines + more
        else:
            gains = list(map(mul, counts.discounted[action], self._excess))
            chosen, total = fewest(gains, q[rival], slack)
            reasons, worth = self._reasons(counts, action, rival, chosen, gains), base + total
            lines += say.templates(chosen, action, counts)
        name, other_name = self._actions[action], self._actions[rival]
        return Why(
            verdict, name, base + q[action], other_name, base + q[rival], worth, (*reasons,), (*lines,)
        )

    def unavailable(self, q: list[float], action: int, versus: str | None) -> Why:
        """What can be said from Q alone."""
        rival = max((other for other in range(len(q)) if other != action), key=q.__getitem__, default=None)
        if versus is not None:
            rival = action_number(self._model, versus)
        name, value = (None, None) if rival is None else (self._actions[rival], q[rival])
        lines = self._sentences.unavailable(action, len(self._reward))
        return Why("unavailable", self._actions[action], q[action], name, value, None, (), lines)

    def _judge(
        self, q: list[float], action: int, rival: int, slack: float, doubt: float
    ) -> tuple[Verdict, list[str]]:
        lead, say = q[action] - q[rival], self._sentences
        if lead > slack:
            return "best", [say.best(action)]
        if lead >= -slack:
            equals = [
                other for other, value in enumerate(q) if other != action and value >= q[action] - slack
            ]
            return "tie", [say.tie([action, *equals])]
        if lead >= -doubt:
            return "tie", [say.close(action, rival, doubt)]
        return "unproven", [say.unproven(action, rival, -lead)]

    def _contrast(
        self, counts: Occupancies, action: int, other: int
    ) -> tuple[list[Reason], float, list[str]]:
        """The fewest terms that outweigh all that favour `other`, their margin, and the sentences."""
        own, rival, slack = counts.discounted[action], counts.discounted[other], counts.slack
        # A term's occupancies add up to the same for both actions, so its gain does not depend on the origin
        # of its rewards. Only the split between its scenarios does, which decides the words.
        relative = list(self._relative) if self._unanchored else self._relative
        for term in self._unanchored:
            commonest = max(term, key=lambda k: round(own[k] + rival[k], 6))
            relative[term.start : term.stop] = self._measured(term, commonest)
        parts = list(map(mul, relative, map(sub, own, rival)))
        gains = [sum(parts[term.start : term.stop]) for term in self._terms]
        against = -sum([gain for gain in gains if gain < 0])
        chosen, total = fewest(gains, against, slack)

        inside = [k for t in chosen for k in self._terms[t] if parts[k]]
        losing = [k for k in inside if parts[k] < 0]
        needed = against - sum(map(parts.__getitem__, losing))
        pros = [inside[place] for place in fewest([parts[k] for k in inside], needed, slack)[0]]
        losing += [k for term, gain in zip(self._terms, gains, strict=True) if gain < -slack for k in term]
        cons = sorted([k for k in losing if parts[k] < -slack], key=parts.__getitem__)
        leading = {max(self._terms[t], key=lambda k: round(parts[k] / slack)): gains[t] for t in chosen}
        reasons = self._reasons(counts, action, other, leading, leading)
        return reasons, total - against, self._sentences.contrast(action, other, pros, cons, counts)

    def _measured(self, term: range, origin: int) -> list[float]:
        return [self._reward[k] - self._reward[origin] for k in term]

    def _reasons(
        self,
        counts: Occupancies,
        action: int,
        rival: int,
        scenarios: Iterable[int],
        gains: Sequence[float] | Mapping[int, float],
    ) -> list[Reason]:
        own, plain, others = counts.discounted[action], counts.plain[action], counts.discounted[rival]
        return [
            tuple.__new__(Reason, (self._names[k], self._reward[k], own[k], plain[k], others[k], gains[k]))
            for k in scenarios
        ]


def action_number(model: Model, action: str) -> int:
    if action not in model.actions:
        raise InputError(f"{model.name} has no action {action!r}; {wording.choices(action, model.actions)}")
    return model.actions.index(action)


def fewest(gains: Sequence[float], needed: float, slack: float) -> tuple[list[int], float]:
    """The places of the fewest gains that add up to more than `needed`, largest first, and their sum.

    `slack` is the rounding error: without it, scaling the rewards could reorder equal gains, or turn a sum
    that only equals `needed` into one that exceeds it.
    """
    chosen, total = [], 0.0
    places = [place for place, gain in enumerate(gains) if gain > 0]
    if len(places) > 1:
        places.sort(key=lambda place: -round(gains[place] / slack))
    for place in places:
        chosen.append(place)
        total += gains[place]
        if total > needed + slack:
            break
    return chosen, total


def _best_other_move(q: list[float], action: int, counts: Occupancies) -> int:
    """The best action that would take the vehicle somewhere else. If none would, the best of the others."""
    own = counts.moves[action]
    others = [value if move != own else -inf for value, move in zip(q, counts.moves, strict=True)]
    return _first_best(others if max(others) > -inf else [*q[:action], -inf, *q[action + 1 :]], counts.slack)


def _first_best(values: list[float], slack: float) -> int:
    place, bar = 0, max(values) - slack
    while values[place] < bar:
        place += 1
    return place
