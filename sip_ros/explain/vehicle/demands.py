"""What each belief of a batch asks of the vehicle, in the form in which a tick reads it."""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from sip_ros.arrays import Flags, Floats, Indices, Ints
from sip_ros.explain import shares
from sip_ros.explain.explainer import Answer
from sip_ros.explain.vehicle.stance import Stance
from sip_ros.jit import kernel
from sip_ros.model.factored import Model

# A belief's row. Actions are indices, −1 if unknown, and cautions are NaN for a model that ranks none. RANK is the
# caution of the named action by itself, and NAME stands for its name. The row ends with two numbers for each action:
# its *bar*, the caution above which it releases the vehicle, and its chance if the policy were told everything.
ACTS, BINDING, NAMED, ASKED, NAMED_CAUTION, ASKED_CAUTION, ORDINARY, HESITATES, RANK, NAME = range(10)
ASSUMED_JOINT, BARS = range(10, 12)


class ObjectOfFeature(Protocol):
    @property
    def feature(self) -> str: ...

    @property
    def object_id(self) -> str: ...


class Senders(NamedTuple):
    """What came with each belief."""

    instances: Sequence[str]
    binding: Flags
    named: Ints  # the planner's action
    acting: Flags  # one that names an unknown action acts too
    anchors: Callable[[int], Iterable[ObjectOfFeature]] = lambda row: ()


class Demands:
    def __init__(
        self, stance: Stance, model: Model, found: Answer, hesitating: Flags, senders: Senders
    ) -> None:
        self.stance, self.found, self.words = stance, found, found.words or (lambda _: model)
        self.instances, binding, named, acting, self.anchors = senders
        same, levels, ordinary, _, can_hold, rows = stance.cautions
        names = _names(model.actions, tuple(model.caution.items()))
        self.table, may_hold = _table(
            found.rows, found.assumed_joint, binding, named, acting, hesitating,
            same, levels, ordinary, can_hold, rows, names,
        )  # fmt: skip
        if len(may_hold):
            self.table[may_hold, BARS + len(names) :] = stance.informed(may_hold)


class Actor(NamedTuple):
    """An acting instance."""

    instance: str
    demands: Demands
    row: int
    chance: float  # p(all), if it is a holder: that knowing everything would release it

    def number(self, column: int) -> float:
        return float(self.demands.table.item(self.row, column))

    @property
    def binding(self) -> bool:
        return self.number(BINDING) != 0

    @property
    def named(self) -> int:
        return int(self.number(NAMED))

    @property
    def asked(self) -> int:
        return int(self.number(ASKED))

    @property
    def words(self) -> Model:
        return self.demands.words(self.row)

    @property
    def action(self) -> str:
        """The one that it names; empty if that is unknown."""
        return self.words.actions[named] if (named := self.named) >= 0 else ""

    @property
    def is_ranked(self) -> bool:
        return not math.isnan(self.number(ORDINARY))

    @property
    def holds_back(self) -> bool:
        """Whether its action would hold the vehicle, if it acted alone."""
        return (
            self.number(NAMED_CAUTION) > self.number(ORDINARY)
            if self.is_ranked
            else self.number(HESITATES) != 0
        )

    @property
    def may_end(self) -> bool:
        return bool(self.demands.stance.cautions.may_end[self._cautions_row, self.named])

    @property
    def levels(self) -> Floats:
        """Of each action's caution."""
        levels: Floats = self.demands.stance.cautions.levels[self._cautions_row]
        return levels

    @property
    def _cautions_row(self) -> int:
        return int(self.demands.stance.cautions.rows.item(self.row))

    def releases(self, caution: float) -> Flags:
        """The actions that would release it from a vehicle this cautious."""
        table = self.demands.table
        return table[self.row, BARS : (BARS + table.shape[1]) // 2] < caution

    def nearly_asks(self, caution: float) -> bool:
        """Whether an action this cautious is as good as its best, within the error."""
        found = self.demands.found
        q, levels = found.q[self.row], self.levels
        return bool(
            q.max() - q[levels >= caution].max(initial=-np.inf) <= np.asarray(found.q_error)[self.row]
        )


class Silence(NamedTuple):
    """An instance that was acting, and has no usable belief."""

    instance: str
    seconds: float
    fault: str  # what is wrong with its beliefs; empty if none arrive
    decisive: bool  # the others cannot speak for the vehicle without it
    may_have_ended: bool


@lru_cache(maxsize=256)
def _names(actions: tuple[str, ...], cautions: tuple[tuple[str, float], ...]) -> Floats:
    """RANK and NAME, for each action. The rank is NaN where the model gives none."""
    given = dict(cautions)
    return np.array(
        [(given.get(name, np.nan), zlib.crc32(name.encode(errors="replace"))) for name in actions], np.float64
    )


@kernel
def _table(
    found: Floats, assumed: Flags, binding: Flags, named: Ints, acting: Flags, hesitating: Flags,
    same: Indices, levels: Floats, ordinary: Floats, can_hold: Flags, rows: Ints, names: Floats,
) -> tuple[Floats, Ints]:  # fmt: skip
    """With the rows that can hold a vehicle. One whose actions are all one does not act."""
    n, actions = len(rows), levels.shape[1]
    table, may_hold, count = np.empty((n, BARS + 2 * actions)), np.empty(n, np.int64), 0
    for k in range(n):
        row, asked, action, at = table[k], int(found[k, shares.ACTION]), named[k], max(rows[k], 0)
        row[BINDING], row[NAMED], row[ASKED], row[ORDINARY] = binding[k], action, asked, ordinary[at]
        row[ASKED_CAUTION], row[ASSUMED_JOINT] = levels[at, asked] if can_hold[at] else -np.inf, assumed[k]
        row[NAMED_CAUTION], row[NAME] = (
            (levels[at, action], names[action, 1]) if action >= 0 else (-np.inf, -1.0)
        )
        row[RANK] = row[NAMED_CAUTION] if action < 0 or np.isnan(names[action, 0]) else names[action, 0]
        has_choice = hesitates = False
        for feature in range(hesitating.shape[1]):
            hesitates |= hesitating[k, feature]
        for other in range(actions):
            has_choice |= same[at, other] != 0
            unranked = np.inf if same[at, other] == same[at, action] else -np.inf
            row[BARS + other], row[BARS + actions + other] = (
                unranked if np.isnan(levels[at, other]) else levels[at, other],
                0,
            )
        row[ACTS], row[HESITATES], may_hold[count] = (
            (acting[k] or action < 0) and has_choice,
            hesitates and can_hold[at],
            k,
        )
        count += row[ACTS] != 0 and not row[ASKED_CAUTION] <= ordinary[at]
    return table, may_hold[:count]
