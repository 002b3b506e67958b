"""Section 1 of the paper: which behaviours does each probe bring out? Rollouts of the probed policies."""

from collections import Counter
from collections.abc import Iterator

from sip_ros.advise.rollouts import Runs, planner, play, probed
from sip_ros.model.flat import flatten
from sip_ros.study.driving import RUNS_PER_SAMPLE
from sip_ros.study.results import Plot, Row, Table
from sip_ros.study.setting import Study

BEHAVIOURS = 5  # the commonest get a column each


def run(study: Study) -> Iterator[Table | Plot]:
    for model in study.models:
        tables = study.tables(model) if study.steps > 1 else study.build(model, ["ks:2", *study.probes])
        study.report(f"{model.name}: rolling out the probed policies")
        played = {}
        for probe in dict.fromkeys(("none", "ks:1", "ks:2", *study.probes)):
            rng = study.rng()
            choose = planner(tables) if probe == "none" else probed(tables, probe, rng)
            played[probe] = play(flatten(model), choose, RUNS_PER_SAMPLE * study.samples, rng)
        counts = {probe: _behaviours(runs) for probe, runs in played.items()}
        common = [behaviour for behaviour, _ in sum(counts.values(), Counter()).most_common(BEHAVIOURS)]
        rows: list[Row] = []
        for probe, runs in played.items():
            rows.append({"model": model.name, "probe": probe, "return": float(runs.returns.mean())})
            for behaviour in common:
                name = "{" + ", ".join(model.actions[action] for action in behaviour) + "}"
                rows[-1][name] = counts[probe][behaviour] / len(runs.returns)
        note = "Shares of the runs by their last two actions or, if they never finish, their first two."
        yield Table("counterfactual", f"What the probed policies do in {model.name}", rows, note)


def _behaviours(runs: Runs) -> Counter[tuple[int, ...]]:
    return Counter(
        tuple(actions[live][-2:].tolist() if finished else actions[:2].tolist())
        for actions, live, finished in zip(runs.actions, runs.live, runs.finished, strict=True)
    )
