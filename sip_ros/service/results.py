"""The one record of a lookup. Messages, markers, tables, the report and mining only read it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain.explainer import Answer, Explainer
from sip_ros.explain.vehicle.stance import Stance
from sip_ros.explain.vehicle.surprise import Surprises
from sip_ros.model.factored import Model
from sip_ros.service.batch import Batch
from sip_ros.service.codec import wire
from sip_ros.service.window import Window

Derived = TypeVar("Derived")

UNKNOWN_ACTION = -3  # the planner named one that is not the model's


@dataclass(eq=False)
class Results:
    """A row for each belief. Where its `status` is not an explained one, the row's other numbers mean nothing."""

    explainer: Explainer
    batch: Batch
    places: Ints  # in the batch
    rows: Ints  # the batch's, at those places
    inputs: Floats  # the probabilities, or a learned policy's observations
    answer: Answer
    status: Ints
    unusable: Ints  # the rows that are stale or invalid
    planner_action: Ints  # an index, NO_ACTION or UNKNOWN_ACTION
    acted: Ints  # the planner's action, or with none the explainer's best; −1 for one that is unknown
    acting: Flags  # it is being taken: the planner named it, or has never named any
    action_differs: Flags  # the planner's is worse than the best, by more than the error
    hesitating: (
        Flags  # (n, features): it acts, has a "?", and knowing would have a fair chance of changing that
    )
    brightest: Floats  # the greatest opacity
    gists: Ints  # what a row's words rest on: its status, its actions, the brightest "?", and where each would lead
    window: Window
    stance: Stance
    surprises: Surprises
    persistent: int  # the last row at which surprise had come often; or −1
    _derived: dict[object, object] = field(default_factory=dict)

    def words(self, row: int) -> Model:
        return self.answer.words(row) if self.answer.words else self.explainer.words

    @cached_property
    def instances(self) -> list[str]:
        return list(map(self.batch.names.__getitem__, self.rows[:, wire.NAME].tolist()))

    def derived(self, derive: Callable[["Results"], Derived]) -> Derived:
        """These columns in another form, such as Python's lists, made once. It must not refer back to them."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(Derived, self._derived[derive])
