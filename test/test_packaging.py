"""What pip installs, and whether the two manifests agree with each other and with the source."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

import sip_ros

tomllib = pytest.importorskip("tomllib" if sys.version_info >= (3, 11) else "tomli")

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MANIFEST = ElementTree.parse(ROOT / "package.xml").getroot()
DECLARED = {element.text for element in MANIFEST if element.tag in ("depend", "exec_depend")}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An unpacked wheel, made from the source archive as a release would be."""
    pytest.importorskip("setuptools", "77")  # Ubuntu's is older, and pip fetches its own
    folder = tmp_path_factory.mktemp("wheel")
    skipped = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "test")
    (folder / "source").mkdir()
    for name in ("sip_ros", "msg"):
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=skipped)
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(path, folder / "source")

    def make(kind, source):
        code = f"from setuptools import build_meta; build_meta.build_{kind}({str(folder)!r})"
        subprocess.run([sys.executable, "-c", code], cwd=source, check=True, timeout=200)

    make("sdist", folder / "source")
    with_version = f"sip_ros-{PROJECT['version']}"
    subprocess.run(["tar", "-xf", f"{with_version}.tar.gz"], cwd=folder, check=True)
    make("wheel", folder / with_version)
    with zipfile.ZipFile(folder / f"{with_version}-py3-none-any.whl") as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def run_installed(site, *arguments):
    """-S leaves out what ties this environment to the checkout."""
    path = os.pathsep.join([str(site), *(entry for entry in sys.path if entry.endswith("-packages"))])
    return subprocess.run(
        [sys.executable, "-S", "-m", "sip_ros", *arguments],
        cwd=site.parent,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=200,
    )


def files_under(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


def test_the_wheel_holds_the_package_and_the_text_of_the_messages(installed):
    definitions = {"definitions" / path for path in files_under(ROOT / "msg")}
    assert files_under(installed / "sip_ros") == files_under(ROOT / "sip_ros") | definitions
    assert {path.name for path in installed.iterdir()} == {
        "sip_ros",
        f"sip_ros-{PROJECT['version']}.dist-info",
    }


def test_the_wheel_runs_outside_the_checkout(installed):
    result = run_installed(installed, "export", "pedestrian", "-o", "out.pomdpx")
    assert result.returncode == 0, result.stderr
    assert "attention_0" in (installed.parent / "out.pomdpx").read_text()


def test_without_built_messages_the_demo_says_how_to_get_them(installed):
    result = run_installed(installed, "demo")
    assert result.returncode == 2
    assert "make messages" in result.stderr


def test_the_manifests_agree():
    assert MANIFEST.findtext("version") == PROJECT["version"] == sip_ros.__version__
    assert MANIFEST.findtext("license") == PROJECT["license"]
    names = {re.split("[<>=]", entry)[0].replace("pyyaml", "yaml") for entry in PROJECT["dependencies"]}
    assert {key for key in DECLARED if key.startswith("python3-")} == {
        f"python3-{name}" for name in names - {"numba"}
    }


def listed(name):
    lines = (ROOT / "requirements" / name).read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def test_a_workspace_gets_what_the_package_and_its_bags_need():
    assert listed("workspace.txt") == {
        *PROJECT["dependencies"],
        *PROJECT["optional-dependencies"]["bags"],
        "numpy<2",
        "pyarrow<26",
    }


def test_the_oldest_libraries_are_the_oldest_that_are_allowed():
    entries = [
        *PROJECT["dependencies"],
        *(e for extra in PROJECT["optional-dependencies"].values() for e in extra),
    ]
    assert {entry.split(",")[0].replace(">=", "==") for entry in entries if ">=" in entry} <= listed(
        "pins-oldest.txt"
    )


@pytest.mark.parametrize("script", ["explainer", "scenario", "sip-ros"])
def test_the_wrong_python_gets_one_line_that_names_it_and_the_package(script):
    command = [sys.executable, "-S", ROOT / "scripts" / script]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert sys.executable in result.stderr
    assert "has no click" in result.stderr


def test_every_ros_package_that_is_imported_is_declared():
    pattern = r"(?m)^\s*(?:from|import) (rcl\w+|ros\w+_py|launch\w*|ament_\w+|\w+_(?:msgs|srvs|interfaces))\b"
    sources = [*(ROOT / "sip_ros").rglob("*.py"), *(ROOT / "launch").glob("*.py")]
    imported = {name for path in sources for name in re.findall(pattern, path.read_text())}
    assert "rclpy" in imported
    assert imported <= DECLARED


@pytest.mark.skipif(not Path(sys.prefix, "done/messages").exists(), reason="make has built no messages here")
@pytest.mark.parametrize("inside", [True, False])
def test_the_messages_join_the_live_sources_from_any_folder(inside, tmp_path):
    (tmp_path / "sip_ros").mkdir()  # as beside a clone of that name
    code = "import sip_ros.msg; sip_ros.msg.Belief.__import_type_support__(); print(sip_ros.__file__)"
    bare = {key: value for key, value in os.environ.items() if "ROS_DISTRO" in os.environ or key == "PATH"}
    folder = ROOT if inside else tmp_path
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=folder, env=bare, text=True, timeout=60
    )
    assert Path(printed.strip()) == ROOT / "sip_ros/__init__.py"
