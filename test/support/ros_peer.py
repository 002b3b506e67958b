"""A node in the test's own process, which publishes to an explainer and listens to it. It has no thread."""

import os
import time
from collections import deque

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from ros_processes import LOCAL
from rviz_display import MarkerDisplay
from sip_ros.msg import ExplanationArray
from visualization_msgs.msg import MarkerArray

from sip_ros.node.inbox import take

PATIENCE = 180  # seconds; enough to compile every kernel on a busy machine


class Peer:
    def __init__(self, domain, target="/explainer", name="peer"):
        os.environ.update(LOCAL)
        self.context = rclpy.Context()
        rclpy.init(
            args=[], context=self.context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node(name, context=self.context, enable_rosout=False)
        self.target = target
        self.watched = []  # processes whose death fails a wait at once
        self.feeds = {}  # called ten times a second during every wait
        self.ticks = deque(maxlen=1000)  # ExplanationArray messages
        self.explained = {}  # the latest tick, by instance
        self.display = MarkerDisplay()
        self.status = DiagnosticStatus()  # the latest
        self.health = {}  # and its values
        self._fed = 0.0
        self._tick_count = 0
        self._clients = {}
        self._caller = rclpy.create_node(f"{name}_calls", context=self.context, enable_rosout=False)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self._caller)
        self._inputs = [
            self.node.create_subscription(ExplanationArray, f"{target}/explanations", self._on_tick, 200),
            self.node.create_subscription(MarkerArray, f"{target}/markers", self.display.receive, 200),
            self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20),
        ]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._executor.shutdown()
        self._caller.destroy_node()
        self.node.destroy_node()
        self.context.shutdown()

    def feed(self, topic, message, qos=10):
        """Publish a message, or what a function returns, until `hush`. Return the publisher."""
        make = message if callable(message) else lambda: message
        if topic in self.feeds:
            publisher = self.feeds[topic][0]
        else:
            publisher = self.node.create_publisher(type(make()), topic, qos)
        self.feeds[topic] = (publisher, make)
        return publisher

    def connect(self, topic, kind, qos=10):
        """A publisher whose first message will be heard."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        self.next_ticks(2)
        return publisher

    def hush(self, *topics):
        for topic in topics or list(self.feeds):
            self.node.destroy_publisher(self.feeds.pop(topic)[0])

    def until(self, condition, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while True:
            if time.monotonic() - self._fed >= 0.1:
                self._fed = time.monotonic()
                for publisher, make in self.feeds.values():
                    publisher.publish(make())
            for subscription in self._inputs:
                while taken := take(subscription):
                    subscription.callback(deserialize_message(taken[0], subscription.msg_type))
            if result := condition():
                return result
            for process in self.watched:
                assert process.alive, process.output
            statuses = {name: found.status_text for name, found in list(self.explained.items())[:30]}
            assert time.monotonic() < deadline, f"gave up; {statuses}; {self.status}"
            time.sleep(0.01)

    def next_ticks(self, count):
        self.until(lambda: True)
        self.ticks.clear()
        self.until(lambda: len(self.ticks) >= count)
        return list(self.ticks)

    def explanation(self, instance, status=0, such_that=lambda explanation: True):
        """Wait for an instance to have this status, on the latest tick or on any that follows."""
        checked = max(self._tick_count - 1, 0)

        def matching():
            nonlocal checked
            fresh, checked = self._tick_count - checked, self._tick_count
            found = (each for tick in list(self.ticks)[::-1][:fresh] for each in tick.explanations)
            return next(
                (e for e in found if (e.instance, e.status) == (instance, status) and such_that(e)), None
            )

        return self.until(matching)

    def now(self):
        return self.node.get_clock().now().to_msg()

    def call(self, kind, service, **request):
        if service not in self._clients:
            self._clients[service] = self._caller.create_client(kind, f"{self.target}/{service}")
        self.until(self._clients[service].service_is_ready)
        future = self._clients[service].call_async(kind.Request(**request))
        self.until(lambda: self._executor.spin_once(timeout_sec=0) or future.done())
        return future.result()

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def change_state(self, label):
        transition = ChangeState.Request().transition
        transition.label = label
        return self.call(ChangeState, "change_state", transition=transition).success

    def _on_tick(self, message):
        self.ticks.append(message)
        self._tick_count += 1
        self.explained = {explanation.instance: explanation for explanation in message.explanations}
        assert len(self.explained) == len(message.explanations)

    def _on_diagnostics(self, message):
        for status in message.status:
            if status.name.startswith(self.target[1:] + ":"):
                self.status, self.health = status, {pair.key: pair.value for pair in status.values}
