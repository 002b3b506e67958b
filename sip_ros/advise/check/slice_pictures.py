"""Slices of belief space drawn as text or as an image. Both shade every feature on one scale."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sip_ros.advise.check.slices import Slice
from sip_ros.atomic import replacing

SHADES, PLAIN_SHADES = "·░▒▓█", ".:+*#"
_ROWS, _COLUMNS = 11, 21
_PER_ROW = 3


def scale_of(slices: Sequence[Slice]) -> float:
    return max(float(piece.shares.max()) for piece in slices) or 1.0


def as_text(piece: Slice, scale: float, error: float, shades: str) -> list[str]:
    """The first shade is for shares within the error; the others split the scale evenly."""
    height, width = piece.shares.shape
    rows = np.linspace(height - 1, 0, min(height, _ROWS)).round().astype(int)
    shares = piece.shares[rows][:, np.linspace(0, width - 1, _COLUMNS).round().astype(int)]
    levels = np.ceil(shares / scale * (len(shades) - 1)).clip(1, len(shades) - 1) * (shares > error)
    lines = [piece.feature + (f", when {', '.join(piece.given)}" if piece.given else "")]
    if piece.up:
        lines.append(f"P({piece.up})")
    ticks = {0: "1", _ROWS // 2: "0.5", _ROWS - 1: "0"} if piece.up else {}
    for row, cells in enumerate(levels.astype(int)):
        lines.append(f"{ticks.get(row, ''):>4} " + "".join(2 * shades[level] for level in cells))
    return [*lines, f"     0{'0.5':^{2 * _COLUMNS - 2}}1  P({piece.along})"]


def save_image(slices: Sequence[Slice], title: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    columns = min(len(slices), _PER_ROW)
    rows, scale = math.ceil(len(slices) / columns), scale_of(slices)
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(3.9 * columns + 1.2, 3.9 * rows + 0.4), layout="constrained")
        figure.suptitle(title, wrap=True)
        panels = [figure.add_subplot(rows, columns, 1 + at) for at in range(len(slices))]
        for axes, piece in zip(panels, slices, strict=True):
            whole = ", ".join(part.replace(" ", "\xa0") for part in piece.given)  # lines break between parts
            given = textwrap.fill(f"when {whole}", 44, max_lines=3) if whole else ""
            axes.set_title(f"{piece.feature}\n{given}".strip(), fontsize=10)
            axes.set(xlabel=f"P({piece.along})", xlim=(0, 1))
            chances = [np.linspace(0, 1, count) for count in piece.shares.shape]
            if piece.up:
                mesh = axes.pcolormesh(
                    *chances[::-1], piece.shares, vmin=0, vmax=scale, cmap="Blues", shading="gouraud"
                )
                axes.set(ylabel=f"P({piece.up})", ylim=(0, 1))
            else:
                axes.fill_between(chances[1], piece.shares[0], alpha=0.8)
                axes.set(ylabel="share, in reward units", ylim=(0, 1.05 * scale))
        if any(piece.up for piece in slices):
            figure.colorbar(mesh, ax=panels, label="share, in reward units")
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower(), dpi=130)
