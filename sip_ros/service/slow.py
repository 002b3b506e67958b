"""Models whose lookups would hold up a tick. Each is looked up on a thread of its own, at its own pace.

The service still follows their instances, but leaves each entry `waiting`. A tick shows the latest entry
that is done in its place. The kernels release the interpreter's lock, so the ticks go on meanwhile.
"""

import itertools
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import TypeVar

import numpy as np

from sip_ros.explain.explainer import Explainer
from sip_ros.service.belief import SECOND, Header, Stamp
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.entry import Entries, Entry, Tick
from sip_ros.service.service import Service
from sip_ros.service.status import Status

Done = TypeVar("Done")

_SLOW_SHARE = 0.25  # of a tick, for one model's lookups
_QUICK_BELIEF = 0.001  # seconds; a crowd of quicker ones is mostly Python's work, which a thread cannot take
_NAMED_FOR = 10.0  # seconds since it was last slow
_APART_FOR = 30.0
_MOST_STEPS = 4096  # of a learned policy, which needs every step; tables need only an instance's newest


def in_background(work: Callable[..., Done], *arguments: object) -> Future[Done]:
    """Unlike a pool's thread, this one does not hold up an exit."""
    future: Future[Done] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _is_slow(seconds_each: float, beliefs: int, config: Config) -> bool:
    return seconds_each > _QUICK_BELIEF and seconds_each * beliefs > _SLOW_SHARE / config.rate


class _Worker:
    def __init__(self, explainer: Explainer, config: Config, seconds_each: float) -> None:
        self.explainer, self.probe = explainer, config.probe
        self.seconds_each = seconds_each
        self.slow_at = -_APART_FOR  # on the steady clock
        self.done: dict[str, tuple[Entry, int]] = {}  # by instance, with the time of its arrival
        self.waiting: dict[tuple[str, int], tuple[Entry, int]] = {}  # in the order of their turns
        self._service = Service({explainer.name: explainer}, config)
        self._job: Future[list[tuple[Entry, int]]] | None = None

    def add(self, entry: Entry, now: int) -> None:
        if not self.explainer.remembers:
            self.waiting[entry.instance, 0] = (entry, now)
        elif len(self.waiting) < _MOST_STEPS:
            self.waiting[entry.instance, entry.step] = (entry, now)

    def advance(self, live: set[str], now: int, config: Config, has_actions: bool) -> None:
        """Collect what is done, and start on about a tick's worth of the rest."""
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            self.done |= {pair[0].instance: pair for pair in job.result()}
        self.done = {name: pair for name, pair in self.done.items() if name in live}
        self.waiting = {key: pair for key, pair in self.waiting.items() if key[0] in live}
        if (self.waiting or self._job) and _is_slow(self.seconds_each, len(self.waiting) or 1, config):
            self.slow_at = time.monotonic()
        if self.waiting and self._job is None:
            turns = list(itertools.islice(self.waiting, 1 + int(1 / config.rate / self.seconds_each)))
            self._service.roster.has_actions = has_actions
            self._job = in_background(self._look_up, [self.waiting.pop(key) for key in turns], now, config)

    def shown_for(self, entry: Entry, now: int, config: Config) -> Entry:
        found, arrival = self.done.get(entry.instance, (None, 0))
        if found is not None and abs(now - arrival) <= config.stale_after * SECOND:
            return found
        return entry.refused(Status.STALE, f"no recent belief has been looked up, as {self.complaint}")

    @property
    def complaint(self) -> str:
        return (
            f"the model {self.explainer.name!r} takes {self.seconds_each * 1e3:.0f} ms for a belief "
            f"under {self.explainer.resolve(self.probe or None)}"
        )

    def _look_up(self, turns: list[tuple[Entry, int]], now: int, config: Config) -> list[tuple[Entry, int]]:
        start, service = time.thread_time(), self._service
        service.serve({self.explainer.name: self.explainer}, config)
        for entry, _ in turns:
            header = Header(Stamp(*divmod(entry.stamp, SECOND)), entry.frame)
            service.receive("", entry.belief._replace(header=header), now)
        service.mark(now)
        chunk = service.collect()
        self.seconds_each = max((time.thread_time() - start) / len(turns), 1e-6)
        arrivals = [turns[number][1] for number in chunk.batch.rows[:, wire.NUMBER].tolist()]
        return list(zip(chunk.entries, arrivals, strict=True))


class SlowModels:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._workers: dict[str, _Worker] = {}

    def sort(self, rehearsed: Mapping[str, float]) -> None:
        """Before a tick's input. `rehearsed` has each model's seconds for one demanding belief."""
        config, clock, workers = self._service.config, time.monotonic(), {}
        for name, engine in self._service.routes.engines.items():
            seconds, beliefs = engine.take_cost()
            worker, foreseen = self._workers.get(name), _is_slow(rehearsed.get(name, 0), 1, config)
            if worker is not None and worker.explainer is engine.explainer and worker.probe == config.probe:
                if foreseen or clock - worker.slow_at < _APART_FOR:
                    workers[name] = worker
            elif foreseen:
                workers[name] = _Worker(engine.explainer, config, rehearsed[name])
            # A learned policy is never moved later, as its instances would lose their histories.
            elif beliefs and not engine.explainer.remembers and _is_slow(seconds / beliefs, beliefs, config):
                workers[name] = _Worker(engine.explainer, config, seconds / beliefs)
                workers[name].slow_at = clock
            engine.apart = name in workers
        self._workers = workers

    def complete(self, tick: Tick, arrivals: Entries) -> Tick:
        """The tick, with no entry left waiting."""
        config, workers, waiting = self._service.config, self._workers, _waiting(tick.entries)
        if not (workers or waiting):
            return tick
        for entry in _waiting(arrivals).values():
            workers[entry.kind.model].add(entry, tick.time)
        for name, worker in workers.items():
            live = {each.instance for each in waiting.values() if each.kind.model == name}
            worker.advance(live, tick.time, config, self._service.roster.has_actions)
        shown = tick.entries.replaced({at: self._shown(each, tick.time) for at, each in waiting.items()})
        return self._service.vehicle.ticks([tick.time], shown, np.array([[0, len(shown)]]))[0]

    def warnings(self) -> list[str]:
        return [
            f"{worker.complaint}, so its explanations lag"
            for worker in self._workers.values()
            if time.monotonic() - worker.slow_at < _NAMED_FOR
        ]

    def _shown(self, entry: Entry, now: int) -> Entry:
        if worker := self._workers.get(entry.kind.model):
            return worker.shown_for(entry, now, self._service.config)
        return entry.refused(Status.STALE, "its latest belief was not looked up; the next will be")


def _waiting(entries: Entries) -> dict[int, Entry]:
    return {at: entry for at in entries.unexplained if (entry := entries[at]).waiting}
