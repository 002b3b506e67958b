"""`sip-ros mine`, with real processes and a real Dask cluster on the loopback interface."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from belief_messages import anchor, at, belief
from recordings import CAMERA, record, sip_ros_command
from ros_processes import has_ended
from served_models import at_the_light, tables

from sip_ros.offline.mining.fleet import mine
from sip_ros.offline.mining.search import find_bags
from sip_ros.offline.setup import load_setup

DOUBT = at_the_light(0.5, 0.05)


def drive(seconds, x):
    anchors = [anchor("light", x)]
    for k in range(10 * seconds):
        yield at(k / 10), "/pomdp/a/belief", belief(stamp=at(k / 10), probabilities=DOUBT, anchors=anchors)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Six drives of 1 to 6 s in doubt, the even ones at one light and the odd at another; and two bad bags."""
    root = tmp_path_factory.mktemp("fleet")
    for seconds in range(1, 7):
        name = f"car{seconds % 2}/drive{seconds}{('', '.mcap', '.db3')[seconds % 3]}"
        record(root / name, drive(seconds, 505.0 if seconds % 2 else 105.0))
    (root / "broken.mcap").write_bytes(b"not a bag")
    record(root / "camera.mcap", [(at(0), "/camera", (CAMERA, b""))])
    return root


@pytest.fixture(scope="module")
def setup(fleet, folder):
    return load_setup(fleet, folder)


@pytest.fixture(scope="module")
def expected(fleet, setup):
    return mine(fleet, setup, state=None, processes=1)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_features_places_and_moments_are_ranked_by_cost(expected):
    share = tables("light").explain(DOUBT).shares[0]
    feature = expected.features[0]
    assert (feature["feature"], feature["bags"], feature["cost"]) == ("light", 6, pytest.approx(21 * share))
    assert [(place["x"], place["cost"]) for place in expected.places] == [
        (110, pytest.approx(12 * share)),
        (510, pytest.approx(9 * share)),
    ]
    assert [moment["seconds"] for moment in expected.moments] == pytest.approx([6, 5, 4, 3, 2, 1])
    assert expected.moments[0]["bag"].endswith("drive6")


def test_bad_bags_are_listed_and_the_rest_are_mined(fleet, folder):
    result = sip_ros_command("mine", fleet, "--tables", folder, "--no-resume", "-j", "1")
    assert "Mined 6 bags" in result.stdout
    assert "broken.mcap: nothing in this bag can be read" in result.stdout
    assert "camera.mcap: no belief topic" in result.stdout
    assert "8 of 8 bags" in result.stderr
    sip_ros_command("mine", fleet / "broken.mcap", "--tables", folder, "--no-resume", status=2)


def test_a_split_bag_with_no_metadata_is_one_bag_and_a_link_is_no_other(tmp_path):
    for name in ("run/run_0.mcap", "run/run_1.mcap", "loose/a_0.mcap", "loose/a_1.mcap"):
        record(tmp_path / name, drive(1, 0))
    (tmp_path / "run" / "up").symlink_to(tmp_path)
    (tmp_path / "same.mcap").symlink_to(tmp_path / "loose" / "a_0.mcap")
    found = {path.resolve() for path in find_bags(tmp_path)}
    assert found == {tmp_path / name for name in ("run", "loose/a_0.mcap", "loose/a_1.mcap")}
    assert len(find_bags(tmp_path)) == 3


def test_what_was_kept_is_used_until_the_bag_or_the_settings_change(
    fleet, folder, setup, tmp_path, monkeypatch
):
    root = shutil.copytree(fleet, tmp_path / "fleet")

    def recalled(setup):
        done = []
        mine(
            root,
            setup,
            state=tmp_path / "state",
            processes=1,
            progress=lambda count, _: done.append(count),
        )
        return done[0]

    assert [recalled(setup), recalled(setup)] == [0, 6]
    record(root / "car1" / "drive1.mcap", drive(2, 0))
    assert recalled(setup) == 5
    assert recalled(load_setup(root, folder, probe="ks:1")) == 0
    monkeypatch.setattr("sip_ros.offline.mining.fleet._release", lambda: "9.0")
    assert recalled(setup) == 0


def test_a_killed_run_leaves_no_process_and_resumes(fleet, folder, expected, tmp_path):
    arguments = ["mine", fleet, "--tables", folder, "--state", tmp_path, "--json"]
    command = [sys.executable, "-m", "sip_ros", *arguments, "-j", "2"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: any(tmp_path.glob("*.json")))
        children = psutil.Process(run.pid).children()
        run.kill()
    assert len(children) >= 2
    wait_for(lambda: all(map(has_ended, children)))
    kept = len(list(tmp_path.glob("*.json")))
    result = sip_ros_command(*arguments, "-j", "1")
    assert result.stderr.startswith(f"{kept} of 8 bags")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row for row in rows if row.pop("kind") == "feature"] == expected.features


def test_a_local_worker_that_dies_changes_nothing(fleet, setup, expected):
    before = set(psutil.Process().children())

    def kill_one(done, _):
        if done == 1:
            workers = set(psutil.Process().children()) - before
            next(worker for worker in workers if "spawn_main" in " ".join(worker.cmdline())).kill()

    assert mine(fleet, setup, state=None, processes=2, progress=kill_one) == expected


def test_a_two_worker_cluster_gives_the_same_with_one_killed_midway(fleet, setup, expected):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        victim = min(client.run(os.getpid).items())
        # It is frozen, so that it surely holds unfinished bags when it is killed.
        os.kill(victim[1], signal.SIGSTOP)
        held = []

        def kill_it(done, _):
            if done == 2:
                held.extend(client.processing()[victim[0]])
                os.kill(victim[1], signal.SIGKILL)

        try:
            found = mine(fleet, setup, state=None, scheduler=cluster.scheduler_address, progress=kill_it)
        finally:
            if not held:
                os.kill(victim[1], signal.SIGKILL)
    assert held
    assert found == expected
