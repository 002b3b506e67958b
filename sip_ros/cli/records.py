"""Explanations as the JSON objects that `explain` prints, whether tables or a learned policy made them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sip_ros.explain.result import Explanation


def records(explanation: "Explanation", fields: Sequence[str]) -> Iterator[dict[str, Any]]:
    names, game = explanation.columns.outline, explanation.columns.game
    axes = {
        "q": names.actions,
        "shares": names.hidden,
        "subsets": game.names(names.hidden),
        "opacity": names.hidden,
    }
    for values in zip(*(getattr(explanation, field).tolist() for field in fields), strict=True):
        record: dict[str, object] = {"probe": explanation.probe}
        for field, value in zip(fields, values, strict=True):
            record[field] = dict(zip(axes[field], value, strict=True)) if field in axes else value
        yield record
