"""The demo's nodes as child processes, on a ROS domain of their own. None outlives the demo."""

import ctypes
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sip_ros.errors import InputError

DOMAINS = range(90, 99)
_PR_SET_PDEATHSIG = 1
_PATIENCE = 5.0  # seconds from SIGINT to SIGKILL


@contextmanager
def private_network(domain: int | None, logs: Path) -> Iterator[int]:
    """Keep this process and its children off any real robot's network, and away from other demos."""
    with ExitStack() as stack:
        if domain is None:
            domain = _claim_domain(stack)
        for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
            os.environ.pop(name, None)
        os.environ.update(
            ROS_DOMAIN_ID=str(domain),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            ROS_LOG_DIR=str(logs.resolve()),
            ROS_LOCALHOST_ONLY="1" if os.getenv("ROS_DISTRO") == "humble" else "",  # Jazzy warns of it
        )
        yield domain


def _claim_domain(stack: ExitStack) -> int:
    for domain in DOMAINS:
        path = Path(tempfile.gettempdir(), f"sip_ros-{os.getuid()}-demo-{domain}")
        lock = stack.enter_context(path.open("a"))
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return domain
    raise InputError(f"{len(DOMAINS)} demos are running already; choose a ROS domain with --domain")


class Child:
    """A node, whose output goes to a log file. Start it before this process has threads."""

    def __init__(
        self, name: str, module: Sequence[str], parameters: Mapping[str, object], logs: Path
    ) -> None:
        self.name, self._log = name, logs / f"{name}.log"
        settings = [f"{key}:={json.dumps(value, ensure_ascii=False)}" for key, value in parameters.items()]
        command = [sys.executable, "-m", *module, "--ros-args"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, *(part for setting in settings for part in ("-p", setting))],
                cwd=logs,  # a checkout in the working folder must not hide an installed package and its messages
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches the demo alone, which stops its nodes in order
                preexec_fn=_end_with_parent if sys.platform == "linux" else None,
            )

    def require_running(self) -> None:
        if (status := self._process.poll()) is not None:
            raise self.failure(f"ended with status {status}.")

    def failure(self, what: str) -> InputError:
        last = self._log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        return InputError(f"the {self.name} node {what} Its log, {self._log}, ends: {last}")

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
