"""Surveying bags on this machine's cores or on a Dask cluster. Each yields results as they come."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from sip_ros.errors import InputError
from sip_ros.offline.mining.survey import Request, Survey, survey
from sip_ros.scratch import discard_all

_DIED = {"failure": "every process that read it died, perhaps for lack of memory"}
_CONNECT_SECONDS = 10


def on_cores(paths: Sequence[Path], request: Request, processes: int) -> Iterator[tuple[Path, Survey]]:
    """Each process is a pool of its own, so its death touches only one bag, which gets a second try."""
    if min(processes, len(paths)) <= 1:
        yield from ((path, survey(path, request)) for path in paths)
        return
    waiting, retried = deque(paths), set()
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[Survey], tuple[Path, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < processes:
                pool = (
                    idle.pop()
                    if idle
                    else ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow)
                )
                try:
                    running[pool.submit(survey, waiting[0], request)] = (waiting[0], pool)
                except BrokenProcessPool:  # it died while it was idle
                    continue
                waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                path, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(pool)
                    yield path, future.result()
                elif path in retried:
                    yield path, _DIED
                else:
                    retried.add(path)
                    waiting.append(path)
    finally:
        for pool in (*idle, *(pool for _, pool in running.values())):
            pool.shutdown(wait=False, cancel_futures=True)


def on_cluster(paths: Sequence[Path], request: Request, scheduler: str) -> Iterator[tuple[Path, Survey]]:
    """The workers must have sip_ros, and see the bags and the tables at the same paths."""
    import distributed

    dask: Any = distributed
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: no Dask scheduler answers at {scheduler} ({error})") from None
    with client:
        futures = dict(zip(client.map(survey, paths, request=request, pure=False), paths, strict=True))
        for future in dask.as_completed(futures, loop=client.loop):
            path = futures.pop(future)
            try:
                result = future.result()
            except dask.KilledWorker:
                result = _DIED
            except Exception as error:  # `survey` raises nothing, so this is the cluster's
                raise InputError(
                    f"--scheduler: the cluster failed ({error!r}); run this again to go on"
                ) from None
            yield path, result


def _follow() -> None:
    """In a worker: end at Ctrl-C, and with the parent, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def end_with(parent: Any) -> None:
        parent.join()
        discard_all()
        os._exit(1)

    threading.Thread(target=end_with, args=(multiprocessing.parent_process(),), daemon=True).start()
