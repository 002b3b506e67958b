"""Loading tables and compiling kernels, so that no tick has to."""

from dataclasses import replace
from functools import cache

import numpy as np

from sip_ros.explain.explainer import Explainer
from sip_ros.explain.plans.explain import explain_modes, explain_scenarios
from sip_ros.explain.tables import Tables
from sip_ros.kernels.ahead import compile_imported
from sip_ros.service.belief import Belief
from sip_ros.service.codec.encoding import encode_vehicle
from sip_ros.service.codec.explanations import encode_explanations
from sip_ros.service.config import Config
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.library import Library, load_library
from sip_ros.service.service import Service
from sip_ros.tables.probe import parse_probe


def check_probe(library: Library, probe: str) -> None:
    """Raise InputError unless every model serves this probe. All tables serve `my`, once it is compiled."""
    myopic = bool(probe) and parse_probe(probe).kind == "my"
    for explainer in library.explainers.values():
        if not (myopic and isinstance(explainer, Tables)):
            explainer.resolve(probe or None)


def prepare(config: Config, library: Library, reload: bool) -> Library:
    if reload and (config.tables or library.files):  # with no tables at all, it explains scored plans
        library = load_library(config.tables, probe=config.probe, previous=library)
    compile_imported()
    _rehearse_plans()
    rehearsed = {name: _rehearse(explainer, config) for name, explainer in library.explainers.items()}
    return replace(library, rehearsed=rehearsed)


def _rehearse(explainer: Explainer, config: Config) -> float:
    """Explain as a tick would, which compiles what that needs. Return the seconds that a demanding belief takes."""
    if isinstance(explainer, Tables):
        explainer.flattener.warm()
    name = explainer.name
    service = Service({name: explainer}, config)
    for row in explainer.examples():
        service.routes.engines[name].take_cost()
        service.receive("", Belief(name, row, step=1, action=explainer.actions[0], observation=row), 1)
        tick = service.tick(1)
        encode_explanations(tick, [put_into_words(entry) for entry in tick.entries])
        encode_vehicle(tick)
    return service.routes.engines[name].take_cost()[0]


@cache
def _rehearse_plans() -> None:
    """Loading their code takes two ticks, and they may come at any time. These are enough users to be sampled."""
    sides = np.arange(32) % 2
    explain_modes([0, 0], {str(user): ([0.5, 0.5], np.eye(2)) for user in range(7)})
    explain_scenarios(np.eye(2)[sides] + np.sin(np.arange(32))[:, None] * [0.1, 0], {"side": sides})
