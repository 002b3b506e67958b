"""The situations that a fleet met, from its bags.

An *encounter* lasts while one instance of the model names actions, from the first until its run is over.
"""

import os
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from sip_ros.advise.compare.situations import Encounters, Situations
from sip_ros.arrays import Floats, Ints
from sip_ros.errors import InputError
from sip_ros.model.factored import Model
from sip_ros.model.flat import flatten
from sip_ros.model.simulate import final_states
from sip_ros.offline.bag.origin import Origin, origin_of
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.feed import ANY_TOPIC
from sip_ros.offline.mining.search import find_bags
from sip_ros.offline.recorded import RecordedRows
from sip_ros.service.belief import SECOND
from sip_ros.service.config import Config, load_config

MOST = 1000  # encounters that are driven; of more, a sample
WATCHED = 5  # steps before an encounter, in which a better sensor would already have helped
_SILENCE = 10 * SECOND  # after which an instance's next belief begins a new run


@dataclass
class _Encounter:
    earlier: csr_array  # the belief `watched` steps before
    first: csr_array
    watched: int
    began: float  # seconds into its bag
    steps: int = 0


@dataclass
class _Episode:
    """Of one instance."""

    step: int
    began: int  # when that step did
    heard: int
    watching: deque[Floats] = field(default_factory=lambda: deque(maxlen=WATCHED))
    acting: _Encounter | None = None


class _Found(NamedTuple):
    """In one bag."""

    origin: Origin
    seconds: float
    encounters: list[_Encounter]
    step_seconds: list[float]  # its median, if the bag shows it


