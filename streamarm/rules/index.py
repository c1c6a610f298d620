"""Find rules by their items. Each index is built on first use and shared by all selections of the same rules."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from streamarm.arrays import ABSENT, Indexes, Int32s, Int64s
from streamarm.rules.sets import Sets

# For more rules, an index by item costs more memory and time than the scans that it saves.
MOST_INDEXED = 300_000


class Postings:
    """For each key, its rules in ascending order."""

    def __init__(self, keys: Indexes, rules: Indexes, key_total: int) -> None:
        self._rules = np.sort(keys.astype(np.int64) << 32 | rules) & 0xFFFFFFFF
        self._starts = np.append(0, np.bincount(keys, minlength=key_total).cumsum())

    def of(self, keys: Sequence[int]) -> Int64s:
        """The rules of each key in turn."""
        start = self._starts.item
        lists = [self._rules[start(key) : start(key + 1)] for key in keys]
        return lists[0] if len(lists) == 1 else np.concatenate(lists or [self._rules[:0]])


class Index:
    def __init__(self, sets: Sets, nodes: Int32s) -> None:
        self._sets, self._nodes = sets, nodes
        self.orders: dict[str, Int32s] = {}
        self._by_item: dict[int, Postings] = {}

    def holding(self, side: int, items: Sequence[int]) -> Int64s:
        """The rules that have any of `items` in row `side` of their nodes, ascending."""
        if self._nodes.shape[1] > MOST_INDEXED:
            return np.flatnonzero(self._sets.holding(items)[self._nodes[side]])
        if side not in self._by_item:
            paths = self._sets.paths(self._nodes[side])
            rules, places = np.nonzero(paths != ABSENT)
            self._by_item[side] = Postings(paths[rules, places], rules, len(self._sets.names))
        found = self._by_item[side].of(items)
        return np.unique(found) if len(items) > 1 else found

    @cached_property
    def advice(self) -> Postings:
        """By antecedent, the rules that lead to one product with a lift above 1."""
        sets, (_, antecedents, consequents) = self._sets, self._nodes
        both, left, right = sets.counts[self._nodes]
        is_one_product = (sets.parent[consequents] == 0) & sets.is_product[sets.item[consequents]]
        rules = np.flatnonzero(is_one_product & (both * sets.baskets > left * right))
        return Postings(antecedents[rules], rules, len(sets.parent))
