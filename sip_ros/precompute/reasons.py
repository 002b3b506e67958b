"""Occupancy vectors for `why`: α = Σ_k r_k·λ_k, with one λ_k per scenario, for the α-vectors of every action.

The policy's graph is evaluated with each scenario's indicator as the reward, and one more backup then gives
the vectors of every action. Each is thus the exact account of a plan that can be followed. Where that costs too
much, the graph keeps only the most useful vectors; a model with no room for one per home gets none. The work is
counted, not timed, so that the same build gives the same bytes.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from sip_ros.arrays import Array, Floats, Singles
from sip_ros.precompute import tuning
from sip_ros.precompute.beliefs import Sampler, merged
from sip_ros.precompute.job import Job
from sip_ros.solve.mdp.elimination import MatrixProduct
from sip_ros.solve.occupancy import Evaluated, Lumped
from sip_ros.solve.pomdp.branches import Branches
from sip_ros.solve.pomdp.graph import find_nodes, link, sizes
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.scenarios import Visits, add_up, find_scenarios, plain_window
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, TOTAL, Layer, from_matrices
from sip_ros.solve.vectors.stacked import pack, unpack


class _UnsettledError(Exception):
    pass


def plan_reasons(job: Job, stored: Layer) -> Callable[[], dict[str, Array]]:
    """The work that gives the arrays of `Evaluated` for the stored policy, or none if they would cost too much.

    It draws no beliefs, so it can run beside work that does.
    """
    model, sampler, lower = job.model, job.sampler, job.lower
    actions, scenarios = len(model.actions), len(find_scenarios(model))
    least, planned = (
        len(lower.heights) + len(lower.start.cells),
        min(tuning.PLANNED_STEPS, 8 * job.problem.horizon),
    )
    most = min(max(tuning.LEAST_WORK, job.work), tuning.MOST_WORK)
    # Finding the lumps of a model that is too large would itself take seconds.
    per_step, fitting = _costs(lower.search.step, job.problem.blocks, scenarios)
    if most < least * per_step * planned or fitting < least * actions:
        return dict
    problem = Lumped(model, job.problem)
    per_step, fitting = _costs(problem.step, problem.homes, scenarios)
    needed = least * per_step * planned  # for a node in every home
    work = max(tuning.USUAL_WORK, tuning.REASON_WORK * job.work, min(tuning.FEWEST_NODES * needed, job.work))
    work = min(max(work, needed + 1), most)
    room = int(min(work / (per_step * planned), fitting))

    # The graph of the solver's own vectors loses much less than that of the stored ones.
    is_finer = sampler.imported is None and lower.layer.cells[:, COUNT].sum() <= room
    given = lower.layer if is_finer else stored
    drawn = _pool(sampler, stored, given.cells[:, COUNT].sum() > room, work)
    return partial(_evaluate, job, problem, given, stored, drawn, room, work)


def _evaluate(
    job: Job, problem: Lumped, given: Layer, stored: Layer, drawn: Pool, room: int, work: float
) -> dict[str, Array]:
    """The graph of as many of the `given` vectors as there is room for, and witnesses for the `stored` ones."""
    model, lower, step, homes, pool = (
        job.model,
        job.lower,
        problem.step,
        problem.homes,
        problem.beliefs(drawn),
    )
    actions, least = len(model.actions), len(lower.heights) + len(lower.start.cells)
    per_step, fitting = _costs(step, homes, len(problem.scenarios))
    is_thinned = given.cells[:, COUNT].sum() > room
    cells = [
        cell[:, :count] for cell, count in zip(problem.matrices(given), given.cells[:, COUNT], strict=True)
    ]
    policy = from_matrices(
        _thinned(cells, pool.take(slice(least + tuning.JUDGES)), room) if is_thinned else cells
    )
    core = find_nodes(step, homes, policy, policy, pool)
    vectors, now = unpack(homes, policy).take(homes, core.numbers), problem.indicators(core)
    steps = int(3 * max(work, tuning.LEAST_WORK) / (per_step * len(core.actions) + 2e4))
    later = _later(link(step, homes, core, pack(homes, vectors)), now, steps)
    try:
        visits = add_up(now, later, model.discount, plain_window(model.discount) - 1, tuning.SETTLED)
    except _UnsettledError:
        return {}
    evaluated = problem.values(vectors.homes, visits[0])

    count = work / (3 * lower.cost(evaluated.cells[:, COUNT].mean()))
    if stored.cells[:, TOTAL].sum() > fitting:
        count = min(count, fitting / actions)
    by_action = from_matrices(
        [cell[:, cell[0] == one] for cell in problem.matrices(stored) for one in range(actions)]
    )
    nodes = find_nodes(step, homes, by_action, evaluated, pool.take(slice(max(least, int(count)))))
    return Evaluated(
        problem.lumps,
        evaluated.cells[:, COUNT].copy(),
        problem.visits(*visits),
        np.bincount(nodes.witnesses.cells * actions + nodes.actions).astype(np.int32),
        nodes.witnesses.weights,
    )._asdict()


def _pool(sampler: Sampler, guide: Layer, is_thinned: bool, work: float) -> Pool:
    """Candidate witnesses. Any first part is a fair sample, and has the start and a belief in every home.

    Where vectors must go, the beliefs of ordinary runs count for more.
    """
    lower, heights = sampler.lower, sampler.lower.heights[:, None]
    uniform = ((np.arange(heights.max()) < heights) / heights).astype(np.float32)
    count = min(tuning.DRAWN, 1 + tuning.POOL_ENTRIES // uniform.shape[1], 64 + int(work / lower.cost()))
    drawn, driven = sampler.draw(count, guide), sampler.driven(count * is_thinned, guide)
    others = sampler.shuffled(lower.witnesses(), drawn, driven)
    return merged(lower.start, Pool(np.arange(len(heights), dtype=np.int32), uniform), others)


def _thinned(cells: list[Singles], pool: Pool, room: int) -> list[Singles]:
    """That many of the vectors: each in turn the one that adds most at the pool's beliefs, and one for every home."""
    most = 4 * room // len(cells)
    gains = [
        _gains(cell[1:].T @ pool.weights[pool.cells == home, : len(cell) - 1].T, most)
        for home, cell in enumerate(cells)
    ]
    every = np.concatenate(gains)
    every[np.argsort(-every, kind="stable")[room:]] = 0
    chosen = np.split(every > 0, np.cumsum([*map(len, gains)])[:-1])
    return [cell[:, columns] for cell, columns in zip(cells, chosen, strict=True)]


