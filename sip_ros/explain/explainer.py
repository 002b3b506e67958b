"""What the service needs of anything that explains: tables, or a learned policy."""

from collections.abc import Callable
from typing import Protocol

from sip_ros.arrays import Floats, Ints, Singles
from sip_ros.explain.influence.what_if import Outcomes
from sip_ros.explain.result import Explanation
from sip_ros.explain.vehicle.stance import Stance
from sip_ros.explain.vehicle.surprise import Predictor
from sip_ros.model.factored import Model

# In place of an action's index. The first has no influence; the second is the explainer's own best.
NO_ACTION, OWN_ACTION = -1, -2


class Answer(Explanation):
    """An explanation of n steps, with what would have been done at each if a feature had been known."""

    __slots__ = ("influence", "outcomes", "state", "taken", "words")

    def __init__(self, found: Explanation, taken: Ints, outcomes: Outcomes, state: Singles) -> None:
        super().__init__(found.columns, found.rows)
        self.taken = taken  # the action that was given, or else the best
        self.outcomes = outcomes
        self.influence: Floats = outcomes.shares  # per feature, in bits
        self.state = (
            state  # what the next step needs: a network's memory, or the belief as tables admitted it
        )
        # Each row's own, where a row is one road user of a planner's cycle and so not the whole of a decision.
        self.words: Callable[[int], Model] | None = None


class Explainer(Protocol):
    name: str
    model_hash: str
    features: tuple[str, ...]
    actions: tuple[str, ...]
    input_size: int
    remembers: bool  # it reads observations and needs every step, where others read one belief

    @property
    def words(self) -> Model:
        """Its features and actions, as sentences speak of them."""

    def resolve(self, probe: str | None = None) -> str:
        """The probe's proper name. Raise InputError if it is not served."""

    def start(self, count: int) -> Singles:
        """The states of instances that have had no step yet."""

    def step(self, states: Singles, inputs: Floats, actions: Ints, probe: str, /, *, floor: float) -> Answer:
        """One step of n instances. A bad input only sets its own `fault`."""

    def stance(self, inputs: Floats, answer: Answer, /) -> Stance:
        """What the vehicle's answer needs of these steps. It looks nothing up until it is asked."""

    @property
    def predictor(self) -> Predictor | None:
        """None where no model says how one input follows another."""

    def describe_fault(self, row: Floats, /) -> str:
        """Why this input is refused."""

    def examples(self) -> list[Floats]:
        """An easy input, then a demanding one."""

    def elaborate(self, row: Floats, found: Explanation) -> tuple[str, str]:
        """The sentences on features that matter only together, and on why this action. Either may be empty."""
