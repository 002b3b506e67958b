"""A policy as a set of α-vectors, and its exchange with APPL and pomdp-solve."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats, Indices, Ints
from sip_ros.atomic import replacing
from sip_ros.model.factored import Model
from sip_ros.model.flat import flatten
from sip_ros.model.formats.policy_files import Listing, read_listing, write_listing
from sip_ros.model.mixed import mixed_states
from sip_ros.model.policy_values import impossible_entry
from sip_ros.model.wording import state_name

_OTHER_MODEL = "give the policy that was solved for this model"


@dataclass(frozen=True, eq=False)
class Policy:
    """At belief b, take the action of the row of `vectors` (n × states) whose product with b is largest.

    A vector competes only where the observed features have the joint value `observed[i]`, and is zero in
    all other states; -1 means that it competes everywhere.
    """

    vectors: csr_array
    actions: Ints
    observed: Ints


def read_policy(path: str | os.PathLike[str], model: Model) -> Policy:
    """An APPL .policy or a pomdp-solve .alpha file. One that cannot be this model's is refused."""
    listing, flat = read_listing(Path(path)), flatten(model)
    states = _numbering(listing, model)
    listed = listing.vectors
    actions = np.array([vector.action for vector in listed], np.int64)
    blocks = np.array([vector.block for vector in listed], np.int64)
    values = np.concatenate([vector.values for vector in listed])
    columns = np.concatenate([states[vector.block, vector.positions] for vector in listed])
    starts = np.cumsum([0] + [len(vector.values) for vector in listed])
    vectors = csr_array((values, columns, starts), shape=(len(listed), model.states))
    vectors.sort_indices()
    if found := impossible_entry(flat, vectors, actions):
        state = state_name(model, found.state)
        action, side = model.actions[actions[found.vector]], "more" if found.value > found.limit else "less"
        raise listed[found.vector].blame(
            f"this vector is worth {found.value:.6g} when {state}, but in {model.name} no plan that starts "
            f"with {action} gets {side} than {found.limit:.6g} there; {_OTHER_MODEL}, with the same rewards, "
            "discount and order of actions"
        )
    if len(states) == 1:
        return Policy(vectors, actions, np.full(len(actions), -1))
    source, observed = _overlaps(np.arange(len(states))[:, None], flat.observed[states], blocks)
    vectors = vectors[source]
    vectors.data[flat.observed[vectors.indices] != np.repeat(observed, np.diff(vectors.indptr))] = 0
    vectors.eliminate_zeros()
    return Policy(vectors, actions[source], observed)


def _numbering(listing: Listing, model: Model) -> Indices:
    """(blocks, length): the state that each entry of a vector stands for."""
    whole = listing.blocks == 1
    states = np.arange(model.states, dtype=np.int32)[None] if whole else mixed_states(model)
    if states.shape != (listing.blocks, listing.length):
        found, wanted = _sizes(listing.blocks, listing.length), _sizes(*mixed_states(model).shape)
        raise listing.blame(f"this policy is for {found}, but {model.name} has {wanted}; {_OTHER_MODEL}")
    for vector in listing.vectors:
        if vector.action >= len(model.actions):
            last = len(model.actions) - 1
            raise vector.blame(
                f"the action is {vector.action}, but {model.name} has 0 to {last}; {_OTHER_MODEL}"
            )
        if vector.block >= listing.blocks:
            raise vector.blame(f"obsValue is {vector.block}; it must be below numObsValue, {listing.blocks}")
    if missing := set(range(listing.blocks)) - {vector.block for vector in listing.vectors}:
        raise listing.blame(f"no vector has obsValue {min(missing)}, so there is no action there; add one")
    return states


def _sizes(blocks: int, length: int) -> str:
    return f"{length:,} states" if blocks == 1 else f"{blocks:,} observed × {length:,} hidden states"


def _overlaps(ours: Ints | Indices, theirs: Ints | Indices, wanted: Ints) -> tuple[Ints, Ints]:
    """Of two labellings of the states, pair each index into `wanted` with each of `theirs` that it meets.

    APPL's blocks and the model's observed values differ if a features file regroups or adds to them.
    """
    ours, theirs = (labels.ravel() for labels in np.broadcast_arrays(ours, theirs))
    shape = max(ours.max(), wanted.max()) + 1, theirs.max() + 1
    pairs = csr_array((np.ones(len(ours)), (ours, theirs)), shape=shape)[wanted]
    return np.repeat(np.arange(len(wanted)), np.diff(pairs.indptr)), pairs.indices.astype(np.int64)


def write_policy(policy: Policy, model: Model, path: str | os.PathLike[str]) -> None:
    """As APPL writes it for the model's own file, or for the one that `write_pomdpx` makes of it."""
    flat, states = flatten(model), mixed_states(model)
    every_block = np.arange(len(states))
    source, blocks = _overlaps(flat.observed[states], every_block[:, None], policy.observed.clip(min=0))
    local = policy.observed[source] >= 0
    everywhere = np.flatnonzero(policy.observed < 0)
    source = np.concatenate([source[local], np.repeat(everywhere, len(states))])
    blocks = np.concatenate([blocks[local], np.tile(every_block, len(everywhere))])
    bare = np.setdiff1d(every_block, blocks)
    # APPL has no way to say that a vector does not compete, so it gets the worst value there.
    worst = policy.vectors.min()
    if model.discount < 1:
        worst = min(worst, flat.reward.min() / (1 - model.discount))

    def rows() -> Iterator[tuple[int, int, Floats]]:
        vectors, full = policy.vectors, np.zeros(model.states)
        for pair in np.argsort(blocks, kind="stable"):
            row, block = source[pair], states[blocks[pair]]
            entries = slice(vectors.indptr[row], vectors.indptr[row + 1])
            full[block] = 0
            full[vectors.indices[entries]] = vectors.data[entries]
            competes = (flat.observed[block] == policy.observed[row]) | (policy.observed[row] < 0)
            yield int(policy.actions[row]), int(blocks[pair]), np.where(competes, full[block], worst)
        for bare_block in bare:
            yield 0, int(bare_block), np.full(states.shape[1], worst)

    with replacing(path) as draft, draft.open("w", encoding="ascii") as file:
        write_listing(file, model.name, states.shape, len(source) + len(bare), rows())
