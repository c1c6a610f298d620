"""Sum the amounts of a trie's itemsets in a run of baskets, on the bitmaps that count them."""

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s
from streamarm.mining.baskets import Baskets
from streamarm.mining.counting import Prefixes, TrieCounter, Walk
from streamarm.mining.kernel import helper, kernel, popcount, unsigned
from streamarm.money import NO_AMOUNT

# Fewer than for counting, since each basket has a running sum at each depth.
MAX_WORDS = 64
_Words = NDArray[np.uint64]
_ONE = np.uint64(1)


class TrieSummer(TrieCounter):
    def add_amounts(self, baskets: Baskets, amounts: Int64s, rank_of: Int32s, tally: Int64s, step: int) -> None:
        """`amounts` run beside the items. `tally` has two rows by node: the sums, and the baskets that lack a part."""
        for chunk, row_of_item, bitmaps, prefixes in self._chunks(baskets, rank_of, MAX_WORDS):
            firsts, by_row = np.empty(bitmaps.shape, np.int64), np.empty(chunk.sizes.sum(), np.int64)
            _sort_by_row(chunk, amounts, row_of_item, bitmaps, firsts, by_row)
            running = np.zeros((self._depth + 1, 64 * bitmaps.shape[1]), np.int64)
            _sum(self._walk, bitmaps, prefixes, firsts, by_row, running, tally, step)


def sums_in(tally: Int64s) -> Int64s:
    sums: Int64s = np.where(tally[1] > 0, NO_AMOUNT, tally[0])
    sums[ROOT] = NO_AMOUNT
    return sums


@helper
def _place(first: int, word: np.uint64, bit: np.uint64) -> int:
    return unsigned(first + popcount(word & (bit - _ONE)))


@kernel
def _sort_by_row(
    baskets: Baskets, amounts: Int64s, row_of_item: Int32s, bitmaps: _Words, firsts: Int64s, by_row: Int64s
) -> None:
    """One amount for each set bit, in the bits' order. Those of a word start at its place in `firsts`."""
    starts, sizes, items = baskets
    total = 0
    for each in range(1, len(bitmaps)):
        for column in range(bitmaps.shape[1]):
            firsts[each, column] = total
            total += popcount(bitmaps[each, column])
    for basket in range(len(starts)):
        column, bit = unsigned(basket >> 6), _ONE << np.uint64(basket & 63)
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            row = np.uint32(row_of_item[np.uint32(items[at])])
            if row:
                by_row[_place(firsts[row, column], bitmaps[row, column], bit)] = amounts[at]


@kernel
def _sum(
    walk: Walk,
    bitmaps: _Words,
    prefixes: Prefixes,
    firsts: Int64s,
    by_row: Int64s,
    running: Int64s,
    tally: Int64s,
    step: int,
) -> None:
    """Walk depth first. `running[depth, basket]` is what the basket paid for the path's first `depth` items."""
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
        row, here, below = unsigned(bitmap_row[node]), unsigned(depth), unsigned(depth + 1)
        kept, total, gaps = unsigned(0), 0, 0
        for k in range(unsigned(sizes[depth])):
            column = columns[here, k]
            own = bitmaps[row, column]
            word = words[here, k] & own
            words[below, kept], columns[below, kept] = word, column
            kept += unsigned(word != 0)
            while word:
                bit = word & (~word + _ONE)
                word ^= bit
                basket = unsigned(64 * column + popcount(bit - _ONE))
                before, amount = running[here, basket], by_row[_place(firsts[row, column], own, bit)]
                is_gap = (before == NO_AMOUNT) | (amount == NO_AMOUNT)
                running[below, basket] = NO_AMOUNT if is_gap else before + amount
                total += 0 if is_gap else before + amount
                gaps += is_gap
        if kept and target[node] != ABSENT:
            tally[0, target[node]] += step * total
            tally[1, target[node]] += step * gaps
        if kept and first_child[node] < first_child[node + 1]:
            depth += 1
            sizes[depth], next_child[depth], last_child[depth] = kept, first_child[node], first_child[node + 1]
