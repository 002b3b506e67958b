"""Beliefs and trajectories as users type and save them."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from sip_ros.cli.belief_text import Rows, parse_text, rows_of
from sip_ros.cli.belief_text import parse_numbers as parse_numbers
from sip_ros.errors import InputError
from sip_ros.file_kinds import BAGS, kind_of

if TYPE_CHECKING:
    from sip_ros.arrays import Flags, Floats
    from sip_ros.explain.forms.named import Flattener, Local
    from sip_ros.explain.tables import Tables
    from sip_ros.model.factored import Model

_NPY = b"\x93NUMPY"


class Given(NamedTuple):
    beliefs: Floats | Sequence[Local | Floats]  # those by name are not spread over all states
    assumed: Flags  # where a joint was


def parse_belief(text: str, tables: Tables) -> Given:
    import numpy as np

    given = parse_text(text)
    assumed = tables.explain(given, "ks:1").assumed_joint
    return Given([tables.flatten(given)], np.array([assumed]))


def read_beliefs(path: str, tables: Tables) -> Given:
    """Every belief is checked before any is answered, so that a script never sees half an answer."""
    import numpy as np

    from sip_ros.explain.belief import as_beliefs, first_fault
    from sip_ros.explain.forms.named import Local

    as_row = partial(as_beliefs, packed=tables.packed)
    places, batch = _read_rows(path, tables.states, lambda: tables.model, as_row, lambda: tables.flattener)
    flat = {place: each for place, each in enumerate(batch.beliefs) if not isinstance(each, Local)}
    rows = np.array([*flat.values()]).reshape(-1, tables.states)
    if (bad := first_fault(tables.packed.homes, rows)) >= 0:
        place, belief = [*flat.items()][bad]
        raise InputError(f"{path}, {places[place]}: {tables.describe_fault(belief)}")
    return batch if len(flat) < len(places) else batch._replace(beliefs=rows)


def beliefs_to_build_on(path: Path, model: Model, config: Path | None = None) -> Floats:
    """From a bag, or from any file that `read_beliefs` takes. `config` is a parameter file for the bag."""
    import numpy as np

    from sip_ros.explain.forms.named import Flattener, Local

    def as_row(given: object) -> Floats:
        with suppress(TypeError, ValueError):
            if (row := np.asarray(given, np.float64)).shape == (model.states,):
                return row
        raise InputError(f"a belief of {model.name!r} is a list of {model.states} numbers")

    if (
        path.is_dir()
        or path.suffix.lower() in (".mcap", ".db3")
        or (path.is_file() and kind_of(path) in BAGS)
    ):
        from sip_ros.offline.feed import ANY_TOPIC
        from sip_ros.offline.recorded import recorded_beliefs
        from sip_ros.service.config import load_config

        return recorded_beliefs(path, model, config=ANY_TOPIC if config is None else load_config(config))
    flattener = cache(lambda: Flattener(model))
    rows = _read_rows(str(path), model.states, lambda: model, as_row, flattener)[1].beliefs
    return np.array([each.flat(model.states) if isinstance(each, Local) else each for each in rows])


def _read_rows(
    path: str,
    states: int,
    model: Callable[[], Model],
    as_row: Callable[[Any], Floats],
    flattener: Callable[[], Flattener],
) -> tuple[list[str], Given]:
    import numpy as np

    def names() -> tuple[str, ...]:
        return model().variables[0].values if len(model().variables) == 1 else ()

    with click.open_file(path, "rb") as file:
        data = file.read()
    places, beliefs, assumed = [], [], []
    try:
        for place, given in (
            _array_rows(data) if data.startswith(_NPY) else rows_of(text_of(data), states, names)
        ):
            try:
                row = flattener().localise(given) if isinstance(given, dict) else as_row(given)
                if isinstance(row, np.ndarray) and row.ndim != 1:
                    raise InputError("it holds a list of beliefs: put each on a line of its own")
            except (InputError, RecursionError) as error:
                raise InputError(f"{place}: {error}") from None
            places.append(place)
            beliefs.append(row)
            assumed.append(not isinstance(row, np.ndarray) and row.assumed)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, {error}") from None
    if not beliefs:
        raise InputError(f"{path} holds no belief: write one on each line, such as [0.7, 0.3] or 0.7,0.3")
    return places, Given(beliefs, np.array(assumed))


def _array_rows(data: bytes) -> Rows:
    import numpy as np

    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # damage shows as almost any error
        raise InputError(f"as a .npy file: it is not a whole array of numbers ({error})") from None
    return ((f"row {place}", row) for place, row in enumerate(np.atleast_2d(array), 1))


def text_of(data: bytes) -> str:
    """UTF-8, or UTF-16 as PowerShell and Excel save it. Other bytes can stand only in comments and headings."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise InputError("line 1: this is not text; save it as CSV or JSON in UTF-8, or with np.save")
    return text


def read_trajectory(path: str) -> Any:
    """The steps of a file like `{"steps": […]}`."""
    with click.open_file(path, "rb") as file:
        try:
            document = json.load(file)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: this is not JSON ({error.msg})") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: this is not UTF-8 JSON ({error})") from None
    if not isinstance(document, dict) or "steps" not in document:
        raise InputError(f'{path} has no "steps": write {{"steps": [{{"belief": […], "action": "…"}}, …]}}')
    return document["steps"]
