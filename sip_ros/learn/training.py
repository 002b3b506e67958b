"""A whole run: a policy if none is given, then Meta-CDQL, then the ONNX file; with checkpoints throughout."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.explain.value.probed import opacity_scale
from sip_ros.learn import checkpoint
from sip_ros.learn.environments.coding import Coding, survey
from sip_ros.learn.environments.contract import Checked, Maker
from sip_ros.learn.modules.given import CheckedPolicy, GivenPolicy
from sip_ros.learn.modules.meta import Architecture, Meta
from sip_ros.learn.modules.recurrent import PolicyLearner, RecurrentPolicy
from sip_ros.learn.network import Network, open_session
from sip_ros.learn.settings import CurvePoint, Saved, Settings
from sip_ros.learn.trainer.descent import Descent, Learner
from sip_ros.learn.trainer.export import header_of, traced, with_header
from sip_ros.learn.trainer.meta_learner import MetaLearner
from sip_ros.learn.trainer.trial import drive, faithfulness, follow
from sip_ros.model.archive import model_hash

SAVE_EVERY = 2.0  # seconds
TRIAL = 256  # episodes; fewer where a step is costly
_TRIAL_CELLS = 2**18
_SURVEY, _POLICY, _META, _TRIAL = range(4)


class Trained(NamedTuple):
    """Measured on episodes that training did not use."""

    faithful: float  # how often the network, with nothing revealed, picks the given policy's action
    constant: float  # how often the best constant guess does
    policy_return: float
    scales: dict[str, float]
    errors: dict[str, float]  # per probe: the mean of `error`


class Training:
    """`make` gives the environment. With no `policy`, a recurrent Q-network is trained first."""

    def __init__(
        self,
        make: Maker,
        output: str | os.PathLike[str],
        policy: GivenPolicy | None = None,
        settings: Settings | None = None,
        *,
        resume: bool = False,
        device: str | None = None,
    ) -> None:
        self.output, self.settings = Path(output), settings or Settings()
        self.checkpoint = self.output.with_suffix(checkpoint.SUFFIX)
        self.device, self.envs, self.policy = _device(device), Checked(make), policy
        task = self.envs.task
        self._shape = {
            "environment": task.name,
            "model": "" if task.model is None else model_hash(task.model),
            "features": {name: str(space) for name, space in task.features.items()},
            "observations": str(self.envs.space),
            "actions": len(self.envs.actions),
            "discount": float(task.discount),
            "policy's size": None if policy is None else int(self._checked(policy).size),
            **{name: getattr(self.settings, name) for name in ("probes", "members", "width", "ties")},
        }
        saved = self._resumed() if resume else {}
        self.coding = Coding(**saved["coding"]) if saved else survey(self.envs, self._seed(_SURVEY))
        self.curve: list[CurvePoint] = saved.get("curve", [])
        self._phases: Saved = saved.get("phases", {})
        self._kept = self.curve[-1] if self.curve else None

    def run(self, progress: Callable[[CurvePoint, float], None] = lambda *_: None) -> Trained:
        """`progress` is told each point of the curves, and how much of its phase is done."""
        try:
            if self.policy is None:
                self.policy = self._train_policy(progress)
            given = self._checked(self.policy)
            return self._export(given, self._train_meta(given, progress))
        except InputError as error:
            if self._kept is None:
                raise
            kept = "{} holds the last good state, at {phase} update {update}".format(
                self.checkpoint, **self._kept
            )
            raise type(error)(f"{error}. {kept}; --resume goes on from there") from error.__cause__
        finally:
            self.envs.envs.close()

    def _train_policy(self, progress: Callable[[CurvePoint, float], None]) -> RecurrentPolicy:
        with torch.random.fork_rng([]):
            torch.manual_seed(self._seed(_POLICY))
            policy = RecurrentPolicy(self.coding, len(self.envs.actions), self.settings.width).to(self.device)
        learner = PolicyLearner(self.envs, self.coding, policy, self.settings, self._seed(_POLICY))
        # Once Meta-CDQL has begun, the policy that it explains must stay as it is.
        self._fit("policy", learner, 0 if "meta" in self._phases else self.settings.policy_updates, progress)
        return policy

    def _train_meta(self, given: CheckedPolicy, progress: Callable[[CurvePoint, float], None]) -> MetaLearner:
        settings, tied = self.settings, self.settings.ties[0] > 0
        shape = Architecture(
            self.coding, given.actions, given.size, settings.probes, settings.members, settings.width, tied
        )
        with torch.random.fork_rng([]):
            torch.manual_seed(self._seed(_META))
            meta = Meta(shape).to(self.device)
        learner = MetaLearner(self.envs, given, meta, settings, self._seed(_META))
        self._fit("meta", learner, settings.updates, progress)
        if not learner.replay.steps:  # resumed after its last update
            learner.refresh(1.0)
        return learner

    def _fit(
        self, phase: str, learner: Learner, updates: int, progress: Callable[[CurvePoint, float], None]
    ) -> None:
        descent, saved_at = Descent(learner, updates, self.settings.rate), -np.inf
        if phase in self._phases:
            descent.restore(self._phases[phase])
        for measured in descent.rounds():
            self.curve.append({"phase": phase, **measured})
            if time.monotonic() - saved_at > SAVE_EVERY or descent.update == updates:
                self._phases[phase] = descent.state()
                contents = {"shape": self._shape, "coding": asdict(self.coding), "phases": self._phases}
                finished = phase == "meta" and descent.update == updates
                checkpoint.write(self.checkpoint, {**contents, "curve": self.curve, "finished": finished})
                self._kept, saved_at = self.curve[-1], time.monotonic()
            progress(self.curve[-1], descent.update / updates)

    def _export(self, given: CheckedPolicy, learner: MetaLearner) -> Trained:
        graph, seen = traced(learner.meta), learner.replay.steps["observation"].cpu().numpy()
        header = header_of(self.envs, learner.meta, seen)
        network = Network(open_session(graph), header)
        episodes = min(TRIAL, max(16, _TRIAL_CELLS // learner.meta.blocks.numel()))
        histories = drive(self.envs, given, episodes, self._seed(_TRIAL))
        scales, errors = {}, {}
        for probe in network.probes:
            actions, shares, error = follow(network, histories, probe, "action_index", "shares", "error")
            counted = histories.deciding if histories.deciding.any() else histories.live
            errors[probe] = float(error[counted].mean())
            scales[probe] = opacity_scale(shares[counted].max(axis=1), error[counted], 3 * error[counted])
        with replacing(self.output) as draft:
            draft.write_bytes(with_header(graph, header._replace(scales=scales)))
        earned = float((histories.rewards * histories.live).sum(axis=0).mean())
        return Trained(*faithfulness(histories, actions), earned, scales, errors)

    def _resumed(self) -> Saved:
        if not self.checkpoint.exists():
            raise InputError(
                f"{self.checkpoint} does not exist, so there is nothing to resume; leave --resume out"
            )
        saved = checkpoint.read(self.checkpoint)
        for name, now in self._shape.items():
            if (then := saved["shape"][name]) != now:
                raise InputError(
                    f"{self.checkpoint} is of another run: its {name} was {then!r}, not {now!r}; "
                    "resume with the same command, or choose another output"
                )
        return saved

    def _checked(self, policy: GivenPolicy) -> CheckedPolicy:
        return CheckedPolicy(policy, len(self.envs.actions), self.device)

    def _seed(self, purpose: int) -> int:
        """It differs after each resumption, so that no episode is played twice."""
        played = len(self.curve) if purpose in (_POLICY, _META) else 0
        return int(np.random.SeedSequence([self.settings.seed, purpose, played]).generate_state(1)[0] >> 1)


def _device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError):
        raise InputError(
            f"torch cannot use the device {name!r} here; use cpu, or leave --device out"
        ) from None
    return device


def use_one_thread() -> None:
    """For a process of our own. The matrices are too small to gain from threads, and denormals are slow."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
