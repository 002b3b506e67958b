"""What the experiments share: the models, the effort to spend, and the tables and scenarios made so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sip_ros.errors import InputError
from sip_ros.explain.tables import Tables
from sip_ros.model.factored import Model
from sip_ros.precompute.build import build
from sip_ros.precompute.schedule import Progress
from sip_ros.study.scenarios import Behaviours, sample_scenarios
from sip_ros.tables.probe import Probe


@dataclass(frozen=True)
class Study:
    models: Sequence[Model]
    runs: int = 30  # solver seeds
    samples: int = 200  # scenarios per model
    seed: int = 0
    steps: int = 3  # K
    stay: float = 0.85  # λ
    seconds: float = 60.0  # the limit of each build
    report: Callable[[str], None] = lambda _: None
    _tables: dict[Model, Tables] = field(default_factory=dict)
    _scenarios: dict[Model, Behaviours] = field(default_factory=dict)

    @property
    def probes(self) -> tuple[str, ...]:
        return tuple(map(str, (Probe("ks", self.steps), Probe("ge", self.stay), Probe("my", self.steps))))

    def reporting(self, progress: Progress, done: float) -> "Study":
        """The same study, with all that it has made, telling `progress` what it does."""
        return replace(self, report=lambda text: progress(text, done))

    def rng(self) -> np.random.Generator:
        """A fresh stream, so that no figure depends on what else has run."""
        return np.random.default_rng(self.seed)

    def build(self, model: Model, probes: Sequence[str], run: int = 0) -> Tables:
        if not model.hidden:
            raise InputError(f"{model.name} has no hidden feature, so there is no information to value")
        self.report(f"{model.name}: building {', '.join(probes)} with seed {self.seed + run}")
        return build(model, probes, seconds=self.seconds, seed=self.seed + run)

    def tables(self, model: Model) -> Tables:
        if model not in self._tables:
            self._tables[model] = self.build(model, self.probes)
        return self._tables[model]

    def scenarios(self, model: Model) -> Behaviours:
        if model not in self._scenarios:
            self._scenarios[model] = sample_scenarios(self.tables(model), self.samples, self.rng())
        return self._scenarios[model]
