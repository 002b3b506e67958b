"""The one result of every explainer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain import shares
from sip_ros.tables.game import Game
from sip_ros.tables.packed import Outline


class Columns(NamedTuple):
    """What stands where in a row, for one probe of an explainer."""

    outline: Outline
    game: Game
    probe: str
    least_q_error: float
    shares: slice
    opacity: slice
    q: slice
    subsets: slice  # without the empty one

    @classmethod
    def of(cls, outline: Outline, game: Game, probe: str, least_q_error: float = 0.0) -> "Columns":
        opacity = shares.SHARES + game.features
        q = opacity + game.features
        empty = q + len(outline.actions)
        parts = slice(shares.SHARES, opacity), slice(opacity, q), slice(q, empty)
        return cls(outline, game, probe, least_q_error, *parts, slice(empty + 1, empty + len(game.subsets)))


class _Number:
    def __init__(self, column: int, doc: str) -> None:
        self._column, self.__doc__ = column, doc

    def __get__(self, found: "Explanation | None", _: type) -> Floats:
        return self if found is None else found.rows[..., self._column][()]  # type: ignore[return-value]


class Explanation:
    """The answer at one belief, or at n: then every field gains a first axis of that length.

    Values are in reward units. Features, actions and subsets are in the explainer's order.
    """

    __slots__ = ("columns", "rows")

    def __init__(self, columns: Columns, rows: Floats) -> None:
        self.columns = columns
        self.rows = rows

    value = _Number(shares.VALUE, "The value of the belief, with nothing revealed.")
    ceiling = _Number(
        shares.CEILING, "What knowing everything, always, would add; 0 where that is not known."
    )
    total = _Number(shares.TOTAL, "The value of information of all the features: the sum of the shares.")
    error = _Number(shares.ERROR, "How far off a share may be at this belief, sampling included.")
    standard_error = _Number(shares.STANDARD_ERROR, "Of the sampling alone; zero where there was none.")
    policy_gap = _Number(
        shares.POLICY_GAP, "What an imported policy's action loses: the best Q less its own."
    )

    @property
    def probe(self) -> str:
        return self.columns.probe

    @property
    def shares(self) -> Floats:
        """Each feature's Shapley share of the total."""
        return self.rows[..., self.columns.shares]

    @property
    def opacity(self) -> Floats:
        """How brightly to draw each feature's "?", from 0 to 1."""
        return self.rows[..., self.columns.opacity]

    @property
    def cannot_tell(self) -> Flags:
        """True where no "?" is drawn, but the error is too large to say that nothing is worth knowing."""
        return np.asarray(self.rows[..., shares.CANNOT_TELL] != 0)[()]

    @property
    def q_error(self) -> Floats:
        """Actions whose Q differ by less cannot be told apart. Unlike `error`, it stays where nothing is at stake."""
        return np.maximum(self.error, self.columns.least_q_error)

    @property
    def q(self) -> Floats:
        return self.rows[..., self.columns.q]

    @property
    def subsets(self) -> Floats:
        """The value of information of each subset of the features."""
        return self.rows[..., self.columns.subsets]

    @property
    def action_index(self) -> Ints:
        return self.rows[..., shares.ACTION].astype(np.int64)[()]

    @property
    def action(self) -> NDArray[Any]:
        """The name of the policy's action."""
        return np.array(self.columns.outline.actions, object)[self.action_index]

    @property
    def fault(self) -> Ints:
        """Non-zero for a bad input, whose other numbers are all zero. `Tables.explain` lets none through."""
        return self.rows[..., shares.FAULT].astype(np.int64)[()]

    @property
    def model_hash(self) -> str:
        return self.columns.outline.model_hash

    def __getitem__(self, which: int | slice | Ints | Flags) -> "Explanation":
        """One belief of a batch, or some of them."""
        if self.rows.ndim == 1:
            raise TypeError("this is the explanation of one belief, not of a batch")
        return Explanation(self.columns, self.rows[which])

    def __repr__(self) -> str:
        if self.rows.ndim > 1:
            return f"<Explanation of {len(self.rows)} beliefs, {self.probe}>"
        named = zip(self.columns.outline.hidden, self.shares, strict=True)
        listed = ", ".join(f"{name}={share:.4g}" for name, share in named)
        return f"<Explanation {self.probe}: {self.action}; {listed} (±{self.error:.2g})>"
