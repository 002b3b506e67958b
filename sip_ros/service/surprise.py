"""The warning about a model whose beliefs keep surprising it."""

from sip_ros.service.belief import SECOND
from sip_ros.service.entry import Chunk

_REMEMBERED = 60 * SECOND


class Surprised:
    def __init__(self) -> None:
        self._persistent: dict[str, tuple[int, str]] = {}  # by model: when it last was, and in which instance

    def add(self, chunk: Chunk) -> None:
        for results, _, _ in chunk.entries.groups:
            if results.persistent >= 0:
                place = results.places.item(results.persistent)
                self._persistent[results.explainer.name] = (
                    chunk.arrivals.item(place),
                    chunk.entries[place].instance,
                )

    def warnings(self, now: int | None = None) -> list[str]:
        """Of the last minute; with no time, of the whole run."""
        return [
            f"the beliefs of the model {model!r} keep moving in ways that it does not allow, as in {instance}: "
            "compare their order of states with `sip-ros check`, and its transitions and sensors with the tracker's"
            for model, (time, instance) in sorted(self._persistent.items())
            if now is None or abs(now - time) < _REMEMBERED
        ]
