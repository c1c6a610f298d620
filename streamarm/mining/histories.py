"""Customers' baskets in order, and the same as bitmasks: for each customer and item, the baskets that hold it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.mining.baskets import Baskets
from streamarm.mining.kernel import kernel, unsigned

Words = NDArray[np.uint64]
# A customer's baskets are numbered from 0, and a page of them fits a word.
PAGE = 64


class Histories(NamedTuple):
    """Customer `c` has the baskets from `firsts[c]` up to `firsts[c + 1]`, oldest first."""

    firsts: Int64s
    baskets: Baskets

    @property
    def total(self) -> int:
        return len(self.firsts) - 1


class Entries(NamedTuple):
    """An item, a page, and the page's baskets that hold the item. A customer's entries ascend by item, then page."""

    items: Int32s
    pages: Int32s
    masks: Words


@kernel
def customer_counts(histories: Histories, item_total: int) -> Int64s:
    """How many customers bought each item."""
    firsts, (starts, sizes, items) = histories
    counts, last_buyer = np.zeros(item_total, np.int64), np.full(item_total, ABSENT, np.int32)
    for customer in range(len(firsts) - 1):
        for basket in range(firsts[customer], firsts[customer + 1]):
            for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
                item = np.uint32(items[at])
                counts[item] += last_buyer[item] != customer
                last_buyer[item] = customer
    return counts


@kernel
def horizons_of(firsts: Int64s, moments: Int64s, max_gap: int) -> Int32s:
    """For each basket, the number of its customer's last one that is at most `max_gap` after it."""
    horizons = np.empty(len(moments), np.int32)
    for customer in range(len(firsts) - 1):
        last = firsts[customer]
        for basket in range(firsts[customer], firsts[customer + 1]):
            while last + 1 < firsts[customer + 1] and moments[last + 1] - moments[basket] <= max_gap:
                last += 1
            horizons[basket] = last - firsts[customer]
    return horizons


def entries_of(histories: Histories, rank_of: Int32s) -> tuple[Entries, Int64s]:
    """The entries of the items that have a rank, under that number; and the bounds of each customer's."""
    keys, rank_total = np.empty(histories.baskets.sizes.sum() + 1, np.int64), int(rank_of.max(initial=0)) + 1
    keys = keys[: _write_keys(histories, rank_of, rank_total, keys)]
    keys.sort()
    entries = Entries(np.empty(len(keys), np.int32), np.empty(len(keys), np.int32), np.zeros(len(keys), np.uint64))
    bounds = np.zeros(len(histories.firsts), np.int64)
    _read_keys(keys, histories.firsts, rank_total, entries, bounds)
    return Entries(entries.items[: bounds[-1]], entries.pages[: bounds[-1]], entries.masks[: bounds[-1]]), bounds


@kernel
def _write_keys(histories: Histories, rank_of: Int32s, rank_total: int, keys: Int64s) -> int:
    """A line's key is its cell in its customer's table of ranks by baskets. The tables lie end to end."""
    firsts, (starts, sizes, items) = histories
    written = 0
    for customer in range(len(firsts) - 1):
        first, width = firsts[customer], firsts[customer + 1] - firsts[customer]
        for basket in range(first, first + width):
            for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
                rank = rank_of[np.uint32(items[at])]
                keys[unsigned(written)] = first * rank_total + rank * width + basket - first
                written += rank >= 0
    return written


@kernel
def _read_keys(keys: Int64s, firsts: Int64s, rank_total: int, entries: Entries, bounds: Int64s) -> None:
    items, pages, masks = entries
    read = written = 0
    for customer in range(len(firsts) - 1):
        corner, width = firsts[customer] * rank_total, firsts[customer + 1] - firsts[customer]
        last_rank = last_page = ABSENT
        while read < len(keys) and keys[read] < corner + width * rank_total:
            rank, basket = divmod(keys[read] - corner, width)
            written += rank != last_rank or basket // PAGE != last_page
            last_rank, last_page = rank, basket // PAGE
            items[written - 1], pages[written - 1] = last_rank, last_page
            masks[written - 1] |= unsigned(1) << unsigned(basket % PAGE)
            read += 1
        bounds[customer + 1] = written
