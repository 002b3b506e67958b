"""Meta-CDQL on models whose exact answers are known: the paper's Tables 4 and 5, and the error of the shares."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sip_ros.arrays import Flags
from sip_ros.explain.tables import Tables
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.model_env import ModelEnvs
from sip_ros.learn.modules.given import CheckedPolicy
from sip_ros.learn.modules.model_policy import ModelPolicy
from sip_ros.learn.network import Network, load_network
from sip_ros.learn.settings import Settings
from sip_ros.learn.trainer.trial import Histories, drive, faithfulness, follow
from sip_ros.study.measures import consistency
from sip_ros.study.results import Cell, Table
from sip_ros.study.setting import Study
from sip_ros.study.trained import HELD_OUT, Run, over_seeds, train_all

Row = dict[str, Cell]


def run(study: Study, settings: Settings | None = None) -> Iterator[Table]:
    tied = replace(settings or Settings(), probes=study.probes)
    kinds = {"with": tied, "without": replace(tied, ties=(0.0, *tied.ties[1:]))}
    faithful, consistent, accurate = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            (model, kind): [
                Run(
                    partial(ModelEnvs, model),
                    Path(folder, f"{number}-{kind}-{seed}.onnx"),
                    ModelPolicy(study.tables(model)),
                    replace(chosen, seed=study.seed + seed),
                )
                for seed in range(study.runs)
            ]
            for number, model in enumerate(study.models)
            for kind, chosen in kinds.items()
        }
        seconds = train_all([job for own in jobs.values() for job in own], study.report)
        for model in study.models:
            tables = study.tables(model)
            histories = held_out(tables, study.samples, study.seed)
            networks = {kind: [load_network(job.output) for job in jobs[model, kind]] for kind in kinds}
            spent = float(np.mean([seconds[job.output] for job in jobs[model, "with"]]))
            faithful.append({"model": model.name, **_faithful(networks, histories), "CPU s": spent})
            for probe in study.probes:
                row: Row = {"model": model.name, "probe": probe}
                consistent.append(row | _consistent(networks["with"], histories, probe))
                accurate.append(row | accuracy(networks["with"], tables, histories, probe))
    basis = f"{study.runs} seeds; {study.samples} episodes of the given policy that training did not use."
    yield Table("learned_consistency", "Consistency of Meta-CDQL (Table 4)", consistent, f"Eq. 15. {basis}")
    title = "Steps at which it picks the given policy's action, in %, with and without eq. 10 (Table 5)"
    note = "baseline: with eq. 10, by the Q-learned values from which the shares are measured."
    yield Table("learned_faithfulness", title, faithful, f"{note} {basis}")
    note = (
        "top: of the steps at which the tables show a '?', the % at which the learned top feature is theirs; "
        "constant: the best fixed guess. shown: the % of those steps at which it draws a '?' too. false: the % "
        "of its '?' marks whose exact share is within the tables' error. off: the mean absolute error of a "
        f"share; zero: that of answering 0. covered: the % of shares within its `error`. {basis}"
    )
    yield Table("learned_error", "Learned shares against exact tables", accurate, note)


def held_out(tables: Tables, episodes: int, seed: int) -> Histories:
    given = CheckedPolicy(ModelPolicy(tables), len(tables.actions), torch.device("cpu"))
    return drive(Checked(partial(ModelEnvs, tables.model)), given, episodes, HELD_OUT + seed)


def accuracy(networks: Sequence[Network], tables: Tables, histories: Histories, probe: str) -> Row:
    steps = histories.deciding
    beliefs = histories.given_states[steps].astype(np.float64)
    exact = tables.explain(beliefs / beliefs.sum(axis=1, keepdims=True), probe)
    asked, margin = exact.opacity.any(axis=1), exact.error[:, None]
    # Features that the tables themselves cannot tell apart are all top.
    is_top = (exact.shares >= exact.shares.max(axis=1, keepdims=True) - margin)[asked]
    top, shown, false, off, covered = [], [], [], [], []
    for network in networks:
        shares, opacity, error = (
            field[steps] for field in follow(network, histories, probe, "shares", "opacity", "error")
        )
        top.append(_percent(is_top[np.arange(len(is_top)), shares[asked].argmax(axis=1)]))
        shown.append(_percent(opacity[asked].any(axis=1)))
        false.append(_percent((exact.shares <= margin)[opacity > 0]))
        off.append(float(np.abs(shares - exact.shares).mean()))
        covered.append(_percent(np.abs(shares - exact.shares) <= error[:, None]))
    return {
        **over_seeds("top", top),
        "constant": max(map(_percent, is_top.T)),
        **over_seeds("off", off),
        "zero": float(np.abs(exact.shares).mean()),
        **{
            name: float(np.mean(own))
            for name, own in (("shown", shown), ("false", false), ("covered", covered))
        },
    }


def _faithful(networks: dict[str, list[Network]], histories: Histories) -> Row:
    row: Row = {}
    for kind, own in networks.items():
        scores = [
            faithfulness(histories, *follow(one, histories, one.resolve(), "action_index")) for one in own
        ]
        row |= over_seeds(kind, [100 * score for score, _ in scores])
    baselines = (
        follow(one, histories, one.resolve(), "baseline_q")[0].argmax(axis=2) for one in networks["with"]
    )
    row["baseline"] = float(np.mean([100 * faithfulness(histories, actions)[0] for actions in baselines]))
    return row | {"constant": 100 * scores[0][1]}


def _consistent(networks: Sequence[Network], histories: Histories, probe: str) -> Row:
    if len(networks) < 2:
        return {"VoI": None, "IoI": None}
    shares, influence = zip(
        *(follow(one, histories, probe, "shares", "influence") for one in networks), strict=True
    )
    steps = histories.deciding
    return {
        "VoI": consistency(np.array(shares)[:, steps]),
        "IoI": consistency((np.array(influence) * steps[..., None]).sum(axis=1)),
    }


def _percent(flags: Flags | np.bool_) -> float:
    return 100 * float(flags.mean()) if flags.size else float("nan")
