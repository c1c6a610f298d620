"""Partition (Savasere, Omiecinski and Navathe, 1995): what is frequent overall is frequent in some partition."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from streamarm.arrays import ABSENT, ROOT
from streamarm.mining.baskets import Baskets, counts_of
from streamarm.mining.counting import TrieCounter
from streamarm.mining.eclat import auto
from streamarm.mining.job import Found, Job, Watch
from streamarm.mining.trie import Counted, Trie, singles, united

PARTITIONS_IN_MEMORY = 4
# Below this, chance alone makes far more itemsets frequent in a partition than overall.
LEAST_COUNT_IN_A_PARTITION = 25
CANDIDATE_ALLOWANCE = 8


def partition(job: Job) -> Found:
    partitions = job.partitions or partial(_dealt, job)
    item_of, rank_of = job.ranking
    candidates, done = singles(len(item_of)), 0
    job.check(len(item_of))
    for baskets in partitions():
        min_count = max(-(-job.min_count * baskets.total // job.total), 1)
        item_counts = counts_of(baskets, len(rank_of)) * (rank_of >= 0)
        local = replace(job, baskets=baskets, item_counts=item_counts, total=baskets.total, min_count=min_count)
        local.limit, local.watch = CANDIDATE_ALLOWANCE * job.limit, Watch()
        local.watch.stop = job.watch.stop
        paths = auto(local).counted().trie.paths()
        candidates = united(candidates, np.append(rank_of[local.ranking.item_of], ABSENT)[paths])
        job.watch.share_done = (done := done + baskets.total) / job.total / 2
    job.watch.report("mine each part", None, candidates.size - 1, 1)

    counts, counter = np.zeros(candidates.size, np.int64), TrieCounter(candidates, candidates.length > 1)
    counts[ROOT], counts[candidates.level(1)] = job.total, job.supports
    for baskets in partitions():
        counter.add(baskets, rank_of, counts, 1)
        job.watch.check()
        job.watch.share_done = (done := done + baskets.total) / job.total / 2
    found = _frequent(candidates, counts, job.min_count)
    job.check(found.trie.size - 1)
    job.watch.report("count their union", candidates.size - 1, found.trie.size - 1, 1)
    return Found.of(found)


def _frequent(candidates: Trie, counts: np.ndarray, min_count: int) -> Counted:
    keep = counts >= min_count
    keep[ROOT] = True
    return Counted(candidates.select(keep), counts[keep])


def _dealt(job: Job) -> Iterator[Baskets]:
    """Like cards, so that every partition has its share of each season."""
    total = min(max(job.min_count // LEAST_COUNT_IN_A_PARTITION, 1), PARTITIONS_IN_MEMORY, job.total)
    return (job.baskets.take(np.arange(first, job.total, total)) for first in range(total))
