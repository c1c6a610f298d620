"""Frequent itemsets, as users see them."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.errors import InputError
from streamarm.mining.kernel import Indexes, Mask
from streamarm.rules.frequent import Frequent
from streamarm.rules.table import Table


class Itemset(msgspec.Struct, frozen=True, gc=False):
    items: tuple[str, ...]
    count: int
    support: float


class Itemsets(Table[Itemset]):
    row_type = Itemset
    item_columns = ("items",)

    def __init__(self, frequent: Frequent, nodes: Indexes | None = None) -> None:
        self._frequent = frequent
        self._nodes = np.arange(1, frequent.trie.size) if nodes is None else nodes

    def __len__(self) -> int:
        return len(self._nodes)

    def take(self, which: Indexes | Mask | slice) -> Self:
        return type(self)(self._frequent, self._nodes[which])

    def column(self, name: str) -> NDArray[Any]:
        if name == "items":
            return self._frequent.labels(self._nodes)
        counts = self._frequent.counts[self._nodes]
        return {"count": counts, "support": counts / self._frequent.baskets}[name]

    def of_kind(self, kind: str) -> Self:
        """`closed`: no frequent superset has the same count. `maximal`: none exists. `all`: no filter."""
        if kind == "all":
            return self
        if kind not in ("closed", "maximal"):
            raise InputError(f"kind must be all, closed or maximal, not {kind!r}")
        best = self._frequent.best_superset_counts()[self._nodes]
        return self.take(best < self.column("count") if kind == "closed" else best == 0)

    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        return (*self._frequent.spelling[self._nodes].T[::-1], self._frequent.trie.length[self._nodes])
