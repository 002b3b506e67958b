"""The tables file: a zip of NumPy arrays, one of which is a JSON header. No pickle. The zip's CRCs guard it."""

import json
import math
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Indices
from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.layer import COUNT, OFFSET, PADDING, TOTAL, Layer, tight
from sip_ros.tables.game import MAX_EXACT, Game
from sip_ros.tables.packed import Outline, Packed, Rating, Record

FORMAT = "sip_ros tables"
VERSION = 2

Arrays = Mapping[str, NDArray[Any]]


def write(packed: Packed, path: str | os.PathLike[str]) -> None:
    layers = {
        "base": packed.base,
        **({"imported": packed.imported} if packed.imported else {}),
        **packed.levels,
    }
    header = {
        "format": FORMAT,
        "version": VERSION,
        "outline": packed.outline._asdict(),
        "record": packed.record._asdict(),
        "ratings": {probe: rating._asdict() for probe, rating in packed.ratings.items()},
        "levels": list(packed.levels),
        "orders": packed.game.orders,
        "model": packed.archived[0],
    }
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "hidden": packed.hidden,
        "observed": packed.observed,
        "potential": packed.potential,
        **{f"sample/{name}": array for name, array in packed.sample._asdict().items()},
        **{f"model/{name}": array for name, array in packed.archived[1].items()},
        **{f"reasons/{name}": array for name, array in packed.reasons.items()},
        **{f"{name}/vectors": layer.data for name, layer in layers.items()},
        **{f"{name}/counts": layer.cells[:, [COUNT, TOTAL]] for name, layer in layers.items()},
    }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read(path: str | os.PathLike[str]) -> Packed:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as bundle:
                arrays = {
                    Path(name).with_suffix("").as_posix(): _array(bundle, name) for name in bundle.namelist()
                }
            header = json.loads(arrays["header"].tobytes())
            _require(header["format"] == FORMAT, "its header names another format")
            if header["version"] <= VERSION:
                return _unpack(header, arrays)
        except Exception as error:  # damage shows as almost any error, from zipfile, NumPy or json
            raise InputError(
                f"{path} is not a whole tables file ({str(error) or type(error).__name__}): "
                "copy it again, or make one with `sip-ros build MODEL -o FILE`"
            ) from None
    raise InputError(f"{path} has format version {header['version']}, from a later release: upgrade sip_ros")


def _array(bundle: zipfile.ZipFile, name: str) -> NDArray[Any]:
    _require(bundle.getinfo(name).compress_type == zipfile.ZIP_STORED, "it is compressed")
    with bundle.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        _require(not member.read(1), f"{name} is too long")  # reaching the end checks the CRC
    return array


def _unpack(header: dict[str, Any], arrays: Arrays) -> Packed:
    """Kernels check no index, so everything that they will use as one is checked here."""
    outline = Outline(**_tuples(header["outline"]))
    potential, game = arrays["potential"], Game(len(outline.hidden), tuple(map(tuple, header["orders"])))
    _require(
        potential.dtype == np.float64 and potential.ndim == 1 and np.isfinite(potential).all(), "bad values"
    )
    _require(bool(game.orders) or game.features <= MAX_EXACT, "too many features")
    _require(all(sorted(order) == list(range(game.features)) for order in game.orders), "bad orders")
    for name, features in (("hidden", outline.hidden), ("observed", outline.observed)):
        codes = arrays[name]
        fits = codes.dtype == np.int32 and codes.shape == (len(features), len(potential))
        _require(fits and bool(((codes >= 0) & (codes < 2**24)).all()), f"bad {name} features")
    empty = Layer(np.zeros(0, np.float32), np.zeros((0, 4), np.int32))
    levels: dict[str, Layer] = {}
    packed = Packed(
        outline,
        Record(**_tuples(header["record"])),
        (header["model"], _folder(arrays, "model/")),
        np.ascontiguousarray(arrays["hidden"]),
        arrays["observed"],
        potential,
        game,
        empty,
        None,
        levels,
        Pool(**_folder(arrays, "sample/")),
        {probe: _rating(fields) for probe, fields in header["ratings"].items()},
        _folder(arrays, "reasons/"),
    )
    heights, actions = packed.homes.heights, len(outline.actions)
    imported = _layer(arrays, "imported", heights, actions) if "imported/counts" in arrays else None
    packed = packed.but(base=_layer(arrays, "base", heights, actions), imported=imported)
    levels.update(
        {
            probe: _layer(arrays, probe, packed.index.heights, actions, packed.record.floored)
            for probe in header["levels"]
        }
    )
    return packed


def _rating(fields: dict[str, Any]) -> Rating:
    """Where no share exceeded its one error, format 1 took ten errors as the scale. Such a scale is set again."""
    rating = Rating(**fields)
    is_made_up = rating.slope is None and math.isclose(rating.scale, 10 * rating.error, rel_tol=1e-6)
    return rating._replace(scale=0.0) if is_made_up else rating


def _layer(arrays: Arrays, name: str, heights: Indices, actions: int, sparse: bool = False) -> Layer:
    data, (counts, totals) = arrays[f"{name}/vectors"], arrays[f"{name}/counts"].astype(np.int64).T
    _require(
        bool(((counts >= 1 - sparse) & (counts <= totals) & (totals < 2**31)).all()), f"bad counts for {name}"
    )
    size = int((1 + heights) @ totals) + PADDING
    _require(data.dtype == np.float32 and data.shape == (size,) and size < 2**31, f"bad size for {name}")
    layer = tight(data, 1 + heights, counts, totals)
    labels = data[
        np.repeat(layer.cells[:, OFFSET] - (np.cumsum(totals) - totals), totals) + np.arange(totals.sum())
    ]
    _require(
        labels.min(initial=0) >= 0 and labels.max(initial=0) < actions and np.isfinite(data.sum()),
        f"bad vectors for {name}",
    )
    return layer


def _folder(arrays: Arrays, prefix: str) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
