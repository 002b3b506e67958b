"""The one result of every explainer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.explain import notebook, shares
from sip_ros.model.wording import choices
from sip_ros.tables.game import Game
from sip_ros.tables.packed import Outline

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_LISTED = 6  # shares in a repr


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

    __slots__ = ("_assumed", "columns", "rows")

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
    def assumed_joint(self) -> Flags:
        """True where the belief came as marginals, or left a feature out, so that a joint had to be assumed."""
        return getattr(self, "_assumed", np.zeros(self.rows.shape[:-1], np.bool_))[()]

    @assumed_joint.setter
    def assumed_joint(self, assumed: Flags) -> None:
        self._assumed = np.asarray(assumed)

    @property
    def probe(self) -> str:
        return self.columns.probe

    @property
    def features(self) -> tuple[str, ...]:
        return self.columns.outline.hidden

    @property
    def actions(self) -> tuple[str, ...]:
        return self.columns.outline.actions

    @property
    def shares_by_name(self) -> dict[str, Floats]:
        return dict(
            zip(self.features, self.shares.T if self.rows.ndim > 1 else self.shares.tolist(), strict=True)
        )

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

    def to_frame(self) -> "DataFrame":
        """A row for each belief: the action, each feature's share under its name, and the other numbers."""
        return notebook.to_frame(self)

    def plot(self, axes: "Axes | None" = None) -> "Axes":
        """The shares: as bars for one belief, and as lines over many."""
        return notebook.plot(self, axes)

    def __len__(self) -> int:
        """The number of beliefs."""
        return len(self.rows) if self.rows.ndim > 1 else 1

    def __iter__(self) -> Iterator["Explanation"]:
        return (self[at] for at in range(len(self))) if self.rows.ndim > 1 else iter([self])

    @overload
    def __getitem__(self, which: str) -> Floats: ...

    @overload
    def __getitem__(self, which: int | slice | Ints | Flags) -> "Explanation": ...

    def __getitem__(self, which: str | int | slice | Ints | Flags) -> "Floats | Explanation":
        """A feature's share; or one belief of a batch, or some of them."""
        if isinstance(which, str):
            if which not in self.features:
                raise KeyError(f"no feature {which!r} has a share: {choices(which, self.features)}")
            return self.shares_by_name[which]
        if self.rows.ndim == 1:
            raise TypeError("this is the explanation of one belief, not of a batch")
        part = Explanation(self.columns, self.rows[which])
        if hasattr(self, "_assumed"):
            part.assumed_joint = self._assumed[which]
        return part

    def __repr__(self) -> str:
        assumed = "; joint assumed" * bool(self.assumed_joint.any())
        if self.rows.ndim > 1:
            return f"<Explanation of {len(self)} beliefs, {self.probe}{assumed}>"
        largest = np.sort(np.argsort(-np.abs(self.shares), kind="stable")[:_LISTED])
        listed = ", ".join(f"{self.features[at]}={self.shares[at]:.4g}" for at in largest)
        listed += ", …" * (len(self.features) > _LISTED)
        unsure = "; cannot tell" * bool(self.cannot_tell)
        return f"<Explanation {self.probe}: {self.action}; {listed} (±{self.error:.2g}){unsure}{assumed}>"
