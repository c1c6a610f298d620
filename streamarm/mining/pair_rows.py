"""Exact counts of all pairs, as a sorted row of partners for each item. A change makes new rows and leaves the old."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets
from streamarm.mining.kernel import helper, kernel, popcount, unsigned, wide

# The columns of a cell. A basket adds 1 to the count, and less to the weight the more items it has.
PARTNER, COUNT, WEIGHT = range(3)
WEIGHT_UNIT = 64
MAX_CELLS = 32_000_000
SHORTLIST = 128
_STRENGTHS = 256


class PairRows(NamedTuple):
    """Row `i` is `sizes[i]` cells from `starts[i]`. A row longer than SHORTLIST is followed by a copy of its strongest.

    To stay within MAX_CELLS the longest rows are cut. Such a row cannot know a newcomer's earlier count, so it admits
    only items from `open_from[i]` on, which were first seen after the cut. What it holds is still exact.
    """

    starts: Int64s
    sizes: Int32s
    open_from: Int32s
    cells: Int32s
    end: int

    @classmethod
    def empty(cls) -> PairRows:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int32), np.empty((0, 3), np.int32), 0)

    def row(self, item: int) -> Int32s:
        return self.cells[self.starts[item] : self.starts[item] + self.sizes[item]]


class _Scratch(NamedTuple):
    """Sums by partner, a bit for each partner that has one, and a bit for each word of those bits."""

    sums: Int32s
    bits: Int64s
    words: Int64s
    changes: Int32s
    strengths: Int64s


def weights_of(sizes: Int32s) -> Int32s:
    """Whole numbers, so that a basket that leaves takes away exactly what it added."""
    weights: Int32s = np.ceil(WEIGHT_UNIT / np.sqrt(np.maximum(sizes, 1))).astype(np.int32)
    return weights


def changed(
    rows: PairRows, baskets: Baskets, steps: Int32s, category_of: Int32s, is_partner: Mask
) -> tuple[PairRows, Int64s]:
    """Add each basket, or take it out if its step is -1. An item's category leads a row too.

    Also return the change in each item's own count and weight.
    """
    total, weights = len(category_of), weights_of(baskets.sizes) * steps
    ends, own = np.zeros(total + 2, np.int64), np.zeros((2, total), np.int64)
    holders = np.empty(2 * int(baskets.sizes.sum()), np.int32)
    _invert(baskets, weights, category_of, np.empty(total, np.int64), ends, holders, own)
    words = total // 64 + 1
    bits = np.zeros(words, np.int64), np.zeros(words // 64 + 1, np.int64)
    scratch = _Scratch(
        np.zeros((total, 2), np.int32), *bits, np.empty((total, 3), np.int32), np.empty(_STRENGTHS, np.int64)
    )
    more, item = (0, total - len(rows.starts)), 0
    rows = PairRows(
        np.pad(rows.starts, more), np.pad(rows.sizes, more), np.pad(rows.open_from, more), rows.cells, rows.end
    )
    while True:
        item, end = _merge(rows, item, baskets, weights, ends, holders, is_partner, scratch)
        if item == total:
            return rows._replace(end=end), own
        rows = _compacted(rows, scratch.strengths)


def _compacted(rows: PairRows, strengths: Int64s) -> PairRows:
    """Into new cells, with room for as many again, but for no more than half of the bound."""

    def needed(longest: int) -> int:
        sizes = np.minimum(rows.sizes, longest)
        return int(sizes.sum()) + SHORTLIST * int(np.count_nonzero(sizes > SHORTLIST))

    longest = total = len(rows.sizes)
    while needed(longest) > MAX_CELLS and longest > 1:
        longest = longest * 3 // 4
    room = min(needed(longest), MAX_CELLS // 2) + 4 * (total + SHORTLIST)
    new = rows._replace(cells=np.empty((needed(longest) + room, 3), np.int32))
    rows.open_from[rows.sizes > longest] = total
    return new._replace(end=_copy(rows.cells, new, longest, strengths))


@kernel
def _invert(
    baskets: Baskets, weights: Int32s, category_of: Int32s, last: Int64s, ends: Int64s, holders: Int32s, own: Int64s
) -> None:
    """Afterwards `holders[ends[i]:ends[i + 1]]` are the baskets that hold item or category `i`."""
    starts, sizes, items = baskets
    for is_filing in (False, True):
        for item in range(len(last)):
            last[item] = -1
        for basket in range(len(starts)):
            for at in range(starts[basket], starts[basket] + sizes[basket]):
                for item in (items[at], category_of[items[at]]):
                    if item == ABSENT or last[item] == basket:
                        continue
                    last[item] = basket
                    if is_filing:
                        holders[ends[item + 1]] = basket
                        ends[item + 1] += 1
                    else:
                        ends[item + 2] += 1
                        own[0, item] += 1 if weights[basket] > 0 else -1
                        own[1, item] += weights[basket]
        for item in range(2, 0 if is_filing else len(ends)):
            ends[item] += ends[item - 1]


@helper
def _lowest_bit(word: int) -> int:
    return popcount((word & -word) - 1)


@helper
def _changes_of(
    item: int, baskets: Baskets, weights: Int32s, holders: Int32s, is_partner: Mask, scratch: _Scratch
) -> int:
    """Sum over the baskets that hold an item, and list the sums by partner. The scratch is left clear."""
    starts, sizes, items = baskets
    sums, bits, words, changes, _ = scratch
    for basket in holders:
        weight = weights[basket]
        step = 1 if weight > 0 else -1
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            partner = np.uint32(items[at])
            sums[partner, 0] += step
            sums[partner, 1] += weight
            bits[unsigned(partner >> 6)] |= 1 << (wide(partner) & 63)
            words[unsigned(partner >> 12)] |= 1 << (wide(partner) >> 6 & 63)
    total = 0
    for high in range(len(words)):
        while words[high]:
            word = high << 6 | _lowest_bit(words[high])
            words[high] &= words[high] - 1
            while bits[word]:
                other = word << 6 | _lowest_bit(bits[word])
                bits[word] &= bits[word] - 1
                changes[total, PARTNER], changes[total, COUNT], changes[total, WEIGHT] = (
                    other,
                    sums[other, 0],
                    sums[other, 1],
                )
                sums[other, 0] = sums[other, 1] = 0
                total += is_partner[other] and other != item
    return total


@helper
def _move(source: Int32s, at: int, target: Int32s, to: int) -> None:
    for column in range(3):
        target[unsigned(to), column] = source[unsigned(at), column]


@helper
def _strength(weight: int) -> int:
    """A float's exponent and first three bits: eight steps for each doubling."""
    return (wide(np.float32(max(weight, 1)).view(np.int32)) >> 20) - (127 << 3)


