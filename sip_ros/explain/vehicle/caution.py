"""How cautious a model's actions are, at each joint value of its observed features."""

import numpy as np

from sip_ros.arrays import Floats, Indices
from sip_ros.explain.vehicle.stance import Cautions
from sip_ros.model.flat import Flat
from sip_ros.model.simulate import final_states
from sip_ros.solve.vectors.blocks import Blocks

_SAME_CHANCE = 1e-9


def home_cautions(flat: Flat, homes: Blocks, caution: Floats | None, certain: Indices) -> Cautions:
    """A row per home. `certain` is the policy's action in each state, when it knows the state."""
    from scipy.sparse import csr_array

    actions, states = flat.reward.shape
    starts = homes.bounds[:-1]
    into = csr_array((np.ones(states), homes.block_of, np.arange(states + 1)), shape=(states, len(starts)))
    moves = flat.transition @ into
    by_action = [moves[first : first + states] for first in range(0, actions * states, states)]

    same = np.tile(np.arange(actions, dtype=np.int32), (len(starts), 1))
    for action in range(actions):
        for earlier in reversed(range(action)):
            differs = abs(by_action[action] - by_action[earlier]) @ np.ones(len(starts)) > _SAME_CHANCE
            same[~np.logical_or.reduceat(differs[homes.members], starts), action] = earlier
    is_final = np.logical_and.reduceat(final_states(flat)[homes.members], starts)
    if not same.any():  # the model does not observe the vehicle's motion, so that tells no actions apart
        same[~is_final] = np.arange(actions)

    given = np.full(actions, np.nan) if caution is None else caution
    levels = np.where(same[:, :, None] == same[:, None, :], given, -np.inf).max(axis=2)
    ordinary = np.minimum.reduceat(levels[homes.block_of, certain][homes.members], starts)
    ends = (moves @ is_final.astype(np.float64)).reshape(actions, states) > 0
    may_end = np.logical_or.reduceat(ends.T[homes.members], starts)
    return Cautions(same, levels, ordinary, may_end, np.ones(len(starts), np.bool_), np.arange(len(starts)))
