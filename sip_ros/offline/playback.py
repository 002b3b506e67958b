"""Driving the service on the bag's clock, as the node drives it on its own."""

import gc
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sip_ros.errors import InputError
from sip_ros.offline.block import Block
from sip_ros.offline.clock import Clock
from sip_ros.offline.feed import Feed, Undecodable
from sip_ros.service.belief import SECOND, Header, Stamp
from sip_ros.service.codec.foreign import Input
from sip_ros.service.engine import has_tables
from sip_ros.service.instance import stamp_of
from sip_ros.service.reading import Reading
from sip_ros.service.service import Service

_BLOCK_READINGS = 8192
_BLOCK_TICKS = 1024
_BLOCK_BYTES = 2**24
_UNCOLLECTED = 1_000_000  # objects


def play(feed: Feed, models: Mapping[str, Any], start: int, end: int) -> Iterator[Block]:
    """What arrived from `start` to `end`, and the ticks of that time, with a last one at `end`.

    Ticks fall on multiples of the period, so a part of a bag has the ticks that the whole has. None is made
    while nothing is live, but for the first, which shows that.
    """
    # A block is some hundred thousand small objects with no cycles. At its usual pace, the collector walks them
    # again and again while they pile up and are used, which takes as long as all the rest.
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], _UNCOLLECTED), *usual[1:])
    try:
        yield from _blocks(feed, models, start, end)
    finally:
        gc.set_threshold(*usual)


def _blocks(feed: Feed, models: Mapping[str, Any], start: int, end: int) -> Iterator[Block]:
    service, period = Service(models, feed.config), feed.period
    receive = service.receive if len(feed.bag.clock.eras) == 1 else _steadied(service, models, feed.bag.clock)
    block, size = Block(), 0
    due: int | None = None

    def tick_until(due: int, time: int) -> int:
        while due < time:
            tick = service.tick(due)
            if due >= start:
                block.ticks.append(tick)
            due = time + -time % period if service.idle else due + period
        return due

    for time, channel, message, length in feed.messages(start - _lead(feed, models), end):
        if due is None:
            due = time + -time % period
        elif due < time:
            due = tick_until(due, time)
        if len(block.readings) >= _BLOCK_READINGS or len(block.ticks) >= _BLOCK_TICKS or size >= _BLOCK_BYTES:
            service.evaluate()
            yield block
            block, size = Block(), 0
        if type(message) is Undecodable:
            readings = [service.reject(channel.name, message.reason, time)]
        else:
            readings = receive(channel.name, message, time, channel.publisher, channel.via)
        if time >= start:
            block.readings += readings
            block.arrivals += [time] * len(readings)
            size += length
    if due is not None:
        tick_until(due, end)
    block.ticks.append(service.tick(end))
    service.evaluate()
    yield block


def _steadied(service: Service, models: Mapping[str, Any], clock: Clock) -> Callable[..., list[Reading]]:
    """`Service.receive` for a bag whose clock stepped: stamps are moved onto its steady time too."""

    def restamped(message: Any, now: int) -> Any:
        changes: dict[str, Any] = {}
        if stamp := stamp_of(message.header):
            changes["header"] = Header(
                Stamp(*divmod(clock.steady(stamp, now), SECOND)), message.header.frame_id
            )
        if hasattr(message, "beliefs"):
            changes["beliefs"] = [restamped(belief, now) for belief in message.beliefs]
        return message._replace(**changes) if hasattr(message, "_replace") else replace(message, **changes)

    def receive(topic: str, message: Any, now: int, publisher: Hashable, via: Input | None) -> list[Reading]:
        try:
            if via is not None:
                message = via.read(message, models[via.model].actions if via.model in models else ())
        except InputError as error:
            return [service.reject(topic, str(error), now, publisher)]
        return service.receive(topic, restamped(message, now), now, publisher)

    return receive


def _lead(feed: Feed, models: Mapping[str, Any]) -> int:
    """How far back the service remembers: from there on, it reaches the state that the whole bag gives."""
    if not all(has_tables(model) for model in models.values()):
        return feed.bag.end - feed.bag.start  # a learned policy remembers every step
    return round((feed.config.window + feed.config.forget_after) * SECOND)
