"""Count given candidates. The window counts single items, a table all pairs of promoted items, and a trie the rest."""

from typing import Literal, Protocol

import numpy as np

from streamarm.arrays import ROOT, Int32s, Int64s
from streamarm.mining.baskets import Baskets, Change
from streamarm.mining.counting import TrieCounter
from streamarm.mining.lattice.candidates import FREE, Candidates, LatticeFull
from streamarm.mining.pairs import TooManyPairs, pair_keys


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


class CandidateCounter:
    def __init__(self, window: Rows, candidates: Candidates) -> None:
        self._window, self.candidates = window, candidates
        self._counters: dict[str, TrieCounter] = {}
        self._gather_counts()

    @property
    def is_confirmed(self) -> bool:
        return not self.candidates.suspected.any()

    def pair_counts(self, ones: Int32s, others: Int32s) -> Int32s:
        """Of pairs of items that are promoted and confirmed."""
        rank_of = self.candidates.rank_of(len(self._window.item_counts))
        ones, others = rank_of[ones], rank_of[others]
        return self.candidates.pairs.counts(pair_keys(np.maximum(ones, others), np.minimum(ones, others)))

    def apply(self, changes: list[Change]) -> None:
        """Follow the window. Suspected candidates ignore baskets outside the range that they have counted."""
        for step, positions, baskets, *_ in changes:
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

    def _count(self, baskets: Baskets, step: int, which: Literal["all", "confirmed", "suspected"]) -> None:
        if not baskets.total:
            return
        candidates, rank_of = self.candidates, self.candidates.rank_of(len(self._window.item_counts))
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
        candidates.counts[candidates.trie.level(2)] = candidates.pairs.counts(candidates.pair_keys)
