"""Baskets that are all that a customer bought in a period."""

from typing import Any

import numpy as np

from streamarm.arrays import Int32s, Int64s, Mask
from streamarm.events.attributes import attr_texts
from streamarm.events.block import Block
from streamarm.events.building import kept_sizes
from streamarm.log.ledger import Entries
from streamarm.mining.baskets import Change
from streamarm.views import clock
from streamarm.views.derived import DerivedWindow
from streamarm.views.enrichment import Enriched
from streamarm.views.spec import QUANTITIES


class Customers(DerivedWindow):
    """A period's baskets take its start as their time, so they leave the window together. The first stands for all."""

    def intake(self, block: Block, entries: Entries) -> tuple[Enriched, Entries]:
        view, starts = self._enricher.view, np.zeros_like(entries.times_us)
        if view.period:
            starts = clock.period_starts(entries.times_us, view.period.size, view.timezone)
        customers = attr_texts(block, str(view.group_by))
        enriched = self._enricher.kept_for_later(block)
        is_taken = np.array(customers, object).astype(np.bool_)
        return enriched._replace(is_taken=is_taken, members=customers), entries._replace(times_us=starts)

    def _derive(self, changes: list[Change], rows: Int64s) -> None:
        source, changed = self._source, np.concatenate([change.positions for change in changes])
        customers = np.concatenate([source.members_at(rows), *(change.members for change in changes)])
        periods = np.unique(self.ages(np.concatenate((rows, changed))), return_inverse=True)[1]
        groups, changed_groups = np.split(periods << 32 | customers, [len(rows)])
        order = np.flatnonzero(np.isin(groups, changed_groups))
        order = order[np.argsort(groups[order], kind="stable")]
        rows, is_first = rows[order], np.diff(groups[order], prepend=-1) != 0
        self._put(np.concatenate((rows, changed)), rows[is_first], self._merged(rows, is_first))

    def _merged(self, rows: Int64s, is_first: Mask) -> Enriched:
        source = self._source
        places, sizes, ids, codes = self._lines_of(rows)
        sizes = np.bincount(is_first.cumsum() - 1, sizes).astype(np.int32)
        names = source.vocabulary.names(ids)
        is_product = np.array([isinstance(name, str) for name in names], np.bool_)
        is_bought = is_product[codes]
        columns: dict[str, Any] = {}
        if self._enricher.attrs:
            owners = np.repeat(np.arange(len(sizes)), sizes)[~is_bought]
            columns["attrs"] = self._attrs(names, owners, codes[~is_bought], len(sizes))
        if QUANTITIES in self._enricher.edges:
            columns["quantities"] = source.numbers_at(places[is_bought])
        items = (is_product.cumsum(dtype=np.int32) - 1)[codes[is_bought]]
        block = Block.of(
            [name for name in names if isinstance(name, str)], items, kept_sizes(sizes, is_bought), **columns
        )
        money = {name: column[places[is_bought]] for name, column in source.money.items()}
        return self._enricher.apply(block, self.ages(rows[is_first]), money)

    def _attrs(self, tags: list[Any], owners: Int64s, codes: Int32s, total: int) -> list[dict[str, Any]]:
        """Where baskets disagree on an attribute, the later one wins."""
        attrs, texts = self._enricher.attrs, np.array([*(tag[0] for tag in tags), None], object)
        attr_of = np.array([0 if isinstance(tag, str) else attrs.index(tag.of) for tag in tags], np.int64)
        last = np.full((total, len(attrs)), -1)
        np.maximum.at(last, (owners, attr_of[codes]), np.arange(len(codes)))
        return [dict(zip(attrs, row, strict=True)) for row in texts[np.append(codes, -1)[last]].tolist()]
