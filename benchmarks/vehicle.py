"""The vehicle's answer: its time for twenty holders, and an hour of the demo."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))

import numpy as np
from belief_messages import at, header
from timing import print_header, print_row
from vehicles import Part, answer, at_the_crossing

from sip_ros.drive.drive import Drive
from sip_ros.drive.tables import built_in_tables
from sip_ros.offline.holds import Holds, by_cause
from sip_ros.offline.jumps import Jumps
from sip_ros.service.belief import BeliefArray
from sip_ros.service.config import Config
from sip_ros.service.service import Service
from sip_ros.service.surprise import Surprised


def cpu(job):
    began = time.process_time()
    job()
    return time.process_time() - began


def twenty_holders(tables):
    parts = [Part(tables["pedestrian"], at_the_crossing(0.2 + k / 100, 0.2)) for k in range(20)]

    def once(read):
        return cpu(lambda: read(answer(*parts)))

    print_header("twenty holders of three features, with their lookups", "ms")
    for name, read in {
        "cause and holders": lambda found: found.holders[19],
        "and release, facts and text": lambda found: found.text,
        "and shares": lambda found: found.shares,
    }.items():
        print_row(name, 1e3 * float(np.median([once(read) for _ in range(100)])))


def demo(tables, seconds):
    drive = Drive(tables)
    for k in range(10 * seconds):
        drive.advance()
        yield at(k / 10), list(drive.beliefs(header(at(k / 10))))


def an_hour(tables):
    service, holds, jumps, surprised = Service(tables), Holds(Config()), Jumps(), Surprised()
    instances, idle = set(), Counter()
    for k, (now, beliefs) in enumerate(demo(tables, 3600), 1):
        service.receive("/all", BeliefArray(beliefs), now)
        service.mark(now)
        if k % 600 == 0:
            chunk = service.collect()
            for reader in (holds, jumps, surprised):
                reader.add(chunk)
            instances |= {entry.instance for entry in chunk.entries}
            idle.update(t.vehicle.held for t in chunk.ticks if not any(e.kind.action for e in t.entries))
    found = holds.ranked()
    print(f"\nAn hour of the demo: {len(found)} holds, {by_cause([hold.causes for hold in found])}")
    print(f"Held between junctions: {idle[True]} of {idle.total()} ticks")
    print(
        f"False flags: {len(jumps.within(instances, at(0), at(3600)))}; diagnostics: {len(surprised.warnings())}"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        tables = built_in_tables(Path(sys.argv[1] if sys.argv[1:] else folder))
        twenty_holders(tables)
        an_hour(tables)


if __name__ == "__main__":
    main()
