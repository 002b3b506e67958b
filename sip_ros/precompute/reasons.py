"""Occupancy vectors for `why`: α = Σ_k r_k·λ_k, with one λ_k per scenario, for the α-vectors of every action.

The policy's graph is evaluated with each scenario's indicator as the reward, and one more backup then gives
the vectors of every action. Each is thus the exact account of a plan that can be followed. Where that costs too
much, the graph keeps only the most useful vectors; a model with no room for one per home gets none. The work is
counted, not timed, so that the same build gives the same bytes.
"""

from collections.abc import Iterator

import numpy as np

from sip_ros.arrays import Array, Floats
from sip_ros.precompute import tuning
from sip_ros.precompute.beliefs import Sampler, merged
from sip_ros.precompute.job import Job
from sip_ros.solve.mdp.elimination import MatrixProduct
from sip_ros.solve.occupancy import Evaluated, Lumped
from sip_ros.solve.pomdp.graph import find_nodes, link, sizes
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.scenarios import Visits, add_up, plain_window
from sip_ros.solve.vectors.blocks import Blocks
from sip_ros.solve.vectors.layer import COUNT, TOTAL, Layer, matrix
from sip_ros.solve.vectors.stacked import pack, unpack


class _UnsettledError(Exception):
    pass


def find_reasons(job: Job, stored: Layer) -> dict[str, Array]:
    """For the stored policy: the arrays of `Evaluated`, or none if they would cost too much."""
    model, sampler, lower = job.model, job.sampler, job.lower
    problem, actions = Lumped(model, job.problem), len(model.actions)
    step, homes, scenarios = problem.step, problem.homes, len(problem.scenarios)
    height, least = float(homes.heights.mean()), len(lower.heights) + len(lower.start.cells)
    per_step = (sum(float(part.mean()) for part in sizes(step, homes)) + 4 * height) * max(scenarios, 2)
    per_node = per_step * min(tuning.PLANNED_STEPS, 8 * job.problem.horizon)
    work = min(max(tuning.REASON_WORK * job.work, tuning.FEWEST_NODES * least * per_node), job.work)
    work = min(max(tuning.LEAST_WORK, work), tuning.MOST_WORK)
    fitting = tuning.REASON_BYTES / (8 * height * max(scenarios, 1))  # nodes
    room = int(min(work / per_node, fitting))
    if room < least or fitting < least * actions:
        return {}

    # The graph of the solver's own vectors loses much less than that of the stored ones.
    is_finer = sampler.imported is None and lower.layer.cells[:, COUNT].sum() <= room
    policy = pack(homes, problem.vectors(lower.layer if is_finer else stored, extras=False))
    is_thinned = policy.cells[:, COUNT].sum() > room
    pool = problem.beliefs(_pool(sampler, stored, is_thinned))
    if is_thinned:
        policy = _thinned(homes, policy, pool.take(slice(least + tuning.JUDGES)), room)
    core = find_nodes(step, homes, policy, policy, pool)
    vectors, now = unpack(homes, policy, extras=False).take(homes, core.numbers), problem.indicators(core)
    steps = int(3 * work / (per_step * len(core.actions) + 2e4))
    later = _later(link(step, homes, core, pack(homes, vectors)), now, steps)
    try:
        visits = add_up(now, later, model.discount, plain_window(model.discount) - 1, tuning.SETTLED)
    except _UnsettledError:
        return {}
    evaluated = problem.values(vectors.homes, visits[0])

    count = work / (3 * lower.cost(evaluated.cells[:, COUNT].mean()))
    if stored.cells[:, TOTAL].sum() > fitting:
        count = min(count, fitting / actions)
    every = problem.vectors(stored, extras=True)
    by_action = pack(homes, every.take(homes, np.lexsort((every.actions, every.homes))), actions)
    nodes = find_nodes(step, homes, by_action, evaluated, pool.take(slice(max(least, int(count)))))
    return Evaluated(
        problem.lumps,
        evaluated.cells[:, COUNT].copy(),
        np.ascontiguousarray([part.T for part in visits], np.float32),
        np.bincount(nodes.witnesses.cells * actions + nodes.actions).astype(np.int32),
        nodes.witnesses.weights,
    )._asdict()


def _pool(sampler: Sampler, guide: Layer, is_thinned: bool) -> Pool:
    """Candidate witnesses. Any first part is a fair sample, and has the start and a belief in every home.

    Where vectors must go, the beliefs of ordinary runs count for more.
    """
    lower, heights = sampler.lower, sampler.lower.heights[:, None]
    uniform = ((np.arange(heights.max()) < heights) / heights).astype(np.float32)
    count = min(tuning.DRAWN, 1 + tuning.POOL_ENTRIES // uniform.shape[1])
    drawn, driven = sampler.draw(count, guide), sampler.driven(count * is_thinned, guide)
    others = sampler.shuffled(lower.witnesses(), drawn, driven)
    return merged(lower.start, Pool(np.arange(len(heights), dtype=np.int32), uniform), others)


def _thinned(homes: Blocks, policy: Layer, pool: Pool, room: int) -> Layer:
    """That many of the vectors: each in turn the one that adds most at the pool's beliefs, and one for every home."""
    counts, gains = policy.cells[:, COUNT], []
    for home, height in enumerate(homes.heights):
        beliefs = pool.weights[pool.cells == home, :height]
        values = beliefs @ matrix(policy, home, 1 + height)[1:, : counts[home]]
        gains.append(gain := np.zeros(counts[home]))
        first = values.sum(axis=0).argmax()
        gain[first], kept = np.inf, values[:, first]
        for _ in range(min(counts[home], 4 * room // len(counts))):
            more = (values - kept[:, None]).clip(0).sum(axis=0)
            if not more[column := more.argmax()]:
                break
            gain[column], kept = more[column], np.maximum(kept, values[:, column])
    every = np.concatenate(gains)
    chosen = np.argsort(-every, kind="stable")[: min(room, np.count_nonzero(every))]
    return pack(homes, unpack(homes, policy, extras=False).take(homes, np.sort(chosen)))


def _later(onward: MatrixProduct, chances: Floats, steps: int) -> Iterator[Visits]:
    for step in range(1, steps):
        before, chances = chances, onward.pull(chances)
        yield Visits(chances, np.inf if step % 4 else float(np.abs(chances - before).max(initial=0)))
    raise _UnsettledError
