"""A fixed set of baskets, ready to be mined: a file's, a settled window's, or one store's share of it."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Indexes, Int32s, Int64s, Mask
from streamarm.events.block import number_distinct
from streamarm.mining.baskets import Baskets, Money, counts_of
from streamarm.mining.clashes import Clashes
from streamarm.mining.counting import TrieCounter
from streamarm.mining.eclat import auto
from streamarm.mining.job import Algorithm, Constraints, Job, OverBudget
from streamarm.mining.summing import TrieSummer, sums_in
from streamarm.mining.trie import Counted, Trie
from streamarm.money import NO_AMOUNT
from streamarm.rules.budget import Budget, Fits
from streamarm.rules.frequent import Frequent
from streamarm.rules.names import ATTRIBUTE
from streamarm.rules.result import Result
from streamarm.rules.thresholds import Choice
from streamarm.views.forms import Forms
from streamarm.views.hierarchy import broader, clashes, needed
from streamarm.views.spec import ViewSpec

UBIQUITOUS_SHARE = 0.8
LEAST_BASKETS_FOR_HINTS = 100


@dataclass(frozen=True)
class Dataset:
    """`baskets` and `is_recent` are called only when needed: the lattice usually answers without them.

    The columns of `money` run beside the baskets' items. Where there are `forms`, the baskets do not hold them yet.
    With a `choice`, the view has those thresholds. What was `mined` to make it need not be mined again.
    """

    view: ViewSpec
    total: int
    item_counts: Int64s
    names: Callable[[Indexes], list[Any]]
    baskets: Callable[[], Baskets]
    is_recent: Callable[[], Mask] | None = None
    money: Money = field(default_factory=dict)
    currencies: Callable[[], Sequence[str]] = tuple
    forms: Forms | None = None
    choice: Choice | None = None
    mined: tuple[Constraints, Frequent] | None = None

    def at(self, choice: Choice | None) -> Dataset:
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

    def subset(self, baskets: Baskets) -> Dataset:
        item_counts = counts_of(baskets, len(self.item_counts))
        return replace(self, total=baskets.total, item_counts=item_counts, baskets=lambda: baskets, mined=None)

    def with_forms(self, min_count: int) -> Dataset:
        """Raises OverBudget."""
        return self._holding(*self.forms.frequent(self.baskets(), self.money, min_count)) if self.forms else self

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
        frequent.ids, frequent.are_of_steps = ids, bool(view.next_by)
        if view.has_hierarchy:
            frequent.broader = broader(view, frequent.names)
        if view.supports:
            frequent.needed = needed(view, frequent.names, self.total)
        return frequent

    def frequent(self, constraints: Constraints, algorithm: Algorithm = auto, **options: Any) -> Frequent | None:
        """None past the budget."""
        if algorithm is auto and (frequent := self.already_mined(constraints)):
            return frequent
        try:
            job = self.with_forms(constraints.min_count).job(constraints, **options)
            return self.named(algorithm(job).counted(), job.ranking.item_of)
        except OverBudget:
            return None

    def result(self, previous: Result | None, fits: Fits | None = None) -> Result:
        return Budget(self.view, self.total, self.choice).fit(self.frequent, previous, fits)

    def count(self, trie: Trie, ids: Int32s) -> Int64s:
        """In how many of these baskets each node's itemset is. The trie's item `i` has the id `ids[i]`."""
        own, counts = self._with_items(ids), np.zeros(trie.size, np.int64)
        counts[0], counts[trie.level(1)] = self.total, own.item_counts[ids]
        TrieCounter(trie, trie.length > 1).add(own.baskets(), ranks_of(ids, len(own.item_counts)), counts, 1)
        return counts

    def tallies(self, trie: Trie, ids: Int32s, wanted: Mask) -> dict[str, Int64s]:
        """For each column of money, as `TrieSummer` gives them."""
        own, summer = self._with_items(ids), TrieSummer(trie, wanted, len(ids))
        baskets, rank_of = own.baskets(), ranks_of(ids, len(own.item_counts))
        found = {name: np.zeros((2, trie.size), np.int64) for name in own.money}
        for name, tally in found.items():
            summer.add_amounts(baskets, own.money[name], rank_of, tally, 1)
        return found

    def add_money(self, frequent: Frequent, tallies: Callable[[], dict[str, Int64s]] | None = None) -> None:
        """Give itemsets their sums: those of `tallies`, or else from these baskets."""
        if not self.money:
            return
        frequent.currencies = self.currencies()
        if len(frequent.currencies) > 1:
            return
        found = tallies() if tallies else self.tallies(frequent.trie, frequent.ids, frequent.trie.length > 0)
        sums = {name: sums_in(tally) for name, tally in found.items()}
        for column in sums.values() if self.view.modifiers else ():
            column[self._share_a_line(frequent)] = NO_AMOUNT
        is_bought = np.append(np.array(frequent.kinds, str) != ATTRIBUTE, False)[frequent.item]
        frequent.money = {name: column for name, column in sums.items() if (column[is_bought] != NO_AMOUNT).any()}

    def _share_a_line(self, frequent: Frequent) -> Mask:
        """Two forms of one product may stand for the same line, whose amount would then count twice."""
        above = map(self.view.taxonomy.ancestors, frequent.names)
        products = (
            next((each for each in own if isinstance(each, str)), name)
            for name, own in zip(frequent.names, above, strict=True)
        )
        paths = np.sort(np.append(number_distinct(products, len(frequent.names))[1], ABSENT)[frequent.all_paths])
        return np.asarray(((paths[:, 1:] == paths[:, :-1]) & (paths[:, 1:] != ABSENT)).any(axis=1))

    def _with_items(self, ids: Int32s) -> Dataset:
        return self._holding(*self.forms.given(self.baskets(), self.money, ids)) if self.forms else self

    def _holding(self, baskets: Baskets, money: Money) -> Dataset:
        assert self.forms
        counts = counts_of(baskets, self.forms.id_total)
        return replace(self, item_counts=counts, baskets=lambda: baskets, money=money, forms=None)


def ranks_of(ids: Int32s, id_total: int) -> Int32s:
    """A negative id is no item's."""
    rank_of = np.full(id_total + 1, -1, np.int32)
    rank_of[ids] = np.arange(len(ids))
    return rank_of[:-1]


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
