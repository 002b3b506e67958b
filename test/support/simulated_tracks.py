"""Tracks drawn from a model under random actions, as the CSV that `fit` reads."""

import numpy as np

from sip_ros.advise.fit.tracks import column_names
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import Simulator


def simulated_tracks(model, tracks, steps, missing=0.0, seed=0):
    """Rows of text, headings first. Each cell of a feature is left empty with the chance `missing`."""
    rng, flat = np.random.default_rng(seed), flatten(model)
    simulator, states = Simulator(flat), rng.choice(model.states, tracks, p=flat.start)
    blocks, readings = [], np.full((len(model.sensors), tracks), -1)
    for _ in range(steps):
        actions = rng.integers(len(model.actions), size=tracks)
        labels = np.array(np.unravel_index(states, [len(one.values) for one in model.variables]))
        labels[rng.random(labels.shape) < missing] = -1
        blocks.append(np.vstack([actions, labels, readings]))
        states, joint = simulator.step(states, actions, rng)
        if model.sensors:
            readings = np.array(np.unravel_index(joint, [len(one.values) for one in model.sensors]))
    names = [model.actions, *(one.values for one in (*model.variables, *model.sensors))]
    columns = [
        np.array([*values, ""], object)[codes.ravel()]
        for values, codes in zip(names, np.stack(blocks, axis=2), strict=True)
    ]
    places = ((f"t{track}", str(step)) for track in range(tracks) for step in range(1, steps + 1))
    rows = [(*place, *cells) for place, *cells in zip(places, *columns, strict=True)]
    return [("track", "step", *column_names(model)), *rows]


def save_tracks(path, rows):
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    return path
