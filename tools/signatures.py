"""Lists the signatures with which kernels have been compiled, so that an install can compile them all.

Run it after changing a kernel's arguments, and then running its tests. `make test` ends with `--check`.
"""

import argparse
import importlib
import json
import sys
from contextlib import suppress
from pathlib import Path

from numba.core.registry import CPUDispatcher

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


def untried(found):
    """Those with no signature that no other kernel calls."""
    modules = [module for name, module in sys.modules.items() if name.startswith("sip_ros.")]
    functions = [one.py_func for m in modules for one in vars(m).values() if isinstance(one, CPUDispatcher)]
    called = {id(f.__globals__.get(name)) for f in functions for name in f.__code__.co_names}
    return {name for name, one in found.items() if id(one) not in called and not any(one.store.saved())}


def check():
    """`make kernels` has compiled the list, so whatever else is on disk was compiled later."""
    known, found = [(row.kernel, row.arguments) for row in listed()], kernels()
    saved = [(name, arguments) for name, one in found.items() for arguments, _ in one.store.saved()]
    unlisted = {row[0] for row in saved if row not in known}
    outdated = {row[0] for row in known if row[0] in found and row not in saved}
    if wrong := ", ".join(sorted(unlisted | outdated | untried(found))):
        raise SystemExit(f"An install would not compile {wrong}. Run its tests, then tools/signatures.py.")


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
    rows = sorted(sizes, key=lambda row: (-(sizes[row] ** 2).bit_length(), row))
    LIST.write_text("[\n" + ",\n".join(rows) + "\n]\n")
    if names := untried(found):
        raise SystemExit(f"No test has called {', '.join(sorted(names))}. Run its tests, then this again.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="fail if one is not listed")
    check() if parser.parse_args().check else write()
