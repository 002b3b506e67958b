"""A learned policy as it is deployed: one ONNX file, run on one thread, with no torch."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sip_ros.arrays import Flags, Floats, Ints, Singles
from sip_ros.errors import InputError
from sip_ros.explain.explainer import NO_ACTION, Answer
from sip_ros.explain.influence.history import Influence, smoothing_of
from sip_ros.explain.influence.trajectory import place
from sip_ros.explain.influence.what_if import Outcomes, Smoothing
from sip_ros.explain.result import Columns, Explanation
from sip_ros.explain.shares import FLOOR
from sip_ros.explain.vehicle.stance import OneFeatureStance, distinct
from sip_ros.explain.words.counterfactual import if_it_knew
from sip_ros.learn.deployed import readout
from sip_ros.learn.deployed.header import DIGEST, FORMAT, VERSION, Component, Metadata, Worded, is_intact
from sip_ros.learn.deployed.history import Limits, read_history
from sip_ros.learn.deployed.readout import Outputs
from sip_ros.learn.deployed.stepped import Stepped
from sip_ros.model.factored import Feature, Model
from sip_ros.model.flat import strides
from sip_ros.tables.game import Game
from sip_ros.tables.packed import Outline
from sip_ros.tables.probe import parse_probe

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_SOFTMAX = Smoothing()


class Network:
    """It keeps no history itself: the caller holds each instance's state. It may be shared between threads."""

    remembers = True
    predictor = None

    def __init__(self, session: InferenceSession, header: Metadata) -> None:
        self._session, self.header, self._limits = session, header, Limits(header)
        self.name, self.model_hash = header.name, header.model_hash
        self.actions, self.probes = tuple(header.actions), tuple(header.scales)
        self.input_size = len(header.entries)
        hidden = tuple(Feature(one.name, tuple(one.says), (), label=one.label) for one in header.features)
        self.features = tuple(one.name for one in hidden)
        # A model with words and no tables, for the sentences.
        self.words = Model(self.name, 0, self.actions, (), hidden, (), (), (), (), (), doing=header.doing)
        sizes, game = [len(one.values) for one in hidden], Game(len(hidden))
        self.subsets = game.names(self.features)
        self._strides, self._values = np.array(strides(sizes), np.int64), max(sizes)
        outline = Outline(self.name, self.model_hash, header.discount, self.actions, self.features, ())
        self._columns = {probe: Columns.of(outline, game, probe) for probe in self.probes}

    def resolve(self, probe: str | None = None) -> str:
        """The probe's proper name. With none: `ks:3` if it was learned, or else the first that was asked for."""
        if probe is None or probe in self.header.scales:
            return probe or self.header.default
        if (wanted := str(parse_probe(probe))) not in self.probes:
            raise InputError(
                f"the learned policy {self.name!r} has no {wanted}: use {', '.join(self.probes)}, "
                f"or train it again with --probe {wanted}"
            )
        return wanted

    def start(self, count: int) -> Singles:
        """The states of instances that have had no step yet."""
        return np.zeros((count, self.header.state_size), np.float32)

    def step(
        self,
        states: Singles,
        observations: ArrayLike,
        actions: ArrayLike,
        probe: str | None = None,
        *,
        floor: float = FLOOR,
    ) -> Stepped:
        """One step of n instances: the observation that led to it, and the action chosen at it (or -1).

        A bad observation only sets its own `fault`.
        """
        seen, taken = np.asarray(observations, np.float64), np.asarray(actions, np.int64)
        if states.shape[1:] != (self.header.state_size,) or seen.shape != (
            len(states),
            self.input_size,
        ):
            raise InputError(f"give states from `start` or a step, and {self.input_size} numbers for each")
        if taken.shape != (len(states),) or (taken >= len(self.actions)).any():
            raise InputError(f"give one action per instance, as an index below {len(self.actions)}, or −1")
        name, fault = self.resolve(probe), np.asarray(self._limits.faults(seen).any(axis=1))
        outputs = self._run(states, np.where(fault[:, None], 0, seen), taken, name)
        return self._read(outputs, fault, taken, name, floor, _SOFTMAX)

    def explain(self, steps: Sequence[object], probe: str | None = None, *, floor: float = FLOOR) -> Stepped:
        """Each step of one history, from its first. A step is {"observation": […], "action": "wait"}."""
        return self._replay(*read_history(self._limits, steps), probe, floor, _SOFTMAX)

    def influence(
        self,
        steps: Sequence[object],
        probe: str | None = None,
        *,
        hindsight: bool = False,
        temperature: float = 1.0,
        epsilon: float | None = None,
    ) -> Influence:
        """The influence of information on one history, in bits."""
        if hindsight:
            raise InputError(
                "hindsight needs a model, and a learned policy has none: leave it out, or use tables"
            )
        observations, actions = read_history(self._limits, steps)
        for t in np.flatnonzero(actions < 0)[:1]:
            raise InputError(f'{place(int(t))}: it needs the "action" that was taken')
        stepped = self._replay(observations, actions, probe, FLOOR, smoothing_of(temperature, epsilon))
        shares, subsets = stepped.influence, stepped.outcomes.influence[:, 1:]
        totals = subsets.sum(axis=0)
        return Influence(
            stepped.probe,
            float(totals[-1]),
            shares.sum(axis=0),
            totals,
            shares,
            subsets,
            stepped.outcomes.discourages,
        )

    def if_it_knew(self, stepped: Stepped, row: int) -> str:
        chances, choices = stepped.outcomes.chance[row], stepped.outcomes.choice[row]
        return if_it_knew(
            self.words,
            int(stepped.taken[row]),
            stepped.opacity[row],
            chances,
            choices,
            stepped.cannot_tell[row],
        ).sentence

    def describe_fault(self, observation: ArrayLike) -> str:
        return self._limits.describe(np.asarray(observation, np.float64))

    def stance(self, observations: Floats, answer: Answer) -> OneFeatureStance:
        cautions = distinct(len(observations), len(self.actions))
        return OneFeatureStance(cautions, answer.taken, answer.outcomes.chance, answer.outcomes.choice)

    def examples(self) -> list[Floats]:
        return [np.array([entry.low for entry in self.header.entries], np.float64)] * 2

    def elaborate(self, row: Floats, found: Explanation) -> tuple[str, str]:
        return "", ""

    def warm(self) -> None:
        """Compile and load all that a step needs, so that no later one waits for it."""
        self.step(self.start(1), self.examples()[:1], [NO_ACTION])

    def _run(self, states: Singles, observations: Floats, actions: Ints, probe: str) -> list[Singles]:
        if not len(states):  # the graph cannot reshape an empty batch
            one = self._run(self.start(1), np.zeros((1, self.input_size)), np.array([-1]), probe)
            return [output[:0] for output in one]
        inputs = {
            "state": np.asarray(states, np.float32),
            "observation": observations.astype(np.float32),
            "action": np.maximum(actions, NO_ACTION),
            "heads": np.array(self.header.heads[probe], np.int64),
        }
        outputs: list[Singles] = self._session.run(None, inputs)
        if (final := self._limits.are_final(observations)).any():
            for values in outputs[1:-1]:
                values[final] = 0
        return outputs

    def _replay(
        self, observations: Floats, actions: Ints, probe: str | None, floor: float, smoothing: Smoothing
    ) -> Stepped:
        name, steps = self.resolve(probe), [[self.start(1)]]
        for observation, action in zip(observations[:, None], actions[:, None], strict=True):
            steps.append(self._run(steps[-1][0], observation, action, name))
        outputs = [np.concatenate(output) for output in zip(*steps[1:], strict=True)]
        return self._read(outputs, np.zeros(len(actions), np.bool_), actions, name, floor, smoothing)

    def _read(
        self,
        outputs: list[Singles],
        fault: Flags,
        actions: Ints,
        probe: str,
        floor: float,
        smoothing: Smoothing,
    ) -> Stepped:
        given, columns = Outputs(*outputs), self._columns[probe]
        fault = fault | ~np.isfinite(given.gains.sum(axis=(1, 2)) + given.q.sum(axis=1))
        if fault.any():
            for output in outputs:
                output[fault] = 0
        found = readout.explanation(columns, given, fault, self.header.scales[probe], floor)
        taken = np.where(actions < 0, found.action_index, actions)
        outcomes = Outcomes.blank(len(taken), columns.game, self._values)
        judged = np.where(actions == NO_ACTION, NO_ACTION, taken)
        readout.what_if(self._strides, given, found, judged, smoothing, outcomes)
        return Stepped(found, taken, outcomes, given.state, given.revealed_q[:, 0, 0].astype(np.float64))

    def __repr__(self) -> str:
        return f"<Network {self.name}: {', '.join(self.features)}; {', '.join(self.probes)}>"


def load_network(path: str | os.PathLike[str]) -> Network:
    data = Path(path).read_bytes()
    advice = "copy it again, or make one with `sip-ros train`"
    try:
        session = open_session(data)
    except ImportError:
        raise
    except Exception:  # onnxruntime's errors share no class of their own
        raise InputError(f"{path} is not a whole ONNX file: {advice}") from None
    metadata = session.get_modelmeta().custom_metadata_map
    if FORMAT not in metadata or not metadata.get(DIGEST):
        raise InputError(f"{path} is an ONNX file, but not a learned policy of sip_ros: {advice}")
    if not is_intact(data, metadata[DIGEST]):
        raise InputError(f"{path} was damaged or changed after it was written: {advice}")
    fields = json.loads(metadata[FORMAT])
    if fields["version"] > VERSION:
        raise InputError(
            f"{path} has format version {fields['version']}, from a later release: upgrade sip_ros"
        )
    fields["features"] = [Worded(*feature) for feature in fields["features"]]
    fields["entries"] = [Component(*entry) for entry in fields["entries"]]
    return Network(session, Metadata(**fields))


def open_session(data: bytes) -> InferenceSession:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
