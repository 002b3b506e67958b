"""What can be told apart after a step.

A *branch* is an action, an observation and a block of next states: the unit for which a backup chooses one
next vector. Every non-zero P(o | a, s') is an *entry* of one branch. Probes differ only in their branches.

Next states of one block are *peers* if they give each observation the same chance. A sensor reads few features, so
most states have many.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Floats, Indices, Singles
from sip_ros.jit import lean
from sip_ros.solve.problem import Motion, Problem, rows_of
from sip_ros.solve.vectors.blocks import Blocks

BUCKETS = 1024  # by which peers are found; two kinds that share one only cost time


class Outlook(NamedTuple):
    """With this chance, the next step tells the block of `seen`, and is valued by vectors that span `spans`."""

    chance: float
    seen: Blocks
    spans: Blocks


class Branches(NamedTuple):
    motion: Motion
    entries: Indices  # those of (a, s') start at entries[a·S + s']
    branch: Indices  # per entry
    row: Indices  # per entry: the row of s' in the branch's cell
    chance: Floats  # per entry
    slots: Indices  # branch k has slots[k + 1] − slots[k] entries
    cell: Indices  # per branch, in the next layer
    slot_rows: Indices  # `row` and `chance` again, branch by branch
    slot_chances: Singles
    peer: Indices  # (outlooks, A·S): a state that stands for s' and its peers
    parts: int = 0  # the most such states that one action has


def branch(problem: Problem, outlooks: Sequence[Outlook]) -> Branches:
    """The step into a layer that joins the outlooks' cells, in order."""
    table, many = problem.flat.sensing, len(outlooks)
    sensing, size = (*rows_of(table)[:2], problem.sights), table.nnz * many
    branches, rows, cells, slot_rows = (np.empty(size, np.int32) for _ in range(4))
    chances = np.outer(table.data, [outlook.chance for outlook in outlooks]).ravel()
    entries, slots, slot_chances = sensing[0] * many, np.zeros(size + 1, np.int32), np.empty(size, np.float32)
    peer = np.empty((many, table.shape[0]), np.int32)
    step = Branches(
        problem.motion, entries, branches, rows, chances, slots, cells, slot_rows, slot_chances, peer
    )
    count = first_cell = 0
    for k, (_, seen, spans) in enumerate(outlooks):
        notes = np.zeros((max(table.shape[1], BUCKETS), 3), np.int32)
        count = _sort_entries(step, sensing, (k, many), seen, spans, first_cell, count, notes)
        first_cell += len(spans.bounds) - 1
    is_own = peer.reshape(many, *problem.motion.reward.shape) == np.arange(len(problem.potential))
    parts = int(np.count_nonzero(is_own, axis=(0, 2)).max())
    return step._replace(slots=slots[: count + 1], cell=cells[:count], parts=parts)


@lean
def _sort_entries(
    step: Branches,
    sensing: tuple[Indices, Indices, Floats],
    outlook: tuple[int, int],
    seen: Blocks,
    spans: Blocks,
    first_cell: int,
    count: int,
    notes: Indices,
) -> int:
    """Add the branches of outlook k of many to the `count` that the step has, and return the new count.

    `notes` holds, per reading, the count after its latest branch, and how many of that branch's slots are filled.
    Its last column holds 1 + a·S + s' for the latest state of each bucket.
    """
    (actions, states), (starts, readings, keys), (k, many) = step.motion.reward.shape, sensing, outlook
    for origin in range(0, actions * states, states):
        for block in range(len(seen.bounds) - 1):
            members, first = seen.members[seen.bounds[block] : seen.bounds[block + 1]], count
            for state in members:
                bucket = notes[int(keys[origin + state] * 2**40) % BUCKETS]
                peer = bucket[2] - 1 - origin
                if peer < 0 or seen.block_of[peer] != block or keys[origin + peer] != keys[origin + state]:
                    peer, bucket[2] = state, 1 + origin + state
                step.peer[k, origin + state] = peer
                for j in range(starts[origin + state], starts[origin + state + 1]):
                    note = notes[readings[j]]
                    if note[0] <= first:
                        step.cell[count] = first_cell + spans.block_of[state]
                        count += 1
                        note[0], note[1] = count, 0
                    step.branch[j * many + k], step.row[j * many + k] = note[0] - 1, spans.row_of[state]
                    step.slots[note[0]] += 1
            for later in range(first, count):
                step.slots[later + 1] += step.slots[later]
            for state in members:
                for j in range(starts[origin + state], starts[origin + state + 1]):
                    note, e = notes[readings[j]], j * many + k
                    slot = step.slots[note[0] - 1] + note[1]
                    step.slot_rows[slot], step.slot_chances[slot] = step.row[e], step.chance[e]
                    note[1] += 1
    return count


def plain_step(problem: Problem) -> Branches:
    """The step of the problem itself, with nothing revealed."""
    return branch(problem, [Outlook(1.0, problem.blocks, problem.blocks)])
