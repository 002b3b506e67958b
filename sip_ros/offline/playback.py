"""Driving the service on the bag's clock, as the node drives it on its own."""

import gc
from collections.abc import Iterator
from typing import TypeVar

from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.clock import Clock
from sip_ros.offline.feed import Feed
from sip_ros.offline.places import Places
from sip_ros.offline.setup import Setup
from sip_ros.service.belief import SECOND, Belief, BeliefArray, Header, Stamp, Undecodable
from sip_ros.service.entry import Chunk
from sip_ros.service.instance import stamp_of
from sip_ros.service.service import Service

Stamped = TypeVar("Stamped", Belief, BeliefArray)

_CHUNK_ENTRIES = 8192
_CHUNK_TICKS = 1024
_CHUNK_BYTES = 2**24
_UNCOLLECTED = 1_000_000  # objects


def play(bag: Bag, setup: Setup, start: int, end: int, *, vehicle: bool = True) -> Iterator[Chunk]:
    """What arrived from `start` to `end`, and the ticks of that time, with a last one at `end`.

    Ticks fall on multiples of the period, so a part of a bag has the ticks that the whole has. None is made
    while nothing is live, but for the first, which shows that. Anchors are in a fixed frame where the bag has the
    transforms; where it has not, `bag.warnings` says so at the end. Without `vehicle`, no tick has its answer.
    """
    service = Service(setup.explainers, setup.config)
    service.vehicle.is_wanted = vehicle
    return _chunks(Feed(bag, setup.config, service.names), service, start, end)


def _chunks(feed: Feed, service: Service, start: int, end: int) -> Iterator[Chunk]:
    period, clock, size, has_begun = feed.period, feed.bag.clock, 0, False
    due: int | None = None

    def tick_until(due: int, time: int) -> int:
        while due < time:
            begin(due)
            service.mark(due)
            due = time + -time % period if service.idle else due + period
        return due

    def begin(time: int) -> None:
        nonlocal has_begun
        if not has_begun and time >= start:
            service.collect()  # what came before only sets the scene
            has_begun = True

    # A chunk is some hundred thousand small objects with no cycles. At its usual pace, the collector walks them
    # again and again while they pile up and are used, which takes as long as all the rest.
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], _UNCOLLECTED), *usual[1:])
    try:
        first, has_stepped = start - _lead(feed, service), len(clock.eras) > 1
        service.has_actions = first > feed.bag.start and any(each.action for each in feed.beliefs(first - 1))
        places = Places(feed.bag, feed.config, first, end)
        for time, channel, message, length in feed.messages(first, end):
            if due is None:
                due = time + -time % period
            elif due < time:
                due = tick_until(due, time)
                entries, ticks, numbers = service.backlog
                if entries >= _CHUNK_ENTRIES or ticks >= _CHUNK_TICKS or 8 * numbers >= _CHUNK_BYTES:
                    size = _CHUNK_BYTES
            if size >= _CHUNK_BYTES:
                chunk, size = service.collect(), 0
                if has_begun:
                    yield chunk
            if not has_begun:
                begin(time)
            if not isinstance(message, Undecodable):
                if has_stepped:
                    message = _steadied(message, clock, time)  # type: ignore[type-var]
                message = places.fixed(message, channel.name, time)
            service.receive(channel.name, message, time, channel.publisher)
            size += length
        if due is not None:
            tick_until(due, end)
        begin(end)
        service.mark(end)
        feed.bag.warnings += [warning for warning in places.warnings() if warning not in feed.bag.warnings]
        yield service.collect()
    finally:
        gc.set_threshold(*usual)


def _steadied(message: Stamped, clock: Clock, now: int) -> Stamped:
    """With its stamps on the steady time of a bag whose clock stepped."""
    if isinstance(message, BeliefArray):
        message = message._replace(beliefs=[_steadied(belief, clock, now) for belief in message.beliefs])
    if stamp := stamp_of(message.header):
        steady = Stamp(*divmod(clock.steady(stamp, now), SECOND))
        message = message._replace(header=Header(steady, message.header.frame_id))
    return message


def _lead(feed: Feed, service: Service) -> int:
    """How far back the service remembers: from there on, it reaches the state that the whole bag gives."""
    if any(engine.explainer.remembers for engine in service.engines.values()):
        return feed.bag.end - feed.bag.start
    return round((feed.config.window + feed.config.forget_after) * SECOND)
