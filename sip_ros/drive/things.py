"""What the hidden features are about: lanes, lights, exits and people."""

from itertools import count, cycle, islice
from zlib import crc32

from sip_ros.drive import shapes
from sip_ros.drive.geometry import KERB, LANE, RATE, TICKS_PER_STEP, Frame
from sip_ros.drive.movers import RoadUser, Vehicle
from sip_ros.drive.process import LEAD, Exogenous, Pomdp
from sip_ros.service.belief import Point

_PAINT = ((0.85, 0.87, 0.9), (0.55, 0.6, 0.68), (0.7, 0.42, 0.45), (0.45, 0.62, 0.58), (0.74, 0.72, 0.66))
_CLOTHES = ((0.95, 0.45, 0.65), (0.4, 0.85, 0.8), (0.7, 0.6, 1.0))


class Thing:
    """A tracked object. `spot` is where its "?" belongs, and `users` are its moving parts."""

    height = 0.0

    def __init__(self, name: str, frame: Frame, chain: Exogenous | None = None) -> None:
        self.name, self.frame, self.chain = name, frame, chain
        self.spot = frame.origin
        self.users: list[RoadUser] = []

    def show(self, pomdp: Pomdp) -> None:
        """Start to act out the step that has just been drawn."""

    def move(self, vehicle: Vehicle) -> None:
        for user in self.users:
            user.move(vehicle)
        if self.users and self.users[0].alpha <= 0:
            del self.users[0]

    def shapes(self) -> list[shapes.Shape]:
        return [shape for user in self.users if user.alpha > 0 for shape in user.shapes()]

    @property
    def position(self) -> Point:
        return Point(self.spot.real, self.spot.imag, self.height)


class Lane(Thing):
    """In each step for which it is busy, somebody passes the origin, where the vehicle would cross."""

    height = 3.0

    def __init__(self, name: str, frame: Frame, chain: Exogenous, cycles: bool = False) -> None:
        super().__init__(name, frame, chain)
        self._body, self._stride = (shapes.cyclist, 5.5) if cycles else (shapes.car, 9.0)
        self._margin = 1.0 if cycles else 1.6
        self._colors = cycle(_CLOTHES if cycles else _PAINT)
        self.spot = frame.place(-7 if cycles else -12)

    def show(self, pomdp: Pomdp) -> None:
        assert self.chain is not None
        if self.chain.values[LEAD] in ("busy", "near"):
            start = self.frame.within(-(LEAD + 0.4) * self._stride)
            speed = self._stride * RATE / TICKS_PER_STEP
            user = RoadUser(start, self._body, next(self._colors), speed, self._margin)
            user.goal, user.leaving = self.frame.place(2.2 * self._stride), True
            self.users.append(user)


class Signal(Thing):
    height = 5.1
    _lit = "red"

    def show(self, pomdp: Pomdp) -> None:
        self._lit = pomdp.now["light"]

    def shapes(self) -> list[shapes.Shape]:
        return shapes.traffic_light(self.frame, self._lit)


class Exit(Thing):
    """A van that now and then pulls out of its bay and stands in the lane."""

    height = 3.8
    BAY = (LANE - KERB - 1.3) * 1j

    def __init__(self, name: str, frame: Frame, chain: Exogenous) -> None:
        super().__init__(name, frame, chain)
        self.users = [RoadUser(frame.within(self.BAY), shapes.van, (0.45, 0.36, 0.58), 5.0, 1.3)]

    def show(self, pomdp: Pomdp) -> None:
        self.users[0].goal = self.frame.place(0 if pomdp.next["exit"] == "blocked" else self.BAY)


class Kerb(Thing):
    """Where one pedestrian after another arrives. The frame's x points across the street."""

    height = 2.0

    def __init__(self, name: str, frame: Frame) -> None:
        super().__init__(name, frame)
        self._names = (f"{name}/person_{number}" for number in count(1))
        self._colors = islice(cycle(_CLOTHES), crc32(name.encode()) % len(_CLOTHES), None)
        self._crossed = 0.0

    def show(self, pomdp: Pomdp) -> None:
        if pomdp.step == 1:
            self._send_away()
            self.name, self._crossed = next(self._names), 0.0
            self.users.append(RoadUser(self.frame, shapes.walker, next(self._colors), 3.0, 0.6))
        if pomdp.next["place"] == "road":
            self._crossed = min(max(self._crossed + 1.5, 3.0), KERB + 3.0)
            self.users[-1].goal = self.frame.place(self._crossed)
        elif pomdp.next["place"] == "gone":
            self.users[-1].goal = self.frame.place(2 * KERB + 2.5 if self._crossed else -1.0 + 5j)

    def move(self, vehicle: Vehicle) -> None:
        super().move(vehicle)
        if self.users:
            self.spot = self.users[-1].frame.origin

    def _send_away(self) -> None:
        for user in self.users:
            user.leaving = True
