"""What the policies in some tables would do in each case of a belief."""

import numpy as np

from sip_ros.arrays import Floats, Ints, Singles, Unsigned
from sip_ros.explain.belief import HOME, WEIGHTS
from sip_ros.explain.explainer import OWN_ACTION
from sip_ros.explain.influence.what_if import Outcomes, Smoothing, end_feature, weigh
from sip_ros.explain.loops import few, signed, unsigned
from sip_ros.explain.shares import ACTION
from sip_ros.explain.value import across
from sip_ros.explain.value.cases import Weights, chance_of, own_action
from sip_ros.explain.value.groups import ROOM, height_of, in_groups
from sip_ros.explain.value.handle import Handle, content
from sip_ros.explain.value.lookup import error_at
from sip_ros.explain.value.reading import ProbeTables, Workspace, open_group, read_q, spread
from sip_ros.jit import inlined, inner, kernel
from sip_ros.solve.vectors import lanes


@inner
def _tell(
    tables: ProbeTables, space: Workspace, home: int, weights: Weights, subsets: range
) -> tuple[int, int]:
    """As `read_q`, with the cases' chances."""
    lo, hi = read_q(tables, space, home, weights, subsets)
    for case in few(lo, hi):
        across.put(space.told.chances, case, chance_of(space.cases, case, weights), weights.together)
    return lo, hi


@inlined
def _choice(tables: ProbeTables, space: Workspace, home: int, case: int, at: int, local: Singles) -> int:
    """The policy's action in a case of one belief, whose numbers are `at` that place."""
    if not tables.bounded:
        return own_action(tables.fallback, home, space.cases, case, local)
    q = space.told.q
    choice, top = 0, q[0, at]
    for action in few(1, tables.actions):
        choice, top = action if q[action, at] > top else choice, max(top, q[action, at])
    return choice


@inlined
def _kept(tables: ProbeTables, space: Workspace, at: int, choice: int, present: int) -> int:
    """A gain within the error is no reason to say that it would act otherwise."""
    if choice == present or not tables.bounded:
        return choice
    chance = np.float64(space.told.chances[at])
    best, now = space.told.q[choice, at] / chance, space.told.q[present, at] / chance
    return present if best - now <= error_at(tables, -now) else choice


@inlined
def _influence(
    tables: ProbeTables, space: Workspace, admitted: Singles, truths: Singles, members: Unsigned, smooth: bool
) -> None:
    """Fill the workspace's `told`, but for its actions, which it must have."""
    subsets, together, told = range(tables.subsets), len(members) > 1, space.told
    home, apart = open_group(tables, space, admitted, members, subsets), across.beliefs_in(together)
    count = _tell(tables, space, home, Weights(space.weights, together), subsets)[1]
    if len(truths):
        spread(truths, 0, members, height_of(tables.homes, admitted, signed(members[0])), space.spare)
    for case in few(0, count):
        truth = across.per_belief(told.chances, case, together)
        if len(truths):
            truth = chance_of(space.cases, case, Weights(space.spare, together))
        across.put(told.truths, case, truth, together)
    for member in few(0, len(members) if smooth else 0):
        local, taken = admitted[members[member], WEIGHTS:], int(told.actions[member])
        for case in few(0, count if taken >= 0 else 0):
            at = unsigned(case * apart + member)
            if told.chances[at] > 0:
                choice = _choice(tables, space, home, case, at, local)
                told.choices[at] = _kept(tables, space, at, choice, taken)


@inlined
def _if_it_knew(
    tables: ProbeTables, space: Workspace, admitted: Singles, members: Unsigned, taken: Ints, out: Outcomes
) -> None:
    """A feature's cases leave out the states in which it means nothing, so their chances may add up to less than 1."""
    cases, features, together = space.cases, len(tables.hidden), len(members) > 1
    home = open_group(tables, space, admitted, members, range(1, 1 + features))
    apart = across.beliefs_in(together)
    states = tables.homes.members[tables.homes.bounds[home] : tables.homes.bounds[home + 1]]
    for feature in few(0, features):
        codes = tables.hidden[feature]
        for row in few(0, len(states)):
            weights = across.per_belief(space.weights, row, together)
            across.put(space.spare, row, weights if codes[states[row]] >= 0 else lanes.splat(0.0), together)
        lo, hi = _tell(tables, space, home, Weights(space.spare, together), range(1 + feature, 2 + feature))
        for member in few(0, len(members)):
            k, local = members[member], space.values  # which only an imported policy reads
            for row in few(0, 0 if tables.bounded else len(states)):
                local[row] = space.spare[row * apart + member]
            for case in few(lo, hi):
                at = unsigned(case * apart + member)
                if space.told.chances[at] > 0:
                    code = codes[unsigned(states[cases.places[cases.bounds[case]]])]
                    value, choice = unsigned(max(code, ~code)), _choice(tables, space, home, case, at, local)
                    out.chance[k, feature, value] = space.told.chances[at]
                    out.choice[k, feature, value] = _kept(tables, space, at, choice, taken[k])
            end_feature(out, k, feature, taken[k], space.votes)


