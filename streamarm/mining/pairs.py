"""Counts of all pairs of ranked items: a triangle for the commonest items, a hash table for the rest."""

from dataclasses import dataclass, field

import numpy as np

from streamarm.arrays import Indexes, Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets
from streamarm.mining.kernel import helper, kernel, unsigned, wide

DENSE_RANKS = 8192
EMPTY = -1
_STRETCH = 1 << 17
_MARK = np.int32(-(2**31))
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class TooManyPairs(Exception):
    """More pairs occur than the table may hold."""


def pair_keys(high: Indexes, low: Indexes) -> Int64s:
    """Each pair's place in an endless triangle, so that more ranks never move a pair."""
    long = high.astype(np.int64)
    return np.asarray(long * (long - 1) // 2 + low, np.int64)


def pair_ranks(keys: Int64s) -> tuple[Int64s, Int64s]:
    high = ((1 + np.sqrt(1 + 8 * keys)) // 2).astype(np.int64)
    return high, keys - high * (high - 1) // 2


@dataclass
class PairTable:
    """An absent pair has count zero.

    The caller can mark the pairs that it watches. A mark is the sign bit, so the largest value that counting writes
    is a bound on all unmarked pairs, at no extra cost.
    """

    max_sparse: int
    dense: Int32s = field(default_factory=lambda: np.zeros(0, np.int32))
    sparse_keys: Int64s = field(default_factory=lambda: np.full(1, EMPTY, np.int64))
    sparse: Int32s = field(default_factory=lambda: np.zeros(1, np.int32))
    sparse_used: int = 0
    unmarked_bound: int = 0

    def add(self, baskets: Baskets, rank_of: Int32s, leads: Mask, step: int) -> None:
        """Add `step` to each pair in the baskets that has at least one rank in `leads`."""
        dense_ranks = min(len(leads), DENSE_RANKS)
        if (missing := dense_ranks * (dense_ranks - 1) // 2 - len(self.dense)) > 0:
            self.dense = np.concatenate((self.dense, np.zeros(missing, np.int32)))
        ranks = np.empty(len(leads) + 1, np.int64)
        while baskets.total:
            room = len(self.sparse) // 2 - self.sparse_used
            done, inserted, needed, largest = _add_pairs(
                baskets, rank_of, leads, step, self.dense, self.sparse_keys, self.sparse, room, dense_ranks, ranks
            )
            self.sparse_used += inserted
            self.unmarked_bound = max(self.unmarked_bound, largest)
            baskets = baskets.take(slice(done, None))
            if needed:
                self._rehash(needed)

    def counts(self, keys: Int64s) -> Int32s:
        counts = np.empty(len(keys), np.int32)
        in_triangle = keys < len(self.dense)
        counts[in_triangle] = self.dense[keys[in_triangle]]
        counts[~in_triangle] = self.sparse[self._cells(keys[~in_triangle], claim=False)]
        return counts & ~_MARK

    def mark_reaching(self, min_count: int, limit: int) -> Int64s:
        """Mark and return the unmarked pairs that have at least `min_count`."""
        if self.unmarked_bound < min_count:
            return np.empty(0, np.int64)
        in_triangle = _reaching(self.dense, min_count, limit)
        in_table = _reaching(self.sparse, min_count, limit - len(in_triangle))
        keys = np.concatenate((in_triangle, self.sparse_keys[in_table]))
        self.toggle_marks(keys)
        self.unmarked_bound = min_count - 1
        return keys

    def toggle_marks(self, keys: Int64s) -> None:
        """Mark or unmark pairs, which must have occurred."""
        in_triangle = keys < len(self.dense)
        self.dense[keys[in_triangle]] ^= _MARK
        self.sparse[self._cells(keys[~in_triangle])] ^= _MARK

    def unmark(self, keys: Int64s) -> None:
        self.toggle_marks(keys)
        self.unmarked_bound = max(self.unmarked_bound, int(self.counts(keys).max(initial=0)))

    def clear(self, dropped: Mask) -> None:
        """Forget every pair of the dropped ranks, so that other items can take them."""
        if dropped.any():
            _clear_triangle(self.dense, dropped, np.flatnonzero(dropped))
            _clear_table(self.sparse_keys, self.sparse, dropped)

    def _cells(self, keys: Int64s, *, claim: bool = True) -> Int64s:
        cells = np.empty(len(keys), np.int64)
        _find_cells(self.sparse_keys, keys, claim, cells)
        return cells

    def _rehash(self, needed: int) -> None:
        occupied = self.sparse != 0
        keys, counts = self.sparse_keys[occupied], self.sparse[occupied]
        if len(keys) + needed > self.max_sparse:
            raise TooManyPairs
        size = 1 << (3 * len(keys) + 2 * needed).bit_length()
        self.sparse_keys, self.sparse = np.full(size, EMPTY, np.int64), np.zeros(size, np.int32)
        self.sparse[self._cells(keys)] = counts
        self.sparse_used = len(keys)


def _reaching(counts: Int32s, min_count: int, limit: int) -> Int64s:
    """Nearly every stretch of a table has no such count, which its largest one shows quickly."""
    found, total = [np.empty(0, np.int64)], 0
    for start in range(0, len(counts), _STRETCH):
        if (stretch := counts[start : start + _STRETCH]).max() >= min_count:
            found.append(start + np.flatnonzero(stretch >= min_count))
            if (total := total + len(found[-1])) > limit:
                raise TooManyPairs
    return np.concatenate(found)


@helper
def _probe(sparse_keys: Int64s, key: int) -> int:
    """The cell that holds `key`, or the empty one where it belongs."""
    last = len(sparse_keys) - 1
    cell = int(wide(unsigned(key) * _GOLDEN_RATIO >> unsigned(32))) & last
    while sparse_keys[cell] != key and sparse_keys[cell] != EMPTY:
        cell = (cell + 1) & last
    return cell


@kernel
def _find_cells(sparse_keys: Int64s, keys: Int64s, claim: bool, cells: Int64s) -> None:
    for at in range(len(keys)):
        cells[at] = _probe(sparse_keys, keys[at])
        if claim:
            sparse_keys[cells[at]] = keys[at]


@kernel
def _add_pairs(
    baskets: Baskets,
    rank_of: Int32s,
    leads: Mask,
    step: int,
    dense: Int32s,
    sparse_keys: Int64s,
    sparse: Int32s,
    room: int,
    dense_ranks: int,
    ranks: Int64s,
) -> tuple[int, int, int, int]:
    """Stop before a basket that may not fit. Return baskets done, cells taken, cells needed and the largest count."""
    starts, sizes, items = baskets
    inserted = largest = 0
    for basket in range(len(starts)):
        size = 0
        for at in range(starts[basket], starts[basket] + sizes[basket]):
            rank = rank_of[np.uint32(items[unsigned(at)])]
            ranks[unsigned(size)] = rank
            size += rank >= 0
        leading = rare = 0
        for i in range(size):
            rank = ranks[i]
            rare += rank >= dense_ranks
            if leads[rank]:
                ranks[i], ranks[leading] = ranks[leading], rank
                leading += 1
        needed = rare * (size - rare) + rare * (rare - 1) // 2
        if inserted + needed > room:
            return basket, inserted, needed, largest
        for i in range(leading):
            lead = ranks[i]
            for j in range(i + 1, size):
                other = ranks[unsigned(j)]
                high, low = (lead, other) if lead > other else (other, lead)
                key = (high * (high - 1) >> 1) + low
                if high < dense_ranks:
                    count = dense[unsigned(key)] + step
                    dense[unsigned(key)] = count
                else:
                    cell = _probe(sparse_keys, key)
                    inserted += sparse_keys[cell] == EMPTY
                    count = sparse[cell] + step
                    sparse_keys[cell], sparse[cell] = key, count
                largest = count if count > largest else largest
    return len(starts), inserted, 0, largest


@kernel
def _clear_triangle(dense: Int32s, dropped: Mask, dropped_ranks: Int64s) -> None:
    for high in range(len(dropped)):
        row = high * (high - 1) // 2
        if row >= len(dense):
            break
        if dropped[high]:
            for low in range(high):
                dense[row + low] = 0
        for low in dropped_ranks:
            if low >= high:
                break
            dense[row + low] = 0


@kernel
def _clear_table(sparse_keys: Int64s, sparse: Int32s, dropped: Mask) -> None:
    for cell in range(len(sparse)):
        if sparse[cell]:
            high = wide((1 + np.sqrt(1 + 8 * sparse_keys[cell])) / 2)
            if dropped[high] | dropped[sparse_keys[cell] - high * (high - 1) // 2]:
                sparse[cell] = 0
