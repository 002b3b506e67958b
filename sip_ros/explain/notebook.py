"""An explanation as a DataFrame and as a plot. pandas and Matplotlib load only when they are asked for."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from sip_ros.explain.forms.keys import ASSUMED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from sip_ros.explain.result import Explanation

_BESIDE_SHARES = ("total", "error", "value", "ceiling", "cannot_tell", "assumed_joint")
_ASKED, _QUIET = "#e69f00", "#b0b7bf"


def optional(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = (error.name or module).partition(".")[0]
        raise ModuleNotFoundError(f"this needs {package}: install it with `pip install {package}`") from None


def to_frame(found: Explanation) -> DataFrame:
    opacities = {f"{name}_opacity": each for name, each in zip(found.features, found.opacity.T, strict=True)}
    others = opacities | {name: getattr(found, name) for name in _BESIDE_SHARES}
    shares = {
        f"{name}_share" if name in (*others, "action") else name: found[name] for name in found.features
    }
    columns = {"action": found.action, **shares, **others}
    return optional("pandas").DataFrame({name: np.atleast_1d(each) for name, each in columns.items()})


def plot(found: Explanation, axes: Axes | None) -> Axes:
    if axes is None:
        axes = optional("matplotlib.pyplot").subplots(figsize=(7, 3.2), layout="constrained")[1]
    names = [name.replace("$", r"\$") for name in found.features]
    quantity = f"value of knowing it ({found.probe}), in reward units"
    if found.rows.ndim == 1:
        colors = [_ASKED if opacity > 0 else _QUIET for opacity in found.opacity]
        axes.barh(names[::-1], found.shares[::-1], xerr=found.error, color=colors[::-1], capsize=3)
        title = f"Action: {found.action}".replace("$", r"\$")
        axes.set(
            xlabel=quantity, title=title + "; cannot tell what is worth knowing" * bool(found.cannot_tell)
        )
    else:
        lines = axes.plot(found.shares, marker="." if len(found) <= 50 else "")
        axes.legend(lines, names)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.set(xlabel="belief", ylabel=quantity.replace(", ", ",\n"))
    if found.assumed_joint.any():
        axes.annotate(
            ASSUMED, (1, 0), (0, -44), "axes fraction", "offset points", ha="right", fontsize="small"
        )
    axes.spines[["top", "right"]].set_visible(False)
    return axes
