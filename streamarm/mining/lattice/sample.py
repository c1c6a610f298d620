"""Guess the frequent itemsets from a uniform sample at a lowered threshold (Toivonen, 1996)."""

import math
from dataclasses import replace

import numpy as np

from streamarm.mining.baskets import counts_of
from streamarm.mining.eclat import auto
from streamarm.mining.job import Job
from streamarm.mining.trie import Trie

# The sample is large enough for the threshold to be this count in it.
SAMPLE_MIN_COUNT = 200
LOWERED_BY_DEVIATIONS = 1.5


def sample_share(min_count: int) -> float:
    return min(1.0, SAMPLE_MIN_COUNT / min_count)


def guess(job: Job, random: np.random.Generator, deviations: float = LOWERED_BY_DEVIATIONS) -> Trie:
    """Every frequent item, and likely sets of them. A bad guess costs time and never changes a result."""
    share = sample_share(job.min_count)
    sample = job.baskets.take(np.flatnonzero(random.random(job.total) < share))
    expected = job.min_count * share
    lowered = max(round(expected - deviations * math.sqrt(expected * (1 - share))), 1)
    trial = replace(job, baskets=sample, total=sample.total, min_count=lowered)
    trial.item_counts, trial.ranking = counts_of(sample, len(job.item_counts)), job.ranking
    return auto(trial).counted().trie
