"""Loading tables and compiling kernels, so that no tick has to."""

from dataclasses import replace

from sip_ros.explain.explainer import Explainer
from sip_ros.explain.tables import Tables
from sip_ros.service.belief import Belief
from sip_ros.service.config import Config
from sip_ros.service.display.fields import explanation_fields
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
    if reload:
        library = load_library(config.tables, probe=config.probe, previous=library)
    rehearsed = {name: _rehearse(explainer, config) for name, explainer in library.explainers.items()}
    return replace(library, rehearsed=rehearsed)


def _rehearse(explainer: Explainer, config: Config) -> float:
    """Explain as a tick would, which compiles what that needs. Return the seconds that a demanding belief takes."""
    name = explainer.name
    service = Service({name: explainer}, config)
    for row in explainer.examples():
        service.engines[name].take_cost()
        service.receive("", Belief(name, row, step=1, action=explainer.actions[0], observation=row), 1)
        (entry,) = service.tick(1).entries
        explanation_fields(entry, put_into_words(entry))
    return service.engines[name].take_cost()[0]
