"""Getting ROS going, with a plain message where that fails. This file imports without ROS."""

import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sip_ros.errors import InputError

_NEEDS = {"rclpy": "ROS 2 (rclpy)", "sip_ros.msg": "the generated messages (sip_ros.msg)"}
_HOW_TO_BUILD = (
    "Build sip_ros with colcon in a ROS 2 workspace and source its install/setup.bash; "
    "or, without ROS, run `make messages` in the sip_ros folder and use .venv/bin/sip-ros"
)


def require_ros() -> None:
    for module, what in _NEEDS.items():
        try:
            importlib.import_module(module)
        except ImportError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{sys.executable} cannot load {what}: {cause}. {_HOW_TO_BUILD}") from None


def start_ros(name: str, ros_arguments: Sequence[str] = ()) -> None:
    """Signals are left to the caller."""
    import rclpy
    from rclpy.logging import get_logging_directory
    from rclpy.signals import SignalHandlerOptions

    # ROS refuses to start if it cannot write a log file. The console and /rosout do without one.
    logs = Path(get_logging_directory()).absolute()
    if not os.access(next(path for path in (logs, *logs.parents) if os.path.lexists(path)), os.W_OK):
        ros_arguments = [*ros_arguments, "--ros-args", "--disable-external-lib-logs"]
    try:
        rclpy.init(args=[name, *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"the ROS arguments cannot be used: {error}") from None
