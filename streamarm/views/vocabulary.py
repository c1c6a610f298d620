"""Item names, their ids, and how many baskets of the window hold each."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from streamarm.arrays import Indexes, Int32s
from streamarm.rules.names import Name

_LEAST_TO_RECLAIM = 4096


class Vocabulary:
    """`counts` is longer than the highest id, with zeros for the ids that are free."""

    def __init__(self) -> None:
        self.counts = np.zeros(0, np.int64)
        self._names = np.empty(0, object)
        self._id_of: dict[Name, int] = {}
        self._free: list[int] = []
        self._reclaim_at = _LEAST_TO_RECLAIM

    def ids(self, names: Sequence[Name]) -> Int32s:
        """The ids of distinct names, new or known."""
        ids = np.fromiter(map(self._id_of.get, names, repeat(-1)), np.int32, len(names))
        unknown = np.flatnonzero(ids < 0).tolist()
        if len(unknown) > len(self._free):
            self._grow(len(unknown) + len(self.counts) // 4)
        for at in unknown:
            ids[at] = self._id_of[names[at]] = item = self._free.pop()
            self._names[item] = names[at]
        return ids

    def id_of(self, name: Name) -> int | None:
        return self._id_of.get(name)

    def names(self, ids: Indexes) -> list[Any]:
        names: list[Any] = self._names[ids].tolist()
        return names

    def reclaim(self, in_use: Indexes) -> None:
        """Free the ids of items that have left the window, whenever the vocabulary has doubled."""
        if len(self._id_of) < self._reclaim_at:
            return
        unused = (self.counts == 0) & self._names.astype(np.bool_)
        unused[in_use] = False
        freed = np.flatnonzero(unused)
        for name in self.names(freed):
            del self._id_of[name]
        self._names[freed] = None
        self._free += freed.tolist()
        self._reclaim_at = 2 * len(self._id_of) + _LEAST_TO_RECLAIM

    def _grow(self, extra: int) -> None:
        size = len(self.counts)
        self._free += range(size + extra - 1, size - 1, -1)
        self.counts = np.concatenate((self.counts, np.zeros(extra, np.int64)))
        self._names = np.concatenate((self._names, np.empty(extra, object)))
