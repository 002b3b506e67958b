"""The explainer as a managed node. `sip_ros.node.loop` drives it."""

import gc
import traceback
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future as Reply
from std_srvs.srv import Trigger

from sip_ros.errors import InputError
from sip_ros.node import parameters
from sip_ros.node.cycle import Cycle
from sip_ros.node.outbox import Outbox
from sip_ros.node.preparation import check_probe, prepare
from sip_ros.service.codec.encoding import encode_diagnostics
from sip_ros.service.config import is_ours
from sip_ros.service.health import ERROR, WARN, Report
from sip_ros.service.library import Library
from sip_ros.service.service import Service
from sip_ros.service.slow import in_background


class ExplainerNode(LifecycleNode):
    """Configuring loads the tables and compiles the kernels; only an active node subscribes and publishes."""

    def __init__(self, **options: object) -> None:
        super().__init__("explainer", automatically_declare_parameters_from_overrides=True, **options)
        self.config = parameters.declare(self)
        self.problems: tuple[str, ...] = ()  # of the latest attempt to load tables
        self.warnings: Sequence[str] = ()  # about how it was started
        self.cycle: Cycle | None = None
        self._library = Library()
        self._service: Service | None = None
        self._outbox: Outbox | None = None
        self._wanted: set[str] = set()  # the parameters for which something must be prepared
        self._preparing: Future[Library] | None = None
        self._prepared_probe = ""
        self._changed: set[str] = set()  # parameters that were set since the last tick
        self._answers: list[Reply] = []
        self._failure = self._warned = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_service(
            Trigger, "~/reload_tables", self._on_reload, callback_group=ReentrantCallbackGroup()
        )
        self.add_on_set_parameters_callback(self._check_parameters)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._apply_parameters()
        try:
            self._library = prepare(self.config, Library(), reload=True)
        except InputError as error:
            self._tell((str(error),))
            return TransitionCallbackReturn.FAILURE
        self._service = Service(self._library.explainers, self.config)
        self._outbox = Outbox(self)
        self._tell(self._library.problems)
        # A full collection would walk the compiler's objects, for longer than a tick.
        gc.collect()
        gc.freeze()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._service is not None and self._outbox is not None  # noqa: PT018
        self.cycle = Cycle(self, self._service, self._outbox)
        self.get_logger().info(f"explaining beliefs on {', '.join(self.config.patterns)}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        cycle, self.cycle = self.cycle, None
        if cycle is not None:
            cycle.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self._outbox is not None:
            self._outbox.close()
        self._service = self._outbox = self._preparing = None
        self._library, self.problems, self._wanted = Library(), (), set()
        self._answer(False, "the node was cleaned up")
        gc.unfreeze()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def tick(self) -> None:
        self._apply_parameters()
        if self._service is None:
            return
        self._follow_preparation(self._service)
        if self.cycle is None:
            return
        try:
            self.cycle.tick(self._library.rehearsed)
        except Exception as error:  # the planner's input must not be able to stop the node
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=5.0)
            self._failure = f"a tick failed: {error!r}"
            self._service.clear()

    def diagnose(self) -> None:
        errors = [*self.problems, *filter(None, [self._failure])]
        self._failure = ""
        if self.cycle is not None:
            report = self.cycle.report(errors, self.warnings)
            if report.level == WARN and report.message != self._warned:
                reasons = [
                    f"{key}: {text}" for key, text in report.values.items() if key.startswith("instance ")
                ]
                if self.get_logger().warning(
                    "; ".join([report.message, *reasons[:1]]), throttle_duration_sec=10.0
                ):
                    self._warned = report.message
        else:
            state = "unconfigured" if self._service is None else "inactive"
            report = Report(ERROR if errors else WARN, "; ".join((state, *errors)), {})
        report.values["models"] = ", ".join(self._library.explainers)
        name = f"{self.get_fully_qualified_name().lstrip('/')}: explanations"
        self._diagnostics.publish(encode_diagnostics(report, name, self.get_clock().now().nanoseconds))

    def _check_parameters(self, changes: Sequence[Parameter]) -> SetParametersResult:
        try:
            config = parameters.propose(self, changes, configured=self._service is not None)
            check_probe(self._library, config.probe)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._changed.update(filter(is_ours, (change.name for change in changes)))
        return SetParametersResult(successful=True)

    def _apply_parameters(self) -> None:
        """Humble has no callback for parameters that have been set, so they are read when next needed."""
        if not self._changed:
            return
        changed, self._changed = self._changed, set()
        self.config = parameters.propose(self, (), configured=False)
        if self._service is not None:
            self._serve(self._service, self._library, self._service.config.probe)
            self._wanted |= changed & {"tables", "probe"}

    async def _on_reload(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._service is None:
            response.message = "the node is not configured; configuring it loads the tables"
            return response
        self._wanted.add("tables")
        self._answers.append(answer := Reply())
        response.success, response.message = await answer
        return response

    def _follow_preparation(self, service: Service) -> None:
        """New tables and a new probe are prepared beside the ticks, and take over between two of them."""
        if self._preparing is not None and self._preparing.done():
            finished, self._preparing = self._preparing, None
            try:
                self._serve(service, finished.result(), self._prepared_probe)
                self._tell(self._library.problems)
            except Exception as error:  # whatever went wrong, the old tables go on serving
                self._tell((str(error),))
            if "tables" not in self._wanted:
                served = f"serving {', '.join(self._library.explainers)}"
                self._answer(not self.problems, "; ".join((*self.problems, served)))
        if self._wanted and self._preparing is None:
            self._preparing = in_background(prepare, self.config, self._library, "tables" in self._wanted)
            self._wanted, self._prepared_probe = set(), self.config.probe

    def _serve(self, service: Service, library: Library, probe: str) -> None:
        service.serve(library.explainers, replace(self.config, probe=probe))
        self._library = library

    def _answer(self, success: bool, text: str) -> None:
        while self._answers:
            self._answers.pop().set_result((success, text))

    def _tell(self, problems: tuple[str, ...]) -> None:
        self.problems = problems
        for problem in problems:
            self.get_logger().error(problem)
        if self._library.explainers:
            self.get_logger().info(f"serving {', '.join(self._library.explainers)}")
        elif not self.config.tables:
            self.get_logger().warning(
                "no tables were given, so only scored plans are explained; for beliefs, set `tables` to a folder"
            )
