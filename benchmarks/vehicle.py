"""The vehicle's answer: its time for twenty holders, what it adds to a tick and a replay, and an hour of the demo."""

import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))

import numpy as np
from belief_messages import at, belief, header
from recordings import noisy_drive, record
from timing import print_header, print_row
from vehicles import Part, actors, at_the_crossing

from sip_ros.drive.drive import Drive, topic
from sip_ros.drive.tables import built_in_tables
from sip_ros.explain.vehicle.answer import NO_BELIEFS
from sip_ros.explain.vehicle.judge import judge
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.holds import Holds, by_cause
from sip_ros.offline.jumps import Jumps
from sip_ros.offline.replay import replay
from sip_ros.offline.setup import Setup
from sip_ros.service.belief import BeliefArray
from sip_ros.service.codec.encoding import encode_explanations, encode_vehicle
from sip_ros.service.config import Config
from sip_ros.service.display.sentences import Narrator
from sip_ros.service.health import Health
from sip_ros.service.service import Service
from sip_ros.service.surprise import Surprised


def cpu(job):
    began = time.process_time()
    job()
    return time.process_time() - began


@contextmanager
def without_the_answer():
    left_out = {
        "service.vehicle.VehicleWatch.answer": NO_BELIEFS,
        "service.steps.Steps.surprises": None,
        "service.surprise.Surprised.add": None,
        "offline.holds.Holds.add": None,
    }
    with ExitStack() as stack:
        for name, value in left_out.items():
            stack.enter_context(patch(f"sip_ros.{name}", lambda *_, value=value: value))
        yield


def compare(name, job, count):
    pairs = []
    for _ in range(3):
        with without_the_answer():
            before = cpu(job)
        pairs.append((before, cpu(job)))
    before, after = np.min(pairs, axis=0)
    print_row(name, before / count * 1e6, after / count * 1e6, after / before)


def twenty_holders(tables):
    parts = [Part(tables["pedestrian"], at_the_crossing(0.2 + k / 100, 0.2)) for k in range(20)]

    def once(read):
        fresh = actors(parts)
        return cpu(lambda: read(judge(fresh)))

    print_header("twenty holders of three features, with their lookups", "ms")
    for name, read in {
        "cause and holders": lambda found: found.holders[19],
        "and release, facts and text": lambda found: found.text,
        "and shares": lambda found: found.shares,
    }.items():
        print_row(name, 1e3 * float(np.median([once(read) for _ in range(100)])))


def ticks(tables, lists, listened):
    """The node's work on each tick, less the middleware's."""
    service, narrator = Service(tables), Narrator()
    health = Health(service.counts, 0)
    for k, beliefs in enumerate(lists):
        service.receive("/all", beliefs, at(k / 10))
        service.mark(at(k / 10))
        chunk = service.collect()
        encode_explanations(tick := chunk.ticks[-1], narrator.narrate(tick))
        if listened:
            encode_vehicle(tick)
        health.note(tick, chunk, 0)


def demo(tables, seconds):
    drive = Drive(tables)
    for k in range(10 * seconds):
        drive.advance()
        yield at(k / 10), list(drive.beliefs(header(at(k / 10))))


def costs(tables, folder):
    print_header("µs of CPU", "without the answer", "with it", "ratio")
    lists = [BeliefArray(beliefs) for _, beliefs in demo(tables, 60)]
    compare("a tick of the demo", lambda: ticks(tables, lists, True), len(lists))
    rng = np.random.default_rng(0)
    for name, road in (("all go", 1e-5), ("all hold it", 0.4)):
        rows = [[at_the_crossing(road * rng.uniform(0.5, 1)) for _ in range(150)] for _ in range(60)]
        action = tables["pedestrian"].explain(rows[0][0]).action
        crowd = [
            BeliefArray(
                [
                    belief(f"p{k}", model="pedestrian", probabilities=b, action=action)
                    for k, b in enumerate(row)
                ]
            )
            for row in rows
        ]
        for listened in (False, True):
            title = f"a tick of 150 that {name}, {'with a' if listened else 'no'} subscriber"
            compare(title, lambda crowd=crowd, listened=listened: ticks(tables, crowd, listened), len(crowd))
    drives = {
        "the demo": ((time, topic(b.instance), b) for time, beliefs in demo(tables, 120) for b in beliefs),
        "20 that all act": noisy_drive(list(tables.values()), 120),
    }
    for name, messages in drives.items():
        with Bag(record(folder / f"{name}.mcap", messages)) as bag:
            compare(
                f"a belief replayed, of {name}", lambda bag=bag: replay(bag, Setup(tables, Config())), 24_000
            )
            table = partial(replay, bag, Setup(tables, Config()), [folder / "x.parquet"], hesitations=False)
            compare("the same to Parquet", table, 24_000)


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
            idle.update(t.vehicle.held for t in chunk.ticks if not any(e.belief.action for e in t.entries))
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
        costs(tables, Path(folder))
        an_hour(tables)


if __name__ == "__main__":
    main()
