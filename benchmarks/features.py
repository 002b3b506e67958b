"""Each feature through each interface that it has, at its usual size and at ten times that.

    python benchmarks/features.py [--only python|command|node] [--keep FOLDER] [NAME...]

A cell is CPU time at the two sizes, and their ratio. Python is timed for one call, which for beliefs and plans is one
tick's worth. A command is timed whole, start-up included, on 20 ticks or on a bag of 10 s. The node gets the same
ticks at 10 Hz, with subscribers to all that it publishes. `--keep` keeps the tables for the next run.
"""

import argparse
import itertools
import json
import os
import struct
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from timing import print_header, print_row  # first, as it limits BLAS's threads

# isort: split
import features_model
import numpy as np
from baseline import TODAY, python

import sip_ros
from sip_ros.advise.rollouts import live_steps, planner
from sip_ros.model.flat import flatten
from sip_ros.service.codec.plans import MODES, SCENARIOS

sys.path.append(str(TODAY / "test" / "support"))
from belief_messages import at, header
from foreign_bags import encoded, topic_of, types_with, writing
from plan_problems import Traffic
from simulated_tracks import save_tracks, simulated_tracks

TICKS, BAG_TICKS, LIVE_SECONDS = 20, 100, 2
TOPIC, TYPES = "/pomdp/all/belief", types_with("")
FOREIGN = """
/**/explainer:
  ros__parameters:
    inputs:
      tracks:
        topic: /tracks
        model: roundabout
        header: markers[0].header
        instance: markers[*].id
        features: {ego: "markers[*].type", gap: "markers[*].scale.x"}
        variances: {gap: "markers[*].scale.y"}
        chances: {car: {"True": "markers[*].color.r"}, exits: {"True": "markers[*].color.g"}}
        action: markers[*].text
        anchor: markers[*].pose
"""


class Stream(NamedTuple):
    """A message for each tick."""

    kind: str
    messages: list[dict]
    instances: int
    tables: Path
    topic: str = TOPIC
    options: tuple = ()

    def stamped(self):
        """A function from the tick and its time to the message's bytes."""
        data = [encoded(TYPES, self.kind, {"header": header(at(0)), **one}) for one in self.messages]
        old = struct.pack("<iI", *divmod(at(0), 10**9))
        return lambda tick, now: data[tick % TICKS].replace(old, struct.pack("<iI", *divmod(now, 10**9)))

    def bag(self):
        stamped = self.stamped()
        with writing(path := FOLDER / f"{self.instances}.mcap") as bag:
            topic = bag.add(topic_of(TYPES, self.topic, self.kind))
            for tick in range(BAG_TICKS):
                bag.write(topic, at(tick / 10), stamped(tick, at(tick / 10)))
        return path

    def command(self, name, *more):
        return [name, self.bag(), "--tables", self.tables, *self.options, *more]


class Ways(NamedTuple):
    """Each makes what its interface needs, so that only those which are asked for do."""

    python: Callable[[], Callable] | None = None  # the call
    command: Callable[[], list] | None = None  # the arguments
    node: Callable[[], Stream] | None = None


def written(name, lines):
    (path := FOLDER / name).write_text("".join(f"{line}\n" for line in lines))
    return path


def source(size):
    return f"{features_model.__file__}:{'make' if size == 1 else 'tenfold'}"


@cache
def built(size=1):
    if not (path := FOLDER / f"roundabout_{size}.tables").exists():
        sip_ros.build(features_model.make(size), seconds=10).save(path)
    return path, sip_ros.load_tables(path)


@cache
def driven(count, size=1):
    """For each tick and instance, its step and its belief. A run that ends is followed by another."""
    tables, rng = built(size)[1], np.random.default_rng(1)
    steps = list(live_steps(flatten(tables.model), planner(tables), 5 * count, 12, rng))
    rows = [(k, s.beliefs[run]) for run in range(5 * count) for k, (s, on) in enumerate(steps, 1) if on[run]]
    return [[rows[(n * TICKS + tick) % len(rows)] for n in range(count)] for tick in range(TICKS)]


