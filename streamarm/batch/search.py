"""One batch question, asked of one dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from streamarm.arrays import ROOT
from streamarm.errors import InputError
from streamarm.mining.baskets import Baskets
from streamarm.mining.condensed import condensed
from streamarm.mining.job import DEFAULT_MEMORY, Constraints, Found, Job, OverBudget, Watch
from streamarm.mining.near import near
from streamarm.mining.registry import algorithm_named
from streamarm.mining.trie import Counted, near_counts
from streamarm.models.tables import further_tables
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.itemsets import Itemsets
from streamarm.rules.names import text_of
from streamarm.rules.result import Result
from streamarm.rules.sets import Sets
from streamarm.rules.table import Table
from streamarm.views.auto_thresholds import LENGTH, chosen
from streamarm.views.dataset import Dataset

MAX_REQUIRED_ITEMS = 8


@dataclass
class Search:
    """With a `kind` it asks for itemsets, and otherwise for the rules that `show` names.

    With `missing`, a basket counts though it lacks that many items. The `measures` are those that will be asked for.
    """

    kind: str | None = None
    show: str = "strong"
    algorithm: str = "auto"
    containing: Sequence[str] = ()
    min_length: int = 1
    missing: int = 0
    min_item_count: int | None = None
    measures: Sequence[str] = ()
    threads: int = 1
    memory: int = DEFAULT_MEMORY
    partitions: Callable[[], Iterator[Baskets]] | None = None
    watch: Watch = field(default_factory=Watch)

    def chosen(self, dataset: Dataset) -> Dataset:
        """Itemsets have no confidence to keep chance out, so their count must."""
        dataset = replace(dataset, view=replace(dataset.view, min_confidence=Fraction(0))) if self.kind else dataset
        if self.min_length > LENGTH and not dataset.view.max_length:
            dataset = replace(dataset, view=replace(dataset.view, max_length=self.min_length))
        parts = self.partitions() if self.partitions else None
        return chosen(dataset, None, parts, threads=self.threads, watch=self.watch)

    def run(self, dataset: Dataset, constraints: Constraints, limit: int | None = None) -> Table[Any]:
        """Raises OverBudget past `limit` itemsets or rules, which by default is the view's budget."""
        self.watch.begin()
        thresholds = dataset.view
        of_items = (self.min_item_count or constraints.min_count) if self.missing else constraints.min_count
        formed = dataset.with_forms(of_items)
        job = formed.job(
            constraints._replace(min_count=of_items),
            partitions=self.partitions,
            memory=self.memory,
            threads=self.threads,
            watch=self.watch,
        )
        job.limit = min(limit or job.limit, job.limit)
        if self.kind:
            found = self._near(formed, job, constraints.min_count) if self.missing else self._itemsets(formed, job)
            shortest = max(self.min_length, self.missing + 1)
            return found.take(found.column("length") >= shortest) if shortest > 1 else found
        frequent = self._frequent(formed, job)
        most = min(limit or thresholds.max_rules, thresholds.max_rules)
        if (rules := strong_rules(frequent, thresholds.confidence, thresholds.max_consequent, most)) is None:
            raise OverBudget
        self.watch.report("rules", None, len(rules), 0)
        if self.show != "strong":
            result = Result(
                rules, constraints.min_count, thresholds.confidence, constraints.max_length, False, dataset.choice
            )
            rules = replace(result, tables=further_tables(dataset, result)).table(self.show)
        return rules.take(rules.column("length") >= self.min_length) if self.min_length > 2 else rules

    def _near(self, dataset: Dataset, job: Job, min_count: int) -> Itemsets:
        counted = near(job, min_count, self.missing).counted()
        frequent = dataset.named(counted, job.ranking.item_of[: counted.trie.level(1).stop - 1])
        frequent.near_counts = near_counts(frequent.trie, dataset.count(frequent.trie, frequent.ids))
        return Itemsets.of(self._completed(dataset, frequent), str(self.kind)).with_measures("near_count")

    def _itemsets(self, dataset: Dataset, job: Job) -> Itemsets:
        kind = str(self.kind)
        is_direct = (
            self.algorithm in ("auto", "eclat") and job.clashes_of is None and job.max_length >= len(job.supports)
        )
        needs_subsets = self.containing or dataset.view.supports or dataset.money or "near_count" in self.measures
        if needs_subsets or dataset.mined or (kind != "all" and not is_direct):
            return Itemsets.of(self._frequent(dataset, job), kind)
        if kind != "all":
            found, nodes = condensed(job, kind)
            return Itemsets(_sets(found, dataset, job, counts_subsets=False), nodes)
        if self.min_length > 1 and not self.partitions:
            # Shorter baskets hold no itemset that is wanted. The counts of the shorter itemsets are not reported.
            long = dataset.subset(job.baskets.take(np.flatnonzero(job.baskets.sizes >= self.min_length)))
            job = replace(job, baskets=long.baskets(), item_counts=long.item_counts, total=long.total)
        found = algorithm_named(self.algorithm)(job)
        found.counts[ROOT] = dataset.total
        sets = _sets(found, dataset, job, counts_subsets=self.min_length == 1)
        return Itemsets(sets, np.arange(1, len(found.parent), dtype=np.int32))

    def _frequent(self, dataset: Dataset, job: Job) -> Frequent:
        constraints = Constraints(job.min_count, job.max_length)
        if self.algorithm == "auto" and (known := dataset.already_mined(constraints)):
            frequent = known
            self.watch.report("choosing thresholds", None, known.trie.size - 1, 1)
        elif self.containing and not self.partitions and self.show == "strong":
            frequent = self._around_required(dataset, job)
        else:
            frequent = dataset.named(algorithm_named(self.algorithm)(job).counted(), job.ranking.item_of)
        return self._completed(dataset, frequent)

    def _completed(self, dataset: Dataset, frequent: Frequent) -> Frequent:
        dataset.add_money(frequent)
        for text in self.containing:
            frequent.reported &= frequent.tally(np.arange(frequent.trie.size), frequent.items_called(text)) > 0
        return frequent

    def _around_required(self, dataset: Dataset, job: Job) -> Frequent:
        """Mine only the baskets that hold the required items, and then count what was found over all of them."""
        if len(self.containing) > MAX_REQUIRED_ITEMS:
            raise InputError(f"at most {MAX_REQUIRED_ITEMS} items can be required")
        (starts, sizes, items), ids = job.baskets, job.ranking.item_of
        texts, holds = np.array(list(map(text_of, dataset.names(ids))), object), np.ones(job.total, np.bool_)
        for text in self.containing:
            seen = np.append(0, np.isin(items, ids[texts == text]).cumsum())
            holds &= seen[starts + sizes] > seen[starts]
        holding = dataset.subset(job.baskets.take(np.flatnonzero(holds)))
        job = replace(job, baskets=holding.baskets(), item_counts=holding.item_counts, total=holding.total)
        trie, ids = algorithm_named(self.algorithm)(job).counted().trie, job.ranking.item_of
        return dataset.named(Counted(trie, dataset.count(trie, ids)), ids)


def _sets(found: Found, dataset: Dataset, job: Job, *, counts_subsets: bool) -> Sets:
    sets = Sets(*found, dataset.names(job.ranking.item_of))
    sets.unmeasured = () if counts_subsets else ("near_count",)
    return sets
