"""The explainer node's cost, measured from outside its process. Usage: run.py {cpu,transport,ticks,capacity,soak}

Every figure is of real processes over DDS, on simulated drives of the four built-in models. Linux only.
"""

import os
import struct
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

HERE = Path(__file__).parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "test" / "support")]
import baseline  # noqa: E402
import rclpy  # noqa: E402
from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from rclpy.serialization import deserialize_message  # noqa: E402
from ros_processes import SHARED_MEMORY, Process, environment, explainer, own_domain, python  # noqa: E402
from sip_ros.msg import ExplanationArray, Vehicle  # noqa: E402
from visualization_msgs.msg import MarkerArray  # noqa: E402

import sip_ros  # noqa: E402
from sip_ros.model.load import BUILT_IN  # noqa: E402

CASES = (
    *(
        "array:2000:reliable:earlier",
        "array:5000:reliable:earlier",
        "array:2000:reliable",
        "array:5000:reliable",
    ),
    *("array:1000:markers", "topics:500:markers", "topics:1000"),
)


class Measured(NamedTuple):
    cpu: float  # percent of one core, over all the process's threads
    planner_cpu: float
    starts: np.ndarray  # of each tick, in seconds
    delays: np.ndarray  # from its start until its explanations were handed to DDS, in ms
    sizes: np.ndarray  # explanations in it
    transits: np.ndarray  # from DDS to the listener's queue, in ms
    health: dict
    megabytes: float
    threads: int


class Bench:
    """A node under load, and a listener that decodes nothing but diagnostics."""

    def __init__(self, process, planner, markers):
        self.process, self.planner, self.health = process, planner, {}
        self.node = rclpy.create_node("listener")
        kinds = {"/explainer/explanations": ExplanationArray, "/diagnostics": DiagnosticArray}
        kinds |= {"/explainer/markers": MarkerArray, "/explainer/vehicle": Vehicle} if markers else {}
        self.inputs = {
            kind: self.node.create_subscription(kind, name, lambda _: None, 200)
            for name, kind in kinds.items()
        }

    def listen(self, seconds):
        cpu, start, ticks = self.cpu_seconds(), time.monotonic(), []
        while time.monotonic() < start + seconds:
            time.sleep(0.25)
            assert self.process.alive, self.process.output
            for kind, subscription in self.inputs.items():
                while taken := subscription.handle.take_message(kind, True):  # for the time of publication
                    if kind is ExplanationArray:
                        sec, nanosec, size = struct.unpack_from("<iI8xI", taken[0], 4)
                        stamp = sec * 10**9 + nanosec
                        sent, received = taken[1]["source_timestamp"], taken[1]["received_timestamp"]
                        ticks.append((stamp / 1e9, (sent - stamp) / 1e6, size, (received - sent) / 1e6))
                    elif kind is DiagnosticArray:
                        (status,) = deserialize_message(taken[0], kind).status
                        self.health = {"message": status.message, **{v.key: v.value for v in status.values}}
        share, planner = 100 * (self.cpu_seconds() - cpu) / (time.monotonic() - start)
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        columns = np.array(ticks).reshape(-1, 4).T
        return Measured(
            share,
            planner,
            *columns,
            self.health,
            pages * os.sysconf("SC_PAGESIZE") / 1e6,
            len(threads(self.process)),
        )

    def cpu_seconds(self):
        """Of the node, and of the planner."""
        return np.array(
            [
                sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads(process)) / 1e9
                for process in (self.process, self.planner)
            ]
        )


def threads(process):
    return list(Path(f"/proc/{process.pid}/task").iterdir())


@contextmanager
def bench(command, count, mode, markers=True, explained=None, **variables):
    domain, folder = click.get_current_context().obj
    with ExitStack() as stack:
        process = stack.enter_context(Process(command, domain, limit=3600, **variables))
        planner = stack.enter_context(
            Process(python(HERE / "planners.py", folder, count, mode), domain, limit=3600)
        )
        running = Bench(process, planner, markers)
        stack.callback(running.node.destroy_node)
        deadline = time.monotonic() + 180
        while running.listen(1).sizes.max(initial=0) < (explained or count) and time.monotonic() < deadline:
            pass
        running.listen(3)
        yield running


def tables():
    return click.get_current_context().obj[1]


def node(earlier=False, **parameters):
    """The command of today's node, or that of 0.1.1 on tables of its own."""
    if not earlier:
        return explainer(tables(), **parameters)
    sources = baseline.earlier()
    for name in BUILT_IN:
        if not (path := sources / "built" / f"{name}.tables").exists():
            baseline.python(sources, "-m", "sip_ros", "build", name, "-o", path)
    return ["env", f"PYTHONPATH={sources}", *explainer(sources / "built", **parameters)]


