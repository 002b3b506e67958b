"""Starting a command under a Python that may lack what it needs. This file imports only the standard library."""

import importlib
import sys


def start(module: str, function: str) -> None:
    try:
        getattr(importlib.import_module(module), function)()
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        print(
            f"Error: {sys.executable} (Python {sys.version.split()[0]}) has no {package}; "
            "use the Python that sip_ros was installed for, as docs/install.md describes",
            file=sys.stderr,
        )
        sys.exit(2)
