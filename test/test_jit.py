"""Cached kernels are those of the present source and settings."""

import os
import subprocess
import sys

KERNEL = """
import numpy as np
from columns import LARGER
from sip_ros.jit import kernel
from sip_ros.solve.vectors import lanes

@kernel
def read(row):
    return lanes.lane(lanes.load(row, LARGER), 0)

print(read(np.arange(64, dtype=np.float32)[:17]))
"""


def test_a_kernel_is_compiled_again_for_an_imported_constant_and_for_bounds_checks(tmp_path):
    def run(columns, checked="0"):
        (tmp_path / "columns.py").write_text(f"{columns} = range(3)")
        settings = os.environ | {"NUMBA_BOUNDSCHECK": checked}
        command = [sys.executable, "-B", tmp_path / "reading.py"]
        return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=300, check=False)

    (tmp_path / "reading.py").write_text(KERNEL)
    assert run("SMALLER, LARGER, FEATURE").stdout == "1.0\n"
    assert run("FEATURE, SMALLER, LARGER").stdout == "2.0\n"
    assert "IndexError" in run("FEATURE, SMALLER, LARGER", checked="1").stderr
