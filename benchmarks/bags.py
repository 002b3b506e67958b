"""Replay, report and mining, each as a whole command.

    python benchmarks/bags.py FOLDER [table] [against_earlier] [memory] [camera] [seek] [bag] [report] [mine]

Bags are made in FOLDER the first time that they are needed: 2 GB in all. They hold 20 POMDPs of the built-in
models at 10 Hz, in which no belief or anchor repeats. The baseline reads and decodes the same messages with
`rosbags`, and does nothing with them.
"""

import multiprocessing
import os
import shutil
import struct
import subprocess
import sys
import time
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from baseline import TODAY, earlier, python
from timing import print_header, print_row

import sip_ros
from sip_ros.model.load import BUILT_IN

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))

HOUR = 3600
BASELINE = """
import sys, pathlib, rosbags.highlevel
with rosbags.highlevel.AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    wanted = [connection for connection in reader.connections if connection.topic.endswith("belief")]
    for connection, _, data in reader.messages(wanted):
        reader.deserialize(data, connection.msgtype)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: int


def run(*arguments):
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def command(name, path, *arguments):
    return run("-m", "sip_ros", name, made(path), "--tables", made("tables"), *arguments)


def made(name):
    """In another process, since a child's peak memory starts from its parent's."""
    if not (FOLDER / name).exists():
        maker = multiprocessing.Process(target=make, args=(name, FOLDER / name))
        maker.start()
        maker.join()
    return FOLDER / name


def make(name, path):
    from recordings import noisy_drive, record

    if name == "tables":
        for model in BUILT_IN:
            sip_ros.build(sip_ros.load_model(model)).save(path / f"{model}.tables")
    elif name == "earlier_tables":
        for model in BUILT_IN:
            python(earlier(), "-m", "sip_ros", "build", model, "-o", path / f"{model}.tables")
    elif name == "hour.mcap":
        record(path, noisy_drive([sip_ros.load_tables(p) for p in sorted(made("tables").iterdir())], HOUR))
    elif name == "ten_hours.mcap":
        record(path, chain.from_iterable(the_hour(later=k * HOUR) for k in range(10)))
    elif name == "fleet":
        for k in range(12):
            record(path / f"{k}.mcap", islice(the_hour(), 60_000 * k, 60_000 * (k + 1)))
    elif name == "camera":
        with_camera(path)
    else:
        record(path, islice(the_hour(), {"second": 200, "minute": 12_000}.get(path.stem)))


def the_hour(later=0):
    from sip_ros.offline.bag.reader import Bag

    with Bag(made("hour.mcap")) as bag:
        for arrival, topic, data in chain.from_iterable(bag.read()):
            moved = data[:4] + struct.pack("<i", arrival // 10**9 + later) + data[8:]
            yield arrival + later * 10**9, topic.name, (topic.type, moved)


def with_camera(path):
    """A minute with 1.2 MB frames at 10 Hz, uncompressed, as rosbag2 records by default."""
    from recordings import CAMERA
    from rosbags.rosbag2 import StoragePlugin, Writer

    from sip_ros.offline.bag.definitions import known_types

    frame, connections = os.urandom(1_200_000), {}
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        for k, (arrival, *belief) in enumerate(islice(the_hour(), 12_000)):
            for topic, (kind, data) in [belief] if k % 20 else [belief, ("/camera", (CAMERA, frame))]:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=known_types())
                writer.write(connections[topic], arrival, data)


def after_start_up(job, suffix):
    """What an hour costs beyond a second, at the best of two runs. The first also compiles."""
    hour, second = (
        [min(each) for each in zip(*(job(f"{length}.{suffix}")[:2] for _ in range(2)), strict=True)]
        for length in ("hour", "second")
    )
    return [long - short for long, short in zip(hour, second, strict=True)]


def table():
    print_header("an hour to a table, after start-up", "s", "CPU s", "baseline's CPU s", "ratio of CPU")
    for storage, output in (("mcap", "parquet"), ("db3", "parquet")):
        baseline = after_start_up(lambda bag: run("-c", BASELINE, made(bag)), storage)
        ours = after_start_up(
            lambda bag, to=f"out.{output}": command("replay", bag, "-o", FOLDER / to), storage
        )
        print_row(f"{storage} to {output}", *ours, baseline[1], ours[1] / baseline[1])


def against_earlier():
    print_header("a whole command on an hour, CPU s", "0.1.1", "today", "ratio")
    for name, *options in (("report", "-o", FOLDER / "hour.html"), ("replay",)):
        seconds = []
        for sources, tables in ((earlier(), "earlier_tables"), (TODAY, "tables")):
            for bag in ("minute.mcap", "hour.mcap"):  # the first compiles
                ran = python(sources, "-m", "sip_ros", name, made(bag), "--tables", made(tables), *options)
            seconds.append(ran.cpu)
        print_row(name, *seconds, seconds[1] / seconds[0])


def memory():
    print_header("to Parquet", "peak MB", "CPU s")
    for bag in ("hour.mcap", "ten_hours.mcap"):
        cost = command("replay", bag, "-o", FOLDER / "long.parquet")
        print_row(bag, cost.megabytes, cost.cpu)


def camera():
    print_header("a minute to Parquet", "s")
    for text, bag in (("beliefs alone", "minute.mcap"), ("with 720 MB of camera frames", "camera")):
        print_row(text, min(command("replay", bag, "-o", FOLDER / "out.parquet").wall for _ in range(3)))


def seek():
    print_header("--at, 5 s before the end of", "s")
    for bag in ("minute.mcap", "hour.mcap", "hour.db3", "ten_hours.mcap"):
        print_row(bag, min(command("replay", bag, "--at", "-5s").wall for _ in range(3)))


def bag():
    print_header("five minutes to a bag", "s", "× real time")
    cost = command("replay", "hour.mcap", "--to", "5m", "-o", FOLDER / "out.mcap")
    print_row("explanations, markers and the original topics", cost.wall, round(300 / cost.wall))


def report():
    from playwright.sync_api import sync_playwright

    page = FOLDER / "hour.html"
    cost = command("report", "hour.mcap", "-o", page)
    print_header("report of an hour", "s to write", "MB", "s to open", "ms per move of the slider")
    move = """() => {
      const slider = document.getElementById("slider"), began = performance.now();
      for (let k = 0; k < 50; k++) { slider.value = 70 * k; slider.dispatchEvent(new Event("input")); }
      return (performance.now() - began) / 50;
    }"""
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        opened = []
        for _ in range(3):
            tab.goto("about:blank")
            began = time.perf_counter()
            tab.goto(page.resolve().as_uri())
            tab.wait_for_selector("body.ready")
            opened.append(time.perf_counter() - began)
        print_row(
            "slowest of 3 openings", cost.wall, page.stat().st_size / 1e6, max(opened), tab.evaluate(move)
        )


def mine():
    print_header("mining an hour in 12 bags", "s")
    shutil.rmtree(FOLDER / "state", ignore_errors=True)
    print_row("1 process", command("mine", "fleet", "--no-resume", "-j", 1).wall)
    print_row("2 processes", command("mine", "fleet", "--state", FOLDER / "state", "-j", 2).wall)
    print_row("again, from what was kept", command("mine", "fleet", "--state", FOLDER / "state").wall)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    FOLDER = Path(sys.argv[1]).resolve()
    multiprocessing.set_start_method("fork")
    for part in (table, against_earlier, memory, camera, seek, bag, report, mine):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part()