def named(tables, belief, particles, rng):
    """As particles or, with none, as marginals."""
    names, codes = [one.name for one in tables.model.features], flatten(tables.model).codes
    given = {"ego": str(codes[0, belief.argmax()])}
    if not particles:
        return given | {n: np.bincount(c, belief).tolist() for n, c in zip(names[1:], codes[1:], strict=True)}
    drawn = dict(zip(names[1:], codes[1:, rng.choice(len(belief), particles, p=belief)], strict=True))
    drawn["gap"] = (drawn["gap"] + rng.random(particles)) * features_model.SIGHT / (codes[2].max() + 1)
    return given | {"particles": {name: column.round(3).tolist() for name, column in drawn.items()}}


def beliefs(count=20, particles=0, size=1, flat=False, shuffled=False):
    (path, tables), rng, ticks = built(size), np.random.default_rng(2), driven(count, size)
    if shuffled:  # the steps count on, but no belief follows from the one before
        ticks = [[(k, row[n][1]) for n in rng.permutation(count)] for k, row in enumerate(ticks, 1)]
    given = [[b.tolist() if flat else named(tables, b, particles, rng) for _, b in row] for row in ticks]

    def message(number, step, belief, one):
        anchors = [{"feature": "car", "object_id": str(number), "position": {"x": 5.0 * number}}]
        fields = {"instance": f"r{number}", "model": tables.name, "step": step, "anchors": anchors}
        fields["action"] = tables.explain(belief).action
        if flat:
            return fields | {"probabilities": one}
        hidden = one.get("particles") or {name: one[name] for name in tables.features}
        features = [{"name": n, "particles" if particles else "probabilities": x} for n, x in hidden.items()]
        return fields | {"features": [{"name": "ego", "value": one["ego"]}, *features]}

    def stream():
        rows = (enumerate(zip(*pair, strict=True)) for pair in zip(ticks, given, strict=True))
        messages = [{"beliefs": [message(n, *pair, one) for n, (pair, one) in row]} for row in rows]
        return Stream(f"sip_ros/msg/{'' if flat else 'Named'}BeliefArray", messages, count, path)

    lines = map(json.dumps, itertools.chain(*given))
    return Ways(
        lambda: partial(tables.explain, np.array(given[0]) if flat else given[0]),
        lambda: ["explain", path, "--json", "--beliefs", written("beliefs.jsonl", lines)],
        stream,
    )


def replayed(stream, *command, **others):
    return Ways(command=lambda: stream().command(*command), **others)


def foreign(count):
    """Markers stand in for tracked objects, as the node needs a type that is installed."""
    path, tables = built()
    middles = (np.arange(12) + 0.5) * features_model.SIGHT / 12

    def track(number, belief):
        one = named(tables, belief, 0, None)
        gap = middles @ one["gap"]
        return {
            **{"header": header(at(0)), "id": number, "type": int(one["ego"])},
            **{"text": tables.explain(belief).action, "pose": {"position": {"x": 5.0 * number}}},
            "scale": {"x": gap, "y": 1 + (middles - gap) ** 2 @ one["gap"]},
            "color": {"r": min(one["car"][1], 1), "g": min(one["exits"][1], 1)},
        }

    messages = [{"markers": [track(n, b) for n, (_, b) in enumerate(row)]} for row in driven(count)]
    options = "--config", written("tracks.yaml", [FOREIGN])
    stream = Stream("visualization_msgs/msg/MarkerArray", messages, count, path, "/tracks", options)
    return Ways(
        lambda: partial(sip_ros.replay_table, stream.bag(), path, config=options[1]),
        lambda: stream.command("replay", "-o", FOLDER / "drive.parquet"),
        lambda: stream,
    )


def plan_stream(kind, cycles, fields, users):
    plans = len(cycles[0].base)
    shared = {"plans": [f"plan{k}" for k in range(plans)], "caution": np.arange(plans) % 3}
    messages = [
        shared | one | {"step": step, "action": f"plan{cycle.base.argmax()}"}
        for step, (cycle, one) in enumerate(zip(cycles, fields, strict=True), 1)
    ]
    return Stream(kind, messages, users, built()[0])


def in_turn(function, inputs):
    turns = itertools.cycle(inputs)
    return lambda: function(*next(turns))


