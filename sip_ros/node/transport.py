"""Keeping the explainer out of Fast DDS's shared memory.

A process has one small segment there for all its topics, and what it has queued for a frozen or dead reader
stays taken. So a frozen explainer would starve the planner's other readers, and a frozen RViz ours. What is
sent by UDP to a process that does not read is merely dropped. This file imports without ROS.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_PROFILES = Path(__file__).with_name("profiles")
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")  # in the working folder
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def own_setting(environment: Mapping[str, str]) -> str:
    """What the user has set up Fast DDS with, if anything."""
    variables = [
        name for name in (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS") if environment.get(name)
    ]
    return next(iter(variables or filter(os.path.exists, _PROFILE_FILES)), "")


def variables_for(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to this environment, so that Fast DDS finds the same peers and uses UDP alone."""
    reach = "" if environment.get("ROS_DISTRO") == "humble" else environment.get(_RANGE, "")
    has_peers = any(environment.get(name) for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"))
    unconfined = reach in ("", "SUBNET", "SYSTEM_DEFAULT")
    if environment.get("ROS_LOCALHOST_ONLY") == "1" and reach != "LOCALHOST":
        profile, more = "locator", {}
    elif reach == "LOCALHOST" and not has_peers:
        # For this range ROS adds shared memory to any profile, so ours does the confining in its place.
        profile, more = "localhost", {_RANGE: "SYSTEM_DEFAULT", "ROS_LOCALHOST_ONLY": ""}
    else:
        profile, more = "subnet" if unconfined else "locator", {}
    # Without its profile, Fast DDS would go on with defaults that reach the whole subnet.
    path = (_PROFILES / f"{profile}.xml").resolve(strict=True)
    return dict.fromkeys(_PROFILE_VARIABLES[:1] if _is_version_3() else _PROFILE_VARIABLES, str(path)) | more


def _is_version_3() -> bool:
    """It was renamed then, and warns of the old variable. Asking for the middleware's name has loaded it."""
    maps = Path("/proc/self/maps")
    return maps.exists() and b"/libfastdds.so" in maps.read_bytes()


@contextmanager
def harmless_transport(middleware: str) -> Iterator[str]:
    """Start ROS and create the node within this. It yields a warning, if the user's own setting prevails."""
    before = dict(os.environ)
    if "fastrtps" not in middleware and "fastdds" not in middleware:
        yield ""
    elif setting := own_setting(before):
        yield (
            f"Fast DDS is set up by {setting}. If that lets this node use shared memory, a frozen or killed "
            f"explainer can cost the planner's other readers messages; {_PROFILES / 'locator.xml'} has the cure"
        )
    else:
        os.environ.update(variables_for(before))
        try:
            yield ""
        finally:
            for name in variables_for(before):
                os.environ.pop(name)
                if name in before:
                    os.environ[name] = before[name]
