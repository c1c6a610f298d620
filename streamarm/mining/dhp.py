"""Direct Hashing and Pruning (Park, Chen and Yu, 1995)."""

from collections.abc import Iterator

import numpy as np

from streamarm.arrays import ROOT, Indexes, Int32s, Int64s, Mask, ranges
from streamarm.mining.baskets import Baskets
from streamarm.mining.job import Found, Job
from streamarm.mining.kernel import kernel
from streamarm.mining.levels import CANDIDATES_AT_ONCE, Level, joined, level_by_level, sift
from streamarm.mining.trie import Counted, Trie

MAX_BUCKET_BITS = 24


def dhp(job: Job) -> Found:
    baskets = job.baskets._replace(items=job.ranking.rank_of.take(job.baskets.items, mode="clip"))

    def next_level(found: Counted) -> Level:
        nonlocal baskets
        length, hits = found.trie.depth + 1, np.zeros(len(baskets.items), np.int32)

        def count(trie: Trie) -> Int64s:
            counts, stack = np.zeros(trie.size, np.int64), np.empty((2, length + 1), np.int64)
            _count(baskets, trie, np.full(len(job.supports) + 1, -1), stack, counts, hits, job.watch.stop)
            return counts[trie.level(length)]

        batches = _hashed_pairs(job, baskets) if length == 2 else joined(found.trie)
        level = sift(job, found.trie, batches, count, baskets.total / job.total)
        # An item of a frequent itemset one longer is in `length` of its subsets, all of them candidates.
        baskets = _trimmed(baskets, hits >= length, length + 1)
        return level._replace(scans=level.scans + (length == 2))

    return level_by_level(job, next_level)


def _hashed_pairs(job: Job, baskets: Baskets) -> Iterator[tuple[Indexes, Indexes]]:
    """A pair is a candidate only if its bucket, which counts several pairs together, is frequent."""
    item_total = len(job.supports)
    # An item's partners have consecutive buckets, so its candidates are found without trying every partner.
    spread, highs = 1 << min((item_total**2).bit_length(), MAX_BUCKET_BITS), np.arange(item_total)
    first_bucket, buckets = highs * 2654435761 % spread, np.zeros(spread + item_total, np.int64)
    _fill_buckets(baskets, first_bucket, buckets)
    frequent = np.flatnonzero(buckets >= job.min_count)
    starts = frequent.searchsorted(first_bucket)
    sizes = frequent.searchsorted(first_bucket + highs) - starts
    for batch in np.split(highs, np.flatnonzero(np.diff(sizes.cumsum() // CANDIDATES_AT_ONCE)) + 1):
        high = np.repeat(batch, sizes[batch])
        yield high + 1, frequent[ranges(starts[batch], sizes[batch])] - first_bucket[high]


def _trimmed(baskets: Baskets, keep: Mask, least_size: int) -> Baskets:
    """Transaction reduction: drop the items, and then the baskets, that no longer itemset can use."""
    kept_before = np.append(0, keep.cumsum())
    starts = kept_before[baskets.starts]
    sizes = (kept_before[baskets.starts + baskets.sizes] - starts).astype(np.int32)
    return Baskets(starts, sizes, baskets.items[keep]).take(np.flatnonzero(sizes >= least_size))


@kernel
def _fill_buckets(baskets: Baskets, first_bucket: Int64s, buckets: Int64s) -> None:
    starts, sizes, ranks = baskets
    for basket in range(len(starts)):
        for one in range(starts[basket], starts[basket] + sizes[basket]):
            for other in range(starts[basket], one if ranks[one] >= 0 else 0):
                if ranks[other] >= 0:
                    high, low = max(ranks[one], ranks[other]), min(ranks[one], ranks[other])
                    buckets[first_bucket[high] + low] += 1


@kernel
def _count(
    baskets: Baskets, trie: Trie, line_of: Int64s, stack: Int64s, counts: Int64s, hits: Int32s, stop: Int32s
) -> None:
    """Count the last level one basket at a time, and for each line the candidates that it is part of."""
    starts, sizes, ranks = baskets
    first_child, item, length = trie.first_child, trie.item, trie.length[-1]
    path, next_child = stack[0], stack[1]
    for basket in range(len(starts)):
        span = range(starts[basket], starts[basket] + (0 if stop[0] else sizes[basket]))
        for at in span:
            line_of[ranks[at]] = at
        for at in span:
            depth = 1 if ranks[at] >= 0 else ROOT
            path[1] = ranks[at] + 1
            next_child[1] = first_child[path[1]]
            while depth > ROOT:
                node = next_child[depth]
                if node == first_child[path[depth] + 1]:
                    depth -= 1
                    continue
                next_child[depth] += 1
                if line_of[item[node]] < 0:
                    continue
                path[depth + 1], next_child[depth + 1] = node, first_child[node]
                if depth + 1 < length:
                    depth += 1
                    continue
                counts[node] += 1
                for place in range(1, length + 1):
                    hits[line_of[item[path[place]]]] += 1
        for at in span:
            line_of[ranks[at]] = -1
