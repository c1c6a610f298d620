"""Frequent itemsets, as users see them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Indexes
from streamarm.errors import InputError
from streamarm.money import MONEY_MEASURES
from streamarm.rules.measures import MEASURES, Counts
from streamarm.rules.sets import Sets
from streamarm.rules.table import Table

if TYPE_CHECKING:
    from streamarm.rules.frequent import Frequent

KINDS = ("all", "closed", "maximal")
ITEMSET_MEASURES = ("count", "support", "support_low", "support_high", "length", "near_count", *MONEY_MEASURES)
NO_ITEMSETS = "a view of steps has rules and repeats, but no itemsets"


class Itemset(msgspec.Struct, frozen=True, gc=False):
    items: tuple[str, ...]
    count: int
    support: float


class Itemsets(Table[Itemset]):
    row_type, noun = Itemset, "itemset"
    sides: ClassVar[Mapping[str, str]] = {"items": "item"}

    def __init__(self, sets: Sets, nodes: Indexes) -> None:
        self.sets, self.which = sets, nodes

    @classmethod
    def of(cls, frequent: Frequent, kind: str = "all") -> Self:
        """`closed`: no frequent superset has the same count. `maximal`: none exists."""
        if frequent.are_of_steps:
            raise InputError(NO_ITEMSETS)
        keep = frequent.reported
        if checked_kind(kind) != "all":
            keep = keep & (frequent.best_superset_counts() < (frequent.counts if kind == "closed" else 1))
        return cls(frequent, np.flatnonzero(keep))

    def of_kind(self, kind: str) -> Self:
        if not hasattr(self.sets, "trie"):
            raise InputError("pass kind= to frequent_itemsets, which finds these directly")
        return self.take(np.isin(self.which, self.of(cast("Frequent", self.sets), kind).which))

    def containing(self, *items: str) -> Self:
        found = self
        for text in items:
            found = found.take(self.sets.tally(found.which, self.sets.items_called(text)) > 0)
        return found

    def measures(self) -> Sequence[str]:
        return ITEMSET_MEASURES

    def column(self, measure: str) -> NDArray[Any]:
        if measure == "length":
            return self.sets.lengths(self.which)
        if measure == "near_count":
            return self.sets.near_counts[self.which]
        if measure in MONEY_MEASURES:
            return self.sets.amounts(measure, self.which)
        counts = self.sets.counts[self.which].astype(np.int64)
        column: NDArray[Any] = MEASURES[measure](Counts(counts, counts, counts, self.sets.baskets))
        return column

    def side(self, name: str) -> Indexes:
        return self.which

    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        return (*self.sets.spelling(self.which).T[::-1], self.column("length"))


def checked_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"kind must be all, closed or maximal, not {kind!r}")
    return kind
