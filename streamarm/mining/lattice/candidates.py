"""Choose the candidates: the *promoted* itemsets and their negative border. This reads counts, and never a basket.

A new candidate is *suspected*: it has counted only the baskets from `counted_from` on. Once the back-fill has reached
the start of the window, it is *confirmed*.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s, Mask
from streamarm.mining.clashes import Clashes
from streamarm.mining.join import extensions
from streamarm.mining.lattice.promotion import Promotion
from streamarm.mining.pairs import PairTable, TooManyPairs, pair_keys, pair_ranks
from streamarm.mining.trie import Trie, build, find, graft, keep_closed

FREE = -1
MAX_SPARSE_PAIRS = 8_000_000


class LatticeFull(Exception):
    """The border does not fit in the memory that the lattice may use. The lattice is unusable afterwards."""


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

    def __post_init__(self) -> None:
        pairs = self.trie.level(2)
        self.pair_keys = pair_keys(self.trie.parent[pairs] - 1, self.trie.item[pairs])
        self._rank_of = np.empty(0, np.int32)

    def rank_of(self, item_total: int) -> Int32s:
        """By item id; -1 for an item that is not promoted."""
        if len(self._rank_of) != item_total:
            self._rank_of = np.full(item_total, -1, np.int32)
            ranks = np.flatnonzero(self.item_of != FREE)
            self._rank_of[self.item_of[ranks]] = ranks
        return self._rank_of

    def unpromoted_items(self, item_counts: Int64s, min_count: int) -> Int64s:
        """Commonest first."""
        items = np.flatnonzero(item_counts >= min_count)
        items = items[self.rank_of(len(item_counts))[items] < 0]
        return items[np.argsort(-item_counts[items], kind="stable")]

    def border_reaches(self, item_counts: Int64s, min_count: int, max_length: int) -> bool:
        """Whether a border itemset may have `min_count`, and so hide longer itemsets that nothing counts."""
        extendable = slice(0, self.trie.level(max_length).start)
        return bool(
            self.pairs.unmarked_bound >= min_count
            or len(self.unpromoted_items(item_counts, min_count))
            or (~self.promoted[extendable] & (self.counts[extendable] >= min_count)).any()
        )


def around(guess: Trie, item_of: Int32s, max_length: int, bounds: Bounds, position: int) -> Candidates:
    """Promote a guess. It and its border are suspected from `position` on."""
    trie = _with_border(guess, max_length, bounds.capacity)
    counts, promoted = np.zeros(trie.size, np.int64), np.zeros(trie.size, np.bool_)
    promoted[find(trie, guess.paths())] = True
    return Candidates(
        trie, counts, promoted, trie.length > 0, item_of, PairTable(MAX_SPARSE_PAIRS), position, max_length
    )


def reshaped(
    old: Candidates, item_counts: Int64s, promotion: Promotion, max_length: int, bounds: Bounds, position: int
) -> tuple[Candidates, int]:
    """Promote and demote by confirmed counts, and add the new border as suspected. Also count the promotions."""
    wanted = old.counts >= np.where(old.promoted, promotion.keep, promotion.promote)
    wanted &= old.trie.length <= max_length
    wanted[ROOT] = True
    keep_closed(old.trie, wanted)

    items, pairs = old.trie.level(1), old.trie.level(2)
    old.pairs.unmark(old.pair_keys[~wanted[pairs]])
    old.pairs.clear(~wanted[items] & (old.item_of != FREE))
    high, low = _pairs_to_promote(old, promotion.promote, bounds)
    new_items = old.unpromoted_items(item_counts, promotion.promote)
    item_of, new_ranks = _assign_ranks(np.where(wanted[items], old.item_of, FREE), new_items)

    # Every rank keeps its node, also while it is free.
    wanted[items] = True
    from_the_border = int(np.count_nonzero(wanted & ~old.promoted))
    kept, added_ranks = old.trie.select(wanted), np.arange(len(old.item_of), len(item_of))
    parents = np.concatenate((kept.parent, np.full(len(added_ranks), ROOT), high + 1))
    core, _ = build(parents, np.concatenate((kept.item, added_ranks, low)))

    trie = _with_border(core, max_length, bounds.capacity)
    paths = trie.paths()
    old_nodes = find(old.trie, paths)
    suspected = (old_nodes == ABSENT) & (trie.length > 2)
    suspected[new_ranks + 1] = True
    counts, promoted = np.where(old_nodes == ABSENT, 0, old.counts[old_nodes]), find(core, paths) != ABSENT
    new = Candidates(trie, counts, promoted, suspected, item_of, old.pairs, position, max_length)
    return new, len(new_items) + len(high) + from_the_border


def _pairs_to_promote(candidates: Candidates, min_count: int, bounds: Bounds) -> tuple[Int64s, Int64s]:
    try:
        high, low = pair_ranks(candidates.pairs.mark_reaching(min_count, bounds.capacity))
    except TooManyPairs as error:
        raise LatticeFull from error
    if not (bounds.clashes_of and len(high)):
        return high, low
    # A pair that clashes stays marked, and so is never reported again.
    allowed = ~bounds.clashes_of(candidates.item_of).among(high, low)
    return high[allowed], low[allowed]


def _assign_ranks(item_of: Int32s, newcomers: Int64s) -> tuple[Int32s, Int64s]:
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