def _gains(values: Singles, most: int) -> Floats:
    """What each row adds to the greatest of those before it, if the one that adds most always comes next.

    A row only adds less as others are taken, so it is summed again only once its last sum leads.
    """
    gains, first = np.zeros(len(values)), values.sum(axis=1).argmax()
    gains[first], kept = np.inf, values[first]
    waiting = [(-math.inf, row) for row in range(len(values))]
    while waiting and most:
        row = heapq.heappop(waiting)[1]
        if (gain := float(np.maximum(values[row] - kept, 0).sum())) == 0:
            continue
        if waiting and (-gain, row) > waiting[0]:
            heapq.heappush(waiting, (-gain, row))
        else:
            gains[row], kept, most = gain, np.maximum(kept, values[row]), most - 1
    return gains


def _costs(step: Branches, homes: Blocks, scenarios: int) -> tuple[float, float]:
    """The work of one step for one node, and the nodes that there is room for."""
    height = float(homes.heights.mean())
    per_step = (sum(float(part.mean()) for part in sizes(step, homes)) + 4 * height) * max(scenarios, 2)
    return per_step, tuning.REASON_BYTES / (8 * height * max(scenarios, 1))


def _later(onward: MatrixProduct, chances: Floats, steps: int) -> Iterator[Visits]:
    for step in range(1, steps):
        before, chances = chances, onward.pull(chances)
        yield Visits(chances, np.inf if step % 4 else float(np.abs(chances - before).max(initial=0)))
    raise _UnsettledError
