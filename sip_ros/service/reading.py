"""One belief as the service took it in, and the tick that shows the latest of each instance."""

from typing import Any, NamedTuple

from sip_ros.service.engine import Batch
from sip_ros.service.status import Status


class Reading(NamedTuple):
    """Its numbers are row `row` of `batch.results`. Without a batch, `refusal` and `reason` say why."""

    instance: str
    stamp: int  # the belief's, or the time of its arrival
    frame: str
    belief: Any  # the message
    batch: Batch | None
    row: int = 0
    refusal: Status = Status.OK
    reason: str = ""

    @property
    def status(self) -> Status:
        """Evaluates the batch, if that has not happened yet."""
        if self.batch is None:
            return self.refusal
        return self.batch.results.statuses.get(self.row, Status.OK)

    @property
    def waiting(self) -> bool:
        """It was accepted, and its lookup left to `slow`."""
        return self.batch is None and self.refusal == Status.OK

    def refused(self, status: Status, reason: str) -> "Reading":
        return Reading(self.instance, self.stamp, self.frame, self.belief, None, 0, status, reason)


class Tick(NamedTuple):
    time: int
    readings: list[Reading]
