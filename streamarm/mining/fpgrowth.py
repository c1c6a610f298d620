"""FP-Growth (Han, Pei and Yin, 2000): an FP-tree, its header table, and conditional trees."""

from typing import NamedTuple

import numpy as np

from streamarm.mining.baskets import Baskets, Ranking, count_items
from streamarm.mining.kernel import Int32s, Int64s, helper, kernel, wide
from streamarm.mining.trie import Counted, build

# The columns of a node. Trees are stacked in one array, each starting with its root.
ITEM, PARENT, COUNT, NEWEST_CHILD = range(4)
NO_ITEM = -1


class _Base(NamedTuple):
    """A pattern base by item: the weighted paths that hold item `i` are `paths[ends[i - 1]:ends[i]]`."""

    ends: Int64s
    paths: Int32s
    weights: Int32s
    tips: Int32s


class _Search(NamedTuple):
    """One row for each tree on the stack. The nodes of its item `i` are `headers[i]:headers[i + 1]`."""

    headers: Int64s
    first_itemset: Int64s
    item_totals: Int64s
    next_item: Int64s
    supports: Int64s
    renamed: Int64s


class _Found(NamedTuple):
    parents: Int32s
    ranks: Int32s
    counts: Int64s


def fpgrowth(baskets: Baskets, ranking: Ranking, min_count: int, max_length: int, limit: int) -> Counted | None:
    """Every ranked item and every frequent set of them, or None if that is more than `limit` itemsets."""
    item_total = len(ranking.item_of)
    if item_total > limit:
        return None
    item_counts = np.zeros(len(ranking.rank_of), np.int64)
    count_items(baskets, item_counts, 1)
    item_counts = item_counts[ranking.item_of]
    occurrences = int(item_counts.sum())

    found = _Found(np.zeros(limit + 1, np.int32), np.empty(limit + 1, np.int32), np.empty(limit + 1, np.int64))
    found.ranks[: item_total + 1] = np.arange(-1, item_total)
    found.counts[0], found.counts[1 : item_total + 1] = baskets.total, item_counts
    size = item_total + 1
    if max_length > 1:
        base = _Base(
            item_counts.cumsum() - item_counts,
            np.empty(occurrences, np.int32),
            np.ones(baskets.total, np.int32),
            np.empty(baskets.total, np.int32),
        )
        _file_baskets(baskets, ranking.rank_of, base)
        search = _Search(
            np.empty((max_length, item_total + 1), np.int64),
            *np.zeros((3, max_length), np.int64),
            *np.zeros((2, item_total), np.int64),
        )
        size = _grow(np.empty((2 * occurrences + 2, 4), np.int32), base, search, min_count, found)
        if size < 0:
            return None
    trie, order = build(found.parents[:size], found.ranks[:size])
    return Counted(trie, found.counts[order])


@kernel
def _file_baskets(baskets: Baskets, rank_of: Int32s, base: _Base) -> None:
    starts, sizes, items = baskets
    for basket in range(len(starts)):
        for at in range(starts[basket], starts[basket] + sizes[basket]):
            rank = rank_of[items[at]]
            if rank >= 0:
                base.paths[base.ends[rank]] = basket
                base.ends[rank] += 1


@helper
def _plant(nodes: Int32s, root: int, base: _Base, path_total: int, item_total: int, header: Int64s) -> None:
    """Build a tree item by item: a path can only merge into its tip's newest child, so nothing is searched."""
    ends, paths, weights, tips = base
    nodes[root, ITEM], nodes[root, NEWEST_CHILD] = NO_ITEM, root
    for path in range(path_total):
        tips[path] = root
    top, start = root + 1, wide(0)
    for item in range(item_total):
        header[item] = first = top
        for at in range(start, ends[item]):
            path = paths[at]
            tip = tips[path]
            node = nodes[tip, NEWEST_CHILD]
            if node < first:
                node = nodes[tip, NEWEST_CHILD] = top
                nodes[node, ITEM], nodes[node, PARENT], nodes[node, COUNT], nodes[node, NEWEST_CHILD] = item, tip, 0, 0
                top += 1
            nodes[node, COUNT] += weights[path]
            tips[path] = node
        start = ends[item]
    header[item_total] = top


@helper
def _tally_prefixes(nodes: Int32s, first: int, last: int, supports: Int64s, occurrences: Int64s) -> None:
    for node in range(first, last):
        weight, above = nodes[node, COUNT], nodes[node, PARENT]
        while nodes[above, ITEM] != NO_ITEM:
            supports[nodes[above, ITEM]] += weight
            occurrences[nodes[above, ITEM]] += 1
            above = nodes[above, PARENT]


@helper
def _file_prefixes(nodes: Int32s, first: int, last: int, renamed: Int64s, base: _Base) -> None:
    ends, paths, weights, _ = base
    for node in range(first, last):
        weights[node - first], above = nodes[node, COUNT], nodes[node, PARENT]
        while nodes[above, ITEM] != NO_ITEM:
            item = renamed[nodes[above, ITEM]]
            if item != NO_ITEM:
                paths[ends[item]] = node - first
                ends[item] += 1
            above = nodes[above, PARENT]


@helper
def _enlarged(nodes: Int32s, used: int) -> Int32s:
    larger = np.empty((2 * len(nodes), 4), np.int32)
    for node in range(used):
        for column in range(4):
            larger[node, column] = nodes[node, column]
    return larger


@kernel
def _grow(nodes: Int32s, base: _Base, search: _Search, min_count: int, found: _Found) -> int:
    """Mine the conditional tree of each item, depth first. Return the number found, or -1 if they do not fit."""
    headers, first_itemset, item_totals, next_item, supports, renamed = search
    depth = wide(0)
    first_itemset[0], item_totals[0] = 1, len(supports)
    size = len(supports) + 1
    _plant(nodes, depth, base, len(base.tips), item_totals[0], headers[0])
    while depth >= 0:
        item = next_item[depth]
        if item == item_totals[depth]:
            depth -= 1
            continue
        next_item[depth] += 1
        first, last = headers[depth, item], headers[depth, item + 1]
        for other in range(item):
            supports[other] = renamed[other] = 0
        _tally_prefixes(nodes, first, last, supports, renamed)

        frequent = occurrences = wide(0)
        for other in range(item):
            if supports[other] < min_count:
                renamed[other] = NO_ITEM
                continue
            if size == len(found.parents):
                return -1
            found.parents[size] = first_itemset[depth] + item
            found.ranks[size], found.counts[size] = found.ranks[first_itemset[depth] + other], supports[other]
            size += 1
            base.ends[frequent] = occurrences
            occurrences += renamed[other]
            renamed[other] = frequent
            frequent += 1

        if frequent > 1 and depth + 2 < len(headers):
            root = headers[depth, item_totals[depth]]
            if root + occurrences >= len(nodes):
                nodes = _enlarged(nodes, root)
            _file_prefixes(nodes, first, last, renamed, base)
            depth += 1
            first_itemset[depth], item_totals[depth], next_item[depth] = size - frequent, frequent, 0
            _plant(nodes, root, base, last - first, frequent, headers[depth])
    return size
