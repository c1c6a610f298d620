"""Strong rules, as users see them."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgspec
from numpy.typing import NDArray

from streamarm.mining.kernel import Indexes, Int32s, Mask
from streamarm.rules.frequent import Frequent
from streamarm.rules.measures import MEASURES, Counts
from streamarm.rules.table import Table


class Rule(msgspec.Struct, frozen=True, gc=False):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    count: int
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float


class Rules(Table[Rule]):
    """`nodes` has three rows: each rule's whole itemset, its antecedent and its consequent, as nodes of `frequent`."""

    row_type = Rule
    item_columns = ("antecedent", "consequent")

    def __init__(self, frequent: Frequent, nodes: Int32s) -> None:
        self.frequent = frequent
        self.nodes = nodes

    def __len__(self) -> int:
        return int(self.nodes.shape[1])

    def take(self, which: Indexes | Mask | slice) -> Self:
        return type(self)(self.frequent, self.nodes[:, which])

    def column(self, name: str) -> NDArray[Any]:
        if name in self.item_columns:
            return self.frequent.labels(self.nodes[1 + self.item_columns.index(name)])
        both, antecedent, consequent = self.frequent.counts[self.nodes]
        values: NDArray[Any] = MEASURES[name](Counts(both, antecedent, consequent, self.frequent.baskets))
        return values

    def containing(self, *, antecedent: Iterable[str] = (), consequent: Iterable[str] = ()) -> Self:
        """The rules that have all the given items on the given side."""
        holds = self.frequent.containing
        return self.take(holds(antecedent)[self.nodes[1]] & holds(consequent)[self.nodes[2]])

    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        antecedent, consequent = self.frequent.spelling[self.nodes[1:]]
        return (
            *consequent.T[::-1],
            *antecedent.T[::-1],
            self.frequent.trie.length[self.nodes[0]],
            -self.column("count"),
            -self.column("confidence"),
        )
