"""Closed or maximal itemsets, without going through the others.

Each branch also follows the items that it may not add, since other branches do. One of those in all of the branch's
baskets shows that nothing in it is closed; one that is frequent with an itemset shows that it is not maximal.
"""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ROOT, Int32s, Int64s
from streamarm.mining.bitmaps import Words, count_partners, intersect, set_bits, width_for
from streamarm.mining.database import Database
from streamarm.mining.eclat import FIRST_ROOM, over_items, whole_database
from streamarm.mining.job import Found, Job
from streamarm.mining.kernel import helper, kernel, wide
from streamarm.mining.vertical import DONE, NEEDS_ROOM, Scratch, sort_first

PARENT, RANK, COUNT, IS_WANTED = range(4)
_FIRST, _NEXT, _BARRED, _END, _TOP, _NODE = range(6)


class _Goal(NamedTuple):
    min_count: int
    is_maximal: bool


def condensed(job: Job, kind: str) -> tuple[Found, Int64s]:
    """A prefix tree, and its nodes that are of the kind. Paths are in no order."""
    job.report_items()
    source, goal, wanted_totals = whole_database(job, merge=True), _Goal(job.min_count, kind == "maximal"), [0]

    def nodes_of(item: int, stop: int) -> list[Int32s]:
        pieces, room = [], FIRST_ROOM
        while item < stop:
            scratch = Scratch.of(len(source.ranks), room, job.watch.stop)
            frames, nodes = np.empty((len(source.ranks) + 2, 6), np.int64), np.empty((room, 4), np.int32)
            item, size = _search(source, (item, stop), goal, scratch._replace(frames=frames), nodes)
            pieces.append(nodes[:size].copy())
            job.watch.check()
            wanted_totals.append(int(pieces[-1][:, IS_WANTED].sum()))
            job.check(max(sum(wanted_totals), room // 64 - FIRST_ROOM))
            room *= 1 if size else 4
        return pieces

    pieces = [piece for found in over_items(job, source, job.threads, lambda: nodes_of) for piece in found]
    nodes = np.concatenate([np.array([[-1, -1, job.total, 0]], np.int32), *pieces])
    sizes = [1, *map(len, pieces)]
    first_nodes = np.repeat(np.cumsum(sizes) - sizes, sizes)
    parent = np.where(nodes[:, PARENT] < 0, ROOT, nodes[:, PARENT] + first_nodes).astype(np.int32)
    wanted = np.flatnonzero(nodes[:, IS_WANTED])
    job.watch.report(f"{kind} search", None, len(wanted), 1)
    return Found(parent, nodes[:, RANK].copy(), nodes[:, COUNT].copy()), wanted


@helper
def _add(nodes: Int32s, size: int, parent: int, rank: int, count: int) -> int:
    nodes[size, PARENT], nodes[size, RANK], nodes[size, COUNT], nodes[size, IS_WANTED] = parent, rank, count, 0
    return size + 1


@helper
def _settle(members: Int64s, frame: Int64s, words: Words, width: int, goal: _Goal, nodes: Int32s, size: int) -> int:
    """Take in the perfect items of a new frame, and report its itemset. For maximal ones, try taking in all items."""
    first, barred, end, top, node = frame[_FIRST], frame[_BARRED], frame[_END], frame[_TOP], frame[_NODE]
    count = wide(nodes[node, COUNT])
    for member in range(barred - 1, first - 1, -1):
        if members[member, 1] == count:
            node, size = size, _add(nodes, size, node, members[member, 0], count)
    kept = barred
    for member in range(barred - 1, first - 1, -1):
        if members[member, 1] < count:
            kept -= 1
            for column in range(3):
                members[kept, column] = members[member, column]
    frame[_FIRST], frame[_NEXT], frame[_NODE] = kept, kept, node
    nodes[node, IS_WANTED] = not goal.is_maximal or kept == end
    if not goal.is_maximal or kept == barred:
        return size

    row = members[kept, 2]
    for member in range(kept, barred):
        count, row = intersect(words, (row, members[member, 2], top, width)), top
        if count < goal.min_count:
            return size
    frame[_NEXT] = barred
    for member in range(barred, end):
        if intersect(words, (top, members[member, 2], top + width, width)) >= goal.min_count:
            return size
    for member in range(kept, barred):
        node, size = size, _add(nodes, size, node, members[member, 0], count)
    nodes[node, IS_WANTED] = True
    return size


@helper
def _descend(scratch: Scratch, width: int, goal: _Goal, nodes: Int32s, size: int) -> tuple[int, int]:
    """A frame's members may be added up to _BARRED, and only followed from there to _END."""
    members, frames, words = scratch.members, scratch.frames, scratch.words
    depth, size = 0, _settle(members, frames[0], words, width, goal, nodes, size)
    while depth >= 0:
        first, member, end, top = frames[depth, _FIRST], frames[depth, _NEXT], frames[depth, _END], frames[depth, _TOP]
        if member == frames[depth, _BARRED]:
            depth -= 1
            continue
        frames[depth, _NEXT] += 1
        needed = end - first + 2
        if top + needed * width > len(words) or end + needed > len(members) or size + needed > len(nodes):
            return NEEDS_ROOM, size
        if scratch.stop[0]:
            return NEEDS_ROOM, size
        count, row, found, barred, is_covered = members[member, 1], members[member, 2], end, end, False
        for sibling in range(first, end):
            if sibling == member:
                barred = found
                continue
            shared = intersect(words, (row, members[sibling, 2], top, width))
            if shared == count and sibling > member:
                is_covered = True
                break
            if shared >= goal.min_count:
                members[found, 0], members[found, 1], members[found, 2] = members[sibling, 0], shared, top
                found, top = found + 1, top + width
        if not is_covered:
            depth += 1
            frame = frames[depth]
            frame[_FIRST], frame[_BARRED], frame[_END], frame[_TOP], frame[_NODE] = end, barred, found, top, size
            size = _add(nodes, size, frames[depth - 1, _NODE], members[member, 0], count)
            size = _settle(members, frame, words, width, goal, nodes, size)
    return DONE, size


@kernel
def _search(source: Database, items: tuple[int, int], goal: _Goal, scratch: Scratch, nodes: Int32s) -> tuple[int, int]:
    """Return the first item that there was no room for, and the number of nodes before it."""
    supports, partners, row_of, members, frames, words, _ = scratch
    size = wide(0)
    for item in range(items[0], items[1]):
        met = wide(0)
        for step in range(-1, 2, 2):
            met = count_partners(source, item, step, supports, partners, met)
        sort_first(partners, met)
        width, count = width_for(source, item), source.supports[item]
        found, barred, top, is_covered = 0, 0, 2 * width, False
        for at in range(met):
            partner = partners[at]
            row_of[partner] = width
            is_covered |= partner > item and supports[partner] == count
            if supports[partner] >= goal.min_count:
                members[found, 0], members[found, 1], members[found, 2] = partner, supports[partner], top
                row_of[partner], found, top = top, found + 1, top + width
                barred += partner < item
            supports[partner] = 0
        if is_covered:
            continue
        if top + 2 * width > len(words) or size + found + 1 > len(nodes):
            return item, size
        for at in range(top):
            words[at] = 0
        for step in range(-1, 2, 2):
            set_bits(source, item, step, row_of, words)
        frame = frames[0]
        frame[_FIRST], frame[_BARRED], frame[_END], frame[_TOP], frame[_NODE] = 0, barred, found, top, size
        outcome, reached = _descend(scratch, width, goal, nodes, _add(nodes, size, wide(-1), item, count))
        if outcome != DONE:
            return item, size
        size = reached
    return items[1], size
