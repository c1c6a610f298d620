"""Guess the frequent itemsets from a uniform sample at a lowered threshold (Toivonen, 1996)."""

import math

import numpy as np

from streamarm.mining.baskets import Baskets, Ranking
from streamarm.mining.fpgrowth import fpgrowth
from streamarm.mining.trie import Trie
from streamarm.rules.budget import Rung

# The sample is large enough for the threshold to be this count in it.
SAMPLE_MIN_COUNT = 200
LOWERED_BY_DEVIATIONS = 1.5


def guess(baskets: Baskets, ranking: Ranking, rung: Rung, limit: int, random: np.random.Generator) -> Trie | None:
    """Likely itemsets, or None if they pass `limit`. A bad guess costs time and never changes a result."""
    share = min(1.0, SAMPLE_MIN_COUNT / rung.min_count)
    sample = baskets.take(np.flatnonzero(random.random(baskets.total) < share))
    expected = rung.min_count * share
    lowered = round(expected - LOWERED_BY_DEVIATIONS * math.sqrt(expected * (1 - share)))
    found = fpgrowth(sample, ranking, max(lowered, 1), rung.max_length, limit)
    return found and found.trie
