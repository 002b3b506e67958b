"""Which engine looks each belief up, or why none can. This depends on nothing that came before."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.explain.explainer import NO_ACTION, Explainer
from sip_ros.explain.plans.live.cycle import CyclePart
from sip_ros.jit import kernel
from sip_ros.service.batch import UNDECODABLE, Batch, Kind
from sip_ros.service.belief import Belief
from sip_ros.service.codec import wire
from sip_ros.service.config import Config
from sip_ros.service.engine import Engine, Input
from sip_ros.service.instances import APART, NO_ENGINE
from sip_ros.service.learned import LearnedEngine
from sip_ros.service.plans import MOST_PLANNERS, PlansEngine
from sip_ros.service.results import UNKNOWN_ACTION
from sip_ros.service.status import NAME_LIMIT, Refused, Status


class Routed(NamedTuple):
    """By NUMBER, of the beliefs that are not plain: flat, of the right size, and for a model that is served."""

    inputs: dict[int, Input]
    refusals: dict[int, Refused]


class Routes:
    def __init__(self) -> None:
        self.engines: dict[str, Engine] = {}
        self.numbers: dict[str, int] = {}  # a name keeps its number
        self._models: list[str] = []  # the other engines are of planners that score plans

    def serve(self, explainers: Mapping[str, Explainer], config: Config) -> list[int]:
        """Return the numbers of the engines that were replaced."""
        for explainer in explainers.values():
            explainer.resolve(config.probe or None)
        gone, before = set(self._models).difference(explainers), self.engines
        self._config, self._models = config, list(explainers)
        self.engines = {name: each for name, each in before.items() if name not in gone}
        changed = [self.numbers[name] for name in gone]
        for name, explainer in explainers.items():
            if name not in before or before[name].explainer is not explainer:
                changed.append(
                    self._add(name, (LearnedEngine if explainer.remembers else Engine)(explainer, config))
                )
        for engine in self.engines.values():
            engine.retune(config)
        return changed

    def route(self, batch: Batch) -> Routed:
        """Fill in each row's ENGINE and ACTION."""
        plain = np.array(list(map(self._plain, batch.kinds)), np.int64).reshape(-1, 3)
        others = {*_route(batch.rows, plain).tolist(), *batch.unflat}
        if max(map(len, batch.names), default=0) > NAME_LIMIT:
            is_long = np.array([len(name) > NAME_LIMIT for name in batch.names])
            others.update(np.flatnonzero(is_long[batch.rows[:, wire.NAME]]).tolist())
        routed = Routed({}, {})
        for place in sorted(others):
            row = batch.rows[place]
            try:
                if batch.messages[row[wire.MESSAGE], wire.FORM] == wire.BROKEN:
                    raise Refused(Status.INVALID_BELIEF, batch.reasons.get(row[wire.MESSAGE], UNDECODABLE))
                belief = batch.unflat.get(place) or batch.belief(place)
                engine = self._admit(belief, batch.names[row[wire.NAME]])
                routed.inputs[place] = engine.input_of(belief)
                row[wire.ENGINE], row[wire.ACTION] = (
                    self._number(belief.model),
                    engine.action_index[belief.action],
                )
            except Refused as refusal:
                row[wire.ENGINE], routed.refusals[place] = NO_ENGINE, refusal.with_traceback(None)
        return routed

    def _add(self, name: str, engine: Engine) -> int:
        self.engines[name] = engine
        return self.numbers.setdefault(name, len(self.numbers))

    def _number(self, model: str) -> int:
        return APART if self.engines[model].apart else self.numbers[model]

    def _plain(self, kind: Kind) -> tuple[int, int, int]:
        """The engine, the action, and the size of a plain belief."""
        engine = self.engines.get(kind.model)
        if engine is None or not (engine.reads_flat and engine.accepts(kind.model_hash)):
            return NO_ENGINE, UNKNOWN_ACTION if kind.action else NO_ACTION, -1
        return self._number(kind.model), engine.action_index[kind.action], engine.explainer.input_size

    def _admit(self, belief: Belief, instance: str) -> Engine:
        if len(instance) > NAME_LIMIT:
            raise Refused(Status.INVALID_BELIEF, f"the instance id is longer than {NAME_LIMIT} characters")
        if belief.model not in self.engines and isinstance(belief.content, CyclePart):
            if len(self.engines) - len(self._models) >= MOST_PLANNERS:
                raise Refused(
                    Status.UNKNOWN_MODEL, f"more than {MOST_PLANNERS} planners; keep each one's name"
                )
            self._add(belief.model, PlansEngine(belief.model, self._config))
        if (engine := self.engines.get(belief.model)) is None:
            found = (
                f"no tables are loaded for {belief.model[:NAME_LIMIT]!r}"
                if belief.model
                else "no model is named"
            )
            served = (
                f"the models are {', '.join(self._models)}" if self._models else "`tables` names no folder"
            )
            raise Refused(Status.UNKNOWN_MODEL, f"{found}; {served}")
        if not engine.accepts(belief.model_hash):
            raise Refused(
                Status.WRONG_HASH,
                f"the belief has the hash {belief.model_hash[:NAME_LIMIT]}, but the tables of "
                f"{belief.model!r} have {engine.explainer.model_hash}; build them from the planner's model",
            )
        if belief.problem:
            raise Refused(Status.INVALID_BELIEF, belief.problem)
        return engine


@kernel
def _route(rows: Ints, plain: Ints) -> Ints:
    """Return the rows that are not plain."""
    others, found = np.empty(len(rows), np.int64), 0
    for k in range(len(rows)):
        row, kind = rows[k], plain[rows[k, wire.KIND]]
        row[wire.ENGINE], row[wire.ACTION], row[wire.STATUS], others[found] = kind[0], kind[1], 0, k
        found += row[wire.PROBABILITIES + 1] != kind[2]
    return others[:found]
