"""explainer.launch.py under launch_testing."""

import unittest
from contextlib import ExitStack

import pytest

pytest.importorskip("launch_ros", reason="launch_testing needs a ROS 2 install; its plain twin runs instead")
import launch_testing
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_checks import ARGUMENTS, check_explainer
from ros_processes import LOCAL, ROOT, own_domain
from served_models import tables_folder

__test__ = False  # launch_testing runs these classes, and pytest must not do so by itself
HELD = ExitStack()


@pytest.mark.launch_test
def generate_test_description():
    domain = HELD.enter_context(own_domain())
    source = PythonLaunchDescriptionSource(str(ROOT / "launch" / "explainer.launch.py"))
    actions = [
        SetEnvironmentVariable("ROS_DOMAIN_ID", str(domain)),
        *(SetEnvironmentVariable(*variable) for variable in LOCAL.items()),
        IncludeLaunchDescription(
            source, launch_arguments={**ARGUMENTS, "tables": str(tables_folder())}.items()
        ),
        launch_testing.actions.ReadyToTest(),
    ]
    return LaunchDescription(actions), {"domain": domain}


class TestRunning(unittest.TestCase):
    def test_the_arguments_reach_the_node(self, domain):
        check_explainer(domain)


@launch_testing.post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_it_ended_cleanly_and_logged_no_info(self, proc_info, proc_output):
        HELD.close()
        launch_testing.asserts.assertExitCodes(proc_info)
        assert not any(b"[INFO]" in event.text for event in proc_output)
