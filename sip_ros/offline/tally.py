"""How many beliefs were explained, and why the others were not."""

from collections import Counter
from dataclasses import dataclass, field

from sip_ros.service.display.fields import status_text
from sip_ros.service.entry import Chunk
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.status import NAME_LIMIT
from sip_ros.service.surprise import Surprised

_MOST_NAMED = 10


@dataclass
class Tally:
    explained: int = 0
    cannot_tell: int = 0  # of those
    assumed_joint: int = 0  # likewise
    unexplained: Counter[str] = field(default_factory=Counter)  # by status
    examples: dict[str, str] = field(default_factory=dict)  # the first of each status
    unknown_actions: Counter[tuple[str, str]] = field(default_factory=Counter)  # by name, and what is known
    surprised: Surprised = field(default_factory=Surprised)

    def add(self, chunk: Chunk) -> None:
        self.explained += len(chunk.entries) - len(chunk.entries.unexplained)
        self.surprised.add(chunk)
        for group in chunk.entries.groups:
            self.cannot_tell += int(group.results.answer.cannot_tell[group.rows].sum())
            self.assumed_joint += int(group.results.answer.assumed_joint[group.rows].sum())
            for place in group.places[group.results.planner_action[group.rows] == UNKNOWN_ACTION].tolist():
                explainer, name = group.results.explainer, chunk.entries[place].kind.action[:NAME_LIMIT]
                key = (repr(name), f"{explainer.name} are {', '.join(explainer.actions)}")
                full = len(self.unknown_actions) >= _MOST_NAMED and key not in self.unknown_actions
                self.unknown_actions[("of yet another name", key[1]) if full else key] += 1
        for place in chunk.entries.unexplained:
            entry = chunk.entries[place]
            status = entry.status.words
            self.unexplained[status] += 1
            if status not in self.examples:
                self.examples[status] = f"{entry.instance}: {status_text(entry)}"

    def problems(self) -> list[str]:
        if not (self.explained or self.unexplained):
            return ["no belief arrived in this time"]
        problems = [
            f"{count:,} not explained ({status}); the first was {self.examples[status]}"
            for status, count in self.unexplained.most_common()
        ] + [
            f"{count:,} with the unknown action {name}, and so in no hesitation; the actions of {model}"
            for (name, model), count in self.unknown_actions.items()
        ]
        if self.cannot_tell:
            problems.append(
                f"at {self.cannot_tell:,} beliefs the error is too large to tell whether anything is worth knowing, "
                "so hesitations may be missing; build the tables with more --time"
            )
        if self.assumed_joint:
            problems.append(
                f"{self.assumed_joint:,} beliefs did not say how their features go together, "
                "so a typical joint was assumed"
            )
        return problems + self.surprised.warnings()
