"""The losses of Meta-CDQL on one batch: eq. 9, the regularisers (eqs. 10 to 12), and the generator's."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot, smooth_l1_loss

from sip_ros.learn.modules.encoder import Evidence, by_tick, filtered, floored, pushed
from sip_ros.learn.modules.given import GivenPolicy
from sip_ros.learn.modules.meta import GAIN_UNIT, Meta, expected_value, weighed
from sip_ros.learn.modules.stages import GIVEN
from sip_ros.learn.trainer.replay import Steps

_EVERY = 7  # the given Q-function may be costly, so it is asked about one step in this many
_NEAR_TIE = 0.01


class Encoded(NamedTuple):
    inputs: Tensor
    context: Tensor
    evidence: Evidence
    moves: Tensor
    belief: Tensor  # before this step's reveal


class Minibatch:
    """Steps as (members, time·rows, …)."""

    def __init__(self, steps: Steps) -> None:
        self.ticks, self.rows = steps["first"].shape[1:]
        self._steps = {name: field.flatten(1, 2) for name, field in steps.items()}
        self.followed = ~self["last"]  # by its next step, in this batch
        self.followed[:, -self.rows :] = False

    def __getitem__(self, name: str) -> Tensor:
        return self._steps[name]

    def later(self, rows: Tensor) -> Tensor:
        return rows.roll(-self.rows, 1)

    def earlier(self, rows: Tensor) -> Tensor:
        return rows.roll(self.rows, 1)


def losses(
    meta: Meta, given: GivenPolicy, steps: Steps, discount: float, rng: torch.Generator
) -> dict[str, Tensor]:
    """Each is a mean over the members."""
    batch = Minibatch(steps)
    encoded = _encode(meta, batch)
    surprise, live = _generate(meta, batch, encoded)
    situation = meta.situation(encoded.context, encoded.belief)
    plain = meta.plain(situation)

    def drawn(options: Tensor) -> Tensor:
        return options[torch.randint(len(options), plain.shape[:2], generator=rng, device=plain.device)]

    # A step can stand for any probe, so long as it reveals all that the action taken there depended on.
    subset = drawn(torch.arange(1, len(meta.masks), device=plain.device))
    subset, stage = (
        torch.where(batch["subset"] > 0, batch["subset"], subset),
        drawn(torch.unique(meta.head)[1:]),
    )
    if meta.myopic_probes:
        stage[:, ::_EVERY] = GIVEN
    revealed = meta.reveal(encoded.belief, subset, batch["hidden"])
    gain = weighed(meta.gain(meta.gain_in(situation.detach()), subset, stage), revealed)

    with torch.no_grad():
        plain_onward, gain_onward = _onward(meta, batch, encoded, revealed, subset, stage)
    action, terminal = batch["action"][..., None], batch["terminal"]
    returns = plain.flatten(2).gather(2, action * meta.joint + batch["hidden"][..., None])[..., 0]
    plain_errors = (returns - batch["reward"] / meta.unit - discount * plain_onward).square() * batch.followed
    gain_errors = (gain.gather(2, action)[..., 0] - discount * gain_onward).square()
    gain_errors = gain_errors * (batch.followed & (stage != GIVEN)) + gain.square().mean(2) * terminal
    if meta.myopic_probes:
        with torch.no_grad():
            states = meta.represent(_few(encoded.inputs), _few(revealed))
            wanted = _given_q(meta, given, states) - weighed(_few(plain), _few(revealed))
        gain_errors[:, ::_EVERY] += (_few(gain) - wanted).square().mean(2) * ~_few(terminal)
    return {
        "q": (plain_errors + plain.square().mean((2, 3)) * terminal).mean(),
        "gain": gain_errors.mean() / GAIN_UNIT**2,
        "generator": surprise,
        **_regularisers(meta, given, batch, encoded._replace(belief=live), plain),
    }


def _encode(meta: Meta, batch: Minibatch) -> Encoded:
    inputs, first = meta.inputs(batch["observation"]), batch["first"][..., None].float()
    before = batch.earlier(torch.cat((inputs, one_hot(batch["action"], meta.shape.actions)), 2))
    memory = inputs.new_zeros(len(inputs), batch.rows, meta.shape.width)
    context, _ = meta.encoder.remember(inputs, before, first, memory, batch.ticks)
    evidence, moves = meta.encoder.evidence(context, first), meta.encoder.moves()
    with torch.no_grad():
        # The filter ignores a belief's scale, so a reveal is a factor on the next step's evidence.
        leaving = evidence.leaving * batch.earlier(meta.same(batch["subset"], batch["hidden"]))[:, :, None]
        beliefs = [inputs.new_ones(len(inputs), batch.rows, meta.joint)]
        for tick in zip(*(by_tick(part, batch.ticks) for part in (leaving, *evidence[1:])), strict=True):
            beliefs.append(filtered(beliefs[-1], Evidence(*tick), moves))
    return Encoded(inputs, context, evidence, moves, torch.cat(beliefs[1:], 1))


def _generate(meta: Meta, batch: Minibatch, encoded: Encoded) -> tuple[Tensor, Tensor]:
    """−log P(the last hidden values and these | history), and the beliefs with their last step's gradient.

    Scoring the pair teaches the filter with no gradient through time.
    """
    hidden, (leaving, arriving, first) = batch["hidden"], encoded.evidence
    prior, source = batch.earlier(meta.reveal(encoded.belief, batch["subset"], hidden)), batch.earlier(hidden)
    kernels = leaving.shape[2]
    left = leaving.gather(3, source[..., None, None].expand(-1, -1, kernels, 1))[..., 0]
    entries = (source * meta.joint + hidden)[:, None].expand(-1, kernels, -1)
    moved = encoded.moves.view(len(hidden), kernels, -1).gather(2, entries).transpose(1, 2)
    chance = (left * moved).sum(2, keepdim=True) * prior.gather(2, source[..., None])
    chance = (chance * (1 - first) + first) * arriving.gather(2, hidden[..., None])
    weights = pushed(prior, encoded.evidence, encoded.moves)
    return (weights.sum(2, keepdim=True).log() - (chance + 1e-35).log()).mean(), floored(weights)


def _onward(
    meta: Meta, batch: Minibatch, encoded: Encoded, revealed: Tensor, subset: Tensor, stage: Tensor
) -> tuple[Tensor, Tensor]:
    """Eq. 9's value of the next step: for `plain`, given the true hidden values; and for `gain`.

    The second is eq. 9 with the probe less eq. 9 without it. The reward cancels, and with it most of the noise.
    """
    evidence = Evidence(*map(batch.later, encoded.evidence))
    context, going = batch.later(encoded.context), ~batch.later(batch["terminal"])
    certain = one_hot(batch["hidden"], meta.joint).float()
    unprobed, probed, informed = (
        filtered(belief, evidence, encoded.moves) for belief in (encoded.belief, revealed, certain)
    )
    vectors = meta.plain(meta.situation(context, unprobed))
    best = weighed(vectors, unprobed).max(2)[1]
    chosen = vectors.gather(2, best[..., None, None].expand(-1, -1, 1, meta.joint))[:, :, 0]

    situation = meta.situation(context, probed)
    vectors = meta.plain(situation)
    again = expected_value(*meta.probed(situation, vectors, probed, subset, meta.onward[stage]))
    value = torch.lerp(weighed(vectors, probed).amax(2), again, meta.stay[stage])
    return (chosen * informed).sum(2) * going, (value - (chosen * probed).sum(2)) * going


def _regularisers(
    meta: Meta, given: GivenPolicy, batch: Minibatch, encoded: Encoded, plain: Tensor
) -> dict[str, Tensor]:
    def mean(errors: Tensor, counted: Tensor) -> Tensor:
        return (errors.mean(2) * counted).sum() / counted.sum().clamp(min=1)

    counted = batch["unprobed"] & ~batch["terminal"]
    wanted, state = batch["given_q"] / meta.unit, batch["given_state"]
    copied = meta.copied(meta.situation(encoded.context, encoded.belief)) - wanted
    # Squared error spends the network on the hopeless actions. This is each lead's error, relative to the lead.
    top, best = wanted.max(2, keepdim=True)
    leads = (copied - copied.gather(2, best)) / (top - wanted + _NEAR_TIE)
    represented = meta.represent(encoded.inputs, encoded.belief)
    variance = _few(state).flatten(0, 1).var(0).mean().clamp(min=1e-9)
    return {
        "qd": mean((weighed(plain, encoded.belief) - wanted).square() + copied.square(), counted),
        "order": mean(smooth_l1_loss(leads, torch.zeros_like(leads), reduction="none", beta=0.2), counted),
        "rd": mean((represented - state).square(), counted) / variance,
        "rd2": mean((_given_q(meta, given, _few(represented)) - _few(wanted)).square(), _few(counted)),
    }


def _few(rows: Tensor) -> Tensor:
    return rows[:, ::_EVERY]


def _given_q(meta: Meta, given: GivenPolicy, states: Tensor) -> Tensor:
    return given.q(states.flatten(0, 1)).reshape(*states.shape[:2], -1) / meta.unit
