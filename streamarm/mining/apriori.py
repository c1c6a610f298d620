"""Apriori, AprioriTid and AprioriHybrid (Agrawal and Srikant, 1994)."""

import numpy as np

from streamarm.errors import InputError
from streamarm.mining.hash_tree import count_last_level
from streamarm.mining.job import Found, Job
from streamarm.mining.levels import Level, all_pairs, joined, level_by_level, sift
from streamarm.mining.tids import BYTES_PER_ID, Encoded
from streamarm.mining.trie import Counted


def apriori(job: Job) -> Found:
    return level_by_level(job, lambda found: _scan(job, found))


def apriori_tid(job: Job) -> Found:
    """After the pairs, the baskets are never read again: each is the list of the last pass's itemsets in it."""
    encoded = Encoded(job)

    def next_level(found: Counted) -> Level:
        if (size := _encoded_bytes(found)) > job.memory:
            raise InputError(f"apriori-tid needs {size >> 20:,} MB here; raise --memory, or use apriori-hybrid")
        return all_pairs(job) if found.trie.depth == 1 else _from_encoded(job, found, encoded)

    return level_by_level(job, next_level)


def apriori_hybrid(job: Job) -> Found:
    """Apriori, until the encoded baskets fit in memory and the levels have begun to shrink."""
    encoded = Encoded(job)

    def next_level(found: Counted) -> Level:
        level_sizes = np.bincount(found.trie.length)
        is_shrinking = found.trie.depth > 1 and level_sizes[-1] < level_sizes[-2]
        if _encoded_bytes(found) <= job.memory and (is_shrinking or encoded.length):
            return _from_encoded(job, found, encoded)
        return _scan(job, found)

    return level_by_level(job, next_level)


def _scan(job: Job, found: Counted) -> Level:
    if found.trie.depth == 1:
        return all_pairs(job)
    rank_of = job.ranking.rank_of
    return sift(job, found.trie, joined(found.trie), lambda trie: count_last_level(trie, job.baskets, rank_of), 1)


def _from_encoded(job: Job, found: Counted, encoded: Encoded) -> Level:
    scans = encoded.catch_up(found)
    level = sift(job, found.trie, joined(found.trie), encoded.count, 0)
    return level._replace(scans=scans)


def _encoded_bytes(found: Counted) -> int:
    return int(found.counts[found.trie.level(found.trie.depth)].sum()) * BYTES_PER_ID
