"""Itemsets that enough baskets hold but for a few items (Pei, Tung and Han, 2001)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s, ranges
from streamarm.errors import InputError
from streamarm.mining.clashes import Clashes, clash
from streamarm.mining.job import Found, Job, OverBudget
from streamarm.mining.kernel import helper, kernel, popcount

_Words = NDArray[np.uint64]


class _Wanted(NamedTuple):
    min_count: int
    min_item_count: int
    missing: int


def near(job: Job, min_count: int, missing: int) -> Found:
    """The job's own count is the one that each item needs. Itemsets of up to `missing` items are in every basket."""
    items, width = len(job.supports) * (job.total >= min_count), -(-job.total // 64)
    if 8 * items * width > job.memory:
        raise InputError(f"the bitmaps of {items:,} items need more --memory; or raise --min-item-count")
    job.report_items()
    starts, sizes, lines = job.baskets
    ranks, baskets = job.ranking.rank_of[lines[ranges(starts, sizes)]], np.repeat(np.arange(job.total), sizes)
    kept, bitmaps = (ranks >= 0) & (ranks < items), np.zeros((items, width), np.uint64)
    np.bitwise_or.at(bitmaps, (ranks[kept], baskets[kept] >> 6), np.uint64(1) << (baskets[kept] & 63).astype(np.uint64))

    depth = min(job.max_length, items, job.limit.bit_length() + 1)
    # Before any item, every basket lacks at most none. No basket lacks fewer, which is row 0.
    lacking = np.zeros((depth + 1, min(missing, depth) + 2, width), np.uint64)
    lacking[0, 1:] = np.packbits(np.arange(64 * width) < job.total, bitorder="little").view(np.uint64)
    found, stack = Found(*np.empty((3, job.limit + 1), np.int32)), np.zeros((4, depth + 2), np.int64)
    found.parent[0], found.rank[0], found.counts[0] = 0, -1, job.total
    wanted = _Wanted(min_count, job.min_count, min(missing, depth))
    size = _search(bitmaps, wanted, job.clashes, lacking, stack, job.watch.stop, found)
    job.watch.report("near matches", None, size - 1, 1)
    if size < 0:
        raise OverBudget
    return Found(found.parent[:size], found.rank[:size], found.counts[:size])


@helper
def _extend(lacking: _Words, item: _Words, row: int, out: _Words) -> int:
    """With one more item, the baskets that lack at most so many: those that have it, and those with one to spare."""
    total = 0
    for word in range(len(out)):
        out[word] = lacking[row, word] & item[word] | lacking[row - 1, word]
        total += popcount(out[word])
    return total


@helper
def _shared(one: _Words, other: _Words) -> int:
    total = 0
    for word in range(len(one)):
        total += popcount(one[word] & other[word])
    return total


@kernel
def _search(
    bitmaps: _Words, wanted: _Wanted, clashes: Clashes, lacking: _Words, stack: Int64s, stop: Int32s, found: Found
) -> int:
    """Depth first. A node is extended by its earlier siblings, since both counts can only fall as an itemset grows.

    `lacking[depth, 1 + k]` are the baskets that lack at most k of the path's first `depth` items.
    """
    (parent, rank, counts), (min_count, min_item_count, missing) = found, wanted
    first, following, end, path = stack[0], stack[1], stack[2], stack[3]
    size, depth, longest, last = len(bitmaps) + 1, 1, len(lacking) - 1, missing + 1
    for item in range(len(bitmaps)):
        parent[item + 1], rank[item + 1], counts[item + 1] = 0, item, counts[0]
    first[1], following[1], end[1] = 1, 1, size
    while 0 < depth < longest and not stop[0]:
        node = following[depth]
        if node == end[depth]:
            depth -= 1
            continue
        following[depth], path[depth], children = node + 1, rank[node], size
        for row in range(1, last + 1):
            _extend(lacking[depth - 1], bitmaps[rank[node]], row, lacking[depth, row])
        holders = lacking[depth + 1, last]
        for sibling in range(first[depth], node):
            if len(clashes.levels) and clash(clashes.ancestors, clashes.levels, rank[node], rank[sibling]):
                continue
            path[depth + 1], place = rank[sibling], depth + 1
            count = _extend(lacking[depth], bitmaps[rank[sibling]], last, holders)
            if count < min_count:
                continue
            while depth > missing and place and _shared(holders, bitmaps[path[place]]) >= min_item_count:
                place -= 1
            if depth > missing and place:
                continue
            if size == len(parent):
                return -1
            parent[size], rank[size], counts[size] = node, rank[sibling], count
            size += 1
        if depth + 1 < longest and size > children + 1:
            depth += 1
            first[depth], following[depth], end[depth] = children, children, size
    return size
