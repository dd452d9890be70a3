"""Names for the array types in use, and taking rows of large arrays."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_Number = TypeVar("_Number", bound=np.generic)
_BLOCK = 2**19


def rows_of(values: NDArray[_Number], rows: Ints) -> NDArray[_Number]:
    """Return `values[rows]` for reading. A model of all genes then needs no copy of the data."""
    is_whole = len(rows) == len(values) and np.array_equal(rows, np.arange(len(rows)))
    return values if is_whole else values[rows]


def row_blocks(n_rows: int, row_length: int) -> list[slice]:
    """Divide the rows of a large array into blocks whose copies stay in the processor's cache."""
    step = max(_BLOCK // max(row_length, 1), 1)
    return [slice(start, start + step) for start in range(0, max(n_rows, 1), step)]
