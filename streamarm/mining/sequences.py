"""Sequential patterns, by pattern growth (PrefixSpan) over bitmasks of baskets (SPAM).

A pattern grows by an item that *joins* its last set, or by one that *follows* it and starts a new set. For each of its
customers a pattern knows its *ends*, the baskets that can be its last set, and its *reach*, those that may come next.
One scan of those customers' entries counts all its children, which inherit only the entries that are still frequent.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s
from streamarm.mining.baskets import commonest_first
from streamarm.mining.histories import PAGE, Entries, Histories, Words, entries_of
from streamarm.mining.job import Constraints, OverBudget, Watch
from streamarm.mining.kernel import helper, kernel, popcount, unsigned, wide
from streamarm.mining.vertical import sort_first

# A row is a customer: the first of their baskets, the number of their pages and the place of their first word; then
# their entries, of which those from TAIL on may join the last set.
BASKET, PAGES, WORD, START, TAIL, STOP = range(6)
# A node of the tree. Its step is twice its item, and 1 more if that follows.
PARENT, STEP, COUNT, LENGTH = range(4)
JOINS, FOLLOWS, LATER = range(3)

NO_GAP = np.empty(0, np.int32)
_NO_CHILD = -2
_LONG, _COUNTLESS = 16, 2.0**50
_FULL = np.uint64(2**PAGE - 1)
_SHARES_FOR_A_THREAD, _LEAST_ENTRIES_TO_SHARE = 4, 20_000
# One search's copies hold at most this many times the data's entries, and a few more. Deeper patterns share them.
_COPIES, _SPARE_ENTRIES = 2, 2_000_000


class Patterns(NamedTuple):
    """A prefix tree, with a row of `nodes` for each pattern. Item `i` has the id `item_of[i]`; a set's items ascend."""

    nodes: Int32s
    item_of: Int32s


class _Projection(NamedTuple):
    """A pattern's customers. The entries' item `i` is the tree's `item_of[i]`. `room` is left for further copies."""

    rows: Int32s
    entries: Entries
    item_of: Int32s
    room: int


class _Brood(NamedTuple):
    """A pattern's children of one kind, whose nodes are consecutive. Their last item must be in a basket of `words`.

    Each row waits in the queue of the next child that it has an entry for, so the queues take no more than the rows.
    """

    projection: _Projection
    words: Words
    children: Int32s
    first_node: int
    heads: Int32s
    links: Int32s
    cursors: Int32s


class _Scratch(NamedTuple):
    """About the pattern at hand. `counts` are zero between patterns; `live_counts` are those of the `live` items."""

    rows: Int32s
    ends: Words
    reach: Words
    later: Words
    counts: Int32s
    live: Int32s
    live_counts: Int32s
    places: Int32s


class _Limits(NamedTuple):
    """`totals` has the patterns that each share of the search has found so far."""

    min_count: int
    max_length: int
    budget: int
    totals: Int64s
    stop: Int32s


def frequent_sequences(
    histories: Histories,
    item_counts: Int64s,
    horizons: Int32s,
    constraints: Constraints,
    budget: int,
    threads: int,
    watch: Watch,
) -> Patterns:
    """`item_counts` are of customers. Raises OverBudget past `budget` patterns."""
    # The rarest first, which leaves the commonest items with the fewest others to join them.
    item_of, rank_of = commonest_first(item_counts, constraints.min_count)
    item_of, rank_of = item_of[::-1], np.where(rank_of < 0, rank_of, len(item_of) - 1 - rank_of)
    everyone = _everyone(histories, rank_of, len(item_of))
    is_shared = threads > 1 and len(everyone.entries.items) >= _LEAST_ENTRIES_TO_SHARE
    shares = threads * _SHARES_FOR_A_THREAD if is_shared else 1
    limits = _Limits(*constraints, budget, np.zeros(shares, np.int64), watch.stop)

    def search(share: int) -> Int32s:
        items = everyone.item_of[::-1][share::shares][::-1].copy()
        nodes = np.zeros((len(items) + 1, 4), np.int32)
        nodes[1:, STEP], nodes[1:, COUNT], nodes[1:, LENGTH] = 2 * items + FOLLOWS, item_counts[item_of[items]], 1
        scratch = _scratch(everyone)
        nodes = _grow(everyone, np.full(len(scratch.ends), _FULL), items, nodes, horizons, scratch, limits, share)
        watch.share_done = (share + 1) / shares if is_shared else None
        return nodes[1:]

    with ThreadPoolExecutor(threads) as pool:
        parts = list((pool.map if is_shared else map)(search, range(shares)))
    watch.check()
    if limits.totals.sum() > budget:
        raise OverBudget
    for part, before in zip(parts, limits.totals.cumsum() - limits.totals, strict=True):
        part[part[:, PARENT] != ROOT, PARENT] += before
    return Patterns(np.concatenate([np.array([[ROOT, ABSENT, histories.total, 0]], np.int32), *parts]), item_of)


