"""FP-Growth (Han, Pei and Yin, 2000): an FP-tree, its header table, and conditional trees."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int32s, Int64s
from streamarm.mining import steps as step
from streamarm.mining.baskets import Baskets
from streamarm.mining.clashes import Clashes, clash
from streamarm.mining.job import Found, Job, OverBudget
from streamarm.mining.kernel import helper, kernel, unsigned, wide
from streamarm.mining.steps import PERFECT, expanded, room_for
from streamarm.mining.vertical import sort_first

# Trees are stacked in `nodes`, each starting with its root, and sorted by item. A node's item is at its PLACE in
# `branches`, after its parent's; or after a negative number, which is the complement of its parent's place.
PLACE, COUNT, NEWEST_CHILD = range(3)
NO_ITEM = -1
_TO_ROOT = ~0
_ONE_PATH = 1 << 32


class _Base(NamedTuple):
    """A pattern base by item: the paths that hold item `i` are `paths[ends[i - 1]:ends[i]]`.

    Each path has a weight, the node that it has reached, and a cursor in its own stretch of `branches`.
    """

    ends: Int64s
    paths: Int32s
    weights: Int32s
    tips: Int32s
    cursors: Int32s


class _Search(NamedTuple):
    """One row for each tree on the stack. The nodes of its item `i` are `headers[i]:headers[i + 1]`.

    A tree's members are (rank, count, item in the tree). A perfect one is in every path, and so left out of the tree.
    """

    headers: Int64s
    members: Int32s
    member_totals: Int64s
    next_member: Int64s
    tops: Int64s
    tallies: Int64s
    renamed: Int64s
    met: Int32s
    siblings: Int32s
    stop: Int32s


def fpgrowth(job: Job) -> Found:
    job.report_items()
    baskets, item_total, occurrences = job.baskets, len(job.supports), int(job.supports.sum())
    by_path = np.ones((3, baskets.total), np.int32)
    base = _Base(job.supports.cumsum() - job.supports, np.empty(occurrences, np.int32), *by_path)
    depth = min(job.max_length, job.limit.bit_length() + 1) + 1
    search = _Search(
        np.empty((depth, item_total + 1), np.int64),
        np.empty((depth, item_total, 3), np.int32),
        member_totals=np.zeros(depth, np.int64),
        next_member=np.zeros(depth, np.int64),
        tops=np.zeros(depth, np.int64),
        tallies=np.zeros(item_total, np.int64),
        renamed=np.full(item_total, NO_ITEM),
        met=np.empty(item_total + 1, np.int32),
        siblings=np.empty(item_total + 1, np.int32),
        stop=job.watch.stop,
    )
    search.members[0, :, 0] = search.members[0, :, 2] = np.arange(item_total)
    search.members[0, :, 1], search.tops[0] = job.supports, _file_baskets(baskets, job.ranking.rank_of, base)
    room, steps = 2 * int(search.tops[0]), room_for(job.limit)
    nodes, branches = np.empty((room, 3), np.int32), np.empty(room, np.int32)
    size = _grow(nodes, branches, base, search, job.min_count, job.is_unconstrained, job.clashes, steps)
    job.watch.check()
    if size < 0:
        raise OverBudget
    found = expanded(job, steps[:size])
    job.watch.report("conditional trees", None, len(found.parent) - 1 - item_total, 1)
    return found


@kernel
def _file_baskets(baskets: Baskets, rank_of: Int32s, base: _Base) -> int:
    (starts, sizes, items), (ends, paths, _, _, cursors) = baskets, base
    top = 1
    for basket in range(len(starts)):
        cursors[basket], top = top, top + 1
        for at in range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket])):
            rank = rank_of[np.uint32(items[at])]
            if rank >= 0:
                paths[unsigned(ends[np.uint32(rank)])] = basket
                ends[np.uint32(rank)] += 1
                top += 1
    return top


@helper
def _plant(nodes: Int32s, branches: Int32s, root: int, base: _Base, path_total: int, header: Int64s) -> None:
    """Build a tree item by item: a path can only merge into its tip's newest child, so nothing is searched."""
    ends, paths, weights, tips, cursors = base
    nodes[root, PLACE] = nodes[root, NEWEST_CHILD] = 0
    for at in range(path_total):
        tips[at] = root
    top, start = unsigned(root + 1), wide(0)
    for item in range(len(header) - 1):
        header[item] = first = top
        for at in range(unsigned(start), unsigned(ends[item])):
            path = np.uint32(paths[at])
            tip = np.uint32(tips[path])
            node = unsigned(nodes[tip, NEWEST_CHILD])
            if node < first:
                place = np.uint32(cursors[path])
                if nodes[tip, PLACE] != place:
                    branches[place] = ~nodes[tip, PLACE]
                node = nodes[tip, NEWEST_CHILD] = top
                nodes[node, PLACE], nodes[node, COUNT], nodes[node, NEWEST_CHILD] = place + 1, 0, 0
                branches[place + np.uint32(1)], cursors[path] = item, place + 1
                top += unsigned(1)
            nodes[node, COUNT] += weights[path]
            tips[path] = node
        start = ends[item]
    header[len(header) - 1] = top


