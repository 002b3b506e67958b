"""Running a program under an earlier release and under this checkout, so that one run gives a ratio."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TODAY = Path(__file__).parents[1]
RELEASE = "89d34df"  # 0.1.1


class Ran(NamedTuple):
    output: str
    seconds: float
    cpu: float


def earlier(commit=RELEASE):
    """The folder of that commit's sources. It is kept, with its compiled kernels, for the next run."""
    folder = Path(tempfile.gettempdir()) / f"sip_ros-{os.getuid()}-{commit}"
    if not folder.exists():
        packed = subprocess.run(["git", "archive", commit], cwd=TODAY, capture_output=True, check=True).stdout
        folder.mkdir(mode=0o700)
        subprocess.run(["tar", "-x", "-C", folder], input=packed, check=True)
    return folder


def for_earlier(model, folder):
    """A copy of a YAML model without the keys that 0.1.1 does not know, which no build reads."""
    if Path(model).suffix != ".yaml":
        return model
    (copy := Path(folder, model.name)).write_text(
        re.sub(r"(?m)^(step_seconds|caution):.*", "", model.read_text())
    )
    return copy


def environment(sources):
    return os.environ | {"PYTHONPATH": str(sources), "OPENBLAS_NUM_THREADS": "1"}


def python(sources, *arguments):
    """Run Python with `sip_ros` taken from that folder. Give paths in full, since it runs there too."""
    before, began = _children_cpu(), time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=sources, env=environment(sources), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return Ran(done.stdout, time.perf_counter() - began, _children_cpu() - before)


def _children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
