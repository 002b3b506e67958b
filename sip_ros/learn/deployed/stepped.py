"""What a learned policy's step returns."""

from sip_ros.arrays import Floats, Ints, Singles
from sip_ros.explain.explainer import Answer
from sip_ros.explain.influence.what_if import Outcomes
from sip_ros.explain.result import Explanation


class Stepped(Answer):
    __slots__ = ("baseline_q",)

    def __init__(
        self, found: Explanation, taken: Ints, outcomes: Outcomes, state: Singles, baseline_q: Floats
    ) -> None:
        super().__init__(found, taken, outcomes, state)
        self.baseline_q = baseline_q  # learned with nothing revealed; the shares are measured from it
