"""Array types and tools, apart from the compiler so that a subscriber need not load it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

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


class SlidingArray:
    """Holds indexes `first` to `end` of an endless array."""

    def __init__(self, dtype: DTypeLike, first: int = 0) -> None:
        self._buffer = np.empty(0, dtype)
        self._buffer_first = self.first = self.end = first

    @property
    def values(self) -> NDArray[Any]:
        """A view in which index `i` is at `i - first`. It is valid until the next `extend`."""
        return self._buffer[self.first - self._buffer_first : self.end - self._buffer_first]

    def extend(self, values: ArrayLike, total: int) -> None:
        if self.end + total - self._buffer_first > len(self._buffer):
            kept = self.values
            needed = len(kept) + total
            # Reusing the buffer avoids holding two copies. Pages that were never written cost no memory.
            if not needed * 9 // 8 <= len(self._buffer) <= needed * 2:
                self._buffer = np.empty(needed * 3 // 2, self._buffer.dtype)
            self._buffer[: len(kept)] = kept
            self._buffer_first = self.first
        at = self.end - self._buffer_first
        self._buffer[at : at + total] = values
        self.end += total

    def forget_before(self, index: int) -> None:
        self.first = max(self.first, min(index, self.end))
