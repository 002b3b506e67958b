"""The one rule for writing: every command against every kind of file, a full disk, and signals."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import zstandard
from belief_messages import at, belief
from model_files import SAMPLES, TESTS
from recordings import record, sip_ros_command
from served_models import tables_folder

from sip_ros.atomic import replacing
from sip_ros.service.library import load_tables_dir

BAGS, GATE = TESTS / "offline" / "samples", SAMPLES / "forms" / "gate.pomdpx"
BAG = BAGS / "extras.mcap"


def commands():
    """By the name of what each writes, the arguments before that name."""
    replay = (BAG, "--tables", tables_folder() / "light.tables", "-o")
    return {
        "x.tables": ("build", GATE, "-o"),
        "x.policy": ("solve", GATE, "-o"),
        "x.pomdpx": ("export", GATE, "-o"),
        "x.html": ("report", *replay),
        **{f"x.{end}": ("replay", *replay) for end in ("csv", "parquet", "mcap", "db3")},
        **{f"x.{end}": ("check", GATE, "--picture") for end in ("png", "svg", "pdf")},
    }


NAMES = ["x.tables", "x.policy", "x.pomdpx", "x.html", "x.csv", "x.parquet", "x.mcap", "x.db3", "x.png"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The content of each output, and of files that no command may replace."""
    folder = tmp_path_factory.mktemp("kinds")
    for name, arguments in commands().items():
        sip_ros_command(*arguments, folder / name)
    record(folder / "own", [(at(0), "/belief", belief())])
    record(folder / "own.db3", [(at(0), "/belief", belief())])
    paths = [*folder.rglob("*.*"), BAG, BAGS / "no_definitions.db3", BAGS / "crlf_config.yaml"]
    found = {path.name: path.read_bytes() for path in paths}
    packed = zstandard.compress(found["extras.mcap"])
    return {**found, "packed": packed, "ros1": b"#ROSBAG V2.0\n", "notes": b"to do\n", "data": b"a,b\n1,2\n"}


def assert_refused(arguments, path, content):
    path.write_bytes(content)
    assert f"{path} " in sip_ros_command(*arguments, status=2).stderr
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]
    path.unlink()


@pytest.mark.parametrize("name", [*NAMES, "x.svg", "x.pdf"])
def test_a_command_replaces_its_own_kind_and_no_other(files, tmp_path, name):
    arguments = (*commands()[name], tmp_path / name)
    for other in files.keys() - {name}:
        assert_refused(arguments, tmp_path / name, files[other])
    (tmp_path / name).write_bytes(files[name][:1500])
    sip_ros_command(*arguments)
    assert abs((tmp_path / name).stat().st_size - len(files[name])) < 200


@pytest.mark.parametrize("name", ["x.tables", "x.policy"])
def test_a_file_keeps_its_own_name_and_is_refused_all_the_same(files, tmp_path, name):
    for other in files.keys() - {name}:
        assert_refused((*commands()[name], tmp_path / other), tmp_path / other, files[other])


@pytest.mark.parametrize(
    "name",
    [
        "x.onnx",
        "x.checkpoint",
        "x.curves.csv",
        "x.curves.png",
        "driving.jsonl",
        "driving.png",
        "bag/bag_0.mcap",
    ],
)
def test_the_files_that_a_command_names_itself_follow_the_rule(files, tmp_path, name):
    if name.startswith("x"):
        pytest.importorskip("torch")
    arguments = {
        "x": ("train", GATE, "--restart", "-o", tmp_path / "x.onnx"),
        "d": ("evaluate", GATE, "--only", "driving", "-o", tmp_path),
        "b": (*commands()["x.mcap"], tmp_path / "bag"),
    }[name[0]]
    (tmp_path / name).parent.mkdir(exist_ok=True)
    for other in files.keys() - {"x" + name[name.rindex(".") :]} | ({"x.csv"} if "csv" in name else set()):
        assert_refused(arguments, tmp_path / name, files[other])


