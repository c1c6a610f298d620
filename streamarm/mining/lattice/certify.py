"""When a lattice's counts are the whole truth, and the work that keeps them so."""

from collections import Counter
from typing import NamedTuple, Self

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s
from streamarm.mining.job import Constraints
from streamarm.mining.lattice.candidates import FREE, Bounds, Candidates, around, reshaped
from streamarm.mining.lattice.counting import CandidateCounter, Rows
from streamarm.mining.lattice.promotion import Promotion
from streamarm.mining.trie import Counted, Trie, keep_closed

# Each reshape reaches one item further and costs a scan of the window. Past this many, a full pass is cheaper.
MAX_RESHAPES = 5
MARGIN_ALLOWANCE = 20_000


class Outrun(Exception):
    """A burst has jumped too far past the margin for back-filling to pay."""


class States(NamedTuple):
    """The number of candidates in each of DIC's four states."""

    confirmed_frequent: int = 0
    confirmed_infrequent: int = 0
    suspected_frequent: int = 0
    suspected_infrequent: int = 0


class Certifier:
    """Has the candidates chosen and counted in turn. `work` counts its reshapes and back-fills."""

    def __init__(self, window: Rows, candidates: Candidates, bounds: Bounds, work: Counter[str]) -> None:
        self.counter, self._window, self._bounds, self._work = (
            CandidateCounter(window, candidates),
            window,
            bounds,
            work,
        )
        self.uses_margin = True

    @classmethod
    def of_guess(
        cls, window: Rows, likely: Trie, item_of: Int32s, max_length: int, bounds: Bounds, work: Counter[str]
    ) -> Self:
        """Count a guess and its border over the whole window."""
        candidates = around(likely, item_of, max(max_length, 2), bounds, window.end)
        certifier = cls(window, candidates, bounds, work)
        certifier.counter.backfill()
        candidates.pairs.toggle_marks(candidates.pair_keys)
        return certifier

    @property
    def candidates(self) -> Candidates:
        return self.counter.candidates

    def border_reaches(self, min_count: int, max_length: int) -> bool:
        return self.candidates.border_reaches(self._window.item_counts, min_count, max_length)

    def frequent(self, constraints: Constraints, max_reshapes: int = MAX_RESHAPES) -> tuple[Counted, Int32s] | None:
        """The frequent itemsets and the ids of their items, or None past the budget.

        They are returned only once each of them, and each itemset on their border, is confirmed. Every other itemset
        has a subset on that border, so none can be frequent.
        """
        reshapes = 0
        while True:
            candidates = self.candidates
            trie = candidates.trie
            # A suspected count is a lower bound: it can prove an itemset frequent, but never infrequent.
            frequent = (candidates.counts >= constraints.min_count) & (trie.length <= constraints.max_length)
            frequent[ROOT] = True
            keep_closed(trie, frequent)
            if np.count_nonzero(frequent) - 1 > self._bounds.budget:
                return None
            suspects = np.flatnonzero(candidates.suspected & (trie.length <= constraints.max_length))
            on_border = np.append(frequent, True)[trie.subsets[suspects]].all(axis=1) & (trie.length[suspects] > 1)
            if (on_border | frequent[suspects]).any():
                self._work["urgent_backfills"] += 1
                self.counter.backfill()
            elif constraints.max_length > candidates.max_length or self.border_reaches(*constraints):
                if (reshapes := reshapes + 1) > max_reshapes:
                    raise Outrun
                longest = max(constraints.max_length, candidates.max_length)
                self.reshape(self._promotion(constraints.min_count)._replace(keep=1), longest)
            else:
                found = trie.select(frequent)
                ranks = found.item[found.level(1)]
                dense_items = ranks.searchsorted(found.item).astype(np.int32)
                dense_items[ROOT] = ABSENT
                return Counted(found._replace(item=dense_items), candidates.counts[frequent]), candidates.item_of[ranks]

    def prepare(self, constraints: Constraints, backfill_rows: int) -> None:
        """One step of work ahead of need: back-fill a little, or promote and demote."""
        if not self.counter.is_confirmed:
            self._work["backfills"] += 1
            self.counter.backfill(backfill_rows)
            return
        candidates, promotion = self.candidates, self._promotion(constraints.min_count)
        faded = np.count_nonzero(candidates.promoted & (candidates.counts < promotion.keep))
        faded -= np.count_nonzero(candidates.item_of == FREE)
        max_length = max(constraints.max_length, 2)
        if (
            4 * faded > np.count_nonzero(candidates.promoted)
            or candidates.trie.depth > max_length
            or self.border_reaches(promotion.trigger, max_length)
        ):
            self.reshape(promotion, max_length)

    def states(self, min_count: int) -> States:
        candidates, item_counts = self.candidates, self._window.item_counts
        lengths = candidates.trie.length
        frequent, longer = (candidates.counts >= min_count) & (lengths > 1), lengths > 2
        items = np.count_nonzero(candidates.item_of != FREE)
        confirmed_items = items - np.count_nonzero(candidates.suspected[lengths == 1])
        pairs, confirmed_pairs = items * (items - 1) // 2, confirmed_items * (confirmed_items - 1) // 2
        suspected = np.count_nonzero(candidates.suspected & longer) + pairs - confirmed_pairs
        confirmed = np.count_nonzero(item_counts) + pairs + np.count_nonzero(longer) - suspected
        suspected_frequent = np.count_nonzero(frequent & candidates.suspected)
        confirmed_frequent = (
            np.count_nonzero(item_counts >= min_count) + np.count_nonzero(frequent) - suspected_frequent
        )
        totals = confirmed_frequent, confirmed - confirmed_frequent, suspected_frequent, suspected - suspected_frequent
        return States(*map(int, totals))

    def reshape(self, promotion: Promotion, max_length: int) -> None:
        self.counter.backfill()
        window = self._window
        self._work["reshapes"] += 1
        new, promoted = reshaped(self.candidates, window.item_counts, promotion, max_length, self._bounds, window.end)
        self._work["promotions"] += promoted
        self.counter = CandidateCounter(window, new)

    def _promotion(self, min_count: int) -> Promotion:
        promotion, counts = Promotion.below(min_count), self.candidates.counts
        if not self.uses_margin:
            return Promotion.at(min_count)
        if np.count_nonzero(counts >= promotion.promote) > 4 * np.count_nonzero(counts >= min_count) + MARGIN_ALLOWANCE:
            return Promotion.at(min_count)._replace(keep=promotion.keep)
        return promotion
