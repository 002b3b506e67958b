"""The experiments that `sip-ros evaluate` can run.

Each is a module of this folder, of the same name, with `run(study: Study) -> Iterator[Table | Plot]`.
"""

from typing import NamedTuple


class Experiment(NamedTuple):
    summary: str
    default: bool = True  # whether it runs when none is named


EXPERIMENTS = {
    "driving": Experiment("Collisions and time to cross, beside two baselines."),
    "agreement": Experiment("Agreement between VoI and IoI (Table 1)."),
    "consistency": Experiment("Consistency over solver seeds (Table 2)."),
    "similarity": Experiment("Similarity between strategies (Table 3)."),
    "timing": Experiment("Precompute and query time against K (Figure 2)."),
    "counterfactual": Experiment("What the probed policies do (section 1)."),
    "why": Experiment("Terms per explanation and time, beside the slides' figures.", default=False),
    "learning": Experiment("Meta-CDQL (Tables 4, 5): hours of CPU; try --runs 4.", False),
    "occlusion": Experiment("Meta-CDQL on the continuous task; try --runs 4.", False),
}
