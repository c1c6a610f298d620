"""Baskets laid out for projection: sorted by rank, merged where equal, and indexed by item."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.baskets import Baskets
from streamarm.mining.kernel import helper, kernel, unsigned, wide

EDGE = -1
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Database(NamedTuple):
    """`lines` holds the baskets, each ascending, with an EDGE on both sides. Baskets of one item are left out.

    Item `i` occurs at `places[ends[i]:ends[i + 1]]`. A basket stands for `1 << shift` equal ones, and shifts ascend.
    """

    lines: Int32s
    places: NDArray[np.uint32]
    shifts: NDArray[np.uint8]
    ends: Int64s
    ranks: Int32s
    supports: Int64s
    total: int


def database(
    baskets: Baskets, weights: Int32s, item_of: Int32s, ranks: Int32s, supports: Int64s, total: int, *, merge: bool
) -> Database:
    """`item_of` renumbers the baskets' items, and drops those that it gives -1."""
    kept = Baskets(np.empty_like(baskets.starts), np.empty_like(baskets.sizes), np.empty(baskets.sizes.sum() + 1, "i4"))
    merged = np.empty_like(weights)
    cells = np.zeros(1 << (2 * baskets.total).bit_length() if merge else 0, np.uint64)
    mixed = np.arange(1, len(ranks) + 1, dtype=np.uint64) * _MIXER
    hashes = (mixed ^ mixed >> np.uint64(29)) * _MIXER
    distinct = _reduce(baskets, weights, item_of, hashes, cells, np.full(len(ranks), -1, np.int32), kept, merged)

    merged = merged[:distinct]
    planes = [np.flatnonzero(merged & 1 << shift) for shift in range(int(merged.max(initial=1)).bit_length())]
    kept = kept.take(np.concatenate(planes))
    shifts = np.repeat(np.arange(len(planes), dtype=np.uint8), list(map(len, planes)))
    occurrences = int(kept.sizes.sum())
    laid_out = Database(
        np.empty(occurrences + kept.total + 1, np.int32),
        np.empty(occurrences, np.uint32),
        np.zeros(occurrences, np.uint8),
        np.zeros(len(ranks) + 2, np.int64),
        ranks,
        supports,
        total,
    )
    _lay_out(kept, shifts, np.empty(kept.total, np.uint32), laid_out)
    return laid_out


def projection(source: Database, item: int, min_count: int) -> Database:
    """The baskets that hold `item`, with their items below it that are still frequent."""
    occurrences = slice(source.ends[item], source.ends[item + 1])
    places, weights = source.places[occurrences], np.int32(1) << source.shifts[occurrences].astype(np.int32)
    prefixes = Baskets(np.empty(len(places), np.int64), np.empty(len(places), np.int32), source.lines)
    supports = np.zeros(item, np.int64)
    _prefixes(places, weights, prefixes, supports)
    frequent = supports >= min_count
    item_of = np.where(frequent, frequent.cumsum() - 1, -1).astype(np.int32)
    ranks, total = source.ranks[:item][frequent], int(source.supports[item])
    return database(prefixes, weights, item_of, ranks, supports[frequent], total, merge=True)


@kernel
def _prefixes(places: NDArray[np.uint32], weights: Int32s, prefixes: Baskets, supports: Int64s) -> None:
    starts, sizes, lines = prefixes
    for at in range(len(places)):
        start = wide(places[at])
        while lines[start - 1] != EDGE:
            start -= 1
            supports[lines[start]] += weights[at]
        starts[at], sizes[at] = start, places[at] - start


@helper
def _is_same(items: Int32s, one: int, other: int, size: int, seen_at: Int32s) -> bool:
    for at in range(one, one + size):
        seen_at[items[at]] = one
    shared = 0
    for at in range(other, other + size):
        shared += seen_at[items[at]] == one
    return shared == size


@kernel
def _reduce(
    baskets: Baskets,
    weights: Int32s,
    item_of: Int32s,
    hashes: NDArray[np.uint64],
    cells: NDArray[np.uint64],
    seen_at: Int32s,
    kept: Baskets,
    merged: Int32s,
) -> int:
    """Transaction reduction: drop infrequent items and baskets of one item, and merge equal baskets.

    A cell holds half a hash and a basket's number. A collision only costs a merge, so nothing is probed.
    """
    starts, sizes, items = baskets
    kept_starts, kept_sizes, kept_items = kept
    distinct = written = unsigned(0)
    for basket in range(len(starts)):
        end, hashed = written, unsigned(0)
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            item = item_of[np.uint32(items[at])]
            kept_items[end] = item
            end += unsigned(item >= 0)
        size = wide(end - written)
        if size < 2:
            continue
        if len(cells):
            for at in range(written, end):
                hashed += hashes[np.uint32(kept_items[at])]
            cell = (hashed ^ hashed >> unsigned(32)) & unsigned(len(cells) - 1)
            tag = hashed >> unsigned(32) | unsigned(1)
            twin = cells[cell] & unsigned(0xFFFFFFFF)
            may_be_same = cells[cell] >> unsigned(32) == tag and kept_sizes[twin] == size
            if may_be_same and _is_same(kept_items, kept_starts[twin], wide(written), size, seen_at):
                merged[twin] += weights[basket]
                continue
            cells[cell] = tag << unsigned(32) | distinct
        kept_starts[distinct], kept_sizes[distinct], merged[distinct] = written, size, weights[basket]
        distinct, written = distinct + unsigned(1), end
    return wide(distinct)


@kernel
def _lay_out(baskets: Baskets, shift_of: NDArray[np.uint8], cursors: NDArray[np.uint32], out: Database) -> None:
    """Filing the baskets by item, and the items back into their baskets, sorts them without a comparison."""
    starts, sizes, items = baskets
    lines, places, shifts, ends = out.lines, out.places, out.shifts, out.ends
    lines[0], cursor = EDGE, 1
    for basket in range(len(starts)):
        cursors[basket] = cursor
        cursor += sizes[basket] + 1
        lines[cursor - 1] = EDGE
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            ends[np.uint32(items[at] + 2)] += 1
    for item in range(2, len(ends)):
        ends[item] += ends[item - 1]
    for basket in range(len(starts)):
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            slot = np.uint32(items[at] + 1)
            places[unsigned(ends[slot])] = basket
            ends[slot] += 1
    for item in range(len(ends) - 2):
        for at in range(unsigned(ends[item]), unsigned(ends[item + 1])):
            basket = places[at]
            place = cursors[basket]
            lines[place], places[at], shifts[at], cursors[basket] = item, place, shift_of[basket], place + 1