def describe(found):
    p50, p99, worst = np.percentile(found.delays, (50, 99, 100))
    missed = int((np.round(np.diff(found.starts) * 10) - 1).clip(0).sum())
    return (
        f"CPU {found.cpu:.1f}%; tick p50 {p50:.2f}, p99 {p99:.2f}, max {worst:.1f} ms; "
        f"{len(found.starts)} ticks, {missed} missed; ≥ {found.sizes.min():.0f} explained; "
        f"age p99 {found.health['latency p99 (ms)']} ms; dropped {found.health['dropped']}; "
        f"{found.health['message'][:80]}"
    )


@click.group()
@click.option(
    "--tables", "folder", type=click.Path(exists=True, resolve_path=True), help="Use these; build none."
)
@click.pass_context
def main(context, folder):
    if folder is None:
        folder = context.with_resource(tempfile.TemporaryDirectory())
        for name in BUILT_IN:
            sip_ros.build(sip_ros.load_model(name)).save(Path(folder, f"{name}.tables"))
    context.obj = (context.with_resource(own_domain()), folder)
    os.environ.update(environment(context.obj[0]))
    rclpy.init(args=[])


@main.command()
@click.option("--seconds", default=20)
def cpu(seconds):
    """20 topics with markers, against a node written the tutorial way. Ours gives the vehicle's answer too."""
    with bench(python(HERE / "tutorial.py", tables(), 20), 20, "topics", explained=1) as running:
        plain = running.listen(seconds)
    print(f"tutorial: CPU {plain.cpu:.1f}%; {len(plain.sizes) / seconds:.0f} beliefs/s")
    for name, earlier in (("0.1.1", True), ("today", False)):
        with bench(node(earlier), 20, "topics") as running:
            ours = running.listen(seconds)
        print(f"{name}: {ours.cpu / plain.cpu:.3f} of that; {describe(ours)}; {ours.threads} threads")


@main.command()
@click.option("--seconds", default=10)
@click.option("--rounds", default=3)
def transport(seconds, rounds):
    """What keeping out of shared memory costs, in turns with a node that uses it."""
    for mode, count in (("topics", 20), ("array", 200), ("array", 1000)):
        rows = {"shared memory": [], "UDP": []}
        for _ in range(rounds):
            for name, variables in zip(rows, (SHARED_MEMORY, {}), strict=True):
                with bench(explainer(tables()), count, mode, **variables) as running:
                    found = running.listen(seconds)
                rows[name].append(
                    (
                        found.cpu,
                        found.planner_cpu,
                        np.median(found.delays),
                        np.median(found.transits),
                        int(found.health["dropped"]),
                    )
                )
        for name, measured in rows.items():
            node, planner, tick, transit, dropped = np.median(measured, axis=0)
            print(
                f"{mode}:{count} by {name}: CPU {node:.2f}%, planner's {planner:.2f}%; tick {tick:.2f} ms; "
                f"explanations in transit {transit:.2f} ms; dropped {dropped:.0f}",
                flush=True,
            )


@main.command()
@click.option("--seconds", default=600)
@click.option("--busy", default=1, help="Processes that spin meanwhile.")
def ticks(seconds, busy):
    """The time from a tick's start to its explanations, and missed ticks, on 20 topics with markers."""
    with bench(explainer(tables()), 20, "topics") as running, ExitStack() as stack:
        for _ in range(busy):
            stack.enter_context(Process(python("-c", "while True: pass"), 0, limit=seconds + 60))
        print(describe(running.listen(seconds)))


@main.command()
@click.option("--seconds", default=10)
@click.argument("cases", nargs=-1)
def capacity(seconds, cases):
    """A case is MODE:COUNT[:markers][:reliable][:earlier], where MODE is array or topics. The node gets one core."""
    for case in cases or CASES:
        mode, count, *flags = case.split(":")
        command = node("earlier" in flags, reliability="reliable" if "reliable" in flags else "best_effort")
        with bench(["taskset", "-c", "0", *command], int(count), mode, "markers" in flags) as running:
            print(f"{case}: {describe(running.listen(seconds))}", flush=True)


@main.command()
@click.option("--instances", default=100_000)
def soak(instances):
    """Resident memory while instances come and go, 200 at a time, with markers."""
    with bench(explainer(tables()), 200, "churn") as running:
        seen = 0
        while seen < instances:
            found = running.listen(15)
            seen = int(found.health["received"]) // 3
            print(f"{seen} instances: {found.megabytes:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
