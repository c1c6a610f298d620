"""Pairs of items that no itemset may hold: an item and its ancestor and, if asked, items of different levels."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import Indexes, Int32s, Mask
from streamarm.mining.kernel import helper, kernel

ANY_LEVEL = -1


class Clashes(NamedTuple):
    """By rank: the ranks of the ancestors, padded with -1, and the level. Without rows, nothing clashes."""

    ancestors: Int32s
    levels: Int32s

    def among(self, ones: Indexes, others: Indexes) -> Mask:
        found = np.zeros(len(ones), np.bool_)
        if len(self.levels):
            _mark(self, ones.astype(np.int32), others.astype(np.int32), found)
        return found


NO_CLASHES = Clashes(np.empty((0, 0), np.int32), np.empty(0, np.int32))


@helper
def clash(ancestors: Int32s, levels: Int32s, one: int, other: int) -> bool:
    found = levels[one] != levels[other] and levels[one] != ANY_LEVEL and levels[other] != ANY_LEVEL
    for step in range(ancestors.shape[1]):
        found |= ancestors[one, step] == other or ancestors[other, step] == one
    return bool(found)


@kernel
def _mark(clashes: Clashes, ones: Int32s, others: Int32s, found: Mask) -> None:
    for at in range(len(found)):
        found[at] = clash(clashes.ancestors, clashes.levels, ones[at], others[at])
