import os
from pathlib import Path

import pytest

from sip_ros.node.transport import harmless_transport, variables_for

RANGE, PROFILE = "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTDDS_DEFAULT_PROFILES_FILE"
OWN = (PROFILE, "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")


@pytest.fixture(autouse=True)
def _defaults(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(RANGE, "LOCALHOST")
    for name in OWN:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("environment", "profile"),
    [
        ({}, "subnet"),
        ({RANGE: "SUBNET", "ROS_STATIC_PEERS": "other"}, "subnet"),
        ({RANGE: "LOCALHOST"}, "localhost"),
        ({RANGE: "LOCALHOST", "ROS_STATIC_PEERS": "other"}, "locator"),
        ({RANGE: "OFF"}, "locator"),
        ({RANGE: "SUBNET", "ROS_LOCALHOST_ONLY": "1"}, "locator"),
        ({"ROS_DISTRO": "humble", RANGE: "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}, "locator"),
        ({"ROS_DISTRO": "humble", RANGE: "LOCALHOST"}, "subnet"),
    ],
)
def test_only_the_profile_that_confines_discovery_lifts_the_range(environment, profile):
    variables = variables_for(environment)
    assert Path(variables[PROFILE]).stem == profile
    assert (RANGE in variables) == ("ROS_LOCALHOST_ONLY" in variables) == (profile == "localhost")


def test_the_environment_is_put_back():
    before = dict(os.environ)
    with harmless_transport("rmw_fastrtps_cpp") as warning:
        assert (warning, PROFILE in os.environ) == ("", True)
    assert os.environ == before


@pytest.mark.parametrize("setting", [*OWN, "DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml"])
def test_the_users_own_setting_prevails_and_is_named(setting, monkeypatch):
    if setting in OWN:
        monkeypatch.setenv(setting, "theirs")
    else:
        Path(setting).touch()
    before = dict(os.environ)
    with harmless_transport("rmw_fastrtps_cpp") as warning:
        assert os.environ == before
    assert setting in warning


def test_cyclone_is_left_alone():
    before = dict(os.environ)
    with harmless_transport("rmw_cyclonedds_cpp") as warning:
        assert (warning, os.environ) == ("", before)
