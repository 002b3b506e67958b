"""Smooth motion between the discrete states of the models."""

from collections import deque
from collections.abc import Callable, Iterable

from sip_ros.drive.geometry import RATE, Frame
from sip_ros.drive.shapes import Color, Shape

_TOP_SPEED = 13 / RATE  # metres per tick
_ACCELERATION = 0.3
_EASING = 0.4  # the part of the remaining way that is covered in one tick
_FADING = 0.25


class Vehicle:
    """The car whose planner is explained. It follows the waypoints that its decisions add."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.speed = 0.0
        self.remaining = 0.0
        self._way: deque[complex] = deque()

    def follow(self, waypoints: Iterable[complex]) -> None:
        for spot in waypoints:
            self.remaining += abs(spot - (self._way[-1] if self._way else self.frame.origin))
            self._way.append(spot)

    def move(self, others: Iterable["RoadUser"]) -> None:
        """It brakes for one that the models count as gone, but that is still clearing its way."""
        room = self.remaining
        for other in others if room > 0.1 else ():
            local = self.frame.local(other.frame.origin)
            if local.real > 2.2 and abs(local.imag) < 0.9 + 0.7 * other.margin:
                room = min(room, local.real - 2.4 - 2 * other.margin)
        self.speed = left = min(_TOP_SPEED, self.speed + _ACCELERATION, _EASING * max(room, 0))
        if left < 0.005:
            return
        self.remaining -= left
        start = spot = self.frame.origin
        while self._way and (gap := abs(self._way[0] - spot)) <= left:
            spot, left = self._way.popleft(), left - gap
        if self._way:
            spot += (self._way[0] - spot) * left / gap
        self.frame = Frame(spot, (spot - start) / abs(spot - start))

    def claims(self, spot: complex, margin: float) -> bool:
        """Whether a spot is under the vehicle, or on the ground that it is about to cover."""
        local = self.frame.local(spot)
        return abs(local.imag) < 0.9 + margin and -2.2 - margin < local.real < 2.2 + margin + min(
            self.remaining, 10
        )


class RoadUser:
    """Heads for `goal`, and fades in and out. It never moves into the vehicle's way."""

    def __init__(
        self,
        frame: Frame,
        body: Callable[[Frame, Color, float], list[Shape]],
        color: Color,
        speed: float,
        margin: float,
    ) -> None:
        self.frame = frame
        self.goal = frame.origin
        self.leaving = False  # it fades away at its goal
        self.alpha = _FADING
        self.margin = margin  # its clearance from the vehicle
        self._body, self._color, self._speed = body, color, speed / RATE

    def move(self, vehicle: Vehicle) -> None:
        here, way = self.frame.origin, self.goal - self.frame.origin
        distance = abs(way)
        ending = self.leaving and distance < 4 * self._speed
        self.alpha = self.alpha - _FADING if ending else min(self.alpha + _FADING, 1.0)
        if distance > 0.001:
            spot = here + way * min(self._speed / distance, 1)
            if not vehicle.claims(spot, self.margin) or vehicle.claims(here, self.margin):
                self.frame = Frame(spot, self.frame.heading)

    def shapes(self) -> list[Shape]:
        return self._body(self.frame, self._color, self.alpha)
