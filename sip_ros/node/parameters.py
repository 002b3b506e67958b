"""Declaring the service's configuration as ROS parameters, and checking changes to them."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from sip_ros.errors import InputError
from sip_ros.service.config import RULES, Config, applies, is_ours, parse_config, read_sections


def declare(node: Node) -> Config:
    """The node has declared all that it was given, so a misspelt name is an error and not ignored."""
    given = _values(node)
    parse_config(given)
    for name, rule in RULES.items():
        default = getattr(Config, name)
        if name in given:
            node.undeclare_parameter(name)
        # Types are checked by `parse_config`, so that `rate: 10` is as good as `rate: 10.0`.
        when = "Can change at any time." if rule.live else "Can change only while unconfigured."
        descriptor = ParameterDescriptor(
            description=rule.text,
            additional_constraints=f"{rule.expects(default)}. {when}",
            dynamic_typing=True,
        )
        node.declare_parameter(name, list(default) if isinstance(default, tuple) else default, descriptor)
    return parse_config(_values(node))


def propose(node: Node, changes: Sequence[Parameter], configured: bool) -> Config:
    """The configuration after these changes. Raise InputError if they are not allowed."""
    for change in changes:
        fixed = not RULES[change.name].live if change.name in RULES else change.name.startswith("inputs.")
        if fixed and configured:
            raise InputError(f"{change.name} can change only while the node is unconfigured")
    return parse_config(_values(node) | {change.name: change.value for change in changes})


def misaddressed(ros_arguments: Sequence[str], node: str) -> list[str]:
    """A warning for each parameter file that is meant for an explainer, and of which ROS gave this one nothing."""
    warnings = []
    for path in (value for option, value in pairwise(ros_arguments) if option == "--params-file"):
        with suppress(InputError, OSError):  # ROS has read it, and has the last word on its form
            sections = read_sections(path)
            meant = [name for name, values in sections.items() if 2 * sum(map(is_ours, values)) > len(values)]
            if meant and not any(applies(name, node) for name in meant):
                warnings.append(f"{path} has parameters for {', '.join(meant)}, but this node is {node}")
    return warnings


def _values(node: Node) -> dict[str, object]:
    return {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
