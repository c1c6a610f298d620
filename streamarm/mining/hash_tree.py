"""Apriori's hash tree. A block of baskets goes down it together, as a bitmap."""

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.baskets import Baskets
from streamarm.mining.counting import TrieCounter
from streamarm.mining.trie import Trie, deepened, singles

BUCKETS = 1 << 16


def count_last_level(trie: Trie, baskets: Baskets, rank_of: Int32s) -> Int64s:
    """An inner node hashes a candidate's next item, and passes on the baskets that have any item in that bucket.

    At a leaf, each candidate's own items are checked. With no more items than buckets, there is nothing left to check
    but the last item, and the hash tree is the trie itself.
    """
    last, item_total = trie.level(trie.depth), trie.level(1).stop - 1
    if item_total <= BUCKETS:
        counts, leaves = np.zeros(trie.size, np.int64), np.arange(last.start, last.stop)
        TrieCounter(trie, trie.length == trie.depth).add(baskets, rank_of, counts, 1)
        return counts[leaves]
    candidates = trie.paths()[last]
    tree, leaves = singles(0), np.zeros(len(candidates), np.int64)
    for column in (*(item_total + candidates[:, :-1] % BUCKETS).T, *candidates.T):
        edges, numbers = np.unique(leaves << 32 | column, return_inverse=True)
        tree, leaves = deepened(tree, edges >> 32, edges & 0xFFFFFFFF, link=False), tree.size + numbers
    counts = np.zeros(tree.size, np.int64)
    _BucketCounter(tree, item_total).add(baskets, rank_of, counts, 1)
    return counts[leaves]


class _BucketCounter(TrieCounter):
    """Bucket `b` is item `item_total + b`. Items that no candidate has are left out of it."""

    def __init__(self, tree: Trie, item_total: int) -> None:
        super().__init__(tree, tree.length == tree.depth, item_total + BUCKETS)
        items = np.flatnonzero(self._row_of_rank[:item_total])
        rows = self._row_of_rank[np.stack((items, item_total + items % BUCKETS))]
        self._rounds = [rows[:, items // BUCKETS == turn] for turn in range(-(-item_total // BUCKETS))]

    def _derive_rows(self, bitmaps: NDArray[np.uint64]) -> None:
        for item_rows, bucket_rows in self._rounds:
            bitmaps[bucket_rows] |= bitmaps[item_rows]
