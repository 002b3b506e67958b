"""Lists the signatures with which kernels have been compiled, so that an install can compile them all.

Run it after changing a kernel's arguments, and then running its tests. `make test` ends with `--check`.
"""

import argparse
import importlib
import json
from contextlib import suppress
from pathlib import Path

import sip_ros
from sip_ros.jit import Kernel
from sip_ros.kernels.ahead import compile_all
from sip_ros.kernels.signatures import LIST, Listed, describe, listed, name_of


def kernels():
    """Those that Python may call, by name."""
    root, found = Path(sip_ros.__file__).parent, {}
    for path in root.rglob("*.py"):
        if "from sip_ros.jit import" in path.read_text():
            with suppress(ModuleNotFoundError):  # of an extra
                module = importlib.import_module(
                    ".".join(path.relative_to(root.parent).with_suffix("").parts)
                )
                found |= {name_of(one): one for one in vars(module).values() if isinstance(one, Kernel)}
    return found


def check():
    """`make kernels` has compiled the list, so whatever else is on disk was compiled later."""
    known, found = [(row.kernel, row.arguments) for row in listed()], kernels()
    saved = [(name, arguments) for name, one in found.items() for arguments, _ in one.store.saved()]
    unlisted = {row[0] for row in saved if row not in known}
    outdated = {row[0] for row in known if row[0] in found and row not in saved}
    if wrong := ", ".join(sorted(unlisted | outdated)):
        raise SystemExit(
            f"An install would not compile {wrong}. Run tools/signatures.py, and commit its list."
        )


def write():
    sip_ros.build(sip_ros.load_model("light"))
    found = kernels()
    for_build = {name: [*map(describe, one.signatures)] for name, one in found.items()}
    compile_all()
    sizes = {
        json.dumps(Listed(name, arguments in for_build[name], arguments)): size
        for name, one in found.items()
        for arguments, size in one.store.saved()
    }
    # Coarse sizes keep the order, and so the file, much the same from one machine to the next.
    rows = sorted(sizes, key=lambda row: (-sizes[row].bit_length(), row))
    LIST.write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="fail if one is not listed")
    check() if parser.parse_args().check else write()
