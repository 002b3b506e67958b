"""A bag played through the live explainer: ros2 launch sip_ros replay.launch.py bag:=PATH tables:=FOLDER

The arguments of explainer.launch.py (tables, params_file, namespace, rviz, log_level) apply here too.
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

ARGUMENTS = {
    "bag": (None, "A rosbag2 folder or file"),
    "rate": ("1.0", "Speed of playback"),
    "start_offset": ("0.0", "Seconds to skip"),
    "loop": ("false", "Play it again and again"),
    "delay": ("0.0", "Seconds to wait once the explainer listens, before the first message"),
}


def holds_clock(bag):
    topics = rosbag2_py.Info().read_metadata(str(bag), "").topics_with_message_count
    return any(topic.topic_metadata.name == "/clock" and topic.message_count for topic in topics)


def playback(context):
    given = {name: LaunchConfiguration(name).perform(context) for name in (*ARGUMENTS, "namespace")}
    loop, watched = (IfCondition(LaunchConfiguration(name)).evaluate(context) for name in ("loop", "rviz"))
    bag = Path(given["bag"]).expanduser().resolve()
    if not bag.exists():
        raise FileNotFoundError(f"bag: there is no {bag}")
    node = "/".join(filter(None, (given["namespace"].strip("/"), "explainer")))
    # What the explainer said on the day must not mix with what it says now.
    recorded = (f"/{node}/explanations", f"/{node}/markers")
    player = ExecuteProcess(
        cmd=[
            *("ros2", "bag", "play", str(bag), "--start-paused", "--disable-keyboard-controls"),
            *("--rate", given["rate"], "--start-offset", given["start_offset"]),
            *([] if holds_clock(bag) else ["--clock", "100"]),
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
    explainer = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name("explainer.launch.py"))),
        launch_arguments={"use_sim_time": "true"}.items(),
    )
    return LaunchDescription([*arguments, explainer, OpaqueFunction(function=playback)])
