"""The bag's clock for `clock.js`, which cannot know the time zone in which the page was written."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from sip_ros.offline.clock import Clock
from sip_ros.service.belief import SECOND

_MONTH = 30 * 86_400  # seconds; no zone changes and changes back in less


def spans(clock: Clock) -> Iterator[dict[str, object]]:
    """The stretches in which local time ran evenly. `origin` is the Unix time that each gives the bag's start."""
    lasts = [*(era.start - 1 for era in clock.eras[1:]), clock.end + SECOND // 1000]
    for era, last in zip(clock.eras, lasts, strict=True):
        start = era.start
        while start <= last:
            seconds = range((start - era.shift) // SECOND, (last - era.shift) // SECOND + 1)[:_MONTH]
            zone = ahead, name = _zone(seconds[0])
            same = bisect_left(seconds, True, key=partial(_differs, zone))
            after = min((seconds[0] + same) * SECOND + era.shift, last + 1)
            yield {
                "start": clock.offset(start),
                "end": clock.offset(after - 1),
                "origin": str(clock.start - era.shift),
                "isWall": era.is_wall,
                "ahead": ahead,
                "zone": name,
            }
            start = after


def _zone(second: int) -> tuple[int, str]:
    local = time.localtime(second)
    return local.tm_gmtoff, local.tm_zone


def _differs(zone: tuple[int, str], second: int) -> bool:
    return _zone(second) != zone
