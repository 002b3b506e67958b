"""The kernel that drives a policy: many runs at once, down the tree of the beliefs that it reaches.

No true state is drawn. Each belief adds what it expects, times its chance, so a collision that has one chance in
a million is counted at every visit. Runs that have seen the same readings share a belief, and are divided among
its branches by their chances.
"""

from typing import NamedTuple

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.jit import inlined, lean
from sip_ros.solve.pomdp.backup import FILL, LIVE, Scratch, reward, spread
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.walk import CELL, Path, Pool, begin, consult, enter, point_at, uniform
from sip_ros.solve.vectors.blocks import mass
from sip_ros.solve.vectors.layer import COUNT, Layer

VALUE, STEPS, UNFINISHED, TERMS = range(4)  # the columns of totals; a count for each reward term follows
CHANCE, RUNS, TIME = range(3)
# A rare branch gets extra runs, which weigh less, or a crash that is a state of its own would never be met.
# They fade with time, which bounds the work of a long run at exp(_EXTRA · _FADING) times.
_EXTRA, _FADING = 0.25, 8.0
_RARE = 0.25  # of the part that it would get


class Tree(NamedTuple):
    step: Branches  # with the model's own rewards, and no move into a final state
    work: Scratch
    occurs: Flags  # (A·S, terms)
    stack: Path  # the beliefs that are still to be visited
    visits: Floats  # per belief of the stack: its CHANCE, RUNS and TIME
    last: int  # steps after which a run is cut


@inlined
def _count(tree: Tree, top: int, action: int, totals: Floats) -> None:
    point, chance = point_at(tree.stack, top), tree.visits[top, CHANCE]
    discount = tree.step.motion.discount ** tree.visits[top, TIME]
    totals[VALUE] += chance * discount * reward(tree.step, point, action)
    totals[STEPS] += chance
    for term in range(tree.occurs.shape[1]):
        part = 0.0
        for j in range(point.size):
            row = action * len(tree.work.value) + point.states[point.rows[j]]
            part += point.weights[j] * tree.occurs[row, term]
        totals[TERMS + term] += chance * part


@inlined
def _divide(tree: Tree, top: int, action: int) -> int:
    """Put the branches that are followed in the place of the top belief. Returns the new height of the stack."""
    step, work, visits = tree.step, tree.work, tree.visits
    chance, runs, time = visits[top, CHANCE], visits[top, RUNS], visits[top, TIME]
    live = spread(step, work, point_at(tree.stack, top), action)
    least = _EXTRA / (live * (1 + max(time, 0.0) / _FADING) ** 2)
    # Systematic sampling. The rare branches have a lot of their own, so that the others' runs add up.
    lot, rare_lot = uniform(tree.stack.stream), uniform(tree.stack.stream)
    for k in range(live):
        branch = work.notes[k, LIVE]
        likelihood = mass(work.weights, step.slots[branch], work.notes[branch, FILL])
        if likelihood < _RARE * least:
            due = runs * least
            given, rare_lot = divmod(rare_lot + due, 1.0)
        else:
            due = runs * likelihood
            given, lot = divmod(lot + due, 1.0)
        if given:
            if top == len(visits):
                return top + 1
            enter(step, work, tree.stack, top, branch)
            visits[top, CHANCE] = chance * likelihood * given / due
            visits[top, RUNS], visits[top, TIME] = given, time + 1
            top += 1
    return top


@lean
def descend(tree: Tree, policy: Layer, roots: Pool, runs: Floats, watching: Ints, totals: Floats) -> int:
    """Add up each root's expected totals. `watching` holds its steps before the first decision, and their action.

    Returns the work done, roughly in instructions, or −1 if the stack was too small.
    """
    stack, visits, work = tree.stack, tree.visits, 0
    for root in range(len(runs)):
        begin(stack, roots, root)
        visits[0, CHANCE], visits[0, RUNS], visits[0, TIME] = 1.0, runs[root], -watching[root, 0]
        height = 1
        while height:
            top = height - 1
            if visits[top, TIME] >= tree.last:
                totals[root, UNFINISHED] += visits[top, CHANCE]
                height = top
                continue
            work += 300 + point_at(stack, top).size * (100 + policy.cells[stack.marks[top, CELL], COUNT] // 4)
            action = watching[root, 1]
            if visits[top, TIME] >= 0:
                action = consult(policy, stack, top)[1]
                _count(tree, top, action, totals[root])
            height = _divide(tree, top, action)
            if height > len(visits):
                return -1
    return work
