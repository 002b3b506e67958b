"""Calling a planner on parts of its particles: here or, if it is slow, in a process for each core.

The processes are forked, so the planner may be any closure.
"""

import math
import multiprocessing
import random
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.errors import InputError
from sip_ros.explain.plans.scenarios.sample import Entries

Particles = list[object] | Entries
Planner = Callable[..., Mapping[Any, float]]
ActionValues = dict[str, float]  # the value of each action
Ask = Callable[[list[Ints]], Iterator[ActionValues]]

TRIALS = 4  # calls that `calling` may spend on choosing where the others run
_WORTH_FORKING = 1.0  # seconds for all the calls
_SECONDS_PER_JOB = 0.05


class Caller:
    def __init__(self, plan: Planner, particles: Particles) -> None:
        self.plan, self.particles = plan, particles

    def __call__(self, members: Ints) -> ActionValues:
        particles = self.particles
        some = (
            particles[members]
            if isinstance(particles, np.ndarray)
            else [particles[k] for k in members.tolist()]
        )
        found = self.plan(some)
        try:
            answer = {str(action): float(value) for action, value in found.items()}
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"the planner returned {found!r:.80}; expected {{action: value}}") from None
        answer = {action: value for action, value in answer.items() if value != -math.inf}
        if not answer or not all(map(math.isfinite, answer.values())):
            raise InputError(
                f"for {len(members)} particles the planner returned {found!r:.200}; expected finite values"
            )
        return answer


@contextmanager
def calling(caller: Caller, calls: int, workers: int) -> Iterator[tuple[Ask, list[ActionValues]]]:
    """Yields how to ask, and the answers for all the particles that were had on the way."""
    everyone = np.arange(len(caller.particles))
    answers = [caller(everyone)]
    start = time.perf_counter()
    answers.append(caller(everyone))
    seconds = time.perf_counter() - start
    can_fork = (
        "fork" in multiprocessing.get_all_start_methods() and not multiprocessing.current_process().daemon
    )
    if workers > 1 and can_fork and seconds * calls > _WORTH_FORKING:
        for _ in range(2):
            with _pool(caller, 1) as pool:
                answers.append(pool.submit(_call, everyone).result())
        if answers[0] == answers[1] or answers[2] != answers[3]:
            with _pool(caller, workers) as pool:
                at_once = math.ceil(_SECONDS_PER_JOB / seconds)
                yield (lambda parts: pool.map(_call, parts, chunksize=at_once)), answers
            return
        del answers[2:]  # copies of one noise would pass for agreement
        warnings.warn(
            "the planner keeps a random generator, which every process would repeat, so it runs on one core; "
            "make a new generator in each call to use them all",
            stacklevel=5,
        )
    yield (lambda parts: map(caller, parts)), answers


@contextmanager
def _pool(caller: Caller, workers: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, (caller,))
    try:
        pool.submit(int).result()  # forks now, before a progress bar has started its thread
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


_forked: list[Caller] = []


def _begin(caller: Caller) -> None:
    _forked.append(caller)
    random.seed()
    np.random.seed()  # noqa: NPY002


def _call(members: Ints) -> ActionValues:
    return _forked[-1](members)
