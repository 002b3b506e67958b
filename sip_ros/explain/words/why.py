"""The sentences of an explanation: a proof's, after Khan, Poupart and Black (2009), and a comparison's.

Their figures are never discounted. What can happen only once gets its chance, and the rest its expected steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

from sip_ros.explain.words.scenarios import ScenarioWords
from sip_ros.model import wording
from sip_ros.model.factored import Model
from sip_ros.solve.scenarios import Occupancies, Scenarios

RARE = 0.1  # an expected count bounds the chance of any at all, and below this it says much the same
ALIKE = 1e-4  # counts that differ by less than this part are worded as equal
MOST_SENTENCES = 12
MOST_NAMED = 4  # in one list
MOST_CONCEDED = 2
_DIGITS = (*range(9), 0)


class WhyWords:
    def __init__(self, model: Model, scenarios: Scenarios) -> None:
        self.words = ScenarioWords(model, scenarios)
        self._term: list[int] = scenarios.term.tolist()
        self._first: list[int] = scenarios.first.tolist()
        self._verb = [wording.verb(model, action) for action in range(len(model.actions))]
        self._doing = [wording.doing(model, action) for action in range(len(model.actions))]
        self._name, self._avoided = cache(self.words.name), cache(self._penalties)

    def only(self) -> str:
        return f"The only action is to {self._verb[0]}, so there is no choice to explain."

    def best(self, action: int) -> str:
        return f"The best action is to {self._verb[action]}."

    def tie(self, actions: Sequence[int]) -> str:
        verbs = _some([f"to {self._verb[a]}" for a in actions[:MOST_NAMED]], len(actions), "to take {} more")
        return f"There is a tie: it is equally good {verbs}."

    def close(self, action: int, other: int, doubt: float) -> str:
        return (
            f"It is too close to call: to {self._verb[action]} and to {self._verb[other]} are equally good, "
            f"to within the error of the tables ({_figure(doubt)})."
        )

    def unproven(self, action: int, better: int, margin: float) -> str:
        return (
            f"The policy's action is to {self._verb[action]}, but that cannot be shown to be best: "
            f"to {self._verb[better]} and then follow the policy is worth {_figure(margin)} more."
        )

    def unavailable(self, action: int, scenarios: int) -> tuple[str, ...]:
        return (
            f"The policy's action is to {self._verb[action]}.",
            f"These tables cannot say why: they were built without the occupancies of the {scenarios:,} "
            "reward values, which are left out where they would take too long or too much room.",
            "Build with more --time, or use fewer distinct rewards.",
        )

    def templates(self, chosen: list[int], action: int, counts: Occupancies) -> list[str]:
        """A sentence per scenario."""
        lines, spoken = [], set()
        for scenario in chosen[:MOST_SENTENCES]:
            term = self._term[scenario]
            worst, usual, penalties = self._first[term], self.words.usual[term], self._avoided(scenario)
            if penalties:  # the more of their absence, the fewer of them
                line = _template(penalties, slice(worst, scenario), -1, action, counts)
            else:
                line = _template(self._name(scenario), slice(scenario, scenario + 1), 1, action, counts)
                if usual is not None and scenario <= usual and term not in spoken:
                    line += f" Those steps are free of {self._name(worst)}."
            if usual is not None and scenario <= usual:
                spoken.add(term)
            lines.append(line)
        if len(chosen) > MOST_SENTENCES:
            lines.append(f"The proof needs {len(chosen) - MOST_SENTENCES:,} smaller scenarios as well.")
        return [*lines, _window(counts)]

    def contrast(
        self, action: int, other: int, pros: list[int], cons: list[int], counts: Occupancies
    ) -> list[str]:
        """Why `action` beats `other`, given the scenarios in which each does better."""
        doing, smaller = self._doing[action], "has {} smaller advantage{}"
        gains = [self._difference(scenario, action, other, counts) for scenario in pros[:MOST_NAMED]]
        case = _some(gains, len(pros), smaller) if pros else "is better only by a hair"
        lines = [f"Why not {self._verb[other]}? {wording.capitalised(doing)} {case}."]
        if cons:
            losses = [self._difference(scenario, other, action, counts) for scenario in cons[:MOST_CONCEDED]]
            case = _some(losses, len(cons), smaller)
            lines.append(f"On balance that outweighs the case for {self._doing[other]}, which {case}.")
        return [*lines, _window(counts)]

    def _penalties(self, scenario: int) -> str:
        """What the scenario is the absence of; empty if it is more than that."""
        term = self._term[scenario]
        worst, top = self._first[term], self._first[term + 1] - 1
        if not scenario == top == self.words.usual[term] or self.words.is_said(scenario):
            return ""
        named = [self._name(penalty) for penalty in range(worst, min(scenario, worst + MOST_NAMED))]
        return _some(named, scenario - worst, "{} lesser cost{}", "or")

    def _difference(self, scenario: int, action: int, other: int, counts: Occupancies) -> str:
        own, rival = counts.discounted[action][scenario], counts.discounted[other][scenario]
        own_plain, rival_plain = counts.plain[action][scenario], counts.plain[other][scenario]
        name = self._name(scenario)
        if (own_plain - rival_plain) / (own - rival) < 0.1:  # it differs in when, not in how often
            return f"leads sooner to {name}" if own > rival else f"puts off {name}"
        once = counts.once[scenario]
        is_chance = once or max(own_plain, rival_plain) < RARE
        show = partial(_chance, once) if is_chance else _steps
        if own_plain == 0 and own <= counts.blur:
            amount = (
                f"a chance of {show(rival_plain)}" if is_chance else f"{show(rival_plain)} steps on average"
            )
            return f"avoids {name} (otherwise {amount})"
        for digits in _DIGITS:  # the fewest that tell them apart
            if (first := show(own_plain, digits)) != (second := show(rival_plain, digits)):
                break
        if once:
            return f"makes {name} {'more' if own > rival else 'less'} likely ({first}, against {second})"
        figures = f"a chance of {first}" if is_chance else f"{first} steps on average"
        return f"leads {'more' if own > rival else 'less'} often to {name} ({figures}, against {second})"


def shortfall(loss: float) -> str:
    return f"These figures are of a plan that is worth {_figure(loss)} less than the best that was found."


def _some(parts: list[str], total: int, rest: str, conjunction: str = "and") -> str:
    """`rest` stands for those that are not named. It takes their number, and the ending of a plural."""
    if total == len(parts) == 1:
        return parts[0]
    more = total - len(parts)
    return wording.listed(
        [*parts, rest.format(f"{more:,}", "s" * (more > 1))] if more else parts, conjunction
    )


def _template(name: str, scenarios: slice, wanted: int, action: int, counts: Occupancies) -> str:
    """How often the action leads to these scenarios, of which more is better if `wanted` is 1, and worse if −1."""

    def standing(rows: list[list[float]]) -> int:
        """Against the best of the other actions: 1 if it is better, 0 if as good, and −1 if worse."""
        sums = [wanted * sum(row[scenarios]) for row in rows]
        own, best = sums.pop(action), max(sums)
        return 0 if abs(own - best) <= ALIKE * max(abs(own), abs(best)) else 1 if own > best else -1

    count, rank = sum(counts.plain[action][scenarios]), standing(counts.plain)
    if wanted < 0 and count == 0 and sum(counts.discounted[action][scenarios]) <= counts.blur:
        return f"It avoids {name} altogether{', which no other action does' if rank > 0 else ''}."
    once = counts.once[scenarios] == [True]
    if once or count < RARE:
        line, words = f"The chance of {name} is {_chance(once, count)}", ("lower", "low", "higher", "high")
    else:
        counted = name if name.startswith("steps ") else f"steps of {name}"
        line, words = f"It expects {_steps(count)} {counted}", ("fewer", "few", "more", "many")
    beyond, level = words[2:] if wanted > 0 else words[:2]
    if rank > 0:
        return f"{line}, {beyond} than with any other action."
    if rank == 0 and standing(counts.discounted) > 0:
        return f"{line}, and that comes {'sooner' if wanted > 0 else 'later'} than with any other action."
    return f"{line}, as {level} as with any other action." if rank == 0 else f"{line}."


def _window(counts: Occupancies) -> str:
    return (
        f"Figures cover the next {counts.steps:,} steps." if counts.steps > 1 else "Figures cover this step."
    )


def _chance(once: bool, count: float, digits: int = 0) -> str:
    """A sure thing may fall short of 1 by the rounding of its sum."""
    figure = wording.percent(count if count < 1 - 1e-6 else 1, digits)
    return figure if once or not figure[0].isdigit() or count == 0 else f"up to {figure}"


def _steps(count: float, digits: int = 0) -> str:
    if 0 < count < 0.01:
        return "under 0.01"
    return f"{count:,.{digits + (0 < count < 10) + (0 < count < 0.1)}f}"


def _figure(number: float) -> str:
    return f"{number:.2f}" if number >= 0.1 else f"{number:.2g}"
