"""Count a trie's itemsets in a run of baskets, by AND and popcount over item bitmaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets
from streamarm.mining.kernel import kernel, popcount
from streamarm.mining.trie import Trie

MAX_WORDS = 256
MAX_BITMAP_BYTES = 32 << 20


class Walk(NamedTuple):
    """The branches that lead to a wanted node. `target` is where a node's count goes, if anywhere."""

    first_child: Int32s
    bitmap_row: Int32s
    target: Int32s


class Prefixes(NamedTuple):
    """For each node on the current path: the non-zero words of its bitmap, and its children yet to visit."""

    words: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    sizes: Int64s
    next_child: Int64s
    last_child: Int64s


class TrieCounter:
    """Counts the `wanted` nodes of one trie, as often as asked."""

    def __init__(self, trie: Trie, wanted: Mask, item_total: int = 0) -> None:
        trie = trie._replace(subsets=trie.subsets[:, :0])
        visited = wanted.copy()
        visited[ROOT] = True
        for length in range(trie.depth, 1, -1):
            level = trie.level(length)
            visited[trie.parent[level][visited[level]]] = True
        branches = trie.select(visited)
        used = np.zeros(max(item_total, trie.level(1).stop - 1) + 1, np.bool_)
        used[branches.item[1:]] = True
        # Row 0 takes the bits of unused items, which saves a branch. Rank -1 reads the last entry, always unused.
        self._row_of_rank = (used.cumsum() * used).astype(np.int32)
        self._rows = int(used.sum()) + 1
        self._depth = branches.depth
        target = np.where(wanted[visited], np.flatnonzero(visited), ABSENT).astype(np.int32)
        self._walk = Walk(branches.first_child, self._row_of_rank[branches.item], target)

    def add(self, baskets: Baskets, rank_of: Int32s, counts: Int64s, step: int) -> None:
        """Add `step` to `counts[node]` for each basket that holds the node's itemset."""
        for _, _, bitmaps, prefixes in self._chunks(baskets, rank_of, MAX_WORDS):
            _count(self._walk, bitmaps, prefixes, counts, step)

    def _chunks(
        self, baskets: Baskets, rank_of: Int32s, max_words: int
    ) -> Iterator[tuple[Baskets, Int32s, NDArray[np.uint64], Prefixes]]:
        """Some of the baskets, each item's row, the rows' bitmaps, and room for the walk."""
        if not self._depth or not baskets.total:
            return
        width = max(1, min(-(-baskets.total // 64), max_words, MAX_BITMAP_BYTES // 8 // self._rows))
        bitmaps = np.empty((self._rows, width), np.uint64)
        shape = (self._depth + 1, width)
        prefixes = Prefixes(
            np.full(shape, ~np.uint64(0)),
            np.broadcast_to(np.arange(width, dtype=np.uint32), shape).copy(),
            *np.full((3, self._depth + 1), width),
        )
        row_of_item = self._row_of_rank[rank_of]
        for start in range(0, baskets.total, width * 64):
            bitmaps.fill(0)
            _set_bits(chunk := baskets.take(slice(start, start + width * 64)), row_of_item, bitmaps)
            self._derive_rows(bitmaps)
            yield chunk, row_of_item, bitmaps, prefixes

    def _derive_rows(self, bitmaps: NDArray[np.uint64]) -> None:
        """Fill the rows that stand for more than one item."""


@kernel
def _set_bits(baskets: Baskets, row_of_item: Int32s, bitmaps: NDArray[np.uint64]) -> None:
    starts, sizes, items = baskets
    for basket in range(len(starts)):
        column, bit = np.uint64(basket >> 6), np.uint64(1) << np.uint64(basket & 63)
        for at in range(starts[basket], starts[basket] + sizes[basket]):
            bitmaps[np.uint32(row_of_item[np.uint32(items[np.uint64(at)])]), column] |= bit


@kernel
def _count(walk: Walk, bitmaps: NDArray[np.uint64], prefixes: Prefixes, counts: Int64s, step: int) -> None:
    """Walk depth first. A branch that no basket holds is skipped, so a single basket visits only its own subsets."""
    first_child, bitmap_row, target = walk
    words, columns, sizes, next_child, last_child = prefixes
    depth = 0
    next_child[0], last_child[0] = first_child[ROOT], first_child[ROOT + 1]
    while depth >= 0:
        node = next_child[depth]
        if node == last_child[depth]:
            depth -= 1
            continue
        next_child[depth] += 1
        row, here, below = np.uint64(bitmap_row[node]), np.uint64(depth), np.uint64(depth + 1)
        holders = 0
        if first_child[node] == first_child[node + 1]:
            for k in range(np.uint64(sizes[depth])):
                holders += popcount(words[here, k] & bitmaps[row, columns[here, k]])
        else:
            kept = np.uint64(0)
            for k in range(np.uint64(sizes[depth])):
                word = words[here, k] & bitmaps[row, columns[here, k]]
                words[below, kept], columns[below, kept] = word, columns[here, k]
                kept += np.uint64(word != 0)
                holders += popcount(word)
            if kept:
                depth += 1
                sizes[depth], next_child[depth], last_child[depth] = kept, first_child[node], first_child[node + 1]
        if holders and target[node] != ABSENT:
            counts[target[node]] += step * holders
