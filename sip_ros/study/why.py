"""How many terms an explanation needs and how long it takes, beside the figures of Khan, Poupart and Black."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.explain.why.named_state import Named, named_state, state_names
from sip_ros.explain.why.plan import Plan
from sip_ros.explain.why.sufficient import Why
from sip_ros.model.built_in.courses import CORE, VALUES
from sip_ros.model.load import load_model
from sip_ros.study.results import Cell, Table
from sip_ros.study.setting import Study

# From their slides of 2010: per number of terms, how often, and the mean of V(second best) / V(best).
PUBLISHED = {
    "courses": {1: (134, 0.46), 2: (48, 0.81)},
    "handwashing": {2: (142, 0.51), 3: (94, 0.62), 4: (119, 0.68), 5: (2, 0.61), 6: (25, 0.69)},
}
USUAL_SAMPLES = 200  # at this --samples, as many explanations are made as the slides report


class Trial(NamedTuple):
    proof: Why
    brief: Why
    seconds: float  # of the proof


def run(study: Study) -> Iterator[Table]:
    sizes: list[dict[str, Cell]] = []
    summary: list[dict[str, Cell]] = []
    for name, published in PUBLISHED.items():
        study.report(f"{name}: solving and explaining")
        began = time.process_time()
        plan = Plan(load_model(name), _starts(name))
        solving = time.process_time() - began
        count = max(1, sum(times for times, _ in published.values()) * study.samples // USUAL_SAMPLES)
        trials = list(_explain(plan, count, study.rng()))
        sizes += _sizes(name, [trial.proof for trial in trials if trial.proof.terms], published)
        summary.append(_summary(name, trials) | {"solving s": solving})
    for model in study.models:
        if model.hidden:
            tables, trials = study.tables(model), []
            tables.warm()
            for belief in tables.packed.beliefs(tables.packed.sample)[: study.samples]:
                brief, began = tables.why(belief, brief=True), time.perf_counter()
                trials.append(Trial(tables.why(belief), brief, time.perf_counter() - began))
            summary.append(_summary(model.name, trials) | {"solving s": None})
    note = "Our two models are reconstructions at the same scale, so their figures need not match."
    yield Table("why_terms", "Terms per minimal sufficient explanation", sizes, note)
    note = (
        "A comparison answers why not the second-best action. A tie needs no terms, and is not in the means."
    )
    yield Table("why_summary", "Explanations: length and time", summary, note)


def _starts(name: str) -> list[Named]:
    """Students with every record in the core courses; otherwise the model's own start."""
    record = ("gpa", *CORE) if name == "courses" else ()
    return [
        dict(zip(record, values, strict=True))
        for values in itertools.product(*map(VALUES.__getitem__, record))
    ]


def _explain(plan: Plan, count: int, rng: np.random.Generator) -> Iterator[Trial]:
    """At reachable states, each depth as likely as any other, until `count` are not ties."""
    reachable, horizon = plan.solution.reachable, plan.solution.horizon or 0
    depths = reachable.depth[: reachable.expanded]
    order = np.argsort(rng.exponential(np.bincount(depths)[depths]))
    state = named_state(plan.model, {})
    for number in order:
        state[list(reachable.variables)] = reachable.states[number]
        named, steps = state_names(plan.model, state), horizon - int(depths[number])
        began = time.process_time()
        proof = plan.why(named, steps_left=steps)
        seconds = time.process_time() - began
        yield Trial(proof, plan.why(named, steps_left=steps, brief=True) if proof.terms else proof, seconds)
        count -= bool(proof.terms)
        if count == 0:
            return


def _sizes(
    name: str, proofs: Sequence[Why], published: dict[int, tuple[int, float]]
) -> list[dict[str, Cell]]:
    counts = Counter(len(proof.terms) for proof in proofs)
    rows: list[dict[str, Cell]] = []
    for terms in sorted(counts.keys() | published.keys()):
        ratios = [(p.runner_up_value or 0) / p.value for p in proofs if len(p.terms) == terms and p.value > 0]
        times, ratio = published.get(terms, (0, None))
        rows.append(
            {
                "model": name,
                "terms": terms,
                "explanations": counts[terms],
                "second / best": float(np.mean(ratios)) if ratios else None,
                "slides: explanations": times,
                "slides: second / best": ratio,
            }
        )
    return rows


def _summary(name: str, trials: Sequence[Trial]) -> dict[str, Cell]:
    proved = [trial for trial in trials if trial.proof.terms]
    return {
        "model": name,
        "proved": len(proved),
        "ties": sum(trial.proof.verdict == "tie" for trial in trials),
        "terms per proof": float(np.mean([len(trial.proof.terms) for trial in proved])) if proved else None,
        "per comparison": float(np.mean([len(trial.brief.terms) for trial in proved])) if proved else None,
        "median ms": 1e3 * float(np.median([trial.seconds for trial in proved or trials])),
    }
