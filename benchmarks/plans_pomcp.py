"""`explain_planner` on pomdp_py's own POMCP, beside our tables for the same problem. Needs `pip install pomdp_py`.

Each particle also has a `colour`, which affects nothing.

    python benchmarks/plans_pomcp.py tiger|rocks2|rocks3 BELIEFS BUDGET SIMULATIONS
"""

import itertools
import random
import sys
import time

from timing import print_header, print_row  # first, as it limits BLAS's threads

# isort: split
import numpy as np
import pomdp_py
from pomdp_py.problems.rocksample import rocksample_problem as rocks
from pomdp_py.problems.tiger import tiger_problem as tiger

import sip_ros

DISCOUNT, PARTICLES = 0.95, 200


class Tiger:
    name, depth, exploration = "Tiger", 3, 50

    def __init__(self):
        problem = tiger.TigerProblem.create()
        self.agent, self.features = problem.agent, {"side": lambda state: state.name}
        self.states = sorted(self.agent.all_states, key=str)
        self.model = sip_ros.model_from_pomdp_py(problem, discount=DISCOUNT, features=self.features)

    def draw(self, rng):
        left = rng.uniform(0.02, 0.98)
        return rng.choice(2, PARTICLES, p=[left, 1 - left])


class RockSample:
    exploration = 10

    def __init__(self, size, spots, depth):
        self.name, self.size, self.depth = f"RockSample({size}, {len(spots)})", size, depth
        located = {spot: k for k, spot in enumerate(spots)}
        places = [*itertools.product(range(size), repeat=2), (size, 0)]
        kinds = list(itertools.product(("good", "bad"), repeat=len(located)))
        self.states = [rocks.State(place, kind, place[0] == size) for place in places for kind in kinds]
        problem = rocks.RockSampleProblem(
            size, len(located), self.states[0], located, pomdp_py.Particles(self.states)
        )
        self.agent = agent = problem.agent
        self.features = {f"rock{k}": (lambda state, k=k: state.rocktypes[k]) for k in range(len(located))}
        actions = sorted(agent.policy_model.get_all_actions(), key=str)
        readings = [rocks.Observation(quality) for quality in ("good", "bad", None)]
        moves = np.zeros((len(actions), len(self.states), len(self.states)))
        seen, rewards = np.zeros((*moves.shape[:2], 3)), np.zeros(moves.shape[:2])
        for (a, action), (s, state) in itertools.product(enumerate(actions), enumerate(self.states)):
            after = agent.transition_model.sample(state, action)
            moves[
                a,
                s,
                self.states.index(
                    rocks.State(places[-1], after.rocktypes, True) if after.terminal else after
                ),
            ] = 1
            rewards[a, s] = agent.reward_model.sample(state, action, after)
            seen[a, s, 2] = 1
            if isinstance(action, rocks.CheckAction):
                seen[a, s] = (
                    *(agent.observation_model.probability(one, state, action) for one in readings[:2]),
                    0,
                )
        features = {"place": len(places), **dict.fromkeys(self.features, ("good", "bad"))}
        self.model = sip_ros.model_from_arrays(
            moves,
            seen,
            rewards,
            discount=DISCOUNT,
            actions=list(map(str, actions)),
            features=features,
            observed=["place"],
        )

    def draw(self, rng):
        is_bad = rng.random((PARTICLES, len(self.features))) < rng.uniform(0.02, 0.98, len(self.features))
        return np.ravel_multi_index(
            (rng.integers(self.size**2), *is_bad.T.astype(int)), (self.size**2, *[2] * len(self.features))
        )


def measure(problem, beliefs, budget, simulations):
    known, rng, rows = problem.agent, np.random.default_rng(0), []
    tables = sip_ros.build(problem.model, ["ks:1"], seconds=20)

    def plan(particles):
        belief = pomdp_py.Particles([state for state, _ in particles])
        models = known.policy_model, known.transition_model, known.observation_model, known.reward_model
        agent = pomdp_py.Agent(belief, *models)
        pomdp_py.POMCP(
            max_depth=problem.depth,
            discount_factor=DISCOUNT,
            num_sims=simulations,
            exploration_const=problem.exploration,
            rollout_policy=known.policy_model,
        ).plan(agent)
        return {action: node.value for action, node in agent.tree.children.items()}

    features = {
        name: (lambda particle, read=read: read(particle[0])) for name, read in problem.features.items()
    }
    features["colour"] = lambda particle: particle[1]
    began = time.process_time()
    for _ in range(beliefs):
        states = problem.draw(rng)
        particles = [(problem.states[state], rng.choice(["red", "blue"])) for state in states]
        found = sip_ros.explain_planner(plan, particles, features, budget=budget, workers=1)
        ours = tables.explain(np.bincount(states, minlength=tables.states) / PARTICLES, "ks:1")
        is_lit = found.opacity.any()
        agrees = is_lit and found.opacity.argmax() == ours.shares.argmax()
        rows.append((is_lit, agrees, found.opacity[-1] > 0, found.cannot_tell, ours.opacity.any()))
        print(ours.shares.round(2), found.shares.round(2), round(found.error, 2), file=sys.stderr)
    print_row(problem.name, beliefs, *np.sum(rows, axis=0).tolist(), (time.process_time() - began) / beliefs)


PROBLEMS = {
    "tiger": Tiger,
    "rocks2": lambda: RockSample(2, [(0, 1), (1, 1)], depth=6),
    "rocks3": lambda: RockSample(3, [(0, 2), (1, 0), (2, 1)], depth=10),
}


def main(problem, beliefs, budget, simulations):
    random.seed(0)
    print_header(
        "problem",
        "beliefs",
        'with a "?"',
        "same top feature",
        '"?" on colour',
        "cannot tell",
        'tables show a "?"',
        "CPU s each",
    )
    measure(PROBLEMS[problem](), beliefs, budget, simulations)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
