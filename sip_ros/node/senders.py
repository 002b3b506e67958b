"""Who sent each message on one topic, and how many were lost, from whatever the middleware tells.

Kilted's rclpy names the publisher. Fast DDS numbers each publisher's messages, from Jazzy on. Cyclone and
Humble give neither, which leaves the number of publishers, a queue that overflows, and the beliefs' `step`.
"""

from collections.abc import Callable, Hashable

from sip_ros.service.batch import Unnamed

_MOST = 256  # publishers that are remembered


class Senders:
    def __init__(self, count_publishers: Callable[[], int]) -> None:
        self.numbered = False
        self._count = count_publishers  # it walks the graph, so it is asked only when the answer matters
        self.publishers = 0  # as last counted; 0: to be counted again
        self._sequences: dict[bytes | None, int] = {}
        self._mixed = False  # the latest message was one of several unnamed publishers'
        self._gaps = self._left_out = self._skipped = 0

    @property
    def lost(self) -> int:
        """At least so many. A message that was left out shows again as a skipped step."""
        return self._gaps + max(self._left_out, self._skipped)

    def recount(self, publishers: int = 0) -> None:
        """Note the number of publishers, or with none, that it must be asked for anew."""
        self.publishers = publishers

    def identify(self, gid: bytes | None, sequence: int | None) -> Hashable:
        """The publisher of its `Origin`."""
        gap = 0
        if sequence:
            self.numbered = True
            gap = sequence - self._sequences.pop(gid, sequence - 1) - 1
            self._sequences[gid] = sequence
            if len(self._sequences) > _MOST:
                del self._sequences[next(iter(self._sequences))]
        mixed, self._mixed = self._mixed, gid is None and self._are_several(check=gap != 0)
        if self._mixed:
            return Unnamed(sequence or 0)
        self._gaps += 0 if mixed else max(gap, 0)
        return gid

    def leave_out(self, messages: int) -> None:
        self._left_out += messages

    def skip(self, steps: int) -> None:
        """A message came this many steps late. Between two publishers, that means nothing."""
        if not self._are_several(check=True):
            self._skipped += steps

    def _are_several(self, check: bool) -> bool:
        if self.publishers == 0 or (check and self.publishers == 1):
            self.publishers = max(self._count(), 1)
        return self.publishers > 1
