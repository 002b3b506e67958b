"""Loading tables and compiling kernels, so that no tick has to."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sip_ros.service.belief import Belief
from sip_ros.service.config import Config
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.engine import has_tables
from sip_ros.service.library import Library, load_library
from sip_ros.service.service import Service
from sip_ros.tables.probe import parse_probe


def check_probe(library: Library, probe: str) -> None:
    """Raise InputError unless every model serves this probe. All tables serve `my`, once it is compiled."""
    myopic = bool(probe) and parse_probe(probe).kind == "my"
    for model in library.models.values():
        if not (myopic and has_tables(model)):
            model.resolve(probe or None)


def prepare(config: Config, library: Library, reload: bool) -> Library:
    if reload:
        library = load_library(config.tables, probe=config.probe, previous=library)
    return replace(
        library, rehearsed={name: _rehearse(model, config) for name, model in library.models.items()}
    )


def _rehearse(model: Any, config: Config) -> float:
    """Explain as a tick would, which compiles what that needs. Return the seconds that a demanding belief takes."""
    service = Service({model.name: model}, config)
    for belief in _examples(model):
        service.engines[model.name].take_cost()
        (reading,) = service.receive("", belief, 1)
        explanation_fields(reading, put_into_words(reading))
    return service.engines[model.name].take_cost()[0]


def _examples(model: Any) -> list[Belief]:
    """An easy belief, then one that knows nothing of what is hidden."""
    belief = Belief(model.name, step=1, action=model.actions[0])
    if not has_tables(model):
        return [belief._replace(observation=np.zeros(model.observation_size))] * 2
    parts = (
        np.eye(1, len(each.values))[0] if each.observed else np.ones(len(each.values))
        for each in model.model.features
    )
    vague = reduce(np.kron, parts)
    return [belief._replace(probabilities=row) for row in (np.eye(1, model.states)[0], vague / vague.sum())]
