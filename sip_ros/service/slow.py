"""Models whose lookups would hold up a tick. Each is looked up on a thread of its own, at its own pace.

The service still follows their instances, but leaves each reading `waiting`. A tick shows the latest reading
that is done in its place. The kernels release the interpreter's lock, so the ticks go on meanwhile.
"""

import itertools
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from sip_ros.service.belief import SECOND, Belief, Header, Stamp
from sip_ros.service.config import Config
from sip_ros.service.engine import has_tables
from sip_ros.service.reading import Reading, Tick
from sip_ros.service.service import Service
from sip_ros.service.status import Status

_SLOW_SHARE = 0.25  # of a tick, for one model's lookups
_QUICK_BELIEF = 0.001  # seconds; a crowd of quicker ones is mostly Python's work, which a thread cannot take
_NAMED_FOR = 10.0  # seconds since it was last slow
_APART_FOR = 30.0
_MOST_STEPS = 4096  # of a learned policy, which needs every step; tables need only an instance's newest


def in_background(work: Any, *arguments: Any) -> Future[Any]:
    """Unlike a pool's thread, this one does not hold up an exit."""
    future: Future[Any] = Future()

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
    def __init__(self, model: Any, config: Config, seconds_each: float) -> None:
        self.model, self.probe = model, config.probe
        self.seconds_each = seconds_each
        self.slow_at = -_APART_FOR  # on the steady clock
        self.done: dict[str, tuple[Reading, int]] = {}  # by instance, with the time of its arrival
        self.waiting: dict[tuple[str, int], tuple[Reading, int]] = {}  # in the order of their turns
        self._service = Service({model.name: model}, config)
        self._job: Future[list[tuple[Reading, int]]] | None = None

    def add(self, reading: Reading, now: int) -> None:
        if has_tables(self.model):
            self.waiting[reading.instance, 0] = (reading, now)
        elif len(self.waiting) < _MOST_STEPS:
            self.waiting[reading.instance, reading.belief.step] = (reading, now)

    def advance(self, live: set[str], now: int, config: Config) -> None:
        """Collect what is done, and start on about a tick's worth of the rest."""
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            self.done |= {entry[0].instance: entry for entry in job.result()}
        self.done = {name: entry for name, entry in self.done.items() if name in live}
        self.waiting = {key: entry for key, entry in self.waiting.items() if key[0] in live}
        if (self.waiting or self._job) and _is_slow(self.seconds_each, len(self.waiting) or 1, config):
            self.slow_at = time.monotonic()
        if self.waiting and self._job is None:
            turns = list(itertools.islice(self.waiting, 1 + int(1 / config.rate / self.seconds_each)))
            self._job = in_background(self._look_up, [self.waiting.pop(key) for key in turns], now, config)

    def shown_for(self, reading: Reading, now: int, config: Config) -> Reading:
        found, arrival = self.done.get(reading.instance, (None, 0))
        if found is not None and abs(now - arrival) <= config.stale_after * SECOND:
            return found
        return reading.refused(Status.STALE, f"no recent belief has been looked up, as {self.complaint}")

    @property
    def complaint(self) -> str:
        return (
            f"the model {self.model.name!r} takes {self.seconds_each * 1e3:.0f} ms for a belief "
            f"under {self.model.resolve(self.probe or None)}"
        )

    def _look_up(
        self, turns: list[tuple[Reading, int]], now: int, config: Config
    ) -> list[tuple[Reading, int]]:
        start, service, done = time.thread_time(), self._service, []
        service.serve({self.model.name: self.model}, config)
        for reading, arrival in turns:
            given, header = reading.belief, Header(Stamp(*divmod(reading.stamp, SECOND)))
            fields = {
                name: getattr(given, name) for name in ("probabilities", "step", "action", "observation")
            }
            for found in service.receive(reading.instance, Belief(given.model, header=header, **fields), now):
                done.append((found._replace(frame=reading.frame, belief=given), arrival))
        service.evaluate()
        service.tick(now)
        self.seconds_each = max((time.thread_time() - start) / len(turns), 1e-6)
        return done


class SlowModels:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._workers: dict[str, _Worker] = {}

    def sort(self, rehearsed: Mapping[str, float]) -> None:
        """Before a tick's input. `rehearsed` has each model's seconds for one demanding belief."""
        config, clock, workers = self._service.config, time.monotonic(), {}
        for name, engine in self._service.engines.items():
            seconds, beliefs = engine.take_cost()
            worker, foreseen = self._workers.get(name), _is_slow(rehearsed.get(name, 0), 1, config)
            if worker is not None and worker.model is engine.model and worker.probe == config.probe:
                if foreseen or clock - worker.slow_at < _APART_FOR:
                    workers[name] = worker
            elif foreseen:
                workers[name] = _Worker(engine.model, config, rehearsed[name])
            # A learned policy is never moved later, as its instances would lose their histories.
            elif beliefs and has_tables(engine.model) and _is_slow(seconds / beliefs, beliefs, config):
                workers[name] = _Worker(engine.model, config, seconds / beliefs)
                workers[name].slow_at = clock
            engine.apart = name in workers
        self._workers = workers

    def complete(self, tick: Tick, arrivals: Sequence[Reading]) -> Tick:
        """The tick, with no reading left waiting."""
        config, workers = self._service.config, self._workers
        if not workers and not any(reading.waiting for reading in tick.readings):
            return tick
        for reading in arrivals:
            if reading.waiting:
                workers[reading.belief.model].add(reading, tick.time)
        for name, worker in workers.items():
            live = {each.instance for each in tick.readings if each.waiting and each.belief.model == name}
            worker.advance(live, tick.time, config)
        return Tick(
            tick.time, [self._shown(each, tick.time) if each.waiting else each for each in tick.readings]
        )

    def warnings(self) -> list[str]:
        return [
            f"{worker.complaint}, so its explanations lag"
            for worker in self._workers.values()
            if time.monotonic() - worker.slow_at < _NAMED_FOR
        ]

    def _shown(self, reading: Reading, now: int) -> Reading:
        if worker := self._workers.get(reading.belief.model):
            return worker.shown_for(reading, now, self._service.config)
        return reading.refused(Status.STALE, "its latest belief was not looked up; the next will be")
