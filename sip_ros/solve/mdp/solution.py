"""The optimal policy of a factored MDP on its reachable states, and the occupancies that follow from it.

Rewards are taken less each term's minimum, and ties go to the first action, so that neither the policy nor
an occupancy changes when the rewards are scaled or shifted.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Array, Flags, Floats, Indices, Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Model, Role, Slot
from sip_ros.solve.goal import LEAST_HORIZON, goal_values, state_text
from sip_ros.solve.mdp.elimination import MatrixProduct, Partial, too_large
from sip_ros.solve.mdp.reachable import ACTION, explore, pairs
from sip_ros.solve.scenarios import (
    Occupancies,
    Scenarios,
    Visits,
    add_up,
    find_scenarios,
    kinds_of,
    plain_window,
)

SETTLED = 0.01  # of the precision: where iterations stop
MAX_HORIZON = 100_000
MAX_DECISIONS = 1_000_000_000  # steps × reachable states
MAX_SWEEPS = 1_000_000
SWEEPS_PER_BACKUP = 30


class MdpSolution:
    """Solved for `horizon` decisions, or for ever, from each row of `starts`."""

    def __init__(self, model: Model, starts: Indices, horizon: int | None) -> None:
        if horizon is not None and not 1 <= horizon <= MAX_HORIZON:
            raise InputError(
                f"{model.name}: the steps left must be from 1 to {MAX_HORIZON:,}, not {horizon:,}"
            )
        self.model, self.horizon = model, horizon
        self.scenarios: Scenarios = find_scenarios(model)
        self.reachable = explore(model, starts, horizon)
        states = self.reachable.states
        if len(states) * (horizon or 1) > MAX_DECISIONS:
            raise too_large(model, f"{len(states):,} states at each of {horizon:,} steps")
        batch, excess = pairs(model, self.reachable.variables, states), self.scenarios.excess
        reward = sum((excess[codes] for codes in self.scenarios.holding(model, batch)), np.zeros(batch.size))
        reward = reward.reshape(len(states), -1) / (self.scenarios.span or 1.0)
        # Row k is the action with k + 1 steps left; with no horizon there is one row.
        if horizon is not None:
            self._policy = self._induce(reward, horizon)
        else:
            self._policy = self._settle(reward) if model.discount < 1 else self._reach_goal(reward, batch)
        used = np.zeros(reward.shape, np.bool_)
        for actions in self._policy:
            used[np.arange(len(states)), actions] = True
        self._used: Ints = np.flatnonzero(used[: self.reachable.expanded])
        self._followed = self.reachable.chain.restricted(self._used)

    def covers(self, state: Indices, steps_left: int | None) -> bool:
        number = self.reachable.find(state)
        if number is None or steps_left is None or self.horizon is None:
            return number is not None and steps_left == self.horizon
        closed = self.reachable.expanded == len(self.reachable.states)
        return 1 <= steps_left <= self.horizon - (0 if closed else int(self.reachable.depth[number]))

    def occupancies(self, state: Indices, steps_left: int | None) -> Occupancies:
        """At a state that the solution covers."""
        number, actions = self.reachable.find(state), len(self.model.actions)
        assert number is not None
        discount, first = self.model.discount, number * actions + np.arange(actions)
        window = steps_left or plain_window(discount)
        now = self._indicator(first).toarray()
        arrival = (
            self._arrival(first) if steps_left != 1 else csr_array((actions, len(self.reachable.states)))
        )
        later, precision = self._walk(arrival, steps_left), self.scenarios.precision
        discounted, plain = add_up(now, later, discount, window, SETTLED * precision)
        blur = precision * float(discounted[0].sum()) / max(len(self.model.rewards), 1)
        ahead, repeats = self._repeats
        once = ~(repeats | (now * (arrival @ ahead) > 0).any(axis=0))
        slack, moves = blur * self.scenarios.span, kinds_of(arrival, actions)
        return Occupancies(discounted.tolist(), plain.tolist(), window, blur, slack, once.tolist(), moves)

    @cached_property
    def _repeats(self) -> tuple[Flags, Flags]:
        """(states, scenarios): which the policy can meet from there on. And those that it can meet twice."""
        actions, states = len(self.model.actions), np.arange(len(self.reachable.states))
        ahead = np.zeros((len(states), len(self.scenarios)), np.bool_)
        for row in np.unique(self._policy, axis=0):
            ahead |= self._indicator(states * actions + row).toarray() > 0
        later = ahead[:0]
        for _ in range(self.horizon or plain_window(self.model.discount)):
            before, later = later, self._followed.pull(ahead.astype(np.float64)) > 0
            if np.array_equal(before, later):
                break
            rows, scenarios = later.nonzero()
            ahead[self._used[rows] // actions, scenarios] = True
        return ahead, (later & (self._indicator(self._used).toarray() > 0)).any(axis=0)

    def _arrival(self, pairs: Ints) -> csr_array:
        """(pairs, states): where each leads."""
        arrival, *rest = self.reachable.chain.restricted(pairs).matrices
        for matrix in rest:
            arrival = arrival @ matrix
        return csr_array(arrival, copy=True)

    def _walk(self, arrival: csr_array, steps_left: int | None) -> Iterator[Visits]:
        """The visits of each later step, from the states' probabilities after each first action."""
        if steps_left == 1:
            return
        actions, expanded = len(self.model.actions), self.reachable.expanded
        states = self._visited(np.unique(arrival.indices), steps_left)
        rows = np.flatnonzero(np.isin(self._used // actions, states))
        *inner, last = self._followed.restricted(rows).matrices
        backwards = [matrix.T.tocsr() for matrix in (*inner, last[:, states])]
        moving, chosen = np.flatnonzero(states < expanded), None
        mass: Floats = np.ascontiguousarray(arrival[:, states].T.toarray())
        before = np.full_like(mass, np.inf)
        for left in range((steps_left or MAX_SWEEPS) - 2, -1, -1):
            now = states * actions + self._policy[left if steps_left else 0, states]
            if chosen is None or not np.array_equal(now, chosen):
                chosen, scenarios = now, self._indicator(now)
                places = np.searchsorted(self._used[rows], now[moving])
                step = csr_array((np.ones(len(moving)), (places, moving)), (len(rows), len(states)))
                matrices = [backwards[0] @ step, *backwards[1:]]
            drift = np.inf if steps_left else float(np.abs(mass - before).sum(axis=0).max())
            yield Visits((scenarios.T @ mass).T, drift)
            before = mass
            for matrix in matrices:
                mass = matrix @ mass
        if steps_left is None:
            raise self._unsettled()

    def _visited(self, states: Ints, steps_left: int | None) -> Ints:
        """The states to which the policy, at any of its steps, can lead from these."""
        seen = np.zeros(len(self.reachable.states), np.bool_)
        seen[states] = True
        owners, new = self._used // len(self.model.actions), seen.copy()
        for _ in range((steps_left or len(seen) + 2) - 2):
            reached = np.flatnonzero(new[owners])
            for matrix in self._followed.matrices:
                reached = np.unique(matrix[reached].indices)
            new = np.zeros_like(seen)
            new[reached] = ~seen[reached]
            if not new.any():
                break
            seen |= new
        return np.flatnonzero(seen)

    def _indicator(self, rows: Ints) -> csr_array:
        """Which scenarios hold at each of the pairs s·A + a."""
        states, actions = np.divmod(rows, len(self.model.actions))
        slots = [Slot(Role.NOW, variable) for variable in self.reachable.variables]
        columns = dict(zip(slots, self.reachable.states[states].T, strict=True)) | {ACTION: actions}
        return self.scenarios.indicators(self.model, Partial(len(rows), columns))

    def _backup(self, reward: Floats, value: Floats, time: float) -> tuple[Floats, Array]:
        future = self.reachable.chain.pull(self.model.discount * value)
        q = reward.copy()
        q.reshape(-1)[: len(future)] += future
        best = q.max(axis=1)
        actions = (q >= (best - 0.1 * self.scenarios.precision * time)[:, None]).argmax(axis=1)
        return best, actions.astype(np.min_scalar_type(q.shape[1] - 1))

    def _induce(self, reward: Floats, horizon: int) -> Array:
        """Backward induction. The first decision is read from its occupancies, so it needs no row."""
        value, time = np.zeros(len(reward)), 0.0
        policy = np.empty((horizon - 1, len(reward)), np.min_scalar_type(reward.shape[1] - 1))
        for row in policy:
            time = 1 + self.model.discount * time
            value, row[:] = self._backup(reward, value, time)
        return policy

    def _settle(self, reward: Floats) -> Array:
        """Modified policy iteration. A constant added to every value changes no choice, so it is left out."""
        discount, states = self.model.discount, np.arange(len(reward))
        value = np.zeros(len(reward))
        followed: tuple[Array, MatrixProduct] | None = None
        for _ in range(MAX_SWEEPS // SWEEPS_PER_BACKUP):
            best, actions = self._backup(reward, value, 0.0)
            if np.ptp(best - value) <= max(SETTLED * self.scenarios.precision, 4e-15 * best.max()):
                return self._backup(reward, best, 1 / (1 - discount))[1][None]
            if followed is None or not np.array_equal(actions, followed[0]):
                followed = actions, self.reachable.chain.restricted(states * reward.shape[1] + actions)
            value, earned = best - best.min(), reward[states, actions]
            for _ in range(SWEEPS_PER_BACKUP):
                value = earned + discount * followed[1].pull(value)
        raise self._unsettled()

    def _reach_goal(self, reward: Floats, batch: Partial) -> Array:
        model, scenarios, (states, actions) = self.model, self.scenarios, reward.shape
        given = sum(
            (scenarios.reward[codes] for codes in scenarios.holding(model, batch)), np.zeros(batch.size)
        )
        variables = [model.variables[variable] for variable in self.reachable.variables]
        values = goal_values(
            model.name,
            given.reshape(states, actions).T,
            lambda later: self.reachable.chain.pull(later).reshape(states, actions).T,
            lambda state: state_text(variables, self.reachable.states[state]),
        )
        return self._backup(reward, values / (scenarios.span or 1.0), LEAST_HORIZON)[1][None]

    def _unsettled(self) -> InputError:
        return InputError(
            f"{self.model.name}: values did not settle in {MAX_SWEEPS:,} sweeps at discount "
            f"{self.model.discount}; lower the discount, or give --steps-left"
        )
