"""What to draw for a tick, as plain values: `signs` says what, `layout` where, and this what has changed.

An anchor in a frame that moves, such as `base_link`, held only at its belief's time. Its mark carries that time,
so that RViz places it by the transform of then and leaves it there.
"""

import zlib
from typing import NamedTuple

from sip_ros.service.belief import SECOND
from sip_ros.service.codec.cdr import make
from sip_ros.service.config import Config
from sip_ros.service.display.layout import Key, Place, lay_out
from sip_ros.service.entry import Tick

_TRANSFORM_DUE = SECOND // 20  # RViz hides a mark whose transform has not come yet
_TRANSFORM_KEPT = 9 * SECOND  # or has been forgotten, which it is after 10 s


class Mark(NamedTuple):
    """A text marker."""

    ns: str
    id: int
    frame: str
    x: float
    y: float
    z: float
    text: str
    size: float
    color: tuple[float, ...]
    alpha: float
    time: int = 0  # at which the place held. 0: it always does


class Drawing(NamedTuple):
    marks: list[Mark]
    deleted: list[Mark]  # shown by the last drawing, and not by this one


class Painter:
    """Remembers what is on screen, so that ids are stable and nothing is left behind."""

    def __init__(self) -> None:
        self._shown: dict[Key, Mark] = {}
        self._ids: set[int] = set()
        self._early: dict[Key, Place] = {}  # places whose transform may not have come yet
        self._anchored = False  # a planner that gives no anchors may well have no transforms either

    @property
    def idle(self) -> bool:
        """Nothing is left to delete."""
        return not self._shown

    def draw(self, tick: Tick, config: Config) -> Drawing:
        self._anchored = self._anchored or any(each.batch.placed[each.place] for each in tick.entries)
        looks = lay_out(tick, config, self._anchored and bool(config.vehicle_frame.strip("/ ")))
        before, early, self._shown, self._early = self._shown, self._early, {}, {}
        shown, taken = self._shown, self._ids
        for key, (place, text, size, color, alpha) in looks.items():
            old = before.pop(key, None)
            frame, x, y, z, time = (
                self._dated(key, place, old, early.get(key), tick.time) if place.time else place
            )
            number = old.id if old else _new_id(key, taken)
            shown[key] = make(Mark, (key[0], number, frame, x, y, z, text, size, color, alpha, time))
        taken.difference_update([mark.id for mark in before.values()])
        return Drawing(list(self._shown.values()), list(before.values()))

    def erase(self) -> Drawing:
        deleted = list(self._shown.values())
        self._shown, self._ids, self._early, self._anchored = {}, set(), {}, False
        return Drawing([], deleted)

    def _dated(self, key: Key, place: Place, old: Mark | None, early: Place | None, now: int) -> Place:
        """The newest place in a moving frame that RViz can be expected to have the transform for."""
        age = now - place.time
        if not -_TRANSFORM_DUE < age < _TRANSFORM_KEPT:  # it is on another clock
            return place._replace(time=0)
        if age >= _TRANSFORM_DUE:
            return place
        self._early[key] = place
        if early is not None and -_TRANSFORM_DUE < now - early.time < _TRANSFORM_KEPT:
            if now - early.time >= _TRANSFORM_DUE:
                return early
            self._early[key] = early
        if old is not None and old.time and 0 < now - old.time < _TRANSFORM_KEPT:
            return Place(old.frame, old.x, old.y, old.z, old.time)
        return place


def _new_id(key: Key, taken: set[int]) -> int:
    """The same for the same key, in every run, unless another marker has it."""
    number = zlib.crc32("\0".join(key).encode(errors="replace")) & 0x7FFFFFFF
    while number in taken:
        number = (number + 1) & 0x7FFFFFFF
    taken.add(number)
    return number
