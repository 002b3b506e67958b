"""The demo, with RViz: ros2 launch sip_ros demo.launch.py"""

import os
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, SetEnvironmentVariable, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

CONFIG = Path(__file__).parent.parent / "config"

# Each is passed to the option of `sip-ros demo` that has its name.
OPTIONS = {
    "seconds": ("75", "How long to drive; a lap takes about a minute"),
    "output": ("out/demo", "Folder for the tables, the bag, the report and the nodes' logs"),
    "domain": ("99", "ROS domain id, which keeps the simulated beliefs away from real ones"),
}


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in {**OPTIONS, "rviz": ("true", "Start RViz")}.items()
    ]
    # It builds the tables before it starts the explainer and scenario nodes.
    demo = ExecuteProcess(
        cmd=[
            ExecutableInPackage("sip-ros", "sip_ros"),
            "demo",
            *([f"--{name}=", LaunchConfiguration(name)] for name in OPTIONS),
        ],
        name="demo",
        output="screen",
        sigterm_timeout="30",  # after Ctrl-C it still writes its report
        on_exit=Shutdown(reason="the drive is over"),
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(CONFIG / "demo.rviz")],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return LaunchDescription(
        [
            *arguments,
            SetEnvironmentVariable("ROS_DOMAIN_ID", LaunchConfiguration("domain")),
            SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"),
            SetEnvironmentVariable("ROS_LOCALHOST_ONLY", "1" if os.getenv("ROS_DISTRO") == "humble" else ""),
            rviz,
            demo,
        ]
    )
