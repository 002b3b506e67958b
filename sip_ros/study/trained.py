"""Training many networks for an experiment, one process to a core."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sip_ros.cores import cores
from sip_ros.learn.environments.contract import Maker
from sip_ros.learn.modules.given import GivenPolicy
from sip_ros.learn.settings import Settings
from sip_ros.learn.training import Training, use_one_thread
from sip_ros.study.results import Cell

HELD_OUT = 2**31  # the seeds of training lie below it


class Run(NamedTuple):
    make: Maker
    output: Path
    policy: GivenPolicy | None
    settings: Settings


def train_all(jobs: Sequence[Run], report: Callable[[str], None]) -> dict[Path, float]:
    """The CPU seconds that each output took."""
    workers = min(len(jobs), cores())
    seconds = {}
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(_train, jobs) if workers > 1 else map(_train, jobs)
        for done, job in enumerate(jobs):
            report(f"trained {done} of {len(jobs)} networks; each takes minutes, {workers} at a time")
            seconds[job.output] = next(results)
    return seconds


def over_seeds(name: str, values: Sequence[float]) -> dict[str, Cell]:
    """The mean, and the standard deviation if there are several."""
    return {
        name: float(np.mean(values)),
        f"{name} sd": float(np.std(values, ddof=1)) if len(values) > 1 else None,
    }


def _train(job: Run) -> float:
    use_one_thread()
    began = time.process_time()
    Training(*job, device="cpu").run()
    return time.process_time() - began