def read_encounters(
    paths: Iterable[str | os.PathLike[str]], model: Model, *, config: str | os.PathLike[str] | None = None
) -> Encounters:
    """From bags, and folders that hold them. `config` is the node's parameter file."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    reader, warnings = _Reader(model, ANY_TOPIC if config is None else load_config(config)), []
    bags, found = {bag.resolve(): bag for path in paths for bag in find_bags(Path(path))}, []
    for path in bags.values():
        try:
            with Bag(path) as bag:
                found.append(reader.read(bag))
                warnings += [f"{path}: {loss}" for loss in (*bag.losses, *bag.warnings)]
        except (InputError, OSError) as error:
            if len(bags) == 1:
                raise
            warnings.append(f"a bag was left out: {error}")
    drives: dict[str, list[_Found]] = {}
    for one in sorted(found, key=lambda one: (one.origin.is_replay, -one.seconds)):
        if not (one.origin.is_replay and one.origin.drive in drives):
            drives.setdefault(one.origin.drive, []).append(one)
    found = [one for some in drives.values() for one in some]
    met, where = [each for one in found for each in one.encounters], ", ".join(map(str, paths))
    if not reader.has_rows:
        raise (
            reader.rows.refusal(where)
            if found
            else InputError(warnings[0] if warnings else "no bag was given")
        )
    if not met or not (seconds := sum(one.seconds for one in found)):
        raise InputError(f"{where}: no instance of {model.name!r} names an action before its run is over")
    steps = np.array([each.steps for each in met], np.float64)
    chosen = np.sort(np.random.default_rng(0).permutation(len(met))[:MOST])
    sample = [met[at] for at in chosen]
    firsts, lengths = (
        csr_array(vstack([each.first for each in sample])),
        [s for one in found for s in one.step_seconds],
    )
    situations = Situations(
        csr_array(vstack([each.earlier for each in sample])),
        np.array([each.watched for each in sample], np.int64),
        reader.idle[firsts.indices[firsts.indptr[:-1]]].clip(min=0),
    )
    step_seconds = float(np.median(lengths)) if lengths else None
    if step_seconds and model.step_seconds and abs(step_seconds / model.step_seconds - 1) > 0.1:
        warnings.append(
            f"a step lasts {step_seconds:.3g} s in the bags, but the model's {model.step_seconds:g} s is used"
        )
    if not (step_seconds := model.step_seconds or step_seconds):
        raise InputError(
            f"{where}: the beliefs do not show how long a step lasts; give the model `step_seconds`"
        )
    parts = np.concatenate([_parts(one.encounters, step_seconds) for one in found])
    if parts.mean() < 0.9:
        warnings.append(
            f"about {1 / parts.mean():.1f} instances of {model.name} act at once. Each is driven alone, and they "
            "share the vehicle's time. It waits for all of them together, so it may save more"
        )
    return Encounters(situations, firsts, parts[chosen], steps, seconds, step_seconds, warnings)


def _parts(encounters: list[_Encounter], step_seconds: float) -> Floats:
    """The vehicle's time passes once, so encounters that overlap divide it. Each one's part of its own length."""
    if not encounters:
        return np.zeros(0)
    spans = np.array([(each.began, each.began + each.steps * step_seconds) for each in encounters])
    times, places = np.unique(spans.ravel(), return_inverse=True)
    acting = np.bincount(places, np.tile([1, -1], len(spans))).cumsum()
    owned = np.append(0, np.cumsum(np.diff(times) / acting[:-1].clip(min=1)))
    return np.asarray((owned[places[1::2]] - owned[places[::2]]) / (spans[:, 1] - spans[:, 0]))


class _Reader:
    def __init__(self, model: Model, config: Config) -> None:
        self.model, self.config, self.rows = model, config, RecordedRows(model)
        self.flat, self.has_rows = flatten(model), False
        self.is_final, self.idle = final_states(self.flat), _idle_actions(model)
        if not self.is_final.any():
            raise InputError(
                f"the runs of {model.name} never end, so no time can be saved; compare without bags"
            )

    def read(self, bag: Bag) -> _Found:
        found = self._read(bag, all_act=False)
        # As for the vehicle's answer: a planner that names no action at all is taken to act on every instance.
        if not found.encounters and not any(
            belief.action for _, belief in self.rows.feed(bag, self.config).beliefs()
        ):
            return self._read(bag, all_act=True)
        return found

    def _read(self, bag: Bag, all_act: bool) -> _Found:
        runs: dict[str, _Episode] = {}
        met, lengths = [], []
        for time, belief in self.rows.feed(bag, self.config).beliefs():
            name = belief.instance
            run, acts = runs.get(name), all_act or bool(belief.action)
            if run and (time - run.heard > _SILENCE or belief.step < run.step):
                run = None
            if run and 0 < belief.step == run.step and (run.acting or not acts):
                run.heard = time
                continue
            if (row := self.rows.row(belief)) is None:
                continue
            self.has_rows = True
            if run is None:
                run = runs[name] = _Episode(belief.step, time, time)
            elif 0 < belief.step == run.step:  # it names an action only now
                run.watching.pop()
            elif belief.step <= run.step + 1 and time > run.began:
                lengths.append((time - run.began) / SECOND)
            steps = max(1, belief.step - run.step) if run.acting else 1
            run.began = run.began if 0 < belief.step == run.step else time
            run.step, run.heard = belief.step, time
            if not acts or row @ self.is_final > 0.5:
                run.acting = None
                run.watching.append(row)
                continue
            if run.acting is None:
                run.acting = self._encounter(run.watching, row, (time - bag.start) / SECOND)
                met.append(run.acting)
                run.watching.clear()
            run.acting.steps += steps
        return _Found(origin_of(bag), bag.seconds, met, [float(np.median(lengths))] if lengths else [])

    def _encounter(self, watching: deque[Floats], first: Floats, began: float) -> _Encounter:
        """It is taken back through the steps at which the vehicle could have been standing as it is now."""
        state, earlier, watched = first.argmax(), first, 0
        for row in reversed(watching) if self.idle[state] >= 0 else ():
            if self.flat.observed[row.argmax()] != self.flat.observed[state]:
                break
            earlier, watched = row, watched + 1
        here = self.flat.observed == self.flat.observed[state]
        return _Encounter(csr_array((earlier * here)[None]), csr_array((first * here)[None]), watched, began)


def _idle_actions(model: Model) -> Ints:
    """Per state, the most cautious action that surely keeps the observed features as they are, or −1."""
    flat = flatten(model)
    moves = flat.transition.tocoo()
    action, state = np.divmod(moves.row, model.states)
    setting = np.unique(flat.observed, return_inverse=True)[1]
    leaves = setting[state] != setting[moves.col]
    cautions = np.array([model.caution.get(name, 0.0) for name in model.actions])
    scores = np.tile(cautions, (setting.max() + 1, 1))
    scores[setting[state[leaves]], action[leaves]] = -np.inf
    return np.asarray(np.where(np.isfinite(scores.max(axis=1)), scores.argmax(axis=1), -1)[setting], np.int64)
