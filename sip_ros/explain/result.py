"""What a lookup returns."""

from typing import Any, NamedTuple

import numpy as np

from sip_ros.arrays import Floats
from sip_ros.explain.value import lookup
from sip_ros.tables.packed import Packed


class Columns(NamedTuple):
    """Where the kernels put what in a row, for one probe of some tables."""

    packed: Packed
    probe: str
    shares: slice
    opacity: slice
    q: slice
    subsets: slice  # without the empty one

    @classmethod
    def of(cls, packed: Packed, probe: str) -> "Columns":
        opacity = lookup.SHARES + packed.game.features
        q = opacity + packed.game.features
        empty = q + len(packed.outline.actions)
        subsets = slice(empty + 1, empty + len(packed.game.subsets))
        return cls(packed, probe, slice(lookup.SHARES, opacity), slice(opacity, q), slice(q, empty), subsets)


def _column(column: int, doc: str) -> Any:
    return property(lambda self: self.rows[..., column][()], doc=doc)


class Explanation:
    """The answer at one belief, or at n: then every field gains a first axis of that length.

    Values are in the model's reward units. Features and actions are in the order of `Tables.features` and
    `Tables.actions`, and subsets in that of `Tables.subsets`.
    """

    __slots__ = ("_columns", "rows")

    def __init__(self, columns: Columns, rows: Floats) -> None:
        self._columns = columns
        self.rows = rows

    value = _column(lookup.VALUE, "The value of the belief, with nothing revealed.")
    ceiling = _column(lookup.CEILING, "What knowing everything, always, would add.")
    total = _column(
        lookup.TOTAL, "The value of information of all the hidden features: the sum of the shares."
    )
    error = _column(lookup.ERROR, "How far off a share may be at this belief, sampling included.")
    standard_error = _column(lookup.STANDARD_ERROR, "Of the sampling alone; zero where there was none.")
    policy_gap = _column(
        lookup.POLICY_GAP, "What an imported policy's action loses: the best Q less its own."
    )

    @property
    def probe(self) -> str:
        return self._columns.probe

    @property
    def shares(self) -> Floats:
        """Each feature's Shapley share of the total."""
        return self.rows[..., self._columns.shares]

    @property
    def opacity(self) -> Floats:
        """How brightly to draw each feature's "?", from 0 to 1."""
        return self.rows[..., self._columns.opacity]

    @property
    def cannot_tell(self) -> Any:
        """True where no "?" is drawn, but the error is too large to say that nothing is worth knowing."""
        return self.rows[..., lookup.CANNOT_TELL] != 0

    @property
    def q_error(self) -> Any:
        """Actions whose Q differ by less cannot be told apart. Unlike `error`, it stays where nothing is at stake."""
        return np.maximum(self.error, self._columns.packed.ratings["ks:1"].error)

    @property
    def q(self) -> Floats:
        return self.rows[..., self._columns.q]

    @property
    def subsets(self) -> Floats:
        """The value of information of each subset of the features."""
        return self.rows[..., self._columns.subsets]

    @property
    def action_index(self) -> Any:
        return self.rows[..., lookup.ACTION].astype(np.int64)[()]

    @property
    def action(self) -> Any:
        """The name of the policy's action."""
        return np.array(self._columns.packed.outline.actions, object)[self.action_index]

    @property
    def fault(self) -> Any:
        """Non-zero for a bad belief, whose other numbers are all zero. Only `Tables.lookup` lets one through."""
        return self.rows[..., lookup.FAULT].astype(np.int64)[()]

    @property
    def model_hash(self) -> str:
        return self._columns.packed.outline.model_hash

    def __getitem__(self, which: Any) -> "Explanation":
        """One belief of a batch, or some of them."""
        if self.rows.ndim == 1:
            raise TypeError("this is the explanation of one belief, not of a batch")
        return Explanation(self._columns, self.rows[which])

    def __repr__(self) -> str:
        if self.rows.ndim > 1:
            return f"<Explanation of {len(self.rows)} beliefs, {self.probe}>"
        shares = ", ".join(
            f"{n}={s:.4g}" for n, s in zip(self._columns.packed.outline.hidden, self.shares, strict=True)
        )
        return f"<Explanation {self.probe}: {self.action}; {shares} (±{self.error:.2g})>"
