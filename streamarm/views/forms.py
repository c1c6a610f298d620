"""Products with some of their modifiers, such as `burger[bacon]`.

A line with 30 modifiers has a billion forms. So a window holds each line once, and only frequent forms become items.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from streamarm.arrays import Indexes, Int64s, Mask, ranges
from streamarm.events.block import number_distinct
from streamarm.mining.baskets import Baskets, Money, added_up, without_repeats
from streamarm.mining.job import OverBudget
from streamarm.rules.names import LINE, Tag, form_of, kind_of, parts_of

# A frequent form with more modifiers has over a thousand simpler ones, whose pairs alone are half a million itemsets.
MAX_FORMS, MAX_MODIFIERS_IN_A_FORM = 20_000, 10


class Forms:
    """Forms get the ids after the window's own, and keep them for all subsets of its baskets."""

    def __init__(self, item_counts: Int64s, names: Callable[[Indexes], list[Any]]) -> None:
        self._item_counts, self._names_of = item_counts, names
        self._forms: list[Tag] = []
        self._id_of: dict[Tag, int] = {}

    @property
    def id_total(self) -> int:
        return len(self._item_counts) + len(self._forms)

    def names(self, ids: Indexes) -> list[Any]:
        first = len(self._item_counts)
        own = iter(self._names_of(ids[ids < first]))
        return [next(own) if item < first else self._forms[item - first] for item in ids.tolist()]

    def frequent(self, baskets: Baskets, money: Money, min_count: int) -> tuple[Baskets, Money]:
        """The baskets with their frequent forms in place of their lines. Raises OverBudget."""
        lines, holders = _Lines(baskets, self._parts), dict[int, Int64s]()
        for product, of_modifier in lines.holders(min_count).items():
            for modifiers, own in lines.frequent((), sorted(of_modifier.items()), min_count):
                if len(holders) == MAX_FORMS or len(modifiers) > MAX_MODIFIERS_IN_A_FORM:
                    raise OverBudget
                holders[self._id(form_of(product, modifiers))] = own
        return lines.with_forms(holders, money, self.id_total)

    def given(self, baskets: Baskets, money: Money, ids: Indexes) -> tuple[Baskets, Money]:
        """The same, with those forms that are among `ids`."""
        lines, holders, ids = _Lines(baskets, self._parts), {}, ids[ids >= len(self._item_counts)]
        of_product = lines.holders(1)
        for item, (product, *modifiers) in zip(ids.tolist(), map(parts_of, self.names(ids)), strict=True):
            holders[item], *others = (of_product.get(product, {}).get(each, lines.owners[:0]) for each in modifiers)
            for other in others:
                holders[item] = np.intersect1d(holders[item], other, assume_unique=True)
        return lines.with_forms(holders, money, self.id_total)

    @cached_property
    def _parts(self) -> dict[int, tuple[str, ...]]:
        ids = np.flatnonzero(self._item_counts)
        named = zip(ids.tolist(), self._names_of(ids), strict=True)
        return {item: parts_of(name) for item, name in named if kind_of(name) == LINE}

    def _id(self, form: Tag) -> int:
        if form not in self._id_of:
            self._id_of[form] = self.id_total
            self._forms.append(form)
        return self._id_of[form]


class _Lines:
    """The lines of some baskets, numbered in order. `owners` are their baskets."""

    def __init__(self, baskets: Baskets, parts: Mapping[int, tuple[str, ...]]) -> None:
        self._total, self._parts, self._places = baskets.total, parts, ranges(baskets.starts, baskets.sizes)
        self.owners, self._items = np.repeat(np.arange(baskets.total), baskets.sizes), baskets.items[self._places]
        self._is_modified: Mask = np.isin(self._items, list(parts))
        self._marks = np.zeros(len(self._items), np.bool_)

    def holders(self, least: int) -> dict[str, dict[str, Int64s]]:
        """By product and modifier, the lines that have it, if they are at least so many."""
        lines = np.flatnonzero(self._is_modified)
        ids, which = np.unique(self._items[lines], return_inverse=True)
        pairs = [
            [(product, each) for each in modifiers]
            for product, *modifiers in map(self._parts.__getitem__, ids.tolist())
        ]
        totals = np.array(list(map(len, pairs)), np.int64)
        distinct, codes = number_distinct(chain.from_iterable(pairs), int(totals.sum()))
        codes = codes[ranges((totals.cumsum() - totals)[which], totals[which])]
        lines = np.repeat(lines, totals[which])[np.argsort(codes, kind="stable")]
        found: dict[str, dict[str, Int64s]] = {}
        for (product, modifier), (start, end) in zip(
            distinct, pairwise([0, *np.bincount(codes).cumsum()]), strict=True
        ):
            if end - start >= least:
                found.setdefault(product, {})[modifier] = lines[start:end]
        return found

    def frequent(
        self, prefix: tuple[str, ...], candidates: list[tuple[str, Int64s]], min_count: int
    ) -> Iterator[tuple[tuple[str, ...], Int64s]]:
        """Eclat over lines, where two lines of one basket count once."""
        found = [
            (modifier, lines)
            for modifier, lines in candidates
            if len(lines) >= min_count and np.count_nonzero(np.diff(self.owners[lines])) + 1 >= min_count
        ]
        for at, (modifier, lines) in enumerate(found):
            yield (*prefix, modifier), lines
            self._marks[lines] = True
            longer = [(other, own[self._marks[own]]) for other, own in found[at + 1 :]]
            self._marks[lines] = False
            yield from self.frequent((*prefix, modifier), longer, min_count)

    def with_forms(self, holders: Mapping[int, Int64s], money: Money, id_total: int) -> tuple[Baskets, Money]:
        plain = np.flatnonzero(~self._is_modified)
        forms = np.repeat(np.array(list(holders), np.int32), list(map(len, holders.values())))
        lines, items = np.concatenate((plain, *holders.values())), np.concatenate((self._items[plain], forms))
        order = np.argsort(lines, kind="stable")
        lines, items = lines[order], items[order]
        sizes = np.bincount(self.owners[lines], minlength=self._total).astype(np.int32)
        paid = {name: added_up(sizes, items, id_total, column[self._places[lines]]) for name, column in money.items()}
        return without_repeats(sizes, items, id_total), paid
