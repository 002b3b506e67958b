"""The explainer without ROS: beliefs and the time go in, entries and ticks come out."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.explain.explainer import Explainer
from sip_ros.service.batch import Batch, Origin
from sip_ros.service.belief import SECOND, Message
from sip_ros.service.codec import wire
from sip_ros.service.codec.cdr import make
from sip_ros.service.codec.foreign import Names
from sip_ros.service.config import Config
from sip_ros.service.entry import PART, Chunk, Entries, Entry, Tick, by_part
from sip_ros.service.instances import NO_ENGINE
from sip_ros.service.results import Results
from sip_ros.service.roster import Roster
from sip_ros.service.routes import Routed, Routes
from sip_ros.service.status import STATUSES, Refused, Status
from sip_ros.service.vehicle import VehicleWatch


class Service:
    """Times are integer nanoseconds on the caller's clock, which may pause or step back.

    `explain` does all the work, on a batch. `receive` and `mark` only take note, and `collect` makes a batch of that.
    """

    def __init__(self, explainers: Mapping[str, Explainer], config: Config | None = None) -> None:
        self.config = config or Config()
        self.roster, self.routes = Roster(self.config), Routes()
        self.vehicle = VehicleWatch(round(self.config.stale_after * SECOND))
        self.clear()
        self.serve(explainers, self.config)

    def serve(self, explainers: Mapping[str, Explainer], config: Config) -> None:
        """Change the explainers and the live parameters. One that stays keeps its instances' histories."""
        for number in self.routes.serve(explainers, config):
            self.roster.dismiss(number)
        self.config = config
        self.names = {
            name: Names(each.actions, each.features, each.input_size) for name, each in explainers.items()
        }

    def clear(self) -> None:
        self._received: list[tuple[int, Origin, Message | bytes]] = []
        self._marked: list[tuple[int, int]] = []
        self._latest = Entries.of()  # of each live instance
        self.roster.clear()
        self.vehicle.clear()

    def receive(self, topic: str, message: Message, now: int, publisher: Hashable = None) -> None:
        self._received.append((now, Origin(topic, publisher), message))

    def mark(self, now: int) -> None:
        self._marked.append((now, len(self._received)))

    def collect(self) -> Chunk:
        """All that was received and marked since the last call."""
        received, marked, self._received, self._marked = self._received, self._marked, [], []
        return self.explain(Batch.of(received), marked)

    def tick(self, now: int) -> Tick:
        self.mark(now)
        return self.collect().ticks[-1]

    def explain(self, batch: Batch, ticks: Sequence[tuple[int, int]]) -> Chunk:
        """Each tick has its time, and the number of the batch's messages before it. No content ever raises."""
        routed = self.routes.route(batch)
        followed = self.roster.follow(batch, ticks, len(self.routes.numbers))
        entries, carried = self._looked_up(batch, routed), self._latest
        both = Entries(
            entries.parts + carried.parts, np.append(carried.codes + len(entries.parts) * PART, entries.codes)
        )
        self._latest, shown = both.take(followed.latest), Entries(both.parts, both.codes.take(followed.shown))
        shown = self._with_refusals(shown, followed.refused) if len(followed.refused) else shown
        return Chunk(batch, entries, self.vehicle.ticks([time for time, _ in ticks], shown, followed.ticks))

    def _with_refusals(self, shown: Entries, refused: Ints) -> Entries:
        """Each row has a place, a status and two details. A silence shows one belief on many ticks."""
        codes, belief_of = shown.codes.copy(), cache(lambda code: shown.of_code(code)[:3])
        places, statuses, *details = refused.T.tolist()
        reasons = map(self.roster.reason, statuses, *details)
        entries = [
            make(Entry, (*belief_of(code), STATUSES[status], reason, None, 0))
            for code, status, reason in zip(codes[places].tolist(), statuses, reasons, strict=True)
        ]
        codes[places] = np.arange(len(shown.parts), len(shown.parts) + len(entries)) * PART
        return Entries(shown.parts + entries, codes)

    def _looked_up(self, batch: Batch, routed: Routed) -> Entries:
        parts: list[Results | Entry] = []
        codes, refused = np.empty(len(batch.rows), np.int64), dict[int, Entry]()
        keys = (batch.rows[:, wire.ENGINE] + 2) * PART
        used, bounds, places, _ = by_part(keys, len(self.routes.numbers) + 2)
        ends, models = bounds.tolist(), list(self.routes.numbers)
        for key, first, after in zip(used.tolist(), ends, ends[1:], strict=False):
            if (number := key - 2) <= NO_ENGINE:
                refused |= {
                    at: self._unexplained(batch, at, routed.refusals) for at in places[first:after].tolist()
                }
                continue
            engine, refusals = self.routes.engines[models[number]], dict[int, Refused]()
            for results in engine.look_up(
                batch, places[first:after], routed.inputs, self.roster.slots(number), refusals
            ):
                codes[results.places] = np.arange(len(parts) * PART, len(parts) * PART + len(results.places))
                parts.append(results)
                refused |= self._faulty(results, results.unusable) if len(results.unusable) else {}
            refused |= {at: Entry.of(batch, at, each.status, each.text) for at, each in refusals.items()}
        return Entries(parts, codes).replaced(refused)

    def _unexplained(self, batch: Batch, place: int, refusals: Mapping[int, Refused]) -> Entry:
        row = batch.rows[place].tolist()
        if status := row[wire.STATUS]:
            reason = self.roster.reason(status, row[wire.DETAIL], row[wire.OTHER_DETAIL])
        elif refusal := refusals.get(row[wire.NUMBER]):
            status, reason = refusal.status, refusal.text
        return Entry.of(batch, place, STATUSES[status], reason if status else "")

    def _faulty(self, results: Results, rows: Ints) -> dict[int, Entry]:
        batch, found = results.batch, {}
        for row, place in zip(rows.tolist(), results.places[rows].tolist(), strict=True):
            if results.status[row] == Status.STALE:
                found[place] = self._unexplained(batch, place, {})
            else:
                fault = results.explainer.describe_fault(results.inputs[row])
                found[place] = Entry.of(batch, place, Status.INVALID_BELIEF, fault)
        return found
