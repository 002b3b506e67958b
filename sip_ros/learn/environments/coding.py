"""How a simulator's observations become inputs, and its hidden features one joint value."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.cluster.vq import kmeans, vq
from torch import Tensor, nn

from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.learn.environments.contract import Checked, whole_limits

MAX_FEATURES = 8
MAX_JOINT = 1024
MAX_CELLS = 65_536  # subsets times joint values, with which a step's cost grows
MAX_INPUTS = 4096
_SURVEY = 8192  # steps


@dataclass(frozen=True)
class Coding:
    """Plain lists, so that a checkpoint can hold it."""

    whole: bool  # whether observations are discrete, and so one-hot
    low: list[float]  # per entry of an observation: its limits if discrete, else its mean ∓ deviation
    high: list[float]
    values: list[list[list[float]]]  # per feature: its values, or the typical ones of a Box
    units: list[list[float]]  # per feature: the deviations in which nearness is measured

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.values]

    def joint(self, hidden: list[Floats]) -> Ints:
        nearest = [
            vq(found / unit, np.array(values) / unit, check_finite=False)[0]
            for found, values, unit in zip(hidden, self.values, self.units, strict=True)
        ]
        return np.asarray(np.ravel_multi_index(nearest, self.sizes), np.int64)


class Inputs(nn.Module):
    """(…, observation size) to (…, `size`): one-hot, or standardised."""

    entry: Tensor
    centre: Tensor
    unit: Tensor

    def __init__(self, coding: Coding) -> None:
        super().__init__()
        low, high = np.array(coding.low), np.array(coding.high)
        self.whole = coding.whole
        if self.whole:
            entry = np.repeat(np.arange(len(low)), (high - low + 1).astype(np.int64))
            centre = np.concatenate([np.arange(*limits) for limits in zip(low, high + 1, strict=True)])
        else:
            entry, centre = np.arange(len(low)), (low + high) / 2
        self.size = len(entry)
        self.register_buffer("entry", torch.as_tensor(entry), persistent=False)
        self.register_buffer("centre", torch.as_tensor(centre).float(), persistent=False)
        self.register_buffer("unit", torch.as_tensor((high - low) / 2).float(), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        if self.whole:
            return (observations.index_select(observations.dim() - 1, self.entry) == self.centre).float()
        return ((observations - self.centre) / self.unit).clamp(-10, 10)


def survey(envs: Checked, seed: int) -> Coding:
    """Act at random for a while, to see which values occur."""
    limits = [whole_limits(space) for space in envs.task.features.values()]
    sizes = [envs.task.levels if pair is None else int(pair[1][0] - pair[0][0]) + 1 for pair in limits]
    require_players(envs.task.name, sizes)
    _require_inputs(envs)
    rng = np.random.default_rng(seed)
    outcomes, actions = [envs.reset(seed)], np.zeros(envs.copies, np.int64)
    ended = 0
    while len(outcomes) * envs.copies < _SURVEY or ended < envs.copies:
        actions = np.where(rng.random(envs.copies) < 0.5, actions, rng.choice(len(envs.actions), envs.copies))
        outcomes.append(envs.step(actions))
        ended += int(outcomes[-1].ended.sum())

    values, units = [], []
    for number, (pair, size) in enumerate(zip(limits, sizes, strict=True)):
        found = np.concatenate([outcome.hidden[number] for outcome in outcomes])
        unit = _deviation(found) if pair is None else np.ones(1)
        typical = _typical(found, unit, size, seed) if pair is None else pair[0] + np.arange(size)[:, None]
        values.append(typical.astype(float).tolist())
        units.append(unit.tolist())
    if (whole := whole_limits(envs.space)) is not None:
        return Coding(True, whole[0].tolist(), whole[1].tolist(), values, units)
    seen = np.concatenate([outcome.observations for outcome in outcomes])
    mean, deviation = seen.mean(axis=0), _deviation(seen)
    return Coding(False, (mean - deviation).tolist(), (mean + deviation).tolist(), values, units)


def _deviation(found: Floats) -> Floats:
    return np.where(np.ptp(found, axis=0) > 0, found.std(axis=0), 1.0)


def _typical(found: Floats, unit: Floats, count: int, seed: int) -> Floats:
    distinct = np.unique(found, axis=0)
    if len(distinct) <= count:
        return distinct
    sample = np.random.default_rng(seed).permutation(found)[:_SURVEY]
    return np.unique(kmeans(sample / unit, count, iter=5, seed=seed)[0] * unit, axis=0)


def require_players(name: str, sizes: list[int]) -> None:
    """Refuse hidden features that have these numbers of values, if they are past the limits."""
    if not sizes:
        raise InputError(f"{name} has no hidden feature, so there is no information to value")
    if len(sizes) > MAX_FEATURES:
        raise InputError(
            f"{name} has {len(sizes)} hidden features, and the limit is {MAX_FEATURES}; group some into one"
        )
    if math.prod(sizes) > (limit := min(MAX_JOINT, MAX_CELLS >> len(sizes))):
        raise InputError(
            f"the hidden features of {name} have {math.prod(sizes):,} joint values, and the limit is "
            f"{limit:,}; report fewer features, coarser values or fewer levels"
        )


def _require_inputs(envs: Checked) -> None:
    name, whole = envs.task.name, whole_limits(envs.space)
    inputs = math.prod(envs.space.shape or ()) if whole is None else int((whole[1] - whole[0] + 1).sum())
    if inputs > MAX_INPUTS:
        raise InputError(
            f"an observation of {name} makes {inputs:,} inputs, and the limit is {MAX_INPUTS:,}; "
            "observe an embedding of it instead"
        )