def _everyone(histories: Histories, rank_of: Int32s, item_total: int) -> _Projection:
    entries, bounds = entries_of(histories, rank_of)
    pages = -(-np.diff(histories.firsts) // PAGE)
    columns = histories.firsts[:-1], pages, pages.cumsum() - pages, bounds[:-1], bounds[:-1], bounds[1:]
    room = _COPIES * len(entries.items) + _SPARE_ENTRIES
    return _Projection(np.stack(columns, axis=1, dtype=np.int32), entries, np.arange(item_total, dtype=np.int32), room)


def _scratch(everyone: _Projection) -> _Scratch:
    ends, reach, later = np.empty((3, everyone.rows[:, PAGES].sum()), np.uint64)
    counts, live_counts = np.zeros((2, 3, len(everyone.item_of)), np.int32)
    live, places = np.zeros((2, len(everyone.item_of)), np.int32)
    return _Scratch(np.empty_like(everyone.rows), ends, reach, later, counts, live, live_counts, places)


@kernel
def _grow(
    everyone: _Projection,
    anywhere: Words,
    items: Int32s,
    nodes: Int32s,
    horizons: Int32s,
    scratch: _Scratch,
    limits: _Limits,
    share: int,
) -> Int32s:
    """Add all their descendants to `nodes`, which are the root and `items`. It gives up past the budget."""
    total, limits.totals[share] = len(nodes), len(items)
    broods, visited = [_brood(everyone, anywhere, items, wide(1), wide(START))], [0]
    is_wanted = limits.max_length > 1 and limits.totals.sum() <= limits.budget
    while is_wanted and broods and not limits.stop[0]:
        brood, child = broods[-1], visited[-1]
        if child == len(brood.children):
            broods.pop()
            visited.pop()
            continue
        visited[-1] += 1
        node = brood.first_node + child
        length = nodes[node, LENGTH] + 1
        rows = _customers(brood, brood.children[child], horizons, scratch)
        source = _Projection(rows, brood.projection.entries, brood.projection.item_of, brood.projection.room)
        live = _count(source, scratch, limits.min_count, len(horizons) > 0 and length < limits.max_length)
        if total + 2 * live > len(nodes):
            nodes = _enlarged(nodes, 2 * (total + live))
        first = total
        for kind in (JOINS, FOLLOWS):
            for at in range(live):
                count = scratch.live_counts[kind, at]
                if count >= limits.min_count:
                    nodes[total, PARENT], nodes[total, STEP] = node, 2 * source.item_of[scratch.live[at]] + kind
                    nodes[total, COUNT], nodes[total, LENGTH] = count, length
                    total += 1
        if total == first:
            continue
        is_too_long = length >= _LONG and _implied(nodes, total - 1, len(horizons) > 0) > limits.budget
        limits.totals[share] = limits.budget + 1 if is_too_long else total - 1
        is_wanted = limits.totals.sum() <= limits.budget
        if length < limits.max_length:
            projection = _project(source, scratch, live, limits.min_count)
            for kind in (JOINS, FOLLOWS):
                children = _children(scratch, live, kind, limits.min_count)
                if len(children):
                    words = (scratch.reach if kind else scratch.ends)[: rows[-1, WORD] + rows[-1, PAGES]].copy()
                    broods.append(_brood(projection, words, children, first, START if kind else TAIL))
                    visited.append(0)
                    first += len(children)
    return nodes[:total]


@helper
def _implied(nodes: Int32s, node: int, has_gap: bool) -> float:
    """No more than the number of this pattern's parts, which are all frequent. A long one proves the budget too small.

    With a gap, those are the ways to thin its sets. Without, they are the distinct subsequences of its items.
    """
    length = nodes[node, LENGTH]
    items, totals, thinnings, subsets = np.empty(length, np.int32), np.ones(length + 1), 1.0, 1.0
    for at in range(length):
        items[at], subsets = nodes[node, STEP] >> 1, 2 * subsets
        if nodes[node, STEP] & FOLLOWS:
            thinnings, subsets = thinnings * (subsets - 1), 1.0
        node, before = nodes[node, PARENT], ABSENT if has_gap else at - 1
        while before >= 0 and items[before] != items[at]:
            before -= 1
        totals[at + 1] = min(2 * totals[at] - (totals[before] if before >= 0 else 0), _COUNTLESS)
        if totals[at + 1] == _COUNTLESS and not has_gap:
            return _COUNTLESS
    return thinnings if has_gap else totals[length] - 1


@helper
def _enlarged(nodes: Int32s, size: int) -> Int32s:
    larger = np.empty((size, nodes.shape[1]), np.int32)
    for node in range(len(nodes)):
        for column in range(nodes.shape[1]):
            larger[node, column] = nodes[node, column]
    return larger


@helper
def _brood(projection: _Projection, words: Words, children: Int32s, first_node: int, start_column: int) -> _Brood:
    rows, items = projection.rows, projection.entries.items
    heads = np.full(len(projection.item_of), _NO_CHILD, np.int32)
    links, cursors = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    for item in children:
        heads[item] = ABSENT
    for row in range(len(rows)):
        cursors[row] = at = _next_child(items, heads, wide(rows[row, start_column]), wide(rows[row, STOP]))
        if at < rows[row, STOP]:
            links[row], heads[items[at]] = heads[items[at]], row
    return _Brood(projection, words, children, first_node, heads, links, cursors)


@helper
def _next_child(items: Int32s, heads: Int32s, at: int, stop: int) -> int:
    while at < stop and heads[np.uint32(items[unsigned(at)])] == _NO_CHILD:
        at += 1
    return at


@helper
def _customers(brood: _Brood, item: int, horizons: Int32s, scratch: _Scratch) -> Int32s:
    """The rows of the child with this item, whose words go to the scratch. Its queue moves on to later children."""
    (rows, (items, pages, masks), _, _), words, _, _, heads, links, cursors = brood
    own, ends, reach, later = scratch.rows, scratch.ends, scratch.reach, scratch.later
    total, word, row = 0, 0, heads[item]
    while row != ABSENT:
        at, stop, page_total = wide(cursors[row]), wide(rows[row, STOP]), rows[row, PAGES]
        for page in range(page_total):
            ends[word + page] = 0
        any_end = unsigned(0)
        while at < stop and items[at] == item:
            ends[word + pages[at]] = masks[at] & words[rows[row, WORD] + pages[at]]
            any_end |= ends[word + pages[at]]
            at += 1
        if any_end:
            own[total, BASKET], own[total, PAGES], own[total, WORD] = rows[row, BASKET], page_total, word
            own[total, START], own[total, TAIL], own[total, STOP] = rows[row, START], at, stop
            has_ended = False
            for page in range(word, word + page_total):
                reach[page] = later[page] = _FULL if has_ended else ~(ends[page] ^ (ends[page] - unsigned(1)))
                has_ended |= ends[page] != 0
            if len(horizons):
                _within_gap(ends, reach, word, wide(page_total), horizons, wide(rows[row, BASKET]))
            total, word = total + 1, word + page_total
        moved, row = row, links[row]
        cursors[moved] = at = _next_child(items, heads, at, stop)
        if at < stop:
            links[moved], heads[items[at]] = heads[items[at]], moved
    return own[:total]


@helper
def _within_gap(ends: Words, reach: Words, word: int, page_total: int, horizons: Int32s, first_basket: int) -> None:
    """Set one customer's reach to the baskets after an end, up to its horizon."""
    horizon = ABSENT
    for page in range(page_total):
        left, reached = ends[word + page], _up_to(horizon - page * PAGE)
        while left:
            through_end = left ^ (left - unsigned(1))
            horizon = horizons[first_basket + page * PAGE + popcount(through_end) - 1]
            reached |= _up_to(horizon - page * PAGE) & ~through_end
            left &= ~through_end
        reach[word + page] = reached


@helper
def _up_to(bit: int) -> int:
    return unsigned(0) if bit < 0 else unsigned(_FULL) >> unsigned(max(PAGE - 1 - bit, 0))


@helper
def _count(source: _Projection, scratch: _Scratch, min_count: int, counts_later: bool) -> int:
    """List the live items, which join, follow or come later often enough, and return how many there are.

    An item beyond the gap is no child, but it may be a grandchild. Without a gap, to come later is to follow.
    """
    rows, items, counts = source.rows, source.entries.items, scratch.counts
    _tally(rows, source.entries, wide(TAIL), scratch.ends, counts[JOINS])
    _tally(rows, source.entries, wide(START), scratch.reach, counts[FOLLOWS])
    if counts_later:
        _tally(rows, source.entries, wide(START), scratch.later, counts[LATER])
    live, total = scratch.live, 0
    is_sparse = 4 * _size(rows) < len(source.item_of)
    if is_sparse:
        total = _items_among(rows, items, live, scratch.places)
    kept = 0
    for at in range(total if is_sparse else len(source.item_of)):
        item = unsigned(live[at] if is_sparse else at)
        joins, follows = counts[JOINS, item], counts[FOLLOWS, item]
        later = max(follows, counts[LATER, item])
        counts[JOINS, item] = counts[FOLLOWS, item] = counts[LATER, item] = 0
        if max(joins, later) >= min_count:
            live[kept] = item
            scratch.live_counts[JOINS, kept], scratch.live_counts[FOLLOWS, kept] = joins, follows
            scratch.live_counts[LATER, kept] = later
            kept += 1
    return kept


@helper
def _tally(rows: Int32s, entries: Entries, start_column: int, words: Words, counts: Int32s) -> None:
    """Count for each item the customers who have it in a basket of their words."""
    items, pages, masks = entries
    for row in range(len(rows)):
        start, stop, word = unsigned(rows[row, start_column]), unsigned(rows[row, STOP]), rows[row, WORD]
        if rows[row, PAGES] > 1:
            counted = ABSENT
            for at in range(start, stop):
                item, is_there = wide(items[at]), masks[at] & words[unsigned(word + pages[at])] != 0
                counts[unsigned(item)] += is_there & (item != counted)
                counted = item if is_there else counted
        elif words[word]:
            only_word = words[word]
            for at in range(start, stop):
                counts[np.uint32(items[at])] += masks[at] & only_word != 0


@helper
def _size(rows: Int32s) -> int:
    size = 0
    for row in range(len(rows)):
        size += rows[row, STOP] - rows[row, START]
    return size


@helper
def _items_among(rows: Int32s, items: Int32s, distinct: Int32s, places: Int32s) -> int:
    """Write the rows' distinct items in order, and return how many there are. `places` may hold anything."""
    total = 0
    for row in range(len(rows)):
        for at in range(rows[row, START], rows[row, STOP]):
            if places[items[at]] >= total or distinct[places[items[at]]] != items[at]:
                places[items[at]], distinct[total] = total, items[at]
                total += 1
    sort_first(distinct, total)
    return total


@helper
def _project(source: _Projection, scratch: _Scratch, live_total: int, min_count: int) -> _Projection:
    """Copy the entries that a descendant can use, and number the live items anew; or, without room, share them all."""
    rows, size = source.rows.copy(), _size(source.rows)
    if size > source.room:
        return _Projection(rows, source.entries, source.item_of, source.room)
    live, places, (items, pages, masks) = scratch.live, scratch.places, source.entries
    # The counts are free to say which items may still join, and which may come later.
    may_join, may_come = scratch.counts[JOINS], scratch.counts[LATER]
    item_of = np.empty(live_total, np.int32)
    for at in range(live_total):
        item_of[at], places[live[at]] = source.item_of[live[at]], at
        may_join[live[at]] = scratch.live_counts[JOINS, at] >= min_count
        may_come[live[at]] = scratch.live_counts[LATER, at] >= min_count
    copy, kept = Entries(np.empty(size + 1, np.int32), np.empty(size + 1, np.int32), np.empty(size + 1, np.uint64)), 0
    for row in range(len(rows)):
        word = rows[row, WORD]
        for bound in (START, TAIL):
            start, rows[row, bound] = rows[row, bound], kept
            for at in range(unsigned(start), unsigned(rows[row, bound + 1])):
                item, page = np.uint32(items[at]), unsigned(word + pages[at])
                useful = scratch.later[page] * unsigned(may_come[item])
                useful |= scratch.ends[page] * unsigned(may_join[item] & (bound == TAIL))
                copy.items[unsigned(kept)], copy.pages[unsigned(kept)] = places[item], pages[at]
                copy.masks[unsigned(kept)] = masks[at]
                kept += masks[at] & useful != 0
        rows[row, STOP] = kept
    for at in range(live_total):
        may_join[live[at]] = may_come[live[at]] = 0
        live[at] = at
    return _Projection(rows, copy, item_of, source.room - size)


@helper
def _children(scratch: _Scratch, live_total: int, kind: int, min_count: int) -> Int32s:
    children, total = np.empty(live_total, np.int32), 0
    for at in range(live_total):
        children[total] = scratch.live[at]
        total += scratch.live_counts[kind, at] >= min_count
    return children[:total]
