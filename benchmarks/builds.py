"""Whole `sip-ros build` commands, by the wall clock and with the kernels compiled: time, bytes, and how they end.

    python benchmarks/builds.py [--earlier] [--keep FOLDER] FILE[:SECONDS]...

A limit that is refused is followed by the one that the refusal names. benchmarks/models has more models to try.
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path

from baseline import TODAY, earlier, for_earlier, python
from timing import print_header, print_row


def build(sources, model, seconds, output):
    """Prints a row. Returns the seconds and bytes, or the limit that a refusal names."""
    row, began = (model.stem, "today" if sources == TODAY else "0.1.1", seconds), time.perf_counter()
    try:
        ran = python(sources, "-m", "sip_ros", "build", model, "--time", seconds, "-o", output, "--json")
    except SystemExit as refusal:
        if not (enough := re.search(r"give --time (\d+)", str(refusal))):
            raise
        print_row(*row, time.perf_counter() - began, *["-"] * 3, f"refused, for {enough[1]}", *["-"] * 3)
        return enough[1]
    said, used = json.loads(ran.output), f"{ran.seconds / float(seconds):.0%}"
    ending = said["stopped_by"], said["precision"], said["probes"]["ks:3"]["error"], str(said.get("why", "-"))
    print_row(*row, ran.seconds, used, ran.cpu, said["bytes"] / 1e6, *ending)
    return ran.seconds, said["bytes"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", metavar="FILE[:SECONDS]")
    parser.add_argument("--earlier", action="store_true", help="build with 0.1.1 too")
    parser.add_argument("--keep", type=Path, help="a folder for today's tables")
    options, ratios = parser.parse_args(), []
    print_header(
        "model", "release", "--time", "s", "of it", "CPU s", "MB", "stopped by", "precision", "error", "why"
    )
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "out.tables"
        for sources in (TODAY, earlier()) if options.earlier else (TODAY,):
            python(sources, "-m", "sip_ros", "build", "light", "-o", scratch)
        for case in options.cases:
            name, _, seconds = case.partition(":")
            model, seconds = Path(name).resolve(), seconds or "60"
            output = options.keep.resolve() / f"{model.stem}.tables" if options.keep else scratch
            if isinstance(ours := build(TODAY, model, seconds, output), str):
                ours = build(TODAY, model, seconds := ours, output)
            if options.earlier:
                theirs = build(earlier(), for_earlier(model, folder), seconds, scratch)
                ratios.append(
                    f"{model.stem}: {ours[0] / theirs[0]:.2f} of the time, {ours[1] / theirs[1]:.2f} of the bytes"
                )
    print("", *ratios, sep="\n")
