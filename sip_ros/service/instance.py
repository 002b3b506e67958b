"""One live POMDP: who publishes it, how fresh it is, and where its messages stand in their sequence."""

from collections.abc import Hashable
from typing import NamedTuple

from sip_ros.service.belief import SECOND, Header
from sip_ros.service.engine import Engine
from sip_ros.service.window import REPEAT, RESTART

Source = tuple[str, Hashable]  # a topic, and a publisher on it

_ANOTHER_CLOCK = 60 * SECOND  # a stamp further behind than this is not late, but on a clock of its own
_LONGEST_GAP = 1_000_000  # steps; keeps the count of missed ones within its field


class Unnamed(NamedTuple):
    """One of several publishers on a topic, where the middleware does not say which."""

    sequence: int = 0  # of the message, in its publisher's own count; 0: unknown


class Instance:
    __slots__ = (
        *("conflict", "conflict_until", "engine", "former", "fresh", "heard"),
        *("place", "latest", "time", "setback", "slot", "source", "stamp", "step"),
    )

    def __init__(self, source: Source, now: int) -> None:
        self.source = source
        self.former: dict[Source, int] = {}  # other sources, and when each was last heard
        self.conflict = ""
        self.conflict_until = now
        self.heard = now
        self.fresh = now  # when the latest belief held, on the service's clock
        self.stamp = 0  # as published; 0: none
        self.step = 0  # of the latest belief that was queued for lookup
        self.place = 0  # of the latest message of an unnamed publisher, in its sequence
        self.setback: int | None = None  # when that last went back
        self.engine: Engine | None = None
        self.slot = -1
        self.latest = 0  # the place of its latest entry in the service's list
        self.time = 0  # and that one's stamp

    def hear_from(self, source: Source, now: int, patience: int) -> None:
        """A new source takes over, as after a restart. One that comes back is a second publisher."""
        self.former = {other: heard for other, heard in self.former.items() if now - heard <= patience}
        if self.former.pop(source, None) is not None:
            self.dispute(_shared(" and ".join(sorted({source[0], self.source[0]}))), now + patience)
        self.former[self.source] = self.heard
        self.source = source

    def hear_unnamed(self, sequence: int, step: int, now: int, patience: int) -> None:
        """One publisher's messages come in order. Going back once is a restart; twice takes a second publisher.

        A step may be repeated, and starts again at 1 with each episode.
        """
        place = sequence or step
        if place <= self.place if sequence else 1 < place < self.place:
            if self.setback is not None and 0 <= now - self.setback <= patience:
                self.dispute(_shared(self.source[0]), now + patience)
            self.setback = now
        self.place = place

    def dispute(self, reason: str, until: int) -> None:
        self.conflict, self.conflict_until = reason, until

    def is_disputed(self, now: int, patience: int) -> bool:
        return bool(self.conflict) and now < self.conflict_until <= now + patience

    def is_overtaken(self, stamp: int, step: int, now: int, patience: int) -> bool:
        """Whether a newer belief is held. A stale one overtakes nothing."""
        if now - self.fresh > patience:
            return False
        if stamp and stamp != self.stamp:
            return is_earlier(stamp, self.stamp, now, patience)
        return 1 < step < self.step

    def date(self, stamp: int, now: int) -> bool:
        """Note a belief's time, and return whether it is the same as the last one's."""
        if stamp and stamp == self.stamp:
            return True
        self.stamp = stamp
        self.fresh = stamp if stamp and 0 <= now - stamp < _ANOTHER_CLOCK else now
        return False

    def advance(self, engine: Engine, step: int, same_time: bool, time: int) -> int:
        """Move on to this step, and return by how many steps that was."""
        last, self.step = self.step, step
        if engine is not self.engine:
            self.release()
            self.engine, self.slot = engine, engine.take_slot()
            return RESTART
        if step < last or time < self.time:
            return RESTART
        if step == 0:
            return REPEAT if same_time else 1
        return min(step - last, _LONGEST_GAP)

    def rewind(self, now: int) -> None:
        """The clock has stepped back, and stamps will follow it."""
        self.heard, self.fresh = min(self.heard, now), min(self.fresh, now)
        self.stamp = 0

    def release(self) -> None:
        if self.engine is not None:
            self.engine.release(self.slot)
            self.engine = None


def _shared(topics: str) -> str:
    return f"two publishers on {topics} use this instance id; give each its own"


def is_earlier(stamp: int, held: int, now: int, patience: int) -> bool:
    """Than a stamp that can be trusted: one from the far future must not shut out the present."""
    return stamp < held and (held <= now or held - stamp <= patience)


def stamp_of(header: Header) -> int:
    stamp = header.stamp
    return stamp.sec * SECOND + stamp.nanosec
