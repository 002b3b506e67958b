"""The drive, tick by tick. The same tables and seed give the same drive.

Every POMDP filters its own noisy readings all the time. Those of the site that the vehicle has reached
also decide; for the others the vehicle stands off, which their models know as holding still.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from sip_ros.drive.geometry import TICKS_PER_STEP, Frame
from sip_ros.drive.movers import Vehicle
from sip_ros.drive.process import HOLD, Process
from sip_ros.drive.shapes import Shape
from sip_ros.drive.sites import Site, arbitrate
from sip_ros.drive.town import ROUTE
from sip_ros.errors import InputError
from sip_ros.explain.explainer import Explainer
from sip_ros.explain.tables import Tables
from sip_ros.model.archive import model_hash
from sip_ros.model.load import BUILT_IN, load_model
from sip_ros.service.belief import Anchor, Belief, Header

FRAME, VEHICLE_FRAME = "map", "base_link"
SEED = 406  # a drive that opens with a light that may just have turned green
_REACHED = 5.0  # metres before a site's entry at which its POMDPs take over


def topic(instance: str) -> str:
    return f"/pomdp/{instance}/belief"


class Drive:
    def __init__(self, tables: Mapping[str, Explainer], seed: int = SEED) -> None:
        rng = np.random.default_rng(seed)
        processes = {name: Process(_built_in(tables, name), rng) for name in BUILT_IN}
        self.sites = [kind(name, frame, processes[kind.model]) for kind, name, frame in ROUTE]
        self.passed = 0  # sites so far
        self.ticks = 0
        first = self.sites[0]
        self.vehicle = Vehicle(Frame(first.entry - 4 * first.frame.heading, first.frame.heading))
        self.vehicle.follow([first.entry])
        self._things = [thing for site in self.sites for thing in site.things]
        # The models take turns, as independent planners would.
        self._turns = {
            turn * TICKS_PER_STEP // len(BUILT_IN): [site for site in self.sites if site.model == name]
            for turn, name in enumerate(BUILT_IN)
        }
        self._deciding: Site | None = None
        for site in self.sites:
            self._act(site)

    @property
    def instances(self) -> list[str]:
        return [pomdp.name for site in self.sites for pomdp in site.pomdps]

    def advance(self) -> None:
        """By one tick."""
        self.ticks += 1
        if self.ticks >= TICKS_PER_STEP and (sites := self._turns.get(self.ticks % TICKS_PER_STEP)):
            sites[0].process.observe([pomdp for site in sites for pomdp in site.pomdps])
            for site in sites:
                self._act(site)
        self.vehicle.move(user for thing in self._things for user in thing.users)
        for thing in self._things:
            thing.move(self.vehicle)

    def beliefs(self, header: Header) -> Iterator[Belief]:
        """What each POMDP would publish now, on `topic(belief.instance)`. Its arrays are never changed."""
        for site in self.sites:
            digest = site.process.tables.model_hash
            for pomdp, things in site.pomdps.items():
                yield Belief(
                    *(site.model, pomdp.belief, pomdp.name, header, digest),
                    *(pomdp.step, pomdp.action, pomdp.observation, pomdp.binding),
                    [Anchor(feature, thing.name, thing.position) for feature, thing in things.items()],
                )

    def traffic(self) -> list[Shape]:
        """Everything that moves or changes, but the vehicle."""
        return [shape for thing in self._things for shape in thing.shapes()]

    def _act(self, site: Site) -> None:
        ahead = self.sites[self.passed % len(self.sites)]
        if site is ahead and self.vehicle.remaining < _REACHED:
            self._deciding = site
        for pomdp in site.pomdps:
            pomdp.action, pomdp.binding = "", False
            if site is not self._deciding and (pomdp.now["ego"] == "done" or site.has_lapsed(pomdp)):
                site.begin(pomdp)
        if site is not self._deciding:
            site.act(HOLD)
            return
        pomdps = list(site.pomdps)
        q = site.process.tables.explain(np.array([pomdp.belief for pomdp in pomdps])).q
        for pomdp, row in zip(pomdps, q, strict=True):
            pomdp.action = site.process.model.actions[row.argmax()]
        binding = arbitrate(q)
        pomdps[binding].binding = True
        self.vehicle.follow(site.act(int(q[binding].argmax())))
        if pomdps[binding].next["ego"] == "done":
            self.passed += 1
            self._deciding = None
            self.vehicle.follow([self.sites[self.passed % len(self.sites)].entry])


def _built_in(tables: Mapping[str, Explainer], name: str) -> Tables:
    found = tables.get(name)
    if not isinstance(found, Tables) or found.model_hash != model_hash(load_model(name)):
        raise InputError(
            f"the drive needs tables of the built-in model {name!r}; "
            f"make them with `sip-ros build {name} -o FOLDER/{name}.tables`"
        )
    return found
