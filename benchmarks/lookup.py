"""Lookups, against NumPy on the paper's augmented α-vectors.

    python benchmarks/lookup.py [MODEL...] [--sarsop PATH/pomdpsol]

The paper solves one model per subset, whose states are (steps left, state), so every vector spans all of those.
With SARSOP, the baseline gets the vectors that it has after a second per model, which are less accurate than ours.
Without, it gets our own vectors laid out that way, which are far fewer. It treats all of a subset's revealed
beliefs in one product, and computes only the shares. Our side is `Tables.explain`, which also checks the belief
and gives Q, the action and the opacities.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from augmented import Pipeline
from timing import SMALL, fastest, load, print_header, print_row, unseen_beliefs, use_one_core

import sip_ros
from sip_ros.solve.vectors.blocks import partition
from sip_ros.solve.vectors.layer import COUNT, TOTAL, matrix
from sip_ros.tables.index import revealed

STEPS, BATCH = 3, 2000


def our_vectors(packed):
    first, states = 0, len(packed.potential)
    for blocks in revealed(packed.homes, packed.hidden, packed.game):
        layers = [(packed.base, packed.homes, 0)] * 2
        layers += [(packed.levels[f"ks:{k}"], blocks, first) for k in range(2, STEPS + 1)]
        first += len(blocks.heights)
        vectors = []
        for left, (layer, parts, origin) in enumerate(layers):
            for block, height in enumerate(parts.heights):
                own = matrix(layer, origin + block, 1 + height)[1:, : layer.cells[origin + block, COUNT]]
                vectors.append(np.full((own.shape[1], STEPS + 1, states), -1e9))
                vectors[-1][:, left, parts.states(block)] = own.T
        yield np.vstack(vectors)


def sarsop_vectors(tables, program, starts):
    packed = tables.packed
    with tempfile.TemporaryDirectory() as folder:
        for blocks in revealed(packed.homes, packed.hidden, packed.game):
            pipeline = Pipeline(tables, blocks, STEPS, starts, Path(folder) / "model.pomdpx")
            pipeline.solve(program, 1 / len(packed.game.subsets), packed.record.precision)
            yield pipeline.vectors()


class Augmented:
    def __init__(self, packed, vectors):
        self.states, self.shapley, self.subsets = len(packed.potential), packed.game.shapley, []
        for subset, own in zip(packed.game.subsets, vectors, strict=True):
            codes = partition(self.states, packed.hidden[list(subset)]).block_of
            masks = np.tile(np.unique(codes)[:, None] == codes, STEPS + 1).astype(float)
            self.subsets.append((masks, np.ascontiguousarray(own.reshape(len(own), -1).T)))

    def shares(self, beliefs):
        augmented = np.zeros((*beliefs.shape[:-1], 1, (STEPS + 1) * self.states))
        augmented[..., 0, STEPS * self.states :] = beliefs
        values = np.empty((*beliefs.shape[:-1], len(self.subsets)))
        for k, (masks, vectors) in enumerate(self.subsets):
            told = augmented * masks
            products = told.reshape(-1, told.shape[-1]) @ vectors
            values[..., k] = products.max(axis=1).reshape(told.shape[:-1]).sum(axis=-1)
        return values @ self.shapley


def multiply_adds(tables, beliefs):
    """Per belief, if no lane of an instruction were wasted. Each one reads four bytes of the tables."""
    packed = tables.packed
    homes, index = packed.homes, packed.index
    work = (index.heights * packed.levels[f"ks:{STEPS}"].cells[:, COUNT]).astype(float)
    per_home = np.add.reduceat(work, index.first[:-1]).reshape(-1, len(homes.heights)).sum(axis=0)
    per_home += homes.heights * packed.base.cells[:, TOTAL]
    return float(per_home[homes.block_of[beliefs.argmax(axis=1)]].mean())


def measure(name, program):
    tables = sip_ros.build(load(name), [f"ks:{STEPS}"])
    beliefs, baseline = unseen_beliefs(tables, BATCH), Augmented(tables.packed, our_vectors(tables.packed))
    ours = tables.explain(beliefs)
    assert np.quantile(np.abs(baseline.shares(beliefs) - ours.shares), 0.99) <= ours.error.max()
    if program:
        baseline = Augmented(tables.packed, sarsop_vectors(tables, program, beliefs[-64:]))
    rows = list(beliefs[:300])
    one = fastest(lambda: [tables.explain(row).shares for row in rows], 30) / len(rows)
    probed = tables.probed(None)
    look_up, out = probed.reader.look_up_one, np.empty(probed.width)
    kernel = fastest(lambda: [look_up(row, 0.05, out) for row in rows], 30) / len(rows)
    their_one = fastest(lambda: [baseline.shares(row) for row in rows], 10) / len(rows)
    many = fastest(lambda: tables.explain(beliefs).shares, 30) / BATCH
    their_many = min(
        fastest(lambda size=size: [baseline.shares(part) for part in np.split(beliefs, BATCH // size)], 3)
        / BATCH
        for size in (50, 250, BATCH)
    )
    myopic = fastest(lambda: [tables.explain(row, "my:3") for row in rows], 3) / len(rows)
    alone = (1e6 * their_one, 1e6 * one, their_one / one, 1e6 * kernel, their_one / kernel)
    batched = (1e6 * their_many, 1e6 * many, their_many / many)
    print_row(name, *alone, *batched, round(multiply_adds(tables, beliefs)), round(1e6 * myopic))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=SMALL)
    parser.add_argument("--sarsop", metavar="PATH")
    options = parser.parse_args()
    use_one_core()
    one, batch = (
        ("NumPy, µs", "`explain`", "ratio", "kernel", "ratio"),
        ("batched NumPy, µs", "ours", "ratio"),
    )
    print_header("model", *one, *batch, "multiply-adds", "`my:3`, µs")
    for model in options.models:
        measure(model, options.sarsop)
