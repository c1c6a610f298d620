"""The array types, apart from the compiler so that a subscriber need not load it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indexes = NDArray[np.integer[Any]]

ROOT = 0
ABSENT = -1


def ranges(starts: Indexes, sizes: Indexes) -> Int64s:
    """`sizes[i]` consecutive numbers from each `starts[i]`, back to back."""
    numbers: Int64s = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
    return numbers
