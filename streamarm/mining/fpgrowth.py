"""FP-Growth (Han, Pei and Yin, 2000): an FP-tree, its header table, and conditional trees."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int32s, Int64s
from streamarm.mining import steps as step
from streamarm.mining.baskets import Baskets
from streamarm.mining.clashes import Clashes, clash
from streamarm.mining.job import Found, Job, OverBudget
from streamarm.mining.kernel import helper, kernel, wide
from streamarm.mining.steps import PERFECT, expanded, room_for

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
    """One row for each tree on the stack. The nodes of its item `i` are `headers[i]:headers[i + 1]`.

    A tree's members are (rank, count, item in the tree). A perfect one is in every path, and so left out of the tree.
    """

    headers: Int64s
    members: Int32s
    member_totals: Int64s
    next_member: Int64s
    tops: Int64s
    supports: Int64s
    renamed: Int64s
    stop: Int32s


def fpgrowth(job: Job) -> Found:
    job.report_items()
    baskets, item_total, occurrences = job.baskets, len(job.supports), int(job.supports.sum())
    base = _Base(
        job.supports.cumsum() - job.supports,
        np.empty(occurrences, np.int32),
        np.ones(baskets.total, np.int32),
        np.empty(baskets.total, np.int32),
    )
    _file_baskets(baskets, job.ranking.rank_of, base)
    depth = min(job.max_length, job.limit.bit_length() + 1) + 1
    search = _Search(
        np.empty((depth, item_total + 1), np.int64),
        np.empty((depth, item_total, 3), np.int32),
        member_totals=np.zeros(depth, np.int64),
        next_member=np.zeros(depth, np.int64),
        tops=np.zeros(depth, np.int64),
        supports=np.zeros(item_total, np.int64),
        renamed=np.zeros(item_total, np.int64),
        stop=job.watch.stop,
    )
    search.members[0, :, 0] = search.members[0, :, 2] = np.arange(item_total)
    search.members[0, :, 1] = job.supports
    nodes, steps = np.empty((2 * occurrences + 2, 4), np.int32), room_for(job.limit)
    size = _grow(nodes, base, search, job.min_count, job.is_unconstrained, job.clashes, steps)
    job.watch.check()
    if size < 0:
        raise OverBudget
    found = expanded(job, steps[:size])
    job.watch.report("conditional trees", None, len(found.parent) - 1 - item_total, 1)
    return found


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
def _grow(
    nodes: Int32s, base: _Base, search: _Search, min_count: int, uses_perfect: bool, clashes: Clashes, steps: Int32s
) -> int:
    """Mine the conditional tree of each item, depth first. Return the number of steps, or -1 if they do not fit."""
    headers, members, member_totals, next_member, tops, supports, renamed, stop = search
    ancestors, levels = clashes
    depth = size = wide(0)
    member_totals[0] = len(supports)
    _plant(nodes, depth, base, len(base.tips), member_totals[0], headers[0])
    tops[0] = headers[0, len(supports)]
    while depth >= 0:
        member = next_member[depth]
        if member == member_totals[depth]:
            depth -= 1
            continue
        next_member[depth] += 1
        if size == len(steps) or stop[0]:
            return -1
        rank, count, item = members[depth, member, 0], members[depth, member, 1], members[depth, member, 2]
        steps[size, step.RANK], steps[size, step.COUNT] = rank, count
        steps[size, step.LENGTH] = -depth - 1 if item == PERFECT else depth + 1
        size += 1
        if item == PERFECT or member == 0 or depth + 2 == len(headers):
            continue
        first, last = headers[depth, item], headers[depth, item + 1]
        for other in range(item):
            supports[other] = renamed[other] = 0
        _tally_prefixes(nodes, first, last, supports, renamed)

        found = planted = occurrences = wide(0)
        for sibling in range(member):
            other_rank, other = members[depth, sibling, 0], members[depth, sibling, 2]
            shared = count if other == PERFECT else supports[other]
            is_kept = shared >= min_count and not (len(levels) and clash(ancestors, levels, rank, other_rank))
            is_planted = is_kept and not (uses_perfect and shared == count)
            members[depth + 1, found, 0], members[depth + 1, found, 1] = other_rank, shared
            members[depth + 1, found, 2] = planted if is_planted else PERFECT
            found += is_kept
            if is_planted:
                base.ends[planted] = occurrences
                occurrences += renamed[other]
            if other != PERFECT:
                renamed[other] = planted if is_planted else NO_ITEM
            planted += is_planted

        root = tops[depth]
        depth += 1
        member_totals[depth], next_member[depth], tops[depth] = found, 0, root
        headers[depth, 0] = headers[depth, min(planted, 1)] = root
        if planted > 1 and depth + 2 < len(headers):
            if root + occurrences >= len(nodes):
                nodes = _enlarged(nodes, root)
            _file_prefixes(nodes, first, last, renamed, base)
            _plant(nodes, root, base, last - first, planted, headers[depth])
            tops[depth] = headers[depth, planted]
    return size
