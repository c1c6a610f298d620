"""Baskets as arrays of item ids."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Indexes, Int32s, Int64s
from streamarm.mining.kernel import kernel, unsigned
from streamarm.money import NO_AMOUNT

Money = Mapping[str, Int64s]


class Baskets(NamedTuple):
    """Basket `b` is `items[starts[b]:starts[b] + sizes[b]]`: distinct ids, in any order."""

    starts: Int64s
    sizes: Int32s
    items: Int32s

    @property
    def total(self) -> int:
        return len(self.starts)

    def take(self, which: Indexes | slice) -> Baskets:
        return Baskets(self.starts[which], self.sizes[which], self.items)


class Change(NamedTuple):
    """Baskets that enter (`step` 1) or leave (`step` -1), their positions in the log, and their members' ids.

    Each column of `money` runs beside `baskets.items`.
    """

    step: int
    positions: Int64s
    baskets: Baskets
    members: Int32s | None = None
    money: Money = MappingProxyType({})


class Ranking(NamedTuple):
    """The items worth mining. Rank 0 is the commonest; an item that is left out has rank -1."""

    item_of: Int32s
    rank_of: Int32s


def commonest_first(item_counts: Int64s, min_count: int) -> Ranking:
    frequent = np.flatnonzero(item_counts >= min_count)
    item_of = frequent[np.argsort(-item_counts[frequent], kind="stable")].astype(np.int32)
    rank_of = np.full(len(item_counts), -1, np.int32)
    rank_of[item_of] = np.arange(len(item_of))
    return Ranking(item_of, rank_of)


@kernel
def count_items(baskets: Baskets, item_counts: Int64s, step: int) -> None:
    starts, sizes, items = baskets
    for basket in range(len(starts)):
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            item_counts[np.uint32(items[at])] += step


def counts_of(baskets: Baskets, item_total: int) -> Int64s:
    item_counts = np.zeros(item_total, np.int64)
    count_items(baskets, item_counts, 1)
    return item_counts


def without_repeats(sizes: Int32s, items: Int32s, catalogue_size: int) -> Baskets:
    """Baskets from back-to-back item lists, in which an item may repeat."""
    baskets = Baskets(np.empty(len(sizes), np.int64), np.empty_like(sizes), np.empty_like(items))
    kept = _drop_repeats(sizes, items, np.full(catalogue_size, -1, np.int32), baskets)
    return baskets._replace(items=baskets.items[:kept])


@kernel
def _drop_repeats(sizes: Int32s, items: Int32s, last_basket: Int32s, out: Baskets) -> int:
    read = written = 0
    for basket in range(len(sizes)):
        out.starts[basket] = written
        for at in range(unsigned(read), unsigned(read + sizes[basket])):
            item = np.uint32(items[at])
            out.items[unsigned(written)] = item
            written += last_basket[item] != basket
            last_basket[item] = basket
        read += sizes[basket]
        out.sizes[basket] = written - out.starts[basket]
    return written


def added_up(sizes: Int32s, items: Int32s, catalogue_size: int, amounts: Int64s) -> Int64s:
    """The lines' amounts, beside the items that `without_repeats` gives. A sum with a missing part is missing."""
    sums = np.empty_like(amounts)
    return sums[: _add_up(sizes, items, np.full(catalogue_size, -1), amounts, sums)]


@kernel
def _add_up(sizes: Int32s, items: Int32s, last_place: Int64s, amounts: Int64s, sums: Int64s) -> int:
    read = written = 0
    for size in sizes:
        first = written
        for at in range(read, read + size):
            place = last_place[items[at]]
            if place < first:
                last_place[items[at]], sums[written] = written, amounts[at]
                written += 1
            elif sums[place] != NO_AMOUNT:
                sums[place] = NO_AMOUNT if amounts[at] == NO_AMOUNT else sums[place] + amounts[at]
        read += size
    return written
