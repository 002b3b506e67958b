"""Writing any model as POMDPX."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Floats
from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.model.factored import Factor, Model, RewardTerm, Role, Slot
from sip_ros.model.formats.pomdpx.form import (
    ACTION,
    appl_reads,
    merged,
    single_outputs,
    with_revealing_sensors,
)
from sip_ros.model.mixed import split_variables

_READABLE_ENTRIES = 4096  # past it, an entry lists several rows
_ZEROS_PER_NUMBER = 16  # past it, naming each non-zero cell is shorter than listing the rows


def write_pomdpx(model: Model, path: str | os.PathLike[str], *, keep_variables: bool = False) -> bool:
    """Write a file that APPL can solve, and return whether that meant merging the variables.

    With `keep_variables` they are never merged: `read_pomdpx` then always finds them, but APPL may refuse.
    Either way, APPL's policy for the file fits `model`.
    """
    if model.discount == 1:
        raise InputError(
            f"{model.name} has a discount of 1, and APPL needs one below 1; pass --discount 0.95"
        )
    model = with_revealing_sensors(model)
    merging = not (keep_variables or appl_reads(model))
    if merging:
        model = merged(model)
    if not model.rewards:
        model = replace(model, rewards=(RewardTerm("reward", (), np.zeros(1)),))
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _Writer(model).lines())
    return merging


def _words(names: Iterable[str], reserved: Iterable[str]) -> list[str]:
    """Each name as one distinct word of XML."""
    taken, words = set(reserved), []
    for name in names:
        word = re.sub(r"[\s\x00-\x1f\ud800-\udfff\ufffe\uffff]", "_", name)
        while word in taken:
            word += "_"
        taken.add(word)
        words.append(escape(word, {'"': "&quot;"}))
    return words


def _numbers(values: Floats) -> list[str]:
    """Exact and short. Tables repeat a few values, so each is formatted once."""
    distinct, which = np.unique(values, return_inverse=True)
    words = np.array([repr(value + 0.0).removesuffix(".0") for value in distinct.tolist()], object)
    return list(words[which.ravel()])


class _Writer:
    def __init__(self, model: Model) -> None:
        self._model = model
        wanted = {
            Slot(role, at): f"{variable.name}_{step}"
            for at, variable in enumerate(model.variables)
            for step, role in enumerate((Role.NOW, Role.NEXT))
        }
        wanted |= {Slot(Role.SENSOR, at): sensor.name for at, sensor in enumerate(model.sensors)}
        wanted[ACTION] = "action"
        names = _words([*wanted.values(), *(term.name for term in model.rewards)], ["null"])
        self._names, self._terms = dict(zip(wanted, names, strict=False)), names[len(wanted) :]
        self._values = {slot: _words(model.values(slot), "*-") for slot in wanted}

    def lines(self) -> Iterator[str]:
        model = self._model
        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield f'<pomdpx version="1.0" id="{_words([model.name], [])[0]}">'
        yield f"<Discount>{model.discount!r}</Discount>"
        yield from self._variables()
        sections = {
            "InitialStateBelief": model.start,
            "StateTransitionFunction": model.transitions,
            "ObsFunction": model.readings,
        }
        for tag, factors in sections.items():
            if factors:
                yield f"<{tag}>"
                for factor in factors:
                    for single in single_outputs(model, factor):
                        yield from self._factor(single)
                yield f"</{tag}>"
        yield "<RewardFunction>"
        for name, term in zip(self._terms, model.rewards, strict=True):
            entries = self._listed(term.parents, term.values, 0)
            yield from self._function("Func", name, term.parents, "ValueTable", entries)
        yield "</RewardFunction>"
        yield "</pomdpx>"

    def _variables(self) -> Iterator[str]:
        observed, names = split_variables(self._model).observed, self._names
        yield "<Variable>"
        for slot, values in self._values.items():
            listing = f"<ValueEnum>{' '.join(values)}</ValueEnum>"
            if slot.role == Role.NOW:
                both = f'vnamePrev="{names[slot]}" vnameCurr="{names[Slot(Role.NEXT, slot.position)]}"'
                seen = "true" if slot.position in observed else "false"
                yield f'  <StateVar {both} fullyObs="{seen}">{listing}</StateVar>'
            elif slot.role != Role.NEXT:
                tag = "ActionVar" if slot == ACTION else "ObsVar"
                yield f'  <{tag} vname="{names[slot]}">{listing}</{tag}>'
        yield from (f'  <RewardVar vname="{name}"/>' for name in self._terms)
        yield "</Variable>"

    def _factor(self, factor: Factor) -> Iterator[str]:
        table, slots = factor.table, factor.parents + factor.outputs
        if math.prod(table.shape) <= _ZEROS_PER_NUMBER * table.nnz or not factor.parents:
            dense = table.toarray()
            dense[np.diff(table.indptr) == 0, 0] = 1
            entries = self._listed(slots, dense.ravel(), 1)
        else:
            entries = self._cells(slots, table)
        output = factor.outputs[0]
        name, initial = self._names[output], output.role == Role.NOW
        return self._function("CondProb", name, factor.parents, "ProbTable", entries, initial)

    def _function(
        self,
        tag: str,
        name: str,
        parents: tuple[Slot, ...],
        table: str,
        entries: Iterable[tuple[str, str]],
        initial: bool = False,
    ) -> Iterator[str]:
        # APPL needs the action among the parents of every table but the start's.
        extra = not initial and ACTION not in parents
        names = " ".join(self._names[slot] for slot in ((ACTION, *parents) if extra else parents))
        yield f"  <{tag}>\n    <Var>{name}</Var>\n    <Parent>{names or 'null'}</Parent>"
        yield '    <Parameter type="TBL">'
        opening = "      <Entry><Instance>" + ("* " if extra else "")
        for instance, numbers in entries:
            yield f"{opening}{instance}</Instance><{table}>{numbers}</{table}></Entry>"
        yield f"    </Parameter>\n  </{tag}>"

    def _listed(self, slots: tuple[Slot, ...], values: Floats, dashes: int) -> Iterator[tuple[str, str]]:
        named = len(slots) - dashes
        while math.prod(self._model.shape(slots[:named])) > _READABLE_ENTRIES:
            named -= 1
        words, width = _numbers(values), math.prod(self._model.shape(slots[named:]))
        for row, case in enumerate(itertools.product(*(self._values[slot] for slot in slots[:named]))):
            instance = " ".join([*case, *"-" * (len(slots) - named)])
            yield instance, " ".join(words[row * width : (row + 1) * width])

    def _cells(self, slots: tuple[Slot, ...], table: csr_array) -> Iterator[tuple[str, str]]:
        outcomes, words = self._values[slots[-1]], _numbers(table.data)
        starts, columns = table.indptr.tolist(), table.indices.tolist()
        # Rows that cannot happen must still be distributions: they take the first value. One default
        # serves them all, except in the start belief, where APPL adds entries up and overrides none.
        padded = not np.diff(table.indptr).all() and slots[-1].role != Role.NOW
        if padded:
            yield "* " * (len(slots) - 1) + outcomes[0], "1"
        for row, case in enumerate(itertools.product(*(self._values[slot] for slot in slots[:-1]))):
            if starts[row] < starts[row + 1]:
                parents = " ".join(case)
                if padded and columns[starts[row]]:
                    yield f"{parents} {outcomes[0]}", "0"
                for entry in range(starts[row], starts[row + 1]):
                    yield f"{parents} {outcomes[columns[entry]]}", words[entry]
            elif not padded:
                yield " ".join([*case, outcomes[0]]), "1"
