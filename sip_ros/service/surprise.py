"""The warning about a model whose beliefs keep surprising it."""

from sip_ros.service.belief import SECOND
from sip_ros.service.codec import wire
from sip_ros.service.entry import Chunk
from sip_ros.service.results import Results

_REMEMBERED = 60 * SECOND


class Surprised:
    def __init__(self) -> None:
        self._persistent: dict[str, tuple[int, str]] = {}  # by model: when it last was, and in which instance

    def add(self, chunk: Chunk) -> None:
        for results in chunk.entries.parts:
            if isinstance(results, Results) and results.persistent >= 0:
                time = results.batch.messages.item(
                    results.rows.item(results.persistent, wire.MESSAGE), wire.ARRIVAL
                )
                self._persistent[results.explainer.name] = time, results.instances[results.persistent]

    def warnings(self, now: int | None = None) -> list[str]:
        """Of the last minute; with no time, of the whole run."""
        return [
            f"the beliefs of the model {model!r} keep moving in ways that it does not allow, as in {instance}: "
            "compare their order of states with `sip-ros check`, and its transitions and sensors with the tracker's"
            for model, (time, instance) in sorted(self._persistent.items())
            if now is None or abs(now - time) < _REMEMBERED
        ]