@helper
def _copy_strongest(row: Int32s, total: int, target: Int32s, to: int, strengths: Int64s) -> None:
    """Exactly `total` cells, still sorted by partner."""
    for strength in range(_STRENGTHS):
        strengths[strength] = 0
    for at in range(len(row)):
        strengths[_strength(row[at, WEIGHT])] += 1
    weakest, ties = _STRENGTHS - 1, total
    while strengths[weakest] < ties:
        ties -= strengths[weakest]
        weakest -= 1
    for at in range(len(row)):
        strength = _strength(row[at, WEIGHT])
        if strength > weakest or (strength == weakest and ties > 0):
            ties -= strength == weakest
            _move(row, at, target, to)
            to += 1


@helper
def _close_row(rows: PairRows, item: int, start: int, end: int, strengths: Int64s) -> int:
    rows.starts[item], rows.sizes[item] = start, end - start
    if end - start <= SHORTLIST:
        return end
    _copy_strongest(rows.cells[start:end], wide(SHORTLIST), rows.cells, end, strengths)
    return end + SHORTLIST


@kernel
def _merge(
    rows: PairRows,
    first: int,
    baskets: Baskets,
    weights: Int32s,
    ends: Int64s,
    holders: Int32s,
    is_partner: Mask,
    scratch: _Scratch,
) -> tuple[int, int]:
    """Write the rows that change, until one may not fit. Return that item, and the end of the cells."""
    starts, sizes, open_from, cells, end = rows
    changes = scratch.changes
    for item in range(first, len(starts)):
        if ends[item] == ends[item + 1]:
            continue
        if end + len(starts) + SHORTLIST > len(cells):
            return item, end
        total = _changes_of(item, baskets, weights, holders[ends[item] : ends[item + 1]], is_partner, scratch)
        start, old, old_end = end, starts[item], starts[item] + sizes[item]
        for at in range(total):
            partner = changes[at, PARTNER]
            while old < old_end and cells[unsigned(old), PARTNER] < partner:
                _move(cells, old, cells, end)
                old, end = old + 1, end + 1
            _move(changes, at, cells, end)
            if old < old_end and cells[old, PARTNER] == partner:
                cells[end, COUNT] += cells[old, COUNT]
                cells[end, WEIGHT] += cells[old, WEIGHT]
                old += 1
            elif partner < open_from[item]:
                continue
            end += cells[end, COUNT] > 0
        for at in range(old, old_end):
            _move(cells, at, cells, end)
            end += 1
        end = _close_row(rows, item, start, end, scratch.strengths)
    return len(starts), end


@kernel
def _copy(cells: Int32s, rows: PairRows, longest: int, strengths: Int64s) -> int:
    """`rows` has new cells, and the places of its rows in the old ones."""
    end = wide(0)
    for item in range(len(rows.starts)):
        start, size = rows.starts[item], wide(rows.sizes[item])
        if size > longest:
            _copy_strongest(cells[start : start + size], longest, rows.cells, end, strengths)
            end = _close_row(rows, item, end, end + longest, strengths)
            continue
        rows.starts[item] = end
        for at in range(start, start + size + SHORTLIST * (size > SHORTLIST)):
            _move(cells, at, rows.cells, end)
            end += 1
    return end
