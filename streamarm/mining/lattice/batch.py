"""The batch algorithms that run on the lattice, as a live view does."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from streamarm.arrays import ABSENT
from streamarm.mining.baskets import Baskets, Change, count_items
from streamarm.mining.job import Constraints, Found, Job, OverBudget, Watch
from streamarm.mining.lattice.candidates import Bounds, Candidates, LatticeFull
from streamarm.mining.lattice.certify import Certifier
from streamarm.mining.lattice.promotion import Promotion
from streamarm.mining.lattice.sample import guess, sample_share
from streamarm.mining.trie import Counted, find, singles, united

MAX_BLOCKS = 16
LEAST_COUNT_IN_A_BLOCK = 15
# With no later slide to prepare for, a wider margin is worth it: a miss costs a whole scan.
SAMPLING_DEVIATIONS = 3
LEAST_CAPACITY = 20_000_000


class _Scanned:
    """A job's baskets up to `end`, and how many have been read."""

    first = 0

    def __init__(self, job: Job, baskets: Baskets) -> None:
        self._job, self._baskets = job, baskets
        self.end = self.size = self._read = 0
        self.item_counts = np.zeros_like(job.item_counts)

    def between(self, start: int, stop: int) -> Baskets:
        self._job.watch.check()
        self._read += stop - start
        return self._baskets.take(slice(start, stop))

    def advance(self, end: int) -> list[Change]:
        change = Change(1, np.arange(self.end, end), self._baskets.take(slice(self.end, end)))
        count_items(change.baskets, self.item_counts, 1)
        self.item_counts[self._job.ranking.rank_of < 0] = 0
        self.end = self.size = end
        return [change]

    def report(self, name: str, candidates: Candidates, min_count: int, scans: float = 0) -> None:
        counts, items = candidates.counts[1:], len(candidates.item_of)
        total = items * (items + 1) // 2 + np.count_nonzero(candidates.trie.length > 2)
        scans, self._read = scans + self._read / max(self._job.total, 1), 0
        self._job.watch.report(name, int(total), int(np.count_nonzero(counts >= min_count)), scans)


def sampling(job: Job) -> Found:
    """Toivonen (1996): count a sample's itemsets and their border in one scan, and scan again only after a miss."""
    job.report_items()
    rows = _Scanned(job, job.baskets)
    rows.advance(job.total)

    def start(bounds: Bounds) -> Certifier:
        likely = guess(replace(job, watch=Watch()), np.random.default_rng(0), SAMPLING_DEVIATIONS)
        job.watch.report("mine the sample", None, likely.size - 1, sample_share(job.min_count))
        certifier = Certifier.of_guess(rows, likely, job.ranking.item_of, job.max_length, bounds, Counter())
        rows.report("count it and its border", certifier.candidates, job.min_count)
        return certifier

    return _certified(job, rows, start, "extend the misses")


def dic(job: Job) -> Found:
    """Brin et al. (1997): itemsets start to be counted at the block where their subsets come to look frequent."""
    job.report_items()
    rows = _Scanned(job, job.baskets.take(np.random.default_rng(0).permutation(job.total)))
    blocks = min(max(job.min_count // LEAST_COUNT_IN_A_BLOCK, 1), MAX_BLOCKS)

    def start(bounds: Bounds) -> Certifier:
        certifier, max_length = _without_candidates(job, rows, bounds), max(job.max_length, 2)
        for number, (first, end) in enumerate(pairwise(np.linspace(0, job.total, blocks + 1).astype(int).tolist()), 1):
            certifier.counter.apply(rows.advance(end))
            pro_rata = max(job.min_count * end // max(job.total, 1), 1)
            promotion = Promotion.below(pro_rata)._replace(keep=1)
            # Start points thin out, since each newcomer has ever more blocks to catch up on.
            is_start_point = number & (number - 1) == 0 and 2 * number <= blocks
            while is_start_point and certifier.border_reaches(promotion.promote, max_length):
                certifier.reshape(promotion, max_length)
                if number > 1:
                    break
                certifier.counter.backfill()
            rows.report(
                f"block {number} of {blocks}", certifier.candidates, pro_rata, (end - first) / max(job.total, 1)
            )
        return certifier

    return _certified(job, rows, start, "wrap around")


def _without_candidates(job: Job, rows: _Scanned, bounds: Bounds) -> Certifier:
    return Certifier.of_guess(rows, singles(0), np.empty(0, np.int32), job.max_length, bounds, Counter())


def _certified(job: Job, rows: _Scanned, start: Callable[[Bounds], Certifier], last_pass: str) -> Found:
    bounds = Bounds(job.limit, max(2 * job.limit, LEAST_CAPACITY), job.clashes_of)
    try:
        certifier = start(bounds)
    except LatticeFull, OverBudget:
        # Only the guess was too large, which says nothing about the result.
        rows.advance(job.total)
        certifier = _without_candidates(job, rows, bounds)
    certifier.uses_margin = False
    try:
        frequent = certifier.frequent(Constraints(job.min_count, job.max_length), sys.maxsize)
    except LatticeFull:
        frequent = None
    if frequent is None:
        raise OverBudget
    rows.report(last_pass, certifier.candidates, job.min_count)
    (trie, counts), items = frequent
    paths = np.append(job.ranking.rank_of[items], ABSENT).astype(np.int32)[trie.paths()]
    ranked = united(singles(len(items)), paths)
    return Found.of(Counted(ranked, counts[np.argsort(find(ranked, -np.sort(-paths, axis=1)))]))
