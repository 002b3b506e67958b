"""Real ROS processes for tests and benchmarks: on a domain of their own, local, with a hard limit."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

DOMAINS = range(20, 90)
ROOT = Path(__file__).parents[2]
LOCAL = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_LOCALHOST_ONLY": "1",
}  # Humble knows only the second
SHARED_MEMORY = {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}  # a setting of the user, so the node adds none


@contextmanager
def own_domain():
    """A domain id that no other test on this machine holds, nor has just held."""
    locks = [Path(tempfile.gettempdir(), f"sip_ros-{os.getuid()}-domain-{number}") for number in DOMAINS]
    for path in sorted(locks, key=lambda path: path.stat().st_mtime if path.exists() else 0):
        with path.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            path.touch()
            yield DOMAINS[locks.index(path)]
            return
    raise RuntimeError("every ROS domain id is in use")


def environment(domain, **more):
    return {**os.environ, "ROS_DOMAIN_ID": str(domain), **LOCAL, **more}


class Process:
    """Killed, with its children, after `limit` seconds, at the end of its `with` block, or when we die."""

    def __init__(self, command, domain, limit=240, **variables):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output")
        guard = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        with self._log.open("wb") as log:
            self.popen = subprocess.Popen(
                [*guard, *map(str, command)],
                env=environment(domain, **{"ROS_LOG_DIR": self._folder.name, **variables}),
                cwd=self._folder.name,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.pid = self.popen.pid
        self._timer = threading.Timer(limit, self.kill)
        self._timer.daemon = True
        self._timer.start()

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def alive(self):
        return self.popen.poll() is None

    def send(self, number):
        self.popen.send_signal(number)

    def wait(self, seconds=60):
        return self.popen.wait(seconds)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._timer.cancel()
        self.send(signal.SIGINT)  # a clean exit frees the middleware's shared memory
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(3)
        self.kill()
        self.popen.wait()
        if error[0] is not None:
            print(self.output, file=sys.stderr)
        self._folder.cleanup()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def python(*arguments):
    return [sys.executable, *arguments]


def explainer(tables, *arguments, **parameters):
    """The command that starts the node."""
    settings = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
    return python("-m", "sip_ros", "node", "--tables", tables, *arguments, "--ros-args", *settings)
