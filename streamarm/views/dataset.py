"""A fixed set of baskets, ready to be mined: a file's, a settled window's, or one store's share of it."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamarm.arrays import ROOT, Indexes, Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets, counts_of
from streamarm.mining.clashes import Clashes
from streamarm.mining.counting import TrieCounter
from streamarm.mining.eclat import auto
from streamarm.mining.job import Algorithm, Constraints, Job, OverBudget
from streamarm.mining.trie import Counted, Trie
from streamarm.rules.budget import Budget, Fits
from streamarm.rules.frequent import Frequent
from streamarm.rules.result import Result
from streamarm.rules.thresholds import Choice
from streamarm.views.hierarchy import broader, clashes, needed
from streamarm.views.spec import ViewSpec

UBIQUITOUS_SHARE = 0.8
LEAST_BASKETS_FOR_HINTS = 100


@dataclass(frozen=True)
class Dataset:
    """`baskets` and `is_recent` are called only when needed: the lattice usually answers without them.

    With a `choice`, the view has those thresholds. What was `mined` to make it need not be mined again.
    """

    view: ViewSpec
    total: int
    item_counts: Int64s
    names: Callable[[Indexes], list[Any]]
    baskets: Callable[[], Baskets]
    is_recent: Callable[[], Mask] | None = None
    choice: Choice | None = None
    mined: tuple[Constraints, Frequent] | None = None

    def at(self, choice: Choice | None) -> "Dataset":
        return replace(self, view=self.view.at(choice), choice=choice) if choice else self

    def already_mined(self, constraints: Constraints) -> Frequent | None:
        if not self.mined:
            return None
        loosest, frequent = self.mined
        if constraints.min_count < loosest.min_count or constraints.max_length > loosest.max_length:
            return None
        keep = (frequent.counts >= constraints.min_count) & (frequent.trie.length <= constraints.max_length)
        keep[ROOT] = True
        # Items are numbered from the commonest, so those that stay keep their numbers.
        trie = frequent.trie.select(keep)
        return self.named(Counted(trie, frequent.counts[keep]), frequent.ids[: trie.level(1).stop - 1])

    def subset(self, baskets: Baskets) -> "Dataset":
        item_counts = counts_of(baskets, len(self.item_counts))
        return replace(self, total=baskets.total, item_counts=item_counts, baskets=lambda: baskets, mined=None)

    @property
    def clashes_of(self) -> Callable[[Int32s], Clashes] | None:
        if not self.view.has_hierarchy:
            return None
        return lambda ids: clashes(
            self.view, [n if i >= 0 else None for i, n in zip(ids, self.names(ids), strict=True)]
        )

    def job(self, constraints: Constraints, **options: Any) -> Job:
        limit = self.view.max_itemsets
        return Job(self.baskets(), self.item_counts, self.total, *constraints, limit, self.clashes_of, **options)

    def named(self, counted: Counted, ids: Int32s) -> Frequent:
        frequent, view = Frequent(counted, self.names(ids)), self.view
        frequent.ids = ids
        if view.has_hierarchy:
            frequent.broader = broader(view, frequent.names)
        if view.supports:
            frequent.needed = needed(view, frequent.names, self.total)
        return frequent

    def frequent(self, constraints: Constraints, algorithm: Algorithm = auto, **options: Any) -> Frequent | None:
        """None past the budget."""
        if algorithm is auto and (frequent := self.already_mined(constraints)):
            return frequent
        job = self.job(constraints, **options)
        try:
            return self.named(algorithm(job).counted(), job.ranking.item_of)
        except OverBudget:
            return None

    def result(self, previous: Result | None, fits: Fits | None = None) -> Result:
        return Budget(self.view, self.total, self.choice).fit(self.frequent, previous, fits)

    def count(self, trie: Trie, ids: Int32s) -> Int64s:
        """In how many of these baskets each node's itemset is. The trie's item `i` has the id `ids[i]`."""
        counts, rank_of = np.zeros(trie.size, np.int64), np.full(len(self.item_counts), -1, np.int32)
        rank_of[ids], counts[0], counts[trie.level(1)] = np.arange(len(ids)), self.total, self.item_counts[ids]
        TrieCounter(trie, trie.length > 1).add(self.baskets(), rank_of, counts, 1)
        return counts


def ubiquitous(dataset: Dataset) -> list[str]:
    """Products in nearly every basket, such as bags: anything seems to lead to them."""
    common = np.flatnonzero(dataset.item_counts >= UBIQUITOUS_SHARE * max(dataset.total, LEAST_BASKETS_FOR_HINTS))
    return sorted(name for name in dataset.names(common) if isinstance(name, str))[:5]


def look_alikes(dataset: Dataset) -> list[list[str]]:
    """Products whose names differ only in case, spacing or a final full stop. They may be one, or different codes."""
    by_look = defaultdict(list)
    for name in dataset.names(np.flatnonzero(dataset.item_counts)):
        if isinstance(name, str):
            by_look[" ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")].append(name)
    return sorted(sorted(names) for names in by_look.values() if len(names) > 1)
