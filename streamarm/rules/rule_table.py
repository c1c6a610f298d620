"""Rules in columns, with their measures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Indexes, Int32s, Int64s
from streamarm.errors import InputError
from streamarm.money import MONEY_MEASURES
from streamarm.rules.index import Index
from streamarm.rules.measures import LOWER_IS_BETTER, MEASURES, Counts
from streamarm.rules.sets import Sets
from streamarm.rules.table import Table
lazy from streamarm.rules import fisher, general

if TYPE_CHECKING:
    from streamarm.rules.frequent import Frequent

WHOLE, ANTECEDENT, CONSEQUENT = range(3)
_MANY = 10_000
NEEDS_ITEMSETS = ("improvement", "redundant", "explained", "near_count")
RULE_MEASURES = (*MEASURES, "length", "adjusted_p", *NEEDS_ITEMSETS, *MONEY_MEASURES)
# What the column `change` holds, as a place in this.
CHANGES = ("volume", "association")


class Rule(msgspec.Struct, frozen=True, gc=False):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    count: int
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float


class RuleTable(Table[Rule]):
    """`all_nodes` has three rows: each rule's whole itemset, its antecedent and its consequent.

    A selection shares them, the index and the `known` columns with the table that it was taken from.
    """

    row_type, noun = Rule, "rule"
    sides: ClassVar[Mapping[str, str]] = {"antecedent": "antecedent", "consequent": "consequent"}

    def __init__(self, sets: Sets, nodes: Int32s, **known: NDArray[Any]) -> None:
        self.sets, self.all_nodes, self.known = sets, nodes, known
        self.which = self._everything = np.arange(nodes.shape[1])
        self.index = Index(sets, nodes)

    @property
    def frequent(self) -> Frequent:
        if not hasattr(self.sets, "trie"):
            raise InputError("a subscriber's copy has no itemset counts; give this filter to subscribe() over HTTP")
        return cast("Frequent", self.sets)

    @property
    def whole(self) -> Self:
        """The table that this was taken from."""
        return self._with(which=self._everything)

    @property
    def nodes(self) -> Int32s:
        return self.all_nodes if self.which is self._everything else self.all_nodes.take(self.which, axis=1)

    def among(self, rules: Int64s) -> Self:
        """Those of our rules that have one of these numbers in `all_nodes`."""
        return self._with(which=rules) if self.which is self._everything else self.take(np.isin(self.which, rules))

    def order(self, measure: str) -> Int32s:
        """All rules of the whole table, best first. It is sorted once, for every selection to use."""
        if measure not in self.index.orders:
            self.index.orders[measure] = self.whole.best_first(measure).which.astype(np.int32)
        return self.index.orders[measure]

    def measures(self) -> Sequence[str]:
        return [*dict.fromkeys((*RULE_MEASURES, *self.known))]

    def checked(self, measure: str) -> str:
        return measure if measure in MEASURES else super().checked(measure)

    def column(self, measure: str) -> NDArray[Any]:
        return self._numbers([measure])[measure]

    def remembered(self, measure: str) -> NDArray[Any]:
        """As `column`, but computed once for all the rules, for the next query to use."""
        if measure not in self.known:
            self.known[measure] = self.whole.column(self.checked(measure))
        return self.known[measure].take(self.which)

    def side(self, name: str) -> Indexes:
        nodes: Indexes = self.all_nodes[ANTECEDENT if name == "antecedent" else CONSEQUENT].take(self.which)
        return nodes

    def _numbers(self, measures: Iterable[str]) -> dict[str, NDArray[Any]]:
        both, antecedent, consequent = self.sets.counts.take(self.nodes)
        counts = Counts(both, antecedent, consequent, self.sets.baskets)
        return {name: MEASURES[name](counts) if name in MEASURES else self._derived(name) for name in measures}

    def _derived(self, measure: str) -> NDArray[Any]:
        if measure in self.known:
            column = self.known[measure].take(self.which)
            return np.take(CHANGES, column) if measure == "change" else column
        if measure in MONEY_MEASURES:
            return self.sets.amounts(measure, self.nodes[WHOLE])
        if measure == "near_count":
            return np.asarray(self.frequent.near_counts[self.nodes[WHOLE]])
        if measure == "length":
            return self.sets.lengths(self.nodes[WHOLE])

        if measure == "adjusted_p":
            return fisher.adjusted(self.column("fisher_p"), self.column("length"), self.sets.item_total)
        if measure == "explained":
            return general.explained(self.frequent, self.nodes, self.all_nodes)
        return (general.redundant if measure == "redundant" else general.improvement)(self.frequent, self.nodes)

    def _sort_key(self, measure: str) -> NDArray[Any]:
        return np.asarray(self.remembered(measure) * (1 if measure in LOWER_IS_BETTER else -1))

    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        nodes = self.nodes
        both, antecedent = self.sets.counts.take(nodes[:2])
        if len(self) < _MANY:
            spelling = self._spelled(nodes[1:].ravel())
            return (*spelling[:, len(self) :], *spelling[:, : len(self)], antecedent, -both)
        # Many rules share their sides, so each side is spelled once.
        is_used = np.zeros(len(self.sets.parent), np.bool_)
        is_used[nodes[1]] = is_used[nodes[2]] = True
        sides, places = np.flatnonzero(is_used), np.zeros(len(is_used), np.int32)
        places[sides[np.lexsort(self._spelled(sides))]] = np.arange(len(sides))
        return places[nodes[2]], places[nodes[1]], antecedent, -both

    def _spelled(self, nodes: Indexes) -> Int32s:
        """Sort keys, weakest first. The padding comes first, so that a rule precedes its extensions."""
        return (self.sets.spelling(nodes).T[::-1] + 1) % (len(self.sets.names) + 1)
