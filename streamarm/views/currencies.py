"""The currency of each row of a window. It takes no memory until a row names one."""

from collections.abc import Callable, Sequence

import numpy as np

from streamarm.arrays import Int64s, SlidingArray
from streamarm.events.block import number_distinct

# Further ones share the last code, and so still count as more than one.
MAX_CURRENCIES = 255


class Currencies:
    def __init__(self) -> None:
        self._codes: SlidingArray | None = None
        self._names = [""]

    def extend(self, currencies: Sequence[str | None] | None, total: int, first: int, end: int) -> None:
        """Add `total` rows to those from `first` to `end`."""
        if self._codes is None and any(currencies or ()):
            self._codes = SlidingArray(np.uint8, first)
            self._codes.extend(0, end - first)
        if self._codes is not None:
            names, which = number_distinct(currencies or [None], total if currencies else 1)
            self._codes.extend(np.array(list(map(self._code_of, names)), np.uint8)[which], total)

    def copy(self, sources: Int64s, targets: Int64s) -> None:
        if codes := self._codes:
            codes.values[targets - codes.first] = codes.values[sources - codes.first]

    def forget_before(self, position: int) -> None:
        if self._codes:
            self._codes.forget_before(position)

    def among(self, positions: Callable[[], Int64s]) -> list[str]:
        """The rows are read only once there has been a second currency."""
        if self._codes is None or len(self._names) <= 2:
            return self._names[1:]
        codes = np.flatnonzero(np.bincount(self._codes.values[positions() - self._codes.first]))
        return sorted(self._names[code] for code in codes if code)

    def _code_of(self, currency: str | None) -> int:
        name = (currency or "").strip().upper()
        if name not in self._names and len(self._names) <= MAX_CURRENCIES:
            self._names.append(name)
        return self._names.index(name) if name in self._names else MAX_CURRENCIES
