"""All frequent itemsets of one window, with the names of their items."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamarm.mining.kernel import Indexes, Int32s, Int64s, Mask
from streamarm.mining.trie import ABSENT, ROOT, Counted, find


class Frequent:
    """A trie that holds every subset of each of its itemsets. Item `i` is node `i + 1`, named `names[i]`."""

    def __init__(self, counted: Counted, names: Sequence[str]) -> None:
        self.trie, self.counts = counted
        self.names = names

    @property
    def baskets(self) -> int:
        return int(self.counts[ROOT])

    def labels(self, nodes: Indexes) -> NDArray[Any]:
        """Each node's item names, as a sorted tuple."""
        distinct, inverse = np.unique(nodes, return_inverse=True)
        labels = np.empty(len(distinct), object)
        for length in range(1, self.trie.depth + 1):
            level = self.trie.level(length)
            start, stop = distinct.searchsorted((level.start, level.stop))
            columns = self._sorted_names[self.spelling[distinct[start:stop], :length].T].tolist()
            labels[start:stop] = np.fromiter(zip(*columns, strict=True), object, stop - start)
        return labels[inverse]

    def containing(self, names: Iterable[str]) -> Mask:
        """The nodes that hold all of `names`."""
        holds = np.ones(self.trie.size, np.bool_)
        for name in set(names):
            holds &= (self._paths == self._item_of.get(name, len(self.names))).any(axis=1)
        return holds

    def nodes_in(self, other: "Frequent") -> Int32s:
        """Where each node's itemset is in `other`, or ABSENT."""
        unknown = len(other.names)
        translated = np.array([*(other._item_of.get(name, unknown) for name in self.names), ABSENT], np.int32)
        return find(other.trie, -np.sort(-translated[self._paths], axis=1))

    def differences(self, other: "Frequent") -> int:
        """The number of itemsets that only one side has, or that have two counts."""
        there = self.nodes_in(other)
        shared = there != ABSENT
        miscounted = np.count_nonzero(self.counts[shared] != other.counts[there[shared]])
        return int(self.trie.size + other.trie.size - 2 * np.count_nonzero(shared) + miscounted)

    def best_superset_counts(self) -> Int64s:
        """For each node, the highest count of a frequent superset, or 0."""
        best = np.zeros(self.trie.size + 1, np.int64)
        for subsets in self.trie.subsets.T:
            np.maximum.at(best, subsets, self.counts)
        return best[:-1]

    @cached_property
    def spelling(self) -> Int32s:
        """Each node's items as places in the alphabet, ascending, padded with a place past its end."""
        places = np.append(np.argsort(self._alphabet), len(self.names)).astype(np.int32)
        return np.sort(places[self._paths], axis=1)

    @cached_property
    def _paths(self) -> Int32s:
        return self.trie.paths()

    @cached_property
    def _item_of(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _alphabet(self) -> Int64s:
        return np.array(sorted(range(len(self.names)), key=self.names.__getitem__), np.int64)

    @cached_property
    def _sorted_names(self) -> NDArray[Any]:
        return np.array(self.names, object)[self._alphabet]
