"""Apriori (Agrawal and Srikant, 1994): level by level, join and prune, then count the candidates."""

import sys

import numpy as np

from streamarm.mining.baskets import Baskets, Ranking, count_items
from streamarm.mining.counting import TrieCounter
from streamarm.mining.join import extensions
from streamarm.mining.kernel import Int64s
from streamarm.mining.pairs import PairTable, TooManyPairs, pair_ranks
from streamarm.mining.trie import Counted, graft, singles

CANDIDATES_PER_SCAN = 1_000_000


def apriori(baskets: Baskets, ranking: Ranking, min_count: int, max_length: int, limit: int) -> Counted | None:
    """Every ranked item and every frequent set of them, or None if that is more than `limit` itemsets."""
    item_counts = np.zeros(len(ranking.rank_of), np.int64)
    count_items(baskets, item_counts, 1)
    trie = singles(len(ranking.item_of))
    found = Counted(trie, np.append(baskets.total, item_counts[ranking.item_of]))
    while (room := limit - (found.trie.size - 1)) >= 0:
        length = found.trie.depth
        if length in (0, max_length):
            return found
        level = (_frequent_pairs if length == 1 else _frequent_extensions)(baskets, ranking, found, min_count, room)
        if level is None:
            break
        parents, items, counts = level
        if not len(counts):
            return found
        trie, order = graft(found.trie, parents, items)
        found = Counted(trie, np.concatenate((found.counts, counts))[order])
    return None


def _frequent_pairs(baskets: Baskets, ranking: Ranking, found: Counted, min_count: int, room: int) -> Int64s | None:
    table = PairTable(max_sparse=sys.maxsize)
    table.add(baskets, ranking.rank_of, np.ones(found.trie.size - 1, np.bool_), 1)
    try:
        keys = table.mark_reaching(min_count, room)
    except TooManyPairs:
        return None
    high, low = pair_ranks(keys)
    return np.stack((high + 1, low, table.counts(keys)))


def _frequent_extensions(
    baskets: Baskets, ranking: Ranking, found: Counted, min_count: int, room: int
) -> Int64s | None:
    remaining = found.trie.level(found.trie.depth)
    survivors = np.empty((3, 0), np.int64)
    while remaining.start < remaining.stop:
        parents, items, resume_at = extensions(found.trie, remaining, CANDIDATES_PER_SCAN)
        remaining = slice(resume_at, remaining.stop)
        trie, order = graft(found.trie, parents, items)
        counts = np.zeros(trie.size, np.int64)
        TrieCounter(trie, order >= found.trie.size).add(baskets, ranking.rank_of, counts, 1)
        frequent = np.stack((trie.parent, trie.item, counts))[:, counts >= min_count]
        survivors = np.concatenate((survivors, frequent), axis=1)
        if survivors.shape[1] > room:
            return None
    return survivors
