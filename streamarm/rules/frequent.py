"""All frequent itemsets of one window."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s, Mask
from streamarm.mining.trie import Counted, find, near_counts
from streamarm.rules.names import Name
from streamarm.rules.sets import Sets


class Frequent(Sets):
    """A trie that holds every subset of each of its itemsets. Item `i` is node `i + 1`, named `names[i]`.

    While the baskets are at hand, `ids[i]` is its id in them.

    With a taxonomy, `broader[i]` is the item above item `i`. With supports that differ by item, an itemset is
    `reported` once it has the lowest `needed` count of its items; the others are kept for their counts.
    """

    counts: Int64s
    ids: Int32s
    broader: Int32s | None = None
    needed: Int64s | None = None

    def __init__(self, counted: Counted, names: Sequence[Name]) -> None:
        self.trie = counted.trie
        super().__init__(self.trie.parent, self.trie.item, counted.counts, names)

    @cached_property
    def reported(self) -> Mask:
        reported = np.ones(self.trie.size, np.bool_)
        if self.needed is not None:
            reported = self.counts >= np.append(self.needed, self.baskets + 1)[self.all_paths].min(axis=1)
        reported[ROOT] = False
        return reported

    @cached_property
    def near_counts(self) -> Int64s:
        return near_counts(self.trie, self.counts)

    def nodes_in(self, other: Frequent) -> Int32s:
        """Where each node's itemset is in `other`, or ABSENT."""
        unknown = len(other.names)
        translated = np.array([*map(other.item_of.get, self.names, repeat(unknown)), ABSENT], np.int32)
        return other.nodes_of(translated[self.all_paths])

    def nodes_of(self, rows: Int32s) -> Int32s:
        """The node of each row of items, or ABSENT. Rows may be in any order, and are padded with ABSENT."""
        return find(self.trie, -np.sort(-rows, axis=1))

    def differences(self, other: Frequent) -> int:
        """The number of itemsets that only one side has, or that have two counts or sums."""
        there = self.nodes_in(other)
        shared = there != ABSENT
        miscounted = np.count_nonzero(
            (self.counts[shared] != other.counts[there[shared]])
            | self.sums_differ(np.flatnonzero(shared), other, there[shared])
        )
        return int(self.trie.size + other.trie.size - 2 * np.count_nonzero(shared) + miscounted)

    def best_superset_counts(self) -> Int64s:
        """For each node, the highest count of a reported superset that is one item longer, or 0."""
        best = np.zeros(self.trie.size + 1, np.int64)
        for subsets in self.trie.subsets.T:
            np.maximum.at(best, subsets, self.counts * self.reported)
        return best[:-1]

    @cached_property
    def item_of(self) -> dict[Name, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def all_paths(self) -> Int32s:
        return self.trie.paths()
