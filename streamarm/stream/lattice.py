"""The candidate itemsets and their counts, kept as in Dynamic Itemset Counting (Brin et al., 1997).

The candidates are the *promoted* itemsets and their negative border. Single items are counted by the window, all pairs
of promoted items by the pair table, and longer candidates here. A new candidate is *suspected*: it counts only the
baskets from `counted_from` on, until the back-fill reaches the start of the window and it is *confirmed*.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets
from streamarm.mining.clashes import Clashes
from streamarm.mining.counting import TrieCounter
from streamarm.mining.join import extensions
from streamarm.mining.pairs import PairTable, TooManyPairs, pair_keys, pair_ranks
from streamarm.mining.trie import Trie, build, find, graft, keep_closed
from streamarm.stream.margins import Margins
from streamarm.stream.window import Change

FREE = -1
MAX_SPARSE_PAIRS = 8_000_000


class LatticeFull(Exception):
    """The border does not fit in the memory that the lattice may use. The lattice is unusable afterwards."""


class Rows(Protocol):
    """Baskets at positions from `first` to `end`."""

    @property
    def first(self) -> int: ...

    @property
    def end(self) -> int: ...

    @property
    def size(self) -> int: ...

    @property
    def item_counts(self) -> Int64s: ...

    def between(self, start: int, stop: int) -> Baskets: ...


class Bounds(NamedTuple):
    """The most frequent itemsets, the most candidates, and the pairs of item ids that must stay apart."""

    budget: int
    capacity: int
    clashes_of: Callable[[Int32s], Clashes] | None


@dataclass
class Candidates:
    """Node `rank + 1` of the trie is the promoted item `item_of[rank]`; it is suspected while its pairs are."""

    trie: Trie
    counts: Int64s
    promoted: Mask
    suspected: Mask
    item_of: Int32s
    pairs: PairTable
    counted_from: int
    max_length: int


class Lattice:
    def __init__(self, window: Rows, candidates: Candidates, bounds: Bounds) -> None:
        self._window, self.bounds, self._capacity = window, bounds, bounds.capacity
        self._adopt(candidates)

    @classmethod
    def around(cls, window: Rows, guess: Trie, item_of: Int32s, max_length: int, bounds: Bounds) -> "Lattice":
        """Promote a guess, and count it and its border over the whole window."""
        trie = _with_border(guess, max_length, bounds.capacity)
        promoted = np.zeros(trie.size, np.bool_)
        promoted[find(trie, guess.paths())] = True
        counts, suspected = np.zeros(trie.size, np.int64), trie.length > 0
        pairs = PairTable(MAX_SPARSE_PAIRS)
        lattice = cls(
            window, Candidates(trie, counts, promoted, suspected, item_of, pairs, window.end, max_length), bounds
        )
        lattice.backfill()
        lattice._gather_counts()
        pairs.toggle_marks(lattice._pair_keys)
        return lattice

    @property
    def is_confirmed(self) -> bool:
        return not self.candidates.suspected.any()

    def pair_counts(self, ones: Int32s, others: Int32s) -> Int32s:
        """Of pairs of items that are promoted and confirmed."""
        ones, others = self._rank_of()[ones], self._rank_of()[others]
        return self.candidates.pairs.counts(pair_keys(np.maximum(ones, others), np.minimum(ones, others)))

    def apply(self, changes: list[Change]) -> None:
        """Follow the window. Suspected candidates ignore baskets outside the range that they have counted."""
        for step, positions, baskets in changes:
            if not self.is_confirmed:
                inside = positions >= self.candidates.counted_from
                self._count(baskets.take(np.flatnonzero(~inside)), step, "confirmed")
                baskets = baskets.take(np.flatnonzero(inside))
            self._count(baskets, step, "all")
        self._gather_counts()

    def backfill(self, rows: int | None = None) -> None:
        """Count the suspected candidates over `rows` older events, or over all that are left."""
        if self.is_confirmed:
            return
        candidates, window = self.candidates, self._window
        stop = candidates.counted_from
        candidates.counted_from = start = window.first if rows is None else max(stop - rows, window.first)
        self._count(window.between(start, stop), 1, "suspected")
        self._gather_counts()
        if start == window.first:
            candidates.suspected[:] = False

    def untracked_reaches(self, min_count: int, max_length: int) -> bool:
        """Whether a border itemset may have `min_count`, and so hide longer itemsets that nothing counts."""
        candidates = self.candidates
        extendable = slice(0, candidates.trie.level(max_length).start)
        return bool(
            candidates.pairs.unmarked_bound >= min_count
            or len(self._unpromoted_items(min_count))
            or (~candidates.promoted[extendable] & (candidates.counts[extendable] >= min_count)).any()
        )

    def reshape(self, margins: Margins, max_length: int) -> int:
        """Confirm every count, promote and demote by it, and add the new border as suspected. Count the promotions."""
        self.backfill()
        old = self.candidates
        wanted = old.counts >= np.where(old.promoted, margins.keep, margins.promote)
        wanted &= old.trie.length <= max_length
        wanted[ROOT] = True
        keep_closed(old.trie, wanted)

        items, pairs = old.trie.level(1), old.trie.level(2)
        old.pairs.unmark(self._pair_keys[~wanted[pairs]])
        old.pairs.clear(~wanted[items] & (old.item_of != FREE))
        try:
            high, low = pair_ranks(old.pairs.mark_reaching(margins.promote, self._capacity))
        except TooManyPairs as error:
            raise LatticeFull from error
        if self.bounds.clashes_of and len(high):
            # A pair that clashes stays marked, and so is never reported again.
            allowed = ~self.bounds.clashes_of(old.item_of).among(high, low)
            high, low = high[allowed], low[allowed]
        item_of, new_ranks = _seat(np.where(wanted[items], old.item_of, FREE), self._unpromoted_items(margins.promote))

        wanted[items] = True
        kept = old.trie.select(wanted)
        appended = np.arange(len(old.item_of), len(item_of))
        core, _ = build(
            np.concatenate((kept.parent, np.full(len(appended), ROOT), high + 1)),
            np.concatenate((kept.item, appended, low)),
        )
        trie = _with_border(core, max_length, self._capacity)
        paths = trie.paths()
        was = find(old.trie, paths)
        suspected = (was == ABSENT) & (trie.length > 2)
        suspected[new_ranks + 1] = True
        counts = np.where(was == ABSENT, 0, old.counts[was])
        promoted = find(core, paths) != ABSENT
        self._adopt(Candidates(trie, counts, promoted, suspected, item_of, old.pairs, self._window.end, max_length))
        self._gather_counts()
        return core.size - kept.size - len(appended) + len(new_ranks) + int(np.count_nonzero(wanted & ~old.promoted))

    def _adopt(self, candidates: Candidates) -> None:
        self.candidates = candidates
        trie, pairs = candidates.trie, candidates.trie.level(2)
        self._pair_keys = pair_keys(trie.parent[pairs] - 1, trie.item[pairs])
        self._counters: dict[str, TrieCounter] = {}
        self._ranks = np.empty(0, np.int32)

    def _rank_of(self) -> Int32s:
        if len(self._ranks) != len(self._window.item_counts):
            self._ranks = np.full(len(self._window.item_counts), -1, np.int32)
            seated = np.flatnonzero(self.candidates.item_of != FREE)
            self._ranks[self.candidates.item_of[seated]] = seated
        return self._ranks

    def _unpromoted_items(self, min_count: int) -> Int64s:
        """Commonest first."""
        counts = self._window.item_counts
        items = np.flatnonzero(counts >= min_count)
        items = items[self._rank_of()[items] < 0]
        return items[np.argsort(-counts[items], kind="stable")]

    def _count(self, baskets: Baskets, step: int, which: str) -> None:
        if not baskets.total:
            return
        candidates, rank_of = self.candidates, self._rank_of()
        if which not in self._counters:
            chosen = candidates.suspected == (which == "suspected") if which != "all" else True
            self._counters[which] = TrieCounter(candidates.trie, (candidates.trie.length > 2) & chosen)
        self._counters[which].add(baskets, rank_of, candidates.counts, step)

        leads = suspected_items = candidates.suspected[candidates.trie.level(1)]
        if which != "suspected":
            leads = np.ones_like(suspected_items)
        if which == "confirmed":
            rank_of = np.where(np.append(suspected_items, True)[rank_of], -1, rank_of)
        try:
            if leads.any():
                candidates.pairs.add(baskets, rank_of, leads, step)
        except TooManyPairs as error:
            raise LatticeFull from error

    def _gather_counts(self) -> None:
        """Copy in the counts that are kept elsewhere."""
        candidates = self.candidates
        item_counts = self._window.item_counts[candidates.item_of]
        candidates.counts[ROOT] = self._window.size
        candidates.counts[candidates.trie.level(1)] = np.where(candidates.item_of == FREE, 0, item_counts)
        candidates.counts[candidates.trie.level(2)] = candidates.pairs.counts(self._pair_keys)


def _seat(item_of: Int32s, newcomers: Int64s) -> tuple[Int32s, Int64s]:
    """Give new items the free ranks first, then further ones. Return the new table and their ranks."""
    missing = max(len(newcomers) - int(np.count_nonzero(item_of == FREE)), 0)
    item_of = np.concatenate((item_of, np.full(missing, FREE, np.int32)))
    ranks = np.flatnonzero(item_of == FREE)[: len(newcomers)]
    item_of[ranks] = newcomers
    return item_of, ranks


def _with_border(core: Trie, max_length: int, capacity: int) -> Trie:
    room = capacity - core.size
    if room < 0:
        raise LatticeFull
    parents, items, _ = extensions(core, slice(core.level(2).start, core.level(max_length).start), room)
    if len(parents) > room:
        raise LatticeFull
    return graft(core, parents, items)[0]
