"""From the graph's outputs to an answer, by the same rules as for tables."""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Flags, Floats, Ints, Singles
from sip_ros.explain import shares
from sip_ros.explain.influence.what_if import Outcomes, Smoothing, Told, end_feature, told_for, weigh
from sip_ros.explain.result import Columns, Explanation
from sip_ros.jit import kernel

SPREADS = 2.0  # the error, in standard deviations of the members' shares


class Outputs(NamedTuple):
    """The graph's, with a row per instance."""

    state: Singles
    q: Singles
    gains: Singles  # (members, subsets)
    revealed_q: Singles  # (subsets, blocks, actions)
    chances: Singles  # (subsets, blocks)


def explanation(columns: Columns, outputs: Outputs, fault: Flags, scale: float, floor: float) -> Explanation:
    game, gains = columns.game, outputs.gains[:, :, 1:].astype(np.float64)
    rows = np.zeros((len(fault), columns.subsets.stop))
    rows[:, shares.FAULT], rows[:, columns.q], rows[:, columns.subsets] = fault, outputs.q, gains.mean(axis=1)
    rows[:, shares.ACTION], rows[:, shares.VALUE] = outputs.q.argmax(axis=1), outputs.q.max(axis=1)
    rows[:, shares.ERROR] = SPREADS * (gains @ game.shapley[1:]).std(axis=1, ddof=1).max(axis=1)
    likeliest = outputs.chances[:, 1 : 1 + game.features].max(axis=2)
    stakes = np.where(likeliest < shares.CERTAIN, np.inf, -np.inf)  # a network cannot weigh rarer cases
    shares.share_out_rows(*game.edges, not columns.probe.startswith("my"), scale, float(floor), stakes, rows)
    return Explanation(columns, rows)


def what_if(
    strides: Ints, outputs: Outputs, found: Explanation, actions: Ints, smoothing: Smoothing, out: Outcomes
) -> None:
    """Eq. 7 with the generator as D. When a feature alone is revealed, its values' blocks lie a stride apart."""
    subsets, blocks, choices = outputs.revealed_q.shape[1:]
    told = told_for(np.zeros(subsets + 1, np.uint32), choices, subsets * blocks)
    _what_if(strides, outputs, found.rows, actions, smoothing, found.columns.game.shapley, told, out)


@kernel
def _what_if(
    strides: Ints,
    outputs: Outputs,
    rows: Floats,
    actions: Ints,
    smoothing: Smoothing,
    shapley: Floats,
    told: Told,
    out: Outcomes,
) -> None:
    q, group = np.empty(len(told.q)), np.empty(1, np.uint32)
    for k in range(len(actions)):
        best, case = int(rows[k, shares.ACTION]), 0
        for subset in range(len(shapley)):
            alone = 0 < subset <= len(strides)
            for block in range(outputs.chances.shape[2]):
                chance, choice = np.float64(outputs.chances[k, subset, block]), 0
                if chance <= 0:
                    continue
                for action in range(len(q)):
                    told.q[action, case] = outputs.revealed_q[k, subset, block, action]
                    q[action] = told.q[action, case] / chance
                    choice = action if q[action] > q[choice] else choice
                if subset == 0 or q[choice] - q[best] <= rows[k, shares.ERROR]:
                    choice = best  # a gain within the error is no reason to say that it would act otherwise
                told.chances[case], told.truths[case], told.choices[case] = chance, chance, choice
                case += 1
                if alone:
                    value = block // strides[subset - 1]
                    out.chance[k, subset - 1, value], out.choice[k, subset - 1, value] = chance, choice
            told.first[subset + 1] = case
            if alone:
                end_feature(out, k, subset - 1, best, q)
        told.actions[0], group[0] = actions[k], k
        if actions[k] >= 0 and case:
            weigh(told, group, smoothing, shapley, out)
