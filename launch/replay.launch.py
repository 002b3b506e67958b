"""A bag played through the live explainer: ros2 launch sip_ros replay.launch.py bag:=PATH tables:=FOLDER

The arguments of explainer.launch.py (tables, params_file, namespace, rviz, rviz_config, log_level) apply here too.
A bag of the demo is shown as the demo was.
"""

from pathlib import Path

import rosbag2_py
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import ExecutableInPackage

HERE = Path(__file__).parent
ARGUMENTS = {
    "bag": (None, "A rosbag2 folder or file"),
    "rate": ("1.0", "Speed of playback"),
    "start_offset": ("0.0", "Seconds to skip"),
    "loop": ("false", "Play it again and again"),
    "delay": ("0.0", "Seconds to wait once the explainer listens, before the first message"),
}


def topics_of(bag):
    topics = rosbag2_py.Info().read_metadata(str(bag), "").topics_with_message_count
    return {topic.topic_metadata.name for topic in topics if topic.message_count}


def the_bag(context):
    bag = Path(LaunchConfiguration("bag").perform(context)).expanduser().resolve()
    if not bag.exists():
        raise FileNotFoundError(f"bag: there is no {bag}")
    return bag


def explainer(context):
    arguments = {"use_sim_time": "true"}
    if "rviz_config" not in context.launch_configurations and "/scenario/road" in topics_of(the_bag(context)):
        arguments["rviz_config"] = str(HERE.parent / "config" / "demo.rviz")
    source = PythonLaunchDescriptionSource(str(HERE / "explainer.launch.py"))
    return [IncludeLaunchDescription(source, launch_arguments=arguments.items())]


def playback(context):
    given = {name: LaunchConfiguration(name).perform(context) for name in (*ARGUMENTS, "namespace")}
    loop, watched = (IfCondition(LaunchConfiguration(name)).evaluate(context) for name in ("loop", "rviz"))
    bag = the_bag(context)
    node = "/".join(filter(None, (given["namespace"].strip("/"), "explainer")))
    # What the explainer said on the day must not mix with what it says now.
    recorded = [f"/{node}/{topic}" for topic in ("explanations", "vehicle", "markers")]
    player = ExecuteProcess(
        cmd=[
            *("ros2", "bag", "play", str(bag), "--start-paused", "--disable-keyboard-controls"),
            *("--rate", given["rate"], "--start-offset", given["start_offset"]),
            *([] if "/clock" in topics_of(bag) else ["--clock", "100"]),
            *(["--loop"] if loop else []),
            *("--remap", *(f"{topic}:=/recorded{topic}" for topic in recorded)),
        ],
        name="player",
        output="screen",
    )
    starter = ExecuteProcess(
        cmd=[
            *(ExecutableInPackage("playback", "sip_ros"), str(bag), f"--explainer={node}"),
            *(f"--start-offset={given['start_offset']}", f"--delay={given['delay']}"),
        ],
        name="playback",
        output="screen",
    )

    def ended(event, context):
        if context.is_shutdown:
            return None
        if event.returncode:  # only an exception makes `ros2 launch` fail
            raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
        return None if event.action is player and watched else Shutdown(reason=f"{event.process_name} ended")

    return [RegisterEventHandler(OnProcessExit(on_exit=ended)), player, starter]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription(
        [*arguments, OpaqueFunction(function=explainer), OpaqueFunction(function=playback)]
    )
