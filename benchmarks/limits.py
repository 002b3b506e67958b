"""Does `sip-ros build` keep its `--time`? Whole commands, by the wall clock, with the kernels compiled.

    python benchmarks/limits.py MODEL:SECONDS...

A limit that is refused is followed by the one that the refusal names.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from baseline import TODAY, environment
from timing import print_header, print_row


def build(model, seconds, output):
    command = [sys.executable, "-m", "sip_ros", "build", model, "--time", str(seconds), "-o", output]
    began = time.perf_counter()
    done = subprocess.run(command, env=environment(TODAY), capture_output=True, text=True)
    return time.perf_counter() - began, " ".join((done.stdout + done.stderr).split())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", metavar="MODEL:SECONDS")
    cases = [case.rsplit(":", 1) for case in parser.parse_args().cases]
    print_header("model", "--time", "took, s", "of the limit", "ending")
    with tempfile.TemporaryDirectory() as folder:
        build("light", 60, output := Path(folder) / "out.tables")
        while cases:
            model, seconds = cases.pop(0)
            taken, said = build(model, seconds, output)
            if enough := re.search(r"give --time (\d+)", said):
                cases.insert(0, (model, enough[1]))
            ending = re.search(
                r"reached the precision|ran short of time|limit of size|give --time \d+|Error.*", said
            )
            print_row(Path(model).name, seconds, taken, f"{taken / float(seconds):.0%}", ending[0])
