"""When a lattice's counts are the whole truth, and the work that keeps them so."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s
from streamarm.mining.job import Job, OverBudget
from streamarm.mining.trie import Counted, keep_closed
from streamarm.rules.budget import Rung
from streamarm.stream.lattice import FREE, Bounds, Lattice, LatticeFull, Rows
from streamarm.stream.margins import Margins
from streamarm.stream.sample import guess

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
    """Drives one lattice. `work` counts its reshapes and back-fills."""

    def __init__(self, window: Rows, lattice: Lattice, work: Counter[str], uses_margin: bool) -> None:
        self.lattice, self._window, self._budget, self._work = lattice, window, lattice.bounds.budget, work
        self.uses_margin = uses_margin

    def frequent(self, rung: Rung, max_reshapes: int = MAX_RESHAPES) -> tuple[Counted, Int32s] | None:
        """The frequent itemsets and the ids of their items, or None past the budget.

        They are returned only once each of them, and each itemset on their border, is confirmed. Every other itemset
        has a subset on that border, so none can be frequent.
        """
        reshapes = 0
        while True:
            candidates = self.lattice.candidates
            trie = candidates.trie
            # A suspected count is a lower bound: it can prove an itemset frequent, but never infrequent.
            frequent = (candidates.counts >= rung.min_count) & (trie.length <= rung.max_length)
            frequent[ROOT] = True
            keep_closed(trie, frequent)
            if np.count_nonzero(frequent) - 1 > self._budget:
                return None
            suspects = np.flatnonzero(candidates.suspected & (trie.length <= rung.max_length))
            on_border = np.append(frequent, True)[trie.subsets[suspects]].all(axis=1) & (trie.length[suspects] > 1)
            if (on_border | frequent[suspects]).any():
                self._work["urgent_backfills"] += 1
                self.lattice.backfill()
            elif rung.max_length > candidates.max_length or self.lattice.untracked_reaches(*rung):
                if (reshapes := reshapes + 1) > max_reshapes:
                    raise Outrun
                self._reshape(
                    self._margins(rung.min_count)._replace(keep=1), max(rung.max_length, candidates.max_length)
                )
            else:
                found = trie.select(frequent)
                ranks = found.item[found.level(1)]
                dense_items = ranks.searchsorted(found.item).astype(np.int32)
                dense_items[ROOT] = ABSENT
                return Counted(found._replace(item=dense_items), candidates.counts[frequent]), candidates.item_of[ranks]

    def prepare(self, rung: Rung, backfill_rows: int) -> None:
        """One step of work ahead of need: back-fill a little, or promote and demote."""
        if not self.lattice.is_confirmed:
            self._work["backfills"] += 1
            self.lattice.backfill(backfill_rows)
            return
        candidates, margins = self.lattice.candidates, self._margins(rung.min_count)
        faded = np.count_nonzero(candidates.promoted & (candidates.counts < margins.keep))
        faded -= np.count_nonzero(candidates.item_of == FREE)
        max_length = max(rung.max_length, 2)
        if (
            4 * faded > np.count_nonzero(candidates.promoted)
            or candidates.trie.depth > max_length
            or self.lattice.untracked_reaches(margins.trigger, max_length)
        ):
            self._reshape(margins, max_length)

    def states(self, min_count: int) -> States:
        candidates, item_counts = self.lattice.candidates, self._window.item_counts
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

    def _reshape(self, margins: Margins, max_length: int) -> None:
        self._work["reshapes"] += 1
        self._work["promotions"] += self.lattice.reshape(margins, max_length)

    def _margins(self, min_count: int) -> Margins:
        margins, counts = Margins.below(min_count), self.lattice.candidates.counts
        if not self.uses_margin:
            return Margins.none(min_count)
        if np.count_nonzero(counts >= margins.promote) > 4 * np.count_nonzero(counts >= min_count) + MARGIN_ALLOWANCE:
            return Margins.none(min_count)._replace(keep=margins.keep)
        return margins


def sampled(window: Rows, rung: Rung, bounds: Bounds, random: np.random.Generator, uses_margin: bool) -> Lattice:
    """A new lattice around what a sample of the window suggests."""
    promote = Margins.below(rung.min_count).promote if uses_margin else rung.min_count
    baskets, max_length = window.between(window.first, window.end), max(rung.max_length, 2)
    job = Job(baskets, window.item_counts, window.size, promote, max_length, bounds.budget, bounds.clashes_of)
    try:
        return Lattice.around(window, guess(job, random), job.ranking.item_of, max_length, bounds)
    except OverBudget as error:
        raise LatticeFull from error
