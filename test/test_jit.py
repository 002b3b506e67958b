"""Kernels compute what their Python does, and those on disk are of the present source and settings."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from sip_ros import clock
from sip_ros.jit import inner, kernel
from sip_ros.kernels.signatures import describe, described, listed

KERNEL = """
import numpy as np
from columns import LARGER
from sip_ros.jit import kernel
from sip_ros.solve.vectors import lanes

@kernel
def read(row):
    return lanes.lane(lanes.load(row, LARGER), 0)

print(read(np.arange(64, dtype=np.float32)[:17]), "compiled" if read.stats.cache_misses else "loaded")
"""


class Grid(NamedTuple):
    cube: np.ndarray
    places: tuple
    is_flipped: bool


@inner
def _swap(grid, at):
    small, wide = grid.places
    grid.cube[at, -1, small[0]], grid.cube[0, wide[-1], -at] = grid.cube[0, wide[-1], -at], 7.9
    return grid.cube[small[1], at, wide[0]]


@kernel
def _shuffled(grid, strided):
    spare = np.zeros(2)
    spare[-1] = _swap(grid, 1) + strided[-2]
    if grid.is_flipped:
        return grid.places[1], spare[1]
    return np.zeros(1, np.int32), spare[0]


def grid_of(is_flipped):
    places = np.array([2, 1], np.uint8), np.array([-3, -2], np.int32)
    return Grid(np.arange(24, dtype=np.int16).reshape(2, 3, 4), places, is_flipped)


def test_indexing_and_reference_counts_are_those_of_python(monkeypatch):
    strided, found = np.arange(9.0)[::2], []
    for function in (_shuffled, _shuffled.py_func):
        for grid in (grid_of(True), grid_of(False)):
            before = [*map(sys.getrefcount, (grid.cube, *grid.places, strided))]
            places, value = function(grid, strided)
            found.append((places.tolist(), value, grid.cube.tolist()))
            del places
            assert [*map(sys.getrefcount, (grid.cube, *grid.places, strided))] == before
        monkeypatch.setitem(globals(), "_swap", getattr(_swap, "py_func", None))
    assert found[:2] == found[2:]


def test_time_limits_wait_for_the_compiler(monkeypatch):
    @kernel
    def nothing():
        pass

    readings = []
    monkeypatch.setattr(nothing.store, "load_overload", lambda *_: readings.append(clock.now()))
    monkeypatch.setattr(nothing.store, "save_overload", lambda *_: readings.append(clock.now()))
    nothing()
    assert readings[0] == readings[1] < clock.now()


def test_a_signature_survives_its_description():
    kind = numba.typeof((grid_of(True), None, 1.5, np.frombuffer(b"ab", np.uint8), np.ones((2, 2)).T))
    assert described(describe(kind)) == kind
    with pytest.raises(TypeError, match="Layer has changed"):
        described({"sip_ros.solve.vectors.layer.Layer": {"data": "float32 1 C"}})


def test_every_listed_signature_is_of_the_present_records():
    for row in listed():
        assert describe(described(row.arguments)) == row.arguments


def test_a_kernel_is_compiled_again_only_for_a_change_that_matters(tmp_path):
    def run(columns, folder="built", **settings):
        (tmp_path / folder / "columns.py").write_text(f"{columns} = range(3)")
        settings = os.environ | {"NUMBA_BOUNDSCHECK": "0", "NUMBA_CACHE_DIR": ""} | settings
        command = [sys.executable, "-B", tmp_path / folder / "reading.py"]
        return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=300, check=False)

    (tmp_path / "built").mkdir()
    (tmp_path / "built/reading.py").write_text(KERNEL)
    assert run("SMALLER, LARGER, FEATURE").stdout == "1.0 compiled\n"
    assert run("FEATURE, SMALLER, LARGER").stdout == "2.0 compiled\n"
    assert len([*tmp_path.glob("built/__pycache__/*")]) == 1
    shutil.copytree(tmp_path / "built", tmp_path / "deployed", copy_function=shutil.copyfile)
    assert run("FEATURE, SMALLER, LARGER", "deployed", HOME=os.devnull).stdout == "2.0 loaded\n"
    assert run("FEATURE, SMALLER, LARGER", NUMBA_CPU_NAME="generic").stdout == "2.0 compiled\n"
    assert "IndexError" in run("FEATURE, SMALLER, LARGER", NUMBA_BOUNDSCHECK="1").stderr


SHARED = """
import sys, numba, numpy as np
from sip_ros.jit import inner, lean

@inner
def last(record):
    return record[2][-1]

@lean
def ours(record):
    return last(record)

record = np.zeros(2), np.zeros(3), np.arange(8.0)
print(ours(record), sys.argv[1:] and numba.njit(lambda record: last(record))(record))
"""


def test_stored_code_never_stands_in_for_a_function_that_is_compiled_later(tmp_path):
    """Numba can give both one name, though LLVM has changed how the stored one takes its arguments."""
    (script := tmp_path / "shared.py").write_text(SHARED)
    for arguments, printed in (([], "7.0 []\n"), (["again"], "7.0 7.0\n")):
        done = subprocess.run(
            [sys.executable, script, *arguments], capture_output=True, text=True, timeout=120
        )
        assert done.stdout == printed, done.stderr
