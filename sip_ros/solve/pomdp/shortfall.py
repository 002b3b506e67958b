"""What a policy loses, judged by what it earns and not by what its vectors claim.

    V(b) − V^π(b) = Σ_t γ^t E[V(b_t) − Q(b_t, π(b_t))]

The terms are zero wherever the policy acts well, so a few runs give it far more exactly than their returns would.
"""

from sip_ros.jit import lean
from sip_ros.solve.pomdp.backup import look_ahead
from sip_ros.solve.pomdp.lower import LowerBound
from sip_ros.solve.pomdp.trials import Search
from sip_ros.solve.pomdp.walk import Pool, advance, begin, consult, point_at
from sip_ros.solve.vectors.layer import Layer

RUNS, MOST_ENTRIES = 1024, 2**24  # fewer runs where the vectors are many, down to 32
HORIZONS = 5  # after which a run ends: the discount is then under 1%


def shortfall(lower: LowerBound, policy: Layer) -> float:
    """At the start belief, against the lower bound. Zero if the policy is the better of the two."""
    runs = int(
        min(max(32, MOST_ENTRIES * len(lower.heights) / (lower.entries * lower.problem.horizon)), RUNS)
    )
    roots = lower.start.take(lower.rng.choice(len(lower.start_chances), runs, p=lower.start_chances))
    return max(_losses(lower.search, lower.layer, policy, roots) / runs, 0.0)


@lean
def _losses(search: Search, layer: Layer, policy: Layer, roots: Pool) -> float:
    step, work, path = search.step, search.work, search.path
    total = 0.0
    for root in range(len(roots.cells)):
        begin(path, roots, root)
        weight = 1.0
        for _ in range(int(HORIZONS * step.motion.horizon)):
            value, action = consult(layer, path, 0)[0], consult(policy, path, 0)[1]
            total += weight * (value - look_ahead(step, layer, work, point_at(path, 0), action))
            weight *= step.motion.discount
            if not advance(step, work, path, 0, action, 0):
                break
    return total