@inlined
def _find(
    handles: tuple[Handle, Handle],
    smoothing: Smoothing,
    beliefs: tuple[Singles, Singles],
    rows: Floats,
    actions: Ints,
    out: Outcomes,
    taken: Ints,
    order: Unsigned,
) -> None:
    (tables, space), (policy, its_space) = content(handles[0]), content(handles[1])
    (admitted, truths), count, at = beliefs, len(actions), 0
    in_groups(tables.homes, space.grouping, admitted, space.spare, order)
    while at < count:
        members, at, acts = order[at : at + order[count + at]], at + order[count + at], False
        for member in few(0, len(members)):
            k = members[member]
            taken[k] = int(rows[k, ACTION]) if actions[k] < 0 and len(rows) else actions[k]
            space.told.actions[member] = taken[k] if actions[k] == OWN_ACTION else actions[k]
            acts |= space.told.actions[member] >= 0
        if admitted[members[0], HOME] >= 0 and acts:
            _influence(tables, space, admitted, truths, members, smoothing.epsilon > 0)
            weigh(space.told, members, smoothing, tables.shapley, out)
        if admitted[members[0], HOME] >= 0 and len(rows):
            _if_it_knew(policy, its_space, admitted, members, taken, out)


@kernel
def find_outcomes(
    probed: Handle,
    own: Handle,
    smoothing: Smoothing,
    truths: Singles,
    admitted: Singles,
    rows: Floats,
    actions: Ints,
    out: Outcomes,
) -> Ints:
    """The influence under the probe, of each action that is not `NO_ACTION`. `truths` is D, or else empty.

    Given the `rows` of a lookup, also what the `own` policy would do if it knew each feature. Returns the actions,
    with those of the rows in place of negative ones.
    """
    taken, order = np.empty(len(admitted), np.int64), np.empty(ROOM * len(admitted), np.uint32)
    _find((probed, own), smoothing, (admitted, truths), rows, actions, out, taken, order)
    return taken


@kernel
def tell_subsets(
    held: Handle, admitted: Singles, which: Unsigned, first: int, after: int, sums: Floats, each: Floats
) -> None:
    """For these beliefs, and each of these subsets: add to `sums` each action's chance, and then its regret.

    If `each` has rows, there is one for every block of those subsets in the home: it gets the chance and the action.
    """
    (tables, space), subsets = content(held), range(first, after)
    for place in range(len(which)):
        if admitted[which[place], HOME] < 0:
            continue
        home, passed = open_group(tables, space, admitted, which[place : place + 1], subsets), 0
        read_q(tables, space, home, Weights(space.weights, False), subsets)
        for subset in subsets:
            blocks = tables.layout.first[subset * (len(tables.homes.bounds) - 1) + home :]
            for case in few(space.cases.first[subset], space.cases.first[subset + 1]):
                chance, choice = 0.0, _choice(tables, space, home, case, case, space.weights)
                # Unlike that of `chance_of`, this sum is exact, so a subset that tells nothing new gets no share.
                for entry in few(space.cases.bounds[case], space.cases.bounds[case + 1]):
                    chance += space.weights[space.cases.places[entry]]
                sums[0, place, subset - first, choice] += chance
                for action in few(0, tables.actions):
                    sums[1, place, subset - first, action] += space.told.q[action, case]
                if len(each) and chance > 0:
                    block = passed + space.cases.blocks[case] - blocks[0]
                    each[block, 0], each[block, 1] = chance, choice
            passed += blocks[1] - blocks[0]
