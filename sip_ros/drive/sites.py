"""The places at which the vehicle must decide, each with one POMDP per conflict."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.drive.geometry import CYCLE_LANE, KERB, LANE, Frame, bend
from sip_ros.drive.process import Exogenous, Pomdp, Process
from sip_ros.drive.things import Exit, Kerb, Lane, Signal, Thing

_OURS = -LANE * 1j
_LINE = -9.8 + _OURS
_CENTRE = -2.0 + _OURS
_LEFT_TURN = bend(-1.0 + _OURS, LANE + _OURS, LANE + 7j)
DETOUR = 20 - 27j  # the far corner of the back street that a right turn at a crossroads leads to
EXIT = LANE + 13j


class Site:
    """`ways` holds the waypoints to each value of the feature `ego`, the first being where it starts."""

    model: ClassVar[str]
    ways: ClassVar[dict[str, list[complex]]]

    def __init__(self, name: str, frame: Frame, process: Process) -> None:
        self.name, self.frame, self.process = name, frame, process
        self.pomdps: dict[Pomdp, dict[str, Thing]] = {}  # with the thing behind each hidden feature
        self.things: dict[Thing, Pomdp] = {}
        self._furnish()
        for pomdp in self.pomdps:
            self.begin(pomdp)

    @property
    def entry(self) -> complex:
        return self.frame.place(next(iter(self.ways.values()))[0])

    def begin(self, pomdp: Pomdp) -> None:
        pomdp.begin(self._traffic(pomdp, 0))

    def has_lapsed(self, pomdp: Pomdp) -> bool:
        """Whether its road user has left, while the vehicle was elsewhere."""
        return False

    def act(self, action: int) -> list[complex]:
        """Draw the next step of the world. Return the waypoints that the vehicle gains by it."""
        ego: dict[str, str] = {}
        for pomdp in self.pomdps:
            pomdp.act(action, self._traffic(pomdp, 1) | ego)
            ego = {"ego": pomdp.next["ego"]}
        for thing, watcher in self.things.items():
            thing.show(watcher)
            if thing.chain is not None:
                thing.chain.advance()
        if pomdp.now["ego"] == ego["ego"]:
            return []
        return [self.frame.place(spot) for spot in self._way(ego["ego"], self.process.model.actions[action])]

    def _way(self, ego: str, action: str) -> list[complex]:
        return self.ways[ego]

    def _furnish(self) -> None:
        raise NotImplementedError

    def _add(self, conflict: str, things: Mapping[str, Thing]) -> None:
        pomdp = Pomdp(f"{self.name}_{conflict}", self.process)
        self.pomdps[pomdp] = dict(things)
        self.things |= dict.fromkeys(things.values(), pomdp)

    def _lane(self, feature: str, users: str, crossing: complex, heading: complex) -> Lane:
        frame, chain = self.frame.within(crossing, heading), Exogenous(self.process, feature)
        return Lane(f"{self.name}/{feature}_{users}", frame, chain, cycles=users == "bikes")

    def _traffic(self, pomdp: Pomdp, ahead: int) -> dict[str, str]:
        things = self.pomdps[pomdp].items()
        return {feature: thing.chain.values[ahead] for feature, thing in things if thing.chain is not None}


class Lights(Site):
    model = "light"
    ways: ClassVar = {"approach": [_LINE - 8], "line": [_LINE], "inside": [_CENTRE], "done": _LEFT_TURN}

    def _furnish(self) -> None:
        post = self.frame.within(-6.3 - (KERB + 1) * 1j)
        signal = Signal(f"{self.name}/signal", post, Exogenous(self.process, "light"))
        self._add("cars", {"light": signal, "oncoming": self._lane("oncoming", "cars", 1 + LANE * 1j, -1)})


class LeftTurn(Site):
    model = "left"
    ways: ClassVar = {"line": [_LINE], "centre": [_CENTRE], "done": _LEFT_TURN}

    def _furnish(self) -> None:
        way_out = Exit(f"{self.name}/exit", self.frame.within(EXIT, 1j), Exogenous(self.process, "exit"))
        for users, offset in (("cars", LANE), ("bikes", CYCLE_LANE)):
            oncoming = self._lane("oncoming", users, 1 + offset * 1j, -1)
            self._add(users, {"oncoming": oncoming, "exit": way_out})


class Crossroads(Site):
    model = "cross"
    ways: ClassVar = {"line": [_LINE], "middle": [_CENTRE - 0.6], "done": [7 + _OURS]}

    def _furnish(self) -> None:
        for users, offset in (("cars", LANE), ("bikes", CYCLE_LANE)):
            near = self._lane("near", users, _OURS - offset, -1j)
            self._add(users, {"near": near, "far": self._lane("far", users, _OURS + offset, 1j)})

    def _way(self, ego: str, action: str) -> list[complex]:
        if action != "turn":
            return self.ways[ego]
        first, last = -LANE + DETOUR.imag * 1j, DETOUR.real + _OURS
        return [
            *bend(_CENTRE - 0.6, _OURS - LANE, -LANE - 5j),
            *bend(first + 4j, first, first + 4),
            *bend(DETOUR - 3, DETOUR, DETOUR + 3j),
            *bend(last - 4j, last, last + 4),
        ]


class Zebra(Site):
    model = "pedestrian"
    ways: ClassVar = {"approach": [-13 + _OURS], "crossing": [-5.5 + _OURS], "done": [5 + _OURS]}

    def has_lapsed(self, pomdp: Pomdp) -> bool:
        return pomdp.now["place"] == "gone" and pomdp.step > 10

    def _furnish(self) -> None:
        for side, sign in (("right", -1), ("left", 1)):
            frame = self.frame.within(sign * (0.8 + (KERB + 1) * 1j), -sign * 1j)
            kerb = Kerb(f"{self.name}/{side}", frame)
            self._add(side, dict.fromkeys(("place", "intent", "attention"), kerb))


def arbitrate(q: Floats) -> int:
    """Which of some POMDPs binds the vehicle, given a row of Q for each.

    Each proposes its best action, and the proposal that the others regret least is taken: an objection to a
    collision outweighs one to a delay. Of several that agree, the one with the least value binds.
    """
    value = q.max(axis=1)
    regret = (value[:, None] - q).max(axis=0)
    return int(np.lexsort((value, regret[q.argmax(axis=1)]))[0])
