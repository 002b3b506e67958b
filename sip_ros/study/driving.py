"""Does the policy drive sensibly? It is compared with never waiting, and with knowing everything."""

from collections.abc import Iterator

import numpy as np

from sip_ros.advise.rollouts import Runs, constant, informed, planner, play
from sip_ros.model.factored import Model
from sip_ros.model.flat import flatten, term_rewards
from sip_ros.study.results import Plot, Row, Table, bars
from sip_ros.study.setting import Study

RUNS_PER_SAMPLE = 50
COLLISION = "collision"  # the reward term that counts as one, whenever it is not zero


def run(study: Study) -> Iterator[Table | Plot]:
    rows: list[Row] = []
    for model in study.models:
        tables, flat, count = study.tables(model), flatten(model), RUNS_PER_SAMPLE * study.samples
        study.report(f"{model.name}: driving")
        played = {
            "planner": play(flat, planner(tables), count, study.rng()),
            "informed": play(flat, informed(tables), count, study.rng()),
        }
        for action in _baselines(study, model):
            played[f"always {model.actions[action]}"] = play(flat, constant(action), count, study.rng())
        rows += [_row(model, policy, runs) for policy, runs in played.items()]
    note = f"Collisions (the reward term '{COLLISION}') and finished are shares of the simulated runs."
    yield Table("driving", "Driving quality", rows, note)
    shown = [
        row | {"policy": "one action"} if str(row["policy"]).startswith("always") else row for row in rows
    ]
    panels = [
        ("Collisions", "collisions", "share of runs"),
        ("Time to cross", "steps", "steps"),
        ("Return", "return", "discounted reward"),
    ]
    yield Plot("driving", [bars(title, shown, "policy", column, unit) for title, column, unit in panels])


def _baselines(study: Study, model: Model) -> list[int]:
    """The actions that finish a run if repeated, best first; with none, the one that earns most."""
    trials = [play(flatten(model), constant(action), 50, study.rng()) for action in range(len(model.actions))]
    ranked = np.argsort([-runs.returns.mean() for runs in trials], kind="stable").tolist()
    return [action for action in ranked if trials[action].finished.all()] or ranked[:1]


def _row(model: Model, policy: str, runs: Runs) -> Row:
    term = next((term for term in model.rewards if term.name == COLLISION), None)
    hit = None if term is None else term_rewards(model, term)[runs.actions, runs.states].any(axis=1)
    return {
        "model": model.name,
        "policy": policy,
        "collisions": None if hit is None else float(hit.mean()),
        "steps": float(runs.live[runs.finished].sum(axis=1).mean()) if runs.finished.any() else None,
        "finished": float(runs.finished.mean()),
        "return": float(runs.returns.mean()),
        "runs": len(runs.returns),
    }
