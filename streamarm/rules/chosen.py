"""Some rows of a table, in order, held in little memory for as long as a slow reader takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s
from streamarm.rules.table import Table

ROWS_IN_A_CHUNK = 500
MOST_LISTED = 50_000
_ROWS_SCANNED_AT_ONCE = 1 << 12


class Chosen:
    """A few rows are listed. Many are a bit for each row, beside an `order` of all rows that many readers share."""

    def __init__(self, table: Table[Any], order: Int32s | None = None) -> None:
        self._blank, self._total = table.with_rows(np.empty(0, np.int32)), len(table)
        self._bits: NDArray[np.uint8] | None = None
        if order is None or len(table) <= MOST_LISTED:
            self._order = table.which.astype(np.int32)
        else:
            is_chosen = np.zeros(len(order), np.bool_)
            is_chosen[table.which] = True
            self._order, self._bits = order, np.packbits(is_chosen[order])

    def __len__(self) -> int:
        return self._total

    @property
    def empty(self) -> Any:
        """A table with the same columns."""
        return self._blank

    def table(self) -> Any:
        return self._blank.with_rows(self._between(0, len(self._order)))

    def chunks(self, size: int = ROWS_IN_A_CHUNK) -> Iterator[Any]:
        """Each but the last has `size` rows."""
        rows = self._order[:0]
        for start in range(0, len(self._order), _ROWS_SCANNED_AT_ONCE):
            rows = np.concatenate((rows, self._between(start, start + _ROWS_SCANNED_AT_ONCE)))
            while len(rows) >= size:
                yield self._blank.with_rows(rows[:size])
                rows = rows[size:]
        if len(rows):
            yield self._blank.with_rows(rows)

    def _between(self, start: int, stop: int) -> Int32s:
        rows = self._order[start:stop]
        return (
            rows
            if self._bits is None
            else rows[np.unpackbits(self._bits[start // 8 :], count=len(rows)).view(np.bool_)]
        )
