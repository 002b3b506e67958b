"""`fit`: whether it recovers a known model, how fast, and what it makes of real people.

    python benchmarks/fit.py recover [MODEL [ROWS]]
    python benchmarks/fit.py jaad FOLDER

`recover` draws tracks of a YAML model under random actions, empties half of the labels, and fits a copy whose
numbers were scrambled. The baseline only reads the file with `csv`.
`jaad` needs jaad_train.csv and jaad_val.csv, as docs/fit.md describes them.
"""

import csv
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import print_header, print_row

import sip_ros
from sip_ros.advise.fit.expectation import PackedTracks
from sip_ros.advise.fit.parameters import Parameters
from sip_ros.advise.fit.rewriting import rewritten, rounded
from sip_ros.advise.fit.tracks import UNKNOWN, column_names, read_tracks
from sip_ros.advise.rollouts import planner
from sip_ros.model.flat import flatten, term_rewards
from sip_ros.model.formats.native.reader import read_written
from sip_ros.model.load import model_path
from sip_ros.model.simulate import Simulator

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))

GUESS = Path(__file__).with_name("jaad_guess.yaml")
STEPS = 20  # of a drawn track
REPLAYS = 40  # of each real track, with other sensor noise


def recover(folder, source="light", rows=1_000_000):
    from simulated_tracks import save_tracks, simulated_tracks

    truth, rng = Parameters(*read_written(model_path(source))), np.random.default_rng(0)
    changes = [
        change
        for outcome in truth.outcomes.values()
        if outcome.is_free
        for change in zip(outcome.then.values(), rounded(rng.dirichlet([3] * len(outcome.then))), strict=True)
    ]
    (guess := folder / "guess.yaml").write_text(rewritten(model_path(source), changes, ""))
    sip_ros.fit(guess, save_tracks(folder / "few.csv", simulated_tracks(truth.model, 5, 5)))  # compiles
    tracks = save_tracks(folder / "tracks.csv", simulated_tracks(truth.model, int(rows) // STEPS, STEPS, 0.5))
    began = time.process_time()
    with tracks.open() as file:
        sum(1 for _ in csv.reader(file))
    read = time.process_time()
    result = sip_ros.fit(guess, tracks)
    seconds = time.process_time() - read
    true = sip_ros.fit(source, folder / "few.csv").rules
    pairs = [(rule, one.before) for rule, one in zip(result.rules, true, strict=True) if rule.visits > 1000]
    errors = [
        max(abs(getattr(rule, stage)[name] - wanted[name]) for rule, wanted in pairs for name in wanted)
        for stage in ("before", "after")
    ]
    print_header(
        "model", "states", "rows", "largest error: before", "after", "CPU seconds", "times the baseline"
    )
    print_row(truth.model.name, truth.model.states, result.rows, *errors, seconds, seconds / (read - began))
    print(
        *result.warnings,
        *(f"{one.feature}: {one.verdict}" for one in result.held_out.calibration_after),
        sep="\n",
    )


def jaad(folder, data):
    train, test = Path(data) / "jaad_train.csv", Path(data) / "jaad_val.csv"
    # The cue is where they look. Without it, no motion depends on a look, and no look on anything but the last.
    text = re.sub(r".*motion: \w+, looking: yes.*\n", "", GUESS.read_text())
    even = "{no: 0.7, yes: 0.3}"
    text = re.sub(
        r"(?s)(on the vehicle\}\n).*?\n\n",
        rf"\1    start: {even}\n    next: [{{when: {{looking: no}}, then: {even}}}, {{then: {even}}}]\n\n",
        text,
    )
    (blind := folder / "blind.yaml").write_text(text)
    sip_ros.fit(blind, train, held_out=test).save(folder / "no_cues.yaml")
    models = {
        "fitted": model_path("jaad"),
        "starting guess": GUESS,
        "fitted without cues": folder / "no_cues.yaml",
    }
    scores = {name: predictions(path, test) for name, path in models.items()}
    print_header("model", "all labels", "next motion", "intent")
    for name, found in scores.items():
        cells = [
            f"{one.sum() / rows.sum():.3f}" + (f" ({per_row(one - best, rows)})" if name != "fitted" else "")
            for (one, rows), (best, _) in zip(found, scores["fitted"], strict=True)
        ]
        print_row(name, *cells)
    reveal(test)


def per_row(sums, rows):
    """The mean and its error, from the sums of independent tracks."""
    mean = sums.sum() / rows.sum()
    return f"{mean:+.3f} ± {np.std(sums - mean * rows, ddof=1) * len(rows) ** 0.5 / rows.sum():.3f}"


def predictions(path, test):
    """Log-likelihoods and rows, per track: of all labels; and, with intent hidden, of the next motion and of intent."""
    parameters = Parameters(*read_written(path))
    model, numbers = parameters.model, parameters.given
    tracks, names = read_tracks(test, model)[0], column_names(model)
    whole, real = PackedTracks(parameters, tracks).log_chances(numbers), tracks.rows > 0
    intent, motion = (names.index(name) for name in ("intent", "motion"))
    cells = tracks.cells.copy()
    cells[:, intent] = UNKNOWN
    (believed,) = PackedTracks(parameters, tracks._replace(cells=cells)).beliefs(numbers, [intent - 1])
    flat, sizes = flatten(model), [len(one.values) for one in model.variables]
    onward = flat.transition[: model.states] @ (
        flat.codes[motion - 1, :, None] == np.arange(sizes[motion - 1])
    )
    ahead = np.zeros((len(cells), sizes[motion - 1]))
    for value, chances in enumerate(believed.T):
        cells[:, intent] = value
        ahead += (
            chances[:, None] * onward[np.ravel_multi_index(cells[:, 1 : 1 + len(sizes)].clip(min=0).T, sizes)]
        )
    rows, follows = np.arange(len(cells)), real & np.roll(real, 1) & (np.diff(tracks.track, prepend=-1) == 0)
    return [
        (np.bincount(tracks.track, logs * counted), np.bincount(tracks.track, counted))
        for logs, counted in (
            (whole, real),
            (np.log(ahead[rows - 1, tracks.cells[:, motion]]), follows),
            (np.log(believed[rows, tracks.cells[:, intent]]), real),
        )
    ]


def reveal(test):
    """The vehicle meets each real pedestrian, and is told one true label before every decision."""
    tables = sip_ros.build(sip_ros.load_model("jaad"), "ks:1")
    tracks, hidden = read_tracks(test, tables.model)[0], tables.packed.hidden

    def entropies(beliefs):
        marginals = ((beliefs @ (codes[:, None] == np.unique(codes))).clip(min=1e-300) for codes in hidden)
        return np.stack([-(one * np.log(one)).sum(axis=1) for one in marginals], axis=1)

    choosers = {
        "the largest share": lambda beliefs: hidden[tables.explain(beliefs).shares.argmax(axis=1)],
        "the most uncertain": lambda beliefs: hidden[entropies(beliefs).argmax(axis=1)],
        "nothing": lambda beliefs: np.zeros(beliefs.shape),
        "everything": lambda beliefs: np.tile(np.arange(tables.states), (len(beliefs), 1)),
    }
    found = {name: replay(tables, tracks, choose) for name, choose in choosers.items()}
    print_header(
        "told",
        "reward",
        "beside the largest share",
        "seconds",
        *(one.name for one in tables.model.rewards[1:]),
    )
    for name, totals in found.items():
        reward, steps, *counts = totals.mean(axis=1).tolist()
        beside = per_row(totals[0] - found["the largest share"][0], np.ones(tracks.size))
        print_row(name, f"{reward:.2f}", beside, steps * tables.model.step_seconds, *counts)


def replay(tables, tracks, choose):
    """Per track: the discounted reward, and each term's count. Readings, and what JAAD lacks, come from the model."""
    model, flat, rng = tables.model, flatten(tables.model), np.random.default_rng(0)
    simulator, sizes = Simulator(flat), [len(one.values) for one in model.variables]
    reached = flat.sensing[: model.states].toarray().cumsum(axis=1)
    terms = [term_rewards(model, term) != 0 for term in model.rewards]
    track, runs = np.repeat(np.arange(tracks.size), REPLAYS), np.arange(tracks.size * REPLAYS)
    firsts, lengths = np.searchsorted(tracks.track, track), np.bincount(tracks.track)[track]
    states, predicted = rng.choice(model.states, len(runs), p=flat.start), np.tile(flat.start, (len(runs), 1))
    totals, actions = np.zeros((1 + len(terms), len(runs))), np.zeros(len(runs), np.int64)
    for step in range(120):
        labels = tracks.cells[firsts + np.minimum(step, lengths - 1), 1 : 1 + len(sizes)].T
        known = (labels != UNKNOWN) & (step < lengths)
        states = np.ravel_multi_index(np.where(known, labels, np.unravel_index(states, sizes)), sizes)
        readings = (reached[states, :-1] < rng.random((len(runs), 1))).sum(axis=1)
        beliefs = predicted * simulator.likelihood(actions, readings, flat.observed[states])
        codes = choose(beliefs / beliefs.sum(axis=1, keepdims=True))
        beliefs *= codes == codes[runs, states, None]
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        actions = planner(tables)(step, beliefs, states)
        totals += [
            flat.discount**step * flat.reward[actions, states],
            *(term[actions, states] for term in terms),
        ]
        states, predicted = simulator.step(states, actions, rng)[0], simulator.predict(beliefs, actions)
    return totals.reshape(len(totals), tracks.size, REPLAYS).mean(axis=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"recover": recover, "jaad": jaad}[sys.argv[1]](Path(scratch), *sys.argv[2:])
