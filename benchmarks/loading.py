"""Time and memory to load model files, beside APPL where it is installed.

    python benchmarks/loading.py [FILE...] [--sarsop PATH/pomdpsol]

Each FILE is measured, then generated files, up to ten times as large as the public ones. Loading means
reading, validating and deriving the flat arrays, which is what APPL does before it prints its loading time.
Each load is a process of its own.
"""

import argparse
import importlib
import itertools
import json
import os
import pty
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3


def ring(states: int) -> str:
    """A .pomdp file that lists every transition: a noisy walk round a ring with a prize on it."""
    lines = [f"discount: 0.95\nvalues: reward\nstates: {states}\nactions: 4\nobservations: 4"]
    for state in range(states):
        for action, step in enumerate((1, -1, 7, -7)):
            for jump, chance in ((step, 0.8), (0, 0.1), (2 * step, 0.1)):
                lines.append(f"T: {action} : {state} : {(state + jump) % states} {chance}")
        lines.append(f"O: * : {state}\n" + " ".join("0.7" if o == state % 4 else "0.1" for o in range(4)))
    return "\n".join([*lines, "R: * : * : * : * -1", "R: * : * : 0 : * 10", ""])


def corridor(rocks: int) -> str:
    """A factored model in the manner of RockSample, in the native format: 153 places, and rocks to check."""
    places = [f"p{at}" for at in range(153)]
    onward = [{"when": {"action": "move", "place": a}, "then": b} for a, b in itertools.pairwise(places)]
    features = {
        "place": {"values": places, "observed": True, "start": "p0", "next": [*onward, {"then": "same"}]}
    }
    reads, prizes = [], []
    for rock in range(rocks):
        name, here = f"rock{rock}", {"place": places[10 * rock]}
        taken = {"when": {"action": "sample", **here}, "then": "bad"}
        features[name] = {"values": ["bad", "good"], "next": [taken, {"then": "same"}]}
        reads.append({"when": {"action": "check", **here}, "then": {f"same as {name}": 0.8, "uniform": 0.2}})
        prizes.append({"when": {"action": "sample", name: "good", **here}, "value": 10})
    sensors = {"look": {"values": ["bad", "good"], "reads": [*reads, {"then": "uniform"}]}}
    model = {
        "discount": 0.95,
        "actions": ["move", "check", "sample"],
        "features": features,
        "sensors": sensors,
    }
    return json.dumps(model | {"rewards": {f"prize{at}": [prize] for at, prize in enumerate(prizes)}})


def generated(folder: Path) -> list[Path]:
    """The smaller ring is as long as TagAvoid, the longest public file; the corridor has ten times the states
    of RockSample(11,11).
    """
    from sip_ros.model.load import load_model
    from sip_ros.model.pomdpx_export import write_pomdpx

    files = []
    for states in (1_600, 16_000):
        flat = folder / f"ring_{states}.pomdp"
        flat.write_text(ring(states))
        write_pomdpx(load_model(flat), flat.with_suffix(".pomdpx"))
        files += [flat, flat.with_suffix(".pomdpx")]
    (folder / "corridor.yaml").write_text(corridor(14))
    write_pomdpx(load_model(folder / "corridor.yaml"), folder / "corridor.pomdpx")
    return [*sorted(files, key=lambda file: file.suffix), folder / "corridor.pomdpx"]


def peak_megabytes(process: int | str) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def load_here(path: str) -> None:
    for kind in ("cassandra", "pomdpx", "native"):  # before the clock starts
        importlib.import_module(f"sip_ros.model.formats.{kind}.reader")
    from sip_ros.model.flat import flatten
    from sip_ros.model.load import load_model

    memory, began = peak_megabytes("self"), time.process_time()
    flat = flatten(load_model(path))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    result = {
        "seconds": time.process_time() - began,
        "process": usage.ru_utime + usage.ru_stime,
        "megabytes": peak_megabytes("self") - memory,
        "states": len(flat.start),
        "entries": flat.transition.nnz + flat.sensing.nnz,
    }
    print(json.dumps(result))


def ours(path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--one", str(path)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    runs = [json.loads(subprocess.check_output(command, env=environment)) for _ in range(REPEATS)]
    return min(runs, key=lambda run: run["seconds"])


def appl(program: Path, path: Path, folder: Path, limit: int) -> tuple[float, float] | None:
    """CPU seconds and peak megabytes once it has loaded. A terminal makes it print that at once."""
    reader, terminal = pty.openpty()
    command = ["prlimit", f"--cpu={limit}", f"--as={6 << 30}", "--core=0", program.resolve(), path.resolve()]
    process = subprocess.Popen(command, cwd=folder, stdout=terminal, stderr=terminal)
    os.close(terminal)
    try:
        with os.fdopen(reader, errors="replace") as output:
            if not any("loading time" in line for line in output):
                return None
            nanoseconds = Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]
            return int(nanoseconds) / 1e9, peak_megabytes(process.pid)
    except OSError:  # it ended first
        return None
    finally:
        process.kill()
        process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--sarsop", type=Path, help="APPL's pomdpsol")
    parser.add_argument("--limit", type=int, default=20, help="CPU seconds that APPL gets for each file")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return load_here(options.one)
    heads = ["file", "MB", "states", "non-zeros", "load, s", "with start-up, s", "added memory, MB"]
    heads += ["APPL, s", "APPL, MB", "APPL ÷ load"] if options.sarsop else []
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for path in [*options.files, *generated(Path(folder))]:
            run = ours(path)
            row = [path.name, f"{path.stat().st_size / 1e6:.2f}", f"{run['states']:,}", f"{run['entries']:,}"]
            row += [f"{run['seconds']:.3f}", f"{run['process']:.2f}", f"{run['megabytes']:.0f}"]
            if options.sarsop:
                theirs = appl(options.sarsop, path, Path(folder), options.limit)
                if theirs is None:
                    row += [f"not within {options.limit} s and 6 GB", "", ""]
                else:
                    row += [f"{theirs[0]:.2f}", f"{theirs[1]:.0f}", f"{theirs[0] / run['seconds']:.1f}"]
            print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
