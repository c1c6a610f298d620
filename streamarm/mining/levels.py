"""What the level-wise algorithms share: each pass adds the frequent itemsets that are one item longer."""

import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Indexes, Int64s
from streamarm.mining.job import Found, Job, OverBudget
from streamarm.mining.join import extensions
from streamarm.mining.pairs import PairTable, TooManyPairs, pair_ranks
from streamarm.mining.trie import Counted, Trie, deepened, singles

CANDIDATES_AT_ONCE = 4_000_000


class Level(NamedTuple):
    """Rows of parents, items and counts; and what it took to find them."""

    survivors: Int64s
    candidates: int
    scans: float


def level_by_level(job: Job, next_level: Callable[[Counted], Level]) -> Found:
    job.report_items()
    found = Counted(singles(len(job.supports)), np.append(job.total, job.supports))
    while 0 < found.trie.depth < job.max_length:
        (parents, items, counts), candidates, scans = next_level(found)
        if found.trie.depth == 1:
            allowed = ~job.clashes.among(parents - 1, items)
            parents, items, counts = parents[allowed], items[allowed], counts[allowed]
        if candidates:
            job.watch.report(f"length {found.trie.depth + 1}", candidates, len(counts), scans)
        if not len(counts):
            break
        job.check(found.trie.size - 1 + len(counts))
        found = Counted(deepened(found.trie, parents, items), np.concatenate((found.counts, counts)))
    return Found.of(found)


def all_pairs(job: Job) -> Level:
    """Every pair of frequent items is a candidate, so they need a table rather than a tree."""
    item_total, table = len(job.supports), PairTable(max_sparse=sys.maxsize)
    table.add(job.baskets, job.ranking.rank_of, np.ones(item_total, np.bool_), 1)
    try:
        keys = np.sort(table.mark_reaching(job.min_count, sys.maxsize if job.clashes_of else job.limit))
    except TooManyPairs as error:
        raise OverBudget from error
    high, low = pair_ranks(keys)
    return Level(np.stack((high + 1, low, table.counts(keys))), item_total * (item_total - 1) // 2, 1)


def joined(trie: Trie) -> Iterator[tuple[Indexes, Indexes]]:
    """The next level's candidates, as parents and items, in batches."""
    remaining = trie.level(trie.depth)
    while remaining.start < remaining.stop:
        parents, items, resume_at = extensions(trie, remaining, CANDIDATES_AT_ONCE)
        remaining = slice(resume_at, remaining.stop)
        yield parents, items


def sift(
    job: Job,
    trie: Trie,
    batches: Iterator[tuple[Indexes, Indexes]],
    count: Callable[[Trie], Int64s],
    scans: float,
) -> Level:
    """`count` gets the trie with a batch as its last level, and costs `scans`."""
    survivors, candidates, scanned = np.empty((3, 0), np.int64), 0, 0.0
    for parents, items in batches:
        if len(parents):
            counted = np.stack((parents, items, count(deepened(trie, parents, items, link=False))))
            survivors = np.hstack((survivors, counted[:, counted[2] >= job.min_count]))
            candidates, scanned = candidates + len(parents), scanned + scans
            job.watch.check()
            job.check(survivors.shape[1] if trie.depth > 1 else 0)
    return Level(survivors, candidates, scanned)
