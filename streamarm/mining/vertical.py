"""Eclat's search (Zaki, 2000) for the itemsets that start with one item, on bitmaps of that item's baskets."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.bitmaps import Words, count_partners, intersect, set_bits, width_for
from streamarm.mining.clashes import Clashes, clash
from streamarm.mining.database import Database
from streamarm.mining.kernel import helper, kernel, narrow, unsigned, wide
from streamarm.mining.steps import COUNT, LENGTH, PERFECT, RANK

DONE, NEEDS_ROOM, TOO_WIDE, OVER_BUDGET = range(4)
# The columns of a frame, and the one that a member has beside RANK and COUNT.
FIRST, NEXT, END, FREE_WORD = range(4)
BITMAP = 2
# Costs, in words of bitmap: what an intersection adds to its width, and projecting a pair or a database.
CALL_COST, PAIR_COST, PROJECTION_COST = 12, 40, 1_000_000
WIDE = 32
_ENDLESS = 2**62


class Limits(NamedTuple):
    min_count: int
    max_length: int
    uses_perfect: bool
    may_project: bool


class Scratch(NamedTuple):
    """`members` is a stack of itemsets, and `frames` has a row for each level of the search."""

    supports: Int64s
    partners: Int32s
    row_of: Int64s
    members: Int64s
    frames: Int64s
    words: Words
    stop: Int32s

    @classmethod
    def of(cls, item_total: int, room: int, stop: Int32s) -> Scratch:
        by_item = np.zeros(item_total, np.int64), np.empty(item_total + 1, np.int32), np.empty(item_total, np.int64)
        stacks = np.empty((room + item_total, 3), np.int64), np.empty((item_total + 2, 4), np.int64)
        return cls(*by_item, *stacks, np.empty(room, np.uint64), stop)


@helper
def sort_first(values: Int32s, total: int) -> None:
    """Shell sort, which takes a fraction of the library sort's time to compile."""
    gap = total
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for at in range(gap, total):
            value, place = values[at], at
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value


@helper
def _open_frame(frames: Int64s, depth: int, first: int, end: int, free_word: int) -> None:
    """The members from `first` to `end` are siblings. The bitmaps of their children go from `free_word` on."""
    frames[depth, FIRST], frames[depth, NEXT], frames[depth, END], frames[depth, FREE_WORD] = (
        first,
        first,
        end,
        free_word,
    )


@helper
def _descend(
    scratch: Scratch,
    limits: Limits,
    clashes: Clashes,
    width: int,
    length: int,
    allowance: int,
    steps: Int32s,
    size: int,
) -> tuple[int, int]:
    members, frames, words, stop = scratch.members, scratch.frames, scratch.words, scratch.stop
    ancestors, levels = clashes
    depth = 0
    while depth >= 0:
        first, member, end, top = (
            frames[depth, FIRST],
            frames[depth, NEXT],
            frames[depth, END],
            frames[depth, FREE_WORD],
        )
        if member == end:
            depth -= 1
            continue
        frames[depth, NEXT] += 1
        if size == len(steps):
            return OVER_BUDGET, size
        rank, count, row = members[member, RANK], members[member, COUNT], members[member, BITMAP]
        steps[size, RANK], steps[size, COUNT] = rank, count
        steps[size, LENGTH] = -(length + depth) if row == PERFECT else length + depth
        size += 1
        if row == PERFECT or member == first or length + depth == limits.max_length:
            continue
        allowance -= (member - first) * (width + CALL_COST)
        if allowance < 0 or stop[0]:
            return TOO_WIDE, size
        if top + (member - first) * width > len(words) or end + member - first > len(members):
            return NEEDS_ROOM, size
        found = unsigned(end)
        for sibling in range(unsigned(first), unsigned(member)):
            if len(levels) and clash(ancestors, levels, narrow(rank), narrow(members[sibling, RANK])):
                continue
            other = members[sibling, BITMAP]
            shared = count if other == PERFECT else intersect(words, (row, other, top, width))
            is_perfect = limits.uses_perfect & (shared == count)
            members[found, RANK], members[found, COUNT] = members[sibling, RANK], shared
            members[found, BITMAP] = PERFECT if is_perfect else top
            found += unsigned(shared >= limits.min_count)
            top += width if shared >= limits.min_count and not is_perfect else 0
        depth += 1
        _open_frame(frames, depth, end, wide(found), top)
    return DONE, size


@kernel
def search(
    source: Database,
    items: tuple[int, int],
    length: int,
    limits: Limits,
    clashes: Clashes,
    scratch: Scratch,
    steps: Int32s,
    size: int,
) -> tuple[int, int, int]:
    """Append the steps of a range of items. Return why it stopped, at which item, and the steps before that item."""
    supports, partners, row_of, members, frames, words, _ = scratch
    for item in range(items[0], items[1]):
        if size == len(steps):
            return OVER_BUDGET, item, size
        count = source.supports[item]
        is_perfect = limits.uses_perfect and count == source.total and count >= limits.min_count
        steps[size, RANK], steps[size, COUNT] = source.ranks[item], count
        steps[size, LENGTH] = -length if is_perfect else length
        if is_perfect or length == limits.max_length or count < limits.min_count:
            size += 1
            continue

        met = count_partners(source, item, wide(-1), supports, partners, wide(0))
        width = width_for(source, item)
        frequent = lines = 0
        for at in range(met):
            partner = partners[at]
            row_of[partner] = width
            if supports[partner] < limits.min_count or (
                len(clashes.levels)
                and clash(clashes.ancestors, clashes.levels, source.ranks[item], source.ranks[partner])
            ):
                supports[partner] = 0
            else:
                partners[frequent] = partner
                frequent, lines = frequent + 1, lines + supports[partner]
        sort_first(partners, frequent)
        top = 2 * width
        for at in range(frequent):
            partner = partners[at]
            members[at, RANK], members[at, COUNT], members[at, BITMAP] = (
                source.ranks[partner],
                supports[partner],
                PERFECT,
            )
            if not limits.uses_perfect or supports[partner] < count:
                members[at, BITMAP] = row_of[partner] = top
                top += width
            supports[partner] = 0

        allowance = _ENDLESS
        if limits.may_project and length + 1 < limits.max_length:
            baskets = source.ends[item + 1] - source.ends[item]
            projecting = wide(PROJECTION_COST + PAIR_COST * baskets * (lines / count + 1) ** 2)
            if frequent * frequent // 2 * (width + CALL_COST) > projecting:
                return TOO_WIDE, item, size
            # Projecting narrows the bitmaps. Whether that pays shows only once the search has cost as much.
            allowance = 2 * projecting if width > WIDE else _ENDLESS
        if top > 3 * width and length + 1 < limits.max_length:
            if top > len(words):
                return NEEDS_ROOM, item, size
            for at in range(top):
                words[at] = 0
            set_bits(source, item, wide(-1), row_of, words)
        _open_frame(frames, wide(0), wide(0), wide(frequent), wide(top))
        outcome, reached = _descend(scratch, limits, clashes, width, length + 1, allowance, steps, size + 1)
        if outcome != DONE:
            return outcome, item, size
        size = reached
    return DONE, items[1], size