def modes(users=20, plans=12):
    cycles = [Traffic(7000 + tick, users, users // 4, 4, plans) for tick in range(TICKS)]
    rows = (
        f"{k},{name},{mode},{chances[mode]},{plan},{value:.6g}"
        for k, one in enumerate(cycles)
        for name, (chances, values) in [("", ([1], one.base[None])), *one.users.items()]
        for (mode, plan), value in np.ndenumerate(values)
    )
    fields = (
        {
            "base": one.base,
            "users": [{"name": n, "chances": c, "values": v.ravel()} for n, (c, v) in one.users.items()],
        }
        for one in cycles
    )
    return Ways(
        lambda: in_turn(sip_ros.explain_modes, [(one.base, one.users) for one in cycles]),
        lambda: ["plans", "--json", written("modes.csv", ["cycle,user,mode,chance,plan,value", *rows])],
        lambda: plan_stream(MODES, cycles, fields, users),
    )


def scenarios(count=200, users=10, numeric=False):
    """The cost is a minimum over users."""
    cycles = [Traffic(8000 + tick, users, 3, 4, 10, worst=True) for tick in range(TICKS)]
    drawn = [one.scenarios(count, 0.3, numeric) for one in cycles]

    def rows():
        yield ",".join(["cycle,scenario,plan,value", *cycles[0].names])
        for k, (values, features) in enumerate(drawn):
            for number, cells in enumerate(np.transpose([*features.values()]).tolist()):
                rest = ",".join(f"{cell:.5g}" for cell in cells)
                yield from (f"{k},{number},{plan},{x:.6g},{rest}" for plan, x in enumerate(values[number]))

    fields = (
        {"values": values.ravel(), "features": [{"name": n, "values": x} for n, x in features.items()]}
        for values, features in drawn
    )
    return Ways(
        lambda: in_turn(sip_ros.explain_scenarios, drawn),
        lambda: ["plans", "--json", written("scenarios.csv", rows())],
        lambda: plan_stream(SCENARIOS, cycles, fields, users),
    )


def asked(count):
    """The planner only takes a mean, so that nearly all the time is ours."""
    values, features = Traffic(9000, 4, 2, 3, 5).scenarios(count)
    readers = {name: column.__getitem__ for name, column in features.items()}

    def plan(some):
        return dict(enumerate(values[some].mean(axis=0)))

    return Ways(lambda: partial(sip_ros.explain_planner, plan, np.arange(count), readers, workers=1))


def imported(states):
    """A ring, with the methods of a `pomdp_py` agent. That asks for the chance of every pair of states."""
    agent = SimpleNamespace(
        all_states=range(states),
        all_actions=(1, -1),
        all_observations=(0, 1),
        init_belief=[1] * states,
        transition_model=SimpleNamespace(probability=lambda after, s, a: float(after == (s + a) % states)),
        observation_model=SimpleNamespace(probability=lambda seen, s, a: 0.8 if seen == s % 2 else 0.2),
        reward_model=SimpleNamespace(sample=lambda s, a, after: float(after == 0)),
    )
    return Ways(lambda: partial(sip_ros.model_from_pomdp_py, agent, discount=0.95))


def compared(size):
    """Two equal models are solved once, and driven twice."""
    model = features_model.make(size)
    return Ways(
        lambda: partial(sip_ros.compare, model, [model], seconds=10),
        lambda: ["compare", source(size), source(size), "--time", 10],
    )


def on_bags(count):
    path, model = beliefs(count).node().bag(), features_model.make()
    return Ways(
        lambda: partial(sip_ros.read_encounters, path, model),
        lambda: ["compare", source(1), source(1), "--bags", path, "--time", 2],
    )


def fit(rows):
    path = save_tracks(
        FOLDER / f"{rows}.csv", simulated_tracks(sip_ros.load_model("jaad"), rows // 25, 25, 0.3)
    )
    return Ways(lambda: partial(sip_ros.fit, "jaad", path), lambda: ["fit", "jaad", path])


# A name, what is ten times as large in the second figure, and the ways to use it at 1 or 10 times the usual size.
FEATURES = [
    ("marginals", "20 instances", lambda k: beliefs(20 * k)),
    ("marginals", "720 states", lambda k: beliefs(size=k)),
    ("particles", "20 instances", lambda k: beliefs(20 * k, 200)),
    ("particles", "200 particles", lambda k: beliefs(20, 200 * k)),
    ("only_if", "720 states", lambda k: beliefs(size=k, flat=True)),
    ("foreign", "20 objects", lambda k: foreign(20 * k)),
    ("holds", "20 instances", lambda k: replayed(beliefs(20 * k).node, "replay")),
    ("report", "20 instances", lambda k: replayed(beliefs(20 * k).node, "report", "-o", FOLDER / "a.html")),
    (
        "surprise",
        "20 instances",
        lambda k: replayed(s := beliefs(20 * k, shuffled=True).node, "replay", node=s),
    ),
    ("modes", "20 users", lambda k: modes(20 * k)),
    ("modes", "12 plans", lambda k: modes(20, 12 * k)),
    ("labels", "200 scenarios", lambda k: scenarios(200 * k)),
    ("numbers", "200 scenarios", lambda k: scenarios(200 * k, numeric=True)),
    ("numbers", "10 users", lambda k: scenarios(200, 10 * k, numeric=True)),
    ("planner", "200 particles", lambda k: asked(200 * k)),
    (
        "functions",
        "720 states",
        lambda k: Ways(lambda: partial(features_model.make, k), lambda: ["check", source(k), "--time", "0"]),
    ),
    ("pomdp_py", "100 states", lambda k: imported(100 * k)),
    (
        "goal",
        "720 states",
        lambda k: Ways(command=lambda: ["check", source(k), "--discount", 1, "--time", 0]),
    ),
    ("check", "720 states", lambda k: Ways(command=lambda: ["check", source(k)])),
    ("compare", "720 states", compared),
    ("bags", "20 instances", lambda k: on_bags(20 * k)),
    ("fit", "50,000 rows", lambda k: fit(50_000 * k)),
]


def python_milliseconds(call, is_first):
    """The mean over a third of a second. The first call of all loads code, and is left out."""
    if is_first:
        call()
    began, calls = time.process_time(), 0
    while not calls or time.process_time() < began + 0.3:
        call()
        calls += 1
    return 1e3 * (time.process_time() - began) / calls


def command_seconds(arguments, is_first):
    return min(python(TODAY, "-m", "sip_ros", *arguments).cpu for _ in range(1 + is_first))


@cache
def domain():
    import rclpy
    from ros_processes import environment, own_domain

    os.environ.update(environment(number := STACK.enter_context(own_domain())))
    rclpy.init(args=[])
    return number


def node_percent(stream, _):
    """Of one core."""
    from node.run import Bench, Process, explainer

    from sip_ros.node.message_types import message_class

    stamped, done, sent = stream.stamped(), threading.Event(), []

    def publish():
        began = time.monotonic()
        while not done.wait(began + len(sent) / 10 - time.monotonic()):
            sent.append(publisher.publish(stamped(len(sent), time.time_ns())))

    with ExitStack() as stack:
        process = stack.enter_context(Process(explainer(stream.tables, *stream.options), domain()))
        running = Bench(process, process, markers=True)
        stack.callback(running.node.destroy_node)
        running.node.create_subscription(message_class("sip_ros/msg/Vehicle"), "/explainer/vehicle", id, 1)
        publisher = running.node.create_publisher(message_class(stream.kind), stream.topic, 10)
        (thread := threading.Thread(target=publish)).start()
        stack.callback(thread.join)
        stack.callback(done.set)
        while running.listen(0.5).sizes.max(initial=0) < stream.instances:
            pass  # until the node's limit, which `listen` reports
        dropped = running.listen(0.5).health.get("dropped", "0")
        found = running.listen(LIVE_SECONDS)
        if found.health["dropped"] != dropped or found.health["instances invalid belief"] != "0":
            print(f"In the next row, the node said: {found.health['message']}", file=sys.stderr)
        return found.cpu


def cell(measure, makers):
    if not makers[0]:
        return ""
    usual, large = (measure(make(), make is makers[0]) for make in makers)
    return "{}, {} (×{:.1f})".format(
        *(f"{x:.3g}" if x < 100 else f"{x:,.0f}" for x in (usual, large)), large / usual
    )


if __name__ == "__main__":
    measures = {"python": python_milliseconds, "command": command_seconds, "node": node_percent}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join({name: None for name, *_ in FEATURES}))
    parser.add_argument("--only", action="append", choices=measures)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # what a replay says of its beliefs
    with ExitStack() as STACK:
        FOLDER = (options.keep or Path(STACK.enter_context(tempfile.TemporaryDirectory()))).resolve()
        print_header("feature", "usual size", "Python, ms", "command, s", "node, % of a core")
        for name, usual, make in FEATURES:
            if name in options.names or not options.names:
                both = zip(make(1), make(10), strict=True)
                cells = (
                    cell(measures[way], makers) if way in (options.only or measures) else ""
                    for way, makers in zip(measures, both, strict=True)
                )
                print_row(name, usual, *cells)