def test_an_input_of_the_same_kind_is_not_replaced_by_any_spelling(files, tmp_path):
    model = shutil.copy(GATE, tmp_path / "gate.pomdpx")
    (tmp_path / "link.pomdpx").symlink_to(model)
    assert "is an input" in sip_ros_command("export", model, "-o", tmp_path / "link.pomdpx", status=2).stderr
    record(tmp_path / "drive", [(at(0), "/belief", belief())])
    refusal = sip_ros_command(*commands()["x.mcap"], tmp_path / "drive" / "more.mcap", status=2).stderr
    assert "would become a part of the bag" in refusal


@contextmanager
def files_of_at_most(size):
    """To a writer this is a full disk. Python ignores the signal that comes with it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", [*NAMES, "bag"])
def test_a_failure_to_write_names_the_path_and_the_cause_and_leaves_nothing(files, tmp_path, name):
    output = tmp_path / "new" / name
    with files_of_at_most(100):
        said = sip_ros_command(*commands().get(name, commands()["x.mcap"]), output, status=2).stderr
    assert said.startswith(f"Error: {output}")
    assert f"cannot be written: {'disk I/O error' if name == 'x.db3' else 'File too large'}" in said
    assert list(tmp_path.iterdir()) == []


def test_no_room_to_unpack_names_the_temporary_folder(files, tmp_path, monkeypatch):
    (bag := tmp_path / "bag.mcap.zstd").write_bytes(files["packed"])
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with files_of_at_most(100):
        said = sip_ros_command("replay", bag, "--tables", tables_folder(), status=2).stderr
    assert f"{tmp_path}: cannot unpack {bag} here: File too large; set TMPDIR" in said
    assert list(tmp_path.iterdir()) == [bag]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_or_else_the_next_one_clears_it(files, tmp_path, monkeypatch, number):
    (bag := tmp_path / "bag.mcap.zstd").write_bytes(files["packed"])
    (unpacked := tmp_path / "tmp").mkdir()
    script = (
        "import signal, sys; from sip_ros.offline.bag import reader, writer\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "with reader.Bag(sys.argv[1]), writer.writing(sys.argv[2]): print(flush=True); input()"
    )
    arguments = [sys.executable, "-c", script, bag, tmp_path / "x.db3"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    monkeypatch.setattr("tempfile.tempdir", str(unpacked))

    def left_after_a_run():
        sip_ros_command(*commands()["x.csv"], tmp_path / "x.csv")
        return len(list(tmp_path.rglob("*.part")))

    with subprocess.Popen(arguments, env={**os.environ, "TMPDIR": str(unpacked)}, **pipes) as run:
        run.stdout.readline()
        assert left_after_a_run() == 2  # those in use stay
        run.send_signal(number)
        assert run.wait(60) == -number
    assert len(list(tmp_path.rglob("*.part"))) == (2 if number == signal.SIGKILL else 0)
    assert left_after_a_run() == 0


def test_signals_are_handled_as_before_once_the_file_is_written(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with replacing(tmp_path / "a"), replacing(tmp_path / "b"):
        pass
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize("home", [None, os.devnull])
def test_with_no_home_folder_mining_goes_on_and_no_folder_is_made(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", home) if home else monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)  # as for a container's user that has no name
    result = sip_ros_command("mine", BAG, "--tables", tables_folder())
    assert "Mined 1 bag:" in result.stdout
    assert "no home folder" in result.stderr
    sip_ros_command("export", GATE, "--output=~/x.pomdpx", status=2)
    assert list(tmp_path.iterdir()) == []


def test_models_that_share_an_id_are_served_together(tmp_path):
    sip_ros_command("build", GATE, "-o", tmp_path / "a.tables")
    sip_ros_command("build", GATE, "-o", tmp_path / "b.tables", "--name", "ferry")
    assert list(load_tables_dir(tmp_path)) == ["gate", "ferry"]
