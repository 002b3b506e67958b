"""Whole commands, as a user waits for them, beside a Python that only imports Numba.

    python benchmarks/commands.py [--cold]

`--cold` times in their place the first runs after installing, with an empty kernel cache, beside release 0.1.1.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from baseline import TODAY, earlier, python
from timing import REFERENCE, fastest, print_header, print_row

BELIEF = " ".join(map(str, np.kron([0, 1, 0, 0], np.kron([0.5, 0.5, 0], [0.7, 0.3]))))
COMMANDS = {
    "--help": ["--help"],
    "build light": ["build", "light", "-o", "light.tables"],
    "build pedestrian": ["build", "pedestrian", "-o", "pedestrian.tables"],
    "explain, one belief, --json": ["explain", "light.tables", "--belief", BELIEF, "--json"],
    "explain, one belief, in words": ["explain", "light.tables", "--belief", BELIEF],
    "explain, 50,000 beliefs, --json": ["explain", "light.tables", "--beliefs", "many.jsonl", "--json"],
    "influence": ["influence", "light.tables", "steps.json"],
    "why": ["why", "light.tables", "--belief", BELIEF],
    "solve tiger": ["solve", str(REFERENCE / "tiger.pomdpx")],
    "check cross": ["check", "cross"],
    "export light": ["export", "light", "-o", "light.pomdpx"],
}


def run(folder, *arguments):
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def time_commands(folder):
    floor = fastest(lambda: run(folder, "-c", "import numba"))
    print_header("command", "s", "times `import numba`")
    for name, command in COMMANDS.items():
        taken = fastest(lambda command=command: run(folder, "-m", "sip_ros", *command), 3)
        print_row(name, taken, taken / floor)


def time_first_runs(folder):
    def first(sources, command):
        os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
        paths = [Path(folder, word) if word.endswith(".tables") else word for word in command]
        return python(sources, "-m", "sip_ros", *paths)

    print_header("first run", "0.1.1, s", "today, s", "ratio", "0.1.1, CPU s", "today, CPU s")
    for name in ("build light", "explain, one belief, --json"):
        today, then = (first(sources, COMMANDS[name]) for sources in (TODAY, earlier()))
        print_row(name, then.seconds, today.seconds, today.seconds / then.seconds, then.cpu, today.cpu)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cold", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        beliefs = np.kron([0, 1, 0, 0], np.random.default_rng(0).dirichlet(np.ones(6), 50_000)).tolist()
        Path(scratch, "many.jsonl").write_text("\n".join(map(json.dumps, beliefs)))
        Path(scratch, "steps.json").write_text(
            json.dumps({"steps": [{"belief": b, "action": "stop"} for b in beliefs[:30]]})
        )
        (time_first_runs if options.cold else time_commands)(scratch)
