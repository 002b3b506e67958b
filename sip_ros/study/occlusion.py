"""The continuous task: does the learned policy use what it sees, and is the "?" where it cannot see?"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sip_ros.arrays import Flags
from sip_ros.learn.checkpoint import SUFFIX, load_policy
from sip_ros.learn.environments import occlusion
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.modules.given import CheckedPolicy
from sip_ros.learn.network import load_network
from sip_ros.learn.settings import Settings
from sip_ros.learn.trainer.trial import Histories, drive, faithfulness, follow
from sip_ros.study.results import Cell, Panel, Plot, Table
from sip_ros.study.setting import Study
from sip_ros.study.trained import HELD_OUT, Run, over_seeds, train_all

CORNER, CLEAR = -occlusion.CORNER[0], occlusion.LANES["open"] + occlusion.TOUCHING[0]
STRETCHES = {
    "far off": (occlusion.START[0], -40.0),
    "approaching, lane hidden": (-40.0, -15.0),
    "at the corner": (-15.0, CORNER),
    "lane in view": (CORNER, CLEAR),
    "past the junction": (CLEAR, occlusion.EXIT),
}
_BIN = 4.0  # metres


def run(study: Study, settings: Settings | None = None) -> Iterator[Table | Plot]:
    sighted = replace(settings or Settings(), probes=study.probes[:1])
    kinds = {
        "sighted": sighted,
        "blind": replace(sighted, updates=1),
    }  # of a blind run, only the policy is used
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            kind: [
                Run(
                    partial(occlusion.Occlusion, blind=kind == "blind"),
                    Path(folder, f"{kind}-{seed}.onnx"),
                    None,
                    replace(chosen, seed=study.seed + seed),
                )
                for seed in range(study.runs)
            ]
            for kind, chosen in kinds.items()
        }
        seconds = train_all([job for own in jobs.values() for job in own], study.report)
        drives = {kind: [_drive(job, study) for job in own] for kind, own in jobs.items()}
        networks = [load_network(job.output) for job in jobs["sighted"]]
    basis = f"{study.runs} seeds; {study.samples} episodes each that training did not use."
    rows = [{"policy": kind, **_driving(own)} for kind, own in drives.items()]
    yield Table("occlusion_driving", "The learned policy beside one that sees no car", rows, basis)

    pairs = list(zip(networks, drives["sighted"], strict=True))
    actions, opacities = zip(
        *(follow(*pair, study.probes[0], "action_index", "opacity") for pair in pairs), strict=True
    )
    scores = 100 * np.array([*map(faithfulness, drives["sighted"], actions)])
    spent = float(np.mean([seconds[job.output] for job in jobs["sighted"]]))
    row = {**over_seeds("faithful", [*scores[:, 0]]), "constant": float(scores[:, 1].mean()), "CPU s": spent}
    yield Table("occlusion_faithfulness", "Steps at which it picks the policy's action, in %", [row], basis)

    def mean_opacity(lane: int, low: float, high: float) -> list[float]:
        found = [
            own[_between(one, low, high), lane] for own, one in zip(opacities, drives["sighted"], strict=True)
        ]
        return [float(own.mean()) if len(own) else np.nan for own in found]

    rows = [{"where": where} for where in STRETCHES]
    for row, stretch in zip(rows, STRETCHES.values(), strict=True):
        for lane, name in enumerate(occlusion.LANES):
            row |= over_seeds(name, mean_opacity(lane, *stretch))
    yield Table("occlusion_opacity", f"Mean opacity of each lane's '?' under {study.probes[0]}", rows, basis)
    edges = np.arange(occlusion.START[0], occlusion.EXIT, _BIN)
    series = {
        f"the {name} lane": (
            [*edges + _BIN / 2],
            [float(np.mean(mean_opacity(lane, x, x + _BIN))) for x in edges],
        )
        for lane, name in enumerate(occlusion.LANES)
    }
    title = f"The occluded lane is in view from {CORNER:g} m"
    yield Plot("occlusion", [Panel(title, "position past the occluded lane (m)", "mean opacity", series)])


def _drive(job: Run, study: Study) -> Histories:
    policy = load_policy(job.output.with_suffix(SUFFIX))
    given = CheckedPolicy(policy, policy.actions, torch.device("cpu"))
    return drive(Checked(job.make), given, study.samples, HELD_OUT + study.seed)


def _driving(drives: list[Histories]) -> dict[str, Cell]:
    rewards = [one.rewards * one.live for one in drives]
    return {
        **over_seeds("return", [own.sum(axis=0).mean() for own in rewards]),
        **over_seeds("collisions %", [100 * (own <= occlusion.CRASH).any(axis=0).mean() for own in rewards]),
        **over_seeds("seconds", [one.live.sum(axis=0).mean() for one in drives]),
    }


def _between(histories: Histories, low: float, high: float) -> Flags:
    position = histories.observations[..., occlusion.POSITION]
    return histories.live & (low <= position) & (position < high)
