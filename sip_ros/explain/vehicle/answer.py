"""Why the vehicle is held at one moment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from sip_ros.explain.vehicle.verdicts import OVERRULED, Verdict
from sip_ros.model.wording import abridged


class Cause(str, Enum):
    NONE = ""  # it is not held
    NO_INPUT = "no_input"
    PLANNER = "planner"
    DOUBT = "doubt"
    BELIEF = "belief"


class Fact(NamedTuple):
    instance: str
    feature: str
    value: str
    chance: float
    words: str  # "the traffic light is red"
    object_id: str = ""  # of the feature's anchor


class Details(NamedTuple):
    text: str
    release: float = 0.0
    facts: tuple[Fact, ...] = ()
    share_out: Callable[[], Mapping[str, Mapping[str, float]]] = dict
    assumed_joint: bool = False


@dataclass(eq=False)
class VehicleAnswer:
    """A replay has one for every tick and shows few, so the details are worked out when one is first read."""

    describe: Callable[[Verdict], Details] = field(repr=False)
    verdict: Verdict = field(default=Verdict(), repr=False)
    cause: Cause = Cause.NONE
    silent: tuple[str, ...] = ()  # they were acting, and are now stale, refused or gone without a word

    @property
    def action(self) -> str:
        """Empty if there is none, or it is unknown."""
        leader = self.verdict.leader
        return leader.action if leader and (self.verdict.is_held or self.cause is not Cause.NO_INPUT) else ""

    @cached_property
    def acting(self) -> tuple[str, ...]:
        return tuple([each.instance for each in self.verdict.actors()])

    @property
    def holders(self) -> tuple[str, ...]:
        return self.verdict.holders

    @property
    def overruled(self) -> tuple[str, ...]:
        """They ask for more caution than the vehicle shows."""
        return tuple([each.instance for each in self.verdict.actors(OVERRULED)])

    @property
    def held(self) -> bool:
        return self.cause is not Cause.NONE

    @cached_property
    def text(self) -> str:
        return abridged(self._details.text)

    @property
    def release(self) -> float:
        """The chance that knowing all that the holders are unsure of would release the vehicle."""
        return self._details.release

    @cached_property
    def shares(self) -> Mapping[str, Mapping[str, float]]:
        """Of the release, by holder and feature."""
        return self._details.share_out()

    @property
    def facts(self) -> tuple[Fact, ...]:
        """For doubt, the fewest that would release it. For belief, those that hold it."""
        return self._details.facts

    @property
    def assumed_joint(self) -> bool:
        """Whether a holder's belief left open how its features go together."""
        return self._details.assumed_joint

    @cached_property
    def _details(self) -> Details:
        return self.describe(self.verdict)


NO_BELIEFS = VehicleAnswer(lambda _: Details("No beliefs are arriving."))
