"""What the vehicle's answer needs of planning cycles. The users of one cycle share one decision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.plans.live.cycle import PlanningCycle
from sip_ros.explain.vehicle.stance import Cases, Stance, distinct


class Placed(NamedTuple):
    """A cycle in a batch."""

    cycle: PlanningCycle
    rows: Ints
    users: Ints  # of each of those rows
    actions: Ints  # of each of its plans


class CycleStance(Stance):
    def __init__(self, placed: Sequence[Placed], rows: int, actions: int) -> None:
        self._placed, self._of_row = placed, np.zeros(rows, np.int64)
        self.cautions = cautions = distinct(rows, actions)
        levels, ordinary, can_hold = cautions.levels, cautions.ordinary, cautions.can_hold
        for number, (cycle, its_rows, users, its_actions) in enumerate(placed):
            self._of_row[its_rows] = number
            can_hold[its_rows] = np.isin(users, cycle.players)
            if cycle.caution is not None:
                levels[its_rows] = cycle.caution.max()  # a plan that is not on offer releases nothing
                levels[its_rows[:, None], its_actions] = cycle.caution
                ordinary[its_rows] = cycle.caution[cycle.joint.choices].min()

    def informed(self, rows: Ints) -> Floats:
        chances = np.zeros((len(rows), self.cautions.levels.shape[1]))
        for into, number in zip(chances, self._of_row[rows].tolist(), strict=True):
            into[self._placed[number].actions] = self._placed[number].cycle.informed
        return chances

    def cases(self, row: int) -> Cases:
        cycle, _, _, actions = self._placed[self._of_row[row]]
        told: Cases = cycle.told
        return told._replace(action=actions.astype(np.int32)[told.action])

    def sharers(self, row: int) -> tuple[int, ...]:
        cycle, rows, users, _ = self._placed[self._of_row[row]]
        row_of = dict(zip(users.tolist(), rows.tolist(), strict=True))
        return tuple(row_of.get(player, row) for player in cycle.players)
