"""The tables file: a zip of NumPy arrays, one of which is a JSON header. No pickle. The zip's CRCs guard it."""

import json
import math
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sip_ros.arrays import Array, Indices
from sip_ros.atomic import replacing
from sip_ros.errors import InputError
from sip_ros.model.archive import Stored
from sip_ros.solve.pomdp.walk import Pool
from sip_ros.solve.vectors.blocks import partition
from sip_ros.solve.vectors.layer import COUNT, OFFSET, PADDING, TOTAL, Layer, tight
from sip_ros.tables.game import MAX_FEATURES, Game
from sip_ros.tables.index import index_of, revealed
from sip_ros.tables.packed import Outline, Packed, Rating, Record

FORMAT = "sip_ros tables"
VERSION = 4
# Many rows of vectors are the same, so a file is compressed. Past this size, that would slow every command by seconds.
COMPRESSED_BYTES = 2**27

Arrays = Mapping[str, Array]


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
        "record": packed.record._asdict() | {"floored": packed.falls_back, "least_scale": packed.least_scale},
        "ratings": {probe: rating._asdict() for probe, rating in packed.ratings.items()},
        "levels": list(packed.levels),
        "orders": packed.game.orders,
        "needs": packed.game.needs,
        "model": packed.archived[0],
    }
    arrays: Stored = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "hidden": packed.hidden,
        **({} if packed.applies is None else {"applies": packed.applies}),
        "observed": packed.observed,
        "potential": packed.potential,
        **{f"sample/{name}": array for name, array in packed.sample._asdict().items()},
        **{f"model/{name}": array for name, array in packed.archived[1].items()},
        **{f"reasons/{name}": array for name, array in packed.reasons.items()},
        **{f"{name}/vectors": layer.data for name, layer in layers.items()},
        **{f"{name}/counts": layer.cells[:, [COUNT, TOTAL]] for name, layer in layers.items()},
    }
    is_small = sum(array.nbytes for array in arrays.values()) <= COMPRESSED_BYTES
    method = zipfile.ZIP_DEFLATED if is_small else zipfile.ZIP_STORED
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", method, compresslevel=1) as bundle:
        for name, array in arrays.items():
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: str | os.PathLike[str]) -> Packed:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as bundle:
                inflated = sum(one.file_size for one in bundle.infolist() if one.compress_type)
                _require(inflated <= 2 * COMPRESSED_BYTES, "too much of it is compressed")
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


def _array(bundle: zipfile.ZipFile, name: str) -> Array:
    with bundle.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        _require(not member.read(1), f"{name} is too long")  # reaching the end checks the CRC
    return array


def _unpack(header: Stored, arrays: Arrays) -> Packed:
    """Kernels check no index, so everything that they will use as one is checked here."""
    outline = Outline(**_tuples(header["outline"]))
    orders, needs = (tuple(map(tuple, header.get(key, ()))) for key in ("orders", "needs"))
    potential, game, applies = (
        arrays["potential"],
        Game(len(outline.hidden), orders, needs),
        arrays.get("applies"),
    )
    _require(len(needs) in (0, game.features) and game.features <= MAX_FEATURES, "bad features")
    _require(applies is None or applies.shape == arrays["hidden"].shape, "bad only_if")
    _require(
        potential.dtype == np.float64 and potential.ndim == 1 and np.isfinite(potential).all(), "bad values"
    )
    _require(bool(game.orders) or game.is_small, "too many features")
    _require(all(sorted(order) == list(range(game.features)) for order in game.orders), "bad orders")
    _require(len(game.subsets[-1]) == game.features, "features need each other")
    for name, features in (("hidden", outline.hidden), ("observed", outline.observed)):
        codes = arrays[name]
        fits = codes.dtype == np.int32 and codes.shape == (len(features), len(potential))
        _require(fits and bool(((codes >= 0) & (codes < 2**24)).all()), f"bad {name} features")
    hidden, homes = np.ascontiguousarray(arrays["hidden"]), partition(len(potential), arrays["observed"])
    index, actions = index_of(homes, revealed(homes, hidden, game)), len(outline.actions)
    record = _tuples(header["record"])
    falls_back, least_scale = record.pop("floored"), record.pop("least_scale", 1e-30)
    return Packed(
        outline=outline,
        archived=(header["model"], _folder(arrays, "model/")),
        hidden=hidden,
        applies=applies,
        observed=arrays["observed"],
        potential=potential,
        game=game,
        homes=homes,
        index=index,
        base=_layer(arrays, "base", homes.heights, actions),
        imported=_layer(arrays, "imported", homes.heights, actions) if "imported/counts" in arrays else None,
        levels={name: _layer(arrays, name, index.heights, actions, falls_back) for name in header["levels"]},
        falls_back=falls_back,
        sample=Pool(**_folder(arrays, "sample/")),
        least_scale=least_scale,
        record=Record(**record),
        ratings={probe: _rating(fields) for probe, fields in header["ratings"].items()},
        reasons=_folder(arrays, "reasons/"),
    )


def _rating(fields: Stored) -> Rating:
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


def _folder(arrays: Arrays, prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _tuples(fields: Stored) -> Stored:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
