"""Driving the service on the bag's clock, as the node drives it on its own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from sip_ros.collector import seldom_collecting
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.clock import Clock
from sip_ros.offline.feed import Feed
from sip_ros.offline.places import Places
from sip_ros.offline.setup import Setup
from sip_ros.service.batch import Batch
from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.entry import Chunk
from sip_ros.service.service import Service


def play(
    bag: Bag, setup: Setup, start: int, end: int, *, vehicle: bool = True, windows: bool = True
) -> Iterator[Chunk]:
    """What arrived from `start` to `end`, and the ticks of that time, with a last one at `end`.

    Ticks fall on multiples of the period, so a part of a bag has the ticks that the whole has. None is made
    while nothing is live, but for the first, which shows that. Anchors are in a fixed frame where the bag has the
    transforms; where it has not, `bag.warnings` says so at the end. Without `vehicle`, no tick has its answer;
    without `windows`, every one is empty.
    """
    service = Service(setup.explainers, setup.config if windows else replace(setup.config, window=0.0))
    service.vehicle.is_wanted = vehicle
    return _Player(Feed(bag, setup.config, service.names), service).play(start, end)


class _Player:
    def __init__(self, feed: Feed, service: Service) -> None:
        self._feed, self._service = feed, service
        self._due: int | None = None  # the next tick; None while nothing is live

    def play(self, start: int, end: int) -> Iterator[Chunk]:
        feed, bag, first = self._feed, self._feed.bag, start - self._lead()
        earlier = feed.batches(end=first - 1) if first > bag.start else ()
        self._service.roster.has_actions = any(kind.action for batch in earlier for kind in batch.kinds)
        places = Places(bag, feed.config, first, end)
        with seldom_collecting():
            for _ in self._chunks(feed.batches(first, start - 1), places, start, is_final=False):
                pass  # what came before only sets the scene
            yield from self._chunks(feed.batches(start, end), places, end, is_final=True)
        bag.warnings += [warning for warning in places.warnings() if warning not in bag.warnings]

    def _chunks(self, batches: Iterator[Batch], places: Places, end: int, is_final: bool) -> Iterator[Chunk]:
        """With the ticks before `end`. A batch has those up to the next; if many, some get chunks of their own."""
        period, span, clock = self._feed.period, self._feed.span, self._feed.bag.clock
        for batch, following in pairwise(chain([next(batches, None) or Batch.of()], batches, [None])):
            assert batch is not None
            if len(clock.eras) > 1:
                _steady(batch, clock)
            places.fix(batch)
            until = end if following is None else following.messages.item(0, wire.ARRIVAL)
            if self._due is None and len(batch.messages):
                arrival = batch.messages.item(0, wire.ARRIVAL)
                self._due = arrival + -arrival % period
            while True:
                due = until if self._due is None else self._due
                times = list(range(due, min(until, due + 3 * span), period))
                is_last = due + len(times) * period >= until
                yield self._explain(batch, times, [end] * (is_final and is_last and following is None))
                if is_last:
                    break
                batch = Batch.of()

    def _explain(self, batch: Batch, times: list[int], final: list[int]) -> Chunk:
        arrived = np.searchsorted(
            batch.messages[:, wire.ARRIVAL], np.array(times + final, np.int64), "right"
        ).tolist()
        chunk = self._service.explain(batch, list(zip(times + final, arrived, strict=True)))
        ticks, idle_at = [], -1  # the messages before the last tick, if it showed that nothing is live
        for tick, messages in zip(chunk.ticks[: len(times)], arrived, strict=False):
            if messages != idle_at:
                ticks.append(tick)
                idle_at = messages if tick.is_idle else -1
        if times:
            self._due = None if idle_at == len(batch.messages) else times[-1] + self._feed.period
        return replace(chunk, ticks=ticks + chunk.ticks[len(times) :])

    def _lead(self) -> int:
        """How far back the service remembers: from there on, it reaches the state that the whole bag gives."""
        feed = self._feed
        if any(engine.explainer.remembers for engine in self._service.routes.engines.values()):
            return feed.bag.end - feed.bag.start
        return round((feed.config.window + feed.config.forget_after) * SECOND)


def _steady(batch: Batch, clock: Clock) -> None:
    """Put its stamps on the steady time of a bag whose clock stepped."""
    for stamps, arrivals in (
        (batch.rows[:, wire.STAMP], batch.of_messages(wire.ARRIVAL)),
        (batch.messages[:, wire.ARRAY_STAMP], batch.messages[:, wire.ARRIVAL]),
    ):
        pairs = zip(stamps.tolist(), arrivals.tolist(), strict=True)
        stamps[:] = [stamp and clock.steady(stamp, now) for stamp, now in pairs]
