"""Apply a view's shape to a block: leave items out, and add categories, dimensions and quantities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from streamarm.arrays import Floats, Indexes, Int64s, Mask
from streamarm.events.attributes import attr_texts
from streamarm.events.block import Block, number_distinct
from streamarm.rules.names import ATTRIBUTE, QUANTITY, Name, Tag, matcher
from streamarm.times import DAY_US
from streamarm.views import bins, clock
from streamarm.views.binning import Edges
from streamarm.views.spec import CLOCK_DIMENSIONS, QUANTITIES, ViewSpec


class Enriched(NamedTuple):
    """`members` names each event's member of a split view. `numbers` are what the lines' bins stand for, or NaN."""

    block: Block
    is_taken: Mask
    members: Sequence[str | None] | None = None
    numbers: Floats | None = None


class _Lines(NamedTuple):
    events: Indexes
    names: Sequence[Name]
    codes: Indexes
    numbers: Floats | None = None


class Enricher:
    def __init__(self, view: ViewSpec, fitted: Mapping[str, Edges]) -> None:
        self.view = view
        self.edges = {name: fitted.get(name, ()) if rule.method else rule.edges for name, rule in view.bins.items()}
        self.fits_bins = any(binning.method for binning in view.bins.values())
        self._is_excluded = lru_cache(1 << 18)(matcher(view.exclude))

    def apply(self, block: Block, times_us: Int64s) -> Enriched:
        view, members, is_taken = self.view, None, np.ones(len(block), np.bool_)
        for name, values in view.filter.items():
            is_taken = is_taken & np.fromiter(
                map(set(values).__contains__, attr_texts(block, name)), np.bool_, len(block)
            )
        if view.split_by:
            members = attr_texts(block, view.split_by)
            is_taken = is_taken & np.array(members, object).astype(np.bool_)
        if not (view.exclude or view.has_hierarchy or view.all_dimensions):
            return Enriched(block, is_taken, members)

        groups = [*self._bought(block), *(self._dimension(block, name, times_us) for name in view.all_dimensions)]
        name_totals = np.array([len(lines.names) for lines in groups])
        names, renamed = number_distinct(chain.from_iterable(lines.names for lines in groups), name_totals.sum())
        codes = np.concatenate(
            [lines.codes + at for lines, at in zip(groups, name_totals.cumsum() - name_totals, strict=True)]
        )
        keys = np.concatenate([lines.events for lines in groups]).astype(np.int64) << 32 | renamed[codes]
        numbers = None
        if self.fits_bins:
            keys, kept = np.unique(keys, return_index=True)
            numbers = np.concatenate(
                [np.full(len(g.codes), np.nan) if g.numbers is None else g.numbers for g in groups]
            )[kept]
        else:
            keys.sort()
        sizes = np.bincount(keys >> 32, minlength=len(block)).astype(np.int32)
        enriched = Block.of(names, keys.astype(np.int32), sizes)
        return Enriched(enriched, is_taken, members, numbers)

    def binned(
        self, field: str, products: Sequence[str], product_of: Indexes, numbers: Floats
    ) -> tuple[list[Tag], Indexes]:
        """The tags that occur, and each number's. `products` matter only to quantities."""
        labels, places = bins.labels(self.edges[field]), bins.bin_of(self.edges[field], numbers)
        if field != QUANTITIES:
            return [Tag(f"{field}={label}", ATTRIBUTE, field) for label in labels], places
        keys, codes = np.unique(product_of.astype(np.int64) * len(labels) + places, return_inverse=True)
        pairs = (divmod(key, len(labels)) for key in keys.tolist())
        return [Tag(f"{products[at]} quantity={labels[place]}", QUANTITY, products[at]) for at, place in pairs], codes

    def _bought(self, block: Block) -> Iterator[_Lines]:
        events, items, quantities = np.repeat(np.arange(len(block)), block.sizes), block.items, block.quantities
        if self.view.exclude:
            kept = np.array([not self._is_excluded(name) for name in block.names], np.bool_)[items]
            events, items, quantities = events[kept], items[kept], quantities[kept]
        yield _Lines(events, block.names, items)
        ancestors = list(map(self.view.taxonomy.ancestors, block.names)) if self.view.has_hierarchy else []
        for step in range(max(map(len, ancestors), default=0)):
            reaches = np.array([len(above) > step for above in ancestors])
            names = [above[step] for above in ancestors if len(above) > step]
            yield _Lines(events[reaches[items]], names, (reaches.cumsum() - 1)[items[reaches[items]]])
        if QUANTITIES in self.edges:
            keys, lines = np.unique(events << 32 | items, return_inverse=True)
            totals = np.bincount(lines, quantities).astype(np.float64)
            yield _Lines(keys >> 32, *self.binned(QUANTITIES, block.names, keys & 0xFFFFFFFF, totals), totals)

    def _dimension(self, block: Block, name: str, times_us: Int64s) -> _Lines:
        values: Sequence[Any]
        if name in CLOCK_DIMENSIONS:
            days, rest = np.divmod(clock.local_us(times_us, self.view.timezone) - clock.FIRST_MONDAY_US, DAY_US)
            values = (rest * 24 // DAY_US if name == "hour" else np.take(clock.WEEKDAYS, days % 7)).tolist()
        else:
            values = attr_texts(block, name)
        distinct, codes = number_distinct(values, len(block))
        if name in self.edges:
            numbers = np.array(list(map(_number, distinct)), np.float64)[codes]
            events = np.flatnonzero(np.isfinite(numbers))
            return _Lines(events, *self.binned(name, (), events, numbers[events]), numbers[events])
        events = np.flatnonzero(np.array([value is not None for value in distinct], np.bool_)[codes])
        return _Lines(events, [Tag(f"{name}={value}", ATTRIBUTE, name) for value in distinct], codes[events])


def _number(text: Any) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return math.nan
