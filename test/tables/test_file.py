import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference_values as reference

import sip_ros
from sip_ros import InputError

STORED = Path(__file__).with_name("two_lanes.v1.tables")


@pytest.fixture
def path(tmp_path):
    reference.tables("two_lanes").save(tmp_path / "two_lanes.tables")
    return tmp_path / "two_lanes.tables"


def rewrite(path, **changes):
    arrays = dict(np.load(path))
    for name, change in changes.items():
        arrays[name] = change(arrays[name])
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_saved_tables_answer_as_before_and_hold_their_model(path):
    built, loaded, beliefs = (
        reference.tables("two_lanes"),
        sip_ros.load_tables(path),
        reference.beliefs("two_lanes"),
    )
    assert loaded.probes == built.probes == ("ks:1", "ks:2", "ks:3", "ge:0.75", "my:3")
    for probe in (*loaded.probes, "my:5"):
        np.testing.assert_array_equal(loaded.explain(beliefs, probe).rows, built.explain(beliefs, probe).rows)
    assert sip_ros.build(loaded.model).model_hash == built.model_hash


def test_a_file_of_format_1_opens_whole():
    """Never write that file again: it stands for the tables that users have stored."""
    tables, beliefs = sip_ros.load_tables(STORED), reference.beliefs("two_lanes")
    for probe in ("ks:1", "ks:3", "ge:0.75", "my:3"):
        known = reference.expected("two_lanes", probe, "shapley", tables.features)
        assert reference.matches(tables.explain(beliefs, probe).shares, known, "two_lanes").all()
    assert tables.why(beliefs[0]).action == "wait"
    assert tables.model_hash == reference.tables("two_lanes").model_hash


def test_format_1_keeps_its_one_error_and_does_not_call_what_it_hides_nothing():
    """It was built with a precision of 50, for shares of 16."""
    tables = sip_ros.load_tables(STORED.with_name("gate.v1.tables"))
    found = tables.explain([[0.7, 0.3, 0, 0], [0, 0, 0.7, 0.3]])
    assert found.error.tolist() == [tables.packed.ratings["ks:3"].error] * 2
    assert found.cannot_tell.tolist() == [True, False]


def test_a_file_of_format_2_opens_whole():
    """Nor is this file ever written again."""
    tables = sip_ros.load_tables(STORED.with_name("gate.v2.tables"))
    found = tables.explain([[0.7, 0.3, 0, 0], [0, 0, 0.7, 0.3]])
    assert found.shares[:, 0] == pytest.approx([16, 0], abs=0.05)
    assert found.error[1] < 1e-3 < found.error[0] < 0.5
    assert tables.why([0.7, 0.3, 0, 0]).action == "wait"


def test_a_file_of_format_4_opens_whole():
    """Nor this one. Some of its states are alike, so `why` is over lumps."""
    tables = sip_ros.load_tables(STORED.with_name("road.v4.tables"))
    fresh, beliefs = sip_ros.build(tables.model), tables.packed.beliefs(tables.packed.sample)[:20]
    found = tables.explain(beliefs)
    assert (np.abs(found.shares - fresh.explain(beliefs).shares) <= found.error[:, None]).all()
    assert tables.packed.reasons["lumps"].max() + 1 < tables.states
    values = [tables.why(belief).value for belief in beliefs]
    assert values == pytest.approx(found.value, abs=tables.packed.record.precision)


def test_only_small_files_are_compressed(path, monkeypatch):
    small, tables = path.read_bytes(), sip_ros.load_tables(path)
    monkeypatch.setattr("sip_ros.tables.file.COMPRESSED_BYTES", 1000)
    with pytest.raises(InputError, match="too much of it is compressed"):
        sip_ros.load_tables(path)
    tables.save(path)
    assert len(path.read_bytes()) > len(small)
    assert sip_ros.load_tables(path).probes == tables.probes


def test_a_truncated_or_damaged_file_is_refused_or_harmless(path):
    whole, beliefs = path.read_bytes(), reference.beliefs("two_lanes")
    for size in (0, 3, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="is not a whole tables file"):
            sip_ros.load_tables(path)
    refused = 0
    for at in range(0, len(whole), len(whole) // 400):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x14]) + whole[at + 1 :])
        try:
            tables = sip_ros.load_tables(path)
        except InputError:
            refused += 1
            continue
        # Only the zip's own dates and spare fields escape its checksums.
        np.testing.assert_array_equal(
            tables.explain(beliefs).rows, reference.tables("two_lanes").explain(beliefs).rows
        )
        assert tables.why(beliefs[0]) == reference.tables("two_lanes").why(beliefs[0])
    assert refused > 350


@pytest.mark.parametrize(
    "changes",
    [
        {"base/counts": lambda counts: counts + 1},
        {"ks:3/counts": lambda counts: counts[1:]},
        {"base/vectors": lambda data: np.append(np.float32(9), data[1:])},
        {"ks:2/vectors": lambda data: data * np.nan},
        {"hidden": lambda codes: codes - 1},
        {"potential": lambda values: values[1:]},
    ],
)
def test_arrays_that_do_not_fit_each_other_never_reach_a_kernel(path, changes):
    rewrite(path, **changes)
    with pytest.raises(InputError, match="is not a whole tables file"):
        sip_ros.load_tables(path)


def test_a_later_format_asks_for_an_upgrade(path):
    rewrite(
        path,
        header=lambda h: np.frombuffer(json.dumps(json.loads(h.tobytes()) | {"version": 99}).encode(), "u1"),
    )
    with pytest.raises(InputError, match=r"format version 99.*upgrade"):
        sip_ros.load_tables(path)


def test_a_build_that_is_killed_as_it_writes_leaves_the_previous_file_whole(path):
    """The limit on file size makes the kernel kill the process part of the way through."""
    before = path.read_bytes()
    script = (
        "import resource, signal, sys, sip_ros\n"
        "tables = sip_ros.build(sip_ros.load_model('left'))\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        "tables.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path], timeout=600).returncode < 0
    assert [draft.stat().st_size for draft in path.parent.glob(".*.part")] == [2000]
    assert path.read_bytes() == before
