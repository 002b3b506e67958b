"""The `Explainer` of a planner that scores plans."""

import math
from collections import defaultdict
from functools import cache
from itertools import count

import numpy as np

from sip_ros.arrays import Floats, Ints, Singles
from sip_ros.explain import shares
from sip_ros.explain.explainer import OWN_ACTION, Answer
from sip_ros.explain.influence.what_if import Outcomes
from sip_ros.explain.plans.checks import MOST_VALUES
from sip_ros.explain.plans.live.cycle import PlanningCycle
from sip_ros.explain.plans.live.stance import CycleStance, Placed
from sip_ros.explain.plans.result import PROBE, feature_of, words_of
from sip_ros.explain.plans.valuation import game_of
from sip_ros.explain.result import Columns, Explanation
from sip_ros.model.factored import Feature, Model
from sip_ros.tables.packed import Outline

FEATURE = "future"
# A planner's costs have no natural unit for a softmax, so its policy is taken as ε-smooth, with ε = 0.1.
_BITS_PER_CHANGE = math.log2(0.9 / 0.1)
_TICKETS = count()


class CycleAnswer(Answer):
    __slots__ = ("placed",)
    placed: list[Placed]


class PlansExplainer:
    """Its actions are all the plans that the planner has offered. An input is the ticket of one user of a cycle."""

    model_hash, input_size, remembers, predictor = "", 1, False, None
    features: tuple[str, ...] = (FEATURE,)

    def __init__(self, name: str, actions: tuple[str, ...] = ()) -> None:
        self.name, self.actions = name, actions
        self.words = words_of(actions, [Feature(FEATURE, ("as predicted",), (), label="the road user")], name)
        self._places = {plan: place for place, plan in enumerate(actions)}
        self._columns = Columns.of(Outline(name, "", 1.0, actions, self.features, ()), game_of(1), PROBE)
        self._waiting: dict[float, tuple[PlanningCycle, int]] = {}

    def knows(self, cycle: PlanningCycle) -> bool:
        return all(plan in self._places for plan in cycle.plans)

    def ticket(self, cycle: PlanningCycle, user: int) -> Floats:
        """The input for the next `step`."""
        self._waiting[ticket := float(next(_TICKETS))] = cycle, user
        return np.array([ticket])

    def resolve(self, probe: str | None = None) -> str:
        """Whichever is asked for: a planner has no later steps on which to be told."""
        return PROBE

    def start(self, count: int) -> Singles:
        return np.zeros((count, 0), np.float32)

    def step(self, states: Singles, inputs: Floats, actions: Ints, probe: str, /, *, floor: float) -> Answer:
        parts, self._waiting = [self._waiting[ticket] for ticket in inputs[:, 0].tolist()], {}
        rows_of: dict[PlanningCycle, list[int]] = defaultdict(list)
        for row, (cycle, _) in enumerate(parts):
            rows_of[cycle].append(row)
        users, columns = np.array([user for _, user in parts]), self._columns
        placed = [
            Placed(cycle, np.array(rows), users[rows], np.array([self._places[plan] for plan in cycle.plans]))
            for cycle, rows in rows_of.items()
        ]
        found = Explanation(columns, np.zeros((len(parts), columns.subsets.stop)))
        outcomes = Outcomes.blank(len(parts), columns.game, MOST_VALUES)
        for one in placed:
            self._fill(one, floor, found.rows, outcomes)
        best = found.action_index
        taken = np.where(actions < 0, best, actions)
        kept = (outcomes.chance[:, 0] * (outcomes.choice[:, 0] == taken[:, None])).sum(axis=1)
        outcomes.shift[:, 0] = (
            (kept - (taken == best)) * (found.total > 0) * ((actions >= 0) | (actions == OWN_ACTION))
        )
        outcomes.influence[:, 1] = outcomes.shares[:, 0] = 0.0 - _BITS_PER_CHANGE * outcomes.shift[:, 0]
        answer = CycleAnswer(found, taken, outcomes, states)
        answer.placed, answer.words = placed, cache(lambda row: self._words(*parts[row]))
        return answer

    def stance(self, inputs: Floats, answer: Answer, /) -> CycleStance:
        assert isinstance(answer, CycleAnswer)
        return CycleStance(answer.placed, len(inputs), len(self.actions))

    def describe_fault(self, row: Floats, /) -> str:
        return f"{self.name!r} is a planner that scores plans, and has no states"

    def examples(self) -> list[Floats]:
        return []

    def elaborate(self, row: Floats, found: Explanation) -> tuple[str, str]:
        return "", ""

    def _fill(self, placed: Placed, floor: float, out: Floats, outcomes: Outcomes) -> None:
        """A user's row has the cycle's numbers, but its own share as the total."""
        (cycle, rows, users, actions), columns = placed, self._columns
        found = cycle.found.with_floor(floor)
        row = np.zeros(out.shape[1])
        row[: shares.SHARES], row[columns.q] = found.rows[: shares.SHARES], found.q.min()
        row[columns.q][actions] = found.q
        row[shares.ACTION] = outcomes.likely[rows] = actions[found.action_index]
        out[rows] = row
        if not cycle.users:
            out[rows, shares.TOTAL] = 0.0
            return
        out[rows[:, None], [shares.TOTAL, columns.shares.start, columns.subsets.start]] = found.shares[
            users, None
        ]
        out[rows, columns.opacity.start] = found.opacity[users]
        chances, choices = cycle.cases.chances[users], actions[cycle.cases.choices[users]]
        outcomes.chance[rows, 0, : chances.shape[1]] = chances
        outcomes.choice[rows, 0, : chances.shape[1]] = choices
        votes = np.zeros((len(rows), len(self.actions)))
        np.add.at(votes, (np.arange(len(rows))[:, None], choices), chances)
        outcomes.likely[rows, 0] = votes.argmax(axis=1)

    def _words(self, cycle: PlanningCycle, user: int) -> Model:
        features = self.words.features
        if cycle.users:
            features = (feature_of(FEATURE, cycle.users[user], cycle.cases.values[user]),)
        return words_of(self.actions, features, self.name, cycle.caution_by_name)