@helper
def _tally_prefixes(nodes: Int32s, branches: Int32s, first: int, last: int, tallies: Int64s, met: Int32s) -> int:
    """A tally is an item's count, and above it the number of paths. Return how many items were met."""
    found = 0
    for node in range(first, last):
        weight, place = nodes[node, COUNT] + _ONE_PATH, wide(nodes[node, PLACE] - 1)
        while branches[unsigned(place)] != _TO_ROOT:
            item = branches[unsigned(place)]
            if item < 0:
                place = wide(~item)
                continue
            met[unsigned(found)] = item
            found += tallies[np.uint32(item)] == 0
            tallies[np.uint32(item)] += weight
            place -= 1
    return found


@helper
def _file_prefixes(
    nodes: Int32s, branches: Int32s, first: int, last: int, renamed: Int64s, base: _Base, top: int
) -> int:
    ends, paths, weights, _, cursors = base
    for node in range(first, last):
        weights[node - first], cursors[node - first], place = nodes[node, COUNT], top, wide(nodes[node, PLACE] - 1)
        while branches[unsigned(place)] != _TO_ROOT:
            item = branches[unsigned(place)]
            if item < 0:
                place = wide(~item)
                continue
            kept = renamed[np.uint32(item)]
            if kept != NO_ITEM:
                paths[unsigned(ends[unsigned(kept)])] = node - first
                ends[unsigned(kept)] += 1
                top += 1
            place -= 1
        top += 1
    return top


@helper
def _doubled(values: Int32s, used: int) -> Int32s:
    """That is enough: no tree is larger than the first."""
    larger = np.empty(2 * len(values), np.int32)
    for at in range(used):
        larger[at] = values[at]
    return larger


@kernel
def _grow(
    nodes: Int32s,
    branches: Int32s,
    base: _Base,
    search: _Search,
    min_count: int,
    uses_perfect: bool,
    clashes: Clashes,
    steps: Int32s,
) -> int:
    """Mine the conditional tree of each item, depth first. Return the number of steps, or -1 if they do not fit."""
    headers, members, member_totals, next_member, tops, tallies, renamed, met, siblings, stop = search
    ancestors, levels = clashes
    depth = size = wide(0)
    member_totals[0] = len(tallies)
    _plant(nodes, branches, depth, base, len(base.tips), headers[0, :])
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
        met_total, tried = _tally_prefixes(nodes, branches, first, last, tallies, met), member
        if not depth:
            # The first tree may have a whole catalogue of members, of which few meet this one.
            tried = 0
            for at in range(met_total):
                siblings[tried] = met[at]
                tried += tallies[met[at]] % _ONE_PATH >= min_count
            sort_first(siblings, tried)
        found = planted = occurrences = wide(0)
        for at in range(tried):
            sibling = at if depth else siblings[at]
            other_rank, other = members[depth, sibling, 0], members[depth, sibling, 2]
            shared = count if other == PERFECT else tallies[other] % _ONE_PATH
            is_kept = shared >= min_count and not (len(levels) and clash(ancestors, levels, rank, other_rank))
            is_planted = is_kept and not (uses_perfect and shared == count)
            members[depth + 1, found, 0], members[depth + 1, found, 1] = other_rank, shared
            members[depth + 1, found, 2] = planted if is_planted else PERFECT
            found += is_kept
            if is_planted:
                base.ends[planted], renamed[other] = occurrences, planted
                occurrences, planted = occurrences + tallies[other] // _ONE_PATH, planted + 1
        root = tops[depth]
        depth += 1
        member_totals[depth], next_member[depth], tops[depth] = found, 0, root
        headers[depth, 0] = headers[depth, min(planted, 1)] = root
        if planted > 1 and depth + 2 < len(headers):
            if root + occurrences + last - first >= len(nodes):
                nodes = _doubled(nodes.ravel(), 3 * root).reshape(-1, 3)
                branches = _doubled(branches, root)
            tops[depth] = _file_prefixes(nodes, branches, first, last, renamed, base, root + 1)
            _plant(nodes, branches, root, base, last - first, headers[depth, : planted + 1])
        for at in range(met_total):
            tallies[met[at]], renamed[met[at]] = 0, NO_ITEM
    return size
