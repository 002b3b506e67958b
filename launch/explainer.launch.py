"""The explainer, and optionally RViz: ros2 launch sip_ros explainer.launch.py tables:=FOLDER"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).parent.parent / "config"

# An argument that is left empty leaves its parameter to the parameter file.
PARAMETERS = {"tables": str, "use_sim_time": bool, "autostart": bool}
ARGUMENTS = {
    "tables": ("", "Folder of *.tables files, if the parameter file names none"),
    "namespace": ("", "Namespace of the node"),
    "params_file": (str(CONFIG / "explainer.yaml"), "The node's parameters"),
    "use_sim_time": ("", "Follow /clock. Empty: as in the parameter file, or else false"),
    "autostart": ("", "Configure and activate at once. Empty: as in the parameter file, or else true"),
    "rviz": ("false", "Start RViz"),
    "rviz_config": (str(CONFIG / "explainer.rviz"), "What RViz shows"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
}


def nodes(context):
    given = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, kind in PARAMETERS.items()
        if LaunchConfiguration(name).perform(context)
    }
    params_file = LaunchConfiguration("params_file").perform(context)
    if not Path(params_file).is_file():
        raise FileNotFoundError(f"params_file: there is no file {params_file}")
    namespace = LaunchConfiguration("namespace").perform(context).strip("/")
    explainer = Node(
        package="sip_ros",
        executable="explainer",
        name="explainer",
        namespace=namespace,
        arguments=["--config", params_file],  # which, unlike ROS, refuses a file for another node
        parameters=[given] if given else [],
        ros_arguments=["--log-level", LaunchConfiguration("log_level")],
        output="screen",
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", LaunchConfiguration("rviz_config")],
        parameters=[{"use_sim_time": given.get("use_sim_time", False)}],
        remappings=[("/explainer/markers", f"/{namespace}/explainer/markers")] if namespace else [],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return [explainer, rviz]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
