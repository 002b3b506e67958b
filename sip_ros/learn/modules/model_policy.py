"""A model's own solution as a given policy: the Bayes filter encodes, and α-vectors give Q."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from sip_ros.arrays import Floats, Ints
from sip_ros.explain.tables import Tables
from sip_ros.learn.modules.given import NO_ACTION
from sip_ros.model.factored import Model
from sip_ros.model.flat import flatten, strides
from sip_ros.model.simulate import Simulator
from sip_ros.solve.vectors.layer import matrix


class BayesFilter:
    """Beliefs from the observations of `ModelEnvs`."""

    def __init__(self, model: Model) -> None:
        self.simulator = Simulator(flatten(model))
        sensors = strides([len(sensor.values) for sensor in model.sensors])
        observed = strides([len(feature.values) for feature in model.features if feature.observed])
        self._sensors, self._observed = np.array(sensors, np.int64), np.array(observed, np.int64)

    def update(self, beliefs: Floats, observations: Floats, actions: Ints) -> Floats:
        flat, values = self.simulator.flat, observations.astype(np.int64)
        readings, observed = values[:, : len(self._sensors)], values[:, len(self._sensors) :] @ self._observed
        after = flat.start * (flat.observed == observed[:, None])
        if (going := actions != NO_ACTION).any():
            after[going], _ = self.simulator.update(
                beliefs[going], actions[going], readings[going] @ self._sensors, observed[going]
            )
        return np.asarray(after / after.sum(axis=1, keepdims=True).clip(min=1e-300))


class ModelPolicy(nn.Module):
    vectors: Tensor  # (actions, most vectors, S)

    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.size, self.filter = tables.states, BayesFilter(tables.model)
        self.register_buffer("vectors", torch.as_tensor(_vectors(tables)).float())

    def encode(self, state: Tensor, observation: Tensor, action: Tensor) -> Tensor:
        beliefs = self.filter.update(*(part.cpu().numpy() for part in (state, observation, action)))
        return torch.as_tensor(beliefs, device=state.device).float()

    def q(self, state: Tensor) -> Tensor:
        with torch.no_grad():
            best = (state @ self.vectors.flatten(0, 1).T).view(-1, *self.vectors.shape[:2]).argmax(2)
        return (self.vectors[torch.arange(len(self.vectors)), best] * state[:, None]).sum(2)


def _vectors(tables: Tables) -> Floats:
    """A belief lies within one value of the observed features, so their vectors can share the rows."""
    packed, actions = tables.packed, len(tables.actions)
    cells = [matrix(packed.base, home, 1 + height) for home, height in enumerate(packed.homes.heights)]
    most = max(int(np.bincount(cell[0].astype(np.int64)).max()) for cell in cells)
    vectors = np.empty((actions, most, tables.states))
    for home, cell in enumerate(cells):
        for action in range(actions):
            own = cell[1:, cell[0] == action].T
            vectors[action][:, packed.homes.states(home)] = own[np.arange(most) % len(own)]
    return vectors + packed.potential
