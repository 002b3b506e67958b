"""Names for the array types that cross module boundaries, and arrays that grow."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # of any element type
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.int32]
Unsigned: TypeAlias = NDArray[np.uint32]  # indices, which a kernel then need not test for being negative
Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]

Element = TypeVar("Element", bound=np.generic)


def with_rows(array: NDArray[Element], rows: int) -> NDArray[Element]:
    """The array, padded with zeros to at least this many rows."""
    if len(array) >= rows:
        return array
    grown = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
